//! No pods at all: traffic goes to URLs from this host, and is only measured.

use super::{Feed, Problem, Stage};
use crate::error::Result;
use crate::history::StageFacts;
use crate::scenario::{Action, Step, Traffic};
use crate::traffic::{self, Destination, Handle, Plan, Share};

pub struct NoStage {
    feed: Feed,
}

impl NoStage {
    pub fn new(feed: Feed) -> Self {
        Self { feed }
    }
}

impl Stage for NoStage {
    async fn prepare(&mut self) -> Result<StageFacts> {
        Ok(StageFacts::None)
    }

    async fn start_traffic(&mut self, traffic: &[Traffic]) -> Result<Handle> {
        let plan = Plan {
            traffic: traffic.to_vec(),
            destination: Destination::default(),
            endpoints: Vec::new(),
            conntrack: false,
            share: Share::WHOLE,
        };
        traffic::spawn(plan, self.feed.clock)
    }

    async fn step(&mut self, step: &Step) -> Result<Option<Problem>> {
        Ok(match step.action {
            Action::Wait(_) | Action::Exec { .. } | Action::Http { .. } => None,
            Action::Delete { .. }
            | Action::Evict { .. }
            | Action::Drain { .. }
            | Action::Rollout(_)
            | Action::Scale { .. }
            | Action::Upgrade(_)
            | Action::Rollback
            | Action::Await => Some("there are no pods to stop. Give the scenario a `target`".into()),
        })
    }

    async fn restore(&mut self) -> Result<()> {
        Ok(())
    }
}
