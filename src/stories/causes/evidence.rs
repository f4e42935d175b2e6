//! Faults that timing alone does not tell apart.

use super::*;
use crate::history::{Launch, LogLine};
use crate::model::{MILLISECOND, Server};

fn wrapped(wrappers: &[&str], outlived: Option<bool>) -> Story {
    let mut story = story(sleep(3_000));
    let wrappers = wrappers.iter().map(ToString::to_string).collect();
    story.pods[OLD].containers[0].launch = Launch { wrappers, outlived, ..Launch::default() };
    story
}

#[test]
fn whole_errors_for_running_work_are_no_deadline_and_take_the_later_rejections_with_them() {
    let mut story = story(sleep(3_000));
    story.stops(13_020, 15_850, 0);
    for sent in [10_100, 11_500, 12_800] {
        story.request(SLOW, OLD, sent, sent + 3_000, Status).status = Some(500);
    }
    let quick = story.request(POOLED, OLD, 13_100, 13_101, Status);
    quick.status = Some(500);
    let quick = quick.clone();
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.failed), (ErrorsWhileDraining, 4));
    assert!(finding.evidence.contains("with status 500"), "{}", finding.evidence);
    assert_eq!(story.analyse().place(&quick).1, Some(ErrorsWhileDraining));
}

#[test]
fn errors_at_the_signal_are_a_hard_stop_only_if_a_proxy_in_the_pod_gave_them() {
    for (status, cause) in [(500, ErrorsWhileDraining), (502, HardStop)] {
        let mut story = story(sleep(3_000));
        story.stops(13_020, 13_100, 0);
        story.request(SLOW, OLD, 12_000, 13_030, Status).status = Some(status);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_proxy_that_outlives_its_application_is_to_be_drained_first() {
    let mut story = wrapped(&["php-fpm"], Some(true));
    story.stops(14_900, 14_920, 0);
    story.request(POOLED, OLD, 13_200, 14_890, Status).status = Some(502);
    story.request(POOLED, OLD, 14_800, 14_920, Closed);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.yaml), (RejectsWhileRouted, None));
    assert!(finding.fix.starts_with("Drain the proxy first"), "{}", finding.fix);
}

#[test]
fn a_wrapper_that_exits_over_a_running_server_is_the_whole_fault() {
    for (wrappers, outlived, exited, cause, fix) in [
        (&["npm"][..], None, 13_550, SignalIgnored, "Start the server itself, with the command that npm runs"),
        (&["sh"], Some(true), 13_030, HardStop, "Start the server with `exec`"),
        (&["sh"], Some(false), 14_020, DrainDeadlineShort, "Raise the server's own"),
        (&["tini"], None, 14_020, DrainDeadlineShort, "Raise the server's own"),
    ] {
        let mut story = wrapped(wrappers, outlived);
        story.stops(exited, exited, 1);
        story.request(SLOW, OLD, 12_000, exited, Closed);
        let finding = only_finding(&story);
        assert_eq!((finding.cause, finding.harms.failed, finding.harms.crashed), (cause, 1, 1), "{wrappers:?}");
        assert!(finding.fix.starts_with(fix), "{}", finding.fix);
    }
}

#[test]
fn an_error_exit_that_cuts_work_is_a_deadline_only_at_a_round_time() {
    for (exited, cause) in [(13_050, Crashed), (14_300, Crashed), (15_030, DrainDeadlineShort)] {
        let mut story = story(sleep(3_000));
        story.stops(13_020, exited, 1);
        story.request(SLOW, OLD, 12_500, exited, Closed);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_process_that_dropped_its_work_at_the_signal_did_not_also_ignore_it() {
    let mut story = story(sleep(3_000));
    story.stops(20_020, 20_020, 137);
    story.answers(OLD, 19_300, true);
    story.request(SLOW, OLD, 12_000, 13_030, Closed);
    story.serves(SLOW_POOLED, OLD, 15_000, 3_000);
    story.request(SLOW_POOLED, OLD, 19_000, 20_020, Closed);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.total()), (HardStop, 3));
}

#[test]
fn the_backlog_of_an_overloaded_server_is_not_routing_lag() {
    let mut story = story(sleep(3_000));
    story.stops(13_040, 13_050, 0);
    story.request(FRESH, OLD, 10_500, 13_040, Reset);
    story.request(FRESH, OLD, 13_000, 13_040, Reset);
    assert_eq!(story.causes(), [AcceptQueueDropped]);
}

#[test]
fn a_finding_gives_the_code_that_ended_a_stream() {
    let mut story = story(sleep(3_000));
    story.stops(13_020, 13_050, 0);
    story.stream(CHAT, OLD, 500, 13_021, StreamEnd::Status);
    let Some(crate::history::Record::Stream(stream)) = story.records.last_mut() else { unreachable!() };
    stream.code = Some(1011);
    assert!(only_finding(&story).evidence.contains("1 stream was cut (close code 1011)"));
}

#[test]
fn a_finding_has_the_servers_own_setting_and_the_lines_around_the_loss() {
    let mut story = story(sleep(3_000));
    story.pods[OLD].containers[0].launch.servers = vec![Server::Node, Server::Gunicorn];
    story.stops(13_020, 14_050, 0);
    story.request(SLOW, OLD, 12_000, 14_020, Closed);
    let line = |at: i64| LogLine { at: at * MILLISECOND, container: "web".into(), text: format!("line {at}") };
    let lines = (12_000..17_000).step_by(500).map(line).collect();
    story.event(END, Happening::Printed { uid: story.uid(OLD), lines });
    let finding = only_finding(&story);
    assert!(finding.fix.contains("gunicorn: raise `--graceful-timeout`"), "{}", finding.fix);
    assert!(finding.fix.ends_with("`draingauge explain drain-deadline-short` has more."));
    assert_eq!([&finding.log[0], &finding.log[4]], ["+2.5 s line 12500", "+4.5 s line 14500"]);
}

#[test]
fn a_server_that_serves_as_ever_until_it_exits_has_no_timeout_to_raise() {
    let mut story = story(sleep(3_000));
    story.stops(15_020, 15_030, 0);
    story.request(SLOW, OLD, 12_500, 15_020, Closed);
    assert_eq!(story.causes(), [DrainDeadlineShort], "a master can hold the port while its workers drain");
    story.serves(POOLED, OLD, 14_900, 1);
    assert_eq!(story.causes(), [HardStop]);
}
