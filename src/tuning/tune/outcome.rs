//! What the trials support: tune.json, and the same in words.

use serde::Serialize;

use super::Tuner;
use super::patch::Written;
use super::search::{End, Purpose, Search};
use super::setting::Setting;
use crate::advice::{grace_for, sleep_for};
use crate::analysis::{CleanBound, Harms};
use crate::model::{Cause, Hook, KUBE_PROXY_SYNC, RoutingLag, SECOND, Verdict, milliseconds};
use crate::report::document::{Block, Document, Entry, Table};
use crate::report::summary::{Exposure, Finding, Summary};
use crate::report::{PAGE_FILE, prose, words};
use crate::scenario::Target;
use crate::tuning::losses::{self, JOBS_LOST, harms};
use crate::tuning::trials::{exposures, untested};

pub struct Trial {
    pub purpose: Purpose,
    pub setting: Setting,
    pub place: String,
    pub run: Summary,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    format: u32,
    name: String,
    pub verdict: Verdict,
    headline: String,
    /// Only a setting that was verified.
    recommendation: Option<Recommendation>,
    /// What stands in the way of one.
    findings: Vec<Finding>,
    /// The worst of all the trials.
    routing_lag_ms: Option<f64>,
    drain_time_ms: f64,
    trials: Vec<Row>,
    reasons: Vec<String>,
    exposures: Vec<Exposure>,
    untested: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Recommendation {
    pre_stop: String,
    sleep_s: i64,
    grace_s: i64,
    /// What this traffic and the gates need. The workload's own grace period is never shortened.
    least_grace_s: i64,
    bound: Option<CleanBound>,
    patch: String,
    apply: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    purpose: Purpose,
    pre_stop: String,
    grace_s: i64,
    verdict: Verdict,
    terminations: usize,
    harms: Harms,
    routing_lag_ms: Option<f64>,
    folder: String,
}

impl Outcome {
    pub(super) fn of(tuner: &Tuner, end: &End, trials: &[Trial], written: Written) -> Self {
        let (search, last) = (&tuner.search, &trials[trials.len() - 1]);
        let mut outcome = Self {
            format: 1,
            name: tuner.scenario.name.clone(),
            verdict: Verdict::Fail,
            headline: String::new(),
            recommendation: None,
            findings: Vec::new(),
            routing_lag_ms: search.worst.lag.map(milliseconds),
            drain_time_ms: milliseconds(search.worst.drain),
            trials: trials.iter().map(Row::of).collect(),
            reasons: Vec::new(),
            exposures: Vec::new(),
            untested: Vec::new(),
        };
        let causes = |findings: &[Finding]| Vec::from_iter(findings.iter().map(|it| it.cause.to_string())).join(", ");
        match end {
            End::Verified => outcome.recommend(tuner, trials, written),
            End::Beyond(findings) if findings.is_empty() => {
                outcome.headline = format!("No setting was found that holds the gates. {}", last.run.headline);
            }
            End::Beyond(findings) => {
                outcome.headline =
                    format!("No preStop sleep or grace period can help: the cause is {}.", causes(findings));
                if last.setting.kept != Hook::None {
                    outcome.headline = format!(
                        "No setting helps with the workload's own hook in place: the cause is {}.",
                        causes(findings)
                    );
                    outcome
                        .reasons
                        .push("To tune a plain sleep in its place, set the target's `preStop: none`.".into());
                }
                outcome.findings = findings.clone();
            }
            End::Exhausted => {
                outcome.headline = format!("No setting that was tried passed, however long. {}", last.run.headline);
                outcome.findings = last.run.findings.clone();
            }
            End::Inconclusive => {
                outcome.verdict = Verdict::Inconclusive;
                outcome.headline =
                    format!("A trial was inconclusive, so nothing is recommended. {}", last.run.headline);
                outcome.reasons = last.run.doubts.iter().map(words::doubt).collect();
            }
        }
        outcome
    }

    fn recommend(&mut self, tuner: &Tuner, trials: &[Trial], written: Written) {
        let search = &tuner.search;
        let setting = &search.setting;
        let verifying = trials.iter().filter(|it| it.purpose == Purpose::Verify && it.setting == *setting);
        let passed = verifying.map(|trial| &trial.run).filter(|run| run.verdict == Verdict::Pass);
        let terminations: usize = passed.clone().map(|run| run.terminations.len()).sum();
        let bound = losses::bound(passed.clone());
        let Written { pre_stop, patch, apply, by_hand } = written;
        let (grace_s, least_grace_s) = (setting.grace / SECOND, search.least_grace(setting.sleep) / SECOND);
        // A kept hook is shown without its secrets, so it must not read as something to copy.
        let advice = match (&setting.kept, setting.sleep / SECOND) {
            (Hook::None, _) => format!("Use preStop {pre_stop}"),
            (_, 0) => "Keep the preStop hook".into(),
            (_, sleep) => format!("Have the preStop hook sleep {sleep}s before its command"),
        };
        self.verdict = Verdict::Pass;
        self.headline = format!(
            "{advice}, with a grace period of {grace_s}s. That passed {} with {}.",
            words::counted(passed.clone().count() as u64, "run"),
            words::counted(terminations as u64, "termination")
        );
        self.headline += &losses::allowed(passed.clone());
        self.reasons.extend(by_hand);
        self.reasons.extend(tuner.current.has_port.then(|| why_sleep(search)));
        let is_masked = |finding: &&Finding| matches!(finding.cause, Cause::HardStop | Cause::DrainDeadlineShort);
        if let Some(masked) = trials.iter().flat_map(|trial| &trial.run.findings).find(is_masked) {
            self.reasons.push(format!(
                "The sleep only hides {0}: a longer request, or one on an open connection, would still be lost. \
                 `draingauge explain {0}` gives the cure.",
                masked.cause
            ));
        }
        self.reasons.push(why_grace(search));
        self.reasons.extend(bound.map(|bound| format!("{bound}. A larger --repeat tightens that.")));
        if tuner.current.has_port && matches!(tuner.scenario.target, Target::Local(_)) {
            self.reasons.push("The routing lag was set by the scenario, not measured on a cluster.".into());
        }
        if let Some(RoutingLag::Preset(preset)) = tuner.scenario.added_lag() {
            self.reasons.push(format!("The lag of `{preset}` is from published figures, and was not measured there."));
            self.reasons.push(prose::also_needed(preset).into());
        }
        self.exposures = exposures(passed.clone());
        self.untested = untested(passed);
        let sleep_s = setting.sleep / SECOND;
        self.recommendation = Some(Recommendation { pre_stop, sleep_s, grace_s, least_grace_s, bound, patch, apply });
    }

    pub(super) fn patch(&self) -> Option<&str> {
        self.recommendation.as_ref().map(|it| it.patch.as_str())
    }

    pub fn document(&self) -> Document {
        let table = Table {
            headings: vec![
                "trial", "preStop", "grace", "verdict", "stops", "failed", "cut", "killed", "crashed", JOBS_LOST, "lag",
            ],
            numeric: 4..11,
            rows: self.trials.iter().map(Row::entries).collect(),
            ..Table::default()
        };
        let mut blocks: Vec<_> = self.findings.iter().map(Block::from).collect();
        blocks.extend([
            Block::Table(losses::with_jobs_only_if_lost(table, self.trials.iter().map(|row| row.harms.jobs_lost))),
            Block::list(if self.verdict == Verdict::Pass { "Why" } else { "What to change" }, self.reasons.clone()),
            Block::list("Exposed", self.exposures.iter().map(words::exposure)),
            Block::list("Not tested", self.untested.clone()),
        ]);
        if let Some(Recommendation { patch, apply, .. }) = &self.recommendation {
            let usage = if apply.is_empty() { "patch.yaml: keys for the scenario" } else { apply };
            blocks.push(Block::Yaml(format!("# {usage}\n{patch}")));
        }
        let (word, title) = (self.verdict.to_string(), format!("tune of {}", self.name));
        Document { verdict: self.verdict, word, title, headline: self.headline.clone(), totals: String::new(), blocks }
    }
}

fn why_sleep(search: &Search) -> String {
    let sleep = search.setting.sleep;
    if sleep > 0 && search.known_lag > search.worst.lag.unwrap_or(0).max(KUBE_PROXY_SYNC) {
        let (lag, margin) = (words::length(search.known_lag), words::length(sleep - search.known_lag));
        return format!(
            "Routing was taken to last {lag}, as it can on this path. The sleep leaves a margin of {margin}."
        );
    }
    let Some(seen) = search.worst.lag else {
        return "No new connection was seen to reach a stopping pod, so routing lag was not measured. Add traffic \
                with `connection: fresh` to size the sleep."
            .into();
    };
    let stops = words::counted(search.worst.terminations as u64, "termination");
    let measured = format!("Routing went on for up to {} after a deletion, over {stops}.", words::length(seen));
    let margin = words::length(sleep - seen);
    match sleep {
        0 => format!("{measured} The workload's own hook lost nothing to that, and is kept."),
        _ if seen >= sleep - SECOND / 4 => {
            format!("{measured} It lasts as long as the pod does, so the sleep that passed is kept.")
        }
        _ if sleep > sleep_for(seen.max(search.known_lag)) => {
            format!("{measured} The sleep leaves a margin of {margin}, since a shorter one did not pass.")
        }
        _ => format!("{measured} The sleep leaves a margin of {margin}."),
    }
}

pub(super) fn why_grace(search: &Search) -> String {
    let Setting { sleep, grace, .. } = search.setting;
    let (for_traffic, least) = (grace_for(sleep, search.worst.work()), search.least_grace(sleep));
    let mut text = format!(
        "The longest drain, request or job took {}. With the sleep and a margin, this traffic needs a grace period of {} s.",
        words::length(search.worst.work()),
        for_traffic / SECOND
    );
    if least > for_traffic {
        text += &format!(" The gate on `graceLeft` needs {} s.", least / SECOND);
    }
    if grace > least {
        text += &format!(" The {} s that it has is kept.", grace / SECOND);
    } else if grace < least {
        text += &format!(" The {} s that passed was chosen before that was seen, and has less margin.", grace / SECOND);
    }
    text
}

impl Row {
    fn of(trial: &Trial) -> Self {
        Self {
            purpose: trial.purpose,
            pre_stop: trial.setting.hook_name(),
            grace_s: trial.setting.grace / SECOND,
            verdict: trial.run.verdict,
            terminations: trial.run.terminations.len(),
            harms: harms(&trial.run),
            routing_lag_ms: trial.run.terminations.iter().filter_map(|stop| stop.routing_lag_ms).reduce(f64::max),
            folder: trial.place.clone(),
        }
    }

    fn entries(&self) -> Vec<Entry> {
        vec![
            Entry { link: Some(format!("{}/{PAGE_FILE}", self.folder)), ..Entry::plain(self.purpose) },
            Entry::plain(&self.pre_stop),
            Entry::plain(format!("{}s", self.grace_s)),
            Entry::toned(self.verdict, Some(self.verdict)),
            Entry::plain(self.terminations),
            Entry::harm(self.harms.failed),
            Entry::harm(self.harms.cut),
            Entry::harm(self.harms.killed),
            Entry::harm(self.harms.crashed),
            Entry::harm(self.harms.jobs_lost),
            Entry::plain(self.routing_lag_ms.map_or_else(|| "not seen".into(), words::length_of_ms)),
        ]
    }
}
