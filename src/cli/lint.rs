mod files;

use std::path::PathBuf;
use std::process::ExitCode;

use console::style;

use self::files::Files;
use crate::error::{Error, Result};
use crate::lint::{self, IGNORE_ANNOTATION, Rule};
use crate::output::{self, printable};
use crate::report::words::counted;

/// Warn of manifests whose pods will stop badly, with no cluster and no traffic
#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 if there are warnings. The files are read as one set, so give a workload's Service too."
)]
pub struct Args {
    /// YAML or JSON files, folders with them at any depth, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Rules not to warn about
    #[arg(long, value_name = "RULE", value_delimiter = ',', ignore_case = true)]
    ignore: Vec<Rule>,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let Files { mut manifests, unrendered, .. } = Files::read(&self.files)?;
        if manifests.is_empty() && unrendered.is_empty() {
            return Err(Error::Input("the input holds no objects; if a command made it, check that it worked".into()));
        }
        let objects: Vec<_> = manifests.iter_mut().map(|manifest| manifest.object.take()).collect();
        let mut review = lint::review(&objects);
        review.flaws.retain(|flaw| !self.ignore.contains(&flaw.rule));

        let one_line = |text: &str| printable(text).replace('\n', " ");
        let mut text = String::new();
        for flaw in &review.flaws {
            let place = style(one_line(&manifests[flaw.object].origin_of(&flaw.pointer))).bold();
            let rule = style(flaw.rule).yellow().bold();
            text += &format!("{place}: {rule}: {}\n  fix: {}\n\n", one_line(&flaw.message), one_line(&flaw.fix));
        }
        for workload in &review.unserved {
            text += &format!("No Service here selects {}, so the rules on traffic left it out.\n", one_line(workload));
        }
        for object in &review.unread {
            text += &format!("Lint does not know the kind of {}, and left it out.\n", one_line(object));
        }
        for (folder, command) in &unrendered {
            let folder = one_line(&folder.to_string_lossy());
            text += &format!("{folder} was left out: run `{command} {folder} | draingauge lint -`.\n");
        }
        if review.workloads == 0 && review.flaws.is_empty() {
            output::print(text)?;
            return Err(Error::Input(format!(
                "nothing was checked: the input has {}, and no Deployment, StatefulSet, DaemonSet, ReplicaSet, Argo \
                 Rollout or long-running Pod. Name the files that hold the workloads too",
                counted(objects.len() as u64, "object")
            )));
        }
        let workloads = counted(review.workloads as u64, "workload");
        text += &match review.flaws.first() {
            None => {
                format!("No warnings in {workloads}. How a program takes SIGTERM shows only in `draingauge check`.\n")
            }
            Some(first) => format!(
                "{} in {workloads}. To silence a rule, pass `--ignore {rule}`, or annotate the object with \
                 `{IGNORE_ANNOTATION}: {rule}`.\n",
                counted(review.flaws.len() as u64, "warning"),
                rule = first.rule
            ),
        };
        output::print(text)?;
        Ok(ExitCode::from(u8::from(!review.flaws.is_empty())))
    }
}
