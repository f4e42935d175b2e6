//! Replicas that are processes on this host, stopped as the kubelet would stop them.

mod advice;
mod launch;
mod ports;
mod probe;
mod processes;
pub mod reaper;
mod reaper_client;
mod replica;
mod stop;
mod tail;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::launch::Launcher;
use self::ports::Ports;
use self::replica::{CONTAINER, Replica, Shared};
use super::{Feed, Log, Milestones, Problem, Stage};
use crate::error::{Error, Result};
use crate::history::{Disruption, StageFacts};
use crate::model::micros;
use crate::output;
use crate::scenario::{Action, Local, Pick, Rollout, Scenario, Step, Traffic};
use crate::traffic::{Destination, Handle, Plan, Share};

/// How long a start may take before the user is told what it waits for.
const PATIENCE: Duration = Duration::from_secs(4);

pub struct LocalStage {
    target: Local,
    feed: Feed,
    keeps_logs: bool,
    /// A worker is given no endpoint, so nothing probes its port.
    has_port: bool,
    milestones: Option<Milestones>,
    ports: Ports,
    /// Set by `prepare`.
    shared: Option<Arc<Shared>>,
    /// Those that no step has stopped, oldest first.
    replicas: Vec<Replica>,
    started: u32,
    revision: u32,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl LocalStage {
    pub fn new(scenario: &Scenario, target: Local, feed: Feed) -> Self {
        Self {
            target,
            milestones: Milestones::of(&scenario.traffic, &feed),
            feed,
            keeps_logs: scenario.logs != Some(false),
            has_port: scenario.needs_port(),
            ports: Ports::new(),
            shared: None,
            replicas: Vec::new(),
            started: 0,
            revision: 1,
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }

    fn start_replica(&mut self) -> Result<Replica> {
        let shared = self.shared.clone().ok_or_else(|| Error::Harness("the local stage is not prepared".into()))?;
        self.started += 1;
        let name = format!("replica-{}", self.started);
        let log = Log::create(&name)?;
        if self.keeps_logs {
            self.feed.logs.keep_replica(&name, CONTAINER, log.clone());
        }
        let (replica, lifecycle) =
            Replica::start(shared, name, self.ports.take()?, self.revision, log, self.closing.clone())?;
        self.tasks.spawn(lifecycle);
        self.replicas.push(replica.clone());
        Ok(replica)
    }

    async fn add(&mut self, count: usize) -> Result<()> {
        let new = (0..count).map(|_| self.start_replica()).collect::<Result<Vec<_>>>()?;
        try_join_all(new.iter().map(Replica::ready)).await.map(drop)
    }

    async fn start_up(&mut self) -> Result<()> {
        let notice = format!(
            "Still waiting for the program to {}, for up to {}s",
            if self.target.ready_log.is_some() { "print that it is ready" } else { "be ready on its $PORT" },
            self.target.ready_timeout.as_secs_f64()
        );
        let mut starting = pin!(self.add(self.target.replicas as usize));
        match tokio::time::timeout(PATIENCE, &mut starting).await {
            Ok(started) => started,
            Err(_) => {
                output::tell(&notice);
                starting.await
            }
        }
    }

    fn pick(&mut self, pick: &Pick) -> Result<Vec<Replica>> {
        let range = match pick {
            Pick::Count(count) => Some(0..*count as usize).filter(|range| range.end <= self.replicas.len()),
            Pick::Pod(name) => self.replicas.iter().position(|replica| replica.name == *name).map(|at| at..at + 1),
        };
        let names = self.replicas.iter().map(|replica| replica.name.as_str()).collect::<Vec<_>>().join(", ");
        let range = range.ok_or_else(|| Error::Input(format!("cannot stop {pick}: the replicas are [{names}]")))?;
        Ok(self.replicas.drain(range).collect())
    }

    /// As a ReplicaSet does, starts the replacements without waiting for the old replicas to end.
    async fn replace(&mut self, pick: &Pick, how: Disruption, grace: Option<Duration>) -> Result<()> {
        let old = self.pick(pick)?;
        old.iter().for_each(|replica| replica.delete(how, grace.unwrap_or(self.target.grace)));
        self.add(old.len()).await?;
        all_gone(&old).await
    }

    /// `maxSurge: 1` and `maxUnavailable: 0`. A Deployment does not count terminating pods, so the stops overlap.
    async fn roll_out(&mut self) -> Result<()> {
        self.revision += 1;
        let mut old = Vec::new();
        for _ in 0..self.replicas.len() {
            self.add(1).await?;
            let replica = self.replicas.remove(0);
            replica.delete(Disruption::Delete, self.target.grace);
            old.push(replica);
        }
        all_gone(&old).await
    }

    /// As a ReplicaSet does, stops the newest replicas first.
    async fn scale(&mut self, replicas: usize) -> Result<()> {
        self.add(replicas.saturating_sub(self.replicas.len())).await?;
        let surplus = self.replicas.split_off(replicas);
        surplus.iter().for_each(|replica| replica.delete(Disruption::Delete, self.target.grace));
        all_gone(&surplus).await
    }

    async fn act(&mut self, action: &Action) -> Result<()> {
        match action {
            Action::Wait(_) | Action::Exec { .. } | Action::Http { .. } => Ok(()),
            Action::Delete { pick, force: true, .. } => {
                self.replace(pick, Disruption::ForceDelete, Some(Duration::ZERO)).await
            }
            Action::Delete { pick, grace, .. } => self.replace(pick, Disruption::Delete, *grace).await,
            Action::Rollout(Rollout::Restart) => self.roll_out().await,
            Action::Scale { replicas } => self.scale(*replicas as usize).await,
            Action::Evict { .. }
            | Action::Drain { .. }
            | Action::Rollout(_)
            | Action::Upgrade(_)
            | Action::Rollback
            | Action::Await => {
                Err(Error::Input(format!("`{action}` needs a cluster: use delete, scale or a plain rollout")))
            }
        }
    }
}

async fn all_gone(replicas: &[Replica]) -> Result<()> {
    try_join_all(replicas.iter().map(Replica::gone)).await.map(drop)
}

impl Stage for LocalStage {
    async fn prepare(&mut self) -> Result<StageFacts> {
        let launcher = Launcher::new(&self.target).await?;
        self.shared = Some(Arc::new(Shared::new(
            self.target.clone(),
            self.feed.clone(),
            launcher,
            self.has_port,
            self.milestones.clone(),
        )?));
        self.start_up().await?;
        Ok(StageFacts::Local {
            command: launch::shown(&self.target.command),
            routing_lag: micros(self.target.routing_lag),
            stop_signal: Some(self.target.stop_signal.clone()),
        })
    }

    async fn start_traffic(&mut self, traffic: &[Traffic]) -> Result<Handle> {
        let plan = Plan {
            traffic: traffic.to_vec(),
            destination: Destination { host: "localhost".into(), port: 80, ..Destination::default() },
            endpoints: self.feed.view().endpoints.clone(),
            conntrack: false,
            share: Share::WHOLE,
        };
        crate::traffic::spawn(plan, self.feed.clock)
    }

    async fn step(&mut self, step: &Step) -> Result<Option<Problem>> {
        // With no timeout a step still ends: each start has `readyTimeout`, and each stop ends in SIGKILL.
        let limit = step.timeout.unwrap_or(Duration::MAX);
        match tokio::time::timeout(limit, self.act(&step.action)).await {
            Ok(Ok(())) => Ok(None),
            Ok(Err(Error::Input(problem))) => Ok(Some(problem)),
            Ok(Err(error)) => Err(error),
            Err(_) => Ok(Some(format!(
                "replicas were still starting or stopping after {}s: raise the step's timeout",
                limit.as_secs_f64()
            ))),
        }
    }

    async fn collapse(&self) -> Error {
        let ends = join_all(self.replicas.iter().map(Replica::gone)).await;
        match ends.into_iter().find_map(Result::err) {
            Some(Error::Input(first)) => Error::Input(format!("every replica has exited. {first}")),
            first => first.unwrap_or(Error::Interrupted),
        }
    }

    async fn restore(&mut self) -> Result<()> {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        Ok(())
    }
}
