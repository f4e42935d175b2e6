//! Reads a finding's evidence off the pod that did most harm.

use super::evidence::Evidence;
use super::harms::Code;
use super::losses::Losses;
use super::registration;
use super::stop::Stop;
use super::work;
use super::{kill, routing, shutdown, steady, wrapper};
use crate::analysis::inference::Timeline;
use crate::analysis::terminations::LONG;
use crate::history::Notice;
use crate::model::{Cause, Hook, Micros, SECOND};

/// Missing if a moment that it needs is not known.
pub fn evidence(timeline: &Timeline, cause: Cause, losses: &Losses, turns: &[Option<Micros>]) -> Option<Evidence> {
    let facts = &timeline.facts;
    let worst = losses.worst();
    let (stop, entry) = (worst.and_then(|(pod, _)| Stop::of(timeline, pod)), worst.map(|(_, entry)| entry));
    let since_deleted = |at: Micros| Some(at - stop?.deleted);
    let since_signal = |at: Micros| Some(at - stop?.signal.at);
    let closed = || stop?.closed.or(stop?.exited);
    let killed = || since_signal(stop?.kill()?);
    let grace = || Some(stop?.termination.grace);
    let (first_end, last_sent) = (|| Some(entry?.ended?.0), || Some(entry?.sent?.1));
    let dropped = || since_signal(first_end()?.min(stop?.exited.map_or(Micros::MAX, |exit| exit.latest)));
    let oldest = || Some(first_end()? - entry?.sent?.0);
    let (exited, code) = (|| since_signal(stop?.exited?.at), || stop?.serving.exit_code);
    if let Some(slowest) = losses.slowest {
        let pod = worst.map(|(pod, _)| &facts.pods[pod]);
        return Some(Evidence::Slow {
            slowest,
            usual: timeline.evidence.traffic[usize::from(slowest.traffic)].usual,
            since_ready: pod.filter(|pod| pod.is_new).and_then(|pod| Some(slowest.sent - pod.ready?)),
            since_deleted: since_deleted(slowest.sent).filter(|since| *since >= 0),
            ambiguity: losses.chief_ambiguity().map(|(ambiguity, _)| ambiguity),
        });
    }
    if let Some(evidence) = work::evidence(timeline, cause, worst.map(|(pod, _)| pod)) {
        return Some(Evidence::Work(evidence));
    }
    Some(match cause {
        Cause::HardStop | Cause::SignalIgnored if stop.is_some_and(|stop| wrapper::left_early(&stop).is_some()) => {
            Evidence::WrapperLeft { exited: exited()?, code: code() }
        }
        Cause::HardStop if stop.is_some_and(|stop| stop.kill().is_some() && kill::of_kill(&stop).cause() == cause) => {
            Evidence::DroppedAndStayed { killed: killed()? }
        }
        Cause::RejectsWhileRouted
            if matches!(entry?.status, Some(502 | 504)) && entry?.sent?.0 >= stop?.signal.earliest - LONG =>
        {
            Evidence::UpstreamStopped { last_routed: since_deleted(last_sent()?)? }
        }
        Cause::ErrorsWhileDraining => Evidence::ErrorsWhileDraining { from: dropped()?, exited: exited() },
        Cause::SteadyStateErrors => of_steady_pods(timeline, losses, turns)?,
        Cause::StrayEndpoint => Evidence::StrayEndpoint(losses.stray.clone()?),
        Cause::RoutingLag => Evidence::RoutingLag {
            closed: since_deleted(closed()?.at)?,
            last_routed: since_deleted(last_sent()?.max(first_end()?.min(closed()?.latest)))?,
        },
        Cause::StaleDns => Evidence::StaleDns {
            unready: since_deleted(stop?.pod.unready?)?,
            closed: since_deleted(closed()?.at)?,
            last_dialed: since_deleted(last_sent()?)?,
        },
        Cause::RejectsWhileRouted => Evidence::RejectsWhileRouted {
            from: since_deleted(first_end()?)?,
            last_routed: since_deleted(last_sent()?)?,
        },
        Cause::KeepaliveRace => Evidence::KeepaliveRace { closed: dropped()? },
        Cause::AcceptQueueDropped => Evidence::AcceptQueueDropped { closed: dropped()?, longest_wait: oldest()? },
        Cause::HardStop if first_end().is_none() => Evidence::HoldsDropped {
            dropped: since_signal(stop?.termination.dropped_holds()?.min(stop?.exited?.at))?,
            exited: exited(),
            code: code(),
        },
        Cause::HardStop => {
            Evidence::HardStop { dropped: dropped()?, oldest: oldest()?, exited: exited(), code: code() }
        }
        Cause::DrainDeadlineShort => Evidence::DrainDeadlineShort {
            cut: dropped()?,
            grace: grace()?,
            grace_left: grace()? - since_deleted(first_end()?)?,
            code: code(),
        },
        Cause::GraceTooShort => Evidence::GraceTooShort {
            killed: killed()?,
            grace: grace()?,
            hook_time: stop.filter(|stop| stop.serving.hook != Hook::None).map(|stop| stop.signal.at - stop.deleted),
        },
        Cause::SignalIgnored => Evidence::SignalIgnored { killed: killed()? },
        Cause::HookOverrun => {
            let victim = kill::victim(&stop?);
            let time_to_drain = victim.exited?.at - victim.signal?.at;
            Evidence::HookOverrun { hook: victim.hook.clone(), grace: grace()?, time_to_drain }
        }
        Cause::HookFailed => match (stop?.serving.hook.clone(), &stop?.serving.hook_failure) {
            (hook, Some((at, _))) => Evidence::HookFailed { hook, failed: since_deleted(*at)? },
            (hook, None) => Evidence::ExitedBeforeHookEnded { hook, exited: since_deleted(stop?.exited?.at)? },
        },
        Cause::StreamHoldsPod => Evidence::StreamHoldsPod { killed: killed()? },
        Cause::NoCloseFrame => Evidence::NoCloseFrame { dropped: dropped()? },
        Cause::NoGoaway => Evidence::NoGoaway {
            last_stream: since_signal(stop?.evidence.last_http2_sent?.min(stop?.kill().unwrap_or(Micros::MAX)))?,
            killed: killed(),
        },
        Cause::SidecarExitsFirst => {
            let (first, other) = shutdown::parted(&stop?, first_end()?, true)?;
            Evidence::SidecarExitsFirst {
                first: first.name.clone(),
                exited: since_deleted(first.exited?.at.min(first_end()?.max(first.exited?.earliest)))?,
                other: other.name.clone(),
                other_exited: since_deleted(other.exited?.at)?,
            }
        }
        Cause::Crashed => {
            let (container, crash) = stop?.crash()?;
            let (code, exited) = (container.exit_code?, since_deleted(container.exited?.at)?);
            Evidence::Crashed { container: container.name.clone(), crash, code, exited }
        }
        Cause::ReadyTooEarly => Evidence::ReadyTooEarly { failed_until: last_sent()? - facts.pods[worst?.0].ready? },
        Cause::WorkDropped | Cause::WorkRepeated | Cause::TakesWorkWhileStopping => return None,
        Cause::UnreadyPublished => Evidence::UnreadyPublished,
        Cause::NodeWithoutEndpoint => Evidence::NodeWithoutEndpoint,
        Cause::SlowRegistration => {
            let spans = losses.pods.values().chain([&losses.all]).filter_map(|entry| entry.sent);
            Evidence::SlowRegistration(registration::worst(
                timeline,
                &losses.traffic,
                spans.flat_map(<[Micros; 2]>::from),
            )?)
        }
        Cause::CapacityGap => {
            let first_sent = losses.all.sent?.0;
            let (from, to) = routing::gap_in(timeline, first_sent, losses.all.ended?.1)?;
            let end = facts.span.traffic_stopped.unwrap_or(timeline.end);
            let step = facts.step_at(first_sent).and_then(|step| facts.run.steps.get(step));
            let in_rollout = step.is_some_and(|step| step.kind().rolls_out());
            Evidence::CapacityGap { length: to.min(end) - from, lasted_to_the_end: to > end, in_rollout }
        }
        Cause::EvictionBlocked => {
            let refusal = losses.refusal.as_ref()?;
            let step = facts.steps.iter().find(|step| step.step == refusal.step)?;
            Evidence::EvictionBlocked {
                step: step.step,
                refused: step.evictions_refused,
                lasted: step.ended? - step.started,
                pod: refusal.name.clone(),
                reason: refusal.reason.clone(),
            }
        }
        Cause::Undetermined => Evidence::Undetermined(losses.chief_ambiguity()?.0),
    })
}

fn of_steady_pods(timeline: &Timeline, losses: &Losses, turns: &[Option<Micros>]) -> Option<Evidence> {
    let (facts, first, last) = (&timeline.facts, losses.all.sent?.0, losses.all.ended?.1);
    let gap = routing::gap_in(timeline, first, last);
    // The kubelet tells of a crash, or of a probe's failures, after the traffic has met them.
    if let Some((id, lapse)) =
        steady::lapse_in(facts, gap.map_or(first, |(from, _)| from.min(first)), last + 3 * SECOND)
    {
        let pod = &facts.pods[id];
        let is_then = |at: Micros| Some(at) > pod.ready && lapse.to.is_none_or(|to| at <= to);
        let probe = pod.notices.iter().rfind(|it| it.notice == Notice::Unhealthy && is_then(it.arrived));
        return Some(Evidence::Lapsed {
            pod: id,
            at: lapse.from,
            probe: probe.map(|reported| reported.message.clone()),
            exit: lapse.exit.clone(),
            was_restarted: pod.restarts.iter().any(|at| *at >= lapse.from),
            left_no_endpoint: gap.is_some(),
        });
    }
    let turn = losses.traffic.iter().filter_map(|traffic| turns[usize::from(*traffic)]).min();
    Some(match turn.filter(|_| !losses.codes.is_empty()) {
        Some(at) => Evidence::EveryPodTurned { at, is_credential: losses.codes.iter().all(Code::is_denial) },
        None => Evidence::SteadyPod { is_before_any_stop: steady::is_before_any_stop(timeline, first) },
    })
}
