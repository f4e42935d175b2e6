//! Why a pod was still running when its grace period ran out.

use super::ambiguity::Ambiguity;
use super::case::{Case, Diagnosis};
use super::shutdown::TIME_FOR_GOAWAY;
use super::stop::{AT_ONCE, SLACK, Stop};
use super::work;
use crate::analysis::inference::Symptom;
use crate::analysis::terminations::{ContainerStop, Fate};
use crate::model::{Cause, Hook, Micros, SECOND};

/// What SIGKILL ends is lost for the same reason that SIGKILL came.
pub fn died_with_the_pod(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop.filter(|_| case.symptom == Symptom::Broken)?;
    stop.kill().filter(|kill| case.ended >= kill - AT_ONCE).map(|_| of_kill(&stop))
}

/// A master that takes SIGTERM for a reload drops its work and then serves on, which looks like two faults.
pub fn dropped_by_a_survivor(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop.filter(|stop| case.symptom == Symptom::Broken && case.ended >= stop.signal.earliest)?;
    stop.kill().map(|_| of_kill(&stop)).filter(|diagnosis| *diagnosis == Diagnosis::Found(Cause::HardStop))
}

/// The container that was killed, the serving one before any other.
pub fn victim<'a>(stop: &Stop<'a>) -> &'a ContainerStop {
    let killed = stop.termination.containers.iter().filter(|container| container.fate == Fate::Killed);
    killed.max_by_key(|container| container.serves).unwrap_or(stop.serving)
}

pub fn of_kill(stop: &Stop) -> Diagnosis {
    let of_work = work::of_kill(stop);
    match stop.kill() {
        _ if hook_overran(stop) => Diagnosis::Found(Cause::HookOverrun),
        None => Diagnosis::Undetermined(Ambiguity::KilledSidecar),
        Some(kill) if listened_until(stop, kill) && dropped_work(stop, kill) => Diagnosis::Found(Cause::HardStop),
        Some(kill) if answered_to_the_end(stop, kill) => Diagnosis::Found(Cause::SignalIgnored),
        Some(_) if let Some(diagnosis) = of_work => diagnosis,
        Some(kill) if may_not_have_heard(stop, kill) => Diagnosis::Undetermined(Ambiguity::KilledListening),
        Some(kill) if took_streams_unwarned(stop, kill) => Diagnosis::Found(Cause::NoGoaway),
        Some(kill) if held_by_a_stream(stop, kill) => Diagnosis::Found(Cause::StreamHoldsPod),
        Some(kill) if was_finishing_work(stop, kill) => Diagnosis::Found(Cause::GraceTooShort),
        Some(kill) if kept_busy_by_keepalive(stop, kill) => Diagnosis::Undetermined(Ambiguity::BusyKeepalive),
        Some(_) => Diagnosis::Undetermined(Ambiguity::KilledIdle),
    }
}

fn hook_overran(stop: &Stop) -> bool {
    let (container, grace) = (victim(stop), stop.termination.grace);
    let spent = container.signal.zip(container.stopping).map(|(signal, stopping)| signal.at - stopping.at);
    container.hook != Hook::None && grace > 0 && spent.is_some_and(|spent| spent >= grace - SLACK)
}

/// Whether connections ended under running work soon after the signal, which the process therefore had.
fn dropped_work(stop: &Stop, kill: Micros) -> bool {
    let soon = (stop.signal.at + 3 * AT_ONCE).min(kill - AT_ONCE).max(stop.signal.earliest);
    stop.deaths(stop.signal.earliest, soon)
        .any(|death| death.sent < stop.signal.at && !death.is_cut && !death.is_answer)
}

fn listened_until(stop: &Stop, kill: Micros) -> bool {
    stop.closed.is_none_or(|closed| closed.latest >= kill - AT_ONCE)
}

/// An open port is not enough: a master process can hold it while its workers drain.
fn answered_to_the_end(stop: &Stop, kill: Micros) -> bool {
    let late = stop.signal.at.midpoint(kill);
    let answered_the_probe = stop.pod.answered.is_some_and(|(at, answered)| answered && at > stop.signal.at + AT_ONCE);
    listened_until(stop, kill) && (answered_the_probe || stop.evidence.last_fresh_success.is_some_and(|at| at > late))
}

/// The port stayed open, and nothing shows whether anyone was still behind it.
fn may_not_have_heard(stop: &Stop, kill: Micros) -> bool {
    listened_until(stop, kill) && !matches!(stop.pod.answered, Some((_, false)))
}

fn took_streams_unwarned(stop: &Stop, kill: Micros) -> bool {
    stop.evidence.unwarned_end.is_some_and(|end| end >= kill - AT_ONCE)
        && stop.evidence.last_http2_sent.is_some_and(|sent| sent > stop.signal.at + TIME_FOR_GOAWAY)
}

fn held_by_a_stream(stop: &Stop, kill: Micros) -> bool {
    stop.deaths(kill - AT_ONCE, Micros::MAX).any(|death| death.is_cut && stop.is_endless(death.traffic))
}

fn was_finishing_work(stop: &Stop, kill: Micros) -> bool {
    stop.deaths(kill - AT_ONCE, Micros::MAX).any(|death| death.sent <= stop.signal.at + TIME_FOR_GOAWAY)
}

/// A longer grace period would not help: all the work that died was taken on after SIGTERM.
fn kept_busy_by_keepalive(stop: &Stop, kill: Micros) -> bool {
    stop.evidence.last_reused_success.is_some_and(|sent| sent > stop.signal.at + SECOND)
        || stop.deaths(kill - AT_ONCE, Micros::MAX).next().is_some()
}
