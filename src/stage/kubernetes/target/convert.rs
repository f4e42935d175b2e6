//! From the API's objects to the history's, with every time moved to the run's clock.

use std::net::SocketAddr;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::ResourceExt;

use crate::history::{Container, Deletion, Endpoint, Exit, Happening, Launch, Notice, Pod};
use crate::model::{Bounds, DEFAULT_GRACE, Hook, LEAST_AFTER_SIGNAL, Micros, SECOND, Server, wrappers_in};
use crate::redact;
use crate::stage::kubernetes::api::pods::{self, has_ended, is_ready, statuses};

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

/// What was seen of a pod before.
#[derive(Debug, Clone, Copy, Default)]
pub struct Earlier<'a> {
    /// As last told.
    pub told: Option<&'a Pod>,
    /// As it last was while nothing had begun to stop it.
    pub undeleted: Option<&'a core::Pod>,
}

/// `serving` is the container behind the Service's port.
pub fn pod(pod: &core::Pod, earlier: Earlier, gone: bool, serving: &str, wall: WallClock, now: Micros) -> Pod {
    let known = earlier.told;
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
    let deletion =
        known.and_then(|known| known.deletion).map(|first| shortened(first, asked, pod)).or(asked).or(unasked);
    let container = |container: &core::Container, native_sidecar: bool| {
        let status = status_of(pod, &container.name);
        let before = known.and_then(|known| known.containers.iter().find(|known| known.name == container.name));
        let restarts = status.map_or(0, |status| status.restart_count.unsigned_abs());
        let exit_of = |ended: &core::ContainerStateTerminated| Exit {
            code: ended.exit_code,
            reason: ended.reason.clone().unwrap_or_default(),
            finished: ended.finished_at.as_ref().map(|at| wall.bounds(at.0.as_microsecond(), SECOND, now)),
        };
        let exit = match deletion {
            None => status.and_then(|status| status.state.as_ref()?.terminated.as_ref()).map(exit_of),
            Some(deletion) => {
                let crashes = earlier.undeleted.and_then(|pod| status_of(pod, &container.name));
                let shown = status.filter(|status| !is_running(status)).into_iter().flat_map(ends);
                let exits = shown.filter(|end| !crashes.into_iter().flat_map(ends).any(|crash| crash == *end));
                let is_final = |exit: &Exit| exit.finished.is_none_or(|at| at.latest >= deletion.requested.earliest);
                // The first word on an exit is the nearest to it in time, and later ones can lose it.
                let was_deleted = known.is_some_and(|known| known.deletion.is_some());
                // A container that has been started again has another end to come.
                let is_restarted = status.is_some_and(|status| {
                    let has_run = is_running(status) || ends(status).take(1).any(|end| end.finished_at.is_some());
                    has_run && before.is_some_and(|before| before.restarts < restarts)
                });
                let first = before.filter(|_| was_deleted && !is_restarted);
                let first = first.and_then(|before| before.exit.clone());
                first.into_iter().chain(exits.map(exit_of).filter(is_final)).min_by_key(|exit| exit.finished.is_none())
            }
        };
        Container {
            name: container.name.clone(),
            serves: container.name == serving,
            native_sidecar,
            hook: hook(container),
            has_tcp_socket: container.lifecycle.iter().flat_map(|it| &it.pre_stop).any(|it| it.tcp_socket.is_some()),
            launch: launch(container),
            restarts,
            exit,
        }
    };
    let sidecars =
        spec.init_containers.iter().flatten().filter(|init| init.restart_policy.as_deref() == Some("Always"));
    let ips: Vec<_> = status.pod_ips.iter().flatten().filter_map(|address| address.ip.parse().ok()).collect();
    Pod {
        uid: pod.uid().unwrap_or_default(),
        name: pod.name_any(),
        node: spec.node_name.clone(),
        node_ip: status.host_ip.and_then(|address| address.parse().ok()),
        ips: known.filter(|_| ips.is_empty()).map_or(ips, |known| known.ips.clone()),
        own_port: None,
        revision: pods::revision(pod).cloned().unwrap_or_default(),
        ready: is_ready(pod) && !gone,
        grace,
        deletion,
        containers: (spec.containers.iter().map(|main| container(main, false)))
            .chain(sidecars.map(|sidecar| container(sidecar, true)))
            .collect(),
        gone,
    }
}

fn status_of<'a>(pod: &'a core::Pod, container: &str) -> Option<&'a core::ContainerStatus> {
    statuses(pod).find(|status| status.name == container)
}

fn is_running(status: &core::ContainerStatus) -> bool {
    status.state.as_ref().is_some_and(|state| state.running.is_some())
}

/// Latest first. The kubelet moves an end to `lastState` when it means to restart the container, or has lost it.
fn ends(status: &core::ContainerStatus) -> impl Iterator<Item = &core::ContainerStateTerminated> {
    [&status.state, &status.last_state].into_iter().filter_map(|state| state.as_ref()?.terminated.as_ref())
}

/// A later delete can shorten the grace period. The kubelet's final one sets it to zero, but only once nothing runs.
fn shortened(first: Deletion, asked: Option<Deletion>, pod: &core::Pod) -> Deletion {
    let is_running = statuses(pod).any(is_running);
    let later = asked.map(|asked| asked.grace).filter(|grace| *grace > 0 || is_running);
    Deletion { grace: later.map_or(first.grace, |grace| grace.min(first.grace)), ..first }
}

/// Only names are kept: the rest of a command can hold a secret.
fn launch(container: &core::Container) -> Launch {
    let words = container.command.iter().chain(&container.args).flatten();
    let command: Vec<_> = words.map(String::as_str).collect();
    let mut servers = Server::of_command(&command);
    servers.extend(container.image.as_deref().and_then(Server::of_image));
    Launch { wrappers: wrappers_in(&command), servers, ..Launch::default() }
}

fn hook(container: &core::Container) -> Hook {
    redact::hook(&Hook::of_handler(&serde_json::json!(container.lifecycle)["preStop"]))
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

/// The first occurrence of a kubelet's event on a pod's stop, or on its probes.
pub fn notice(event: &core::Event, wall: WallClock, now: Micros) -> Option<Happening> {
    let notice = match event.reason.as_deref()? {
        "Killing" => Notice::Killing,
        "FailedPreStopHook" => Notice::FailedPreStopHook,
        "Unhealthy" => Notice::Unhealthy,
        _ => return None,
    };
    let field = event.involved_object.field_path.as_deref().unwrap_or_default();
    Some(Happening::Notice {
        uid: event.involved_object.uid.clone()?,
        container: field.split_once('{').map(|(_, name)| name.trim_end_matches('}').into()),
        notice,
        when: dated_by_name(event).map(|at| wall.bounds(at.as_microsecond(), 1, now)),
        message: redact::text(event.message.as_deref().unwrap_or_default()),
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

    fn after(told: &Pod) -> Earlier<'_> {
        Earlier { told: Some(told), undeleted: None }
    }

    /// Its container ended at that second of the cluster's second minute. The pods below are deleted at its 45th.
    fn ended(code: i32, reason: &str, second: u8) -> Value {
        json!({"terminated": {"exitCode": code, "reason": reason, "finishedAt": format!("1970-01-01T00:01:{second}Z")}})
    }

    fn status(restarts: u32, state: &Value, last: &Value) -> Value {
        json!({"containerStatuses": [{"name": "app", "restartCount": restarts, "state": state, "lastState": last}]})
    }

    /// The exit that the history is left with, after a state from before the deletion and some from after it.
    fn final_exit(undeleted: Value, later: &[Value]) -> Option<(i32, String)> {
        let undeleted: core::Pod = from(json!({"spec": {"containers": [{"name": "app"}]}, "status": undeleted}));
        let mut told = pod(&undeleted, Earlier::default(), false, "app", WALL, 5 * SECOND);
        for status in later {
            let earlier = Earlier { told: Some(&told), undeleted: Some(&undeleted) };
            told = pod(&deleted("1970-01-01T00:02:15Z", 30, status.clone()), earlier, false, "app", WALL, 15 * SECOND);
        }
        told.containers.remove(0).exit.map(|exit| (exit.code, exit.reason))
    }

    #[test]
    fn a_crash_while_stopping_is_the_exit_wherever_the_kubelet_shows_it() {
        let (none, crash) = (json!({}), ended(137, "OOMKilled", 47));
        let lost = json!({"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}});
        let waiting = json!({"waiting": {"reason": "CrashLoopBackOff"}});
        for later in [
            vec![status(0, &crash, &none)],
            vec![status(0, &waiting, &crash)],
            vec![status(0, &lost, &crash)],
            vec![status(0, &crash, &none), status(0, &lost, &none)],
            vec![status(0, &crash, &none), status(1, &lost, &none)],
        ] {
            assert_eq!(final_exit(status(0, &json!({"running": {}}), &none), &later), Some((137, "OOMKilled".into())));
        }
    }

    #[test]
    fn a_crash_from_before_the_deletion_is_not_the_exit() {
        let (none, running, clean) = (json!({}), json!({"running": {}}), ended(0, "Completed", 49));
        // It is too near the deletion for their whole seconds to tell, but it was seen first.
        let (seen, long_ago) = (ended(1, "Error", 44), ended(1, "Error", 20));
        let crashed = || status(0, &seen, &none);
        assert_eq!(final_exit(crashed(), &[crashed(), crashed()]), None);
        assert_eq!(final_exit(status(0, &running, &none), &[status(0, &long_ago, &none)]), None);
        let restarted = [crashed(), status(1, &running, &seen), status(1, &clean, &seen)];
        assert_eq!(final_exit(crashed(), &restarted), Some((0, "Completed".into())));
    }

    #[test]
    fn the_final_delete_changes_neither_the_deletion_nor_the_address() {
        let first = deleted("1970-01-01T00:02:15Z", 30, json!({"podIPs": [{"ip": "10.0.0.7"}]}));
        let first = pod(&first, Earlier::default(), false, "app", WALL, 5_400_000);
        let requested = Bounds { earliest: 4_999_000, latest: 5_400_000 };
        assert_eq!(first.deletion, Some(Deletion { requested, grace: 30 * SECOND }));

        let last = pod(&deleted("1970-01-01T00:01:48Z", 0, json!({})), after(&first), true, "app", WALL, 8 * SECOND);
        assert_eq!((last.deletion, last.ips, last.gone), (first.deletion, first.ips, true));
    }

    #[test]
    fn a_second_delete_shortens_the_grace_of_a_pod_that_still_runs() {
        let status = json!({"containerStatuses": [{"name": "app", "state": {"running": {}}}]});
        let first = pod(
            &deleted("1970-01-01T00:02:15Z", 30, status.clone()),
            Earlier::default(),
            false,
            "app",
            WALL,
            5_400_000,
        );
        for (deadline, grace) in [("1970-01-01T00:01:50Z", 5), ("1970-01-01T00:01:45Z", 0)] {
            let second = pod(&deleted(deadline, grace, status.clone()), after(&first), false, "app", WALL, 7 * SECOND);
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
