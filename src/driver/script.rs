//! What a run does while traffic flows: warm up, and take each step until its effects have passed.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::calls;
use super::progress::Progress;
use super::tally::Tally;
use crate::error::Result;
use crate::history::{Happening, Lead, Proxied, TrafficId};
use crate::model::{LEAST_AFTER_SIGNAL, Micros, Reuse, duration, micros};
use crate::scenario::{Action, Expect, Load, Route, Scenario, Step, Target, Warmup};
use crate::stage::{Feed, Problem, Stage, View};

const POLL: Duration = Duration::from_millis(50);
/// How long the generator may take to find its route and start.
const PREFLIGHT: Duration = Duration::from_secs(20);
/// Routing can leave a pod within 0.2 s, too soon for a thin traffic group to be seen reaching it once it is judged.
const LEAD: Duration = Duration::from_secs(1);
/// kube-proxy syncs at most once a second, so routing is still changing when the API has settled.
const TAIL: Duration = Duration::from_millis(1500);
/// With no traffic, nothing shows when a worker has installed its signal handler.
const UNSEEN_START: Duration = Duration::from_secs(2);
const FIRST_TRAFFIC: Duration = Duration::from_secs(3);
const ROUTING: Duration = Duration::from_secs(60);
/// How long a proxy may go on sending requests to pods that have gone. The slowest load balancers take two minutes.
const PROXY_LAG: Duration = Duration::from_secs(150);
/// How long a proxy that has served nothing yet may take to learn of the pods.
const REGISTRATION: Duration = Duration::from_secs(45);

pub struct Script<'a> {
    pub scenario: &'a Scenario,
    pub feed: &'a Feed,
    pub tally: &'a RefCell<Tally>,
    pub progress: &'a Progress,
}

impl Script<'_> {
    pub async fn play(&self, stage: &mut impl Stage) -> Result<()> {
        for (traffic, group) in (0..).zip(&self.scenario.traffic) {
            if let Route::Url { reaches_target: true, .. } = group.route {
                self.feed.tell(Happening::Proxied(Proxied::Leads { traffic, lead: Lead::Claimed }));
            }
        }
        self.progress.begin("Warming up");
        let unclean = tokio::select! {
            unclean = self.warm_up() => unclean,
            error = stage.collapse() => return Err(error),
        };
        for (traffic, _) in
            (0..).zip(&self.scenario.traffic).filter(|(_, it)| it.payload.narrows_expect() && unclean.is_empty())
        {
            let statuses = self.tally.borrow().recent_statuses(usize::from(traffic));
            self.feed.tell(Happening::Expected { traffic, statuses });
        }
        self.feed.tell(Happening::WarmedUp { unclean: unclean.clone() });
        if !unclean.is_empty() {
            return Ok(());
        }
        if !matches!(self.scenario.steps.first(), Some(Step { action: Action::Wait(_), .. })) {
            sleep(LEAD).await;
        }
        for (index, step) in self.scenario.steps.iter().enumerate() {
            self.progress.begin(&format!("Step {} of {}: {}", index + 1, self.scenario.steps.len(), step.action));
            self.feed.tell(Happening::StepStarted { step: index });
            let problem = self.take(step, stage).await?;
            self.feed.tell(Happening::StepEnded { step: index, problem: problem.clone() });
            if problem.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Gives the traffic groups that kept failing.
    async fn warm_up(&self) -> Vec<TrafficId> {
        wait_for(PREFLIGHT, || self.tally.borrow().started.is_some()).await;
        if self.scenario.traffic.is_empty() {
            sleep(UNSEEN_START).await;
        }
        let began = self.feed.clock.now();
        loop {
            if let Some(unclean) = self.warmed_up(began) {
                return unclean;
            }
            sleep(POLL).await;
        }
    }

    /// None while it is too early to say.
    fn warmed_up(&self, began: Micros) -> Option<Vec<TrafficId>> {
        let Scenario { traffic, warmup, .. } = self.scenario;
        let (tally, now) = (self.tally.borrow(), self.feed.clock.now());
        if tally.has_failed_login {
            return Some((0..).take(traffic.len()).collect());
        }
        let started = tally.started.unwrap_or(began);
        let hangs = |index: usize| warmup.tolerate == 0.0 && tally.troubles[index].last_hanging(started, now).is_some();
        let is_clean = |index: usize| {
            tally.is_clean(index, &traffic[index], warmup.tolerate, now)
                && !hangs(index)
                && tally.jobs.is_followed(index as TrafficId, &traffic[index])
        };
        let unclean: Vec<_> = (0..traffic.len()).filter(|&index| !is_clean(index)).collect();
        // A traffic group that has not failed may only be slow to answer.
        let is_overdue = |&index: &usize| {
            let counts = tally.traffic[index];
            let slowness = if counts.failed + counts.cut == 0 { traffic[index].timeout } else { Duration::ZERO };
            // A proxy may still be catching up with the pods that were started, or replaced, for this run.
            let is_catching_up = matches!(self.scenario.target, Target::Cluster(_))
                && warmup.timeout == Warmup::default().timeout
                && traffic[index].route.is_proxied()
                && tally.troubles[index].has_had_any(started, now);
            let limit = match (is_catching_up, counts.ok) {
                (false, _) => warmup.timeout,
                (true, 0) => REGISTRATION,
                (true, _) => PROXY_LAG,
            };
            now - began
                > tally
                    .jobs
                    .patience(index as TrafficId, &traffic[index], micros(limit))
                    .unwrap_or(micros(limit + slowness))
        };
        // A controller answers 404 by itself until it has read a new rule, which must not become expected.
        let is_routed = |index: usize| {
            traffic[index].route != Route::Ingress || tally.recent_statuses(index).into_iter().any(Expect::is_success)
        };
        let is_steady = |index: usize| {
            !traffic[index].payload.narrows_expect() || (tally.has_steady_statuses(index, now) && is_routed(index))
        };
        let is_settled = (0..traffic.len()).all(is_steady) || now - began > micros(warmup.timeout);
        let is_over = (unclean.is_empty() && is_settled) || unclean.iter().any(is_overdue);
        is_over.then(|| unclean.into_iter().map(|index| index as TrafficId).collect())
    }

    async fn take(&self, step: &Step, stage: &mut impl Stage) -> Result<Option<Problem>> {
        let problem = match &step.action {
            Action::Wait(length) => {
                sleep(*length).await;
                return Ok(None);
            }
            Action::Exec { command, directory } => {
                calls::exec(command, directory, stage.exec_environment()?, step.timeout, self.progress).await
            }
            Action::Http { method, url, headers, body } => {
                calls::http(method, url, headers, body.as_ref(), step.timeout).await
            }
            Action::Delete { .. }
            | Action::Evict { .. }
            | Action::Drain { .. }
            | Action::Rollout(_)
            | Action::Scale { .. }
            | Action::Upgrade(_)
            | Action::Rollback => None,
            Action::Await => {
                self.progress.line("Ready: traffic is flowing. Start the rollout, or stop a pod, now.");
                None
            }
        };
        if problem.is_some() {
            return Ok(problem);
        }
        let attributes = self.feed.view().staying().any(|pod| self.tally.borrow().has_reached(pod));
        match stage.step(step).await? {
            Some(problem) => Ok(Some(problem)),
            None => Ok(self.settle(step, attributes).await),
        }
    }

    /// `attributes` says whether the traffic can tell which pod it reached.
    async fn settle(&self, step: &Step, attributes: bool) -> Option<Problem> {
        let routes_to_gone = |view: &View| {
            view.endpoints.iter().filter_map(|endpoint| view.pods.get(endpoint.uid.as_ref()?)).any(|pod| pod.gone)
        };
        if timeout(ROUTING, self.feed.until(|view| !routes_to_gone(view))).await.is_err() {
            return Some(format!("a pod was still among the endpoints {ROUTING:?} after it had gone"));
        }
        let (began, rested) = (Instant::now(), self.feed.clock.now());
        let dials =
            self.scenario.traffic.iter().any(|t| t.connection == Reuse::Fresh && matches!(t.load, Load::Rate(_)));
        if attributes && dials {
            wait_for(FIRST_TRAFFIC, || self.feed.view().staying().all(|pod| self.tally.borrow().has_reached(pod)))
                .await;
        }
        let forced = matches!(step.action, Action::Delete { force: true, .. });
        // A pod deleted by force has left the API while its containers still run.
        let tail = if forced { TAIL + duration(LEAST_AFTER_SIGNAL) } else { TAIL };
        sleep(tail.saturating_sub(began.elapsed()).max(TAIL / 2)).await;
        self.outlast_proxies(rested).await;
        None
    }

    /// Goes on until no proxy sends requests where they fail or hang, so that the run shows the whole of its lag.
    async fn outlast_proxies(&self, rested: Micros) {
        let troubled = || {
            let (tally, now) = (self.tally.borrow(), self.feed.clock.now());
            let groups = (0..).zip(self.scenario.traffic.iter().zip(&tally.troubles));
            let started = tally.started.unwrap_or(rested);
            let troubled =
                groups.filter(|(_, (group, it))| group.route.is_proxied() && !it.is_over(started, rested, now));
            troubled.map(|(id, _)| id).collect::<Vec<TrafficId>>()
        };
        if troubled().is_empty() || matches!(self.scenario.target, Target::None) {
            return;
        }
        self.progress
            .line(&format!("  waiting up to {} s for requests through the proxy to settle", PROXY_LAG.as_secs()));
        wait_for(PROXY_LAG, || troubled().is_empty()).await;
        let waited = self.feed.clock.now() - rested;
        for traffic in troubled().into_iter().filter(|_| waited >= micros(PROXY_LAG)) {
            self.feed.tell(Happening::Proxied(Proxied::StillFailing { traffic, waited }));
        }
    }
}

async fn wait_for(limit: Duration, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + limit;
    while !holds() && Instant::now() < deadline {
        sleep(POLL).await;
    }
}
