//! What a run did not test, and what is worth knowing beside its verdict.

use std::collections::HashSet;

use strum::IntoEnumIterator;

use super::timeline::Timeline;
use super::words::{counted, secs, setting};
use super::{Analysis, Termination, Untested};
use crate::history::{RouteKind, StageFacts};
use crate::model::{Cause, Coverage, Hook, LEAST_AFTER_SIGNAL, MomentKind, SECOND, StepFacts};

pub fn is_covered(stops: &[Termination], coverage: Coverage) -> bool {
    stops.iter().any(|stop| stop.coverage.contains(&coverage))
}

pub fn how_to_cover(coverage: Coverage) -> &'static str {
    match coverage {
        Coverage::Routing => "Add traffic with `connection: fresh`.",
        Coverage::InFlight => "Add traffic to a slow path, with `connection: pooled` or slower than the hook.",
        Coverage::Keepalive => "Add traffic with `connection: pooled`.",
        Coverage::Streams => "If the service has any, add `websocket`, `sse`, `grpc-stream` or `tcp` traffic.",
    }
}

pub fn untested(timeline: &Timeline, stops: &[Termination]) -> Vec<Untested> {
    let is_blind = !timeline.testimony.traffic.iter().any(|traffic| traffic.is_attributed);
    let missing = Coverage::iter().filter(|coverage| !is_covered(stops, *coverage)).map(|coverage| {
        let (subject, lack) = match coverage {
            Coverage::Routing => ("Routing", "no new connection reached a pod as it was deleted"),
            Coverage::InFlight => ("Requests in flight", "none of 100 ms or more ran across a signal"),
            Coverage::Keepalive => ("Keep-alive", "no pooled connection was open to a pod when it stopped"),
            Coverage::Streams => ("Streams", "none was open to a pod when it stopped"),
        };
        let text = match () {
            () if stops.is_empty() => format!("{subject}: no pod terminated."),
            () if is_blind => format!("{subject}: no request's pod is known."),
            () => format!("{subject}: {lack}. {}", how_to_cover(coverage)),
        };
        Untested { coverage: Some(coverage), text }
    });
    missing.chain(new_release(timeline)).collect()
}

/// A rollout stops the pods of the old revision, so it says nothing of how the new one stops.
fn new_release(timeline: &Timeline) -> Option<Untested> {
    let facts = &timeline.facts;
    let mut seen = HashSet::new();
    // A restart makes a new revision of the same release, so stopping its pods tests that release too.
    let mut release = None;
    for pod in facts.pods.iter().filter(|pod| seen.insert(&pod.state.revision) && pod.is_new) {
        let step = facts.step_at(pod.first_seen).and_then(|step| Some((step, facts.run.steps.get(step)?)));
        match (step, &mut release) {
            (Some((step, label)), _) if *label != StepFacts::Restart => {
                release = Some((step, label, vec![&pod.state.revision]))
            }
            (_, Some((_, _, revisions))) => revisions.push(&pod.state.revision),
            _ => {}
        }
    }
    let (step, label, revisions) = release?;
    let is_tested = timeline.judged_stops().any(|stop| revisions.contains(&&stop.revision));
    let text = format!(
        "The new release's shutdown: step {} ({label}) shipped it, but only older pods were stopped. \
         Add a `rollout` after it.",
        step + 1
    );
    (!is_tested).then_some(Untested { coverage: None, text })
}

pub fn notes(analysis: &Analysis, timeline: &Timeline) -> Vec<String> {
    let stops = &analysis.terminations;
    let mut notes = crate::report::prose::of_notes(&timeline.facts.notes, &analysis.run);
    if let StageFacts::Local { routing_lag, .. } = analysis.run.stage {
        notes.push(format!("The routing lag of {} was set, not measured.", setting(routing_lag)));
    } else if analysis.findings.is_empty() {
        notes.extend(narrow_escape(stops));
    }
    notes.extend(harmless_overrun(stops));
    notes.extend(slow_routing(analysis));
    let containers = || stops.iter().flat_map(|stop| stop.containers.iter().map(move |container| (stop, container)));
    if let Some((stop, container)) = containers().find(|(_, it)| it.exit_reason.as_deref() == Some("OOMKilled")) {
        notes.push(format!("The container {} of {} ran out of memory as it stopped.", container.name, stop.pod));
    }
    let facts = &timeline.facts;
    notes.extend(stops.iter().find_map(|stop| {
        let (from, to) = (setting(stop.grace), setting(facts.pods[stop.id].shortened.last()?.1));
        Some(format!("A second delete cut the grace of {} from {from} to {to}. A kubelet can ignore that.", stop.pod))
    }));
    let restarted = facts.pods.iter().find(|pod| pod.restarts.iter().any(|at| facts.judges(*at)));
    notes.extend(restarted.map(|pod| format!("A container of {} was restarted during the run.", pod.state.name)));
    let streams = analysis.streams;
    if streams.reopened_on_dying_pod > 0 {
        let count = counted(streams.reopened_on_dying_pod, "stream");
        notes.push(format!("{count} reconnected to a pod that was terminating too."));
    }
    if streams.ids_lost + streams.ids_repeated > 0 {
        let (lost, repeated) = (counted(streams.ids_lost, "server-sent event"), streams.ids_repeated);
        notes.push(format!("Across reconnects, {lost} never came and {repeated} came twice."));
    }
    notes
}

fn harmless_overrun(stops: &[Termination]) -> Option<String> {
    let overran = |stop: &&Termination| stop.hook != Hook::None && stop.grace > 0 && stop.hook_time >= Some(stop.grace);
    let stop = stops.iter().find(overran).filter(|_| !stops.iter().any(Termination::did_harm))?;
    Some(format!(
        "The hook of {} used all of its {} grace. Nothing was lost, but work that needs over {} more would be killed.",
        stop.pod,
        setting(stop.grace),
        setting(LEAST_AFTER_SIGNAL)
    ))
}

/// A sleep that would do on a healthy cluster loses requests on one that is short of CPU.
fn slow_routing(analysis: &Analysis) -> Option<String> {
    let is_kube_proxys = matches!(analysis.run.stage, StageFacts::Kubernetes { .. })
        && analysis.run.traffic.iter().all(|it| matches!(it.route, RouteKind::Service | RouteKind::Nodeport));
    let lagging = analysis.terminations.iter().filter(|stop| stop.causes.contains(&Cause::RoutingLag));
    let lag =
        lagging.filter_map(|stop| stop.routing_lag).max().filter(|lag| is_kube_proxys && *lag > 5 * SECOND / 2)?;
    Some(format!(
        "Routing took {} to leave a pod, though kube-proxy can sync every second. \
         If the cluster was short of CPU, that is its figure and not the workload's.",
        secs(lag)
    ))
}

/// kube-proxy syncs at once when it is idle, so a lone delete can pass where a rollout would not.
fn narrow_escape(stops: &[Termination]) -> Option<String> {
    let closes = stops.iter().filter_map(|stop| Some((stop.at(MomentKind::ListenerClosed)? - stop.deleted, stop)));
    let (after, stop) = closes.min_by_key(|(after, _)| *after).filter(|(after, _)| *after < SECOND)?;
    Some(format!(
        "A narrow escape: {} closed its listener {} after its deletion, and routing can take over 1 s to stop. \
         Nothing was lost this time; a preStop sleep would make sure.",
        stop.pod,
        secs(after)
    ))
}
