//! The observers of a run, and what its traffic must carry for them.

use std::collections::BTreeSet;
use std::net::IpAddr;

use k8s_openapi::api::core::v1::Pod;

use super::agent_job::Duty;
use super::agents;
use crate::agent::{self, Ledger, RemoteAgent};
use crate::error::Result;
use crate::history::{Endpoint, MARK_HEADER, marked};
use crate::model::Clock;
use crate::scenario::{Secret, Traffic};
use crate::stage::kubernetes::survey::Survey;
use crate::traffic::Handle;

/// With none, the traffic is left as it is.
#[derive(Default)]
pub struct Observers {
    links: Vec<RemoteAgent>,
    /// The addresses of the agents that send.
    senders: Vec<IpAddr>,
}

impl Observers {
    pub async fn link(survey: &Survey, count: usize, senders: &[Pod], clock: Clock) -> Result<Self> {
        if count == 0 {
            return Ok(Self::default());
        }
        let pods = agents::await_running(survey, Duty::Observe, count).await?;
        let senders = senders.iter().filter_map(|pod| pod.status.as_ref()?.pod_ips.as_ref()).flatten();
        let senders = senders.filter_map(|it| it.ip.parse().ok()).collect();
        Ok(Self { links: agents::link(survey, &pods, clock).await?, senders })
    }

    /// Adds the header in which the generator writes each request's mark.
    pub fn mark(&self, traffic: &mut [Traffic]) {
        let proxied = traffic.iter_mut().filter(|group| !self.links.is_empty() && group.route.is_proxied());
        for head in proxied.filter_map(|group| group.payload.head_mut()) {
            head.headers.push((MARK_HEADER.into(), Secret::new(marked(0))));
        }
    }

    /// Gives the agents' records with the pods that were seen.
    pub fn watch(self, agents: Handle, traffic: &[Traffic], endpoints: &[Endpoint], clock: Clock) -> Handle {
        if self.links.is_empty() {
            return agents;
        }
        let ports: BTreeSet<_> = endpoints.iter().map(|endpoint| endpoint.address.port()).collect();
        let observers = self.links.into_iter().map(|link| link.observe(ports.iter().copied().collect())).collect();
        agent::join(agents, observers, Ledger::new(traffic, endpoints, self.senders), clock)
    }
}
