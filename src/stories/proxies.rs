//! Traffic through a proxy, and traffic of which no pod is known. `OLD` is deleted at 10,000 and `OTHER` at 12,000, each
//! just after a new pod has turned ready.

use crate::analysis::{Doubt, Exposed, PodId, Unproven};
use crate::history::{Happening, Lead, PINNED, Proxied, Request};
use crate::model::Cause::*;
use crate::model::Outcome::{self, Ok, Status, Timeout};
use crate::model::{Attribution, Coverage, Hook, Protocol, Reuse, RouteKind, SECOND, Verdict};
use crate::stories::story::*;

const FRONT: Kind = Kind("front", Protocol::Http1, Reuse::Fresh, RouteKind::Url);
const SERVED: Fate = (Ok, Some(200), 1);
const UNAVAILABLE: Fate = (Status, Some(503), 1);

/// An outcome, a status and a length.
type Fate = (Outcome, Option<u16>, i64);

/// Each pod closes its listener when its sleep ends, and exits 200 ms later.
fn rollout(sleeps: i64, stopped: &[PodId]) -> Story {
    let mut story = Story::new(if sleeps > 0 { sleep(sleeps) } else { Hook::None });
    story.conntrack = false;
    for (&old, at) in stopped.iter().zip([10_000, 12_000]) {
        let new = story.creates(at - 1_500);
        story.turns_ready(new, at - 50);
        story.deletes(old, at);
        story.closes(old, at + sleeps + 50);
    }
    for (&old, at) in stopped.iter().zip([10_000, 12_000]) {
        story.exits(old, at + sleeps + 250, 0);
    }
    // The endpoints follow the pods' deletions alone, whatever order this told them in.
    story.endpoints.retain(|(at, _)| *at < 12_100);
    story.endpoints.sort_by_key(|(at, _)| *at);
    story
}

/// Twenty a second. `fate` is given each one's time, and whether it is among every other.
fn send(story: &mut Story, kind: Kind, fate: impl Fn(i64, bool) -> Fate, mut then: impl FnMut(&mut Request)) {
    for sent in (500..40_000).step_by(50) {
        let (outcome, status, length) = fate(sent, sent % 100 == 0);
        let request = story.request(kind, OLD, sent, sent + length, outcome);
        request.status = status;
        then(request);
    }
}

fn tell(story: &mut Story, at: i64, what: Proxied) {
    story.event(at, Happening::Proxied(what));
}

fn through_a_proxy(sleeps: i64, fate: impl Fn(i64, bool) -> Fate) -> Story {
    let mut story = rollout(sleeps, &[OLD, OTHER]);
    send(&mut story, FRONT, fate, |_| {});
    story
}

fn leading(mut story: Story, lead: Lead) -> Story {
    tell(&mut story, 0, Proxied::Leads { traffic: 0, lead });
    story
}

fn ingress() -> Lead {
    Lead::Through { object: "Ingress web".into(), entrance: "port 80 of 192.0.2.1".into(), path: "/".into() }
}

fn unproven(story: &Story) -> Unproven {
    let analysis = story.analyse();
    let [Doubt::NoPodKnown(0, why), ..] = analysis.doubts[..] else { panic!("{:?}", analysis.doubts) };
    why
}

#[test]
fn with_no_pod_known_a_run_passes_only_if_every_pod_was_stopped_while_it_flowed() {
    let flowing = |stopped: &[PodId]| {
        let mut story = rollout(3_000, stopped);
        story.run.require = vec![Coverage::Routing; stopped.len() - 1];
        send(&mut story, FRESH, |_, _| SERVED, |_| {});
        story
    };
    let summary = flowing(&[OLD, OTHER]).summary();
    assert_eq!((summary.verdict, summary.bound), (Verdict::Pass, None), "{}", summary.headline);
    assert!(summary.notes.iter().any(|note| note.starts_with("Coverage is by elimination")));
    assert!(summary.untested.iter().any(|untested| untested.coverage == Some(Coverage::InFlight)));
    assert_eq!(unproven(&flowing(&[OLD])), Unproven::PodsStayed { stayed: 1, of: 2 });

    let mut thin = rollout(3_000, &[OLD, OTHER]);
    thin.serves(FRESH, OLD, 9_500, 1);
    assert_eq!(unproven(&thin), Unproven::TooThin);

    let mut shared = flowing(&[OLD, OTHER]);
    let mut canary = shared.endpoints[0].1[0].clone();
    canary.uid = Some("another workload's".into());
    shared.endpoints.iter_mut().for_each(|(_, listed)| listed.push(canary.clone()));
    assert_eq!(unproven(&shared), Unproven::StrayEndpoints);
}

#[test]
fn a_url_passes_only_if_it_is_known_to_lead_to_the_service() {
    let clean = || through_a_proxy(5_000, |_, _| SERVED);
    assert_eq!(unproven(&clean()), Unproven::RouteUnknown);
    for lead in [Lead::Claimed, ingress()] {
        assert_eq!(leading(clean(), lead).analyse().verdict, Verdict::Pass);
    }

    let dialling = |host: u8| {
        let mut story = rollout(5_000, &[OLD, OTHER]);
        send(&mut story, FRONT, |_, _| SERVED, |request| request.peer.dialed = Some(([192, 0, 2, host], 80).into()));
        leading(story, Lead::AtAddresses(vec![([192, 0, 2, 1], 80).into()]))
    };
    assert_eq!(dialling(1).analyse().verdict, Verdict::Pass);
    assert_eq!(unproven(&dialling(2)), Unproven::RouteUnknown);

    let routed_late = through_a_proxy(5_000, |sent, _| if sent < 15_000 { (Ok, Some(404), 1) } else { SERVED });
    assert_eq!(unproven(&leading(routed_late, ingress())), Unproven::NeverServed);
    let redirected = through_a_proxy(5_000, |_, _| (Ok, Some(308), 1));
    assert_eq!(unproven(&leading(redirected, ingress())), Unproven::NeverServed);
}

#[test]
fn what_was_sent_to_a_pods_own_address_does_not_vouch_for_a_url() {
    let mut story = through_a_proxy(5_000, |_, _| SERVED);
    story.run.traffic[0].across_signal = true;
    let address = story.address(OLD);
    let pinned = story.serves(FRONT, OLD, 14_500, 600);
    pinned.peer.dialed = Some(address);
    pinned.connection.as_mut().unwrap().id |= PINNED;
    assert_eq!(unproven(&story), Unproven::RouteUnknown);
}

#[test]
fn observers_that_saw_no_request_outweigh_the_users_word_unless_the_pods_speak_tls() {
    let mut story = leading(through_a_proxy(5_000, |_, _| SERVED), Lead::Claimed);
    tell(&mut story, 0, Proxied::Observing);
    assert_eq!(unproven(&story), Unproven::NeverArrived);
    tell(&mut story, 600, Proxied::Encrypted);
    let summary = story.summary();
    assert_eq!(summary.verdict, Verdict::Pass);
    assert!(summary.notes.iter().any(|note| note.starts_with("The pods speak TLS")));
}

#[test]
fn a_quick_request_that_a_busy_pod_left_unread_as_it_closed_is_part_of_the_routing_lag() {
    let causes = |status| {
        let mut story = through_a_proxy(3_000, |sent, is_its_turn| match sent {
            13_050..14_600 if is_its_turn => (Status, Some(502), 1),
            _ => SERVED,
        });
        let address = story.address(OLD);
        let unread = story.request(FRONT, OLD, 12_600, 13_100, Status);
        (unread.status, unread.peer.backend) = (Some(status), Some(address));
        story.causes()
    };
    assert_eq!([causes(502), causes(500)], [vec![RoutingLag], vec![RoutingLag, RejectsWhileRouted]]);
}

#[test]
fn however_a_proxy_tells_of_a_dead_pod_it_is_routing_lag_and_the_sleep_outlasts_all_of_it() {
    let hung =
        [(Timeout, None, 30_000), (Status, Some(504), 3_000), (Status, Some(502), 1_900), (Status, Some(503), 1_000)];
    for (refused, hung) in [(Status, Some(502), 1), UNAVAILABLE].into_iter().cycle().zip(hung) {
        let story = through_a_proxy(3_000, |sent, is_its_turn| match sent {
            13_050..13_600 | 15_050..15_600 if is_its_turn => refused,
            13_600..=27_000 if is_its_turn => hung,
            _ => SERVED,
        });
        let [finding] = story.summary().findings.try_into().unwrap();
        assert_eq!(finding.cause, RoutingLag);
        assert!(finding.fix.starts_with("Lengthen the preStop sleep to 23 s"), "{}", finding.fix);
    }
}

#[test]
fn a_short_lag_through_a_proxy_gets_the_sleep_that_a_controller_can_need() {
    let story = through_a_proxy(0, |sent, _| if sent == 10_200 { (Status, Some(502), 1) } else { SERVED });
    assert!(story.summary().findings[0].fix.starts_with("Add a preStop sleep of 5 s"));
}

#[test]
fn a_proxys_error_long_after_the_last_stop_is_not_put_down_to_it() {
    let story = through_a_proxy(0, |sent, _| if sent == 30_000 { (Status, Some(502), 1) } else { SERVED });
    assert_eq!(story.causes(), [Undetermined]);
}

#[test]
fn a_proxy_with_no_target_is_slow_to_register_and_pods_that_answer_503_are_not() {
    let story = through_a_proxy(5_000, |sent, _| if (14_500..25_000).contains(&sent) { UNAVAILABLE } else { SERVED });
    let [finding] = story.summary().findings.try_into().unwrap();
    assert_eq!((finding.cause, finding.yaml.unwrap().as_str()), (SlowRegistration, "spec:\n  minReadySeconds: 23\n"));

    let new_pods_fail = |sent, is_its_turn| match sent {
        10_100..12_100 if is_its_turn => UNAVAILABLE,
        12_100..25_000 => UNAVAILABLE,
        _ => SERVED,
    };
    assert!(!through_a_proxy(5_000, new_pods_fail).causes().contains(&SlowRegistration));
    let old_pods_refuse = |sent, _| if (12_050..13_000).contains(&sent) { UNAVAILABLE } else { SERVED };
    assert_eq!(through_a_proxy(0, old_pods_refuse).causes(), [RoutingLag]);
}

#[test]
fn a_proxys_attempts_name_the_dead_pod_and_date_the_end_of_its_routing() {
    let mut story = rollout(0, &[OLD, OTHER]);
    let addresses = [OLD, OTHER, 2].map(|pod| story.address(pod));
    let fate = |sent, _| if sent == 13_000 { (Status, Some(504), 3_000) } else { SERVED };
    send(&mut story, FRONT, fate, |request| {
        let pod = if request.began() < 10 * SECOND { request.began() as usize / 50_000 % 2 } else { 2 };
        request.peer.backend = (request.outcome == Ok).then_some(addresses[pod]);
    });
    let uid = story.uid(OLD);
    tell(&mut story, 0, Proxied::Observing);
    tell(&mut story, 13_001, Proxied::Attempted { uid });
    let analysis = story.analyse();
    assert_eq!((analysis.findings[0].cause, &analysis.findings[0].pods[..]), (RoutingLag, &[OLD][..]));
    assert_eq!(analysis.terminations[0].routing_lag.map(|lag| lag / SECOND), Some(3));
    assert!(analysis.exposures.iter().all(|exposure| !matches!(exposure.what, Exposed::Retried { .. })));
    let attribution = &analysis.traffic[0].attribution;
    assert_eq!(attribution[&Attribution::Observed] + 1, attribution.values().sum::<u64>());
}

#[test]
fn requests_that_only_a_retry_saved_are_an_exposure_with_the_sleep_that_removes_it() {
    let retried = |sent, is_its_turn| {
        if (10_100..=20_000).contains(&sent) && is_its_turn { (Ok, Some(200), 3_000) } else { SERVED }
    };
    let summary = leading(through_a_proxy(0, retried), Lead::Claimed).summary();
    let [exposure] = summary.exposures.try_into().unwrap();
    assert_eq!((summary.verdict, exposure.cause), (Verdict::Pass, RoutingLag));
    assert!(exposure.evidence.ends_with("100 requests were held up, for as long as 3.0 s."), "{}", exposure.evidence);
    assert!(exposure.fix.starts_with("Have the preStop hook sleep 12 s"), "{}", exposure.fix);

    let mut gated = leading(through_a_proxy(0, retried), Lead::Claimed);
    gated.gates(&["stalls == 0"]);
    let [finding] = gated.summary().findings.try_into().unwrap();
    assert_eq!(finding.cause, RoutingLag);
    assert!(finding.evidence.starts_with("The proxy still tried web-"), "{}", finding.evidence);
}
