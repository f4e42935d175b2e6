//! How one measure changed between two samples of terminations.

use serde::Serialize;

use super::statistics::{first_harm, interval, mean, permutation, variance};

/// For a permutation test. Several measures are tested, so each must be strict.
const CHANCE: f64 = 0.01;
/// For a harm that the baseline never did. It is the least that two terminations a side can give, and only a
/// workload that does that harm in some of its terminations can trip it by chance.
const FIRST_HARM_CHANCE: f64 = 1.0 / 16.0 + 1e-9;
/// Five a side is the fewest with which a permutation test can reach `CHANCE`. Fewer also say little
/// of the spread.
const FEWEST: usize = 5;
/// Normal quantiles: of `CHANCE`, of a 95% bound, and of four chances in five that the next comparison decides.
const Z: (f64, f64, f64) = (2.33, 1.64, 0.84);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    Count,
    Ms,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Judgement {
    #[strum(to_string = "worse")]
    Worse,
    #[strum(to_string = "cannot tell")]
    CannotTell,
    #[strum(to_string = "no worse")]
    NoWorse,
    #[strum(to_string = "better")]
    Better,
    #[strum(to_string = "not judged")]
    NotJudged,
}

/// Every figure is a mean for one termination.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub measure: String,
    pub unit: Unit,
    pub baseline: f64,
    pub candidate: f64,
    pub change: f64,
    /// At 90%. Missing if a side has one termination.
    pub interval: Option<(f64, f64)>,
    pub least_effect: f64,
    /// One-sided, in the direction of the change.
    pub p: f64,
    pub judgement: Judgement,
    /// If it cannot tell, about how many terminations each side needs.
    pub terminations_needed: Option<usize>,
}

impl Change {
    /// Neither sample may be empty, and `least_effect` is above zero.
    pub fn of(measure: impl ToString, unit: Unit, baseline: &[f64], candidate: &[f64], least_effect: f64) -> Self {
        let change = mean(candidate) - mean(baseline);
        let (low, high) = if change < 0.0 { (candidate, baseline) } else { (baseline, candidate) };
        let is_first_harm = unit == Unit::Count && harmful(low) == 0;
        let (p, chance) = match is_first_harm {
            true => (first_harm(low.len(), harmful(high), high.len()), FIRST_HARM_CHANCE),
            false => (permutation(low, high), CHANCE),
        };
        let interval = interval(baseline, candidate);
        let is_large = change.abs() >= least_effect;
        // Losses come in bursts, so a small change in their mean does not yet rule out a large one.
        let is_bounded =
            unit == Unit::Ms || harmful(candidate) == 0 || interval.is_some_and(|(_, most)| most < 2.0 * least_effect);
        let judgement = match (is_large && p <= chance, change > 0.0) {
            (true, true) => Judgement::Worse,
            (true, false) => Judgement::Better,
            (false, _) if change < least_effect && is_bounded => Judgement::NoWorse,
            (false, _) => Judgement::CannotTell,
        };
        let spread = variance(baseline) + variance(candidate);
        let by_spread = |z: f64, distance: f64| FEWEST.max((spread * ((z + Z.2) / distance).powi(2)).ceil() as usize);
        let needed = || match (change >= least_effect, is_first_harm) {
            (true, true) => until_first_harm_tells(harmful(high), high.len()),
            (true, false) => by_spread(Z.0, change),
            (false, _) => by_spread(Z.1, 2.0 * least_effect - change),
        };
        let fewer = baseline.len().min(candidate.len());
        Self {
            measure: measure.to_string(),
            unit,
            baseline: mean(baseline),
            candidate: mean(candidate),
            change,
            interval,
            least_effect,
            p,
            judgement,
            terminations_needed: (judgement == Judgement::CannotTell).then(|| needed().max(fewer + 1)),
        }
    }

    pub fn unjudged(self) -> Self {
        Self { judgement: Judgement::NotJudged, terminations_needed: None, ..self }
    }
}

fn harmful(values: &[f64]) -> usize {
    values.iter().filter(|value| **value > 0.0).count()
}

/// If the candidate goes on doing harm as often as it has. Four harmful terminations against none always tell.
fn until_first_harm_tells(harmful: usize, of: usize) -> usize {
    let side = |count: usize| (count * of).div_ceil(harmful);
    side((2..4).find(|&count| first_harm(side(count), count, side(count)) <= FIRST_HARM_CHANCE).unwrap_or(4))
}
