//! What the events say of the proxies.

use std::collections::BTreeMap;

use crate::history::{Lead, Proxied, TrafficId};
use crate::model::Micros;

#[derive(Debug, Clone, Default)]
pub struct ProxyFacts {
    pub leads: BTreeMap<TrafficId, Lead>,
    pub unused: Option<String>,
    pub has_observers: bool,
    pub is_encrypted: bool,
    pub observer_lost: Option<String>,
    /// When a proxy tried a terminating pod, by its UID, for a request that did not arrive there.
    pub attempts: BTreeMap<String, Vec<Micros>>,
    pub still_failing: BTreeMap<TrafficId, Micros>,
}

impl ProxyFacts {
    pub(super) fn take(&mut self, at: Micros, what: &Proxied) {
        match what {
            Proxied::Leads { traffic, lead } => drop(self.leads.insert(*traffic, lead.clone())),
            Proxied::Unused { object } => self.unused = Some(object.clone()),
            Proxied::Observing => self.has_observers = true,
            Proxied::Encrypted => self.is_encrypted = true,
            Proxied::ObserverLost { reason } => self.observer_lost = Some(reason.clone()),
            Proxied::Attempted { uid } => self.attempts.entry(uid.clone()).or_default().push(at),
            Proxied::StillFailing { traffic, waited } => drop(self.still_failing.insert(*traffic, *waited)),
            Proxied::Packets(_) => {}
        }
    }

    /// Whether a request that went to a pod would have been seen to.
    pub fn sees_requests(&self) -> bool {
        self.has_observers && !self.is_encrypted && self.observer_lost.is_none()
    }
}
