//! Puts a termination together from its evidence.

use std::collections::BTreeMap;

use super::evidence::{Evidence, KUBELET_SLACK, moment, seen_by_traffic, told};
use super::sightings::Sightings;
use super::signal::Ending;
use super::termination::{ContainerStop, Fate, Moments, Termination};
use super::{holding, listener};
use crate::analysis::events::{Facts, PodFacts, PodId};
use crate::history::{Container, Disruption, Notice};
use crate::model::{Bounds, MILLISECOND, Micros, Moment, MomentKind, SECOND, Source};

/// A new connection this shortly before a deletion shows that one could have come after it.
pub const ROUTING_LEAD: Micros = SECOND;

/// `end` is the end of the history.
pub fn termination(facts: &Facts, id: PodId, seen: &Sightings, end: Micros) -> Option<Termination> {
    let pod = &facts.pods[id];
    let deleted = deleted(facts, pod)?;
    let how = pod.disrupted.map(|(how, _)| how);
    let is_forced = how == Some(Disruption::ForceDelete) || pod.state.deletion.is_some_and(|it| it.grace == 0);
    let grace = pod.state.deletion.map_or(if is_forced { 0 } else { pod.state.grace }, |deletion| deletion.grace);
    let uncertainty = facts.clock_uncertainty;
    let closed = listener::closed(pod, seen, deleted, uncertainty);
    let evidence = Evidence { pod, seen, deleted, grace, is_forced, is_local: facts.is_local(), closed, uncertainty };
    let containers = evidence.containers(end);
    let serving = containers.iter().find(|container| container.serves);

    let last_routed = seen.last_routed.values().max().filter(|at| **at >= deleted.at - ROUTING_LEAD);
    let moments: Moments = [
        (MomentKind::Deleted, Some(deleted)),
        (MomentKind::Unready, pod.unready.map(|at| told(facts, at, deleted.earliest))),
        (MomentKind::Stopping, serving.and_then(|container| container.stopping)),
        (MomentKind::Signal, serving.and_then(|container| container.signal)),
        (MomentKind::ListenerClosed, closed),
        (MomentKind::LastRouted, last_routed.map(|at| seen_by_traffic(facts, *at))),
        (MomentKind::Exited, serving.and_then(|container| container.exited)),
        (MomentKind::Gone, pod.gone.map(|at| told(facts, at, deleted.earliest))),
    ]
    .into_iter()
    .filter_map(|(kind, moment)| Some((kind, moment?)))
    .collect();

    let at = |kind| moments.get(&kind).map(|moment: &Moment| moment.at);
    let between = |from, to| Some((at(to)? - at(from)?).max(0));
    let exits: Option<Vec<_>> = containers.iter().map(|container| Some(container.exited?.at)).collect();
    let termination_time = exits.and_then(|exits| exits.into_iter().max()).map(|exit| (exit - deleted.at).max(0));
    let any = |is: fn(Fate) -> Option<bool>| {
        let answers = || containers.iter().map(|container| is(container.fate));
        answers().find(|answer| *answer == Some(true)).unwrap_or(answers().all(|it| it.is_some()).then_some(false))
    };
    let (killed, crashed) = (any(Fate::is_kill), any(Fate::is_crash));
    let stop = Termination {
        id,
        pod: pod.state.name.clone(),
        uid: pod.state.uid.clone(),
        node: pod.state.node.clone(),
        revision: pod.state.revision.clone(),
        step: facts.step_at(deleted.at),
        how,
        hook: serving.map(|container| container.hook.clone()).unwrap_or_default(),
        grace,
        deleted: deleted.at,
        killed,
        crashed,
        died_of_signal: pod.state.containers.iter().find_map(|container| container.launch.died_of_signal),
        holding: None,
        held: None,
        routing_lag: between(MomentKind::Deleted, MomentKind::LastRouted),
        routing_lag_by_node: lag_by_node(facts, seen, deleted.at),
        hook_time: between(MomentKind::Deleted, MomentKind::Signal),
        drain_time: between(MomentKind::Signal, MomentKind::Exited),
        termination_time,
        grace_left: termination_time.map(|time| if killed == Some(true) { 0 } else { (grace - time).max(0) }),
        moments,
        containers,
    };
    Some(Termination { holding: holding::judge(pod, &stop), held: holding::held(&pod.holds, &stop), ..stop })
}

fn deleted(facts: &Facts, pod: &PodFacts) -> Option<Moment> {
    let call = pod.disrupted.map(|(_, call)| call).filter(|call| pod.deleted.is_none_or(|at| call.earliest <= at));
    let requested = pod.state.deletion.map(|deletion| deletion.requested);
    let known = [pod.deleted, call.map(|call| call.latest)].into_iter().flatten().min()?;
    let earliest = call.or(requested).map_or(known - SECOND, |bounds| bounds.earliest).min(known);
    if facts.is_local() {
        // A replica that goes with no deletion has crashed.
        let latest = requested?.latest.min(known);
        return Some(moment(latest, earliest, latest, Source::Process));
    }
    // The kubelet can hear of a deletion before the run's own watch does.
    let killings = pod.notices.iter().filter(|reported| reported.notice == Notice::Killing);
    let killing = killings.filter_map(|reported| reported.when).find(|when| when.latest >= earliest);
    let killing = killing.unwrap_or(Bounds::exactly(known));
    let source = if call.is_some() { Source::Call } else { Source::Watch };
    Some(moment(known.min(killing.middle()), earliest, known.min(killing.latest), source))
}

fn lag_by_node(facts: &Facts, seen: &Sightings, deleted: Micros) -> BTreeMap<String, Micros> {
    let mut lags = BTreeMap::new();
    let mut nodes = facts.agents.values().flatten();
    if nodes.next().is_none_or(|first| nodes.all(|node| node == first)) {
        return lags;
    }
    for (agent, last) in seen.last_routed.iter().filter(|(_, at)| **at >= deleted - ROUTING_LEAD) {
        if let Some(Some(node)) = facts.agents.get(agent) {
            let lag = lags.entry(node.clone()).or_insert(0);
            *lag = (last - deleted).max(*lag);
        }
    }
    lags
}

impl Evidence<'_> {
    fn containers(&self, end: Micros) -> Vec<ContainerStop> {
        let mut specs = self.pod.state.containers.clone();
        if !specs.iter().any(|container| container.serves) {
            match specs.iter_mut().find(|container| !container.native_sidecar) {
                Some(first) => first.serves = true,
                None => specs.push(Container { serves: true, ..Container::default() }),
            }
        }
        // Native sidecars wait for the other containers, and then stop in reverse order.
        let mains = specs.iter().filter(|container| !container.native_sidecar);
        let mut stops: Vec<_> = mains.map(|container| self.container(container, None, end)).collect();
        for sidecar in specs.iter().rev().filter(|container| container.native_sidecar) {
            let last_exit = stops.iter().filter_map(|stop| stop.exited).max_by_key(|exit| exit.at);
            stops.push(self.container(sidecar, last_exit, end));
        }
        stops
    }

    fn container(&self, container: &Container, waits_for: Option<Moment>, end: Micros) -> ContainerStop {
        let observed = |kind| self.pod.observed(&container.name, kind, self.deleted.earliest);
        let stopping = observed(MomentKind::Stopping).unwrap_or_else(|| self.stopping(container));
        let failure = self.pod.notice(&container.name, Notice::FailedPreStopHook, self.deleted.earliest);
        let hook_failure = failure.map(|it| (it.when.map_or(it.arrived, Bounds::middle), it.message.clone()));

        let exit_bounds = observed(MomentKind::Exited).or_else(|| self.exit_bounds(container));
        let killed = self.killed(container, exit_bounds);
        let ending = Ending { exit: exit_bounds, is_killed: killed == Some(true), failure, waits_for };
        let signal = observed(MomentKind::Signal).unwrap_or_else(|| self.signal(container, stopping, &ending));
        let exited = observed(MomentKind::Exited)
            .or_else(|| Some(self.exit_within(exit_bounds?, container, stopping, signal, ending.is_killed)));
        let fate = self.fate(container, stopping, &ending, killed);
        // The local stage records each signal that it sends.
        let crashed_first = self.is_local && fate.is_crash() == Some(true) && observed(MomentKind::Signal).is_none();
        let was_signalled = !crashed_first && !self.died_in_its_sleep(container, stopping, &ending);
        ContainerStop {
            name: container.name.clone(),
            serves: container.serves,
            native_sidecar: container.native_sidecar,
            hook: container.hook.clone(),
            has_tcp_socket: container.has_tcp_socket,
            hook_failure,
            stopping: Some(stopping).filter(|moment| moment.at <= end),
            signal: Some(signal).filter(|moment| moment.at <= end && was_signalled),
            exited,
            exit_code: container.exit.as_ref().map(|exit| exit.code),
            exit_reason: container.exit.as_ref().map(|exit| exit.reason.clone()),
            fate,
        }
    }

    fn stopping(&self, container: &Container) -> Moment {
        let Moment { at, earliest, latest, .. } = self.deleted;
        let usual = at + 10 * MILLISECOND;
        match self.pod.notice(&container.name, Notice::Killing, earliest).map(|it| (it.when, it.arrived)) {
            Some((Some(when), _)) => moment(when.middle(), when.earliest, when.latest, Source::Event),
            Some((None, arrived)) => moment(usual, earliest, arrived, Source::Estimate),
            None => moment(usual, earliest, latest + KUBELET_SLACK, Source::Estimate),
        }
    }
}
