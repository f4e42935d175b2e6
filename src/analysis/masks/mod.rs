//! Ends that were recorded as good, and that what became of their pod puts in doubt.
//!
//! None is counted as a loss: a server can finish just before SIGKILL, and only the server knows.

use super::facts::Facts;
use super::{Placement, PodId, Termination};
use crate::history::{Note, Request, RouteKind, Stream, StreamEnd, TrafficId};
use crate::model::{Attribution, MILLISECOND, Micros, Outcome, Protocol};

/// How far from an exit its effect on a connection can be seen.
const NEAR: Micros = 500 * MILLISECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mask {
    /// The kernel closes the sockets of a killed process with the same FIN that marks a proper end.
    Kill,
    /// A stream was still open, and silent, after its pod had gone. The generator sees that itself if it knows
    /// the pod's address.
    Silence,
}

impl Mask {
    /// Follows a count of requests or streams.
    pub fn doubt(self) -> &'static str {
        match self {
            Self::Kill => "ended with a FIN that can have been SIGKILL's",
            Self::Silence => "stayed open and silent after the pod had gone",
        }
    }

    pub fn change(self) -> &'static str {
        match self {
            Self::Kill => "Let the pod exit within its grace, or have the server mark the end with a length or chunks.",
            Self::Silence => "Add a `wait: 10s` step at the end, so that TCP keepalive can tell.",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Masks {
    /// By traffic, whether a FIN is all that marks an end.
    ends_by_fin: Vec<bool>,
    /// By traffic. A proxy can keep a stream when the pod behind it goes.
    is_direct: Vec<bool>,
    /// By traffic. The request that opens a stream ends before the body does.
    is_stream: Vec<bool>,
    /// By pod, from when until when SIGKILL can have closed its connections.
    kills: Vec<Option<(Micros, Micros)>>,
    /// By pod, when it went. One that left no status can have run on.
    gone: Vec<Option<Micros>>,
}

impl Masks {
    pub fn new(facts: &Facts, stops: &[Option<Termination>]) -> Self {
        let is_unframed = |traffic| facts.notes.contains(&Note::UnframedBodies { traffic });
        let kill = |stop: &Termination| {
            let exits = stop.containers.iter().filter(|it| it.killed == Some(true)).filter_map(|it| it.exited);
            let spans = exits.map(|exit| (exit.earliest - NEAR, exit.latest + NEAR));
            spans.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
        };
        let gone = |stop: &Termination| facts.pods[stop.id].gone.filter(|_| stop.killed.is_some());
        let judged = || stops.iter().map(|stop| stop.as_ref().filter(|stop| facts.judges(stop.deleted)));
        let traffic = || facts.run.traffic.iter();
        Self {
            ends_by_fin: traffic().zip(0..).map(|(it, id)| it.protocol == Protocol::Tcp || is_unframed(id)).collect(),
            is_direct: traffic().map(|it| it.route != RouteKind::Url).collect(),
            is_stream: traffic().map(|it| it.protocol.is_stream()).collect(),
            kills: judged().map(|stop| kill(stop?)).collect(),
            gone: judged().map(|stop| gone(stop?)).collect(),
        }
    }

    pub fn of_request(&self, request: &Request, place: &Placement) -> Option<Mask> {
        let is_masked = request.outcome == Outcome::Ok
            && !self.is_stream[usize::from(request.traffic)]
            && self.may_be_kills(request.traffic, place.pod, request.finished);
        is_masked.then_some(Mask::Kill)
    }

    pub fn of_stream(&self, stream: &Stream, place: &Placement) -> Option<Mask> {
        match stream.end {
            StreamEnd::Goodbye => self.may_be_kills(stream.traffic, place.pod, stream.ended).then_some(Mask::Kill),
            StreamEnd::Client
                if place.attribution == Attribution::Header && self.is_direct[usize::from(stream.traffic)] =>
            {
                let gone = self.gone[place.pod?]?;
                (stream.last_heard <= gone && stream.ended >= gone + NEAR).then_some(Mask::Silence)
            }
            _ => None,
        }
    }

    /// A slow reader comes to the FIN late, so for a known pod no time is too long after the kill.
    fn may_be_kills(&self, traffic: TrafficId, pod: Option<PodId>, ended: Micros) -> bool {
        self.ends_by_fin[usize::from(traffic)]
            && match pod {
                Some(pod) => self.kills[pod].is_some_and(|(from, _)| ended >= from),
                None => self.kills.iter().flatten().any(|(from, to)| (*from..=*to).contains(&ended)),
            }
    }
}

#[cfg(test)]
mod tests;
