use crate::history::{Happening, Note, Record, StreamEnd};
use crate::model::Verdict::{Fail, Inconclusive, Pass};
use crate::model::{Hook, MILLISECOND as MS, Protocol, Reuse, RouteKind};
use crate::stories::story::*;

const TCP: Kind = Kind("tcp", Protocol::Tcp, Reuse::Fresh, RouteKind::Service);

/// `OLD` exits as its grace period runs out, and a kill alone breaks no gate.
fn story(code: i32) -> Story {
    let mut story = Story::new(Hook::None);
    story.gates(&["failed == 0", "streamsCut == 0"]);
    story.stops(10_020, 20_020, code);
    story
}

#[test]
fn a_fin_at_a_death_by_any_signal_is_no_graceful_close_where_it_is_the_only_mark_of_one() {
    for (kind, ended, code, verdict) in [
        (TCP, 20_020, 137, Inconclusive),
        (TCP, 20_020, 143, Inconclusive),
        (TCP, 20_020, 139, Inconclusive),
        (TCP, 20_020, 0, Pass),
        (TCP, 15_000, 137, Pass),
        (TCP, 15_000, 143, Pass),
        (CHAT, 20_020, 137, Pass),
    ] {
        let mut story = story(code);
        story.stream(kind, OLD, 5_000, ended, StreamEnd::Goodbye);
        story.stream(kind, OTHER, 5_000, 20_020, StreamEnd::Goodbye);
        let analysis = story.summary();
        assert_eq!((analysis.verdict, analysis.streams.cut), (verdict, 0), "{}", analysis.headline);
    }
}

#[test]
fn a_sidecars_death_puts_in_doubt_only_what_ends_with_it() {
    for (ended, verdict) in [(10_060, Inconclusive), (13_030, Pass)] {
        let mut story = Story::new(sleep(3_000));
        story.pods[OLD].containers.push(container("logs", Hook::None));
        story.deletes(OLD, 10_000);
        story.pods[OLD].containers[1].exit = Some(exit(10_050, 143));
        story.tell(OLD, 10_300);
        story.exits(OLD, 13_050, 0);
        story.stream(TCP, OLD, 5_000, ended, StreamEnd::Goodbye);
        assert_eq!(story.analyse().verdict, verdict);
    }
}

#[test]
fn only_a_gate_that_the_doubtful_ends_could_break_is_undecidable() {
    let mut story = story(137);
    story.stream(TCP, OLD, 5_000, 20_020, StreamEnd::Goodbye);
    story.gates(&["streamsCut == 0", "streamsCut <= 1", "streamsCut{phase=steady} == 0", "failed == 0", "killed == 0"]);
    let analysis = story.summary();
    let holds: Vec<_> = analysis.gates.iter().map(|gate| gate.holds).collect();
    assert_eq!((analysis.verdict, holds), (Fail, vec![None, Some(true), Some(true), Some(true), Some(false)]));
    assert!(analysis.doubts[0].reason.ends_with("but 1 closed at SIGKILL, and may be truncated."));
    assert!(analysis.doubts[0].change.starts_with("Let the pod exit"));
}

#[test]
fn a_body_of_no_stated_length_that_ends_at_a_kill_is_no_sure_success() {
    let mut story = story(137);
    story.serves(SLOW, OLD, 9_000, 11_020);
    assert_eq!(story.summary().verdict, Pass);
    story.event(200, Happening::Note(Note::UnframedBodies { traffic: 0 }));
    let analysis = story.summary();
    assert_eq!((analysis.verdict, analysis.judged.failed), (Inconclusive, 0));
}

#[test]
fn a_body_of_no_stated_length_that_ends_early_at_an_ordinary_exit_is_no_sure_success() {
    for (length, verdict) in [(400, Inconclusive), (990, Pass)] {
        let mut story = story(0);
        story.event(200, Happening::Note(Note::UnframedBodies { traffic: 0 }));
        story.serves(SLOW, OTHER, 3_000, 1_000);
        story.serves(SLOW, OLD, 20_020 - length, length);
        assert_eq!(story.analyse().verdict, verdict);
    }
}

#[test]
fn a_fin_from_a_pod_that_left_no_status_is_no_sure_graceful_close() {
    let mut story = Story::new(Hook::None);
    story.gates(&["streamsCut == 0"]);
    story.deletes(OLD, 10_000);
    story.stream(TCP, OLD, 5_000, 12_020, StreamEnd::Goodbye);
    assert!(story.summary().headline.ends_with("left no exit status, and may be truncated."));
}

#[test]
fn a_stream_that_a_header_ties_to_a_pod_cannot_outlive_it_in_silence() {
    const PROXIED: Kind = Kind("events", Protocol::Sse, Reuse::Fresh, RouteKind::Url);
    for (kind, last_heard, ended, verdict) in [
        (EVENTS, 19_000, 22_000, Inconclusive),
        (EVENTS, 21_900, 22_000, Pass),
        (EVENTS, 19_000, 20_600, Inconclusive),
        (PROXIED, 19_000, 22_000, Inconclusive),
        (PROXIED, 21_900, 22_000, Pass),
    ] {
        let mut story = story(0);
        story.conntrack = false;
        story.stream(kind, OLD, 5_000, ended, StreamEnd::Client);
        let Some(Record::Stream(stream)) = story.records.last_mut() else { panic!("no stream") };
        (stream.peer.answered_by, stream.last_heard) = (Some("web-0".into()), last_heard * MS);
        let analysis = story.summary();
        assert_eq!((analysis.verdict, analysis.streams.cut), (verdict, 0), "{}", analysis.headline);
    }
}
