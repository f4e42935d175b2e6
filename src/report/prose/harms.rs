//! All the harm that a finding counts, with the statuses and codes that came with it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::figures::{counted, listed, number, were};
use crate::analysis::{Analysis, Code, Finding, Harms};
use crate::model::Outcome;

pub fn total(finding: &Finding, analysis: &Analysis, is_of_pods: bool) -> Option<String> {
    let Harms { failed, cut, killed, crashed, holds_dropped, slow, jobs_lost, jobs_repeated, .. } = finding.harms;
    let statuses: BTreeSet<_> = finding.codes.iter().copied().filter(|code| *code != Code::WrongBody).collect();
    let named = |outcome: &Outcome| match outcome {
        Outcome::Status if !statuses.is_empty() => codes(&statuses),
        _ => outcome.to_string(),
    };
    let mut outcomes: Vec<_> = finding.outcomes.iter().collect();
    outcomes.sort_by_key(|(_, count)| Reverse(**count));
    let outcomes = match outcomes[..] {
        [(only, _)] => vec![named(only)],
        _ => outcomes.iter().map(|(outcome, count)| format!("{} {}", number(**count), named(outcome))).collect(),
    };
    let ends = Some(codes(&finding.stream_codes)).filter(|it| !it.is_empty()).map(|codes| format!(" ({codes})"));
    let harms = [
        (failed > 0).then(|| format!("{} failed ({})", counted(failed, "request"), outcomes.join(", "))),
        (cut > 0).then(|| format!("{} cut{}", were(cut, "stream"), ends.unwrap_or_default())),
        (jobs_lost > 0).then(|| format!("{} lost", were(jobs_lost, "job"))),
        (jobs_repeated > 0).then(|| format!("{} repeated", were(jobs_repeated, "job"))),
        (killed > 0).then(|| format!("{} killed", were(killed, "pod"))),
        (crashed > 0).then(|| format!("{} crashed", counted(crashed, "pod"))),
        (holds_dropped > 0).then(|| format!("{} dropped the requests held open", counted(holds_dropped, "pod"))),
        (slow > 0).then(|| format!("{} over a gate's limit", were(slow, "request"))),
    ];
    let harms = Some(listed(harms.into_iter().flatten(), "and")).filter(|harms| !harms.is_empty())?;
    let names = finding.traffic.iter().map(|id| format!("`{}`", analysis.run.traffic_name(*id)));
    let is_some_traffic = (1..analysis.run.traffic.len()).contains(&finding.traffic.len());
    let traffic = if is_some_traffic { format!("; only {} suffered", listed(names, "and")) } else { String::new() };
    Some(match finding.pods.len() {
        2.. if killed + crashed + holds_dropped > 0 => format!("In all, {harms}{traffic}."),
        pods @ 2.. if is_of_pods => format!("Over {pods} pods, {harms}{traffic}."),
        _ => format!("{harms}{traffic}."),
    })
}

/// As `status 500 or 503`.
pub fn codes(codes: &BTreeSet<Code>) -> String {
    let mut kinds: Vec<(&str, Vec<String>)> = Vec::new();
    for code in codes {
        let (kind, text) = match *code {
            Code::Http(status) => ("status", status.to_string()),
            Code::Grpc(status) => ("gRPC status", status.to_string()),
            Code::Close(code) => ("close code", code.to_string()),
            Code::WrongBody => ("a wrong", "body".into()),
        };
        match kinds.last_mut().filter(|(last, _)| *last == kind) {
            Some((_, texts)) => texts.push(text),
            None => kinds.push((kind, vec![text])),
        }
    }
    listed(kinds.iter().map(|(kind, texts)| format!("{kind} {}", listed(texts, "or"))), "or")
}
