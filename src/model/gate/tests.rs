use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use strum::IntoEnumIterator;

use super::*;
use crate::model::{MILLISECOND, SECOND};

fn error(text: &str) -> String {
    text.parse::<Gate>().unwrap_err()
}

#[test]
fn a_gate_has_a_measure_a_filter_a_comparison_and_a_limit() {
    let filter = Filter {
        traffic: vec!["orders".into()],
        phase: vec![Phase::Hook, Phase::Draining],
        step: vec![StepName::Number(2), StepName::Kind(StepKind::Evict)],
        ..Filter::default()
    };
    let limit = Limit::Time(300 * MILLISECOND);
    assert_eq!(
        "p99.9{phase=hook|draining, traffic=\"orders\", step=2|evict} < 0.3s".parse(),
        Ok(Gate { written: None, measure: Measure::Percentile(99.9), filter, comparison: Comparison::Below, limit })
    );
}

#[test]
fn a_default_gate_gives_way_only_to_a_gate_on_its_measure() {
    let beside = |text: &str| {
        Vec::from_iter(Gate::defaults_beside(&[text.parse().unwrap()], false).into_iter().map(String::from))
    };
    assert_eq!(beside("p99 < 300ms"), ["failed == 0", "streamsCut == 0", "killed == 0", "crashed == 0"]);
    assert_eq!(beside("failed < 1%"), ["streamsCut == 0", "killed == 0", "crashed == 0"]);
}

#[test]
fn a_mistake_gets_a_message_that_says_how_to_mend_it() {
    for (text, expected) in [
        ("faild == 0", "did you mean `failed`?"),
        ("streams_cut == 0", "did you mean `streamsCut`?"),
        ("p999 < 1s", "did you mean `p99.9`?"),
        ("p99 < 300", "write `300ms` or `300s`"),
        ("p99 < 5%", "is no time"),
        ("p99{phase=drain} < 1s", "did you mean `draining`?"),
        ("p99{phase=hook, draining} < 1s", "`phase=hook|draining` for several"),
        ("p99{phase=hook, phase=gone} < 1s", "twice"),
        ("p99{phase=hook < 1s", "has no `}`"),
        ("killed{traffic=web} == 0", "`traffic` is no filter of `killed`: use `step`"),
        ("failed = 0", "expected one of =="),
        ("failed < 0.5", "a whole number or a share"),
        ("failed < 101%", "from 0% to 100%"),
        ("failed ==", "has no limit"),
        ("max < NaN", "is no time"),
        ("", "names nothing"),
    ] {
        assert!(error(text).contains(expected), "{text}: {}", error(text));
    }
}

#[test]
fn a_gate_that_could_never_fail_is_refused() {
    assert!(error("graceLeft >= 0s").contains("cannot fail"));
    assert!(error("failed <= 100%").contains("never above"));
    assert!(error("failed{outcome=ok} == 0").contains("no failure"));
    assert!(error("failed{outcome=unsent} == 0").contains("generator's own fault"));
}

#[test]
fn a_filter_must_name_traffic_and_steps_that_the_scenario_has() {
    let steps = [StepFacts::Wait(2 * SECOND), StepFacts::Restart];
    let check = |text: &str| text.parse::<Gate>().unwrap().check(&["orders"], &steps);
    assert_eq!(check("failed{traffic=orders, step=2|wait} == 0"), Ok(()));
    assert_eq!(check("failed{traffic=order} == 0").unwrap_err(), "`order` is no traffic: did you mean `orders`?");
    assert!(check("failed{step=0} == 0").unwrap_err().contains("count from 1"));
    assert_eq!(
        check("killed{step=evict} == 0").unwrap_err(),
        "`evict` is no step of this scenario: use `rollout` or `wait`"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_gate_means_the_same_however_it_is_spaced(
        tenths in 1..=1000_u32,
        phase in subsequence(Phase::iter().collect::<Vec<_>>(), 1..4),
        traffic in "[a-z][a-z0-9_.-]{0,8}",
        comparison in select(vec![Comparison::Below, Comparison::AtMost, Comparison::Above, Comparison::AtLeast]),
        count in 1..100_000_i64,
        (unit, length) in select(vec![("us", 1), ("ms", MILLISECOND), ("s", SECOND)]),
        s in "[ \t]{0,2}",
    ) {
        let percentile = f64::from(tenths) / 10.0;
        let phases = phase.iter().map(ToString::to_string).collect::<Vec<_>>().join(&format!("{s}|{s}"));
        let filter = format!("{{{s}phase{s}={s}{phases},{s}traffic={traffic}{s}}}");
        let text = format!("{s}p{percentile}{s}{filter}{s}{comparison}{s}{count}{s}{unit}{s}");
        let filter = Filter { traffic: vec![traffic], phase, ..Filter::default() };
        let limit = Limit::Time(count * length);
        let gate = Gate { written: None, measure: Measure::Percentile(percentile), filter, comparison, limit };
        prop_assert_eq!(text.parse(), Ok(gate.clone()));
        prop_assert_eq!(gate.to_string().parse(), Ok(gate));
    }

    #[test]
    fn damaged_text_is_refused_or_keeps_a_limit_of_the_right_kind(
        text in select(vec!["p99{phase=hook, step=1} < 300ms", "stalls{over=1s} <= 0.5%", "killed == 0"]),
        position in 0..11_usize,
        noise in "[{}=<>|,%.9pµé\\PC]{0,3}",
    ) {
        match format!("{}{noise}{}", &text[..position], &text[position + 1..]).parse::<Gate>() {
            Ok(gate) => prop_assert_eq!(gate.measure.is_count(), !matches!(gate.limit, Limit::Time(_))),
            Err(message) => prop_assert!(message.len() > 15),
        }
    }
}

#[test]
fn a_time_is_written_as_in_a_scenarios_keys() {
    let limit = |time: &str| format!("terminationTime < {time}").parse::<Gate>().map(|gate| gate.limit);
    for time in ["1m30s", "90 seconds", "1.5m", "90000ms"] {
        assert_eq!(limit(time), Ok(Limit::Time(90_000_000)), "{time}");
    }
}
