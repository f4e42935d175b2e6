//! The runs on one side of a comparison, as samples of terminations.

use std::collections::BTreeSet;

use crate::model::{Cause, Coverage, Verdict};
use crate::report::summary::{Summary, Termination};
use crate::tuning::losses::{excused, harms};
use crate::tuning::runs::Run;

pub struct Side<'a>(pub &'a [Run]);

impl<'a> Side<'a> {
    /// The figures of an inconclusive run prove nothing, either way.
    pub fn conclusive(&self) -> impl Iterator<Item = &'a Run> + use<'a> {
        self.0.iter().filter(|run| run.summary.verdict != Verdict::Inconclusive)
    }

    pub fn counted(&self) -> impl Iterator<Item = &'a Summary> + use<'a> {
        self.conclusive().map(|run| &run.summary)
    }

    pub fn lost_traffic(&self) -> bool {
        self.counted().any(|run| harms(run).failed + run.streams.cut + harms(run).jobs_lost > 0)
    }

    pub fn terminations(&self) -> impl Iterator<Item = &'a Termination> + use<'a> {
        self.counted().flat_map(|run| &run.terminations)
    }

    pub fn each(&self, measure: impl Fn(&Termination) -> Option<f64>) -> Vec<f64> {
        self.terminations().filter_map(measure).collect()
    }

    pub fn failed(&self) -> Vec<f64> {
        self.counted()
            .flat_map(|run| charge(run, harms(run).failed, |stop| stop.requests.failed - excused(run, stop.retryable)))
            .collect()
    }

    pub fn cut(&self) -> Vec<f64> {
        self.counted().flat_map(|run| charge(run, run.streams.cut, |stop| stop.streams.cut)).collect()
    }

    pub fn jobs_lost(&self) -> Vec<f64> {
        self.counted()
            .flat_map(|run| charge(run, harms(run).jobs_lost, |stop| stop.work.map_or(0, |work| work.lost)))
            .collect()
    }

    pub fn jobs_repeated(&self) -> Vec<f64> {
        let own = |stop: &Termination| stop.work.map_or(0, |work| work.repeated);
        self.counted().flat_map(|run| charge(run, harms(run).jobs_repeated, own)).collect()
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
                true => {
                    let has_died = stop.killed == Some(true) || stop.crashed == Some(true);
                    let jobs = stop.work.map_or(0, |work| work.lost + work.repeated);
                    stop.requests.failed as f64 + stop.streams.cut as f64 + jobs as f64 + f64::from(has_died)
                }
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
