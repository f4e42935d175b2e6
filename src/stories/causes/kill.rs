use super::*;

fn killed(closed: i64) -> Story {
    let mut story = story(sleep(3_000));
    story.stops(closed, 20_020, 137);
    story
}

#[test]
fn a_pod_that_answers_until_sigkill_ignored_the_signal_even_if_no_request_fails() {
    let mut story = killed(20_020);
    story.answers(OLD, 19_300, true);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.killed), (SignalIgnored, 1));

    story.request(SLOW_POOLED, OLD, 19_000, 20_020, Closed);
    story.stream(EVENTS, OLD, 500, 20_020, StreamEnd::Fin);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.total()), (SignalIgnored, 3));
}

#[test]
fn a_port_that_is_open_but_not_answered_is_a_drain_that_ran_out_of_grace() {
    let mut story = killed(20_020);
    story.request(SLOW, OLD, 10_500, 20_020, Closed);
    assert_eq!(only_finding(&story).candidates, [GraceTooShort, SignalIgnored]);
    story.answers(OLD, 19_600, false);
    assert_eq!(story.causes(), [GraceTooShort]);
}

#[test]
fn a_grace_that_is_too_short_is_raised_above_the_hook_and_the_longest_work() {
    let mut story = killed(13_020);
    story.serves(SLOW, OTHER, 3_000, 11_500);
    story.request(SLOW, OLD, 10_500, 20_020, Closed);
    let finding = only_finding(&story);
    assert_eq!(finding.cause, GraceTooShort);
    assert!(finding.yaml.unwrap().ends_with("terminationGracePeriodSeconds: 21\n"));
}

#[test]
fn more_grace_is_not_advised_for_work_taken_on_after_the_signal() {
    let mut story = killed(13_020);
    story.request(SLOW_POOLED, OLD, 19_000, 20_020, Closed);
    assert_eq!(only_finding(&story).candidates, [KeepaliveRace, GraceTooShort]);
}

#[test]
fn the_same_over_http2_is_a_missing_goaway() {
    let mut story = killed(13_020);
    story.request(HTTP2, OLD, 19_000, 20_020, Closed);
    story.hangs_up(HTTP2, OLD, 20_020, None);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.total()), (NoGoaway, 2));
}

#[test]
fn a_stream_holds_the_pod_unless_such_streams_end_by_themselves() {
    let mut story = killed(13_020);
    story.stream(EVENTS, OLD, 10_100, 20_020, StreamEnd::Fin);
    assert_eq!(story.causes(), [StreamHoldsPod]);
    story.stream(EVENTS, OTHER, 500, 12_500, StreamEnd::Goodbye);
    assert_eq!(story.causes(), [GraceTooShort]);
}

#[test]
fn a_kill_with_nothing_in_flight_has_no_cause_to_show() {
    assert_eq!(only_finding(&killed(13_020)).candidates, [GraceTooShort, StreamHoldsPod]);
}

#[test]
fn a_hook_that_used_all_the_grace_overran_whether_or_not_its_length_is_known() {
    for hook in [script("sleep 12"), script("wait-for-idle")] {
        let mut story = story(hook);
        story.stops(20_030, 22_030, 137);
        story.answers(OLD, 19_300, true);
        story.notice(OLD, Notice::FailedPreStopHook, 22_050);
        story.request(SLOW_POOLED, OLD, 19_900, 22_030, Closed);
        assert_eq!(story.causes(), [HookOverrun]);
    }
}

#[test]
fn a_kill_at_the_end_of_the_grace_shows_that_a_hook_of_unknown_length_did_not_overrun() {
    let mut story = story(script("wait-for-idle"));
    story.stops(20_020, 20_020, 137);
    story.answers(OLD, 19_300, true);
    assert_eq!(story.causes(), [SignalIgnored]);
}
