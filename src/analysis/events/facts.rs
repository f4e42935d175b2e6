//! The first pass over a history, which reads its events alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

use super::endpoints::{Readiness, Tracker};
use super::jobs::JobFacts;
use super::pod::{PodFacts, PodId, Probed, Reported};
use super::proxy::ProxyFacts;
use crate::analysis::support::intervals::{lower, raise};
use crate::history::{
    Ending, Event, Happening, Lead, Note, Replay, Run, ServiceFacts, StageFacts, Stray, TrafficFacts, TrafficId,
    Warning,
};
use crate::model::{Bounds, Micros, RoutingLag};

#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub run: Run,
    pub span: Span,
    pub steps: Vec<StepSpan>,
    pub pods: Vec<PodFacts>,
    pub readiness: Readiness,
    pub proxy: ProxyFacts,
    /// The name of each node that had a pod, by its address.
    pub nodes: HashMap<IpAddr, String>,
    /// Each agent's node.
    pub agents: BTreeMap<u16, Option<String>>,
    pub generators_started: usize,
    pub clock_uncertainty: Micros,
    pub unclean: Vec<TrafficId>,
    /// Why each login that failed did so, by the name of its variable.
    pub failed_logins: BTreeMap<String, String>,
    /// For each traffic group, the count that each generator gave.
    pub scheduled: BTreeMap<TrafficId, Vec<u64>>,
    /// With when each was told.
    pub strays: Vec<(Micros, Stray)>,
    pub refusals: Vec<Refusal>,
    pub stalls: Vec<(Micros, Micros)>,
    pub notes: Vec<Note>,
    /// For each traffic group whose `expect` was guessed, the statuses that the warm-up saw.
    pub expected: BTreeMap<TrafficId, BTreeSet<u16>>,
    pub warnings: Vec<Warning>,
    pub jobs: JobFacts,
}

/// The course of the run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Span {
    pub traffic_started: Option<Micros>,
    pub warmed_up: Option<Micros>,
    pub traffic_stopped: Option<Micros>,
    /// The latest time in the history.
    pub end: Micros,
    /// Missing if the driver died, or the history was cut short.
    pub ending: Option<Ending>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepSpan {
    /// A position in `run.steps`. People and gates count steps from 1.
    pub step: usize,
    pub started: Micros,
    pub ended: Option<Micros>,
    pub problem: Option<String>,
    pub evictions_refused: u64,
}

/// An eviction that was refused.
#[derive(Debug, Clone)]
pub struct Refusal {
    pub step: usize,
    pub pod: Option<PodId>,
    pub name: String,
    pub reason: String,
}

#[derive(Default)]
struct Reader {
    facts: Facts,
    ids: HashMap<String, PodId>,
    endpoints: Tracker,
    /// The streams of a stage are not in step, so an event about a pod can come before the pod does.
    early: HashMap<String, Vec<Event>>,
}

impl Facts {
    pub fn read(history: &impl Replay) -> Self {
        let mut reader = Reader::default();
        history.events(&mut |event| reader.take(event));
        let Reader { mut facts, endpoints, .. } = reader;
        facts.readiness = endpoints.finish(&mut facts.pods);
        for (id, traffic) in (0..).zip(&mut facts.run.traffic) {
            if let Some(Lead::Through { path, .. }) = facts.proxy.leads.get(&id) {
                traffic.path.clone_from(path);
            }
        }
        for pod in &mut facts.pods {
            pod.log.sort_by_key(|line| line.at);
            pod.probes.sort_by_key(|probe| probe.sent);
            facts.nodes.extend(pod.state.node_ip.zip(pod.state.node.clone()));
        }
        facts
    }

    pub fn traffic(&self, id: TrafficId) -> Option<&TrafficFacts> {
        self.run.traffic.get(usize::from(id))
    }

    pub fn service(&self) -> Option<&ServiceFacts> {
        match &self.run.stage {
            StageFacts::Kubernetes { service, .. } => service.as_ref(),
            _ => None,
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.run.stage, StageFacts::Local { .. })
    }

    /// The lag that the local stage was given. Any other stage has none but what is measured.
    pub fn local_routing_lag(&self) -> Micros {
        match self.run.stage {
            StageFacts::Local { routing_lag, .. } => routing_lag,
            _ => 0,
        }
    }

    /// The lag that the run was given, on any stage.
    pub fn set_routing_lag(&self) -> Micros {
        self.run.added_lag.map_or(self.local_routing_lag(), RoutingLag::length)
    }

    /// Nothing is judged unless the warm-up succeeded.
    pub fn judges(&self, at: Micros) -> bool {
        self.unclean.is_empty() && self.span.warmed_up.is_some_and(|warmed_up| at >= warmed_up)
    }

    pub fn step_at(&self, at: Micros) -> Option<usize> {
        self.steps[..self.steps.partition_point(|step| step.started <= at)].last().map(|step| step.step)
    }
}

impl Reader {
    fn take(&mut self, event: &Event) {
        let (facts, at) = (&mut self.facts, event.at);
        facts.span.end = facts.span.end.max(at);
        match &event.what {
            Happening::Run(run) => facts.run = run.clone(),
            Happening::Clock { agent, node, uncertainty } => {
                facts.agents.insert(*agent, node.clone());
                facts.clock_uncertainty = facts.clock_uncertainty.max(*uncertainty);
            }
            Happening::TrafficStarted => {
                facts.generators_started += 1;
                lower(&mut facts.span.traffic_started, at);
            }
            Happening::WarmedUp { unclean } => {
                facts.span.warmed_up = Some(at);
                facts.unclean.clone_from(unclean);
            }
            Happening::StepStarted { step } => facts.steps.push(StepSpan {
                step: *step,
                started: at,
                ended: None,
                problem: None,
                evictions_refused: 0,
            }),
            Happening::StepEnded { step, problem } => {
                if let Some(span) = facts.steps.iter_mut().rfind(|span| span.step == *step) {
                    (span.ended, span.problem) = (Some(at), problem.clone());
                }
            }
            Happening::TrafficStopped => raise(&mut facts.span.traffic_stopped, at),
            Happening::Scheduled { traffic, count } => facts.scheduled.entry(*traffic).or_default().push(*count),
            Happening::Ended(ending) => facts.span.ending = Some(ending.clone()),
            Happening::Pod(pod) => {
                let id = *self.ids.entry(pod.uid.clone()).or_insert_with(|| {
                    facts.pods.push(PodFacts::new(at, facts.span.traffic_started.is_some()));
                    facts.pods.len() - 1
                });
                facts.pods[id].update(at, pod);
                for event in self.early.remove(&pod.uid).unwrap_or_default() {
                    self.take(&event);
                }
            }
            Happening::Endpoints(endpoints) => self.endpoints.update(at, endpoints),
            Happening::EvictionRefused { uid, pod, reason } => {
                if let Some(span) = facts.steps.last_mut() {
                    span.evictions_refused += 1;
                    let (step, id) = (span.step, self.ids.get(uid).copied());
                    facts.refusals.push(Refusal { step, pod: id, name: pod.clone(), reason: reason.clone() });
                }
            }
            Happening::Disrupted { uid, how, sent } => self.about(uid, event, |pod| {
                pod.disrupted.get_or_insert((*how, Bounds { earliest: *sent, latest: at }));
            }),
            Happening::Notice { uid, container, notice, when, message } => self.about(uid, event, |pod| {
                let (container, message) = (container.clone(), message.clone());
                pod.notices.push(Reported { notice: *notice, container, arrived: at, when: *when, message });
            }),
            Happening::Observed { uid, container, moment, when, source } => {
                self.about(uid, event, |pod| pod.observe(container, *moment, *when, *source));
            }
            Happening::Listener { uid, state, sent, previous } => self.about(uid, event, |pod| {
                pod.probes.push(Probed { state: *state, sent: *sent, known: at, previous: *previous });
            }),
            Happening::Answered { uid, answered } => self.about(uid, event, |pod| pod.answered = Some((at, *answered))),
            Happening::Served { uid, served } => {
                self.about(uid, event, |pod| *pod.served_after_signal.get_or_insert(true) &= served);
            }
            Happening::Held { uid, round } => self.about(uid, event, |pod| pod.holds.push(round.clone())),
            Happening::Stray(stray) => facts.strays.push((at, stray.clone())),
            Happening::Printed { uid, lines } => self.about(uid, event, |pod| pod.log.extend_from_slice(lines)),
            Happening::LoginFailed { name, reason } => drop(facts.failed_logins.insert(name.clone(), reason.clone())),
            Happening::Proxied(what) => facts.proxy.take(at, what),
            Happening::Job(event) => facts.jobs.take(at, event, |uid| self.ids.get(uid).copied()),
            Happening::Stall { since } => facts.stalls.push((*since, at)),
            Happening::Note(note) => facts.notes.push(note.clone()),
            Happening::Expected { traffic, statuses } => facts.expected.entry(*traffic).or_default().extend(statuses),
            Happening::Warning(warning) => facts.warnings.push(warning.clone()),
            // Gaps are gathered with the traffic: damage among its records shows only when they are read.
            Happening::Gap { .. } | Happening::AwaitingStart | Happening::Secret(_) => {}
        }
    }

    fn about(&mut self, uid: &str, event: &Event, note: impl FnOnce(&mut PodFacts)) {
        match self.ids.get(uid) {
            Some(id) => note(&mut self.facts.pods[*id]),
            None => self.early.entry(uid.to_string()).or_default().push(event.clone()),
        }
    }
}
