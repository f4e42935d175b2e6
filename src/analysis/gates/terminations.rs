//! The gates whose unit is the termination.

use super::reading::holds;
use crate::analysis::Termination;
use crate::analysis::words::{counted, secs};
use crate::model::{Gate, Measure, Micros, Source};

pub fn decide(gate: &Gate, stops: &[&Termination]) -> (Option<bool>, String) {
    match gate.measure {
        _ if stops.is_empty() => (None, "no termination matched it".into()),
        Measure::Killed | Measure::Crashed => killed(gate, stops),
        _ => timed(gate, stops),
    }
}

fn killed(gate: &Gate, stops: &[&Termination]) -> (Option<bool>, String) {
    let count = |killed| stops.iter().filter(|stop| stop.killed == killed).count() as i64;
    let (killed, unknown, total) = (count(Some(true)), count(None), stops.len() as u64);
    let mut text = format!("{killed} of {} killed", counted(total, "pod"));
    if unknown > 0 {
        let containers = stops.iter().flat_map(|stop| &stop.containers);
        let has_status = containers
            .filter(|it| it.killed.is_none())
            .any(|it| it.exited.is_some_and(|exit| exit.source == Source::Status));
        text += &format!(", and {unknown} left no status{}", if has_status { " that tells" } else { "" });
    }
    let if_none_was = holds(gate, killed, total);
    let is_decided = (killed..=killed + unknown).all(|count| holds(gate, count, total) == if_none_was);
    (is_decided.then_some(if_none_was), text)
}

/// It must hold for every termination.
fn timed(gate: &Gate, stops: &[&Termination]) -> (Option<bool>, String) {
    let (value, lack): (fn(&Termination) -> _, _) = match gate.measure {
        Measure::RoutingLag => (|stop| stop.routing_lag, "no new connection is known to have reached"),
        Measure::GraceLeft => (|stop| stop.grace_left, "no exit is known for"),
        _ => (|stop| stop.termination_time, "no exit is known for"),
    };
    let value = |stop: &Termination| value(stop).filter(|_| !turns_on_a_guess(gate, stop));
    let mut known: Vec<_> = stops.iter().filter_map(|stop| Some((value(stop)?, &stop.pod))).collect();
    known.sort_unstable();
    if gate.measure != Measure::GraceLeft {
        known.reverse();
    }
    let broken = known.iter().find(|(value, _)| !holds(gate, *value, 1));
    match (broken, stops.iter().find(|stop| value(stop).is_none()), known.first()) {
        (Some((value, pod)), ..) => (Some(false), format!("{} for {pod}", secs(*value))),
        (None, None, Some((value, _))) => {
            (Some(true), format!("{} at worst over {}", secs(*value), counted(stops.len() as u64, "termination")))
        }
        (None, unknown, _) => (None, format!("{lack} {}", unknown.map_or("a pod", |stop| &stop.pod))),
    }
}

/// An exit that left no status has only bounds, which can be a whole grace apart. Their middle decides nothing.
fn turns_on_a_guess(gate: &Gate, stop: &Termination) -> bool {
    let exits = stop.containers.iter().filter_map(|container| container.exited);
    let bounds = exits.map(|exit| match exit.source {
        Source::Probe | Source::Estimate => (exit.earliest, exit.latest),
        _ => (exit.at, exit.at),
    });
    let holds_at = |exit: Micros| {
        let time = (exit - stop.deleted).max(0);
        holds(gate, if gate.measure == Measure::GraceLeft { (stop.grace - time).max(0) } else { time }, 1)
    };
    let last = bounds.reduce(|one, other| (one.0.max(other.0), one.1.max(other.1)));
    gate.measure != Measure::RoutingLag && last.is_some_and(|(earliest, latest)| holds_at(earliest) != holds_at(latest))
}
