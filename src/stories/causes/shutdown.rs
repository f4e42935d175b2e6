use super::*;

#[test]
fn a_request_that_crosses_the_close_of_an_idle_connection_is_a_keepalive_race() {
    let mut story = story(sleep(3_000));
    story.stops(13_220, 13_250, 0);
    story.request(POOLED, OLD, 13_219, 13_220, Reset);
    // This one waited while the server was busy shutting down.
    story.request(POOLED, OLD, 13_020, 13_220, Reset);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.failed, finding.yaml), (KeepaliveRace, 2, None));
}

#[test]
fn the_same_request_is_part_of_a_hard_stop_when_real_work_dies_with_it() {
    let mut story = story(sleep(3_000));
    story.stops(13_020, 13_050, 0);
    story.request(POOLED, OLD, 13_019, 13_020, Reset);
    story.request(SLOW_POOLED, OLD, 11_000, 13_021, Closed);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.failed), (HardStop, 2));
}

#[test]
fn a_slow_request_that_crosses_the_close_while_the_rest_drain_is_a_keepalive_race() {
    let mut story = story(sleep(3_000));
    story.stops(13_220, 15_100, 0);
    story.request(SLOW_POOLED, OLD, 13_020, 13_220, Reset);
    story.serves(SLOW_POOLED, OLD, 12_000, 3_000);
    assert_eq!(story.causes(), [KeepaliveRace]);
}

#[test]
fn work_cut_well_after_the_signal_is_a_short_deadline_and_not_a_hard_stop() {
    for (ended, outcome, cause) in
        [(13_100, Closed, HardStop), (14_020, Closed, DrainDeadlineShort), (14_020, Status, DrainDeadlineShort)]
    {
        let mut story = story(sleep(3_000));
        story.stops(13_020, ended + 30, 0);
        story.request(SLOW_POOLED, OLD, 12_000, ended, outcome);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_request_that_hears_nothing_more_is_dated_by_the_exit() {
    let mut story = story(sleep(3_000));
    story.stops(13_020, 13_050, 0);
    story.request(SLOW_POOLED, OLD, 12_000, 42_000, Timeout);
    assert_eq!(story.causes(), [HardStop]);
}

#[test]
fn a_reset_that_was_read_late_is_dated_by_the_exit() {
    let mut story = story(sleep(3_000));
    story.stops(13_020, 13_050, 0);
    story.request(POOLED, OLD, 13_010, 14_100, Reset);
    assert_eq!(story.causes(), [KeepaliveRace]);
}

#[test]
fn with_no_status_a_deadline_cannot_be_told_from_a_kill() {
    let mut story = story(Hook::None);
    story.deletes(OLD, 10_000);
    story.closes(OLD, 10_020);
    story.request(SLOW, OLD, 9_500, 12_020, Closed);
    assert_eq!(only_finding(&story).candidates, [DrainDeadlineShort, GraceTooShort]);
}

#[test]
fn unread_connections_reset_at_the_close_were_queued_only_if_running_work_finished() {
    for (work, cause) in [
        (Some(crate::model::Outcome::Ok), AcceptQueueDropped),
        (Some(Closed), DrainDeadlineShort),
        (None, Undetermined),
    ] {
        let mut story = story(sleep(3_000));
        story.stops(14_500, 14_550, 0);
        story.request(SLOW, OLD, 10_500, 14_500, Reset);
        if let Some(outcome) = work {
            story.request(SLOW, OLD, 10_200, 14_480, outcome);
        }
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_stream_dropped_at_the_signal_lacks_a_close_frame_only_if_it_is_a_websocket() {
    for (kind, end, cause) in [
        (CHAT, StreamEnd::Fin, Some(NoCloseFrame)),
        (CHAT, StreamEnd::Goodbye, None),
        (CHAT, StreamEnd::Status, Some(Undetermined)),
        (EVENTS, StreamEnd::Fin, Some(HardStop)),
    ] {
        let mut story = story(sleep(3_000));
        story.stops(13_020, 13_050, 0);
        story.stream(kind, OLD, 500, 13_021, end);
        assert_eq!(story.causes().first().copied(), cause);
    }
}

#[test]
fn late_http2_streams_that_die_lacked_a_goaway_unless_one_came() {
    for (goaway, cause) in [(None, NoGoaway), (Some(14_900), DrainDeadlineShort)] {
        let mut story = story(sleep(3_000));
        story.stops(13_020, 15_050, 0);
        story.request(HTTP2, OLD, 14_000, 15_020, Closed);
        story.hangs_up(HTTP2, OLD, 15_020, goaway);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_sleep_that_ends_early_has_failed_with_or_without_the_event() {
    for has_event in [true, false] {
        let mut story = story(script("sleep 3"));
        story.stops(10_080, 10_100, 0);
        if has_event {
            story.notice(OLD, Notice::FailedPreStopHook, 10_050);
        }
        story.request(FRESH, OLD, 10_500, 10_501, Refused);
        let finding = only_finding(&story);
        assert_eq!(finding.cause, HookFailed);
        assert!(finding.yaml.unwrap().ends_with("exec: null\n              sleep: {seconds: 3}\n"));
    }
}

#[test]
fn a_hook_that_is_ended_by_the_exit_that_it_waited_for_has_not_failed() {
    let mut story = story(script("kill -USR1 1; while kill -0 1; do sleep 0.2; done"));
    story.stops(10_080, 10_300, 0);
    story.notice(OLD, Notice::FailedPreStopHook, 10_350);
    assert_eq!(story.causes(), []);

    story.request(FRESH, OLD, 10_500, 10_501, Refused);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.yaml), (RoutingLag, None), "a patch would replace the hook's drain");
}

/// A second container with no hook exits at once.
fn with_sidecar() -> Story {
    let mut story = story(sleep(3_000));
    story.pods[OLD].containers.push(container("proxy", Hook::None));
    story.deletes(OLD, 10_000);
    story.pods[OLD].containers[1].exit = Some(exit(10_050, 0));
    story.closes(OLD, 13_020);
    story.exits(OLD, 13_050, 0);
    story
}

#[test]
fn errors_between_one_containers_exit_and_anothers_are_the_sidecars() {
    let mut story = with_sidecar();
    story.request(FRESH, OLD, 10_300, 10_302, Status).status = Some(502);
    let finding = only_finding(&story);
    assert_eq!(finding.cause, SidecarExitsFirst);
    assert!(finding.fix.starts_with("Make proxy a native sidecar"));
}

#[test]
fn a_gateway_error_is_the_sidecars_even_with_no_pod_known_and_a_new_one_just_ready() {
    let mut story = with_sidecar();
    story.conntrack = false;
    let new = story.creates(8_000);
    story.turns_ready(new, 9_990);
    story.request(FRESH, OLD, 10_300, 10_302, Status).status = Some(502);
    assert_eq!(story.causes(), [SidecarExitsFirst]);
}

#[test]
fn a_sidecar_that_left_early_is_not_blamed_for_what_the_server_does_at_its_own_signal() {
    let mut story = with_sidecar();
    story.request(SLOW_POOLED, OLD, 11_000, 13_021, Closed);
    assert_eq!(story.causes(), [HardStop]);
}

#[test]
fn a_cut_at_one_pods_deadline_is_not_put_down_to_the_next_pods_signal_just_after() {
    let mut story = story(sleep(3_000));
    story.conntrack = false;
    story.stops(13_020, 14_030, 0);
    story.deletes(OTHER, 11_100);
    story.closes(OTHER, 14_120);
    story.exits(OTHER, 15_130, 0);
    story.request(SLOW, OLD, 12_000, 14_020, Closed);
    assert_eq!(story.causes(), [DrainDeadlineShort]);
}
