//! What the trials support: tune.json, and the same in words.

use std::path::Path;

use serde::Serialize;

use super::search::{End, Purpose, Search};
use super::setting::Setting;
use super::{Tuner, patch};
use crate::analysis::margin::sleep_for;
use crate::analysis::{CleanBound, Harms};
use crate::model::{Cause, Hook, SECOND, Verdict, milliseconds, seconds};
use crate::report::summary::{self, Finding, Summary};
use crate::report::{PAGE_FILE, words};
use crate::scenario::Target;
use crate::tuning::document::{Block, Document, Entry, Table};
use crate::tuning::trials::{harms, untested};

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
    untested: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Recommendation {
    pre_stop: String,
    sleep_s: i64,
    grace_s: i64,
    /// What this traffic and the gates need. The workload's own grace is never shortened.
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
    pub(super) fn of(tuner: &Tuner, end: &End, trials: &[Trial], patch_path: &Path) -> Self {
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
            untested: Vec::new(),
        };
        let causes = |findings: &[Finding]| Vec::from_iter(findings.iter().map(|it| it.cause.to_string())).join(", ");
        match end {
            End::Verified => outcome.recommend(tuner, trials, patch_path),
            End::Beyond(findings) if findings.is_empty() => {
                outcome.headline = format!("No setting was found that holds the gates. {}", last.run.headline);
            }
            End::Beyond(findings) => {
                outcome.headline = format!("No preStop sleep or grace can help: the cause is {}.", causes(findings));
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

    fn recommend(&mut self, tuner: &Tuner, trials: &[Trial], patch_path: &Path) {
        let (search, last) = (&tuner.search, &trials[trials.len() - 1].run);
        let setting = &search.setting;
        let verifying = trials.iter().filter(|it| it.purpose == Purpose::Verify && it.setting == *setting);
        let passed = verifying.map(|trial| &trial.run).filter(|run| run.verdict == Verdict::Pass);
        let terminations = passed.clone().map(|run| run.terminations.len()).sum();
        let bound = passed.clone().all(|run| run.bound.is_some()).then(|| CleanBound::of(terminations));
        // Where there is no sleep action, the stage ran the image's `sleep`, and that is what was verified.
        let ran_exec = last.terminations.iter().flat_map(|stop| &stop.containers).any(|container| {
            let is_hooked = tuner.current.container.as_ref().is_some_and(|hooked| hooked.name == container.name);
            is_hooked && container.hook.starts_with("exec ")
        });
        let hook = match setting.hook() {
            Hook::Sleep(length) if ran_exec => Hook::Exec(vec!["sleep".into(), seconds(length).to_string()]),
            hook => hook,
        };
        let path = patch_path.to_string_lossy();
        let path = shlex::try_quote(&path).unwrap_or_default();
        let (patch, apply) = match (&tuner.scenario.target, &tuner.current.container, &last.target) {
            (Target::Cluster(cluster), Some(container), summary::Target::Kubernetes { namespace, .. }) => {
                let place = if cluster.manifests.is_empty() { format!(" -n {namespace}") } else { String::new() };
                let command = format!("kubectl patch {}{place} --patch-file {path}", cluster.workload);
                (patch::cluster(&cluster.workload, container, &hook, setting.grace), command)
            }
            _ => (patch::local(&hook, setting.grace), String::new()),
        };
        let (grace_s, least_grace_s) = (setting.grace / SECOND, search.least_grace(setting.sleep) / SECOND);
        self.verdict = Verdict::Pass;
        self.headline = format!(
            "Use preStop {hook} and a grace of {grace_s}s. That passed {} with {}.",
            words::counted(passed.clone().count() as u64, "run"),
            words::counted(terminations as u64, "termination")
        );
        self.reasons.push(why_sleep(search));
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
        if matches!(tuner.scenario.target, Target::Local(_)) {
            self.reasons.push("The routing lag was set by the scenario, not measured on a cluster.".into());
        }
        self.untested = untested(passed);
        let (pre_stop, sleep_s) = (hook.to_string(), setting.sleep / SECOND);
        self.recommendation = Some(Recommendation { pre_stop, sleep_s, grace_s, least_grace_s, bound, patch, apply });
    }

    pub(super) fn patch(&self) -> Option<&str> {
        self.recommendation.as_ref().map(|it| it.patch.as_str())
    }

    pub fn document(&self) -> Document {
        let findings = self.findings.iter().map(|it| format!("{}: {} Fix: {}", it.cause, it.evidence, it.fix));
        let table = Table {
            headings: vec!["trial", "preStop", "grace", "verdict", "stops", "failed", "cut", "killed", "routing lag"],
            numeric: 4..9,
            rows: self.trials.iter().map(Row::entries).collect(),
        };
        let mut blocks = vec![
            Block::List("Cause", findings.collect()),
            Block::Table(table),
            Block::List(if self.verdict == Verdict::Pass { "Why" } else { "What to change" }, self.reasons.clone()),
            Block::List("Not tested", self.untested.clone()),
        ];
        if let Some(Recommendation { patch, apply, .. }) = &self.recommendation {
            let usage = match apply.as_str() {
                "" => "# patch.yaml: keys for the scenario".to_string(),
                apply => format!("# {apply}\n# or list the file under `patches` in a kustomization"),
            };
            blocks.push(Block::Yaml(format!("{usage}\n{patch}")));
        }
        let (word, title) = (self.verdict.to_string(), format!("tune of {}", self.name));
        Document { verdict: self.verdict, word, title, headline: self.headline.clone(), blocks }
    }
}

fn why_sleep(search: &Search) -> String {
    let sleep = search.setting.sleep;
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
    let (for_traffic, least) = (search.worst.least_grace(sleep), search.least_grace(sleep));
    let mut text = format!(
        "The longest drain or request took {}. With the sleep and a margin of half of that, at least 2 s, this \
         traffic needs a grace of {} s.",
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
            pre_stop: trial.setting.hook().to_string(),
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
            Entry::plain(self.routing_lag_ms.map_or_else(|| "not seen".into(), words::length_of_ms)),
        ]
    }
}
