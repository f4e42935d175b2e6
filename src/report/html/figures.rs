//! The parts of the page that need no script: the headline figures, and how the grace period was spent.

use crate::analysis::{Analysis, Holding, TerminationResult};
use crate::model::{MILLISECOND, Micros, MomentKind, Verdict, seconds};
use crate::report::stops::is_rough;
use crate::report::words::{count, length};

pub struct Tile {
    pub label: &'static str,
    pub value: String,
    pub aside: String,
    pub is_harm: bool,
}

pub fn tiles(analysis: &Analysis) -> Vec<Tile> {
    let harm = |label, number, total| Tile {
        label,
        value: count(number),
        aside: format!("of {}", count(total)),
        is_harm: number > 0,
    };
    let stops = &analysis.terminations;
    let mut tiles = Vec::new();
    if let Some(jobs) = analysis.work.as_ref().map(|work| work.counts) {
        tiles.push(harm("Jobs lost", jobs.lost, jobs.accepted));
        tiles.extend((jobs.repeated > 0).then(|| harm("Jobs repeated", jobs.repeated, jobs.accepted)));
    }
    let retryable: u64 = analysis.traffic.iter().map(|traffic| traffic.retryable).sum();
    tiles.push(match analysis.judged.scheduled {
        0 if analysis.warmup.failed > 0 => harm("Failed in warm-up", analysis.warmup.failed, analysis.warmup.scheduled),
        _ if retryable > 0 => {
            let tile = harm("Requests failed", analysis.judged.failed, analysis.judged.scheduled);
            let is_harm = analysis.verdict != Verdict::Pass || analysis.judged.failed > retryable;
            Tile { aside: format!("{}, {} retryable", tile.aside, count(retryable)), is_harm, ..tile }
        }
        _ => harm("Requests failed", analysis.judged.failed, analysis.judged.scheduled),
    });
    if analysis.judged.unsent > 0 {
        tiles.push(Tile { is_harm: false, ..harm("Not sent", analysis.judged.unsent, analysis.judged.scheduled) });
    }
    if analysis.streams.opened > 0 {
        tiles.push(harm("Streams cut", analysis.streams.cut, analysis.streams.opened));
    }
    if !stops.is_empty() {
        let with = |killed| stops.iter().filter(|stop| stop.killed == killed).count() as u64;
        let mut tile = harm("Pods killed", with(Some(true)), stops.len() as u64);
        if with(None) > 0 {
            tile.aside += &format!(", {} unknown", count(with(None)));
        }
        tiles.push(tile);
        let crashed = stops.iter().filter(|stop| stop.crashed == Some(true)).count() as u64;
        tiles.extend((crashed > 0).then(|| harm("Pods crashed", crashed, stops.len() as u64)));
        let dropped = stops.iter().filter(|stop| stop.dropped_holds().is_some()).count() as u64;
        let has_told = dropped > 0 || stops.iter().any(|stop| stop.holding == Some(Holding::Finished));
        tiles.extend(has_told.then(|| harm("Pods that dropped held requests", dropped, stops.len() as u64)));
    } else if !analysis.pods.is_empty() {
        tiles.push(harm("Pods terminated", 0, analysis.pods.len() as u64));
    }
    if let Some(lag) = stops.iter().filter_map(|stop| stop.routing_lag).max() {
        tiles.push(Tile { label: "Longest routing lag", value: length(lag), aside: String::new(), is_harm: false });
    }
    if let Some(lag) = stops.iter().filter_map(|stop| stop.traffic.lag_tolerated).min() {
        tiles.push(Tile { label: "Lag tolerated", value: length(lag), aside: String::new(), is_harm: false });
    }
    if let Some((time, stop)) = stops.iter().filter_map(|it| Some((it.termination_time?, it))).max_by_key(|it| it.0) {
        let (value, aside) = (between(stop, time, &[MomentKind::Exited]), format!("of {}", length(stop.grace)));
        tiles.push(Tile { label: "Longest termination", value, aside, is_harm: false });
    }
    tiles
}

/// A length that rests on those moments, marked if one of them is not a close observation.
fn between(stop: &TerminationResult, time: Micros, moments: &[MomentKind]) -> String {
    match moments.iter().any(|kind| stop.moments.get(kind).is_none_or(is_rough)) {
        true if time >= 100 * MILLISECOND => format!("~{:.1} s", seconds(time)),
        true => format!("~{}", length(time)),
        false => length(time),
    }
}

pub struct GraceBar<'a> {
    pub termination: &'a TerminationResult,
    /// A class and a width, in percent.
    pub parts: Vec<(&'static str, f64)>,
    /// Where the grace period ends, in percent.
    pub deadline: f64,
    pub hook: String,
    pub drain: String,
    pub left: String,
}

/// All on one scale.
pub fn grace_bars<'a>(stops: &[&'a TerminationResult]) -> Vec<GraceBar<'a>> {
    let longest = stops.iter().map(|stop| stop.grace.max(stop.termination_time.unwrap_or(0))).max().unwrap_or(0);
    let percent = |time: Micros| 100.0 * time as f64 / longest.max(1) as f64;
    let bar = |&stop: &&'a TerminationResult| {
        let (hook, drain) = (stop.hook_time.unwrap_or(0), stop.drain_time.unwrap_or(0));
        let rest = stop.termination_time.map_or(0, |whole| whole - hook - drain);
        let parts = [("hook", hook), ("draining", drain), ("gone", rest), ("left", stop.grace_left.unwrap_or(0))];
        let shown = |time: Option<Micros>, moments| time.map_or("unknown".into(), |time| between(stop, time, moments));
        GraceBar {
            termination: stop,
            parts: parts.iter().filter(|part| part.1 > 0).map(|&(class, time)| (class, percent(time))).collect(),
            deadline: percent(stop.grace),
            hook: shown(stop.hook_time, &[MomentKind::Signal]),
            drain: shown(stop.drain_time, &[MomentKind::Signal, MomentKind::Exited]),
            left: shown(stop.grace_left, &[MomentKind::Exited]),
        }
    };
    stops.iter().map(bar).collect()
}
