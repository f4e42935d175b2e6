//! Whether runs measured the same thing.

use std::collections::{BTreeSet, HashSet};

use super::side::Side;
use crate::error::{Error, Result};
use crate::model::{StepKind, Verdict};
use crate::redact::HIDDEN;
use crate::report::summary::{Target, Termination, Traffic};
use crate::tuning::runs::Run;

/// The traffic groups that `check` has come to send beside those of 0.2.0. A baseline may lack them.
const GAINED: [&str; 2] = ["root-pooled", "fresh"];

/// Makes sure that each side's runs are distinct trials of one thing, and tells whether both sides are the same runs.
pub fn is_itself(baseline: &[Run], candidate: &[Run]) -> Result<bool> {
    let (first, second) = (pooled(baseline)?, pooled(candidate)?);
    if first != second && !first.is_disjoint(&second) {
        return Err(Error::Input(
            "a run is on both sides. Keep the baseline and the candidate in separate folders".into(),
        ));
    }
    Ok(first == second)
}

/// Gives what tells the runs apart.
fn pooled(runs: &[Run]) -> Result<HashSet<jiff::Timestamp>> {
    let model = runs.iter().find(|run| run.summary.verdict != Verdict::Inconclusive).unwrap_or(&runs[0]);
    let mut starts = HashSet::new();
    for run in runs {
        let [first, second] = [model, run].map(|run| run.path.display().to_string());
        if let Some(difference) = differing(&identity(model), &identity(run), [&first, &second]) {
            return Err(Error::Input(format!(
                "the runs of one side must be alike: {difference}. Name a folder with the runs of one scenario and setting"
            )));
        }
        if !starts.insert(run.summary.started) {
            return Err(Error::Input(format!(
                "{second} is a copy of another run beside it, and would count twice. Remove it"
            )));
        }
    }
    Ok(starts)
}

/// How the sides differ in target, traffic or steps.
pub fn difference(baseline: &Side, candidate: &Side) -> Option<String> {
    let (before, after) = (&baseline.0[0], &candidate.0[0]);
    let (old, new) = (&before.summary.traffic, &after.summary.traffic);
    // A part of a path can be a secret to one run and not to the other.
    let shown = |group: &Traffic, others: &[Traffic]| {
        let hiding = others.iter().find(|other| other.name == group.name && hides(&other.path, &group.path));
        describe(group, &hiding.unwrap_or(group).path)
    };
    let shared = new.iter().filter(|group| !is_gained(group, old, new)).map(|group| shown(group, old));
    let (before, after) = (measured(before, old.iter().map(|group| shown(group, new))), measured(after, shared));
    differing(&before, &after, ["the baseline", "the candidate"])
}

/// The replicas of the sides, unless all that are known are the same.
pub fn replicas(baseline: &Side, candidate: &Side) -> Option<String> {
    let counts = [baseline, candidate].map(|side| BTreeSet::from_iter(side.conclusive().filter_map(Run::replicas)));
    let differ = counts.iter().all(|known| !known.is_empty()) && counts[0] != counts[1];
    let [before, after] = counts.map(|known| Vec::from_iter(known.iter().map(usize::to_string)).join(" and "));
    differ.then(|| format!("replicas: {before} in the baseline, but {after} in the candidate"))
}

pub fn notes(baseline: &Side, candidate: &Side) -> Vec<String> {
    let (old, new) = (&baseline.0[0].summary.traffic, &candidate.0[0].summary.traffic);
    let gained = new.iter().filter(|group| is_gained(group, old, new));
    let mut notes: Vec<_> = gained
        .map(|group| format!("Only the candidate has the traffic group `{}`. Its losses count too.", group.name))
        .collect();
    if candidate.lost_traffic() && baseline.conclusive().any(|run| run.replicas().is_none()) {
        notes.push("The baseline does not show its replicas, so they are taken to be the same. Make it again with this version.".into());
    }
    notes
}

/// Whether only the candidate made its pods finish a request after SIGTERM.
pub fn holds_pods_longer(baseline: &Side, candidate: &Side) -> bool {
    let holds = |side: &Side| side.0[0].summary.traffic.iter().any(|group| group.across_signal);
    holds(candidate) && !holds(baseline)
}

fn is_gained(group: &Traffic, old: &[Traffic], new: &[Traffic]) -> bool {
    new.len() > old.len() && GAINED.contains(&group.name.as_str()) && old.iter().all(|other| other.name != group.name)
}

fn hides(hidden: &str, whole: &str) -> bool {
    let ends = hidden.split_once(HIDDEN).zip(hidden.rsplit_once(HIDDEN));
    !whole.contains(HIDDEN)
        && ends.is_some_and(|((start, _), (_, end))| whole.starts_with(start) && whole.ends_with(end))
}

type Facts = Vec<(&'static str, String)>;

fn differing(first: &Facts, second: &Facts, [one, other]: [&str; 2]) -> Option<String> {
    let differing = first.iter().zip(second).filter(|(first, second)| first != second);
    let texts: Vec<_> =
        differing.map(|((what, was), (_, is))| format!("{what}: {was} in {one}, but {is} in {other}")).collect();
    (!texts.is_empty()).then(|| texts.join("; "))
}

/// What must be alike for two runs to be compared. Names, the order of steps and their repeats do not matter.
fn measured(run: &Run, traffic: impl Iterator<Item = String>) -> Facts {
    let target = match &run.summary.target {
        Target::None => "none".to_string(),
        Target::Local { routing_lag_ms, .. } => format!("local processes with a routing lag of {routing_lag_ms} ms"),
        Target::Kubernetes { workload, .. } => workload.clone(),
    };
    let mut traffic: Vec<_> = traffic.collect();
    traffic.sort();
    let kinds = run.steps.iter().filter(|kind| **kind != Some(StepKind::Wait));
    let kinds = distinct(kinds.map(|kind| kind.map_or("unknown".into(), |kind| kind.to_string())));
    let steps = kinds + if run.is_forced { ", with a delete by force" } else { "" };
    vec![("target", target), ("traffic", traffic.join(" and ")), ("steps", steps)]
}

/// What must also be alike for two runs to be pooled.
fn identity(run: &Run) -> Facts {
    let mut facts = measured(run, run.summary.traffic.iter().map(|group| describe(group, &group.path)));
    facts.push(("name", run.summary.name.clone()));
    if run.summary.verdict != Verdict::Inconclusive {
        facts.push(("settings", settings(&run.summary.terminations)));
    }
    facts
}

pub fn settings<'a>(stops: impl IntoIterator<Item = &'a Termination>) -> String {
    distinct(stops.into_iter().map(|stop| format!("preStop {}, grace period {}s", stop.hook, stop.grace_ms / 1e3)))
}

fn distinct(texts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(texts.collect::<BTreeSet<_>>()).join(" and ")
}

fn describe(traffic: &Traffic, path: &str) -> String {
    let Traffic { protocol, method, route, connection, .. } = traffic;
    let at_once = || format!("{} at once", traffic.concurrency.unwrap_or(0));
    let load = traffic.rate.map_or_else(at_once, |rate| format!("{rate}/s"));
    let dns = traffic.dns.as_ref().map(|caching| format!(", DNS {caching}")).unwrap_or_default();
    let work = if traffic.work.is_some() { ", as jobs" } else { "" };
    format!("{protocol} {method} {path} ({load}, {connection}, {route} route{dns}{work})")
}
