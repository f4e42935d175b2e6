//! Each rule beside its nearest look-alike. `OLD` is deleted at 10,000, so with a sleep of 3 s its signal comes at 13,015,
//! and SIGKILL at 20,015.

mod evidence;
mod kill;
mod routing;
mod shutdown;
mod steady;

use crate::history::{Happening, Notice, StageFacts, StreamEnd};
use crate::model::Cause::*;
use crate::model::Outcome::{Closed, ConnectTimeout, Refused, Reset, Status, Timeout};
use crate::model::{Hook, Protocol, Reuse, RouteKind};
use crate::report::summary::Finding;
use crate::stories::story::*;

/// Each traffic group has shown how long its requests take.
fn story(hook: Hook) -> Story {
    let mut story = Story::new(hook);
    for (kind, length) in [(FRESH, 1), (POOLED, 1), (SLOW, 3_000), (SLOW_POOLED, 3_000), (HTTP2, 3_000)] {
        story.serves(kind, OLD, 3_000, length);
    }
    story
}

fn only_finding(story: &Story) -> Finding {
    let [finding] = story.summary().findings.try_into().unwrap();
    finding
}

#[test]
fn several_causes_stand_in_order_of_harm_and_share_out_every_harm() {
    let mut story = story(Hook::None);
    story.stops(10_020, 10_050, 0);
    story.request(SLOW, OLD, 9_000, 10_020, Closed);
    story.stream(CHAT, OLD, 500, 10_020, StreamEnd::Fin);
    story.stream(CHAT, OLD, 600, 10_020, StreamEnd::Reset);
    for sent in [10_100, 10_200, 10_300] {
        story.request(FRESH, OLD, sent, sent + 1, Refused);
    }
    let analysis = story.analyse();
    let shares: Vec<_> = analysis.findings.iter().map(|it| (it.cause, it.harms.failed, it.harms.cut)).collect();
    assert_eq!(shares, [(RoutingLag, 3, 0), (NoCloseFrame, 0, 2), (HardStop, 1, 0)]);
    assert_eq!(analysis.terminations[0].causes, [RoutingLag, NoCloseFrame, HardStop]);
}

#[test]
fn a_failure_on_a_steady_pod_is_not_blamed_on_another_pods_stop() {
    let mut story = story(Hook::None);
    story.stops(10_020, 10_050, 0);
    story.request(FRESH, OTHER, 10_100, 10_101, Refused);
    let finding = only_finding(&story);
    assert_eq!(finding.cause, SteadyStateErrors);
    assert!(finding.evidence.starts_with("web-1 failed while it was neither starting nor stopping"));
}

#[test]
fn a_budget_that_refuses_to_the_deadline_blocks_the_step() {
    let mut story = story(Hook::None);
    let (uid, pod, reason) = (story.uid(OLD), "web-0".to_string(), "the budget needs 2 pods".to_string());
    story.event(3_000, Happening::EvictionRefused { uid, pod, reason });
    story.problem = Some("the deadline passed".into());
    assert_eq!(
        only_finding(&story).evidence,
        "In step 1, 1 eviction was refused over 88.0 s, and web-0 stayed: the budget needs 2 pods."
    );

    story.stops(10_020, 10_050, 0);
    assert_eq!(story.causes(), [], "the eviction went through, so the step's problem is another");
}

#[test]
fn only_the_warnings_that_bear_on_a_finding_are_shown() {
    let mut story = story(Hook::None);
    for (rule, cause) in [("no-hook", RoutingLag), ("no-budget", CapacityGap)] {
        let (message, fix) = (String::new(), String::new());
        story.event(
            0,
            Happening::Warning(crate::history::Warning { rule: rule.into(), causes: vec![cause], message, fix }),
        );
    }
    story.stops(10_020, 10_050, 0);
    story.request(FRESH, OLD, 10_100, 10_101, Refused);
    assert_eq!(story.analyse().warnings.iter().map(|it| it.rule.as_str()).collect::<Vec<_>>(), ["no-hook"]);
}
