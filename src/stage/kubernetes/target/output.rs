//! Follows what the pods print, for the `logs` key.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::convert::WallClock;
use super::diagnose::unseen_secret;
use crate::history::{Happening, Note};
use crate::stage::kubernetes::api::call::call;
use crate::stage::{Feed, Log, View};

const LONGEST_LINE: u64 = 64 << 10;

#[derive(Clone)]
pub struct Output {
    pub pods: Api<Pod>,
    /// Those that the run has seen, and whose secrets it can hide.
    pub objects: Arc<[Value]>,
    pub feed: Feed,
    pub wall: WallClock,
}

/// One life of one container.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Source {
    uid: String,
    pod: String,
    container: String,
    restarts: u32,
}

impl Output {
    /// Follows each container from when its pod is ready: the log of one that has gone cannot be read.
    pub async fn follow_all(self) {
        let (mut followed, mut followers, mut has_failed) = (HashSet::new(), JoinSet::new(), false);
        loop {
            tokio::select! {
                () = self.feed.until(|view| sources(view).any(|source| !followed.contains(&source))) => {
                    let new: Vec<_> = sources(&self.feed.view()).filter(|it| followed.insert(it.clone())).collect();
                    for source in new {
                        followers.spawn(self.clone().follow(source));
                    }
                }
                Some(ended) = followers.join_next() => if let (Ok(Err(error)), false) = (ended, has_failed) {
                    has_failed = true;
                    self.feed.tell(Happening::Note(Note::LogUnreadable { error }));
                },
            }
        }
    }

    async fn follow(self, Source { uid, pod, container, .. }: Source) -> Result<(), String> {
        let what = format!("follow the log of {pod}");
        let spec = call(what.clone(), self.pods.get(&pod)).await.map_err(|failure| failure.to_string())?.spec;
        if let Some(secret) = unseen_secret(&json!(spec), &container, &self.objects) {
            self.feed.tell(Happening::Note(Note::LogWithheld { container, secret }));
            return Ok(());
        }
        let name = Some(container.clone());
        let from_now =
            LogParams { container: name, follow: true, timestamps: true, tail_lines: Some(0), ..LogParams::default() };
        let stream = call(what, self.pods.log_stream(&pod, &from_now)).await.map_err(|failure| failure.to_string())?;
        let log = self.feed.logs.of_container(&uid, &pod, &container).map_err(|error| error.to_string())?;
        each_line(stream, self.wall, &self.feed, &log).await.map_err(|error| error.to_string())
    }
}

fn sources(view: &View) -> impl Iterator<Item = Source> {
    view.staying().filter(|pod| pod.ready).flat_map(|pod| {
        pod.containers.iter().map(|container| Source {
            uid: pod.uid.clone(),
            pod: pod.name.clone(),
            container: container.name.clone(),
            restarts: container.restarts,
        })
    })
}

async fn each_line(stream: impl AsyncBufRead, wall: WallClock, feed: &Feed, log: &Log) -> std::io::Result<()> {
    let (mut stream, mut line, mut is_rest) = (Box::pin(stream), Vec::new(), false);
    while let Ok(1..) = (&mut stream).take(LONGEST_LINE).read_until(b'\n', &mut line).await {
        // The file gets all of a long line, so that no secret in it is cut in two.
        log.append(&line)?;
        if let Some((stamp, text)) = String::from_utf8_lossy(&line).split_once(' ').filter(|_| !is_rest)
            && let Ok(stamp) = stamp.parse::<jiff::Timestamp>()
        {
            log.sift(wall.bounds(stamp.as_microsecond(), 1, feed.clock.now()).middle(), text);
        }
        is_rest = !line.ends_with(b"\n");
        line.clear();
    }
    Ok(())
}
