//! A gate for steps that are taken more than once.

use super::{Gate, StepName};

/// The text of a gate in which a step's number names that step in each of `rounds` rounds of `steps` steps.
pub fn in_every_round(gate: &str, steps: usize, rounds: usize) -> String {
    let named = gate.parse::<Gate>().map(|gate| gate.filter.step).unwrap_or_default();
    let in_round = |round: usize| {
        named.iter().filter_map(move |name| match name {
            StepName::Number(number) => Some(format!("|{}", number + round * steps)),
            StepName::Kind(_) => None,
        })
    };
    let later: String = (1..rounds).flat_map(in_round).collect();
    let Some((measure, rest)) = gate.split_once('{') else { return gate.to_owned() };
    let Some((filter, limit)) = rest.split_once('}') else { return gate.to_owned() };
    let widened = |part: &str| match part.split_once('=') {
        Some((key, _)) if key.trim() == "step" && !later.is_empty() => part.trim_end().to_owned() + &later,
        _ => part.to_owned(),
    };
    let parts: Vec<_> = filter.split(',').map(widened).collect();
    format!("{measure}{{{}}}{limit}", parts.join(","))
}
