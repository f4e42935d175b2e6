//! The runs on one side of a comparison, as samples of terminations.

use std::collections::BTreeSet;

use crate::model::{Cause, Coverage, Verdict};
use crate::report::summary::{Summary, Target, Termination, Traffic};
use crate::tuning::runs::Run;

pub struct Side<'a>(pub &'a [Run]);

impl<'a> Side<'a> {
    /// The figures of an inconclusive run prove nothing, either way.
    pub fn counted(&self) -> impl Iterator<Item = &'a Summary> + use<'a> {
        self.0.iter().map(|run| &run.summary).filter(|run| run.verdict != Verdict::Inconclusive)
    }

    pub fn terminations(&self) -> impl Iterator<Item = &'a Termination> + use<'a> {
        self.counted().flat_map(|run| &run.terminations)
    }

    pub fn each(&self, measure: impl Fn(&Termination) -> Option<f64>) -> Vec<f64> {
        self.terminations().filter_map(measure).collect()
    }

    pub fn failed(&self) -> Vec<f64> {
        self.counted().flat_map(|run| charge(run, run.judged.failed, |stop| stop.requests.failed)).collect()
    }

    pub fn cut(&self) -> Vec<f64> {
        self.counted().flat_map(|run| charge(run, run.streams.cut, |stop| stop.streams.cut)).collect()
    }

    pub fn causes(&self) -> BTreeSet<Cause> {
        self.counted().flat_map(|run| &run.findings).map(|finding| finding.cause).collect()
    }

    /// A finding's harm, shared among the pods that it names: by each one's own harm, if they all have some.
    pub fn harm_of(&self, cause: Cause) -> Vec<f64> {
        let of_run = |run: &Summary| {
            let findings = run.findings.iter().filter(|finding| finding.cause == cause);
            let harm: u64 = findings.clone().map(|finding| finding.harms.total()).sum();
            let pods: Vec<_> = findings.flat_map(|finding| &finding.pods).collect();
            let own = |stop: &Termination| match pods.contains(&&stop.pod) {
                true => stop.requests.failed as f64 + stop.streams.cut as f64 + f64::from(stop.killed == Some(true)),
                false => 0.0,
            };
            let weights: Vec<_> = run.terminations.iter().map(own).collect();
            let (mut values, all) = (vec![0.0; weights.len()], weights.iter().sum::<f64>());
            if all > 0.0 && weights.iter().filter(|weight| **weight > 0.0).count() == pods.len() {
                return weights.iter().map(|weight| harm as f64 * weight / all).collect();
            }
            share(&mut values, harm, pods.len());
            values
        };
        self.counted().flat_map(of_run).collect()
    }

    pub fn coverage(&self) -> BTreeSet<Coverage> {
        self.terminations().flat_map(|stop| stop.coverage.iter().copied()).collect()
    }

    /// The gates that every run held, or with `false` that some run broke.
    pub fn gates(&self, held: bool) -> BTreeSet<&'a str> {
        let gates = || self.counted().flat_map(|run| &run.gates);
        let broken: BTreeSet<_> = gates().filter(|gate| gate.holds == Some(false)).map(|gate| &*gate.gate).collect();
        if held { gates().map(|gate| &*gate.gate).filter(|gate| !broken.contains(gate)).collect() } else { broken }
    }
}

/// What no stopping pod accounts for still counts, but as one burst for each new pod that failed, or else as a
/// single burst: spread over every termination, it would pass for evidence from each of them.
fn charge(run: &Summary, total: u64, own: impl Fn(&Termination) -> u64) -> Vec<f64> {
    let rest = total.saturating_sub(run.terminations.iter().map(&own).fold(0, u64::saturating_add));
    let at_starts = run.findings.iter().filter(|it| matches!(it.cause, Cause::ReadyTooEarly | Cause::UnreadyPublished));
    let mut values: Vec<_> = run.terminations.iter().map(|stop| own(stop) as f64).collect();
    values.sort_by(|first, second| second.total_cmp(first));
    share(&mut values, rest, at_starts.map(|finding| finding.pods.len()).sum());
    values
}

fn share(values: &mut [f64], harm: u64, bursts: usize) {
    let bursts = bursts.max(1).min(values.len());
    values[..bursts].iter_mut().for_each(|value| *value += harm as f64 / bursts as f64);
}

/// What must be alike for two runs to be compared. Names, the order of steps and their repeats do not matter.
pub fn measured(run: &Summary) -> Vec<(&'static str, String)> {
    let target = match &run.target {
        Target::None => "none".to_string(),
        Target::Local { routing_lag_ms, .. } => format!("local processes with a routing lag of {routing_lag_ms} ms"),
        Target::Kubernetes { workload, .. } => workload.clone(),
    };
    let mut traffic: Vec<_> = run.traffic.iter().map(describe).collect();
    traffic.sort();
    let kind = |label: &'_ str| {
        let force = if label.ends_with("by force") { " by force" } else { "" };
        format!("{}{force}", label.split(' ').next().unwrap_or_default())
    };
    let steps = run.steps.iter().map(|step| kind(&step.label)).filter(|kind| kind != "wait");
    vec![("target", target), ("traffic", traffic.join(" and ")), ("steps", distinct(steps))]
}

/// What must also be alike for two runs to be pooled.
pub fn identity(run: &Summary) -> Vec<(&'static str, String)> {
    let mut facts = measured(run);
    facts.push(("name", run.name.clone()));
    if run.verdict != Verdict::Inconclusive {
        facts.push(("settings", settings(&run.terminations)));
    }
    facts
}

pub fn settings<'a>(stops: impl IntoIterator<Item = &'a Termination>) -> String {
    distinct(stops.into_iter().map(|stop| format!("preStop {}, grace {}s", stop.hook, stop.grace_ms / 1e3)))
}

fn distinct(texts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(texts.collect::<BTreeSet<_>>()).join(" and ")
}

fn describe(traffic: &Traffic) -> String {
    let Traffic { protocol, method, path, route, connection, .. } = traffic;
    let at_once = || format!("{} at once", traffic.concurrency.unwrap_or(0));
    let load = traffic.rate.map_or_else(at_once, |rate| format!("{rate}/s"));
    let dns = traffic.dns.as_ref().map(|caching| format!(", DNS {caching}")).unwrap_or_default();
    format!("{protocol} {method} {path} ({load}, {connection}, {route} route{dns})")
}
