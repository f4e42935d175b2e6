use std::path::{Path, PathBuf};
use std::process::ExitCode;

use console::{Alignment, Style, pad_str, style};

use crate::analysis::{Analysis, TerminationResult};
use crate::driver::{self, Finished, Options};
use crate::error::{Error, Result};
use crate::model::{Micros, MomentKind, Verdict};
use crate::output::{self, printable};
use crate::report::{self, words};
use crate::scenario::Scenario;

/// Show a setting that loses requests beside one that does not, with no cluster
#[derive(clap::Args)]
pub struct Args {
    /// Where the two result folders go [default: a new folder under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the results that --out holds
    #[arg(long, requires = "out")]
    overwrite: bool,
}

/// Each run's name, and its hook.
const SETTINGS: [(&str, &str); 2] = [("broken", "none"), ("fixed", "sleep 2s")];
const WIDTH: usize = 80;

const NEXT: &str = "\
Next, try your own service:
  draingauge check -- python3 -m http.server '$PORT' --bind 127.0.0.1   # any program
  draingauge check deployment/web -n shop                               # on a cluster
  draingauge lint manifests/                                            # no traffic
";

fn scenario(name: &str, hook: &str) -> Result<Scenario> {
    let text = format!(
        "
name: demo-{name}
target: {{command: [draingauge, sample], replicas: 3, preStop: {hook}, grace: 10s}}
traffic:
  - {{name: fresh, protocol: http1, path: /, rate: 150, connection: fresh}}
  - {{name: slow, protocol: http1, path: '/slow?ms=300', rate: 50, connection: pooled}}
steps: [rollout]"
    );
    Scenario::parse("the demo", &text, Path::new(""))
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let fresh = || Path::new("results").join(jiff::Zoned::now().strftime("demo-%Y%m%d-%H%M%S").to_string());
        let folder = self.out.unwrap_or_else(fresh);
        let interrupt = driver::interrupt();
        let options = |name| Options {
            out: Some(folder.join(name)),
            overwrite: self.overwrite,
            interrupt: interrupt.clone(),
            ..Options::default()
        };
        for (name, hook) in SETTINGS {
            driver::check_folder(&scenario(name, hook)?, &options(name))?;
        }
        let run = async |(name, hook)| {
            output::tell(&format!("Restarting 3 replicas of a sample server under traffic, with preStop: {hook}"));
            driver::run(&scenario(name, hook)?, &options(name)).await
        };
        let runs = [run(SETTINGS[0]).await?, run(SETTINGS[1]).await?];
        let [broken, fixed] = &runs;
        output::print(format!("\n{}{}{}", side_by_side(&runs), findings(&broken.analysis), reports(&runs)))?;

        for (run, expected) in [(broken, Verdict::Fail), (fixed, Verdict::Pass)] {
            let (Analysis { verdict, run, .. }, headline) = (&run.analysis, report::prose::headline(&run.analysis));
            if *verdict != expected {
                return Err(Error::Harness(format!(
                    "the verdict of {} should be {expected}, and is {verdict}. {headline}\n\
                     If this machine was busy, try again when it is not.",
                    run.name
                )));
            }
        }
        output::print(format!("\n{NEXT}"))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn side_by_side(runs: &[Finished; 2]) -> String {
    let after_deletion = |moment| {
        move |analysis: &Analysis| {
            let since = |stop: &TerminationResult| Some(stop.moments.get(&moment)?.at - stop.deleted);
            let latest: Option<Micros> = analysis.terminations.iter().filter_map(since).max();
            latest.map_or("-".into(), words::length)
        }
    };
    let row = |label: &str, cell: &dyn Fn(&Analysis) -> String| {
        let [left, right] = runs.each_ref().map(|run| cell(&run.analysis));
        format!("  {label:32}{}{right}\n", pad_str(&left, 20, Alignment::Left, None))
    };
    let verdict = |analysis: &Analysis| {
        let colour = if analysis.verdict == Verdict::Pass { Style::new().green() } else { Style::new().red() };
        colour.bold().apply_to(analysis.verdict.to_string().to_uppercase()).to_string()
    };
    let failed = |it: &Analysis| format!("{} of {}", words::count(it.judged.failed), words::count(it.judged.scheduled));
    [
        row("", &|analysis| style(analysis.run.name.trim_start_matches("demo-")).bold().to_string()),
        row("preStop hook", &|analysis| analysis.terminations.first().map_or("-".into(), |stop| stop.hook.to_string())),
        row("deletion to SIGTERM", &after_deletion(MomentKind::Signal)),
        row("deletion to last connection", &after_deletion(MomentKind::LastRouted)),
        row("requests failed", &failed),
        row("verdict", &verdict),
    ]
    .concat()
}

fn findings(analysis: &Analysis) -> String {
    let indented = |text: &str| {
        report::wrap(&printable(text), WIDTH - 2).iter().map(|line| format!("  {line}\n")).collect::<String>()
    };
    let mut text = String::new();
    if let Some(finding) = report::prose::findings(analysis).first() {
        text += &format!("\nWhy the first failed: {}\n", style(finding.cause).red().bold());
        text += &(indented(&finding.evidence) + &indented(&format!("Fix: {}", finding.fix)));
    }
    text + "\nWith no cluster, the routing lag is set (1 s), not measured.\n\n"
}

fn reports(runs: &[Finished; 2]) -> String {
    let line = |run: &Finished| format!("  {}\n", run.directory.join(report::PAGE_FILE).display());
    printable(&format!("Reports, with latency and failures around each stop:\n{}{}", line(&runs[0]), line(&runs[1])))
}
