//! The stop signal as a container's own log shows it.

use std::collections::HashSet;

use futures::{AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use tokio::task::JoinSet;

use super::convert::WallClock;
use crate::history::{Happening, Note};
use crate::model::{MILLISECOND, Micros, MomentKind, Source};
use crate::stage::kubernetes::api::call::call;
use crate::stage::{Feed, View};

/// A line is stamped when the runtime reads it, which is after the stop signal by the handler's own delay.
const HANDLER_DELAY: Micros = 100 * MILLISECOND;
const LONGEST_LINE: u64 = 64 << 10;

#[derive(Clone)]
pub struct SignalLog {
    pub pods: Api<Pod>,
    pub container: String,
    pub text: String,
    pub feed: Feed,
    pub wall: WallClock,
}

impl SignalLog {
    /// Follows each pod from when it is ready: the log of one that has gone cannot be read.
    pub async fn follow_all(self) {
        let (mut followed, mut followers) = (HashSet::new(), JoinSet::new());
        loop {
            let unfollowed =
                |view: &View| view.staying().find(|pod| pod.ready && !followed.contains(&pod.uid)).cloned();
            self.feed.until(|view| unfollowed(view).is_some()).await;
            let pod = unfollowed(&self.feed.view());
            if let Some(pod) = pod {
                followed.insert(pod.uid.clone());
                followers.spawn(self.clone().follow(pod.uid, pod.name));
            }
        }
    }

    async fn follow(self, uid: String, name: String) {
        let container = Some(self.container.clone());
        let from_now =
            LogParams { container, follow: true, timestamps: true, tail_lines: Some(0), ..LogParams::default() };
        let mut log = match call(format!("follow the log of {name}"), self.pods.log_stream(&name, &from_now)).await {
            Ok(log) => Box::pin(log),
            Err(failure) => return self.feed.tell(Happening::Note(Note::LogUnreadable { error: failure.to_string() })),
        };
        let mut line = Vec::new();
        while let Ok(1..) = (&mut log).take(LONGEST_LINE).read_until(b'\n', &mut line).await {
            if let Some((stamp, text)) = String::from_utf8_lossy(&line).split_once(' ')
                && text.contains(&self.text)
                && let Ok(stamp) = stamp.parse::<jiff::Timestamp>()
            {
                let mut when = self.wall.bounds(stamp.as_microsecond(), 1, self.feed.clock.now());
                when.earliest -= HANDLER_DELAY;
                let (container, moment) = (self.container.clone(), MomentKind::Signal);
                return self.feed.tell(Happening::Observed { uid, container, moment, when, source: Source::Log });
            }
            line.clear();
        }
        self.feed.tell(Happening::Note(Note::SignalNotLogged { pod: name.to_owned() }));
    }
}
