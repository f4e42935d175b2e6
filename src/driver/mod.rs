//! One run: prepare, warm up, take the steps, settle, restore, and report.

mod backlog;
mod calls;
mod facts;
mod folder;
mod holds;
mod interrupt;
mod job_tally;
mod jobs;
mod progress;
mod recorder;
mod script;
mod session;
mod tally;
mod trouble;

use std::path::PathBuf;

pub use folder::{create_unused, default_folder};
pub use interrupt::interrupt;
use tokio_util::sync::CancellationToken;

use self::folder::Folder;
use self::session::Session;
use crate::analysis::{self, Analysis};
use crate::error::{Error, Result};
use crate::history::{self, Stored};
use crate::model::Clock;
use crate::redact::Redacted;
use crate::scenario::{Action, Scenario, Target};
use crate::stage::kubernetes::{Access, KubernetesStage};
use crate::stage::local::LocalStage;
use crate::stage::{Feed, NoStage};
use crate::{output, report};

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// By default a new folder under `results/`.
    pub out: Option<PathBuf>,
    /// Whether `out` may hold files that the run replaces.
    pub overwrite: bool,
    pub access: Access,
    pub allow_exec: bool,
    /// The hosts, besides this one, that a run with no cluster may submit jobs to.
    pub allow_jobs: Vec<String>,
    /// Whether to say on standard error what is going on.
    pub progress: bool,
    pub interrupt: CancellationToken,
}

pub struct Finished {
    pub directory: PathBuf,
    pub analysis: Analysis,
}

/// Refuses now what `run` would refuse of `options.out`.
pub fn check_folder(scenario: &Scenario, options: &Options) -> Result<()> {
    Folder::choose(options, scenario).map(drop)
}

/// Whatever happens, the target is restored. Once traffic has started, the reports are written too.
pub async fn run(scenario: &Scenario, options: &Options) -> Result<Finished> {
    if let Some(step) = scenario.steps.iter().find(|step| matches!(step.action, Action::Exec { .. }))
        && !options.allow_exec
    {
        return Err(Error::Input(format!(
            "the step `{}` runs a command on this host. If you trust the scenario, add --allow-exec",
            step.action
        )));
    }
    jobs::check_consent(scenario, options)?;
    let scenario = &mut scenario.clone();
    crate::scenario::number_jobs(&mut scenario.traffic);
    let scenario = &*scenario;
    scenario.learn_secrets();
    let mut folder = Folder::choose(options, scenario)?;
    let (feed, events) = Feed::new(Clock::start());
    let told = feed.clone();
    let session = Session { scenario, options, feed: feed.clone(), events, folder: &mut folder };
    let outcome = match &scenario.target {
        Target::None => session.run(NoStage::new(feed)).await,
        Target::Cluster(target) => {
            session.run(KubernetesStage::new(scenario, target, &options.access, feed, options.progress)).await
        }
        Target::Local(target) => session.run(LocalStage::new(scenario, target.clone(), feed)).await,
    };
    let outcome = outcome.and(folder.keep_output(&told));
    let Some(directory) = folder.into_created() else {
        return Err(outcome.err().unwrap_or(Error::Interrupted));
    };
    let reported = Stored::open(&directory.join(history::FILE_NAME)).map(Redacted::new).and_then(|history| {
        let analysis = analysis::analyse(&history);
        report::write_all(&directory, &history, &analysis).map(|()| analysis)
    });
    match outcome {
        Ok(()) => reported.map(|analysis| Finished { directory, analysis }),
        Err(error) => {
            output::tell(&format!("What was recorded is in {}", directory.display()));
            Err(error)
        }
    }
}

/// What a run would touch, found out without changing anything.
pub async fn dry_run(scenario: &Scenario, options: &Options) -> Result<String> {
    scenario.learn_secrets();
    let mut is_idle = false;
    let mut lines = match &scenario.target {
        Target::None => vec!["Target: none; traffic is sent from this host and only measured".to_owned()],
        Target::Local(local) => vec![format!("Would start {} × {} on this host", local.replicas, local.command[0])],
        Target::Cluster(target) => {
            let (lines, has_service) = crate::stage::kubernetes::dry_run(scenario, target, &options.access).await?;
            is_idle = !has_service && scenario.has_default_traffic();
            lines
        }
    };
    for group in scenario.traffic.iter().filter(|_| !is_idle) {
        lines.push(format!("Would send {}", facts::describe(group)));
        lines.extend(jobs::how_many(scenario, group));
    }
    if is_idle || scenario.traffic.is_empty() {
        lines.push("Would send nothing, and judge only how the pods stop".into());
    }
    lines.extend(scenario.steps.iter().zip(1..).map(|(step, number)| format!("Step {number}: {}", step.action)));
    lines.push("Nothing was changed.\n".into());
    Ok(output::shown(&lines.join("\n")))
}
