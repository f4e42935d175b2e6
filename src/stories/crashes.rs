//! `OLD` is deleted at 10,000, so with a sleep of 3 s its signal comes at 13,015.

use super::story::*;
use crate::history::{Exit, Notice};
use crate::model::Cause::{Crashed, HookFailed, RoutingLag};
use crate::model::Outcome::{Closed, Refused};
use crate::model::{Hook, MomentKind, Verdict};

fn exiting(hook: Hook, at: i64, code: i32) -> Story {
    let mut story = Story::new(hook);
    story.serves(FRESH, OLD, 9_990, 1);
    story.stops(at - 10, at, code);
    story
}

#[test]
fn the_exit_code_alone_does_not_tell_a_crash() {
    for (hook, at, code, crashed) in [
        (sleep(3_000), 14_000, 0, Some(false)),
        (sleep(3_000), 14_000, 143, Some(false)),
        (sleep(3_000), 13_050, 2, Some(false)),
        (sleep(3_000), 15_000, 2, Some(true)),
        (sleep(3_000), 14_000, 1, Some(true)),
        (sleep(3_000), 14_000, 139, Some(true)),
        (sleep(3_000), 14_000, 141, Some(true)),
        (sleep(3_000), 14_000, 137, Some(true)),
        (sleep(3_000), 20_020, 137, Some(false)),
        (sleep(3_000), 11_500, 1, Some(true)),
        (sleep(3_000), 11_500, 143, Some(true)),
        (script("kill 1; sleep 5"), 10_500, 143, Some(false)),
        (script("kill -9 1"), 10_500, 137, Some(false)),
        (script("stop-server"), 10_500, 1, None),
        (script("stop-server"), 10_500, 2, None),
        (script("stop-server"), 10_500, 134, Some(true)),
    ] {
        let analysis = exiting(hook.clone(), at, code).analyse();
        let verdict =
            crashed.map_or(Verdict::Inconclusive, |it| if it || at > 20_000 { Verdict::Fail } else { Verdict::Pass });
        assert_eq!((analysis.terminations[0].crashed, analysis.verdict), (crashed, verdict), "{hook}: {code} at {at}");
    }
}

#[test]
fn a_container_that_is_oom_killed_as_it_stops_fails_the_run_though_nothing_was_lost() {
    let mut story = Story::new(sleep(3_000));
    story.serves(FRESH, OLD, 10_100, 1);
    story.deletes(OLD, 10_000);
    story.pods[OLD].containers[0].exit = Some(Exit { reason: "OOMKilled".into(), ..exit(14_600, 137) });
    story.exits(OLD, 14_600, 137);
    let summary = story.summary();
    assert_eq!(summary.headline, "1 of 1 pod crashed; the gate allows none.");
    assert_eq!(
        summary.findings[0].evidence,
        "In web-0, the container web was OOM-killed 4.6 s after deletion. 1 pod crashed."
    );
}

#[test]
fn a_container_that_was_dead_before_its_pod_was_deleted_did_not_crash_in_this_termination() {
    let mut story = Story::new(sleep(3_000));
    story.pods[OLD].containers[0].exit = Some(exit(6_000, 1));
    story.tell(OLD, 6_300);
    story.stops(10_010, 10_100, 1);
    assert_eq!(story.analyse().terminations[0].crashed, Some(false));
}

#[test]
fn what_is_lost_to_a_crash_in_the_sleep_has_that_one_cause_and_no_signal_is_shown() {
    let mut story = exiting(sleep(9_000), 10_400, 1);
    story.request(SLOW, OLD, 9_900, 10_400, Closed);
    story.request(FRESH, OLD, 10_700, 10_701, Refused);
    assert_eq!(story.causes(), [Crashed]);
    assert_eq!(story.analyse().terminations[0].at(MomentKind::Signal), None);
}

#[test]
fn a_crash_after_the_signal_is_not_blamed_for_a_missing_sleep() {
    let mut story = exiting(Hook::None, 10_050, 139);
    story.request(FRESH, OLD, 10_500, 10_501, Refused);
    assert_eq!(story.causes(), [RoutingLag, Crashed]);
}

#[test]
fn a_sleep_command_that_failed_at_once_let_the_signal_come_and_one_that_the_exit_ended_did_not() {
    for (exited, failed, cause) in [(10_300, 10_050, HookFailed), (12_000, 12_050, Crashed)] {
        let mut story = exiting(script("sleep 3"), exited, 143);
        story.notice(OLD, Notice::FailedPreStopHook, failed);
        story.request(FRESH, OLD, exited + 200, exited + 201, Refused);
        assert_eq!(story.causes(), [cause]);
    }
}
