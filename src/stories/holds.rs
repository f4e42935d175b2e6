//! What holds prove, and what they leave untold.

use super::story::*;
use crate::analysis::{Doubt, Holding, Untested, Untold};
use crate::history::HoldEnd::{Dropped, Early, Finished, Rejected, Silent};
use crate::history::HoldKind::{Body, Headers, Response};
use crate::history::{Happening, Hold, HoldEnd, HoldKind, HoldRound, LogLine, SignalDeath, Unheld};
use crate::model::{Cause, Coverage, Gate, MILLISECOND as MS, Verdict};

/// A pod that gets SIGTERM at 12,000, closes its listener, and exits at this time.
fn stopping(exited: i64) -> Story {
    let mut story = Story::new(sleep(2_000));
    story.run.gates.push(Gate::on_holds());
    story.serves(FRESH, OLD, 10_100, 1);
    story.stops(12_030, exited, 0);
    story
}

fn hold(kind: HoldKind, end: HoldEnd) -> Hold {
    let ended = match end {
        Early => 11_705,
        Dropped => 12_040,
        Finished | Rejected(_) | Silent => 12_750,
    };
    Hold { kind, placed: 11_700 * MS, owed_from: (kind != Headers).then_some(11_700 * MS), ended: ended * MS, end }
}

fn holds(story: &mut Story, holds: &[Hold], served_after: bool) {
    let released = holds.iter().map(|hold| hold.ended).max().unwrap().min(12_740 * MS);
    let round = Ok(HoldRound { holds: holds.to_vec(), released, served_after });
    story.event(13_000, Happening::Held { uid: story.uid(OLD), round });
}

fn holding(exited: i64, held: &[Hold]) -> Option<Holding> {
    let mut story = stopping(exited);
    holds(&mut story, held, false);
    story.analyse().terminations[0].holding
}

fn untold(why: Untold) -> Option<Holding> {
    Some(Holding::Untold(why))
}

#[test]
fn one_finished_hold_proves_a_drain_whatever_else_was_cut() {
    let mut story = stopping(12_800);
    holds(&mut story, &[hold(Headers, Dropped), hold(Body, Early), hold(Response, Finished)], false);
    let analysis = story.analyse();
    assert_eq!((analysis.verdict, analysis.judged.scheduled), (Verdict::Pass, 1));
    assert!(analysis.terminations[0].traffic.coverage.contains(&Coverage::InFlight));
    assert_eq!(analysis.terminations[0].held, Some(735 * MS));
}

#[test]
fn a_pod_that_drops_them_all_and_exits_fails_with_a_hard_stop() {
    let mut story = stopping(12_040);
    holds(&mut story, &[hold(Headers, Dropped), hold(Body, Early), hold(Response, Dropped)], false);
    let summary = story.summary();
    assert_eq!((summary.verdict, summary.requests.failed, story.causes()), (Verdict::Fail, 0, vec![Cause::HardStop]));
    assert!(
        summary.findings[0].evidence.starts_with("web-0 dropped every request"),
        "{}",
        summary.findings[0].evidence
    );
}

#[test]
fn cutting_only_what_a_draining_server_may_cut_convicts_no_one() {
    let headers = hold(Headers, Dropped);
    let unfilled = Hold { owed_from: Some(15_000 * MS), ..hold(Response, Dropped) };
    let at_the_limit_of_keep_alive = Hold { placed: 11_000 * MS, ended: 11_200 * MS, ..hold(Response, Dropped) };
    for other in [hold(Body, Early), unfilled, at_the_limit_of_keep_alive] {
        assert_eq!(holding(12_040, &[headers, other]), untold(Untold::NothingOwed), "{other:?}");
    }
}

#[test]
fn a_pod_that_keeps_its_holds_until_their_release_has_not_stopped_hard() {
    assert_eq!(holding(12_900, &[Hold { ended: 12_800 * MS, ..hold(Body, Dropped) }]), untold(Untold::Unfinished));
    assert_eq!(holding(12_900, &[hold(Response, Dropped), hold(Body, Silent)]), untold(Untold::Unfinished));
}

#[test]
fn a_hard_stop_after_a_delay_of_the_servers_own_is_found() {
    let mut story = Story::new(sleep(1_000));
    story.stops(12_030, 12_040, 0);
    holds(&mut story, &[hold(Headers, Dropped), hold(Response, Dropped)], false);
    assert_eq!(story.causes(), [Cause::HardStop]);
}

#[test]
fn a_jvm_that_closes_its_sockets_in_order_is_not_blamed_for_an_unread_response() {
    let jvm = |closed| {
        let mut story = Story::new(sleep(2_000));
        story.stops(closed, 12_050, 143);
        holds(
            &mut story,
            &[hold(Headers, Dropped), hold(Response, Dropped)].map(|it| Hold { ended: 12_100 * MS, ..it }),
            false,
        );
        story.analyse().terminations[0].holding
    };
    assert_eq!([jvm(12_030), jvm(12_100)], [untold(Untold::NothingOwed), Some(Holding::Dropped { at: 12_100 * MS })]);
}

#[test]
fn a_quiet_jvm_that_prints_after_its_holds_have_ended_did_not_end_them_by_dying() {
    let printing = |code, times: &[i64]| {
        let mut story = Story::new(sleep(2_000));
        story.stops(12_040, 12_050, code);
        holds(&mut story, &[hold(Headers, Dropped), hold(Response, Dropped)], false);
        let line = |at: &i64| LogLine { at: at * MS, container: "web".into(), text: "Stopped".into() };
        story.event(END, Happening::Printed { uid: story.uid(OLD), lines: times.iter().map(line).collect() });
        story.analyse().terminations[0].holding
    };
    assert_eq!(printing(143, &[12_043]), untold(Untold::NothingOwed));
    for (code, times) in [(143, &[12_030][..]), (143, &[11_800, 12_043]), (0, &[12_043])] {
        assert_eq!(printing(code, times), Some(Holding::Dropped { at: 12_040 * MS }), "{code} {times:?}");
    }
}

#[test]
fn a_program_that_dies_of_its_signal_never_has_a_plain_pass() {
    let died = |death| {
        let mut story = Story::new(sleep(2_000));
        story.serves(FRESH, OLD, 10_100, 1);
        story.pods[OLD].containers[0].launch.died_of_signal = Some(death);
        story.stops(12_030, 12_030, 143);
        story.analyse()
    };
    assert_eq!(died(SignalDeath::Unhandled).doubts, [Doubt::NoSignalHandler]);
    assert!(died(SignalDeath::Raised).untested.contains(&Untested::AsPid1));
}

#[test]
fn a_proxy_that_outlives_its_application_proves_no_drain() {
    let with = |status| holding(12_800, &[hold(Headers, Rejected(status)), hold(Response, Finished)]);
    assert_eq!([with(502), with(503)], [untold(Untold::Rejected(502)), Some(Holding::Finished)]);
}

#[test]
fn a_server_that_rejects_on_a_busy_connection_is_exposed_though_no_request_met_that() {
    let exposed = |status, other| {
        let mut story = stopping(12_800);
        holds(&mut story, &[hold(Headers, Rejected(status)), other], false);
        Vec::from_iter(story.summary().exposures.iter().map(|exposure| exposure.cause))
    };
    for other in [hold(Body, Early), hold(Response, Dropped), hold(Response, Finished)] {
        assert_eq!([exposed(503, other), exposed(502, other)], [vec![Cause::RejectsWhileRouted], vec![]]);
    }
}

#[test]
fn holds_that_are_finished_before_the_pod_begins_to_stop_prove_nothing() {
    let mut story = stopping(15_000);
    holds(&mut story, &[hold(Headers, Finished)], true);
    story.event(14_000, Happening::Held { uid: story.uid(OLD), round: Err(Unheld::Unanswered) });
    let analysis = story.analyse();
    assert_eq!(analysis.verdict, Verdict::Pass);
    assert!(analysis.untested.contains(&Untested::Held(Untold::StillServing)), "{:?}", analysis.untested);
}

#[test]
fn traffic_that_the_run_had_is_never_advised() {
    let mut story = stopping(12_040);
    story.serves(POOLED, OLD, 9_900, 1);
    story.stream(CHAT, OLD, 1_500, 9_900, crate::history::StreamEnd::Goodbye);
    story.serves(SLOW, OLD, 9_000, 900);
    let slow = story.run.traffic.last_mut().unwrap();
    (slow.rate, slow.streams) = (None, Some(10));
    let untested = story.summary().untested;
    assert_eq!(untested.len(), 3);
    assert!(untested.iter().all(|it| !it.text.to_lowercase().contains("add ")), "{untested:#?}");
}
