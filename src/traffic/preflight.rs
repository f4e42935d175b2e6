//! Waits for a route to work. A new Service reaches kube-proxy and DNS a moment after its pods are ready.

use std::collections::HashSet;
use std::time::Duration;

use super::flow::Flow;
use super::net::SocketOptions;
use crate::model::{Micros, SECOND};

const LONGEST: Micros = 5 * SECOND;
/// kube-proxy syncs at least once a second, so a pod not met within this is not on the route.
const PATIENCE: Micros = 2 * SECOND;
const CONNECT_TIMEOUT: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_millis(10);

/// Gives up in silence: warm-up then shows what is wrong.
pub async fn await_route(flow: &Flow) {
    let world = &flow.world;
    let options = SocketOptions { connect_timeout: CONNECT_TIMEOUT, ..SocketOptions::default() };
    let limit = world.now() + LONGEST;
    let mut deadline = limit;
    let mut reached = HashSet::new();
    let mut successes_in_a_row = 0;
    while flow.router.can_lag() && !flow.traffic.protocol().is_broker() && world.now() < deadline {
        let mut backend = None;
        let Ok(address) = flow.router.pick(world, Duration::from_secs(1)).await else {
            tokio::time::sleep(10 * PAUSE).await;
            continue;
        };
        let connected = world.sockets.connect(world, address, options, &mut backend).await.is_ok();
        successes_in_a_row = if connected { successes_in_a_row + 1 } else { 0 };
        let pod = Some(backend.unwrap_or(address)).filter(|pod| connected && world.is_endpoint(*pod));
        let is_news = pod.is_some_and(|pod| reached.insert(pod));
        let reaches_all = pod.is_none() || world.routable().iter().all(|pod| reached.contains(pod));
        if successes_in_a_row >= flow.router.entrances() && reaches_all {
            return;
        }
        if is_news {
            deadline = limit.min(world.now() + PATIENCE);
        } else {
            flow.router.forget();
            tokio::time::sleep(PAUSE).await;
        }
    }
}
