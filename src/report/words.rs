//! Figures and phrases that several reports share. None is escaped.

use std::collections::BTreeMap;

use super::prose;
pub use super::prose::figures::{counted, number as count};
use super::summary::{Doubt, Exposure};
use crate::analysis::{Analysis, Harms, TrafficSummary};
use crate::history::{Run, StageFacts};
use crate::model::{MILLISECOND, Micros, Outcome, SECOND, Verdict, milliseconds, seconds};

/// About three digits, in the unit that suits.
pub fn length(time: Micros) -> String {
    match time.abs() {
        0 => "0 s".to_string(),
        size if size < 10 * MILLISECOND => format!("{:.1} ms", milliseconds(time)),
        size if size < SECOND => format!("{:.0} ms", milliseconds(time)),
        size if size % SECOND == 0 => format!("{} s", time / SECOND),
        size if size < 10 * SECOND => format!("{:.2} s", seconds(time)),
        _ => format!("{:.1} s", seconds(time)),
    }
}

/// As `length`, for a time in a summary.
pub fn length_of_ms(time: f64) -> String {
    length((time * MILLISECOND as f64) as Micros)
}

pub fn target(run: &Run) -> String {
    match &run.stage {
        StageFacts::None => "traffic only".to_string(),
        StageFacts::Local { .. } if run.is_portless => "local processes".to_string(),
        StageFacts::Local { routing_lag, .. } => {
            format!("local processes, routing lag set to {} (not measured)", length(*routing_lag))
        }
        StageFacts::Kubernetes { context, workload, .. } => format!("{workload} on {context}"),
    }
}

pub fn harms(harms: Harms) -> String {
    let parts = [
        (harms.failed, "request", "failed"),
        (harms.cut, "stream", "cut"),
        (harms.jobs_lost, "job", "lost"),
        (harms.jobs_repeated, "job", "repeated"),
        (harms.killed, "pod", "killed"),
        (harms.crashed, "pod", "crashed"),
        (harms.holds_dropped, "pod", "dropped holds"),
        (harms.blocked_steps, "step", "blocked"),
        (harms.slow, "request", "slow"),
    ];
    let done = parts.iter().filter(|part| part.0 > 0);
    done.map(|(number, noun, verb)| format!("{} {verb}", counted(*number, noun))).collect::<Vec<_>>().join(", ")
}

pub fn doubt(doubt: &Doubt) -> String {
    format!("{} {}", doubt.reason, doubt.change).trim_end().to_string()
}

pub fn exposure(exposure: &Exposure) -> String {
    format!("{}: {} Fix: {}", exposure.cause, exposure.evidence, exposure.fix)
}

/// Each exposure with its fix, less those that a finding has shown to lose traffic.
pub fn exposures(analysis: &Analysis) -> Vec<String> {
    let is_news = |it: &&Exposure| analysis.findings.iter().all(|finding| finding.cause != it.cause);
    prose::exposures(analysis).iter().filter(is_news).map(exposure).collect()
}

pub fn doubts_title(analysis: &Analysis) -> &'static str {
    if analysis.verdict == Verdict::Inconclusive { "In doubt" } else { "Also in doubt" }
}

/// Each doubt with what to change, less what the headline has just said.
pub fn doubts(analysis: &Analysis) -> Vec<String> {
    let headline = prose::headline(analysis);
    let said = |it: &Doubt| if it.reason == headline { it.change.clone() } else { doubt(it) };
    prose::doubts(analysis).iter().map(said).filter(|text| !text.is_empty()).collect()
}

/// As `98 refused, 13 connect-timeout`, the most common first.
pub fn failures<'a>(outcomes: impl IntoIterator<Item = (&'a Outcome, &'a u64)>) -> String {
    let mut sums = BTreeMap::<Outcome, u64>::new();
    for (outcome, number) in outcomes.into_iter().filter(|(outcome, _)| outcome.is_failure()) {
        *sums.entry(*outcome).or_default() += number;
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&(_, number)| std::cmp::Reverse(number));
    sums.iter().map(|(outcome, number)| format!("{} {outcome}", count(*number))).collect::<Vec<_>>().join(", ")
}

/// What was sent after the warm-up, and what came of it.
pub fn totals(analysis: &Analysis) -> String {
    let has_requests = analysis.run.traffic.iter().any(|traffic| !traffic.protocol.is_broker());
    let parts =
        [analysis.work.as_ref().map(|work| prose::work::totals(work.counts)), has_requests.then(|| requests(analysis))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn requests(analysis: &Analysis) -> String {
    let (judged, warmup) = (analysis.judged, analysis.warmup);
    if judged.scheduled == 0 && analysis.streams.opened == 0 {
        let sent = counted(warmup.scheduled, "request");
        return format!("No request was judged. The warm-up had {sent}: {} ok.", count(warmup.ok));
    }
    let mut text = format!("{}: {} ok", counted(judged.scheduled, "request"), count(judged.ok));
    let sum = |of: fn(&TrafficSummary) -> u64| analysis.traffic.iter().map(of).sum::<u64>();
    let marred = [(sum(|it| it.stalls), "stalled"), (sum(|it| it.resent), "resent")];
    let marred: Vec<_> =
        marred.iter().filter(|it| it.0 > 0).map(|(sum, how)| format!("{} {how}", count(*sum))).collect();
    if !marred.is_empty() {
        text += &format!(" ({})", marred.join(", "));
    }
    if judged.failed > 0 {
        text += &format!(
            ", {} failed ({})",
            count(judged.failed),
            failures(analysis.traffic.iter().flat_map(|traffic| &traffic.outcomes))
        );
    }
    if judged.unsent > 0 {
        text += &format!(", {} unsent", count(judged.unsent));
    }
    if analysis.streams.opened > 0 {
        text += &format!(". {}: {} cut", counted(analysis.streams.opened, "stream"), count(analysis.streams.cut));
    }
    if let Some(lateness) = analysis.generator.lateness {
        text += &format!(". 99% sent within {} of schedule", length(lateness.p99));
    }
    text + "."
}

/// The bound on a pass, and then the notes.
pub fn notes(analysis: &Analysis) -> Vec<String> {
    analysis.bound.iter().map(|bound| format!("{bound}.")).chain(prose::notes(analysis)).collect()
}

pub fn gate_state(holds: Option<bool>) -> &'static str {
    match holds {
        Some(true) => "holds",
        Some(false) => "broken",
        None => "undecidable",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_write_them() {
        assert_eq!([0, 999, 1000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
        let lengths = [0, 430, 47_400, 1_104_000, 30 * SECOND, 12_340_000].map(length);
        assert_eq!(lengths, ["0 s", "0.4 ms", "47 ms", "1.10 s", "30 s", "12.3 s"]);
    }
}
