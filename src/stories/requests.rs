//! Wrong bodies, and logins that fail.

use super::story::{FRESH, OLD, OTHER, Story, script, sleep};
use crate::history::Happening;
use crate::model::{Cause, Outcome, Verdict};

#[test]
fn wrong_bodies_from_a_stopping_or_a_cold_pod_get_the_cause_that_errors_would() {
    let mut story = Story::new(script("touch /draining; sleep 3"));
    story.stops(13_020, 13_050, 0);
    story.request(FRESH, OLD, 10_200, 10_201, Outcome::Body).status = Some(200);
    assert_eq!(story.causes(), [Cause::RejectsWhileRouted]);

    let mut story = Story::new(sleep(3_000));
    let new = story.creates(8_000);
    story.turns_ready(new, 9_990);
    story.stops(13_020, 13_050, 0);
    story.request(FRESH, new, 10_100, 10_101, Outcome::Body).status = Some(200);
    story.serves(FRESH, new, 11_100, 1);
    assert_eq!(story.causes(), [Cause::ReadyTooEarly]);
}

#[test]
fn a_failed_login_leaves_a_clean_run_inconclusive_with_its_status() {
    let mut story = Story::new(sleep(3_000));
    story.serves(FRESH, OLD, 10_100, 1);
    story.stops(13_020, 13_050, 0);
    assert_eq!(story.analyse().verdict, Verdict::Pass);
    story.event(12_000, Happening::LoginFailed { name: "token".into(), reason: "HTTP 503".into() });
    story.request(FRESH, OLD, 12_000, 12_001, Outcome::Unsent);
    let summary = story.summary();
    assert_eq!(summary.verdict, Verdict::Inconclusive);
    assert_eq!(Vec::from_iter(summary.doubts.iter().map(|it| &it.reason)), ["The login `token` failed (HTTP 503)."]);
}

#[test]
fn denials_that_come_and_go_on_steady_pods_point_at_the_token() {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_020, 13_050, 0);
    story.request(FRESH, OTHER, 5_000, 5_001, Outcome::Status).status = Some(401);
    story.serves(FRESH, OTHER, 5_100, 1);
    assert!(story.summary().findings[0].fix.contains("an `every` below the token's life"));
}
