use std::path::PathBuf;
use std::process::ExitCode;

use crate::error::{Error, Result, exit_code};
use crate::output;
use crate::report::folder::{holds, refuse_existing};
use crate::scenario::parse_duration;
use crate::tuning::compare::{Least, compare, read_all};
use crate::tuning::{json, write};

const PAGE_FILE: &str = "compare.html";
/// Each with the phrases that stand near its start if a comparison wrote it.
const FILES: [(&str, [&str; 2]); 3] = [
    ("compare.json", ["{\n  \"format\": 1,\n  \"result\": ", "\n  \"headline\": "]),
    ("compare.md", [" draingauge ", " compare of "]),
    (PAGE_FILE, [" · draingauge</title>", " compare of "]),
];

const LEAST: &str = "Least effect (the larger of the share and the measure's floor)";

/// Compare two sets of results: did it get worse?
#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 no worse, 1 worse, 2 the runs measured different things, 3 the data cannot tell."
)]
pub struct Args {
    /// The folder of a run, a folder of several runs, or a summary.json
    baseline: PathBuf,
    /// Likewise
    candidate: PathBuf,
    /// Also write compare.md, compare.json and compare.html to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace files of those names that are not a comparison's
    #[arg(long, requires = "out")]
    overwrite: bool,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Compare although the targets, traffic, steps or replicas differ
    #[arg(long)]
    allow_different: bool,
    /// The share of the baseline by which a measure must grow [default: 50%]
    #[arg(long, value_name = "PERCENT", value_parser = share, help_heading = LEAST)]
    least_change: Option<f64>,
    /// The floor for failures, cuts, kills and crashes, for one termination [default: 0.1]
    #[arg(long, value_name = "N", value_parser = count, help_heading = LEAST)]
    least_losses: Option<f64>,
    /// The floor for latency [default: 100ms]
    #[arg(long, value_name = "DURATION", value_parser = milliseconds, help_heading = LEAST)]
    least_latency: Option<f64>,
    /// The floor for the termination time [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = milliseconds, help_heading = LEAST)]
    least_time: Option<f64>,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let usual = Least::default();
        let least = Least {
            share: self.least_change.unwrap_or(usual.share),
            losses: self.least_losses.unwrap_or(usual.losses),
            latency_ms: self.least_latency.unwrap_or(usual.latency_ms),
            time_ms: self.least_time.unwrap_or(usual.time_ms),
        };
        let comparison = compare(&read_all(&self.baseline)?, &read_all(&self.candidate)?, least, self.allow_different)?;
        let document = comparison.document();
        if let Some(out) = &self.out {
            let foreign =
                FILES.iter().filter(|(name, phrases)| !phrases.iter().all(|phrase| holds(&out.join(name), phrase)));
            refuse_existing(out, foreign.map(|(name, _)| name), self.overwrite)?;
        }
        output::print(if self.json { json(&comparison) } else { document.terminal() })?;
        if let Some(out) = &self.out {
            std::fs::create_dir_all(out)
                .map_err(|error| Error::Input(format!("cannot make the folder {}: {error}", out.display())))?;
            for ((name, _), text) in FILES.iter().zip([json(&comparison), document.markdown(), document.html()]) {
                write(out, name, text)?;
            }
            output::tell(&format!("\nReport: {}", out.join(PAGE_FILE).display()));
        }
        Ok(exit_code(comparison.verdict()))
    }
}

fn share(typed: &str) -> Result<f64, String> {
    let percent = typed.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| (0.0..=1e6).contains(percent));
    percent.map(|percent| percent / 100.0).ok_or_else(|| "write a percentage, as `50%`".into())
}

fn count(typed: &str) -> Result<f64, String> {
    let count = typed.trim().parse::<f64>().ok().filter(|count| *count > 0.0 && count.is_finite());
    count.ok_or_else(|| "write a number above zero, as `0.1`".into())
}

fn milliseconds(typed: &str) -> Result<f64, String> {
    let length = Some(parse_duration(typed)?).filter(|length| !length.is_zero());
    length.map(|length| length.as_secs_f64() * 1e3).ok_or_else(|| "write a time above zero, as `100ms`".into())
}
