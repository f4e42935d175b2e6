//! Follows the pods' logs for `work`. A line that is missed would pass for a lost job, so each log is read from its
//! start to its end, is resumed where it broke, and has a gap unless that is proven.

use std::collections::HashSet;
use std::time::Duration;

use futures::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::convert::WallClock;
use crate::model::SECOND;
use crate::stage::kubernetes::api::call::call;
use crate::stage::{Feed, Milestones, View};

const LONGEST_LINE: u64 = 1 << 20;
const RETRY: Duration = Duration::from_millis(200);
/// How long the log of a ready pod may be out of reach. It covers the time that a watch takes to tell of an exit.
const PATIENCE: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct JobLog {
    pub pods: Api<Pod>,
    pub milestones: Milestones,
    pub feed: Feed,
    pub wall: WallClock,
}

/// One container, across its restarts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Source {
    uid: String,
    pod: String,
    container: String,
}

/// How far a log has been read.
#[derive(Default)]
struct Cursor {
    last: Option<Timestamp>,
    /// Whether the last stream ended as one does when its container has.
    has_ended_well: bool,
}

/// Of one stream.
#[derive(Debug, PartialEq, Eq)]
enum Joint {
    /// It repeated a line that had been read, or nothing came before it.
    Seamless,
    Empty,
    /// It began after the last line that had been read: the log was rotated, or the container is a new one.
    Apart,
}

fn sources(view: &View) -> impl Iterator<Item = Source> {
    view.pods.values().filter(|pod| !pod.gone).flat_map(|pod| {
        pod.containers.iter().map(|it| Source {
            uid: pod.uid.clone(),
            pod: pod.name.clone(),
            container: it.name.clone(),
        })
    })
}

impl JobLog {
    pub async fn follow_all(self) {
        let (mut followed, mut followers) = (HashSet::new(), JoinSet::new());
        loop {
            self.feed.until(|view| sources(view).any(|source| !followed.contains(&source))).await;
            let new: Vec<_> = sources(&self.feed.view()).filter(|it| followed.insert(it.clone())).collect();
            for source in new {
                let log = self.clone();
                followers.spawn(async move {
                    if let Err(reason) = log.follow(&source).await {
                        log.milestones.missed(&source.pod, reason);
                    }
                });
            }
        }
    }

    /// Whether the pod is ready, whether the container is over for good, and how often it was restarted.
    fn state(&self, source: &Source) -> (bool, bool, u32) {
        let view = self.feed.view();
        let Some(pod) = view.pods.get(&source.uid) else { return (false, true, 0) };
        let container = pod.containers.iter().find(|container| container.name == source.container);
        let has_exited = pod.deletion.is_some() && container.is_some_and(|container| container.exit.is_some());
        (pod.ready, pod.gone || has_exited, container.map_or(0, |container| container.restarts))
    }

    async fn follow(&self, source: &Source) -> Result<(), String> {
        let (mut cursor, mut restarts) = (Cursor::default(), self.state(source).2);
        let (mut has_run, mut reached) = (false, Instant::now());
        loop {
            let asked = LogParams {
                container: Some(source.container.clone()),
                follow: true,
                timestamps: true,
                since_time: cursor.last.and_then(|last| Timestamp::from_second(last.as_second()).ok()),
                since_seconds: cursor.last.is_none().then(|| self.feed.clock.now() / SECOND + 1),
                ..LogParams::default()
            };
            let problem = match call("follow its log", self.pods.log_stream(&source.pod, &asked)).await {
                Ok(stream) => {
                    let had_ended_well = cursor.has_ended_well;
                    let take = |stamp: Timestamp, text: &str| {
                        let when = self.wall.bounds(stamp.as_microsecond(), 1, self.feed.clock.now());
                        self.milestones.read(&source.uid, text, when);
                    };
                    let joint = cursor.read(stream, take).await;
                    if joint == Joint::Apart {
                        let earlier = std::mem::replace(&mut restarts, self.state(source).2);
                        if !had_ended_well || earlier == restarts {
                            self.milestones.missed(&source.pod, "it was rotated while its stream was broken".into());
                        }
                    }
                    // A container that has gone leaves only a line that says so.
                    cursor.has_ended_well |= joint == Joint::Empty && had_ended_well;
                    has_run |= cursor.last.is_some();
                    if joint != Joint::Empty || cursor.has_ended_well {
                        reached = Instant::now();
                    }
                    "its stream broke".to_owned()
                }
                Err(failure) => failure.to_string(),
            };
            sleep(RETRY).await;
            let (is_ready, is_over, _) = self.state(source);
            has_run |= is_ready;
            if is_over {
                return if cursor.has_ended_well || !has_run { Ok(()) } else { Err(problem) };
            } else if !is_ready {
                reached = Instant::now();
            } else if reached.elapsed() > PATIENCE {
                return Err(problem);
            }
        }
    }
}

impl Cursor {
    /// Hands over the lines that are new.
    async fn read(&mut self, stream: impl AsyncBufRead, mut take: impl FnMut(Timestamp, &str)) -> Joint {
        let (mut stream, mut line, mut is_rest) = (Box::pin(stream), Vec::new(), false);
        let (known, mut joint, mut is_new) = (self.last, Joint::Empty, false);
        self.has_ended_well = true;
        loop {
            line.clear();
            match (&mut stream).take(LONGEST_LINE).read_until(b'\n', &mut line).await {
                Ok(0) => return joint,
                Ok(_) => {}
                Err(_) => {
                    self.has_ended_well = false;
                    return joint;
                }
            }
            let text = String::from_utf8_lossy(&line);
            let stamped = text.split_once(' ').and_then(|(stamp, text)| Some((stamp.parse::<Timestamp>().ok()?, text)));
            let stamped = if is_rest { self.last.map(|last| (last, &*text)) } else { stamped };
            is_rest = !line.ends_with(b"\n");
            // What has no time is the kubelet's own complaint.
            self.has_ended_well = stamped.is_some();
            let Some((stamp, text)) = stamped else { continue };
            is_new |= Some(stamp) > known;
            if joint == Joint::Empty {
                joint = if is_new && known.is_some() { Joint::Apart } else { Joint::Seamless };
            }
            if is_new {
                self.last = self.last.max(Some(stamp));
                take(stamp, text);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(cursor: &mut Cursor, log: &str) -> (String, Joint, bool) {
        let (log, mut taken) = (log.replace('@', "2026-01-01T00:00:00."), String::new());
        let joint = cursor.read(log.as_bytes(), |_, text| taken += text.trim()).await;
        (taken, joint, cursor.has_ended_well)
    }

    #[tokio::test]
    async fn a_resumed_log_gives_each_line_once_and_shows_whether_any_can_be_missing() {
        let cursor = &mut Cursor::default();
        assert_eq!(read(cursor, "@1Z a\n@2Z b\n").await, ("ab".into(), Joint::Seamless, true));
        assert_eq!(read(cursor, "@1Z a\n@2Z b\n@3Z c\nno watcher").await, ("c".into(), Joint::Seamless, false));
        assert_eq!(read(cursor, "unable to retrieve container logs").await, (String::new(), Joint::Empty, false));
        assert_eq!(read(cursor, "@5Z e\n").await, ("e".into(), Joint::Apart, true));
    }
}
