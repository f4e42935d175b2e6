//! Results by step and revision. A rollout stops the pods of the revision before it, so in a run that ships one, harm
//! in a step is the fault of what an earlier step brought.

use std::collections::HashSet;

use super::document::{Entry, Table};
use super::words::count;
use crate::analysis::{Analysis, Finding, TerminationResult};
use crate::model::StepFacts;

/// Where a pod template came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Origin {
    /// The step that brought it, as a position in `run.steps`. Missing if the run began with it.
    step: Option<usize>,
    /// In a run with an upgrade, the revision of the release that first had it.
    helm_revision: Option<usize>,
}

fn origin(analysis: &Analysis, stop: &TerminationResult) -> Origin {
    let alike = analysis.terminations.iter().filter(|other| other.revision == stop.revision);
    let appeared = alike.filter_map(|other| Some(analysis.pods[other.id].bands.first()?.from)).min();
    let step = analysis.steps.iter().rfind(|span| Some(span.started) <= appeared).map(|span| span.step);
    // The release is the run's own: it begins at 1, and each of these steps adds a revision.
    let helm =
        |steps: &[StepFacts]| steps.iter().filter(|it| matches!(it, StepFacts::Upgrade | StepFacts::Rollback)).count();
    let steps = &analysis.run.steps;
    let earlier = step.and_then(|step| steps.get(..=step)).unwrap_or_default();
    Origin { step, helm_revision: (helm(steps) > 0).then(|| 1 + helm(earlier)) }
}

/// Its terminations, if there are releases to tell apart. A restart makes a new revision too, but of the same release.
fn stops(analysis: &Analysis) -> &[TerminationResult] {
    let is_new =
        |step: &StepFacts| *step != StepFacts::Restart && (step.kind().rolls_out() || *step == StepFacts::Await);
    let is_mixed = analysis.terminations.windows(2).any(|pair| pair[0].revision != pair[1].revision);
    let ships = analysis.run.steps.iter().any(|step| *step == StepFacts::Upgrade || (is_mixed && is_new(step)));
    if ships { &analysis.terminations } else { &[] }
}

fn name(analysis: &Analysis, stop: &TerminationResult) -> String {
    match origin(analysis, stop).helm_revision {
        Some(number) => format!("{number} ({})", stop.revision),
        None => stop.revision.clone(),
    }
}

fn step_name(analysis: &Analysis, step: usize) -> String {
    let kind = analysis.run.steps.get(step).map(|step| format!(" ({})", step.kind()));
    format!("step {}{}", step + 1, kind.unwrap_or_default())
}

/// It has no rows if the run ships nothing.
pub(super) fn table(analysis: &Analysis, limit: usize) -> Table {
    let mut groups: Vec<Vec<&TerminationResult>> = Vec::new();
    for stop in stops(analysis) {
        match groups.iter_mut().find(|group| (group[0].step, &group[0].revision) == (stop.step, &stop.revision)) {
            Some(group) => group.push(stop),
            None => groups.push(vec![stop]),
        }
    }
    let hidden = groups.len().saturating_sub(limit);
    if hidden > 0 {
        groups.sort_by_key(|group| !group.iter().any(|stop| stop.did_harm()));
        groups.truncate(limit);
        groups.sort_by_key(|group| group[0].deleted);
    }
    let row = |group: &Vec<&TerminationResult>| {
        let (first, origin) = (group[0], origin(analysis, group[0]));
        vec![
            Entry::plain(first.step.map_or("-".into(), |step| step_name(analysis, step))),
            Entry::code(name(analysis, first)),
            Entry::plain(origin.step.map_or("the start".into(), |step| step_name(analysis, step))),
            Entry::plain(count(group.len() as u64)),
            Entry::harm(group.iter().filter(|stop| stop.did_harm()).count() as u64),
            Entry::harm(group.iter().map(|stop| stop.traffic.requests.failed).sum()),
        ]
    };
    Table {
        title: "By step and revision".into(),
        headings: vec!["stopped in", "revision", "came with", "pods", "harmful", "failed"],
        numeric: 3..6,
        rows: groups.iter().map(row).collect(),
        footer: if hidden > 0 {
            format!("{hidden} more are left out; terminations.csv has every pod.")
        } else {
            String::new()
        },
    }
}

/// A sentence on whose pods showed a finding as they stopped, with a space before it. Empty if the run ships nothing.
pub(super) fn blamed(analysis: &Analysis, finding: &Finding) -> String {
    let (mut seen, mut named) = (HashSet::new(), Vec::new());
    for stop in
        stops(analysis).iter().filter(|stop| stop.causes.contains(&finding.cause) && seen.insert(&stop.revision))
    {
        let whence = match origin(analysis, stop).step {
            Some(step) => format!("{} brought", step_name(analysis, step)),
            None => "the run began with".into(),
        };
        named.push(format!("revision {}, which {whence}", name(analysis, stop)));
    }
    if named.is_empty() { String::new() } else { format!(" These pods are of {}.", named.join(", and of ")) }
}
