//! Stopping chosen pods: by deleting them, or through the Eviction API.

use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, EvictParams, Preconditions};
use kube::{Api, ResourceExt};
use tokio::time::{Instant, sleep};

use crate::error::Result;
use crate::history::{Disruption, Happening};
use crate::model::Micros;
use crate::stage::Problem;
use crate::stage::kubernetes::api::call::{Failure, call};
use crate::stage::kubernetes::target::Target;

/// kubectl waits 5 s. A shorter wait only finds the same moment of permission sooner.
const RETRY: Duration = Duration::from_secs(1);

/// The UIDs of the pods that a step stopped, or why it could not.
pub type Stopped = Result<Vec<String>, Problem>;

#[derive(Debug, Clone)]
pub struct PodRef {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl From<&Pod> for PodRef {
    fn from(pod: &Pod) -> Self {
        Self {
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
        }
    }
}

impl PodRef {
    pub fn api(&self, target: &Target) -> Api<Pod> {
        Api::namespaced(target.survey.connection.client.clone(), &self.namespace)
    }

    /// The UID keeps a StatefulSet's next pod of the same name from being taken in its place.
    fn params(&self, grace: Option<Duration>) -> DeleteParams {
        DeleteParams {
            grace_period_seconds: grace.map(|grace| u32::try_from(grace.as_secs()).unwrap_or(u32::MAX)),
            preconditions: Some(Preconditions { uid: Some(self.uid.clone()), resource_version: None }),
            ..DeleteParams::default()
        }
    }

    fn record(&self, target: &Target, how: Disruption, sent: Micros) {
        if target.feed.view().pods.contains_key(&self.uid) {
            target.feed.tell(Happening::Disrupted { uid: self.uid.clone(), how, sent });
        }
    }
}

fn has_gone(failure: &Failure) -> bool {
    failure.is(404) || failure.is(409)
}

pub async fn delete(target: &Target, pods: &[PodRef], grace: Option<Duration>, force: bool) -> Result<Vec<String>> {
    // As for kubectl, only force turns a grace period of zero into an immediate delete.
    let (how, grace) = match force {
        true => (Disruption::ForceDelete, Some(Duration::ZERO)),
        false => (Disruption::Delete, grace.map(|grace| grace.max(Duration::from_secs(1)))),
    };
    let delete = async |pod: &PodRef| {
        let (api, params, sent) = (pod.api(target), pod.params(grace), target.feed.clock.now());
        match call(format!("delete the pod {}", pod.name), api.delete(&pod.name, &params)).await {
            Ok(_) => pod.record(target, how, sent),
            Err(failure) if has_gone(&failure) => {}
            Err(failure) => return Err(failure),
        }
        Ok(pod.uid.clone())
    };
    Ok(try_join_all(pods.iter().map(delete)).await?)
}

/// All at once, as kubectl does.
pub async fn evict(target: &Target, pods: &[PodRef], grace: Option<Duration>, deadline: Instant) -> Result<Stopped> {
    let problems = try_join_all(pods.iter().map(|pod| evict_one(target, pod, grace, deadline))).await?;
    Ok(problems.into_iter().flatten().next().map_or_else(|| Ok(pods.iter().map(|pod| pod.uid.clone()).collect()), Err))
}

async fn evict_one(
    target: &Target,
    pod: &PodRef,
    grace: Option<Duration>,
    deadline: Instant,
) -> Result<Option<Problem>> {
    let PodRef { name, uid, .. } = pod;
    let (api, params) =
        (pod.api(target), EvictParams { delete_options: Some(pod.params(grace)), ..EvictParams::default() });
    loop {
        let sent = target.feed.clock.now();
        let failure = match call(format!("evict the pod {name}"), api.evict(name, &params)).await {
            Ok(_) => {
                pod.record(target, Disruption::Evict, sent);
                return Ok(None);
            }
            Err(failure) if has_gone(&failure) => return Ok(None),
            Err(failure) if failure.is(500) => {
                return Ok(Some(format!("{failure}. At most one budget may select a pod")));
            }
            Err(failure) if failure.may_pass() => failure,
            Err(failure) => return Err(failure.into()),
        };
        let mut causes = failure.status.iter().flat_map(|status| &status.details).flat_map(|details| &details.causes);
        let budget = causes.find(|cause| cause.reason == "DisruptionBudget").map(|cause| cause.message.clone());
        if let Some(reason) = budget.clone() {
            target.feed.tell(Happening::EvictionRefused { uid: uid.clone(), pod: name.clone(), reason });
        }
        if Instant::now() + RETRY > deadline {
            return Ok(Some(match budget {
                Some(_) => format!("a disruption budget refused to let {name} go until the step's timeout"),
                None => failure.to_string(),
            }));
        }
        sleep(RETRY).await;
    }
}
