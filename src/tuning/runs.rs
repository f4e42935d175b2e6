//! Finds and reads the summaries of stored runs.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::history::{self, Stored};
use crate::model::{Gate, StepKind};
use crate::report::{SUMMARY_FILE, Summary, summary};
use crate::{analysis, redact, scenario};

/// Enough to reach the runs of a sweep from its folder.
const DEPTH: usize = 3;

/// A summary, with what it keeps as text made typed again.
pub struct Run {
    pub path: PathBuf,
    pub summary: Summary,
    /// In the summary's order. One of a later version is missing.
    pub gates: Vec<Option<Gate>>,
    /// Likewise.
    pub steps: Vec<Option<StepKind>>,
    /// Whether it deleted pods by force.
    pub is_forced: bool,
}

impl Run {
    pub fn new(path: PathBuf, mut summary: Summary) -> Self {
        summary.steps.iter_mut().filter(|step| step.kind.is_none()).for_each(type_old_step);
        Self {
            gates: summary.gates.iter().map(|result| result.gate.parse().ok()).collect(),
            steps: summary.steps.iter().map(|step| step.kind).collect(),
            is_forced: summary.steps.iter().any(|step| step.force),
            path,
            summary,
        }
    }

    /// 0.2.0 did not record them, but a rollout stops each of them once.
    pub fn replicas(&self) -> Option<usize> {
        self.summary.replicas.or_else(|| {
            let first = self.steps.iter().position(|step| matches!(step, Some(StepKind::Rollout | StepKind::Scale)))?;
            let stopped = self.summary.terminations.iter().filter(|stop| stop.step == Some(first + 1)).count();
            let is_whole = self.steps[first] == Some(StepKind::Rollout) && self.summary.steps[first].problem.is_none();
            (is_whole && stopped > 0).then_some(stopped)
        })
    }
}

/// 0.2.0 stored only a step's label, in words that can no longer change.
fn type_old_step(step: &mut summary::Step) {
    step.kind = step.label.split(' ').next().and_then(|word| word.parse().ok());
    step.force = step.label.ends_with(" by force");
}

/// A summary file, the folder of a run, or a folder with runs below it. Never empty.
pub fn read_all(path: &Path) -> Result<Vec<Run>> {
    let mut folders = Vec::new();
    if path.is_dir() {
        find(path, DEPTH, &mut folders)?;
    } else {
        folders.push(path.to_owned());
    }
    if folders.is_empty() {
        return Err(Error::Input(format!(
            "{} holds no results. Name the folder of a run, a folder of several, or a {SUMMARY_FILE}",
            path.display()
        )));
    }
    folders.into_iter().map(|path| read(&path).map(|summary| Run::new(path, summary))).collect()
}

fn find(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> Result<()> {
    if [SUMMARY_FILE, history::FILE_NAME].iter().any(|name| folder.join(name).exists()) {
        found.push(folder.to_owned());
    } else if depth > 0 {
        let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<PathBuf> = listed.map_err(|error| unreadable(folder, &error))?;
        inside.sort();
        inside.iter().filter(|path| path.is_dir()).try_for_each(|path| find(path, depth - 1, found))?;
    }
    Ok(())
}

/// A run that died has a history and no summary. It is read too, so that it cannot go unnoticed.
pub fn read(path: &Path) -> Result<Summary> {
    let (file, history) = (path.join(SUMMARY_FILE), path.join(history::FILE_NAME));
    let replayed = || Ok(Summary::from(&analysis::analyse(&Stored::open(&history)?)));
    if !file.exists() && history.exists() {
        return replayed();
    }
    let mut summary = read_file(if path.is_dir() { &file } else { path })?;
    if summary.replicas.is_none() && history.exists() {
        summary.replicas = replayed()?.replicas;
    }
    Ok(summary)
}

fn read_file(file: &Path) -> Result<Summary> {
    let not_one = |why: String| {
        Error::Input(format!(
            "{} is not the summary of a run: {why}. Name a run's folder or its {SUMMARY_FILE}",
            file.display()
        ))
    };
    let bytes = std::fs::read(file).map_err(|error| unreadable(file, &error))?;
    let text = scenario::decode_text(&bytes).map_err(|why| not_one(why.to_string()))?;
    let mut json: serde_json::Value = serde_json::from_str(&text).map_err(|error| not_one(error.to_string()))?;
    if let Some(format) = json["format"].as_u64().filter(|format| *format > u64::from(summary::FORMAT)) {
        return Err(Error::Input(format!("{} has the newer format {format}. Upgrade draingauge", file.display())));
    }
    redact::summary(&mut json);
    serde_json::from_value(json).map_err(|error| not_one(error.to_string()))
}

fn unreadable(path: &Path, error: &std::io::Error) -> Error {
    Error::Input(format!("cannot read {}: {}", path.display(), error.kind()))
}
