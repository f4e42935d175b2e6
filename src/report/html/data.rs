//! What the page's scripts draw. Its shape is in templates/page/data.js, and its times are microseconds.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Timeline, pods};
use crate::analysis::{Analysis, Latencies, Percentiles, Profile, Slice};
use crate::model::{Cause, MomentKind};
use crate::report::escape::line;

const BINS_IN_A_DECADE: f64 = 12.0;

pub fn of(analysis: &Analysis, timeline: &Timeline) -> Value {
    let span = &analysis.span;
    let steps = analysis
        .steps
        .iter()
        .zip(&analysis.run.steps)
        .map(|(step, facts)| json!([line(&facts.to_string()), step.started, step.ended.unwrap_or(span.end)]));
    let histograms = analysis.histograms.iter().filter_map(|((traffic, phase, outcome), latencies)| {
        let Percentiles { count, p50, p99, max, .. } = Percentiles::of(latencies)?;
        Some(json!({
            "traffic": traffic, "phase": phase, "outcome": outcome,
            "count": count, "p50": p50, "p99": p99, "max": max, "bins": bins(latencies),
        }))
    });
    json!({
        "from": span.traffic_started.unwrap_or(0),
        "warmedUp": span.warmed_up,
        "end": span.end,
        "traffic": analysis.run.traffic.iter().map(|traffic| line(&traffic.name)).collect::<Vec<_>>(),
        "steps": steps.collect::<Vec<_>>(),
        "stalls": analysis.generator.stalls,
        "pods": pods::data(analysis),
        "firstMoment": first_moment(analysis),
        "failsInFlight": fails_in_flight(analysis),
        "profiles": analysis.profiles.iter().map(profile).collect::<Vec<_>>(),
        "binsInADecade": BINS_IN_A_DECADE,
        "histograms": histograms.collect::<Vec<_>>(),
        "timeline": timeline.data(analysis),
    })
}

/// The moment against which the worst finding shows best.
fn first_moment(analysis: &Analysis) -> MomentKind {
    match analysis.findings.first().map(|finding| finding.cause) {
        Some(Cause::ReadyTooEarly) => MomentKind::Ready,
        _ => MomentKind::Deleted,
    }
}

/// Whether most failures had connected, so that when they ended says more than when they were sent.
fn fails_in_flight(analysis: &Analysis) -> bool {
    let outcomes = analysis.traffic.iter().flat_map(|traffic| &traffic.outcomes);
    let connects: u64 = outcomes.filter(|(outcome, _)| outcome.is_connect_failure()).map(|(_, count)| count).sum();
    connects * 2 < analysis.judged.failed
}

fn profile(profile: &Profile) -> Value {
    let slice = |slice: &Slice| {
        let latency = Percentiles::of(&slice.latencies).map(|it| [it.p50, it.p99, it.max]);
        json!([slice.sent.scheduled, slice.sent.failed, slice.failed_ended, slice.cut, latency])
    };
    json!({
        "moment": profile.moment,
        "pods": profile.pods,
        "from": profile.slices.first().map_or(0, |first| first.from),
        "width": profile.width,
        "hasUnattributed": profile.has_unattributed,
        "slices": profile.slices.iter().map(slice).collect::<Vec<_>>(),
    })
}

/// Pairs of a logarithmic bin's number and its count.
fn bins(latencies: &Latencies) -> Vec<(u32, u64)> {
    let mut bins = BTreeMap::new();
    for step in latencies.iter_recorded() {
        let bin = (step.value_iterated_to().max(1) as f64).log10() * BINS_IN_A_DECADE;
        *bins.entry(bin as u32).or_default() += step.count_at_value();
    }
    bins.into_iter().collect()
}
