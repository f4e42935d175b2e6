//! Sends a traffic group's requests to a stopping pod's own address, as routing that lags would.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::flow::{Flow, Pin};
use super::{Probe, attempt, protocol};
use crate::history::Happening;
use crate::model::{HEALTH_CHECK, MILLISECOND, Micros, Protocol, SECOND};
use crate::scenario::{Load, dial_late};

const LEAST_SPACING: Micros = 100 * MILLISECOND;
/// By this long after its sleep ends, a pod has had its stop signal and time to act on it.
const SETTLED: Micros = 700 * MILLISECOND;
/// A request that takes longer could lengthen the drain.
const QUICK: Micros = 100 * MILLISECOND;
const ANSWER_WAIT: Duration = Duration::from_millis(500);

pub fn flows(all: &[Rc<Flow>]) -> impl Iterator<Item = Rc<Flow>> {
    let are_late = dial_late(all.iter().map(|flow| &flow.traffic));
    all.iter().zip(are_late).filter(|(_, is_late)| *is_late).map(|(flow, _)| flow.clone())
}

/// Sends the pod its share of the rate, or ten a second if that is less, with the last at the end of the lag.
pub async fn dial(flow: Rc<Flow>, Probe { uid, address, late_until, .. }: Probe) {
    let (world, Load::Rate(rate), Some(until)) = (&flow.world, flow.traffic.load, late_until) else { return };
    let pods = world.routable().len().max(1) as f64;
    let spacing = LEAST_SPACING.max((pods * SECOND as f64 / rate) as Micros);
    let (late, has_failed) = (Rc::new(flow.pinned_to(address, Pin::Late)), Rc::new(Cell::new(false)));
    for before_last in (0..=(until - world.now()).max(0) / spacing).rev() {
        let at = until - before_last * spacing;
        let is_stopping = world.stopping.run_until_cancelled(world.sleep_until(at)).await.is_none();
        // The address of a pod that has gone can be given to another, and a loss there has made the point.
        let is_settled = world.gone_at(&uid).is_some() && has_failed.get();
        if is_stopping || is_settled || world.owner(address).is_some_and(|owner| owner != uid) {
            return;
        }
        if attempt::admit(&flow, at, world.now()) {
            let (late, has_failed) = (late.clone(), has_failed.clone());
            world.work.spawn_local(async move { has_failed.set(!protocol::request(&late, at).await) });
        }
    }
}

/// An open port does not show whether a pod still serves after its stop signal. One request, never judged, does.
pub async fn try_after_signal(flow: Rc<Flow>, pod: Probe) {
    let world = &flow.world;
    world.sleep_until(pod.sigterm.map_or(world.now(), |sigterm| sigterm.earliest) + SETTLED).await;
    let is_safe = matches!(flow.traffic.payload.method(), "GET" | "HEAD") || flow.traffic.public_path() == HEALTH_CHECK;
    // A connect tells no more than the probe of the port does.
    let tells = flow.traffic.protocol() != Protocol::Tcp;
    if is_safe
        && tells
        && flow.traffic.work.is_none()
        && flow.group.quickest.get() < QUICK
        && world.gone_at(&pod.uid).is_none()
    {
        let trial = flow.pinned_to(pod.address, Pin::Trial);
        let served = tokio::time::timeout(ANSWER_WAIT, protocol::request(&trial, world.now())).await == Ok(true);
        world.event(Happening::Served { uid: pod.uid, served });
    }
}
