//! The driver's part in `work`: it runs the commands that name jobs, and waits for what was accepted.

use std::cell::RefCell;
use std::ffi::OsString;
use std::net::IpAddr;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::progress::Progress;
use super::tally::Tally;
use super::{Options, calls};
use crate::error::{Error, Result};
use crate::history::{Happening, JobEvent, WorkFacts};
use crate::model::micros;
use crate::scenario::{Action, Channel, Load, Scenario, Target, Traffic, Witness};
use crate::stage::{Feed, Stage};
use crate::traffic::Asking;

const POLL: Duration = Duration::from_millis(50);
/// For a line that is on its way from a pod.
const LINGER: Duration = Duration::from_millis(300);

pub struct Jobs<'a> {
    scenario: &'a Scenario,
    feed: &'a Feed,
    deadline: CancellationToken,
    commands: JoinSet<()>,
}

impl<'a> Jobs<'a> {
    pub fn start(scenario: &'a Scenario, feed: &'a Feed, stage: &mut impl Stage) -> Result<Self> {
        let mut jobs = Self { scenario, feed, deadline: CancellationToken::new(), commands: JoinSet::new() };
        for (group, id) in scenario.traffic.iter().zip(0..) {
            for (milestone, Witness { channel, pattern }) in group.witnesses() {
                let Channel::Exec { command, directory } = channel.clone() else { continue };
                let environment: Vec<(&'static str, OsString)> = stage.exec_environment()?;
                let (asking, feed) = (Asking::new(id, milestone, group.finder(pattern)), feed.clone());
                let deadline = jobs.deadline.clone();
                jobs.commands.spawn(async move {
                    let ask = || calls::output(&command, &directory, environment.clone());
                    asking.until(&deadline, feed.clock, ask, |event| feed.tell(Happening::Job(event))).await;
                });
            }
        }
        Ok(jobs)
    }

    /// The most that `finish` takes once every job has been sent.
    pub fn longest_wait(&self) -> Duration {
        self.within().map_or(Duration::ZERO, |within| within + 2 * Witness::PATIENCE)
    }

    fn within(&self) -> Option<Duration> {
        self.scenario.traffic.iter().filter_map(|group| Some(group.work.as_ref()?.within)).max()
    }

    pub async fn finish(&mut self, tally: &RefCell<Tally>, progress: &Progress) {
        let Some(within) = self.within() else { return };
        while !tally.borrow().jobs.are_all_sent() {
            sleep(POLL).await;
        }
        let until = self.feed.clock.now() + micros(within);
        let is_over = || tally.borrow().jobs.are_settled(&self.feed.view()) || self.feed.clock.now() >= until;
        if !is_over() {
            progress.begin(&format!("Waiting up to {within:?} for the jobs that were accepted"));
        }
        while !is_over() {
            sleep(POLL).await;
        }
        sleep(LINGER).await;
        self.feed.tell(Happening::Job(JobEvent::Deadline));
        self.deadline.cancel();
        while self.commands.join_next().await.is_some() {}
    }
}

pub fn facts(scenario: &Scenario) -> Vec<WorkFacts> {
    let of = |(group, traffic): (&Traffic, _)| {
        let work = group.work.as_ref()?;
        let (has_started, logs_done) = (work.started.is_some(), work.done.channel == Channel::Log);
        Some(WorkFacts { traffic, has_started, logs_done, within: micros(work.within) })
    };
    scenario.traffic.iter().zip(0..).filter_map(of).collect()
}

/// Jobs are real writes. On a cluster, the consent to disturb it covers them.
pub fn check_consent(scenario: &Scenario, options: &Options) -> Result<()> {
    for group in &scenario.traffic {
        let runs = group.witnesses().find(|(_, witness)| matches!(witness.channel, Channel::Exec { .. }));
        if let Some((milestone, _)) = runs.filter(|_| !options.allow_exec) {
            return Err(Error::Input(format!(
                "`work.{milestone}` of `{}` runs a command on this host. If you trust the scenario, add --allow-exec",
                group.name
            )));
        }
        let is_here = |host: &str| host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let is_allowed =
            |host: &str| is_here(host) || options.allow_jobs.iter().any(|it| it.eq_ignore_ascii_case(host));
        if let Some(host) = group.job_host().filter(|host| !is_allowed(host))
            && !matches!(scenario.target, Target::Cluster(_))
        {
            return Err(Error::Input(format!(
                "`{}` would submit real jobs to {host}, which is not this host. If that is what you want, \
                 add --allow-jobs {host}",
                group.name
            )));
        }
    }
    Ok(())
}

/// For `--dry-run`. The number follows from the run's length, which follows from how long pods take.
pub fn how_many(scenario: &Scenario, group: &Traffic) -> Option<String> {
    const WARM_UP: f64 = 2.0;
    const SETTLING: f64 = 1.5;
    let (Some(work), Load::Rate(rate)) = (&group.work, group.load) else { return None };
    let length = |action: &Action| if let Action::Wait(length) = action { length.as_secs_f64() } else { SETTLING };
    let least = WARM_UP + scenario.steps.iter().map(|step| length(&step.action)).sum::<f64>();
    Some(format!(
        "  These are real jobs: about {:.0}, and {:.0} more for each minute that pods take to stop and start. \
         It would wait up to {:?} for them, and remove none",
        (rate * least).ceil(),
        (rate * 60.0).ceil(),
        work.within
    ))
}
