//! Ctrl-C and its like.

use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::output;

/// Cancelled by SIGINT, SIGTERM or SIGHUP. A later Ctrl-C leaves at once.
pub fn interrupt() -> CancellationToken {
    let token = CancellationToken::new();
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    for mut signals in kinds.into_iter().filter_map(|kind| signal(kind).ok()) {
        let token = token.clone();
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
        });
    }
    let cancelled = token.clone().cancelled_owned();
    tokio::spawn(async move {
        cancelled.await;
        // Wrappers often pass on a signal that the process group has had already.
        tokio::time::sleep(Duration::from_secs(2)).await;
        if tokio::signal::ctrl_c().await.is_ok() {
            output::tell("Leaving without waiting. On a cluster, `draingauge cleanup` undoes what is left.");
            std::process::exit(130);
        }
    });
    token
}
