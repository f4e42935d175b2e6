//! Finds the milestones of jobs in what the pods print. Nothing of a line is kept but the id.

use std::sync::Arc;

use super::Feed;
use crate::history::{Happening, JobEvent, TrafficId};
use crate::model::{Bounds, Milestone};
use crate::scenario::{Channel, Finder, Traffic};

#[derive(Debug, Clone)]
pub struct Milestones {
    finders: Arc<[(TrafficId, Milestone, Finder)]>,
    feed: Feed,
}

impl Milestones {
    /// None if no traffic group reads the logs.
    pub fn of(traffic: &[Traffic], feed: &Feed) -> Option<Self> {
        let finders = traffic.iter().zip(0..).flat_map(|(group, id)| {
            let logged = group.witnesses().filter(|(_, witness)| witness.channel == Channel::Log);
            logged.map(move |(milestone, witness)| (id, milestone, group.finder(&witness.pattern)))
        });
        Some(Self { finders: finders.collect(), feed: feed.clone() }).filter(|it| !it.finders.is_empty())
    }

    pub fn read(&self, uid: &str, line: &str, when: Bounds) {
        let line = console::strip_ansi_codes(line);
        for &(traffic, milestone, ref finder) in self.finders.iter() {
            // One line tells of one event, however often it names the job.
            let mut ids: Vec<_> = finder.ids(line.as_bytes()).collect();
            ids.sort_unstable();
            ids.dedup();
            if !ids.is_empty() {
                self.feed.tell(Happening::Job(JobEvent::Seen { traffic, milestone, ids, uid: Some(uid.into()), when }));
            }
        }
    }

    pub fn missed(&self, pod: &str, reason: String) {
        self.feed.tell(Happening::Job(JobEvent::LogGap { pod: pod.into(), reason }));
    }
}
