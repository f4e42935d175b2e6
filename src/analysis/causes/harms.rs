//! What a finding counts, and the facts that it quotes of each harm.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::events::PodId;
use crate::analysis::inference::{Loss, Lost};
use crate::history::{StreamEnd, TrafficId};
use crate::model::{Micros, Outcome, Phase};

/// Each harm of a run is counted in exactly one finding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Harms {
    pub failed: u64,
    pub cut: u64,
    pub killed: u64,
    pub crashed: u64,
    pub blocked_steps: u64,
    /// Pods that dropped all their holds.
    pub holds_dropped: u64,
    /// Successful requests that were over the limit of a broken gate on latency.
    pub slow: u64,
    pub jobs_lost: u64,
    pub jobs_repeated: u64,
}

impl Harms {
    pub fn total(self) -> u64 {
        self.failed
            + self.cut
            + self.killed
            + self.crashed
            + self.blocked_steps
            + self.holds_dropped
            + self.slow
            + self.jobs_lost
            + self.jobs_repeated
    }
}

impl std::ops::AddAssign for Harms {
    fn add_assign(
        &mut self,
        Self { failed, cut, killed, crashed, blocked_steps, holds_dropped, slow, jobs_lost, jobs_repeated }: Self,
    ) {
        self.failed += failed;
        self.cut += cut;
        self.killed += killed;
        self.crashed += crashed;
        self.blocked_steps += blocked_steps;
        self.holds_dropped += holds_dropped;
        self.slow += slow;
        self.jobs_lost += jobs_lost;
        self.jobs_repeated += jobs_repeated;
    }
}

/// What a server said as it failed a request or ended a stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    Http(u16),
    Grpc(u16),
    Close(u16),
    WrongBody,
}

impl Code {
    /// Whether a server says it to a client that is not logged in.
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Http(401 | 403 | 302 | 303) | Self::Grpc(7 | 16))
    }

    pub fn of(loss: &Loss) -> Option<Self> {
        match loss.how {
            Lost::Failed(Outcome::Status) | Lost::Cut(StreamEnd::Status) => Some(match loss.status? {
                status @ ..100 => Self::Grpc(status),
                status @ 100..1000 => Self::Http(status),
                code => Self::Close(code),
            }),
            Lost::Failed(Outcome::Body) | Lost::Cut(StreamEnd::Body) => Some(Self::WrongBody),
            Lost::Failed(_) | Lost::Cut(_) => None,
        }
    }
}

/// A successful request that was over a gate's limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slowness {
    pub traffic: TrafficId,
    pub phase: Phase,
    pub sent: Micros,
    pub length: Micros,
    pub limit: Micros,
    /// Whether its connect had to be tried again.
    pub is_connect: bool,
    /// Whether a proxy tried a stopped pod first.
    pub is_retried: bool,
}

/// By pod and traffic group, how many there were, and the slowest.
pub type SlowRequests = BTreeMap<(Option<PodId>, TrafficId), (u64, Slowness)>;
