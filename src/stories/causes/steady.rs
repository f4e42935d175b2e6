//! Harm that no stop did.

use super::*;
use crate::history::{Stray, Warning};

#[test]
fn a_status_that_every_pod_turns_to_at_once_is_one_expired_credential() {
    let mut story = story(sleep(3_000));
    story.serves(FRESH, OTHER, 8_000, 1);
    let new = story.creates(9_000);
    story.turns_ready(new, 9_990);
    story.stops(13_020, 13_050, 0);
    for (pod, sent) in [(OTHER, 8_100), (OLD, 10_200), (new, 10_300), (OTHER, 14_000)] {
        story.request(FRESH, pod, sent, sent + 1, Status).status = Some(401);
    }
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.failed), (SteadyStateErrors, 4));
    assert!(finding.evidence.starts_with("Every pod turned to status 401 at one moment, 8.0 s into the run"));
    assert!(finding.fix.starts_with("The traffic group's credential has expired"));
}

#[test]
fn a_gap_left_by_pods_that_fail_their_probes_needs_no_budget() {
    let mut story = story(sleep(3_000));
    story.conntrack = false;
    let (uid, message) = (story.uid(OLD), "Liveness probe failed: statuscode: 500".into());
    story.event(4_000, Happening::Notice { uid, container: None, notice: Notice::Unhealthy, when: None, message });
    for pod in [OLD, OTHER] {
        story.pods[pod].ready = false;
        story.tell(pod, 5_000);
    }
    story.request(FRESH, OLD, 6_000, 6_001, Refused);
    story.pods[OLD].containers[0].restarts = 1;
    story.turns_ready(OLD, 8_000);
    // Routing is slow to learn of it.
    for sent in [9_400, 9_700] {
        story.request(FRESH, OLD, sent, sent + 1, Refused);
    }
    let finding = only_finding(&story);
    assert_eq!(finding.cause, SteadyStateErrors);
    assert!(finding.evidence.starts_with(
        "web-0 turned unready 5.0 s into the run and was restarted, though nothing had deleted it. \
         The kubelet said: Liveness probe failed: statuscode: 500."
    ));
}

#[test]
fn a_loss_at_a_stray_pod_is_not_blamed_on_the_pod_that_stops_meanwhile() {
    let mut story = story(Hook::None);
    let address = ([10, 244, 9, 9], 8080).into();
    let stray = Stray { uid: "job".into(), pod: "migrate-x".into(), address, owner: Some("Job migrate".into()) };
    story.event(9_000, Happening::Stray(stray));
    story.stops(10_020, 10_050, 0);
    assert!(story.summary().notes.iter().any(|note| note.contains("migrate-x")));
    story.request(FRESH, OLD, 10_100, 10_101, Refused).peer.backend = Some(address);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.pods.len()), (StrayEndpoint, 0));
    assert!(finding.evidence.contains("migrate-x (10.244.9.9:8080), which belongs to Job migrate"));
    story.request(FRESH, OLD, 10_200, 10_201, Refused);
    assert_eq!(story.causes(), [RoutingLag, StrayEndpoint]);
}

#[test]
fn a_loss_with_no_pod_shows_the_warnings_that_could_explain_it() {
    let mut story = story(sleep(3_000));
    story.conntrack = false;
    for (rule, cause) in [("strays", StrayEndpoint), ("budget", EvictionBlocked)] {
        let (message, fix) = Default::default();
        story.event(0, Happening::Warning(Warning { rule: rule.into(), causes: vec![cause], message, fix }));
    }
    story.request(FRESH, OLD, 5_000, 5_001, Refused);
    assert_eq!(story.causes(), [Undetermined]);
    assert_eq!(story.analyse().warnings.iter().map(|it| it.rule.as_str()).collect::<Vec<_>>(), ["strays"]);
}

#[test]
fn stalls_and_resends_are_told_and_under_a_gate_get_a_pod_a_phase_and_a_cause() {
    let mut story = story(sleep(3_000));
    let new = story.creates(9_000);
    story.turns_ready(new, 9_990);
    story.stops(13_020, 13_050, 0);
    story.serves(FRESH, OLD, 10_100, 1).resent = true;
    story.serves(FRESH, new, 10_200, 3_000);
    let summary = story.summary();
    assert_eq!(summary.findings, []);
    assert!(summary.notes[0].starts_with("1 request of `fresh` stalled, for up to 3.00 s"), "{:?}", summary.notes);
    assert!(summary.notes[1].starts_with("1 request was resent in `fresh`"));

    for gate in ["max{traffic=fresh} < 500ms", "stalls == 0"] {
        story.gates(&[gate]);
        let finding = only_finding(&story);
        assert_eq!(
            (finding.cause, finding.harms.slow, &finding.pods[..]),
            (ReadyTooEarly, 1, &["web-2".to_owned()][..])
        );
        assert!(finding.evidence.starts_with("web-2 in its `steady` phase, 0.21 s after it turned ready, took 3.00 s"));
    }
    story.gates(&["max{traffic=slow} < 500ms"]);
    assert_eq!(story.causes(), [SteadyStateErrors]);
}
