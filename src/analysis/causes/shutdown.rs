//! Rules for what a pod did to its connections as it stopped, short of SIGKILL.

use super::ambiguity::Ambiguity;
use super::case::{Case, Diagnosis, found};
use super::stop::{AT_ONCE, SLACK, Stop};
use crate::analysis::inference::{Lost, Symptom};
use crate::analysis::terminations::{ContainerStop, Fate, LONG};
use crate::history::StreamEnd;
use crate::model::{Cause, MILLISECOND, Micros, Protocol, SECOND};

/// How long after SIGTERM a server that means to send GOAWAY has done so.
pub const TIME_FOR_GOAWAY: Micros = 250 * MILLISECOND;

/// A container that had exited by a time, and one that outlived it and still had its part to play.
pub fn parted<'a>(stop: &Stop<'a>, at: Micros, is_gateway: bool) -> Option<(&'a ContainerStop, &'a ContainerStop)> {
    let containers = || stop.termination.containers.iter().filter(|container| !container.native_sidecar);
    let has_parted = |(first, other): &(&ContainerStop, &ContainerStop)| {
        let (Some(signal), Some(exit), Some(later)) = (first.signal, first.exited, other.exited) else { return false };
        let is_between = at >= signal.earliest - SLACK && at >= exit.earliest - AT_ONCE && at <= later.latest;
        // A log shipper may come and go as it likes, so the loss must be one that the serving container had no cause for.
        let was_in_its_hook = other.signal.is_some_and(|its| its.at > signal.at + AT_ONCE && at < its.at - LONG);
        let lost_its_upstream = other.serves && is_gateway && later.at > exit.at + AT_ONCE;
        is_between && (first.serves || other.serves) && (was_in_its_hook || lost_its_upstream)
    };
    containers().flat_map(|first| containers().map(move |other| (first, other))).find(has_parted)
}

pub fn sidecar_exits_first(case: &Case) -> Option<Diagnosis> {
    let (stop, loss) = (case.stop?, case.loss);
    let (first, _) = parted(&stop, case.ended, matches!(loss.status, Some(502 | 504)))?;
    // A pod that answers 503 from the start of its own hook would do so with no sidecar at all.
    let may_be_its_own = !first.serves && loss.status == Some(503) && stop.serving.hook.plain_sleep().is_none();
    if may_be_its_own {
        return Some(Diagnosis::Undetermined(Ambiguity::SidecarOrHook));
    }
    found(Cause::SidecarExitsFirst, case.symptom != Symptom::Other)
}

pub fn hook_failed(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop.filter(Stop::hook_failed_early)?;
    let is_at_kill = stop.kill().is_some_and(|kill| case.ended >= kill - AT_ONCE);
    // A sleep would have spared new connections only. What another hook would have done is not known.
    let would_have_helped = match stop.serving.hook.plain_sleep() {
        Some(_) => case.was_turned_away(),
        None => case.was_turned_away() || case.symptom == Symptom::Broken,
    };
    found(Cause::HookFailed, would_have_helped && !is_at_kill)
}

pub fn accept_queue_dropped(case: &Case) -> Option<Diagnosis> {
    let (stop, loss) = (case.stop?, case.loss);
    let closed = stop.closed?;
    let is_at_close = (closed.earliest - 5 * SLACK..=closed.latest + AT_ONCE).contains(&case.ended);
    let had_waited = loss.age() >= LONG || stop.work_died_at(case.ended);
    if !(loss.was_never_read() && is_at_close && had_waited) {
        return None;
    }
    // A deadline resets the queue too. Only the fate of the running work tells, and that takes requests of a known pod.
    let is_late = case.ended > stop.signal.at + AT_ONCE && (stop.is_slow(loss.traffic_id) || !case.is_proven());
    let cut_nothing = !stop.deaths(case.ended - AT_ONCE, case.ended + AT_ONCE).any(|death| death.was_read);
    // A quick request that had waited since before the signal shows an overloaded server, with no long work to cut.
    let was_backlog = !stop.is_slow(loss.traffic_id) && loss.sent < stop.signal.earliest - LONG && cut_nothing;
    found(Cause::AcceptQueueDropped, stop.finished_work() || was_backlog)
        .or((is_late && cut_nothing).then_some(Diagnosis::Undetermined(Ambiguity::NeverRead)))
}

pub fn errors_while_draining(case: &Case) -> Option<Diagnosis> {
    let (stop, loss) = (case.stop?, case.loss);
    let was_running = stop.is_slow(loss.traffic_id) && loss.age() >= LONG && loss.sent < stop.signal.at - SLACK;
    let is_error = case.symptom == Symptom::Rejected && loss.is_server_error() && loss.symptom != Symptom::Gateway;
    found(Cause::ErrorsWhileDraining, is_error && was_running && is_after_signal(case, &stop))
}

pub fn no_goaway(case: &Case) -> Option<Diagnosis> {
    let (stop, loss) = (case.stop?, case.loss);
    let was_warned = case.timeline.evidence.warned.contains(&loss.connection?.id);
    let is_late_stream = loss.traffic.protocol.is_over_http2() && loss.sent > stop.signal.at + TIME_FOR_GOAWAY;
    let is_direct = loss.traffic.route.path().ends_at_pod();
    let was_dropped = case.symptom == Symptom::Broken && loss.symptom != Symptom::Rejected && loss.is_reused();
    found(Cause::NoGoaway, is_late_stream && is_direct && was_dropped && !was_warned)
}

/// A pod that rejects while it is routed to has stopped succeeding well before its listener closes.
pub fn cancelled_call(case: &Case) -> Option<Diagnosis> {
    let (stop, loss) = (case.stop?, case.loss);
    let had_just_served = stop.evidence.times.get(&loss.traffic_id)?.last_success? > loss.sent - SECOND / 2;
    let fits = had_just_served && !stop.is_slow(loss.traffic_id) && loss.met_grpcs_shutdown(stop.termination);
    fits.then(|| match stop.termination.dropped_holds() {
        Some(_) => Diagnosis::Found(Cause::HardStop),
        None => Diagnosis::Undetermined(Ambiguity::CancelledCall),
    })
}

pub fn keepalive_race(case: &Case) -> Option<Diagnosis> {
    let (stop, loss) = (case.stop?, case.loss);
    let is_shaped_so = case.symptom == Symptom::Broken && loss.is_reused() && !loss.responded && loss.status.is_none();
    let crossed_the_close = if stop.served_after(case.ended) {
        loss.sent >= stop.signal.at - LONG && loss.age() < SECOND
    } else {
        !stop.was_in_flight(loss.traffic_id, loss.sent, case.ended, false) && !stop.work_died_at(case.ended)
    };
    found(Cause::KeepaliveRace, is_shaped_so && crossed_the_close && is_after_signal(case, &stop))
}

pub fn no_close_frame(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop.filter(|_| case.loss.traffic.protocol == Protocol::Websocket)?;
    match case.loss.how {
        Lost::Cut(StreamEnd::Status) => Some(Diagnosis::Undetermined(Ambiguity::CloseCode)),
        Lost::Cut(_) => found(Cause::NoCloseFrame, case.symptom == Symptom::Broken && is_after_signal(case, &stop)),
        Lost::Failed(_) => None,
    }
}

pub fn hard_stop(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop.filter(|stop| case.symptom == Symptom::Broken && is_after_signal(case, stop))?;
    // On a busy node SIGTERM can come later than its estimate, and the listener's close then shows when.
    let closed = stop.closed.map(|closed| closed.at).filter(|at| *at <= stop.signal.at + SECOND - LONG);
    let closed = closed.filter(|at| *at <= stop.signal.latest);
    let is_at_signal = case.ended <= (stop.signal.at + AT_ONCE).max(closed.unwrap_or(0) + LONG);
    found(Cause::HardStop, (is_at_signal || never_drained(&stop, case.ended)) && !stop.served_after(case.ended))
}

/// A server that listens and takes on work right up to the cut has only put off its exit, and has no timeout to raise.
fn never_drained(stop: &Stop, cut: Micros) -> bool {
    let last_taken = stop.evidence.last_fresh_success.max(stop.evidence.last_reused_success);
    stop.serving.fate != Fate::Unknown
        && stop.closed.is_some_and(|closed| closed.latest >= cut - LONG)
        && last_taken.is_some_and(|at| at > stop.signal.at.midpoint(cut))
}

pub fn drain_deadline_short(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop.filter(|stop| case.symptom == Symptom::Broken && case.ended > stop.signal.at + AT_ONCE)?;
    if stop.serving.fate == Fate::Unknown {
        return Some(Diagnosis::Undetermined(Ambiguity::NoStatus));
    }
    // Timing picks some pod for anything that fails in a rollout, so then the exit must follow to bear it out.
    let is_its_doing = case.is_proven() || stop.exited.is_some_and(|exit| case.ended >= exit.earliest - AT_ONCE);
    found(Cause::DrainDeadlineShort, is_its_doing && !stop.served_after(case.ended))
}

fn is_after_signal(case: &Case, stop: &Stop) -> bool {
    case.ended >= stop.signal.earliest - LONG
}
