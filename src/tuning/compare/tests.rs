use super::Judgement::{Better, CannotTell, NoWorse, NotJudged, Worse};
use super::*;
use crate::model::Phase;
use crate::report::summary::{Doubt, GateResult};
use crate::report::summary::{Percentiles, Step, Summary, Target, Traffic};
use crate::tuning::testing::{group, old_baseline, summary};

fn lossy(failed: &[u64]) -> Summary {
    summary(failed, Cause::RoutingLag)
}

fn runs(summaries: &[&Summary]) -> Vec<Run> {
    summaries.iter().map(|summary| Run::new("run".into(), (*summary).clone())).collect()
}

fn try_compare(baseline: &[&Summary], candidate: &[&Summary]) -> Result<Comparison> {
    compare(&runs(baseline), &runs(candidate), Least::default(), false)
}

fn compared(baseline: &Summary, candidate: &Summary) -> Comparison {
    try_compare(&[baseline], &[candidate]).unwrap()
}

fn result(baseline: &[u64], candidate: &[u64]) -> Judgement {
    compared(&lossy(baseline), &lossy(candidate)).result
}

fn judgement(comparison: &Comparison, measure: &str) -> Judgement {
    comparison.changes.iter().find(|change| change.measure == measure).unwrap().judgement
}

fn timed(mut run: Summary, seconds: f64) -> Summary {
    for (stop, step) in run.terminations.iter_mut().zip(0..) {
        stop.termination_time_ms = Some(seconds * 1e3 + f64::from(step) * 40.0);
    }
    run
}

#[test]
fn two_harmful_terminations_against_two_clean_ones_are_worse() {
    let comparison = compared(&lossy(&[0, 0]), &lossy(&[7, 41]));
    assert_eq!((comparison.result, comparison.new_causes[0].cause), (Worse, Cause::RoutingLag));
    let cause = comparison.changes.iter().find(|change| change.measure == "new cause routing-lag").unwrap();
    assert_eq!(cause.interval, comparison.changes[0].interval);
}

#[test]
fn one_burst_is_one_piece_of_evidence_however_large() {
    let comparison = compared(&lossy(&[0, 0]), &lossy(&[0, 5000]));
    assert_eq!((comparison.result, comparison.terminations_needed), (CannotTell, Some(6)));
    assert!(comparison.headline.contains("4 more for the baseline and 4 more for the candidate"));
    assert_eq!(result(&[0; 6], &[0, 5000, 0, 5000, 0, 5000]), Worse);
}

#[test]
fn a_change_beyond_noise_but_under_the_least_effect_is_no_regression() {
    let comparison = compared(&lossy(&[100, 101, 102, 100, 101, 102]), &lossy(&[110, 111, 112, 110, 111, 112]));
    assert!(comparison.changes[0].p < 0.002);
    assert_eq!(comparison.result, NoWorse);
}

#[test]
fn a_broken_workload_that_loses_much_more_is_worse_given_five_terminations() {
    assert_eq!(result(&[10, 14, 9, 12, 11], &[40, 52, 47, 39, 60]), Worse);
    let few = compared(&lossy(&[10, 14]), &lossy(&[40, 52]));
    assert_eq!((few.result, few.terminations_needed), (CannotTell, Some(5)));
}

#[test]
fn like_means_of_bursty_losses_are_not_yet_no_worse() {
    assert_eq!(result(&[2, 60], &[55, 9]), CannotTell);
    assert_eq!(result(&[30], &[30]), CannotTell);
}

#[test]
fn an_inconclusive_run_never_compares_as_no_worse() {
    let (clean, other) = (lossy(&[0; 6]), lossy(&[0; 6]));
    let unsure = Summary { verdict: Verdict::Inconclusive, ..lossy(&[0; 6]) };
    assert_eq!(compared(&clean, &other).result, NoWorse);
    for (baseline, candidate) in [(&clean, &unsure), (&unsure, &clean), (&unsure, &unsure)] {
        assert_eq!(compared(baseline, candidate).result, CannotTell);
    }
    assert_eq!(try_compare(&[&clean], &[&other, &unsure]).unwrap().result, CannotTell);
}

#[test]
fn a_failed_run_with_a_gap_can_be_worse_but_not_no_worse() {
    let doubts = vec![Doubt { reason: "The history has a gap.".into(), change: String::new() }];
    let gappy = Summary { doubts, ..lossy(&[9; 6]) };
    assert_eq!(compared(&lossy(&[9; 6]), &gappy).result, CannotTell);
    assert_eq!(compared(&lossy(&[0; 6]), &gappy).result, Worse);
}

fn stepping(labels: &[&str]) -> Summary {
    let step = |label: &&str| Step {
        label: label.to_string(),
        kind: None,
        force: false,
        started_ms: None,
        ended_ms: None,
        problem: None,
        evictions_refused: 0,
    };
    Summary { steps: labels.iter().map(step).collect(), ..lossy(&[0, 0]) }
}

/// A run of two steps, taken `rounds` times, that loses nothing.
fn gated(rounds: usize, gates: &[(&str, bool)]) -> Summary {
    let result = |(gate, holds): &(&str, bool)| GateResult {
        gate: gate.to_string(),
        holds: Some(*holds),
        observed: String::new(),
    };
    let verdict = if gates.iter().all(|(_, holds)| *holds) { Verdict::Pass } else { Verdict::Fail };
    Summary {
        gates: gates.iter().map(result).collect(),
        verdict,
        ..stepping(&["rollout restart", "rollout restart"].repeat(rounds))
    }
}

#[test]
fn a_broken_gate_is_worse_if_it_held_or_is_new_or_tighter_or_looser() {
    let candidate = gated(1, &[("p99 < 100ms", false)]);
    for before in
        [("p99 < 100ms", true), ("stalls == 0", false), ("p99 < 1s", true), ("p99 < 1s", false), ("p99 < 5ms", false)]
    {
        let comparison = compared(&gated(1, &[before]), &candidate);
        assert_eq!(comparison.result, Worse, "{before:?}");
        assert_eq!(comparison.headline, "The candidate breaks `p99 < 100ms`, and the baseline did not.");
    }
}

#[test]
fn a_gate_that_the_baseline_broke_too_is_a_known_fault_however_it_is_spelled() {
    let baseline =
        gated(1, &[("max{phase=hook|gone, step=1} < 100ms", false), ("max{phase=hook|gone, step=2} < 100ms", true)]);
    let result = |rounds, gate| compared(&baseline, &gated(rounds, &[(gate, false)])).result;
    assert_eq!(result(1, "max{step=1,phase=gone|hook}<0.1s"), NoWorse);
    assert_eq!(result(3, "max{phase=hook|gone, step=1|3|5} < 100ms"), NoWorse);
    assert_eq!(result(3, "max{phase=hook|gone, step=2|4|6} < 100ms"), Worse);
    assert_eq!(result(1, "max{phase=hook|gone, step=1|2} < 100ms"), Worse);
}

#[test]
fn losses_are_not_compared_across_replica_counts_unless_one_side_has_none() {
    let of = |replicas, lost| Summary { replicas: Some(replicas), ..lossy(&[lost; 6]) };
    let refusal = try_compare(&[&of(2, 12)], &[&of(12, 7)]).unwrap_err().to_string();
    assert!(refusal.contains("replicas: 2 in the baseline, but 12 in the candidate"), "{refusal}");
    let allowed = compare(&runs(&[&of(2, 12)]), &runs(&[&of(12, 7)]), Least::default(), true).unwrap();
    assert_eq!(allowed.result, CannotTell);
    assert_eq!([compared(&of(2, 12), &of(12, 0)).result, compared(&of(2, 0), &of(12, 7)).result], [NoWorse, Worse]);
}

#[test]
fn a_steps_kind_is_read_from_its_field_and_one_of_a_later_version_is_unknown() {
    let mut summary = serde_json::to_value(stepping(&["in new words", "teleport 1 pod"])).unwrap();
    (summary["steps"][0]["kind"], summary["steps"][0]["force"]) = ("delete".into(), true.into());
    summary["steps"][1]["kind"] = "teleport".into();
    let run = runs(&[&serde_json::from_value(summary).unwrap()]).remove(0);
    assert_eq!((run.steps, run.is_forced), (vec![Some(crate::model::StepKind::Delete), None], true));
}

#[test]
fn the_replicas_of_an_old_baseline_are_the_pods_that_its_rollout_stopped() {
    let mut old = old_baseline();
    assert_eq!((old.replicas, runs(&[&old])[0].replicas()), (None, Some(2)));
    old.steps[0].label = "scale to 5".into();
    assert_eq!(runs(&[&old])[0].replicas(), None);
}

/// As today's `check` would run the old baseline's command.
fn widened(change: impl Fn(&mut Summary)) -> Comparison {
    let mut run = Summary { started: jiff::Timestamp::UNIX_EPOCH, replicas: Some(2), ..old_baseline() };
    run.traffic.push(Traffic { path: "/".into(), ..group("root-pooled") });
    change(&mut run);
    compared(&old_baseline(), &run)
}

#[test]
fn an_old_baseline_compares_with_the_groups_that_check_has_gained_and_their_losses_count() {
    assert_eq!(widened(|_| {}).result, NoWorse);
    let lossy = widened(|run| {
        run.terminations.iter_mut().for_each(|stop| stop.requests.failed = 4);
        (run.judged.failed, run.verdict) = (24, Verdict::Fail);
    });
    assert_eq!(judgement(&lossy, "failed requests"), Worse);
    let crashing = widened(|run| run.terminations.iter_mut().for_each(|stop| stop.crashed = Some(true)));
    assert_eq!(judgement(&crashing, "pods crashed"), Worse);

    let mut other = Summary { started: jiff::Timestamp::UNIX_EPOCH, ..old_baseline() };
    other.traffic.push(group("orders"));
    assert!(try_compare(&[&old_baseline()], &[&other]).is_err());
}

#[test]
fn a_stop_that_waits_for_a_request_which_the_baseline_never_sent_is_not_worse() {
    let slower = |run: &mut Summary| *run = timed(run.clone(), 9.0);
    assert_eq!(widened(slower).result, Worse);
    let held = widened(|run| {
        slower(run);
        run.traffic[0].across_signal = true;
    });
    assert_eq!((held.result, judgement(&held, "termination time")), (NoWorse, NotJudged));
}

#[test]
fn a_path_that_only_one_side_hides_is_the_same_path() {
    let at = |path: &str| Summary { traffic: vec![Traffic { path: path.into(), ..group("web") }], ..lossy(&[0, 0]) };
    let hidden = at(&format!("/hooks/{}/send", crate::redact::HIDDEN));
    assert_eq!(compared(&at("/hooks/abc/send"), &hidden).result, NoWorse);
    assert!(try_compare(&[&at("/hooks/abc/list")], &[&hidden]).is_err());

    let beside = |mut summary: Summary| {
        summary.traffic.push(Traffic { path: "/ready".into(), ..group("other") });
        summary
    };
    assert_eq!(compared(&beside(at("/abc")), &beside(at(&format!("/{}", crate::redact::HIDDEN)))).result, NoWorse);
}

#[test]
fn failures_at_new_pods_count_once_for_each_such_pod() {
    let elsewhere = |cause| {
        let mut run = summary(&[20, 30], cause);
        run.terminations.iter_mut().for_each(|stop| stop.requests.failed = 0);
        compared(&lossy(&[0, 0]), &run).changes.swap_remove(0)
    };
    let (starts, unknown) = (elsewhere(Cause::ReadyTooEarly), elsewhere(Cause::Undetermined));
    assert_eq!((starts.candidate, starts.judgement), (25.0, Worse));
    assert_eq!((unknown.candidate, unknown.judgement), (25.0, CannotTell));
}

#[test]
fn a_new_cause_is_worse_even_if_the_total_is_the_same() {
    assert_eq!(compared(&lossy(&[20, 20]), &summary(&[20, 20], Cause::HardStop)).result, Worse);
}

#[test]
fn kills_and_cuts_are_regressions_with_no_failed_request() {
    let mut candidate = lossy(&[0, 0]);
    (candidate.streams.opened, candidate.streams.cut) = (20, 10);
    candidate.terminations.iter_mut().for_each(|stop| (stop.killed, stop.streams.cut) = (Some(true), 5));
    let comparison = compared(&lossy(&[0, 0]), &candidate);
    assert_eq!(["streams cut", "pods killed"].map(|measure| judgement(&comparison, measure)), [Worse, Worse]);
}

#[test]
fn kills_cannot_hide_among_more_pods_with_no_status() {
    let with_unknown = |unknown: usize, of: usize| {
        let mut run = lossy(&vec![0; of]);
        run.terminations[..unknown].iter_mut().for_each(|stop| stop.killed = None);
        run
    };
    for (before, after, expected) in
        [(0, 1, CannotTell), (0, 6, CannotTell), (1, 3, CannotTell), (1, 2, NoWorse), (3, 6, NoWorse)]
    {
        assert_eq!(compared(&with_unknown(before, 3), &with_unknown(after, 6)).result, expected, "{before} to {after}");
    }
}

#[test]
fn a_slower_stop_is_worse_unless_it_buys_fewer_losses() {
    let slow = timed(lossy(&[0; 6]), 4.0);
    assert_eq!(compared(&timed(lossy(&[0; 6]), 1.0), &slow).result, Worse);
    let cured = compared(&timed(lossy(&[20; 6]), 1.0), &slow);
    assert_eq!(["failed requests", "termination time"].map(|measure| judgement(&cured, measure)), [Better, NotJudged]);
    assert_eq!(cured.result, NoWorse);
    let all_but_clean = timed(lossy(&[&[1], &[0; 19][..]].concat()), 1.0);
    assert_eq!(compared(&all_but_clean, &slow).result, Worse);
}

#[test]
fn steady_latency_is_that_of_all_steady_requests_and_not_of_those_that_outlived_the_deletion() {
    let of = |ms| Percentiles { count: 50, p50_ms: ms, p90_ms: ms, p99_ms: ms, p999_ms: ms, max_ms: ms };
    let with = |steady, outliving| {
        let mut run = lossy(&[0; 5]);
        for stop in &mut run.terminations {
            (stop.steady_latency, stop.latency_by_phase) = (Some(of(steady)), [(Phase::Steady, of(outliving))].into());
        }
        run
    };
    assert_eq!(judgement(&compared(&with(2.0, 2.0), &with(2.0, 400.0)), "p99 in steady"), NoWorse);
    assert_eq!(judgement(&compared(&with(2.0, 400.0), &with(400.0, 400.0)), "p99 in steady"), Worse);
}

#[test]
fn latency_is_judged_only_on_enough_requests() {
    let with = |count, ms| {
        let mut run = lossy(&[0; 5]);
        let latency = Percentiles { count, p50_ms: ms, p90_ms: ms, p99_ms: ms, p999_ms: ms, max_ms: ms };
        run.terminations.iter_mut().for_each(|stop| stop.latency_by_phase = [(Phase::Hook, latency)].into());
        run
    };
    assert_eq!(judgement(&compared(&with(50, 2.0), &with(50, 400.0)), "p99 in hook"), Worse);
    assert_eq!(judgement(&compared(&with(50, 2.0), &with(50, 40.0)), "p99 in hook"), NoWorse);
    assert_eq!(judgement(&compared(&with(2, 2.0), &with(2, 400.0)), "p99 in hook"), NotJudged);
}

#[test]
fn repeats_and_waits_are_the_same_thing_but_other_steps_and_targets_are_not() {
    let once = stepping(&["rollout restart"]);
    assert_eq!(compared(&once, &stepping(&["wait 2s", "rollout restart", "rollout restart"])).result, NoWorse);
    let local =
        Summary { target: Target::Local { command: "web".into(), routing_lag_ms: 1e3 }, ..stepping(&["rollout"]) };
    for other in [stepping(&["delete 1 pod"]), local] {
        assert!(matches!(try_compare(&[&once], &[&other]), Err(Error::Input(_))));
        assert_eq!(compare(&runs(&[&once]), &runs(&[&other]), Least::default(), true).unwrap().result, NoWorse);
    }
}

#[test]
fn no_run_counts_twice_and_unlike_runs_are_not_pooled() {
    let (first, second, third) = (lossy(&[5, 50]), lossy(&[0, 0]), lossy(&[0, 0]));
    assert_eq!(try_compare(&[&second, &third], &[&first]).unwrap().baseline.terminations, 4);
    assert!(try_compare(&[&second, &second], &[&first]).is_err());
    assert!(try_compare(&[&second, &third], &[&first, &third]).is_err());
    let mut hooked = third.clone();
    hooked.terminations[0].hook = "sleep 3s".into();
    assert!(try_compare(&[&second, &hooked], &[&first]).is_err());
    assert_eq!(compared(&first, &first).result, NoWorse);
}

/// A termination does harm with this chance, and then loses up to this many requests, all numbers alike.
type Workload = (f64, u64);

/// Of 1,000 seeded comparisons, how many find each of worse and no worse.
fn simulate(baseline: Workload, candidate: Workload, terminations: usize) -> (usize, usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |(chance, most): Workload| {
        let losses = (0..terminations).map(|_| if random.f64() < chance { random.u64(1..=most) } else { 0 });
        lossy(&losses.collect::<Vec<_>>())
    };
    let results: Vec<_> = (0..1000).map(|_| compared(&draw(baseline), &draw(candidate)).result).collect();
    let [worse, no_worse] = [Worse, NoWorse].map(|sought| results.iter().filter(|result| **result == sought).count());
    println!("{baseline:?} to {candidate:?}, {terminations} a side: {worse} worse, {no_worse} no worse");
    (worse, no_worse)
}

#[test]
fn simulated_like_runs_seldom_raise_an_alarm() {
    for terminations in [2, 6] {
        assert_eq!(simulate((0.0, 60), (0.0, 60), terminations), (0, 1000));
        // Each limit is the test's own rate, and two standard errors of the simulation.
        assert!(simulate((1.0, 60), (1.0, 60), terminations).0 <= 16);
        assert!(simulate((0.5, 60), (0.5, 60), terminations).0 <= 78);
        assert!(simulate((0.2, 60), (0.2, 60), terminations).0 <= 78);
    }
}

#[test]
fn simulated_regressions_are_caught_or_left_open() {
    for terminations in [2, 6] {
        assert_eq!(simulate((0.0, 60), (1.0, 60), terminations).0, 1000);
        assert!(simulate((1.0, 60), (1.0, 180), terminations).1 <= 50);
    }
    assert!(simulate((0.0, 60), (0.8, 60), 6).0 >= 950);
}
