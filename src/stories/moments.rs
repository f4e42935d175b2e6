use crate::analysis::{TerminationResult, analyse};
use crate::history::{Disruption, Exit, Happening, ListenerState, Notice, PINNED, Record};
use crate::model::MomentKind::{self, *};
use crate::model::{Hook, MILLISECOND as MS, Outcome, Source};
use crate::stories::story::*;

fn stop(story: &Story) -> TerminationResult {
    story.analyse().terminations.remove(0)
}

/// Earliest, best and latest, in milliseconds.
fn when(story: &Story, kind: MomentKind) -> ([i64; 3], Source) {
    let moment = stop(story).moments[&kind];
    ([moment.earliest, moment.at, moment.latest].map(|at| at / MS), moment.source)
}

#[test]
fn the_signal_is_estimated_from_the_hook_and_bounded_by_what_followed_it() {
    for (hook, closed, expected) in [
        (Hook::None, 10_050, [9_999, 10_015, 10_060]),
        (sleep(3_000), 13_050, [12_999, 13_015, 13_060]),
        (script("sleep 3"), 13_200, [12_999, 13_080, 13_210]),
        (sleep(3_000), 18_000, [12_999, 13_015, 14_015]),
    ] {
        let mut story = Story::new(hook);
        story.stops(closed, 18_100, 0);
        assert_eq!(when(&story, Signal), (expected, Source::Estimate));
    }
}

#[test]
fn a_hook_of_unknown_length_gives_only_wide_bounds() {
    let mut story = Story::new(script("sleep 2; drain"));
    story.stops(14_000, 16_000, 0);
    assert_eq!(when(&story, Signal), ([11_999, 14_000, 16_100], Source::Estimate));
}

#[test]
fn a_signal_seen_in_a_log_beats_the_estimate() {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_500, 13_600, 0);
    let (uid, container, when_seen) = (story.uid(OLD), "web".to_string(), around(13_400, 2));
    story.event(13_450, Happening::Observed { uid, container, moment: Signal, when: when_seen, source: Source::Log });
    assert_eq!(when(&story, Signal), ([13_398, 13_402, 13_402], Source::Log));
}

#[test]
fn the_runs_own_call_bounds_the_deletion_and_an_earlier_killing_event_does_not() {
    let mut story = Story::new(Hook::None);
    story.notice(OLD, Notice::Killing, 4_000);
    story.event(9_998, Happening::Disrupted { uid: story.uid(OLD), how: Disruption::Evict, sent: 9_990 * MS });
    story.stops(10_050, 10_100, 0);
    assert_eq!(when(&story, Deleted), ([9_990, 9_998, 9_998], Source::Call));
    assert_eq!(when(&story, Stopping), ([9_999, 10_000, 10_001], Source::Event));
}

#[test]
fn traffic_narrows_the_close_and_the_exit() {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_020, 15_000, 0);
    story.serves(FRESH, OLD, 13_014, 1_976);
    story.request(FRESH, OLD, 13_017, 13_018, Outcome::Refused);
    assert_eq!(when(&story, ListenerClosed), ([13_014, 13_016, 13_018], Source::Traffic));
    assert_eq!(when(&story, Exited), ([14_990, 15_045, 15_100], Source::Status));
}

#[test]
fn silence_from_a_full_accept_queue_is_no_close() {
    let mut story = Story::new(sleep(3_000));
    let (uid, state) = (story.uid(OLD), ListenerState::Silent);
    story.event(11_200, Happening::Listener { uid, state, sent: 11_000 * MS, previous: Some(10_980 * MS) });
    story.stops(13_020, 13_100, 0);
    assert_eq!(when(&story, ListenerClosed).0, [13_010, 13_020, 13_030]);
}

#[test]
fn code_137_is_a_kill_only_when_the_grace_had_run_out() {
    for (exited, code, killed) in [(20_020, 137, true), (14_000, 137, false), (20_020, 0, false)] {
        let mut story = Story::new(sleep(3_000));
        story.stops(13_020, exited, code);
        assert_eq!(stop(&story).killed, Some(killed));
    }
}

#[test]
fn a_second_delete_brings_the_kill_forward() {
    for (exited, code, reason, killed) in [
        (16_020, 137, "Error", Some(true)),
        (14_500, 137, "Error", None),
        (13_000, 137, "Error", Some(false)),
        (16_020, 137, "OOMKilled", Some(false)),
        (16_020, 0, "Completed", Some(false)),
    ] {
        let mut story = Story::new(Hook::None);
        story.deletes(OLD, 10_000);
        story.pods[OLD].deletion.as_mut().unwrap().grace = 4_000 * MS;
        story.tell(OLD, 12_000);
        story.pods[OLD].containers[0].exit = Some(Exit { reason: reason.into(), ..exit(exited, code) });
        story.exits(OLD, exited, code);
        let analysis = story.summary();
        assert_eq!(analysis.terminations[0].killed, killed, "{reason} at {exited}");
        assert!(analysis.notes.iter().any(|note| note.contains("cut the grace period of web-0 from 10 s to 4 s")));
    }
}

#[test]
fn a_pod_that_left_no_status_is_not_known_to_have_been_spared() {
    let mut story = Story::new(Hook::None);
    story.pods[OLD].grace = 0;
    story.deletes(OLD, 10_000);
    story.pods[OLD].gone = true;
    story.tell(OLD, 10_010);
    let stop = stop(&story);
    assert_eq!((stop.killed, stop.at(Exited), stop.termination_time), (None, None, None));
}

#[test]
fn a_native_sidecar_gets_its_signal_after_the_others_have_exited() {
    let mut story = Story::new(sleep(3_000));
    let mut sidecar = container("proxy", Hook::None);
    (sidecar.native_sidecar, sidecar.exit) = (true, Some(exit(15_200, 0)));
    story.deletes(OLD, 10_000);
    story.pods[OLD].containers.insert(0, sidecar);
    story.exits(OLD, 15_000, 0);
    let stop = stop(&story);
    let [web, proxy] = &stop.containers[..] else { panic!("{stop:?}") };
    assert!(proxy.signal.unwrap().at > web.exited.unwrap().at);
    assert_eq!(stop.termination_time, Some(proxy.exited.unwrap().at - 10_000 * MS));
}

#[test]
fn routing_lag_is_given_for_each_agents_node_and_bounded_by_the_clocks() {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_020, 13_100, 0);
    for (agent, node, sent) in [(0, "near", 10_200), (1, "far", 11_100)] {
        story.event(50, Happening::Clock { agent, node: Some(node.into()), uncertainty: 3 * MS });
        story.serves(FRESH, OLD, sent, 1).connection.as_mut().unwrap().id = u64::from(agent) << 48;
    }
    let lags = [("far".to_string(), 1_100 * MS), ("near".to_string(), 200 * MS)];
    assert_eq!(stop(&story).routing_lag_by_node, lags.into());
    assert_eq!(when(&story, LastRouted), ([11_097, 11_100, 11_103], Source::Traffic));
}

#[test]
fn a_connection_that_the_generator_pinned_to_a_pod_is_no_routing_lag() {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_020, 14_000, 0);
    story.serves(FRESH, OLD, 10_200, 1);
    story.serves(SLOW, OLD, 12_700, 1_000).connection.as_mut().unwrap().id |= PINNED;
    assert_eq!(stop(&story).routing_lag, Some(200 * MS));
}

#[test]
fn a_signal_that_the_history_does_not_reach_is_not_shown() {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_020, 13_100, 0);
    let history: Vec<Record> = story.history().into_iter().filter(|record| record.time() < 11_000 * MS).collect();
    assert_eq!(analyse(&history).terminations[0].at(Signal), None);
}
