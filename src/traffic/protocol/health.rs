//! The answers of gRPC's standard health service, whose calls end OK whatever they say.

use crate::model::{HEALTH_CHECK, HEALTH_WATCH, Outcome};
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;
use crate::traffic::net::ConnectionState;

/// Field 1, the status, with the value SERVING.
const SERVING: [u8; 2] = [0x08, 1];

/// Judges a message by its first bytes. Turning to NOT_SERVING is how a stopping pod fails its readiness, so it is
/// counted and no loss. A pod that gets traffic and has never served is another matter.
pub fn check(flow: &Flow, state: &ConnectionState, start: [u8; 2]) -> Result<(), Failure> {
    if ![HEALTH_CHECK, HEALTH_WATCH].contains(&flow.template.path()) {
        return Ok(());
    }
    let (world, pod) = (&flow.world, state.pod());
    if start == SERVING {
        world.once_serving.borrow_mut().extend(pod);
        return Ok(());
    }
    let never_served = pod.is_some_and(|pod| {
        !world.once_serving.borrow().contains(&pod) && world.owner(pod).is_some_and(|uid| !world.is_deleted(&uid))
    });
    if never_served || !world.measuring.get() {
        let status = match start {
            [0x08, 2] => "NOT_SERVING",
            [0x08, 3] => "SERVICE_UNKNOWN",
            _ => "UNKNOWN",
        };
        return Err(Failure::new(Outcome::Status, format!("the health check says {status}")));
    }
    flow.group.not_serving.update(|count| count + 1);
    Ok(())
}
