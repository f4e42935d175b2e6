//! The language of gates: `p99{phase=hook, traffic=orders} < 300ms`.

mod parse;
mod rounds;
#[cfg(test)]
mod tests;

pub use parse::unknown;
pub use rounds::in_every_round;
use strum::{Display, EnumIter};

use super::{Micros, Outcome, Phase};

pub const DEFAULT_GATES: [&str; 3] = ["failed == 0", "streamsCut == 0", "killed == 0"];

#[derive(Debug, Clone, PartialEq)]
pub struct Gate {
    pub measure: Measure,
    pub filter: Filter,
    pub comparison: Comparison,
    pub limit: Limit,
}

#[derive(Debug, Clone, Copy, PartialEq, Display, EnumIter)]
#[strum(serialize_all = "camelCase")]
pub enum Measure {
    Failed,
    /// From 0 to 100.
    #[strum(to_string = "p{0}")]
    Percentile(f64),
    Max,
    Stalls,
    Outage,
    StreamsCut,
    ReconnectGap,
    Killed,
    RoutingLag,
    TerminationTime,
    GraceLeft,
}

/// A record must match one value of each list that is not empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    pub traffic: Vec<String>,
    pub phase: Vec<Phase>,
    pub outcome: Vec<Outcome>,
    pub step: Vec<StepName>,
    /// For `stalls`: the latency above which a successful request is one.
    pub over: Option<Micros>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepName {
    /// Counted from 1.
    Number(usize),
    /// Every step of a kind, as `rollout`.
    Kind(String),
}

impl StepName {
    /// `label` is the step in a few words, its kind first.
    pub fn names(&self, position: usize, label: &str) -> bool {
        match self {
            Self::Number(number) => *number == position + 1,
            Self::Kind(kind) => label.split(' ').next() == Some(kind),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumIter)]
pub enum Comparison {
    #[strum(to_string = "==")]
    Equal,
    #[strum(to_string = "<=")]
    AtMost,
    #[strum(to_string = ">=")]
    AtLeast,
    #[strum(to_string = "<")]
    Below,
    #[strum(to_string = ">")]
    Above,
}

impl Comparison {
    pub fn holds(self, value: f64, limit: f64) -> bool {
        match self {
            Self::Equal => value == limit,
            Self::AtMost => value <= limit,
            Self::AtLeast => value >= limit,
            Self::Below => value < limit,
            Self::Above => value > limit,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    Count(u64),
    Percent(f64),
    Time(Micros),
}

impl Measure {
    fn is_count(self) -> bool {
        matches!(self, Self::Failed | Self::Stalls | Self::StreamsCut | Self::Killed)
    }

    fn filters(self) -> &'static [&'static str] {
        match self {
            Self::Failed | Self::Percentile(_) | Self::Max => &["traffic", "phase", "outcome", "step"],
            Self::Stalls => &["traffic", "phase", "step", "over"],
            Self::StreamsCut | Self::ReconnectGap => &["traffic", "phase", "step"],
            Self::Outage => &["traffic", "step"],
            Self::Killed | Self::RoutingLag | Self::TerminationTime | Self::GraceLeft => &["step"],
        }
    }
}

impl Gate {
    /// Checks that the filter names only traffic and steps that the scenario has. A step is given by its label.
    pub fn check(&self, traffic: &[&str], steps: &[String]) -> Result<(), String> {
        if let Some(name) = self.filter.traffic.iter().find(|name| !traffic.contains(&name.as_str())) {
            return Err(parse::unknown("traffic", name, traffic));
        }
        let exists = |name: &&StepName| steps.iter().enumerate().any(|(position, label)| name.names(position, label));
        match self.filter.step.iter().find(|name| !exists(name)) {
            Some(StepName::Number(number)) => {
                Err(format!("there is no step {number}: steps count from 1, and the last is {}", steps.len()))
            }
            Some(StepName::Kind(kind)) => {
                let mut kinds: Vec<_> = steps.iter().filter_map(|label| label.split(' ').next()).collect();
                kinds.sort_unstable();
                kinds.dedup();
                Err(parse::unknown("step", kind, &kinds))
            }
            None => Ok(()),
        }
    }
}
