use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::error::{Error, Result, exit_code};
use crate::history::{FILE_NAME, Stored};
use crate::redact::Redacted;
use crate::report::folder::{holds, refuse_existing};
use crate::{analysis, output, report};

/// Analyse a stored run again, offline, and rewrite its reports.
#[derive(clap::Args)]
pub struct Args {
    /// The folder that a run wrote.
    dir: PathBuf,
    /// Write the reports to this folder, and leave DIR as it is.
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Replace files that have the names of reports, even if draingauge did not write them.
    #[arg(long)]
    overwrite: bool,
    /// Print summary.json in place of the summary.
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let path = history_in(&self.dir)?;
        let history = Stored::open(&path)?;
        let own_folder: PathBuf = path.with_file_name(".").components().collect();
        let out = self.out.as_ref().unwrap_or(&own_folder);
        let foreign = report::FILE_NAMES.into_iter().filter(|name| !is_report(&out.join(name)));
        refuse_existing(out, foreign, self.overwrite)?;
        let history = Redacted::new(history);
        let analysis = analysis::analyse(&history);
        if analysis.work.is_some() && !report::is_work_file(&out.join(report::WORK_FILE)) {
            refuse_existing(out, [report::WORK_FILE], self.overwrite)?;
        }
        // First, so that a folder that cannot be written to still gives its verdict.
        output::print(if self.json { report::summary_json(&analysis) } else { report::terminal(&analysis) })?;

        if self.out.is_none() && reported(&own_folder) > analysis.requests.scheduled {
            output::tell(
                "\nThe reports in this folder hold more requests than its history still does, so they are left as \
                 they are. Use --out FOLDER for reports of what remains.",
            );
            return Ok(exit_code(analysis.verdict));
        }
        std::fs::create_dir_all(out)
            .map_err(|error| Error::Input(format!("cannot make the folder {}: {error}", out.display())))?;
        report::write_all(out, &history, &analysis)?;
        output::tell(&format!("\nReport: {}", out.join(report::PAGE_FILE).display()));
        Ok(exit_code(analysis.verdict))
    }
}

/// Whether a version of draingauge wrote it, going by how each kind of report starts.
fn is_report(path: &Path) -> bool {
    let signatures = [
        "{\n  \"format\": 1,\n  \"verdict\": ",
        " · draingauge</title>",
        " draingauge pass: ",
        " draingauge fail: ",
        " draingauge inconclusive: ",
        "<testsuites name=\"draingauge\"",
        ",pod,pod_uid,attribution,phase,",
        "pod,pod_uid,node,revision,",
        "Tags are traffic/phase/outcome.",
    ];
    // An empty file holds nothing to lose.
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
        || signatures.iter().any(|signature| holds(path, signature))
}

/// How many requests the reports in a folder were made from.
fn reported(dir: &Path) -> u64 {
    let bytes = std::fs::read(dir.join(report::SUMMARY_FILE)).unwrap_or_default();
    serde_json::from_slice(&bytes).map_or(0, |summary: report::Summary| summary.requests.scheduled)
}

/// The history's own path will do as well as its folder's.
fn history_in(dir: &Path) -> Result<PathBuf> {
    let shown = dir.display();
    let path = dir.join(FILE_NAME);
    match dir.metadata() {
        Err(error) => Err(Error::Input(format!("cannot open {shown}: {error}. Name the folder that a run wrote"))),
        Ok(found) if !found.is_dir() => Ok(dir.to_path_buf()),
        Ok(_) if path.try_exists().unwrap_or(true) => Ok(path),
        Ok(_) => {
            let inside = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let run = inside.filter(|folder| folder.join(FILE_NAME).exists()).max();
            let example = run.map(|run| format!(", such as {}", run.display())).unwrap_or_default();
            Err(Error::Input(format!("{shown} has no {FILE_NAME}: name the folder of one run{example}")))
        }
    }
}
