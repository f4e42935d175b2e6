//! What a pass proves, what it leaves exposed, and the failures that clients hide.

use super::story::*;
use crate::analysis::{AbruptEnd, Exposed};
use crate::history::{Happening, PINNED, Record};
use crate::model::{
    Cause, Gate, HEALTH_CHECK, Hook, MILLISECOND as MS, Outcome, Protocol, Reuse, RouteKind, RoutingLag, SECOND,
    Verdict,
};
use crate::report::terminal;

/// With a 2 s sleep, `OLD` closes its listener and its idle connection at SIGTERM, and exits.
fn closes_idle(kind: Kind, goaway: Option<i64>) -> Story {
    let mut story = Story::new(sleep(2_000));
    story.run.gates = Gate::defaults_beside(&[], true);
    story.serves(FRESH, OLD, 10_100, 2);
    story.serves(kind, OLD, 11_900, 2);
    story.stops(12_020, 12_100, 0);
    story.hangs_up(kind, OLD, 12_030, goaway);
    story
}

fn exposed(story: &Story) -> Vec<Exposed> {
    story.analyse().exposures.iter().map(|exposure| exposure.what).collect()
}

#[test]
fn an_idle_close_gives_one_verdict_and_one_exposure_whether_or_not_a_request_crosses_it() {
    let (lucky, mut unlucky) = (closes_idle(POOLED, None), closes_idle(POOLED, None));
    unlucky.request(POOLED, OLD, 12_029, 12_030, Outcome::Reset);
    for story in [&lucky, &unlucky] {
        let summary = story.summary();
        assert_eq!((summary.verdict, summary.findings.len()), (Verdict::Pass, 0));
        assert_eq!(Vec::from_iter(summary.exposures.iter().map(|it| it.cause)), [Cause::KeepaliveRace]);
    }
    assert_eq!(unlucky.summary().gates[0].observed, "0 of 3 requests failed, besides 1 that a client would resend");

    unlucky.run.gates = Gate::defaults();
    assert_eq!((unlucky.analyse().verdict, unlucky.causes()), (Verdict::Fail, vec![Cause::KeepaliveRace]));
}

#[test]
fn a_post_a_new_connection_a_begun_answer_and_work_in_flight_are_not_retryable() {
    let verdict = |kind, sent, outcome, method: &str| {
        let mut story = closes_idle(POOLED, None);
        story.serves(SLOW_POOLED, OTHER, 3_000, 900);
        story.request(kind, OLD, sent, 12_030, outcome);
        story.run.traffic.iter_mut().for_each(|traffic| traffic.method = method.into());
        story.serves(SLOW_POOLED, OLD, 10_000, 900);
        story.analyse().verdict
    };
    assert_eq!(verdict(POOLED, 12_029, Outcome::Closed, "PUT"), Verdict::Pass);
    assert_eq!(verdict(POOLED, 12_029, Outcome::Closed, "POST"), Verdict::Fail);
    assert_eq!(verdict(FRESH, 12_029, Outcome::Closed, "GET"), Verdict::Fail);
    assert_eq!(verdict(POOLED, 12_029, Outcome::Truncated, "GET"), Verdict::Fail);
    assert_eq!(verdict(SLOW_POOLED, 11_500, Outcome::Closed, "GET"), Verdict::Fail);
}

#[test]
fn a_health_check_that_grpc_cancels_as_it_shuts_down_does_not_decide_the_verdict() {
    const GRPC: Kind = Kind("grpc", Protocol::Grpc, Reuse::Pooled, RouteKind::Service);
    let judged = |path: &str, served, cancelled| {
        let mut story = closes_idle(POOLED, None);
        story.serves(GRPC, OLD, served, 2);
        story.request(GRPC, OLD, cancelled, cancelled + 2, Outcome::Status).status = Some(1);
        let traffic = story.run.traffic.last_mut().unwrap();
        (traffic.method, traffic.path) = ("POST".into(), path.into());
        (story.analyse().verdict, story.causes())
    };
    assert_eq!(judged(HEALTH_CHECK, 11_950, 12_015), (Verdict::Pass, vec![]));
    assert_eq!(judged("/shop.Orders/Place", 11_950, 12_015), (Verdict::Fail, vec![Cause::Undetermined]));
    assert_eq!(judged(HEALTH_CHECK, 10_000, 11_000), (Verdict::Fail, vec![Cause::RejectsWhileRouted]));
}

#[test]
fn on_http2_only_a_goaway_that_warns_first_leaves_no_exposure() {
    let of = |end| [Exposed::Connections { end, count: 1 }];
    assert_eq!(exposed(&closes_idle(HTTP2, None)), of(AbruptEnd::NoGoaway));
    let mut story = closes_idle(HTTP2, Some(12_025));
    assert_eq!(exposed(&story), of(AbruptEnd::OneGoaway));
    let Some(Record::Connection(connection)) = story.records.last_mut() else { unreachable!() };
    connection.goaways[0].last_stream = i32::MAX as u32;
    assert_eq!(exposed(&story), []);
}

#[test]
fn a_listener_that_closes_within_the_lag_is_an_exposure_which_a_gate_can_forbid() {
    let mut story = Story::new(Hook::None);
    story.serves(FRESH, OLD, 9_990, 2);
    story.stops(10_020, 10_100, 0);
    assert_eq!(exposed(&story), [Exposed::ClosedEarly { pod: OLD, closed: 20 * MS, lag: 1_300 * MS }]);
    let summary = story.summary();
    assert_eq!(
        (summary.verdict, &*summary.exposures[0].fix),
        (Verdict::Pass, "Have the preStop hook sleep 3 s first.")
    );
    story.gates(&["exposures == 0"]);
    assert_eq!(story.summary().headline, "The gate `exposures == 0` is broken: routing-lag.");
}

#[test]
fn a_port_that_stays_open_is_lag_tolerated_only_if_the_pod_was_seen_to_serve_there() {
    let tolerated = |served: Option<bool>| {
        let mut story = Story::new(sleep(2_000));
        story.serves(FRESH, OLD, 10_100, 2);
        story.stops(15_000, 15_100, 0);
        if let Some(served) = served {
            story.event(12_700, Happening::Served { uid: story.uid(OLD), served });
        }
        (story.summary().terminations[0].lag_tolerated_ms.unwrap() / 100.0).round() / 10.0
    };
    assert_eq!([Some(true), Some(false), None].map(tolerated), [5.0, 2.0, 2.0]);
}

#[test]
fn a_late_client_fails_the_run_and_sizes_the_sleep_but_is_no_measured_lag() {
    let mut story = closes_idle(POOLED, None);
    story.run.added_lag = Some(RoutingLag::Of(6 * SECOND));
    story.request(FRESH, OLD, 12_500, 12_501, Outcome::Refused).connection.as_mut().unwrap().id |= PINNED;
    let summary = story.summary();
    assert_eq!((summary.verdict, story.causes()), (Verdict::Fail, vec![Cause::RoutingLag]));
    assert_eq!(summary.terminations[0].routing_lag_ms, Some(100.0));
    assert!(summary.findings[0].fix.contains("9 s"), "{}", summary.findings[0].fix);
}

#[test]
fn a_pass_says_what_was_proven_then_what_is_exposed_then_what_was_not_tested() {
    let analysis = closes_idle(POOLED, None).analyse();
    let text = terminal(&analysis);
    let places = ["Proven", "Exposed", "Not tested", "Gates"].map(|title| text.find(title).unwrap());
    assert!(places.is_sorted(), "{text}");
    assert_eq!(
        crate::report::prose::proven(&analysis),
        [
            "The gates held for new connections and kept-alive connections.",
            "It tolerated a routing lag of 2.0 s, too little for gke (10 s), gcp-lb (40 s), aws-alb (45 s) and aws-nlb (120 s)."
        ]
    );
}

#[test]
fn a_pod_that_crashed_has_its_finding_and_no_exposure_beside_it() {
    let mut story = Story::new(sleep(5_000));
    story.serves(POOLED, OLD, 10_100, 2);
    story.stops(10_400, 10_400, 1);
    story.hangs_up(POOLED, OLD, 10_400, None);
    assert_eq!((story.causes(), exposed(&story)), (vec![Cause::Crashed], vec![]));
}
