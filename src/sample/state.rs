//! What every connection of the sample server shares.

use http::HeaderValue;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::settings::Settings;
use crate::error::{Error, Result};
use crate::output;

/// Each token is cancelled when its state begins. None is ever left.
pub struct State {
    pub settings: Settings,
    pub name: HeaderValue,
    pub unready: CancellationToken,
    pub rejecting: CancellationToken,
    pub draining: CancellationToken,
    /// What a drain waits for.
    pub work: TaskTracker,
}

impl State {
    pub fn new(settings: Settings) -> Result<Self> {
        let name = std::env::var("HOSTNAME").unwrap_or_else(|_| "sample".to_owned());
        let name = HeaderValue::try_from(name)
            .map_err(|_| Error::Input("HOSTNAME cannot be sent in a header. Set it to a plain name.".into()))?;
        Ok(Self {
            settings,
            name,
            unready: CancellationToken::new(),
            rejecting: CancellationToken::new(),
            draining: CancellationToken::new(),
            work: TaskTracker::new(),
        })
    }

    /// Waits for the drain, or for ever if a flag says that it is `ignored`.
    pub async fn drain_unless(&self, ignored: bool) {
        if ignored { std::future::pending().await } else { self.draining.cancelled().await }
    }

    pub async fn streams_must_end(&self) {
        self.drain_unless(self.settings.hold_streams).await;
    }

    /// A client may be writing to an idle connection at any instant. Only after this wait is it taken to have left.
    pub async fn idle_must_close(&self) {
        self.draining.cancelled().await;
        tokio::time::sleep(self.settings.idle_wait).await;
    }
}

/// Writes one line, led by the Unix time in microseconds.
pub fn log(event: &str) {
    // A full disk under the log is no reason to drop requests.
    let _ = output::print(format!("{} {event}\n", jiff::Timestamp::now().as_microsecond()));
}
