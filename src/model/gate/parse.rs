//! From the text of a gate to its meaning, or to a message that says how to mend it.

use std::fmt::Display;
use std::str::FromStr;

use strum::IntoEnumIterator;

use super::{Comparison, Filter, Gate, Limit, Measure, StepName};
use crate::model::quantity::{number, timespan};
use crate::model::suggest::advice;
use crate::model::{Micros, Outcome, SECOND};

const SHAPE: &str = "a gate reads like `failed == 0` or `p99{phase=hook} < 300ms`";

impl FromStr for Gate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let end = text.find(|c: char| c.is_whitespace() || "{<>=!".contains(c)).unwrap_or(text.len());
        let (name, rest) = text.split_at(end);
        let measure = measure(name)?;
        let (filter, rest) = match rest.trim_start().strip_prefix('{') {
            Some(inside) => {
                let (inside, rest) = inside.split_once('}').ok_or("the `{` of the filter has no `}`")?;
                (filter(measure, inside)?, rest)
            }
            None => (Filter::default(), rest),
        };
        let rest = rest.trim_start();
        let (comparison, rest) = Comparison::iter()
            .find_map(|comparison| Some((comparison, rest.strip_prefix(&comparison.to_string())?)))
            .ok_or_else(|| format!("expected one of ==, <, <=, > and >= after `{name}`: {SHAPE}"))?;
        let gate =
            Self { written: Some(text.to_owned()), measure, filter, comparison, limit: limit(measure, rest.trim())? };
        can_go_either_way(&gate)?;
        Ok(gate)
    }
}

impl TryFrom<String> for Gate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

fn measure(name: &str) -> Result<Measure, String> {
    if name.is_empty() {
        return Err(format!("the gate names nothing to measure: {SHAPE}"));
    }
    if let Some((digits, percentile)) = name.strip_prefix(['p', 'P']).and_then(|digits| Some((digits, number(digits)?)))
    {
        return match percentile {
            0.0 => Err(format!("`{name}` is no percentile: use one above 0, as `p50`")),
            ..=100.0 => Ok(Measure::Percentile(percentile)),
            _ if digits.starts_with("99") && !digits.contains('.') => {
                Err(format!("`{name}` is above 100: did you mean `p99.{}`?", &digits[2..]))
            }
            _ => Err(format!("`{name}` is above 100: use a percentile such as `p99` or `p99.9`")),
        };
    }
    let named = || {
        Measure::iter().map(|measure| match measure {
            Measure::Percentile(_) => Measure::Percentile(99.0),
            other => other,
        })
    };
    named()
        .find(|measure| measure.to_string().eq_ignore_ascii_case(name))
        .ok_or_else(|| unknown("measure", name, &named().collect::<Vec<_>>()))
}

fn filter(measure: Measure, text: &str) -> Result<Filter, String> {
    let mut filter = Filter::default();
    let mut seen = Vec::new();
    for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        let (key, values) = part.split_once('=').ok_or_else(|| {
            format!("`{part}` in the filter has no `=`: write `phase=hook`, or `phase=hook|draining` for several")
        })?;
        let key = key.trim();
        if measure.filters().is_empty() {
            return Err(format!("`{measure}` takes no filter: leave out the braces"));
        }
        if !measure.filters().contains(&key) {
            return Err(unknown(&format!("filter of `{measure}`"), key, measure.filters()));
        }
        if seen.contains(&key) {
            return Err(format!("`{key}` is in the filter twice: write `{key}=a|b` for several values"));
        }
        seen.push(key);
        for value in values.split('|').map(|value| value.trim().trim_matches(['"', '\''])) {
            match key {
                _ if value.is_empty() => return Err(format!("`{key}` in the filter has no value")),
                "traffic" => filter.traffic.push(value.to_string()),
                "phase" => filter.phase.push(word("phase", value)?),
                "outcome" => filter.outcome.push(outcome(measure, value)?),
                "step" => filter.step.push(match value.parse() {
                    Ok(number) => StepName::Number(number),
                    Err(_) => StepName::Kind(word("step", value)?),
                }),
                "retryable" => match (filter.retryable, value.to_lowercase().parse()) {
                    (None, Ok(is_retryable)) => filter.retryable = Some(is_retryable),
                    _ => return Err("`retryable` is either `true` or `false`".into()),
                },
                _ if filter.over.is_some() => return Err("`over` takes one time".into()),
                _ => filter.over = Some(time(value)?),
            }
        }
    }
    Ok(filter)
}

fn outcome(measure: Measure, value: &str) -> Result<Outcome, String> {
    match word("outcome", value)? {
        Outcome::Unsent => Err("`unsent` is the generator's own fault, and already makes a run inconclusive".into()),
        Outcome::Ok if measure == Measure::Failed => {
            Err("`ok` is no failure: name one such as `outcome=refused`, or leave the outcome out".into())
        }
        outcome => Ok(outcome),
    }
}

fn word<T: FromStr + IntoEnumIterator + Display>(what: &str, value: &str) -> Result<T, String> {
    value.parse().map_err(|_| unknown(what, value, &T::iter().collect::<Vec<_>>()))
}

fn limit(measure: Measure, text: &str) -> Result<Limit, String> {
    if text.is_empty() {
        return Err(format!("the gate has no limit: {SHAPE}"));
    }
    if !measure.is_count() {
        return time(text).map(Limit::Time);
    }
    match text.strip_suffix('%') {
        Some(_) if measure == Measure::Exposures => Err("`exposures` is compared with a whole number, as `0`".into()),
        Some(share) => number(share.trim_end())
            .filter(|percent| *percent <= 100.0)
            .map(Limit::Percent)
            .ok_or_else(|| format!("`{text}` is no share from 0% to 100%")),
        None => text.parse().map(Limit::Count).map_err(|_| {
            format!("`{measure}` is compared with a whole number or a share, as `0` or `0.1%`, not with `{text}`")
        }),
    }
}

fn time(text: &str) -> Result<Micros, String> {
    match (timespan(text), number(text)) {
        (Some(seconds), _) | (None, Some(seconds @ 0.0)) => Ok((seconds * SECOND as f64).round() as Micros),
        (None, Some(_)) => Err(format!("`{text}` has no unit: write `{text}ms` or `{text}s`")),
        (None, None) => Err(format!("`{text}` is no time: write one as `300ms`, `1.5s` or `1m30s`")),
    }
}

/// A gate that no run can break would pass everything in silence.
fn can_go_either_way(gate: &Gate) -> Result<(), String> {
    let is_zero = matches!(gate.limit, Limit::Count(0) | Limit::Time(0) | Limit::Percent(0.0));
    let is_whole = gate.limit == Limit::Percent(100.0);
    let measure = gate.measure;
    match gate.comparison {
        Comparison::AtLeast if is_zero => {
            Err(format!("`{measure}` is never below 0, so this gate cannot fail: use `>`, or a higher limit"))
        }
        Comparison::Below if is_zero => Err(format!("`{measure}` is never below 0: did you mean `== 0`?")),
        Comparison::AtMost | Comparison::Above if is_whole => {
            Err(format!("`{measure}` is never above 100%: use a lower limit"))
        }
        Comparison::Equal if !is_zero && !measure.is_count() => {
            Err(format!("`{measure}` will not meet a time exactly: use `<` or `>`"))
        }
        _ => Ok(()),
    }
}

/// The message for a word that is not among the known ones, with the nearest if one is near.
pub fn unknown(what: &str, given: &str, known: &[impl Display]) -> String {
    let known: Vec<String> = known.iter().map(ToString::to_string).collect();
    format!("`{given}` is no {what}: {}", advice(given, &known))
}
