//! A finding's evidence: the story of the pod that did most harm, in the run's own numbers, and then the total.

use std::cmp::Reverse;

use super::casebook::{Entry, File};
use super::{Stop, kill, routing, shutdown};
use crate::analysis::timeline::Timeline;
use crate::analysis::words::{counted, ended, listed, number, secs, setting, were};
use crate::analysis::{Harms, PodId};
use crate::model::{Cause, Hook, Micros};

pub fn of(timeline: &Timeline, cause: Cause, file: &File) -> String {
    let story = match cause {
        Cause::EvictionBlocked => return blocked(timeline, file).unwrap_or_default(),
        Cause::Undetermined => undetermined(timeline, file),
        Cause::CapacityGap => capacity_gap(timeline, file),
        Cause::NodeWithoutEndpoint => Some(
            "The Service's traffic policy is Local, and a node still got traffic while it had no ready pod.".into(),
        ),
        Cause::UnreadyPublished => Some(
            "The Service sets publishNotReadyAddresses, so pods got traffic before they were ready or as they stopped."
                .into(),
        ),
        Cause::ReadyTooEarly => file.worst().and_then(|(pod, entry)| too_early(timeline, pod, entry)),
        _ => file.worst().and_then(|(pod, entry)| of_stop(cause, &Stop::of(timeline, pod)?, entry)),
    };
    let is_of_pods = !matches!(cause, Cause::CapacityGap | Cause::NodeWithoutEndpoint);
    let inferred =
        (file.has_inferred && is_of_pods).then(|| "Timing alone ties some or all of this to its pod.".to_string());
    [story, Some(total(timeline, file, is_of_pods)), inferred].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn total(timeline: &Timeline, file: &File, is_of_pods: bool) -> String {
    let Harms { failed, cut, killed, .. } = file.all.harms;
    let mut outcomes: Vec<_> = file.outcomes.iter().collect();
    outcomes.sort_by_key(|(_, count)| Reverse(**count));
    let outcomes = match outcomes[..] {
        [(only, _)] => vec![only.to_string()],
        _ => outcomes.iter().map(|(outcome, count)| format!("{} {outcome}", number(**count))).collect(),
    };
    let harms = [
        (failed > 0).then(|| format!("{} failed ({})", counted(failed, "request"), outcomes.join(", "))),
        (cut > 0).then(|| format!("{} cut", were(cut, "stream"))),
        (killed > 0).then(|| format!("{} killed", were(killed, "pod"))),
    ];
    let harms = listed(harms.into_iter().flatten(), "and");
    let names = file.traffic.iter().filter_map(|id| Some(format!("`{}`", timeline.facts.traffic(*id)?.name)));
    let is_some_traffic = (1..timeline.facts.run.traffic.len()).contains(&file.traffic.len());
    let traffic = if is_some_traffic { format!("; only {} suffered", listed(names, "and")) } else { String::new() };
    match file.pods.len() {
        2.. if killed > 0 => format!("In all, {harms}{traffic}."),
        pods @ 2.. if is_of_pods => format!("Over {pods} pods, {harms}{traffic}."),
        _ => format!("{harms}{traffic}."),
    }
}

fn undetermined(timeline: &Timeline, file: &File) -> Option<String> {
    let (puzzle, pod) = file.chief_puzzle()?;
    let (seen, _) = puzzle.describe(pod.map_or("A pod", |pod| &timeline.facts.pods[pod].state.name));
    Some(match puzzle.candidates() {
        [] => seen,
        candidates => format!("{seen} That may be {}.", listed(candidates, "or")),
    })
}

fn blocked(timeline: &Timeline, file: &File) -> Option<String> {
    let refusal = file.refusal.as_ref()?;
    let step = timeline.facts.steps.iter().find(|step| step.step == refusal.step)?;
    let (refusals, lasted) = (were(step.evictions_refused, "eviction"), secs(step.ended? - step.started));
    let (number, pod) = (step.step + 1, &refusal.name);
    Some(ended(&format!("In step {number}, {refusals} refused over {lasted}, and {pod} stayed: {}", refusal.reason)))
}

fn capacity_gap(timeline: &Timeline, file: &File) -> Option<String> {
    let (from, to) = routing::gap_in(timeline, file.all.sent?.0, file.all.ended?.1)?;
    let span = &timeline.facts.span;
    let stop = span.traffic_stopped.unwrap_or(span.end);
    let length = if to > stop { format!("the last {} of the run", secs(stop - from)) } else { secs(to - from) };
    Some(format!("No endpoint was ready for {length}: the last pod was stopped before another could take its place."))
}

fn too_early(timeline: &Timeline, id: PodId, entry: &Entry) -> Option<String> {
    let pod = &timeline.facts.pods[id];
    let (name, until) = (&pod.state.name, secs(entry.sent?.1 - pod.ready?));
    let how = entry.status.map_or("failed requests".into(), |status| format!("answered with status {status}"));
    Some(format!("{name} turned ready before it could serve: it {how} for {until} more."))
}

fn of_stop(cause: Cause, stop: &Stop, entry: &Entry) -> Option<String> {
    let pod = &stop.termination.pod;
    let since_deleted = |at: Micros| secs(at - stop.deleted);
    let since_signal = |at: Micros| secs(at - stop.signal.at);
    let closed = || Some(since_deleted(stop.closed.or(stop.exited)?.at));
    let killed = || Some(since_signal(stop.kill()?));
    let grace = setting(stop.termination.grace);
    let first_end = || Some(since_signal(entry.ended?.0.min(stop.exited.map_or(Micros::MAX, |exit| exit.latest))));
    let oldest = || Some(secs(entry.ended?.0 - entry.sent?.0));
    Some(match cause {
        Cause::RoutingLag => format!(
            "{pod} closed its listener {} after deletion, but new connections reached it until {}.",
            closed()?,
            since_deleted(entry.sent?.1.max(entry.ended?.0.min(stop.closed.or(stop.exited)?.latest)))
        ),
        Cause::StaleDns => format!(
            "{pod} left the endpoints {} after deletion and closed its listener at {}, \
             but the client still dialed its address at {}.",
            since_deleted(stop.pod.unready?),
            closed()?,
            since_deleted(entry.sent?.1)
        ),
        Cause::RejectsWhileRouted => format!(
            "{pod} answered with status {} from {} after deletion, and requests reached it until {}.",
            entry.status?,
            since_deleted(entry.ended?.0),
            since_deleted(entry.sent?.1)
        ),
        Cause::KeepaliveRace => format!(
            "{pod} closed kept-alive connections {} after the signal, with no warning, \
             and requests that had just been sent on them got no byte back.",
            first_end()?
        ),
        Cause::AcceptQueueDropped => format!(
            "{pod} finished its running requests, but closed its listener {} after the signal, \
             which reset connections that had waited in its accept queue for up to {}.",
            first_end()?,
            oldest()?
        ),
        Cause::HardStop => {
            let exit = stop.exited.map(|exit| format!(", and exited at {}", since_signal(exit.at))).unwrap_or_default();
            format!("{pod} dropped its running work, up to {} old, {} after the signal{exit}.", oldest()?, first_end()?)
        }
        Cause::DrainDeadlineShort => format!(
            "{pod} let its work run for {} after the signal and then cut it, with {} of its {grace} grace left.",
            first_end()?,
            secs(stop.deleted + stop.termination.grace - entry.ended?.0)
        ),
        Cause::GraceTooShort => {
            let hook = format!(", and the hook had used {} of it", since_deleted(stop.signal.at));
            let hook = if stop.serving.hook == Hook::None { "" } else { &hook };
            let killed = killed()?;
            format!("{pod} was still finishing work at SIGKILL, {killed} after the signal: its grace is {grace}{hook}.")
        }
        Cause::SignalIgnored => format!(
            "{pod} went on answering new connections for all {} between the signal and SIGKILL, \
             as if the signal had never come.",
            killed()?
        ),
        Cause::HookOverrun => {
            let victim = kill::victim(stop);
            let left = secs(victim.exited?.at - victim.signal?.at);
            format!("The hook of {pod} (`{}`) used all of the {grace} grace, which left {left} to drain.", victim.hook)
        }
        Cause::HookFailed => hook_failed(stop)?,
        Cause::StreamHoldsPod => format!(
            "{pod} stopped taking connections, but never ended its streams: it waited for them until SIGKILL, \
             {} after the signal.",
            killed()?
        ),
        Cause::NoCloseFrame => {
            format!("{pod} dropped its WebSockets {} after the signal with no close frame (1006).", first_end()?)
        }
        Cause::NoGoaway => format!(
            "{pod} sent no GOAWAY, so its HTTP/2 connections took new streams until {} after the signal{}.",
            since_signal(stop.witness.last_http2_sent?.min(stop.kill().unwrap_or(Micros::MAX))),
            killed().map(|at| format!(", and kept it running until SIGKILL at {at}")).unwrap_or_default()
        ),
        Cause::SidecarExitsFirst => {
            let (first, other) = shutdown::parted(stop, entry.ended?.0, true)?;
            format!(
                "In {pod}, the container {} exited {} after deletion while {} ran on until {}, \
                 and the failures fall between the two.",
                first.name,
                since_deleted(first.exited?.at.min(entry.ended?.0.max(first.exited?.earliest))),
                other.name,
                since_deleted(other.exited?.at)
            )
        }
        _ => return None,
    })
}

fn hook_failed(stop: &Stop) -> Option<String> {
    let (pod, hook) = (&stop.termination.pod, &stop.serving.hook);
    Some(match &stop.serving.hook_failure {
        Some((at, _)) => format!(
            "The hook of {pod} (`{hook}`) failed {} after deletion and was not retried, so the signal came at once.",
            secs(at - stop.deleted)
        ),
        None => format!(
            "{pod} exited {} after deletion, before its hook (`{hook}`) could have ended: the hook must have failed.",
            secs(stop.exited?.at - stop.deleted)
        ),
    })
}
