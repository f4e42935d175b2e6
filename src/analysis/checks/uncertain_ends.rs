//! Ends that were recorded as good, and that what became of their pod puts in doubt.
//!
//! The kernel closes the sockets of a dead process with the same FIN that marks a proper end. None of these is counted
//! as a loss: a server can finish just before it dies, and only the server knows.

use std::ops::RangeInclusive;

use crate::analysis::events::PodId;
use crate::analysis::inference::{Placement, Timeline};
use crate::analysis::terminations::{ContainerStop, Fate, LONG, Termination};
use crate::history::{Note, Request, Stream, StreamEnd, TrafficFacts, TrafficId};
use crate::model::{LEAST_AFTER_SIGNAL, MILLISECOND, Micros, MomentKind, Outcome};

/// How far from an exit its effect on a connection can be seen.
const NEAR: Micros = 500 * MILLISECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum UncertainEnd {
    AtKill,
    /// The process died of another signal, or exited with an error.
    AtDeath,
    /// The pod left no status, so it can have been either.
    NoStatus,
    /// A response ended at an ordinary exit, sooner than any from a pod that was not stopping.
    Early,
    /// A stream was still open, and silent, after its pod had gone.
    Silence,
}

pub struct UncertainEnds<'a> {
    timeline: &'a Timeline,
    /// By traffic group, whether a FIN is all that marks an end.
    ends_by_fin: Vec<bool>,
    /// By pod, each time at which a death can have closed its connections.
    deaths: Vec<Vec<Death>>,
}

#[derive(Clone)]
struct Death {
    times: RangeInclusive<Micros>,
    /// Whether the container is the one behind the Service's port.
    serves: bool,
    end: UncertainEnd,
}

impl<'a> UncertainEnds<'a> {
    pub fn new(timeline: &'a Timeline) -> Self {
        let facts = &timeline.facts;
        let ends_by_fin = |(group, traffic): (&TrafficFacts, TrafficId)| {
            group.protocol.ends_by_fin() || facts.notes.contains(&Note::UnframedBodies { traffic })
        };
        let mut deaths = vec![Vec::new(); facts.pods.len()];
        for stop in timeline.judged_stops() {
            deaths[stop.id].extend(stop.containers.iter().filter_map(|container| death(stop, container)));
        }
        Self { timeline, ends_by_fin: facts.run.traffic.iter().zip(0..).map(ends_by_fin).collect(), deaths }
    }

    pub fn of_request(&self, request: &Request, traffic: &TrafficFacts, place: &Placement) -> Option<UncertainEnd> {
        // The request that opens a stream ends before the body does.
        if request.outcome != Outcome::Ok
            || traffic.protocol.is_stream()
            || !self.ends_by_fin[usize::from(request.traffic)]
        {
            return None;
        }
        self.at_death(place.pod, request.finished).or_else(|| {
            let exit = self.timeline.stops[place.pod?].as_ref()?.moments.get(&MomentKind::Exited)?;
            let shortest = self.timeline.evidence.traffic[usize::from(request.traffic)].shortest_undisturbed?;
            let is_early = shortest >= LONG && request.finished - request.began() < shortest * 3 / 4;
            (is_early && request.finished >= exit.earliest - NEAR).then_some(UncertainEnd::Early)
        })
    }

    pub fn of_stream(&self, stream: &Stream, place: &Placement) -> Option<UncertainEnd> {
        match stream.end {
            StreamEnd::Goodbye if self.ends_by_fin[usize::from(stream.traffic)] => {
                self.at_death(place.pod, stream.ended)
            }
            StreamEnd::Client => {
                // A pod that left no status can have run on.
                let stop = self.timeline.stops[place.pod?].as_ref().filter(|stop| stop.killed.is_some())?;
                let gone = stop.at(MomentKind::Gone)?;
                (stream.last_heard <= gone && stream.ended >= gone).then_some(UncertainEnd::Silence)
            }
            _ => None,
        }
    }

    /// A slow reader comes to the FIN late, so no time is too long after the death of a known pod's server.
    fn at_death(&self, pod: Option<PodId>, ended: Micros) -> Option<UncertainEnd> {
        let is_near = |death: &&Death| death.times.contains(&ended);
        let death = match pod {
            Some(pod) => self.deaths[pod].iter().find(|it| is_near(it) || it.serves && ended >= *it.times.start()),
            None => self.deaths.iter().flatten().find(is_near),
        };
        death.map(|death| death.end)
    }
}

fn death(stop: &Termination, container: &ContainerStop) -> Option<Death> {
    let end = match container.fate {
        Fate::Killed => UncertainEnd::AtKill,
        Fate::Unknown => UncertainEnd::NoStatus,
        Fate::Stopped if container.exit_code.is_none_or(|code| code == 0) => return None,
        Fate::Stopped | Fate::Crashed(_) | Fate::HookOrCrash => UncertainEnd::AtDeath,
    };
    let unknown = (stop.deleted, stop.deleted + stop.grace + LEAST_AFTER_SIGNAL);
    let (earliest, latest) = container.exited.map_or(unknown, |exit| (exit.earliest, exit.latest));
    Some(Death { times: (earliest - NEAR).max(stop.deleted)..=latest + NEAR, serves: container.serves, end })
}
