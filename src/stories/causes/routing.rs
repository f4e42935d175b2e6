use super::*;

const HEADLESS: Kind = Kind("headless", Protocol::Http1, Reuse::Fresh, RouteKind::Headless);
const NODE_PORT: Kind = Kind("nodeport", Protocol::Http1, Reuse::Fresh, RouteKind::Nodeport);
const PROXIED: Kind = Kind("proxied", Protocol::Http1, Reuse::Pooled, RouteKind::Url);

fn refused_after_close(conntrack: bool) -> Story {
    let mut story = story(Hook::None);
    story.conntrack = conntrack;
    story.stops(10_020, 10_050, 0);
    story.request(FRESH, OLD, 10_018, 10_021, Reset);
    story.request(FRESH, OLD, 10_100, 10_101, Refused);
    story.request(FRESH, OLD, 9_800, 10_800, Refused);
    story.request(FRESH, OLD, 11_100, 13_100, ConnectTimeout);
    story
}

#[test]
fn connects_that_fail_after_the_listener_closed_are_routing_lag() {
    let finding = only_finding(&refused_after_close(true));
    assert_eq!(
        finding.evidence,
        "web-0 closed its listener 0.02 s after deletion, but new connections reached it until 1.1 s. \
         4 requests failed (2 refused, 1 connect-timeout, 1 reset); only `fresh` suffered."
    );
    assert_eq!(
        finding.fix,
        "Add a preStop sleep of 3 s, so that the listener outlives the routing. \
         A grace period of 12 s covers that and the longest work seen (3.0 s). `draingauge explain routing-lag` has more."
    );
    let patch: serde_json::Value = serde_saphyr::from_str(&finding.yaml.unwrap()).unwrap();
    let container = serde_json::json!({"name": "web", "lifecycle": {"preStop": {"sleep": {"seconds": 3}}}});
    assert_eq!(
        patch,
        serde_json::json!({"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 12, "containers": [container]}}}})
    );
}

#[test]
fn routing_lag_is_found_by_timing_alone_and_says_so() {
    let finding = only_finding(&refused_after_close(false));
    assert_eq!((finding.cause, finding.harms.failed), (RoutingLag, 4));
    assert!(finding.evidence.contains("Timing alone"));
}

#[test]
fn quick_requests_that_waited_on_an_overloaded_pod_are_no_work_in_flight() {
    for (outcome, cause) in [(Reset, AcceptQueueDropped), (Closed, RoutingLag), (Status, RejectsWhileRouted)] {
        let mut story = story(sleep(3_000));
        story.stops(13_400, 13_900, 0);
        for sent in [4_000, 5_000] {
            story.serves(FRESH, OTHER, sent, 1);
        }
        story.serves(FRESH, OLD, 12_700, 500);
        story.request(FRESH, OLD, 12_800, 13_400, outcome);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn the_sleep_is_given_in_the_form_that_the_stage_takes() {
    let mut story = refused_after_close(true);
    if let StageFacts::Kubernetes { has_sleep_action, .. } = &mut story.run.stage {
        *has_sleep_action = false;
    }
    assert!(only_finding(&story).yaml.unwrap().ends_with("exec: {command: [\"sleep\",\"3\"]}\n"));
    story.run.stage = StageFacts::Local { command: "web".into(), routing_lag: 3_000_000, stop_signal: None };
    assert_eq!(only_finding(&story).yaml.unwrap(), "target:\n  preStop: sleep 5s\n  grace: 14s\n");
}

#[test]
fn the_patch_is_for_the_workload_as_it_is_without_the_runs_overrides() {
    let mut story = refused_after_close(true);
    let container = story.analyse().terminations[0].containers[0].name.clone();
    if let StageFacts::Kubernetes { own_grace, own_handlers, .. } = &mut story.run.stage {
        (*own_grace, *own_handlers) = (Some(2_000_000), [(container, "httpGet".into())].into());
    }
    let patch = only_finding(&story).yaml.unwrap();
    assert!(patch.contains("httpGet: null") && patch.contains("terminationGracePeriodSeconds: "), "{patch}");
}

#[test]
fn a_set_lag_that_ran_a_little_late_needs_no_longer_sleep() {
    let mut story = story(Hook::None);
    story.stops(10_020, 10_050, 0);
    story.request(FRESH, OLD, 11_002, 11_003, Refused);
    story.run.stage = StageFacts::Local { command: "web".into(), routing_lag: 1_000_000, stop_signal: None };
    assert_eq!(only_finding(&story).yaml.unwrap(), "target:\n  preStop: sleep 2s\n  grace: 11s\n");
}

#[test]
fn a_proxys_502_is_routing_lag_after_the_close_and_a_hard_stop_for_work_under_way() {
    for (sent, ended, cause) in [(10_300, 10_302, RoutingLag), (9_000, 10_025, HardStop)] {
        let mut story = story(Hook::None);
        story.stops(10_020, 10_050, 0);
        story.request(PROXIED, OLD, sent, ended, Status).status = Some(502);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn the_same_refusals_with_no_ready_endpoint_are_a_capacity_gap() {
    let mut story = refused_after_close(true);
    story.records.retain(|record| record.time() < 10_300_000 || matches!(record, crate::history::Record::Request(_)));
    story.endpoints.retain(|(at, _)| *at < 10_300);
    story.request(FRESH, OLD, 10_700, 10_701, Refused).connection = None;
    story.deletes(OTHER, 10_001);
    let new = story.creates(12_000);
    story.turns_ready(new, 14_000);
    let finding = only_finding(&story);
    assert_eq!((finding.cause, finding.harms.failed), (CapacityGap, 5));
    assert!(finding.evidence.starts_with("No endpoint was ready for 4.0 s"), "{}", finding.evidence);
    assert!(finding.yaml.unwrap().contains("maxUnavailable: 0"));
}

#[test]
fn dialing_an_address_that_has_left_the_endpoints_is_stale_dns_only_on_a_headless_route() {
    for (kind, cause) in [(HEADLESS, StaleDns), (FRESH, RoutingLag)] {
        let mut story = story(sleep(3_000));
        story.stops(13_020, 13_050, 0);
        story.request(kind, OLD, 14_000, 16_000, ConnectTimeout);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_local_policy_is_blamed_only_at_a_node_that_had_no_ready_pod() {
    for (node, is_local, cause) in
        [(OLD, true, NodeWithoutEndpoint), (OTHER, true, Undetermined), (OLD, false, Undetermined)]
    {
        let mut story = story(sleep(3_000));
        (story.conntrack, story.service().external_local) = (false, is_local);
        story.stops(13_020, 13_050, 0);
        let address = (story.pods[node].node_ip.unwrap(), 30080).into();
        story.request(NODE_PORT, OLD, 30_000, 32_000, ConnectTimeout).peer.dialed = Some(address);
        assert_eq!(story.causes(), [cause]);
    }
}

#[test]
fn a_published_pod_that_fails_before_it_is_ready_is_not_ready_too_early() {
    for (sent, cause) in [(5_000, UnreadyPublished), (6_100, ReadyTooEarly)] {
        let mut story = story(sleep(3_000));
        story.service().publishes_unready = true;
        let new = story.creates(4_000);
        story.turns_ready(new, 6_000);
        story.request(FRESH, new, sent, sent + 1, Refused);
        story.serves(FRESH, new, 7_000, 1);
        assert_eq!(story.causes(), [cause]);
    }
}

/// A new pod turns ready as `OLD` is deleted, and answers 503 at these times.
fn new_pod_failing(at: &[i64], conntrack: bool) -> (Story, usize) {
    let mut story = story(sleep(3_000));
    story.conntrack = conntrack;
    let new = story.creates(8_000);
    story.turns_ready(new, 9_990);
    story.stops(13_020, 13_050, 0);
    for sent in at {
        story.request(FRESH, new, *sent, sent + 1, Status);
    }
    (story, new)
}

#[test]
fn a_new_pod_that_fails_at_first_and_then_recovers_was_ready_too_early() {
    let (mut story, new) = new_pod_failing(&[10_100, 12_990], true);
    assert_eq!(only_finding(&story).candidates, [ReadyTooEarly], "until it recovers, the release may be broken");
    story.serves(FRESH, new, 13_100, 1);
    let finding = only_finding(&story);
    assert_eq!(finding.cause, ReadyTooEarly);
    assert!(finding.evidence.contains("it answered with status 503 for 3.0 s more"));
}

#[test]
fn an_odd_error_from_a_new_pod_that_had_already_served_is_not_ready_too_early() {
    let (mut story, new) = new_pod_failing(&[11_000], true);
    story.serves(FRESH, new, 10_100, 1);
    story.serves(FRESH, new, 11_100, 1);
    assert_eq!(story.causes(), [SteadyStateErrors]);
}

#[test]
fn errors_of_no_known_pod_in_a_rollout_fit_the_new_pod_and_the_old() {
    let finding = only_finding(&new_pod_failing(&[10_100, 10_500], false).0);
    assert_eq!((finding.cause, finding.candidates), (Undetermined, vec![RejectsWhileRouted, ReadyTooEarly]));
}

#[test]
fn a_status_that_the_warm_up_never_saw_is_a_rejection_if_only_stopping_pods_give_it() {
    let mut story = story(sleep(3_000));
    story.event(990, Happening::Expected { traffic: 0, statuses: vec![200] });
    story.stops(15_000, 15_050, 0);
    story.request(FRESH, OLD, 13_200, 13_201, Status).status = Some(401);
    assert_eq!(story.causes(), [RejectsWhileRouted]);
    story.request(FRESH, OTHER, 13_300, 13_301, Status).status = Some(401);
    assert_eq!(story.causes(), [SteadyStateErrors]);
}

#[test]
fn a_stopping_pod_rejects_only_if_it_keeps_to_it_and_the_error_is_its_own() {
    for (status, serves_again, cause) in
        [(503, false, RejectsWhileRouted), (503, true, Undetermined), (404, false, Undetermined)]
    {
        let mut story = story(script("touch /draining; sleep 3"));
        story.stops(13_020, 13_050, 0);
        story.request(FRESH, OLD, 10_200, 10_201, Status).status = Some(status);
        if serves_again {
            story.serves(FRESH, OLD, 10_900, 1);
        }
        assert_eq!(story.causes(), [cause]);
    }
}
