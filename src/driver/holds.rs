//! Which request is held at each stopping pod, and when.

use crate::history::{Container, Deletion, TrafficId};
use crate::model::{KUBE_PROXY_LAG, LEAST_AFTER_SIGNAL, Micros, Protocol, micros};
use crate::scenario::{Role, Scenario, Target, Traffic};
use crate::traffic::HoldOrder;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Holds {
    /// The group whose path, headers and TLS the holds take.
    traffic: TrafficId,
    routing_lag: Micros,
}

impl Holds {
    /// Slow requests that are kept across the signal are better evidence, and could be queued behind a hold.
    pub fn of(scenario: &Scenario) -> Option<Self> {
        let is_slow = |group: &Traffic| group.role == Role::AcrossSignal && !group.protocol().is_stream();
        if !scenario.hold || scenario.traffic.iter().any(is_slow) {
            return None;
        }
        let routing_lag = match &scenario.target {
            Target::None => return None,
            Target::Local(local) => micros(local.routing_lag),
            Target::Cluster(_) => scenario.added_lag().map_or(0, |lag| lag.length()).max(KUBE_PROXY_LAG),
        };
        let groups =
            (0..).zip(&scenario.traffic).filter(|(_, group)| group.protocol() != Protocol::Tcp && group.work.is_none());
        let (traffic, _) = groups.min_by_key(|(_, group)| {
            let is_proxied = !group.route.kind().path().ends_at_pod();
            // Any other path may be that of the readiness probe, which fails on purpose.
            (group.protocol().is_stream(), is_proxied, group.payload.method() != "GET", group.public_path() != "/")
        })?;
        Some(Self { traffic, routing_lag })
    }

    /// For a container that was deleted at about `now`. A hook is expected to last as long as its sleeps.
    pub fn order(self, container: &Container, deletion: Deletion, now: Micros) -> HoldOrder {
        let hook = container.hook.total_sleep().min(deletion.grace);
        let kill = now + deletion.grace.max(hook + LEAST_AFTER_SIGNAL);
        HoldOrder { traffic: self.traffic, unrouted: now + self.routing_lag, signal: now + hook, kill }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(rest: &str) -> Option<TrafficId> {
        let scenario = Scenario::parse_generated(&format!("target: {{command: serve}}\n{rest}")).unwrap();
        Holds::of(&scenario).map(|holds| holds.traffic)
    }

    #[test]
    fn a_scenario_that_lists_its_traffic_has_holds_only_if_it_asks() {
        assert_eq!([held(""), held("hold: false")], [Some(0), None]);
        assert_eq!([held("traffic: [{path: /}]"), held("hold: true\ntraffic: [{path: /}]")], [None, Some(0)]);
    }

    #[test]
    fn holds_take_after_the_plainest_request_and_give_way_to_slow_ones() {
        let among = |traffic: &str| held(&format!("hold: true\ntraffic: [{traffic}]"));
        assert_eq!(among("{protocol: sse}, {method: POST}, {path: /ready}, {path: /}"), Some(3));
        assert_eq!(among("{protocol: tcp}, {protocol: websocket, acrossSignal: true}"), Some(1));
        assert_eq!(among("{protocol: tcp}"), None);
        assert_eq!(among("{path: /}, {path: /slow, streams: 2, acrossSignal: true}"), None);
    }
}
