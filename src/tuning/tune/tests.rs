use super::Tuner;
use super::outcome::why_grace;
use super::search::{End, Purpose, Search};
use super::setting::Setting;
use crate::model::{Cause, Hook, Micros, SECOND, Verdict};
use crate::report::Summary;
use crate::report::summary::Exposure;
use crate::scenario::Scenario;
use crate::stage::kubernetes::Access;
use crate::tuning::testing::summary;

/// A workload whose routing, drain and longest request take these seconds.
fn run(setting: &Setting, cause: Option<Cause>, [lag, drain, request]: [f64; 3]) -> Summary {
    let mut run = summary(&[u64::from(cause.is_some()); 2], cause.unwrap_or(Cause::Undetermined));
    for stop in &mut run.terminations {
        stop.routing_lag_ms = (lag > 0.0).then_some(lag * 1e3);
        stop.termination_time_ms = Some((setting.sleep.min(setting.grace) / 1000) as f64 + drain * 1e3);
        stop.longest_request_ms = Some(request * 1e3);
    }
    run
}

/// Gives the end, and the sleep and grace of each trial in seconds.
fn search(hook: Hook, mut trial: impl FnMut(&Setting) -> Summary) -> (End, Vec<(Micros, Micros)>, Hook) {
    let mut search = Search::new(&hook, 10 * SECOND, SECOND, 5 * SECOND, 2);
    let mut tried = Vec::new();
    while tried.len() < 30 {
        tried.push((search.setting.sleep / SECOND, search.setting.grace / SECOND));
        if let Some(end) = search.take(&trial(&search.setting)) {
            return (end, tried, search.setting.hook());
        }
    }
    panic!("the search does not end: {tried:?}");
}

fn needing(sleep: i64, cause: Cause, times: [f64; 3]) -> impl FnMut(&Setting) -> Summary {
    move |setting| run(setting, (setting.sleep < sleep * SECOND).then_some(cause), times)
}

fn causes(end: &End) -> Vec<Cause> {
    let End::Beyond(findings) = end else { panic!("{end:?}") };
    findings.iter().map(|finding| finding.cause).collect()
}

#[test]
fn a_lag_is_measured_once_and_its_sleep_verified_with_the_workloads_own_grace() {
    let (end, tried, _) = search(Hook::None, needing(2, Cause::RoutingLag, [1.3, 0.4, 0.01]));
    assert_eq!((end, tried), (End::Verified, vec![(5, 35), (5, 35), (3, 10), (3, 10)]));
}

#[test]
fn a_lag_beyond_the_first_sleep_is_measured_again() {
    let (end, tried, _) = search(Hook::None, needing(8, Cause::RoutingLag, [7.0, 0.4, 0.01]));
    assert_eq!((end, tried[1], tried.last()), (End::Verified, (11, 41), Some(&(11, 17))));
}

#[test]
fn the_sleep_grows_until_it_outlasts_a_proxy_whether_its_lag_is_measured_unknown_or_hidden_by_retries() {
    let last_sleep = |(end, tried, _): (End, Vec<(Micros, Micros)>, Hook)| (end, tried[tried.len() - 1].0);
    for (lag, sleep) in [(15.0, 23), (0.0, 20)] {
        let searched = search(Hook::None, needing(16, Cause::RoutingLag, [lag, 0.4, 0.01]));
        assert_eq!(last_sleep(searched), (End::Verified, sleep));
    }
    let retried = |setting: &Setting| {
        let exposure =
            Exposure { cause: Cause::RoutingLag, evidence: String::new(), fix: String::new(), pods: Vec::new() };
        let exposures = Vec::from_iter((setting.sleep < 15 * SECOND).then_some(exposure));
        Summary { exposures, ..run(setting, None, [15.0, 0.4, 0.01]) }
    };
    assert_eq!(last_sleep(search(Hook::None, retried)), (End::Verified, 23));
}

#[test]
fn a_long_drain_lengthens_the_grace() {
    let killed_early = |setting: &Setting| {
        let room = ((setting.grace - setting.sleep) / SECOND) as f64;
        run(setting, (room < 40.0).then_some(Cause::GraceTooShort), [0.2, room.min(40.0), 0.01])
    };
    let (end, tried, _) = search(Hook::None, killed_early);
    assert_eq!((end, tried), (End::Verified, vec![(5, 35), (5, 65), (5, 65), (2, 62), (2, 62)]));
}

#[test]
fn a_server_that_exits_at_once_needs_a_sleep_over_its_requests() {
    let (end, tried, _) = search(Hook::None, needing(3, Cause::HardStop, [0.5, 0.0, 2.0]));
    assert_eq!((end, &tried[2..]), (End::Verified, &[(2, 10), (5, 12), (5, 12)][..]));
}

#[test]
fn a_sleep_shorter_than_one_that_failed_is_not_tried() {
    let (end, tried, _) = search(Hook::None, needing(6, Cause::HardStop, [0.5, 0.0, 5.0]));
    assert_eq!((end, tried), (End::Verified, vec![(5, 35), (9, 39), (9, 39), (9, 19), (9, 19)]));
}

#[test]
fn a_cause_that_no_setting_cures_ends_the_search_at_once() {
    for cause in [
        Cause::NoCloseFrame,
        Cause::KeepaliveRace,
        Cause::SignalIgnored,
        Cause::HardStop,
        Cause::CapacityGap,
        Cause::Crashed,
    ] {
        let (end, tried, _) = search(Hook::None, needing(1000, cause, [0.5, 0.0, 0.5]));
        assert_eq!((causes(&end), tried.len()), (vec![cause], 1));
    }
}

#[test]
fn a_race_that_shows_only_while_verifying_is_not_outrun_by_luck() {
    let (end, ..) = search(Hook::None, needing(5, Cause::KeepaliveRace, [0.5, 0.0, 0.01]));
    assert_eq!(causes(&end), [Cause::KeepaliveRace]);
}

#[test]
fn a_lag_that_never_ends_exhausts_the_search() {
    let (end, tried, _) = search(Hook::None, needing(1000, Cause::StaleDns, [0.5, 0.0, 0.01]));
    assert_eq!((end, tried.len()), (End::Exhausted, 5));
}

#[test]
fn a_narrow_pass_is_verified_again_with_a_longer_sleep() {
    let lag = |setting: &Setting| if setting.sleep == 5 * SECOND { 0.3 } else { 1.9 };
    let (end, tried, _) = search(Hook::None, |setting| run(setting, None, [lag(setting), 0.1, 0.01]));
    assert_eq!((end, &tried[2..]), (End::Verified, &[(2, 10), (3, 10), (3, 10)][..]));
}

#[test]
fn with_no_lag_seen_the_sleep_stays_as_it_was() {
    let (end, _, hook) = search(Hook::Sleep(7 * SECOND), |setting| run(setting, None, [0.0, 0.1, 0.01]));
    assert_eq!((end, hook), (End::Verified, Hook::Sleep(7 * SECOND)));
}

#[test]
fn a_hook_of_the_workloads_own_is_kept_unless_it_fails() {
    let own = Hook::Exec(vec!["sh".into(), "-c".into(), "drain".into()]);
    let times = [0.5, 0.1, 0.01];
    assert_eq!(search(own.clone(), needing(0, Cause::RoutingLag, times)).2, own);
    assert_eq!(search(own.clone(), needing(1, Cause::RoutingLag, times)).2.to_string(), "exec sh -c 'sleep 2; drain'");
    assert_eq!(search(own, needing(1, Cause::HookFailed, times)).2, Hook::Sleep(2 * SECOND));
    let call = Hook::HttpGet(serde_json::json!({"path": "/drain"}));
    assert_eq!(causes(&search(call, needing(1, Cause::RoutingLag, times)).0), [Cause::RoutingLag]);
}

#[test]
fn an_inconclusive_trial_verifies_nothing() {
    for (stalls, trials) in [(0, 1), (1, 3)] {
        let (end, tried, _) = search(Hook::None, |setting| {
            let mut run = run(setting, None, [0.5, 0.1, 0.01]);
            (run.verdict, run.generator.stalls) = (Verdict::Inconclusive, stalls);
            run
        });
        assert_eq!((end, tried.len()), (End::Inconclusive, trials));
    }
}

#[tokio::test]
async fn the_grace_leaves_what_a_gate_wants_left() {
    let text = "target: {command: [web], routingLag: 1s, grace: 10s}\ngates: [graceLeft > 20s, graceLeft < 99s]";
    let scenario = Scenario::parse("web", text, "".as_ref()).unwrap();
    let mut search = Tuner::new(scenario, 2, &Access::default()).await.unwrap().search;
    let end = (0..30).find_map(|_| {
        let mut run = run(&search.setting, None, [0.5, 0.4, 0.01]);
        if search.purpose == Purpose::Verify && search.setting.grace - search.setting.sleep <= 20_400_000 {
            run.verdict = Verdict::Fail;
        }
        search.take(&run)
    });
    assert_eq!((end, search.setting.sleep / SECOND, search.setting.grace / SECOND), (Some(End::Verified), 2, 25));
    assert!(why_grace(&search).ends_with("a grace period of 8 s. The gate on `graceLeft` needs 25 s."));
}

#[test]
fn a_grace_whose_margin_shrank_while_it_was_verified_says_so() {
    let mut search = Search::new(&Hook::None, SECOND, SECOND, 5 * SECOND, 1);
    let ends = [5.9, 5.9, 6.5].map(|drain| search.take(&run(&search.setting, None, [0.5, drain, 0.01])));
    assert_eq!(ends, [None, None, Some(End::Verified)]);
    assert!(
        why_grace(&search).contains("a grace period of 14 s. The 13 s that passed was chosen before that was seen")
    );
}
