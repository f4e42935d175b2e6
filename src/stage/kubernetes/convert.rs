//! From the API's objects to the history's, with every time moved to the run's clock.

use std::net::SocketAddr;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::ResourceExt;

use crate::history::{Container, Deletion, Endpoint, Exit, Happening, Notice, Pod};
use crate::model::{Bounds, DEFAULT_GRACE, Hook, LEAST_AFTER_SIGNAL, Micros, SECOND};

/// Reads the cluster's wall times.
#[derive(Debug, Clone, Copy)]
pub struct WallClock {
    /// What the cluster's clocks showed at zero on the run's.
    pub at_zero: Bounds,
}

impl WallClock {
    /// A time that was cut down to a multiple of `unit`, and that has passed by `now`.
    pub fn bounds(self, wall: Micros, unit: Micros, now: Micros) -> Bounds {
        let latest = (wall + unit - self.at_zero.earliest).min(now);
        Bounds { earliest: (wall - self.at_zero.latest).min(latest), latest }
    }
}

pub fn node_of(pod: &core::Pod) -> Option<&String> {
    pod.spec.as_ref()?.node_name.as_ref()
}

pub fn is_ready(pod: &core::Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

pub fn has_ended(pod: &core::Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"))
}

pub fn statuses(pod: &core::Pod) -> impl Iterator<Item = &core::ContainerStatus> {
    pod.status
        .iter()
        .flat_map(|status| status.init_container_statuses.iter().chain(&status.container_statuses).flatten())
}

/// `known` is the pod as last told, and `serving` the container behind the Service's port.
pub fn pod(pod: &core::Pod, known: Option<&Pod>, gone: bool, serving: &str, wall: WallClock, now: Micros) -> Pod {
    let (spec, status) = (pod.spec.clone().unwrap_or_default(), pod.status.clone().unwrap_or_default());
    let grace = spec.termination_grace_period_seconds.map_or(DEFAULT_GRACE, |grace| grace * SECOND);
    let asked = pod.metadata.deletion_timestamp.as_ref().map(|deadline| {
        let grace = pod.metadata.deletion_grace_period_seconds.unwrap_or(0) * SECOND;
        Deletion { requested: wall.bounds(deadline.0.as_microsecond() - grace, SECOND, now), grace }
    });
    // The kubelet's own evictions end a pod and leave its object.
    let gone = gone || (asked.is_none() && has_ended(pod));
    let earliest = now - grace - LEAST_AFTER_SIGNAL;
    let unasked = gone.then_some(Deletion { requested: Bounds { earliest, latest: now }, grace: 0 });
    let container = |container: &core::Container, native_sidecar: bool| {
        let status = statuses(pod).find(|status| status.name == container.name);
        let before = known.and_then(|known| known.containers.iter().find(|known| known.name == container.name));
        let restarts = status.map_or(0, |status| status.restart_count.unsigned_abs());
        let exit = status.and_then(|status| status.state.as_ref()?.terminated.as_ref()).map(|ended| Exit {
            code: ended.exit_code,
            reason: ended.reason.clone().unwrap_or_default(),
            finished: ended.finished_at.as_ref().map(|at| wall.bounds(at.0.as_microsecond(), SECOND, now)),
        });
        // The first word on an exit is the nearest to it in time, and later ones can lose it.
        let first = before.filter(|_| asked.is_some()).and_then(|before| before.exit.clone());
        Container {
            name: container.name.clone(),
            serves: container.name == serving,
            native_sidecar,
            hook: hook(container),
            has_tcp_socket: container.lifecycle.iter().flat_map(|it| &it.pre_stop).any(|it| it.tcp_socket.is_some()),
            restarts,
            exit: first.filter(|first| first.finished.is_some()).or(exit),
        }
    };
    let sidecars =
        spec.init_containers.iter().flatten().filter(|init| init.restart_policy.as_deref() == Some("Always"));
    let ips: Vec<_> = status.pod_ips.iter().flatten().filter_map(|address| address.ip.parse().ok()).collect();
    let revision = ["pod-template-hash", "controller-revision-hash"].iter().find_map(|label| pod.labels().get(*label));
    Pod {
        uid: pod.uid().unwrap_or_default(),
        name: pod.name_any(),
        node: spec.node_name.clone(),
        node_ip: status.host_ip.and_then(|address| address.parse().ok()),
        ips: known.filter(|_| ips.is_empty()).map_or(ips, |known| known.ips.clone()),
        own_port: None,
        revision: revision.cloned().unwrap_or_default(),
        ready: is_ready(pod) && !gone,
        grace,
        deletion: known
            .and_then(|known| known.deletion)
            .map(|first| shortened(first, asked, pod))
            .or(asked)
            .or(unasked),
        containers: (spec.containers.iter().map(|main| container(main, false)))
            .chain(sidecars.map(|sidecar| container(sidecar, true)))
            .collect(),
        gone,
    }
}

/// A later delete can shorten the grace. The kubelet's final one sets it to zero, but only once nothing runs.
fn shortened(first: Deletion, asked: Option<Deletion>, pod: &core::Pod) -> Deletion {
    let is_running = statuses(pod).any(|status| status.state.as_ref().is_some_and(|state| state.running.is_some()));
    let later = asked.map(|asked| asked.grace).filter(|grace| *grace > 0 || is_running);
    Deletion { grace: later.map_or(first.grace, |grace| grace.min(first.grace)), ..first }
}

fn hook(container: &core::Container) -> Hook {
    Hook::of_handler(&serde_json::json!(container.lifecycle)["preStop"]).public()
}

pub fn endpoints(slice: &EndpointSlice, port_name: Option<&str>) -> Vec<Endpoint> {
    let named = slice.ports.iter().flatten().find(|port| port.name.as_deref().unwrap_or("") == port_name.unwrap_or(""));
    let Some(port) = named.and_then(|port| u16::try_from(port.port?).ok()) else { return Vec::new() };
    let endpoint = |endpoint: &k8s_openapi::api::discovery::v1::Endpoint| {
        let conditions = endpoint.conditions.clone().unwrap_or_default();
        Some(Endpoint {
            uid: endpoint.target_ref.as_ref().and_then(|pod| pod.uid.clone()),
            address: SocketAddr::new(endpoint.addresses.first()?.parse().ok()?, port),
            node: endpoint.node_name.clone(),
            ready: conditions.ready.unwrap_or(true),
            serving: conditions.serving.unwrap_or(true),
            terminating: conditions.terminating.unwrap_or(false),
        })
    };
    slice.endpoints.iter().flatten().filter_map(endpoint).collect()
}

/// The first occurrence of a kubelet's event on a pod's stop.
pub fn notice(event: &core::Event, wall: WallClock, now: Micros) -> Option<Happening> {
    let notice = match event.reason.as_deref()? {
        "Killing" => Notice::Killing,
        "FailedPreStopHook" => Notice::FailedPreStopHook,
        _ => return None,
    };
    let field = event.involved_object.field_path.as_deref().unwrap_or_default();
    Some(Happening::Notice {
        uid: event.involved_object.uid.clone()?,
        container: field.split_once('{').map(|(_, name)| name.trim_end_matches('}').into()),
        notice,
        when: dated_by_name(event).map(|at| wall.bounds(at.as_microsecond(), 1, now)),
        message: event.message.clone().unwrap_or_default(),
    })
    .filter(|_| event.count.unwrap_or(1) <= 1)
}

/// An event's name ends in the nanoseconds of its making. Nothing promises that, so it is checked.
fn dated_by_name(event: &core::Event) -> Option<Timestamp> {
    let nanoseconds = i128::from_str_radix(event.metadata.name.as_ref()?.rsplit('.').next()?, 16).ok()?;
    let at = Timestamp::from_nanosecond(nanoseconds).ok()?;
    (at.as_second() == event.first_timestamp.as_ref()?.0.as_second()).then_some(at)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The run began at 00:01:40 on the cluster's clock, give or take a millisecond.
    const WALL: WallClock = WallClock { at_zero: Bounds { earliest: 99_999_000, latest: 100_001_000 } };

    fn from<T: serde::de::DeserializeOwned>(value: Value) -> T {
        serde_json::from_value(value).expect("it fits the type")
    }

    fn deleted(deadline: &str, grace: i64, status: Value) -> core::Pod {
        from(json!({
            "metadata": {"uid": "u", "deletionTimestamp": deadline, "deletionGracePeriodSeconds": grace},
            "spec": {"containers": [{"name": "app"}]},
            "status": status,
        }))
    }

    #[test]
    fn the_final_delete_changes_neither_the_deletion_nor_the_address() {
        let first = deleted("1970-01-01T00:02:15Z", 30, json!({"podIPs": [{"ip": "10.0.0.7"}]}));
        let first = pod(&first, None, false, "app", WALL, 5_400_000);
        let requested = Bounds { earliest: 4_999_000, latest: 5_400_000 };
        assert_eq!(first.deletion, Some(Deletion { requested, grace: 30 * SECOND }));

        let last = pod(&deleted("1970-01-01T00:01:48Z", 0, json!({})), Some(&first), true, "app", WALL, 8 * SECOND);
        assert_eq!((last.deletion, last.ips, last.gone), (first.deletion, first.ips, true));
    }

    #[test]
    fn a_second_delete_shortens_the_grace_of_a_pod_that_still_runs() {
        let status = json!({"containerStatuses": [{"name": "app", "state": {"running": {}}}]});
        let first = pod(&deleted("1970-01-01T00:02:15Z", 30, status.clone()), None, false, "app", WALL, 5_400_000);
        for (deadline, grace) in [("1970-01-01T00:01:50Z", 5), ("1970-01-01T00:01:45Z", 0)] {
            let second = pod(&deleted(deadline, grace, status.clone()), Some(&first), false, "app", WALL, 7 * SECOND);
            assert_eq!(second.deletion, first.deletion.map(|first| Deletion { grace: grace * SECOND, ..first }));
        }
    }

    #[test]
    fn a_pods_hook_is_recorded_without_its_query_and_headers() {
        let recorded = |handler: Value| hook(&from(json!({"name": "app", "lifecycle": {"preStop": handler}})));
        let get = json!({"path": "/drain?key=1", "port": "http", "httpHeaders": [{"name": "a", "value": "b"}]});
        assert_eq!(recorded(json!({"httpGet": get})), Hook::HttpGet(json!({"path": "/drain", "port": "http"})));
        assert_eq!(recorded(json!({"sleep": {"seconds": 3}})), Hook::Sleep(3 * SECOND));
        assert_eq!(recorded(json!({"exec": {"command": ["drain"]}})), Hook::Exec(vec!["drain".into()]));
        assert_eq!(hook(&from(json!({"name": "app"}))), Hook::None);
    }

    #[test]
    fn an_event_is_dated_by_its_name_only_if_its_timestamp_agrees() {
        let when = |first: &str| {
            let event = from(json!({
                "metadata": {"name": format!("web.{:x}", 105_250_000_000_i64)},
                "involvedObject": {"uid": "u", "fieldPath": "spec.containers{app}"},
                "reason": "Killing",
                "firstTimestamp": first,
            }));
            match notice(&event, WALL, 6 * SECOND) {
                Some(Happening::Notice { when, container, .. }) if container.as_deref() == Some("app") => when,
                other => panic!("not the container's notice: {other:?}"),
            }
        };
        assert_eq!(when("1970-01-01T00:01:45Z"), Some(Bounds { earliest: 5_249_000, latest: 5_251_001 }));
        assert_eq!(when("1970-01-01T00:01:46Z"), None);
    }

    #[test]
    fn an_endpoint_with_no_conditions_is_ready_and_serving() {
        let slice = from(json!({
            "addressType": "IPv4",
            "ports": [{"name": "metrics", "port": 9090}, {"name": "http", "port": 8080}],
            "endpoints": [{"addresses": ["10.0.0.7"]}],
        }));
        let found = endpoints(&slice, Some("http"));
        assert_eq!(found[0].address.to_string(), "10.0.0.7:8080");
        assert_eq!((found[0].ready, found[0].serving, found[0].terminating), (true, true, false));
    }
}
