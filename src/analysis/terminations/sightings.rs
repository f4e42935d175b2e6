//! What traffic that provably reached a pod shows of its port and its process. It narrows the pod's moments.

use std::collections::BTreeMap;

use crate::analysis::attribution::routed_at;
use crate::analysis::support::intervals::{lower, raise};
use crate::history::{Request, TrafficFacts, agent_of, is_pinned};
use crate::model::{Micros, Outcome};

#[derive(Debug, Clone, Default)]
pub struct Sightings {
    pub first_routed: Option<Micros>,
    /// By agent.
    pub last_routed: BTreeMap<u16, Micros>,
    /// When the last connect that succeeded began.
    pub last_accepted: Option<Micros>,
    /// When a connect was first refused after the deletion.
    pub first_refused: Option<Micros>,
    pub last_heard: Option<Micros>,
}

impl Sightings {
    pub fn request(&mut self, request: &Request, traffic: &TrafficFacts, deleted: Option<Micros>) {
        let Some(connection) = request.connection else { return };
        let is_direct = traffic.route.path().ends_at_pod();
        if !connection.reused || !is_direct {
            self.routed(connection.id, routed_at(traffic, Some(connection.opened), request.began()));
        }
        if is_direct && connection.established.is_some() {
            raise(&mut self.last_accepted, connection.opened);
        }
        if request.outcome == Outcome::Ok {
            // What follows the first byte can come from a socket's buffer, after the process has gone.
            raise(&mut self.last_heard, request.first_byte.unwrap_or(request.began()));
        } else if request.outcome == Outcome::Refused && is_direct && deleted.is_some_and(|at| request.finished >= at) {
            lower(&mut self.first_refused, request.finished);
        }
    }

    pub fn routed(&mut self, connection: u64, at: Micros) {
        if !is_pinned(connection) {
            lower(&mut self.first_routed, at);
            let last = self.last_routed.entry(agent_of(connection)).or_insert(at);
            *last = at.max(*last);
        }
    }
}
