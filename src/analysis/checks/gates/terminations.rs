//! The gates whose unit is the termination.

use super::reading::holds;
use super::result::Observed;
use crate::analysis::terminations::{Fate, Holding, Termination};
use crate::model::{Gate, Measure, Micros, Source};

/// A length, and the least and the most that it can have been.
pub struct Length {
    best: Micros,
    least: Micros,
    most: Micros,
}

/// `is` says whether a container's fate counts against the gate, if that is known.
pub fn counted(gate: &Gate, stops: &[&Termination], is: fn(Fate) -> Option<bool>) -> (Option<bool>, Observed) {
    let (mut hits, mut unknown, mut has_status, of) = (0, 0, false, stops.len() as u64);
    for stop in stops {
        let mut undecided = stop.containers.iter().filter(|container| is(container.fate).is_none());
        if stop.containers.iter().any(|container| is(container.fate) == Some(true)) {
            hits += 1;
        } else if undecided.clone().next().is_some() {
            unknown += 1;
            has_status |= undecided
                .any(|it| it.exited.is_some_and(|exit| matches!(exit.source, Source::Status | Source::Process)));
        }
    }
    let holds_with = |count: u64| holds(gate, count as i64, of);
    let is_decided = (hits..=hits + unknown).all(|count| holds_with(count) == holds_with(hits));
    (is_decided.then(|| holds_with(hits)), Observed::Pods { hits, unknown, has_status, of })
}

/// Of the pods whose holds told. That none did is missing coverage, and breaks no gate.
pub fn holds_dropped(gate: &Gate, stops: &[&Termination]) -> (Option<bool>, Observed) {
    let hits = stops.iter().filter(|stop| stop.dropped_holds().is_some()).count() as u64;
    match hits + stops.iter().filter(|stop| stop.holding == Some(Holding::Finished)).count() as u64 {
        0 => (Some(holds(gate, 0, 1)), Observed::NoHolds),
        of => (Some(holds(gate, hits as i64, of)), Observed::Pods { hits, unknown: 0, has_status: false, of }),
    }
}

/// It must hold for every termination, wherever within its bounds the truth lies.
pub fn timed(gate: &Gate, stops: &[&Termination], of: fn(&Termination) -> Option<Length>) -> (Option<bool>, Observed) {
    let mut known: Vec<_> = stops.iter().filter_map(|stop| Some((stop.id, of(stop)?))).collect();
    known.sort_by_key(|(_, length)| if gate.measure == Measure::GraceLeft { length.best } else { -length.best });
    let holding = |count| {
        known.iter().find(|(_, it)| [it.least, it.most].iter().filter(|end| holds(gate, **end, 1)).count() == count)
    };
    if let Some((pod, length)) = holding(0) {
        (Some(false), Observed::BrokenBy { pod: *pod, length: length.best })
    } else if let Some(stop) = stops.iter().find(|stop| of(stop).is_none()) {
        (None, Observed::UnknownFor { pod: stop.id })
    } else if let Some(&(pod, Length { least, most, .. })) = holding(1) {
        (None, Observed::Between { pod, least, most })
    } else {
        let length = known.first().map_or(0, |(_, worst)| worst.best);
        (Some(true), Observed::Length { length, of: stops.len() as u64 })
    }
}

pub fn routing_lag(stop: &Termination) -> Option<Length> {
    stop.routing_lag.map(|lag| Length { best: lag, least: lag, most: lag })
}

pub fn termination_time(stop: &Termination) -> Option<Length> {
    let exits = || stop.containers.iter().filter_map(|container| container.exited);
    let since_deleted = |exit: Option<Micros>| Some((exit? - stop.deleted).max(0));
    Some(Length {
        best: stop.termination_time?,
        least: since_deleted(exits().map(|exit| exit.earliest).max())?,
        most: since_deleted(exits().map(|exit| exit.latest).max())?,
    })
}

pub fn grace_left(stop: &Termination) -> Option<Length> {
    let time = termination_time(stop)?;
    let left = |time: Micros| if stop.killed == Some(true) { 0 } else { (stop.grace - time).max(0) };
    Some(Length { best: left(time.best), least: left(time.most), most: left(time.least) })
}
