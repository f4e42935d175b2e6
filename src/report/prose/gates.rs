//! What a gate observed.

use super::exposures::retryable;
use super::figures::{counted, ended, latency, listed, number, secs};
use crate::analysis::{Analysis, Caveat, Exposure, GateResult, Observed, UncertainEnd};
use crate::model::{Gate, Limit, Measure};

/// What it counts, and what is said of those that count against it.
fn words(measure: Measure, is_one: bool) -> (&'static str, &'static str) {
    match measure {
        Measure::Failed | Measure::Percentile(_) | Measure::Max | Measure::Outage => ("request", "failed"),
        Measure::Stalls => ("request", "stalled"),
        Measure::StreamsCut | Measure::ReconnectGap => ("stream", if is_one { "was cut" } else { "were cut" }),
        Measure::Killed => ("termination", if is_one { "was killed" } else { "were killed" }),
        Measure::Crashed => ("termination", "crashed"),
        Measure::WorkLost | Measure::WorkDelay => ("job", if is_one { "was lost" } else { "were lost" }),
        Measure::WorkRepeated => ("job", if is_one { "was repeated" } else { "were repeated" }),
        Measure::HoldsDropped => ("termination", "dropped the requests held open"),
        Measure::RoutingLag | Measure::TerminationTime | Measure::GraceLeft | Measure::Exposures => ("termination", ""),
    }
}

pub fn observed(result: &GateResult, analysis: &Analysis) -> String {
    let text = figure(&result.gate, result.observed, analysis);
    match result.caveat {
        None => text,
        Some(Caveat::OnlyCertainRecords) => format!("{text}, not counting those that are uncertain"),
        Some(Caveat::UncertainRecords) => {
            format!("{text}, but it turns on some whose phase is uncertain, or that met a stall of the generator")
        }
        Some(Caveat::UncertainEnds(end, count)) => {
            let how = match end {
                UncertainEnd::AtKill => "closed at SIGKILL, and may be truncated",
                UncertainEnd::AtDeath => "closed as the process died of a signal or an error, and may be truncated",
                UncertainEnd::NoStatus => "closed at a pod that left no exit status, and may be truncated",
                UncertainEnd::Early => "closed at the exit, sooner than such responses end, and may be truncated",
                UncertainEnd::Silence => "stayed open and silent after the pod had gone",
            };
            format!("{text}, but {} {how}", number(count))
        }
    }
}

fn figure(gate: &Gate, observed: Observed, analysis: &Analysis) -> String {
    let is_one = matches!(
        observed,
        Observed::Count { hits, of, .. } | Observed::Jobs { hits, of, .. } | Observed::Pods { hits, of, .. }
            if hits == 1 || of == 1
    );
    let (measure, (noun, verb)) = (gate.measure, words(gate.measure, is_one));
    let name = |pod: usize| &analysis.pods[pod].name;
    match observed {
        Observed::Exposures if analysis.exposures.is_empty() => "none was seen".into(),
        Observed::Exposures => listed(analysis.exposures.iter().map(Exposure::cause), "and"),
        Observed::NoTraffic => "no traffic was sent".into(),
        Observed::Jobs { hits, open, of } => {
            let open = (open > 0).then(|| format!(", and {} may yet be", number(open)));
            format!("{} of {} {verb}{}", number(hits), counted(of, noun), open.unwrap_or_default())
        }
        Observed::Delay { least, most, of } => match most {
            Some(most) if most - least < least / 20 => format!("{} at most over {}", latency(most), counted(of, noun)),
            Some(most) => {
                format!("between {} and {} at most over {}", latency(least), latency(most), counted(of, noun))
            }
            None => format!("{} or more, with a job not yet done", latency(least)),
        },
        Observed::NoStreams => "the traffic has no streams".into(),
        Observed::NoHolds => "no hold told either way".into(),
        Observed::NothingMatched if measure == Measure::ReconnectGap => "no stream had to reconnect".into(),
        Observed::NothingMatched => format!("no {noun} matched it"),
        Observed::Count { hits, of } => {
            let share =
                matches!(gate.limit, Limit::Percent(_)).then(|| format!(" ({:.3}%)", hits as f64 * 100.0 / of as f64));
            let retryable = retryable(analysis);
            let besides = (gate.filter.retryable == Some(false) && retryable > 0)
                .then(|| format!(", besides {} that a client would resend", number(retryable)));
            let (share, besides) = (share.unwrap_or_default(), besides.unwrap_or_default());
            format!("{} of {} {verb}{share}{besides}", number(hits), counted(of, noun))
        }
        Observed::Length { length, of } => match (measure, counted(of, noun)) {
            (Measure::Percentile(_), all) => format!("{} over {all}", latency(length)),
            (Measure::Max | Measure::ReconnectGap, all) => format!("{} at most over {all}", latency(length)),
            (Measure::Outage, all) if length == 0 => format!("no outage in {all}"),
            (Measure::Outage, _) => format!("every request of a traffic group failed for {}", latency(length)),
            (_, all) => format!("{} at worst over {all}", secs(length)),
        },
        Observed::StillDown { so_far } => {
            format!("a stream had not reconnected when the run ended; {} so far", latency(so_far))
        }
        Observed::Pods { hits, unknown, has_status, of } => {
            let tells = if has_status { " that tells" } else { "" };
            let unknown = (unknown > 0).then(|| format!(", and {unknown} left no status{tells}"));
            format!("{hits} of {} {verb}{}", counted(of, "pod"), unknown.unwrap_or_default())
        }
        Observed::BrokenBy { pod, length } => format!("{} for {}", secs(length), name(pod)),
        Observed::Between { pod, least, most } => {
            format!("between {} and {} for {}", latency(least), latency(most), name(pod))
        }
        Observed::UnknownFor { pod } if measure == Measure::RoutingLag => {
            format!("no new connection is known to have reached {}", name(pod))
        }
        Observed::UnknownFor { pod } => format!("no exit is known for {}", name(pod)),
    }
}

/// The gates that allow nothing share a sentence, and each other broken gate has its own.
pub fn broken(analysis: &Analysis) -> String {
    let broken = analysis.gates.iter().filter(|result| result.holds == Some(false));
    let (plain, others): (Vec<_>, Vec<_>) = broken.partition(|result| result.gate.is_default());
    let allow = if plain.len() == 1 { "gate allows" } else { "gates allow" };
    let harms = listed(plain.iter().map(|result| observed(result, analysis)), "and");
    let plain = (!plain.is_empty()).then(|| format!("{harms}; the {allow} none."));
    let others =
        others.iter().map(|it| ended(&format!("The gate `{}` is broken: {}", it.gate, observed(it, analysis))));
    plain.into_iter().chain(others).collect::<Vec<_>>().join(" ")
}

/// What would decide a gate that is undecidable.
pub fn change(result: &GateResult) -> &'static str {
    match (result.caveat, result.observed, result.gate.measure) {
        (Some(Caveat::UncertainEnds(UncertainEnd::AtKill, _)), ..) => {
            "Let the pod exit within its grace period, or have the server mark the end with a length or chunks."
        }
        (Some(Caveat::UncertainEnds(UncertainEnd::AtDeath | UncertainEnd::Early, _)), ..) => {
            "Have the server handle its stop signal, finish and close its connections, and then exit with 0. \
             Over HTTP, a length or chunks would show whether a response is whole."
        }
        (Some(Caveat::UncertainEnds(UncertainEnd::Silence, _)), ..) => {
            "Have the server end its streams when it stops, or send a heartbeat on them."
        }
        (Some(Caveat::UncertainRecords), ..) => {
            "Name the neighbouring phase in the filter too, as in `phase=hook|draining`, or date SIGTERM with `signalLog`."
        }
        (_, Observed::Delay { .. }, _) => {
            "A URL or a command dates a job only roughly. Leave more room in the limit, or use a log."
        }
        (_, Observed::Between { .. }, _) => {
            "Kubernetes dates an exit only to the second, so leave more room in the limit."
        }
        (_, Observed::Pods { has_status: true, .. }, Measure::Crashed) => {
            "A container exited with an error while its preStop hook may have been running. If the hook stops it, have it exit with 0."
        }
        (Some(Caveat::UncertainEnds(UncertainEnd::NoStatus, _)), ..)
        | (_, Observed::Pods { .. }, _)
        | (_, Observed::UnknownFor { .. }, Measure::TerminationTime | Measure::GraceLeft) => {
            "Stop pods without `force`, or set `defaultGates: false` and list your gates without this one."
        }
        _ => "Send traffic that the gate can measure, or drop the gate.",
    }
}
