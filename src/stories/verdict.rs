use super::story::*;
use crate::analysis::*;
use crate::history::Request;
use crate::history::{Ending, Happening, Record, StageFacts, StreamEnd};
use crate::model::Verdict::{Fail, Inconclusive, Pass};
use crate::model::{Attribution, Coverage, Hook, MILLISECOND as MS, MomentKind, Outcome, Phase, StepFacts};
use crate::report::Summary;

fn clean() -> Story {
    let mut story = Story::new(sleep(3_000));
    story.stops(13_020, 15_000, 0);
    story.serves(FRESH, OLD, 400, 1);
    story.serves(FRESH, OLD, 10_500, 1);
    story
}

fn failing() -> Story {
    let mut story = clean();
    story.request(FRESH, OLD, 13_100, 13_101, Outcome::Refused);
    story
}

/// The story's history with some of its events changed, or left out.
fn rewritten(story: &Story, rewrite: impl Fn(Happening) -> Option<Happening>) -> Analysis {
    let record = |record| match record {
        Record::Event(event) => Some(Record::event(event.at, rewrite(event.what)?)),
        other => Some(other),
    };
    analyse(&story.history().into_iter().filter_map(record).collect::<Vec<_>>())
}

#[track_caller]
fn assert_doubted(analysis: Analysis, reason: &str) {
    let analysis = Summary::from(&analysis);
    assert_eq!((analysis.verdict, analysis.bound), (Inconclusive, None), "{}", analysis.headline);
    assert!(analysis.headline.contains(reason), "{:?}", analysis.doubts);
}

#[test]
fn a_clean_run_passes_and_says_how_little_it_proves() {
    let analysis = clean().analyse();
    assert_eq!((analysis.verdict, &analysis.doubts, &analysis.findings), (Pass, &vec![], &vec![]));
    assert_eq!(analysis.bound, Some(CleanBound::of(1)));
    assert_eq!(
        analysis.untested,
        [Coverage::InFlight, Coverage::Keepalive, Coverage::Streams].map(Untested::NoSuchTraffic)
    );
}

#[test]
fn the_bound_counts_only_the_terminations_that_traffic_reached() {
    let mut story = clean();
    story.deletes(OTHER, 30_000);
    story.exits(OTHER, 35_000, 0);
    assert_eq!(story.analyse().bound, Some(CleanBound::of(1)));
    story.serves(FRESH, OTHER, 30_100, 1);
    assert_eq!(story.analyse().bound, Some(CleanBound::of(2)));
}

#[test]
fn each_group_that_is_there_to_cross_the_signal_must_have_done_so() {
    let mut story = clean();
    story.serves(SLOW, OLD, 10_100, 1_000);
    story.serves(SLOW_POOLED, OLD, 12_500, 1_000);
    story.run.traffic[1].across_signal = true;
    assert_doubted(story.analyse(), "No request of `slow` was in flight when a pod got SIGTERM");
    story.serves(SLOW, OLD, 12_500, 1_000);
    assert_eq!(story.analyse().verdict, Pass);
}

#[test]
fn a_run_of_nothing_but_404s_says_so() {
    let mut story = clean();
    story.event(990, Happening::Expected { traffic: 0, statuses: vec![404] });
    assert!(story.summary().notes[0].starts_with("In the warm-up, `fresh` got nothing but status 404"));
    story.event(991, Happening::Expected { traffic: 0, statuses: vec![200] });
    assert_eq!(story.analyse().remarks, []);
}

#[test]
fn a_history_cut_anywhere_is_never_a_pass() {
    for (story, verdict) in [(clean(), Pass), (failing(), Fail)] {
        let history = story.history();
        assert_eq!(analyse(&history).verdict, verdict);
        for length in 0..history.len() {
            assert_ne!(analyse(&history[..length].to_vec()).verdict, Pass, "cut to {length} records");
        }
    }
}

#[test]
fn a_history_that_lost_its_one_failure_is_no_pass() {
    let mut history = failing().history();
    history.retain(|record| !matches!(record, Record::Request(request) if request.outcome.is_failure()));
    assert_doubted(analyse(&history), "3 requests were scheduled for `fresh`, and 2 recorded");
}

#[test]
fn the_warm_up_is_counted_but_not_judged() {
    let mut story = clean();
    story.request(FRESH, OLD, 200, 201, Outcome::Refused);
    story.request(FRESH, OLD, 900, 2_900, Outcome::ConnectTimeout);
    let analysis = story.analyse();
    assert_eq!((analysis.verdict, analysis.requests.failed, analysis.warmup.failed), (Pass, 2, 2));
    story.request(FRESH, OLD, 900, 2_900, Outcome::Reset);
    assert_eq!(story.analyse().verdict, Fail, "it began in the warm-up, but died after it");
}

#[test]
fn a_warm_up_that_never_came_clean_comes_before_a_broken_gate() {
    let unclean = |what| match what {
        Happening::WarmedUp { .. } => Some(Happening::WarmedUp { unclean: vec![0] }),
        other => Some(other),
    };
    assert_doubted(rewritten(&failing(), unclean), "`fresh` kept failing during warm-up");
}

#[test]
fn a_broken_gate_comes_before_every_other_doubt() {
    let mut story = failing();
    story.problem = Some("the deadline passed".into());
    story.event(20_000, Happening::Gap { reason: "the watch broke".into() });
    let analysis = story.analyse();
    assert_eq!((analysis.verdict, analysis.doubts.len()), (Fail, 2));
    assert_eq!(story.summary().headline, "1 of 2 requests failed; the gate allows none.");
}

#[test]
fn each_doubt_alone_prevents_a_pass() {
    type Change = fn(&mut Story);
    let changes: [(Change, &str); 9] = [
        (|story| story.problem = Some("too slow".into()), "Step 1 (rollout restart) did not finish: too slow"),
        (|story| story.run.steps.push(StepFacts::Wait(1_000 * MS)), "Step 2 (wait 1s) never started"),
        (|story| story.event(5_000, Happening::Gap { reason: "lost".into() }), "has a gap: lost"),
        (|story| story.event(150, Happening::TrafficStarted), "a generator never said"),
        (|story| _ = story.request(FRESH, OLD, 5_000, 5_000, Outcome::Unsent), "could not send 1 request"),
        (|story| _ = story.serves(POOLED, OTHER, 10_500, 1), "`pooled` never reached a terminating pod"),
        (|story| story.run.require = vec![Coverage::InFlight], "required coverage of `inFlight`"),
        (|story| story.gates(&["p99{phase=gone} < 1s"]), "is undecidable"),
        (|story| story.run.stage = StageFacts::None, "has no target"),
    ];
    for (change, reason) in changes {
        let mut story = clean();
        change(&mut story);
        assert_doubted(story.analyse(), reason);
    }
    let interrupt =
        |what| Some(if let Happening::Ended(_) = what { Happening::Ended(Ending::Interrupted) } else { what });
    assert_doubted(rewritten(&clean(), interrupt), "interrupted");
}

#[test]
fn a_run_in_which_nothing_terminated_is_no_pass() {
    let mut story = Story::new(Hook::None);
    story.serves(FRESH, OLD, 5_000, 1);
    assert_doubted(story.analyse(), "No pod terminated");
}

#[test]
fn timing_alone_does_not_prove_that_traffic_touched_a_terminating_pod() {
    let mut story = Story::new(Hook::None);
    story.conntrack = false;
    story.gates(&["failed <= 1"]);
    story.stops(10_020, 10_050, 0);
    story.request(FRESH, OLD, 10_100, 10_101, Outcome::Refused);
    assert_doubted(story.analyse(), "No pod of the traffic group");
}

#[test]
fn a_stall_of_the_generator_matters_only_where_it_can_have_hidden_or_made_a_loss() {
    let stalled = |mut story: Story, since: i64| {
        story.event(since + 400, Happening::Stall { since: since * MS });
        story.analyse()
    };
    assert_eq!(stalled(clean(), 11_000).verdict, Pass);
    assert_doubted(stalled(clean(), 12_900), "The generator stalled for 0.40 s");
    assert_doubted(stalled(failing(), 12_900), "not held against the target");
    assert_eq!(stalled(failing(), 10_100).verdict, Fail);
}

#[test]
fn a_request_that_left_far_behind_its_schedule_breaks_no_gate() {
    let mut story = clean();
    story.request(FRESH, OLD, 13_100, 13_101, Outcome::Refused).scheduled = 12_700 * MS;
    assert_doubted(story.analyse(), "The generator stalled for 0.40 s");
}

#[test]
fn a_request_has_the_phase_of_its_own_pod_when_sent_and_when_ended() {
    let mut story = clean();
    let requests = [(OLD, 9_000, 1_500), (OLD, 12_000, 2_000), (OLD, 14_000, 2_000), (OTHER, 12_000, 1)]
        .map(|(pod, sent, length)| story.request(SLOW, pod, sent, sent + length, Outcome::Closed).clone());
    let analysis = story.analyse();
    let phases = requests.each_ref().map(|request| analysis.place(request).0).map(|it| (it.phase, it.phase_ended));
    use Phase::*;
    assert_eq!(phases, [(Steady, Hook), (Hook, Draining), (Draining, Gone), (Steady, Steady)]);
    let place = analysis.place(&requests[1]).0;
    assert_eq!((place.since_deleted, place.since_signal), (Some(2_000 * MS), Some(-1_015 * MS)));
    assert_eq!(analysis.pods[OLD].bands.iter().map(|it| it.phase).collect::<Vec<_>>(), [Steady, Hook, Draining, Gone]);
    assert_eq!(analysis.histograms[&(1, Hook, Outcome::Closed)].len(), 1);
}

#[test]
fn a_reused_address_or_name_leads_to_the_pod_that_had_it_then() {
    let mut story = clean();
    let new = story.creates(20_000);
    story.records.retain(|record| record.time() < 20_000 * MS);
    story.endpoints.pop();
    (story.pods[new].ips, story.pods[new].name) = (story.pods[OLD].ips.clone(), "web-0".into());
    story.turns_ready(new, 20_000);
    let by_address = [5_000, 21_000].map(|sent| story.serves(FRESH, OLD, sent, 1).clone());
    let analysis = story.analyse();
    for (mut request, pod) in by_address.into_iter().zip([OLD, new]) {
        let found = |request: &Request| (analysis.place(request).0.pod, analysis.place(request).0.attribution);
        assert_eq!(found(&request), (Some(pod), Attribution::Conntrack));
        request.peer.backend = Some(([10, 9, 9, 9], 80).into());
        assert_eq!(found(&request), (None, Attribution::Unknown));
        request.peer.answered_by = Some("web-0".into());
        assert_eq!(found(&request), (Some(pod), Attribution::Header));
    }
}

#[test]
fn coverage_needs_an_exchange_that_was_there_at_the_signal() {
    let mut story = clean();
    story.serves(SLOW, OLD, 10_100, 2_000);
    story.serves(POOLED, OLD, 13_010, 200);
    story.stream(EVENTS, OLD, 5_000, 11_000, StreamEnd::Goodbye);
    assert_eq!(story.analyse().terminations[0].traffic.coverage, [Coverage::Routing]);
    story.serves(SLOW, OLD, 10_100, 4_000);
    story.hangs_up(POOLED, OLD, 13_300, None);
    story.stream(CHAT, OLD, 500, 13_020, StreamEnd::Goodbye);
    let analysis = story.analyse();
    assert_eq!((analysis.terminations[0].traffic.coverage.len(), analysis.untested), (4, vec![]));
}

#[test]
fn a_release_whose_pods_were_never_stopped_is_untested_but_a_restart_is_no_release() {
    let mut story = clean();
    let new = story.creates(20_000);
    let is_untested = |story: &Story| story.analyse().untested.contains(&Untested::NewRelease { step: 0 });
    assert!(!is_untested(&story));
    story.run.steps = vec![StepFacts::NewImage("web:2".into())];
    assert!(is_untested(&story));
    story.deletes(new, 30_000);
    assert!(!is_untested(&story));
}

#[test]
fn a_stream_says_when_it_ended_and_where_it_landed() {
    let mut story = clean();
    story.deletes(OTHER, 12_000);
    story.stream(CHAT, OLD, 500, 13_115, StreamEnd::Goodbye);
    let Some(Record::Stream(first)) = story.records.last().cloned() else { panic!() };
    story.stream(CHAT, OTHER, 13_365, 15_020, StreamEnd::Goodbye);
    let placement = story.analyse().place_stream(&first).0;
    assert_eq!(placement.place.since_signal, Some(100 * MS));
    let next = placement.reconnect.unwrap();
    assert_eq!((next.gap, next.pod, next.on_dying_pod), (250 * MS, Some(OTHER), Some(true)));
}

#[test]
fn a_profile_pools_terminations_by_the_time_from_their_own_moment() {
    let mut story = failing();
    story.deletes(OTHER, 30_000);
    story.exits(OTHER, 35_000, 0);
    story.request(FRESH, OTHER, 33_100, 33_101, Outcome::Refused);
    story.request(SLOW, OTHER, 31_000, 33_101, Outcome::Closed);
    let analysis = story.analyse();
    let profile = analysis.profiles.iter().find(|profile| profile.moment == MomentKind::Signal).unwrap();
    let harmed = profile.slices.iter().filter(|slice| slice.sent.failed + slice.failed_ended > 0);
    let harmed: Vec<_> = harmed.map(|slice| (slice.from / MS, slice.sent.failed, slice.failed_ended)).collect();
    assert_eq!((profile.pods, profile.width / MS, harmed), (2, 100, vec![(-2_100, 1, 0), (0, 2, 3)]));
}

#[test]
fn a_hook_that_overran_and_did_no_harm_is_a_note_and_no_finding() {
    let mut story = Story::new(script("sleep 12"));
    story.stops(20_100, 20_150, 0);
    story.serves(FRESH, OLD, 10_500, 1);
    let analysis = story.analyse();
    assert_eq!((analysis.verdict, analysis.findings), (Pass, vec![]));
    assert!(story.summary().notes[0].starts_with("The hook of web-0 used all of its 10 s grace period"));
}

#[test]
fn routing_far_slower_than_kube_proxys_is_noted_beside_the_failure() {
    assert!(failing().summary().notes[0].starts_with("Routing took 3.1 s to leave a pod"));
}
