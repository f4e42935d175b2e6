//! A gate as text again.

use std::fmt::{self, Display};

use super::{Filter, Gate, Limit, StepName};
use crate::model::{Micros, SECOND, milliseconds, seconds};

impl Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { written, measure, filter, comparison, limit } = self;
        match written {
            Some(text) => f.write_str(text),
            None => write!(f, "{measure}{filter} {comparison} {limit}"),
        }
    }
}

impl From<Gate> for String {
    fn from(gate: Gate) -> Self {
        gate.to_string()
    }
}

impl Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { traffic, phase, outcome, step, over, retryable } = self;
        let parts = [
            part("traffic", traffic),
            part("phase", phase),
            part("outcome", outcome),
            part("step", step),
            part("over", over.map(time).as_slice()),
            part("retryable", retryable.as_slice()),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() { Ok(()) } else { write!(f, "{{{}}}", parts.join(", ")) }
    }
}

fn part(key: &str, values: &[impl Display]) -> Option<String> {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    (!values.is_empty()).then(|| format!("{key}={}", values.join("|")))
}

impl Display for StepName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Kind(kind) => write!(f, "{kind}"),
        }
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Time(length) => f.write_str(&time(*length)),
        }
    }
}

fn time(length: Micros) -> String {
    if length < SECOND { format!("{}ms", milliseconds(length)) } else { format!("{}s", seconds(length)) }
}
