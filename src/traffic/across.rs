//! Keeps a traffic group's exchange open across a stopping pod's SIGTERM.
//!
//! Routing leaves a pod during its preStop hook, and what was in flight then ends before SIGTERM comes. So the pod is
//! dialled by its own address: as late, and as seldom, as still leaves one exchange under way at SIGTERM.

use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::flow::{Flow, Pin};
use super::protocol::{self, Memory};
use super::{Probe, Sigterm};
use crate::model::{MILLISECOND, Micros, SECOND};

/// The stream takes no slot of its group's, and no reconnect follows it.
const NO_SLOT: u32 = u32::MAX;
/// The least time before SIGTERM at which the first exchange starts.
const LEAD: Micros = 300 * MILLISECOND;
const LEAST_SPACING: Micros = 50 * MILLISECOND;
/// With two, half their length apart, one is well under way at every instant.
const MOST_OPEN: usize = 2;
/// What the pod is left before SIGKILL, to exit in.
const TIME_TO_EXIT: Micros = SECOND;
const POLL: Duration = Duration::from_millis(10);

pub async fn keep_open(flow: Rc<Flow>, pod: Probe) {
    let Some(sigterm) = pod.sigterm else { return };
    let (world, length) = (&flow.world, flow.group.shortest.get());
    let start = sigterm.earliest - length.map_or(LEAD, |length| LEAD.max(length / 2));
    if world.stopping.run_until_cancelled(world.sleep_until(start)).await.is_none() || is_past(&flow, &pod) {
        return;
    }
    // The second exchange can be queued behind the first.
    let idle_until = flow.group.never_queued().then(|| sigterm.earliest.min(world.now() + LEAST_SPACING));
    let pinned = flow.pinned_to(pod.address, Pin::Across { idle_until });
    match length {
        Some(length) => tokio::select! {
            () = overlap(&pinned, &pod, sigterm, length) => {}
            () = world.sleep_until(sigterm.kill - TIME_TO_EXIT) => {}
        },
        None if flow.is_open_to(pod.address) => {}
        // Only one: a second could open after the server has closed the rest, and would hold it until SIGKILL.
        None => drop(exchange(&pinned).await),
    }
}

fn is_past(flow: &Flow, pod: &Probe) -> bool {
    let world = &flow.world;
    world.stopping.is_cancelled() || world.is_signalled(&pod.uid) || world.gone_at(&pod.uid).is_some()
}

/// Gives how long it took, if it ended well.
async fn exchange(flow: &Flow) -> Option<Micros> {
    let began = flow.world.now();
    protocol::occupy(flow, NO_SLOT, began, &mut Memory::default()).await.then(|| flow.world.now() - began)
}

/// Starts exchanges of about this `length` until SIGTERM is seen, shows its effect, or is overdue.
async fn overlap(flow: &Flow, pod: &Probe, sigterm: Sigterm, length: Micros) {
    let mut open = FuturesUnordered::new();
    let mut last_start = None;
    // A server ends its streams early at SIGTERM.
    let is_whole = |lasted: Micros| !flow.traffic.protocol().is_stream() || lasted >= length * 3 / 4;
    while !is_past(flow, pod) {
        let now = flow.world.now();
        let is_covered = !open.is_empty() && last_start.is_some_and(|start| start + length > sigterm.latest);
        if is_covered || now > sigterm.latest || now + length > sigterm.kill - TIME_TO_EXIT {
            break;
        }
        if open.len() < MOST_OPEN && last_start.is_none_or(|start| now - start >= LEAST_SPACING.max(length / 2)) {
            last_start = Some(now);
            open.push(exchange(flow));
        }
        tokio::select! {
            Some(lasted) = open.next() => if !lasted.is_some_and(is_whole) { break },
            () = tokio::time::sleep(POLL) => {}
        }
    }
    open.count().await;
}
