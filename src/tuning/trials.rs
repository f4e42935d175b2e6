//! A series of runs in one folder.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::losses::{self, harms};
use crate::driver::{self, Options};
use crate::error::{Error, Result};
use crate::history::StageFacts;
use crate::model::Verdict;
use crate::report::folder::refuse_existing;
use crate::report::summary::Exposure;
use crate::report::summary::Summary;
use crate::report::words;
use crate::scenario::Scenario;
use crate::{history, output};

/// The folder that holds every trial, within that of the series.
pub const RUNS: &str = "runs";

pub struct Trials {
    pub folder: PathBuf,
    /// That of the last trial.
    pub stage: StageFacts,
    options: Options,
    lengths: Vec<Duration>,
    _lock: File,
}

impl Trials {
    /// Takes the folder `options.out`, or a new one named for the scenario and the command.
    pub fn open(scenario: &Scenario, command: &str, options: Options) -> Result<Self> {
        let mut folder = options.out.clone().unwrap_or_else(|| driver::default_folder(&scenario.name, Some(command)));
        let made =
            if options.out.is_some() { std::fs::create_dir_all(&folder) } else { driver::create_unused(&mut folder) };
        let refused = |why: String| Error::Input(format!("{} {why}. Name another folder with --out", folder.display()));
        let lock = made
            .and_then(|()| File::open(&folder))
            .map_err(|error| refused(format!("cannot be written to: {}", error.kind())))?;
        // Some file systems have no locks, and that is no reason to stop.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(refused("is in use by another draingauge".into()));
        }
        Ok(Self { folder, stage: StageFacts::None, options, lengths: Vec::new(), _lock: lock })
    }

    /// Whether the folder has trials already, or any of these files.
    pub fn is_used(&self, files: &[&str]) -> bool {
        refuse_existing(&self.folder, files.iter().chain([&RUNS]), false).is_err()
    }

    /// `left` counts the trials still to come, this one too.
    pub async fn run(&mut self, scenario: &Scenario, place: &str, label: &str, left: usize) -> Result<Summary> {
        let each = self.lengths.iter().sum::<Duration>().checked_div(self.lengths.len() as u32);
        let left = each.map(|each| format!(" (about {} left)", clock(each.mul_f64(left as f64))));
        output::tell(&format!("{label}{}", left.unwrap_or_default()));
        let began = Instant::now();
        let out = self.folder.join(place);
        // Only what an interrupted trial left may be replaced.
        let overwrite = out.join(history::FILE_NAME).exists();
        let options = Options { out: Some(out), overwrite, ..self.options.clone() };
        let analysis = driver::run(scenario, &options).await?.analysis;
        let summary = losses::judged(Summary::from(&analysis), &scenario.gates);
        self.stage = analysis.run.stage;
        self.lengths.push(began.elapsed());
        output::tell(&format!("  {}", outcome(&summary)));
        Ok(summary)
    }
}

/// A series that never began leaves no empty folder behind.
impl Drop for Trials {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.folder);
    }
}

fn clock(length: Duration) -> String {
    match length.as_secs() {
        seconds @ 0..100 => format!("{seconds} s"),
        seconds => format!("{} min", (seconds + 30) / 60),
    }
}

fn outcome(run: &Summary) -> String {
    let causes: Vec<_> = run.findings.iter().map(|finding| finding.cause.to_string()).collect();
    match run.verdict {
        Verdict::Fail if !causes.is_empty() => format!("fail: {} ({})", words::harms(harms(run)), causes.join(", ")),
        verdict => format!("{verdict}: {}", run.headline),
    }
}

/// What none of the runs put to the test.
pub fn untested<'a>(mut runs: impl Iterator<Item = &'a Summary> + Clone) -> Vec<String> {
    let all = runs.clone();
    let is_shared = |coverage| all.clone().all(|run| run.untested.iter().any(|it| it.coverage == coverage));
    let first = runs.next().into_iter().flat_map(|run| &run.untested);
    first.filter(|it| is_shared(it.coverage)).map(|it| it.text.clone()).collect()
}

/// The first of each cause that these runs show.
pub fn exposures<'a>(runs: impl Iterator<Item = &'a Summary>) -> Vec<Exposure> {
    let mut causes = std::collections::BTreeSet::new();
    runs.flat_map(|run| &run.exposures).filter(|exposure| causes.insert(exposure.cause)).cloned().collect()
}
