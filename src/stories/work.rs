//! Jobs: what became of each, and whose fault that is.

use super::story::*;
use crate::analysis::{Analysis, Doubt, PodId, Unsettled, Untested, UntestedWork, WorkDoubt};
use crate::history::{Happening, JobEvent, Peer, WorkFacts};
use crate::model::Cause::{GraceTooShort, SignalIgnored, TakesWorkWhileStopping, WorkDropped, WorkRepeated};
use crate::model::{Gate, Hook, MILLISECOND as MS, Milestone, Protocol, Reuse, RouteKind, Verdict};

const QUEUE: Kind = Kind("jobs", Protocol::Redis, Reuse::Pooled, RouteKind::Broker);
const DEADLINE: i64 = END + 30_000;

/// `OLD` gets SIGTERM at about 10,000. A job's id is the time when it was sent. Two jobs go well.
fn worker(kind: Kind, exited: i64, code: i32) -> Story {
    let mut story = Story::new(Hook::None);
    story.run.work = vec![WorkFacts { traffic: 0, has_started: true, logs_done: true, within: 30_000 * MS }];
    story.run.is_portless = kind.1.is_broker();
    story.run.gates.push(Gate::on_work());
    story.deletes(OLD, 10_000);
    story.exits(OLD, exited, code);
    story.event(DEADLINE, Happening::Job(JobEvent::Deadline));
    for (pod, sent) in [(OLD, 3_000), (OTHER, 80_000)] {
        story.sends(kind, pod, sent);
        story.runs(sent, pod, sent + 10, Some(sent + 2_010));
    }
    story
}

impl Story {
    fn sends(&mut self, kind: Kind, pod: PodId, sent: i64) {
        let request = self.serves(kind, pod, sent, 1);
        if kind.1.is_broker() {
            request.peer = Peer::default();
        }
        let job = JobEvent::Sent { traffic: 0, id: sent as u64, scheduled: sent * MS, accepted: true };
        self.event(sent + 1, Happening::Job(job));
    }

    fn tells(&mut self, job: i64, milestone: Milestone, pod: Option<PodId>, at: i64) {
        let (ids, uid) = (vec![job as u64], pod.map(|pod| self.uid(pod)));
        self.event(at, Happening::Job(JobEvent::Seen { traffic: 0, milestone, ids, uid, when: around(at, 1) }));
    }

    fn runs(&mut self, job: i64, pod: PodId, began: i64, ended: Option<i64>) {
        self.tells(job, Milestone::Started, Some(pod), began);
        ended.into_iter().for_each(|at| self.tells(job, Milestone::Done, Some(pod), at));
    }
}

/// `OLD` begins a job 1 s before its signal, and exits without it.
fn cut_short() -> Story {
    let mut story = worker(QUEUE, 10_100, 143);
    story.sends(QUEUE, OLD, 9_000);
    story.runs(9_000, OLD, 9_010, None);
    story
}

fn counts(analysis: &Analysis) -> (Verdict, [u64; 5]) {
    let it = analysis.work.as_ref().unwrap().counts;
    (analysis.verdict, [it.done, it.lost, it.repeated, it.queued, it.unknown])
}

#[test]
fn a_job_that_a_stopping_pod_began_and_nobody_finished_is_lost_there() {
    let story = cut_short();
    assert_eq!((counts(&story.analyse()), story.causes()), ((Verdict::Fail, [2, 1, 0, 0, 0]), vec![WorkDropped]));
    let summary = story.summary();
    assert_eq!(summary.headline, "1 of 3 jobs was lost; the gate allows none.");
    assert!(summary.findings[0].evidence.starts_with("web-0 exited with code 143"), "{}", summary.findings[0].evidence);
}

#[test]
fn a_job_that_another_pod_begins_again_is_done_and_one_that_both_finish_is_repeated() {
    let mut story = cut_short();
    story.runs(9_000, OTHER, 11_000, Some(13_000));
    assert_eq!((counts(&story.analyse()), story.causes()), ((Verdict::Pass, [3, 0, 0, 0, 0]), vec![]));
    story.tells(9_000, Milestone::Done, Some(OLD), 10_050);
    assert_eq!((counts(&story.analyse()), story.causes()), ((Verdict::Pass, [3, 0, 1, 0, 0]), vec![WorkRepeated]));
    story.gates(&["workRepeated == 0"]);
    assert_eq!(story.analyse().verdict, Verdict::Fail);
}

#[test]
fn a_job_that_may_yet_be_done_or_may_have_been_is_neither_a_failure_nor_a_pass() {
    type Change = fn(&mut Story);
    let changes: [(Change, Unsettled, [u64; 2]); 4] = [
        (|it| it.tells(9_000, Milestone::Queued, None, DEADLINE), Unsettled::Backlog, [1, 0]),
        (
            |it| it.event(DEADLINE, Happening::Job(JobEvent::Backlog { traffic: 0, count: 1 })),
            Unsettled::Backlog,
            [1, 0],
        ),
        (|it| it.runs(80_000, OTHER, DEADLINE - 3_000, Some(DEADLINE - 1_000)), Unsettled::Busy, [0, 1]),
        (
            |it| it.event(9_500, Happening::Job(JobEvent::LogGap { pod: "web-0".into(), reason: String::new() })),
            Unsettled::Unseen,
            [0, 1],
        ),
    ];
    for (change, why, open) in changes {
        let mut story = cut_short();
        change(&mut story);
        let analysis = story.analyse();
        let (verdict, [_, lost, _, queued, unknown]) = counts(&analysis);
        assert_eq!((verdict, lost, [queued, unknown]), (Verdict::Inconclusive, 0, open), "{why:?}");
        assert!(analysis.doubts.contains(&Doubt::Work(WorkDoubt::Open { traffic: 0, why })), "{:?}", analysis.doubts);
    }
}

#[test]
fn a_job_with_no_start_is_lost_only_if_a_later_one_was_done() {
    for (sent, expected) in
        [(9_900, (Verdict::Fail, [2, 1, 0, 0, 0])), (85_000, (Verdict::Inconclusive, [2, 0, 0, 0, 1]))]
    {
        let mut story = worker(QUEUE, 10_100, 0);
        story.sends(QUEUE, OLD, sent);
        assert_eq!(counts(&story.analyse()), expected);
    }
}

#[test]
fn a_kill_is_put_down_to_taking_work_only_if_the_pod_did_not_owe_that_work() {
    let killed = |kind, jobs: &[(i64, i64)]| {
        let mut story = worker(kind, 20_020, 137);
        for &(sent, began) in jobs {
            story.sends(kind, OLD, sent);
            story.runs(sent, OLD, began, None);
        }
        let mut causes = story.causes();
        causes.sort_unstable();
        causes
    };
    assert_eq!(killed(QUEUE, &[(18_000, 18_010), (19_000, 19_010)]), [TakesWorkWhileStopping]);
    assert_eq!(killed(QUEUE, &[(15_000, 19_010)]), [TakesWorkWhileStopping]);
    assert_eq!(killed(QUEUE, &[(11_000, 11_010)]), [GraceTooShort, WorkDropped], "that job woke it");
    assert_eq!(killed(QUEUE, &[(9_000, 9_010)]), [GraceTooShort, WorkDropped]);
    assert_eq!(killed(FRESH, &[(9_000, 19_010)]), [GraceTooShort, WorkDropped]);
}

#[test]
fn a_worker_that_is_killed_before_it_acknowledges_a_finished_job_needs_a_longer_grace_period() {
    let mut story = worker(QUEUE, 20_020, 137);
    story.sends(QUEUE, OLD, 9_000);
    story.runs(9_000, OLD, 9_010, Some(11_000));
    story.runs(9_000, OTHER, 21_000, Some(23_000));
    let mut causes = story.causes();
    causes.sort_unstable();
    assert_eq!(causes, [GraceTooShort, WorkRepeated]);
    assert!(story.summary().findings.iter().all(|finding| finding.fix.starts_with("Raise the grace period")));
}

#[test]
fn a_delay_is_judged_only_where_its_bounds_agree() {
    let holds = |gate| {
        let mut story = worker(QUEUE, 10_100, 0);
        story.gates(&[gate]);
        story.analyse().gates[0].holds
    };
    assert_eq!(["workDelay < 3s", "workDelay < 2010ms", "workDelay < 2s"].map(holds), [Some(true), None, Some(false)]);
}

#[test]
fn a_worker_with_no_traffic_is_judged_by_its_stop_and_says_that_no_work_was_tested() {
    let stopped = |exited, code| {
        let mut story = Story::new(Hook::None);
        story.run.is_portless = true;
        story.deletes(OLD, 10_000);
        story.exits(OLD, exited, code);
        story
    };
    let clean = stopped(10_100, 0).analyse();
    assert_eq!((clean.verdict, clean.untested), (Verdict::Pass, vec![Untested::Work(UntestedWork::NoneSent)]));
    assert_eq!(stopped(20_020, 137).causes(), [SignalIgnored]);
}

#[test]
fn answers_of_202_with_no_work_are_said_to_be_untested() {
    for (status, is_said) in [(200, false), (202, true)] {
        let mut story = Story::new(Hook::None);
        story.stops(12_000, 12_100, 0);
        story.serves(FRESH, OLD, 10_100, 1).status = Some(status);
        assert_eq!(story.analyse().untested.contains(&Untested::Work(UntestedWork::Accepted(0))), is_said);
    }
}
