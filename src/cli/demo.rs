use std::path::{Path, PathBuf};
use std::process::ExitCode;

use console::{Alignment, Style, pad_str, style};

use crate::analysis::{Analysis, Holding, TerminationResult};
use crate::driver::{self, Finished, Options};
use crate::error::{Error, Result};
use crate::model::{Micros, MomentKind, Verdict};
use crate::output::{self, printable};
use crate::report::{self, words};
use crate::scenario::Scenario;

/// Show two ways of losing requests, and the fix, with no cluster
#[derive(clap::Args)]
pub struct Args {
    /// Where the three result folders go [default: a new folder under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the results that --out holds
    #[arg(long, requires = "out")]
    overwrite: bool,
}

struct Setting {
    name: &'static str,
    hook: &'static str,
    on_signal: &'static str,
    expected: Verdict,
}

const SETTINGS: [Setting; 3] = [
    Setting { name: "broken", hook: "none", on_signal: "drain", expected: Verdict::Fail },
    Setting { name: "sleep-only", hook: "sleep 2s", on_signal: "exit", expected: Verdict::Fail },
    Setting { name: "fixed", hook: "sleep 2s", on_signal: "drain", expected: Verdict::Pass },
];
const WIDTH: usize = 80;

const NEXT: &str = "\
Next, try your own service:
  draingauge check -- python3 -m http.server '$PORT' --bind 127.0.0.1   # any program
  draingauge check deployment/web -n shop                               # on a cluster
  draingauge lint manifests/                                            # no traffic
";

fn scenario(Setting { name, hook, on_signal, .. }: &Setting) -> Result<Scenario> {
    let text = format!(
        "
name: demo-{name}
target: {{command: [draingauge, sample, --on-signal, {on_signal}], replicas: 3, preStop: {hook}, grace: 10s}}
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
        for setting in &SETTINGS {
            driver::check_folder(&scenario(setting)?, &options(setting.name))?;
        }
        let mut runs = Vec::new();
        for setting @ Setting { name, hook, on_signal, .. } in &SETTINGS {
            output::tell(&format!(
                "Restarting 3 replicas under traffic, with preStop: {hook}. At SIGTERM they {on_signal}."
            ));
            runs.push(driver::run(&scenario(setting)?, &options(name)).await?);
        }
        output::print(format!("\n{}{}{}", side_by_side(&runs), findings(&runs), reports(&runs)))?;

        for (run, Setting { expected, .. }) in runs.iter().zip(SETTINGS) {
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

fn side_by_side(runs: &[Finished]) -> String {
    let after_deletion = |moment| {
        move |analysis: &Analysis| {
            let since = |stop: &TerminationResult| Some(stop.moments.get(&moment)?.at - stop.deleted);
            let latest: Option<Micros> = analysis.terminations.iter().filter_map(since).max();
            latest.map_or("-".into(), words::length)
        }
    };
    let row = |label: &str, cell: &dyn Fn(&Analysis) -> String| {
        let cells = runs.iter().map(|run| pad_str(&cell(&run.analysis), 16, Alignment::Left, None).into_owned());
        format!("  {label:30}{}\n", cells.collect::<String>().trim_end())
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
        row("requests held across SIGTERM", &|analysis| {
            let any = |is: fn(&TerminationResult) -> bool| analysis.terminations.iter().any(is);
            match () {
                () if any(|stop| stop.dropped_holds().is_some()) => "dropped".into(),
                () if any(|stop| stop.holding == Some(Holding::Finished)) => "finished".into(),
                () => "-".into(),
            }
        }),
        row("verdict", &verdict),
    ]
    .concat()
}

fn findings(runs: &[Finished]) -> String {
    let indented = |text: &str| {
        report::wrap(&printable(text), WIDTH - 2).iter().map(|line| format!("  {line}\n")).collect::<String>()
    };
    let mut text = String::new();
    for (run, Setting { name, .. }) in runs.iter().zip(SETTINGS) {
        let Some(finding) = report::prose::findings(&run.analysis).into_iter().next() else { continue };
        text += &format!("\nWhy {name} failed: {}\n", style(finding.cause).red().bold());
        text += &(indented(&finding.evidence) + &indented(&format!("Fix: {}", finding.fix)));
    }
    text + "\nWith no cluster, the routing lag is set (1 s), not measured.\n\n"
}

fn reports(runs: &[Finished]) -> String {
    let line = |run: &Finished| format!("  {}\n", run.directory.join(report::PAGE_FILE).display());
    printable(&format!(
        "Reports, with latency and failures around each stop:\n{}",
        runs.iter().map(line).collect::<String>()
    ))
}
