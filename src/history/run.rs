//! What a run set out to do: the first record of a history.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Request, TrafficId, WorkFacts, is_pinned};
use crate::model::{Coverage, Gate, Micros, Protocol, Reuse, RouteKind, RoutingLag, StepFacts, Workload};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Run {
    /// The version of draingauge that made it.
    pub version: String,
    pub name: String,
    /// The wall time of zero on the run's clock.
    pub started: jiff::Timestamp,
    pub stage: StageFacts,
    pub traffic: Vec<TrafficFacts>,
    pub steps: Vec<StepFacts>,
    pub gates: Vec<Gate>,
    pub require: Vec<Coverage>,
    /// On a cluster, how long clients went on dialling each stopping pod.
    pub added_lag: Option<RoutingLag>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub work: Vec<WorkFacts>,
    /// Whether the target is a worker: no port of it was sent to, or watched.
    pub is_portless: bool,
}

impl Run {
    /// A cluster does not show an image's STOPSIGNAL, so there it is taken to be the usual one.
    pub fn stop_signal(&self) -> String {
        match &self.stage {
            StageFacts::Local { stop_signal: Some(name), .. } => format!("SIG{name}"),
            _ => "SIGTERM".into(),
        }
    }

    pub fn work_of(&self, traffic: TrafficId) -> Option<&WorkFacts> {
        self.work.iter().find(|work| work.traffic == traffic)
    }

    pub fn traffic_name(&self, id: TrafficId) -> &str {
        self.traffic.get(usize::from(id)).map_or("", |traffic| &traffic.name)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum StageFacts {
    /// Traffic to a URL, with no pods to watch.
    #[default]
    None,
    Local {
        command: String,
        /// Set by the scenario, not measured.
        routing_lag: Micros,
        /// Without its `SIG`. Format 1 did not record it.
        stop_signal: Option<String>,
    },
    Kubernetes {
        context: String,
        version: String,
        namespace: String,
        workload: Workload,
        service: Option<ServiceFacts>,
        has_sleep_action: bool,
        /// The workload's grace period without the run's overrides. A patch is applied to the workload as it is.
        own_grace: Option<Micros>,
        /// Likewise, the kind of each container's preStop handler, by the container's name.
        #[serde(default)]
        own_handlers: BTreeMap<String, String>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceFacts {
    pub name: String,
    pub publishes_unready: bool,
    /// `externalTrafficPolicy: Local`.
    pub external_local: bool,
    /// `internalTrafficPolicy: Local`.
    pub internal_local: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrafficFacts {
    pub name: String,
    pub protocol: Protocol,
    pub method: String,
    /// Without its query, which may hold a secret.
    pub path: String,
    pub route: RouteKind,
    /// For a headless route, how the client cached its answers.
    pub dns: Option<String>,
    pub connection: Reuse,
    pub rate: Option<f64>,
    pub streams: Option<u32>,
    /// Whether it is there to be in flight, or open, across SIGTERM. A run in which it never was cannot pass.
    #[serde(default)]
    pub across_signal: bool,
}

impl TrafficFacts {
    /// Whether a request stands for routing that lags, and so did not take the group's route.
    pub fn is_late(&self, request: &Request) -> bool {
        self.rate.is_some() && request.connection.is_some_and(|connection| is_pinned(connection.id))
    }
}
