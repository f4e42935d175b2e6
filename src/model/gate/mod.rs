//! The language of gates: `p99{phase=hook, traffic=orders} < 300ms`.

mod parse;
mod spell;
#[cfg(test)]
mod tests;

pub use parse::unknown;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use super::{Micros, Outcome, Phase, StepFacts, StepKind};

/// What a run may have none of, unless its scenario says otherwise.
const DEFAULT_MEASURES: [Measure; 4] = [Measure::Failed, Measure::StreamsCut, Measure::Killed, Measure::Crashed];

/// It is stored and shown as it was written. Two gates are equal if they mean the same.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Gate {
    written: Option<String>,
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
    Crashed,
    HoldsDropped,
    RoutingLag,
    TerminationTime,
    GraceLeft,
    Exposures,
    WorkLost,
    WorkRepeated,
    WorkDelay,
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
    /// For `failed`: whether common clients would send the request again by themselves.
    pub retryable: Option<bool>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepName {
    /// Counted from 1.
    Number(usize),
    /// Every step of a kind, as `rollout`.
    Kind(StepKind),
}

impl StepName {
    pub fn names(&self, position: usize, step: &StepFacts) -> bool {
        match self {
            Self::Number(number) => *number == position + 1,
            Self::Kind(kind) => step.kind() == *kind,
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
    pub fn is_of_work(self) -> bool {
        matches!(self, Self::WorkLost | Self::WorkRepeated | Self::WorkDelay)
    }

    fn is_count(self) -> bool {
        matches!(
            self,
            Self::Failed
                | Self::Stalls
                | Self::StreamsCut
                | Self::Killed
                | Self::Crashed
                | Self::HoldsDropped
                | Self::Exposures
                | Self::WorkLost
                | Self::WorkRepeated
        )
    }

    fn filters(self) -> &'static [&'static str] {
        match self {
            Self::Failed => &["traffic", "phase", "outcome", "step", "retryable"],
            Self::Exposures => &[],
            Self::WorkLost | Self::WorkRepeated | Self::WorkDelay => &["traffic"],
            Self::Percentile(_) | Self::Max => &["traffic", "phase", "outcome", "step"],
            Self::Stalls => &["traffic", "phase", "step", "over"],
            Self::StreamsCut | Self::ReconnectGap => &["traffic", "phase", "step"],
            Self::Outage => &["traffic", "step"],
            Self::Killed
            | Self::Crashed
            | Self::HoldsDropped
            | Self::RoutingLag
            | Self::TerminationTime
            | Self::GraceLeft => &["step"],
        }
    }
}

impl PartialEq for Gate {
    fn eq(&self, other: &Self) -> bool {
        (self.measure, &self.filter, self.comparison, self.limit)
            == (other.measure, &other.filter, other.comparison, other.limit)
    }
}

impl Gate {
    pub fn defaults() -> Vec<Self> {
        Self::defaults_beside(&[], false)
    }

    /// The default gates whose measure none of these gates names. Traffic that `is_chosen` by draingauge stands for
    /// common clients, which hide a retryable failure.
    pub fn defaults_beside(gates: &[Self], is_chosen: bool) -> Vec<Self> {
        let gate = |measure| {
            let retryable = (is_chosen && measure == Measure::Failed).then_some(false);
            let filter = Filter { retryable, ..Filter::default() };
            Self { written: None, measure, filter, comparison: Comparison::Equal, limit: Limit::Count(0) }
        };
        DEFAULT_MEASURES.into_iter().filter(|it| gates.iter().all(|gate| gate.measure != *it)).map(gate).collect()
    }

    /// A default too, in a scenario with holds.
    pub fn on_holds() -> Self {
        let (comparison, limit) = (Comparison::Equal, Limit::Count(0));
        Self { written: None, measure: Measure::HoldsDropped, filter: Filter::default(), comparison, limit }
    }

    /// And this, in a scenario with `work`.
    pub fn on_work() -> Self {
        Self { measure: Measure::WorkLost, ..Self::on_holds() }
    }

    pub fn is_default(&self) -> bool {
        *self == Self::on_work()
            || *self == Self::on_holds()
            || [false, true].iter().any(|is_chosen| Self::defaults_beside(&[], *is_chosen).contains(self))
    }

    /// Whether these gates judge failures, and all of them leave the retryable ones out.
    pub fn excuse_retryable(gates: &[Self]) -> bool {
        let mut on_failures = gates.iter().filter(|gate| gate.measure == Measure::Failed).peekable();
        on_failures.peek().is_some() && on_failures.all(|gate| gate.filter.retryable == Some(false))
    }

    /// Makes each step's number name that step in all `rounds` rounds of `steps` steps.
    pub fn repeat(&mut self, steps: usize, rounds: usize) {
        let named = self.filter.step.clone();
        for round in 1..rounds {
            for name in &named {
                if let StepName::Number(number) = name {
                    self.filter.step.push(StepName::Number(number + round * steps));
                    self.written = None;
                }
            }
        }
    }

    /// Checks that the filter names only traffic and steps that the scenario has.
    pub fn check(&self, traffic: &[&str], steps: &[StepFacts]) -> Result<(), String> {
        if let Some(name) = self.filter.traffic.iter().find(|name| !traffic.contains(&name.as_str())) {
            return Err(parse::unknown("traffic", name, traffic));
        }
        let exists = |name: &&StepName| steps.iter().enumerate().any(|(position, step)| name.names(position, step));
        match self.filter.step.iter().find(|name| !exists(name)) {
            Some(StepName::Number(number)) => {
                Err(format!("there is no step {number}: steps count from 1, and the last is {}", steps.len()))
            }
            Some(StepName::Kind(kind)) => {
                let mut kinds: Vec<_> = steps.iter().map(StepFacts::kind).collect();
                kinds.sort_unstable();
                kinds.dedup();
                Err(parse::unknown("step of this scenario", &kind.to_string(), &kinds))
            }
            None => Ok(()),
        }
    }
}
