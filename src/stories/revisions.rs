use super::story::*;
use crate::history::Happening;
use crate::model::{Hook, Outcome, StepFacts};
use crate::report;

/// The first step stops `OLD` cleanly. The second stops the pod that the first made, which refuses a request.
fn there_and_back(steps: [StepFacts; 2]) -> Story {
    let mut story = Story::new(Hook::None);
    story.run.steps = steps.into();
    let new = story.creates(3_000);
    story.turns_ready(new, 4_000);
    story.serves(FRESH, OLD, 9_000, 1);
    story.stops(13_000, 13_050, 0);
    story.event(20_000, Happening::StepStarted { step: 1 });
    story.serves(FRESH, new, 29_000, 1);
    story.deletes(new, 30_000);
    story.closes(new, 30_020);
    story.exits(new, 30_050, 0);
    story.request(FRESH, new, 30_100, 30_101, Outcome::Refused);
    story
}

/// The rows of the table by step and revision, each with single spaces.
fn rows(story: &Story) -> Vec<String> {
    let text = console::strip_ansi_codes(&report::terminal(&story.analyse())).into_owned();
    let rows = text.lines().filter(|line| line.trim_start().starts_with("step "));
    rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect()
}

#[test]
fn harm_in_a_rollback_is_charged_to_the_revision_that_the_upgrade_brought() {
    let story = there_and_back([StepFacts::Upgrade, StepFacts::Rollback]);
    let evidence = story.summary().findings.remove(0).evidence;
    assert!(evidence.ends_with("These pods are of revision 2 (second), which step 1 (upgrade) brought."), "{evidence}");
    assert_eq!(
        rows(&story),
        ["step 1 (upgrade) 1 (first) the start 1 0 0", "step 2 (rollback) 2 (second) step 1 (upgrade) 1 1 1"]
    );
}

#[test]
fn without_helm_a_revision_is_its_hash_and_restarts_have_none_to_tell_apart() {
    let shipped = there_and_back([StepFacts::NewImage("web:2".into()), StepFacts::Undo]);
    assert!(shipped.summary().findings[0].evidence.ends_with("revision second, which step 1 (rollout) brought."));
    let restarted = there_and_back([StepFacts::Restart, StepFacts::Restart]);
    assert!(!restarted.summary().findings[0].evidence.contains("revision") && rows(&restarted).is_empty());
}
