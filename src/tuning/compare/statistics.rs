//! Tests and intervals for two small samples. Every test is one-sided: is the second sample the larger?

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};
use statrs::function::factorial::binomial;

/// Up to this many ways of splitting the values are all tried; beyond it, this many are drawn.
const SPLITS: usize = 20_000;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Zero for a single value.
pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64
}

/// Welch's 90% interval for the second mean less the first, so that each end is a 95% bound.
pub fn interval(first: &[f64], second: &[f64]) -> Option<(f64, f64)> {
    if first.len() < 2 || second.len() < 2 {
        return None;
    }
    let change = mean(second) - mean(first);
    let parts = [first, second].map(|values| (variance(values) / values.len() as f64, values.len() as f64 - 1.0));
    let squared_error = parts[0].0 + parts[1].0;
    if squared_error == 0.0 {
        return Some((change, change));
    }
    let freedom = squared_error.powi(2) / parts.iter().map(|(part, freedom)| part * part / freedom).sum::<f64>();
    let reach = StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.95) * squared_error.sqrt();
    Some((change - reach, change + reach))
}

/// The share of the ways to split all the values in which the second sample is at least as large as it was.
pub fn permutation(first: &[f64], second: &[f64]) -> f64 {
    let mut values = [first, second].concat();
    // Sums that differ only by the order of their terms are equal.
    let reached = second.iter().sum::<f64>() - 1e-9 * values.iter().map(|value| value.abs()).sum::<f64>();
    let ways = binomial(values.len() as u64, second.len() as u64);
    if ways <= SPLITS as f64 {
        return reaching(&values, second.len(), reached) as f64 / ways.round();
    }
    // Seeded, so that the same results always compare alike.
    let mut random = fastrand::Rng::with_seed(0);
    let reaches = |_: &usize| {
        for place in 0..second.len() {
            let other = random.usize(place..values.len());
            values.swap(place, other);
        }
        values[..second.len()].iter().sum::<f64>() >= reached
    };
    ((0..SPLITS).filter(reaches).count() + 1) as f64 / (SPLITS + 1) as f64
}

/// How many sets of `size` values add up to at least `sum`.
fn reaching(values: &[f64], size: usize, sum: f64) -> usize {
    match size {
        0 => usize::from(sum <= 0.0),
        _ => (0..=values.len() - size).map(|at| reaching(&values[at + 1..], size - 1, sum - values[at])).sum(),
    }
}

/// The chance that `clean` terminations do no harm and at least `harmful` of `of` others do, if all do harm at one
/// rate, taken at the rate that makes it likeliest: an unconditional exact test.
pub fn first_harm(clean: usize, harmful: usize, of: usize) -> f64 {
    let chance = |rate: f64| {
        let at_least = Binomial::new(rate, of as u64).expect("a rate is from 0 to 1");
        (1.0 - rate).powf(clean as f64) * harmful.checked_sub(1).map_or(1.0, |fewer| at_least.sf(fewer as u64))
    };
    // Both factors are log-concave, so there is one peak.
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..50 {
        let third = (high - low) / 3.0;
        if chance(low + third) < chance(high - third) { low += third } else { high -= third }
    }
    chance(f64::midpoint(low, high))
}

/// The expected figures are SciPy's. docs/ci.md names the calls.
#[cfg(test)]
mod tests {
    use super::*;

    const BURSTY: [f64; 6] = [0.0, 41.0, 3.0, 0.0, 57.0, 12.0];
    const BURSTIER: [f64; 6] = [88.0, 41.0, 0.0, 102.0, 64.0, 95.0];
    const QUICK: [f64; 4] = [3.31, 3.87, 3.42, 3.60];
    const SLOW: [f64; 7] = [5.12, 4.90, 6.75, 5.33, 3.80, 5.01, 4.44];

    fn assert_near(found: f64, expected: f64, within: f64) {
        assert!((found - expected).abs() <= within, "{found} is not within {within} of {expected}");
    }

    #[test]
    fn intervals_agree_with_scipy() {
        let many = [BURSTY.repeat(200), BURSTIER.repeat(200)];
        let cases: [(&[f64], &[f64], f64, f64); 4] = [
            (&many[0], &many[1], 44.17339, 48.15995),
            (&BURSTY, &BURSTIER, 11.48961, 80.84372),
            (&QUICK, &SLOW, 0.81605, 2.18395),
            (&[0.0, 0.0], &[19.0, 35.0], -23.51001, 77.51001),
        ];
        for (first, second, low, high) in cases {
            let found = interval(first, second).unwrap();
            assert_near(found.0, low, 1e-5);
            assert_near(found.1, high, 1e-5);
        }
    }

    #[test]
    fn one_value_gives_no_interval() {
        assert_eq!(interval(&[1.0], &SLOW), None);
    }

    #[test]
    fn exact_permutation_tests_agree_with_scipy() {
        assert_near(permutation(&BURSTY, &BURSTIER), 0.0248917749, 1e-9);
        assert_near(permutation(&BURSTIER, &BURSTY), 0.9816017316, 1e-9);
        assert_near(permutation(&QUICK, &SLOW), 0.0060606061, 1e-9);
    }

    #[test]
    fn a_drawn_permutation_test_is_near_scipys_exact_one() {
        let (first, second) = ([&BURSTY[..], &QUICK].concat(), [&BURSTIER[..], &SLOW[..4]].concat());
        assert_near(permutation(&first, &second), 0.0336714369, 0.004);
    }

    #[test]
    fn the_test_of_a_first_harm_agrees_with_barnards_in_scipy() {
        assert_near(first_harm(2, 2, 2), 0.0625000, 1e-6);
        assert_near(first_harm(3, 3, 3), 0.0156250, 1e-6);
        assert_near(first_harm(6, 6, 6), 0.0002441, 1e-6);
    }

    #[test]
    fn the_test_of_a_first_harm_agrees_with_scipys_binomial_at_its_worst_rate() {
        assert_near(first_harm(6, 2, 6), 0.0904459, 1e-6);
        assert_near(first_harm(2, 5, 9), 0.1266819, 1e-6);
        assert_near(first_harm(2000, 4, 3000), 0.0477533, 1e-6);
    }
}
