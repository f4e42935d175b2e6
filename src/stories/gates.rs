use crate::history::{Happening, StreamEnd};
use crate::model::{MILLISECOND as MS, Outcome};
use crate::stories::story::*;

/// A termination of 3.6 s with a routing lag of 0.9 s, and a hundred requests to the other pod.
fn story() -> Story {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_020, 13_625, 0);
    story.serves(FRESH, OLD, 10_900, 200);
    for number in 0..99 {
        story.serves(FRESH, OTHER, 3_000 + number * 100, 2);
    }
    story
}

#[track_caller]
fn check(story: &mut Story, expected: &[(&str, Option<bool>)]) {
    story.gates(&expected.iter().map(|(gate, _)| *gate).collect::<Vec<_>>());
    let results = story.summary().gates;
    let found: Vec<_> = results.iter().map(|result| (result.gate.as_str(), result.holds)).collect();
    assert_eq!(found, expected, "{results:#?}");
}

const YES: Option<bool> = Some(true);
const NO: Option<bool> = Some(false);

#[test]
fn failures_are_counted_or_shared_under_each_filter() {
    let mut story = story();
    story.request(POOLED, OLD, 13_030, 13_031, Outcome::Reset);
    check(
        &mut story,
        &[
            ("failed == 0", NO),
            ("failed <= 1", YES),
            ("failed < 1%", YES),
            ("failed < 0.9%", NO),
            ("failed{traffic=fresh} == 0", YES),
            ("failed{traffic=pooled} < 99%", NO),
            ("failed{outcome=refused} == 0", YES),
            ("failed{outcome=reset} < 1%", YES),
            ("failed{phase=draining} == 0", NO),
            ("failed{phase=gone} == 0", YES),
            ("failed{phase=gone} < 1%", None),
            ("failed{step=rollout} == 0", NO),
            ("failed{step=2} == 0", None),
        ],
    );
}

#[test]
fn a_failure_of_no_proven_phase_leaves_a_gate_on_phases_undecidable() {
    let mut story = story();
    story.conntrack = false;
    story.request(FRESH, OLD, 13_030, 13_031, Outcome::Refused);
    check(&mut story, &[("failed{phase=hook} == 0", None), ("failed{phase=hook} <= 1", YES), ("failed == 0", NO)]);
}

#[test]
fn a_slow_request_of_no_proven_phase_leaves_a_gate_on_a_phases_latency_undecidable() {
    let mut story = story();
    story.conntrack = false;
    story.request(FRESH, OLD, 11_000, 13_000, Outcome::ConnectTimeout);
    check(
        &mut story,
        &[
            ("max{phase=hook} < 1s", None),
            ("p99{phase=hook} < 1s", None),
            ("max{phase=hook} < 3s", YES),
            ("max{phase=hook} < 100ms", NO),
            ("max{phase=hook, outcome=ok} < 1s", YES),
        ],
    );
}

#[test]
fn latency_is_gated_where_there_are_samples() {
    check(
        &mut story(),
        &[
            ("p99 < 3ms", YES),
            ("p99.9 < 3ms", NO),
            ("p50{phase=hook} < 100ms", NO),
            ("max <= 200ms", YES),
            ("max < 200ms", NO),
            ("p99{phase=draining} < 1s", None),
            ("max{outcome=timeout} < 1s", None),
        ],
    );
}

#[test]
fn a_stall_is_a_success_far_slower_than_its_traffics_median() {
    let mut story = story();
    story.serves(SLOW, OTHER, 3_000, 3_000);
    check(&mut story, &[("stalls == 0", YES), ("stalls{over=100ms, traffic=fresh} == 1", YES)]);
    story.serves(FRESH, OTHER, 11_000, 1_000);
    check(&mut story, &[("stalls == 0", NO)]);
}

#[test]
fn an_outage_runs_from_a_failure_to_the_next_success_of_the_same_traffic() {
    let mut story = story();
    for sent in [20_000, 20_500, 21_000] {
        story.request(FRESH, OTHER, sent, sent + 2_000, Outcome::ConnectTimeout);
        story.serves(POOLED, OTHER, sent + 100, 1);
    }
    story.serves(FRESH, OTHER, 21_500, 1);
    check(&mut story, &[("outage <= 1.5s", YES), ("outage < 1.5s", NO), ("outage{traffic=pooled} == 0", YES)]);
}

#[test]
fn streams_are_gated_on_cuts_and_on_the_gap_until_they_worked_again() {
    let mut story = story();
    check(&mut story, &[("streamsCut == 0", YES), ("reconnectGap < 1s", None)]);
    story.stream(CHAT, OLD, 500, 13_020, StreamEnd::Fin);
    check(&mut story, &[("streamsCut == 0", NO), ("reconnectGap < 1s", NO), ("reconnectGap < 5m", None)]);
    story.stream(CHAT, OTHER, 13_320, END, StreamEnd::Client);
    check(
        &mut story,
        &[
            ("streamsCut <= 50%", YES),
            ("streamsCut{phase=hook|draining} == 0", NO),
            ("streamsCut{traffic=fresh} == 0", None),
            ("reconnectGap <= 300ms", YES),
            ("reconnectGap < 300ms", NO),
        ],
    );
}

#[test]
fn a_gate_on_terminations_must_hold_for_each() {
    let mut story = story();
    check(
        &mut story,
        &[
            ("routingLag < 1s", YES),
            ("routingLag < 0.8s", NO),
            ("terminationTime < 3.8s", YES),
            ("terminationTime < 3.4s", NO),
            ("graceLeft > 6s", YES),
            ("killed == 0", YES),
            ("killed{step=2} == 0", None),
        ],
    );
    story.deletes(OTHER, 30_000);
    check(
        &mut story,
        &[("killed == 0", None), ("killed <= 1", YES), ("routingLag < 1s", None), ("terminationTime < 3.4s", NO)],
    );
    story.exits(OTHER, 40_020, 137);
    check(&mut story, &[("killed == 0", NO), ("graceLeft > 0s", NO)]);
}

#[test]
fn an_exit_that_is_known_to_the_second_decides_no_gate_whose_limit_is_within_its_bounds() {
    let expected = [("terminationTime < 3.7s", None), ("terminationTime < 3.5s", None), ("graceLeft > 6.4s", None)];
    check(&mut story(), &expected);
}

#[test]
fn a_request_within_the_bounds_of_the_signal_can_have_been_in_either_phase() {
    let mut story = Story::new(script("drain"));
    story.stops(14_000, 16_000, 0);
    story.serves(FRESH, OLD, 11_000, 1);
    check(&mut story, &[("failed{phase=draining} == 0", YES), ("max{phase=hook} < 1s", YES)]);
    story.request(POOLED, OLD, 12_000, 14_000, Outcome::Reset);
    check(
        &mut story,
        &[
            ("failed{phase=draining} == 0", None),
            ("failed{phase=hook} == 0", None),
            ("failed{phase=hook|draining} == 0", NO),
            ("failed{phase=steady|gone} == 0", YES),
            ("p50{phase=hook} < 1s", None),
        ],
    );
}

#[test]
fn an_exit_that_left_no_status_decides_a_gate_only_if_both_of_its_bounds_do() {
    let mut story = Story::new(sleep(3_000));
    story.deletes(OLD, 10_000);
    story.closes(OLD, 13_020);
    story.pods[OLD].gone = true;
    story.tell(OLD, 19_900);
    check(
        &mut story,
        &[
            ("terminationTime < 8s", None),
            ("terminationTime < 4s", None),
            ("graceLeft > 2s", None),
            ("terminationTime < 10s", YES),
            ("terminationTime < 2s", NO),
            ("graceLeft > 8s", NO),
        ],
    );
}

#[test]
fn what_a_stall_of_the_generator_may_have_caused_breaks_no_gate() {
    let mut story = story();
    story.event(21_000, Happening::Stall { since: 20_000 * MS });
    story.serves(FRESH, OTHER, 20_000, 1_001);
    story.request(FRESH, OTHER, 20_100, 21_001, Outcome::Reset);
    check(&mut story, &[("failed == 0", None), ("max < 1s", None), ("max < 100ms", NO), ("max < 2s", YES)]);
}
