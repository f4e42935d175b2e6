//! Requests that succeeded only because a proxy tried another pod, after one that had stopped.

use std::collections::BTreeSet;

use crate::analysis::events::PodId;
use crate::analysis::inference::Timeline;
use crate::history::Request;
use crate::model::Micros;

#[derive(Default)]
pub struct Retries {
    pub pods: BTreeSet<PodId>,
    /// The longest from such a pod's deletion to a request that was sent to it.
    pub lag: Micros,
    pub stalls: u64,
    pub longest: Micros,
}

impl Retries {
    /// Takes a request that succeeded by its traffic group's route.
    pub fn success(&mut self, timeline: &Timeline, request: &Request) -> Option<()> {
        let (sent, length) = (request.began(), request.finished - request.began());
        let pod = timeline.retried_after(request)?;
        let stop = timeline.stops[pod].as_ref().filter(|stop| timeline.facts.judges(stop.deleted))?;
        self.pods.insert(pod);
        self.lag = self.lag.max(sent - stop.deleted);
        if timeline.is_stall(request) {
            self.stalls += 1;
            self.longest = self.longest.max(length);
        }
        Some(())
    }
}
