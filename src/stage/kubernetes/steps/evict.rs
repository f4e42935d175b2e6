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
pub struct Victim {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl From<&Pod> for Victim {
    fn from(pod: &Pod) -> Self {
        Self {
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
        }
    }
}

impl Victim {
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

pub async fn delete(target: &Target, victims: &[Victim], grace: Option<Duration>, force: bool) -> Result<Vec<String>> {
    // As for kubectl, only force turns a grace period of zero into an immediate delete.
    let (how, grace) = match force {
        true => (Disruption::ForceDelete, Some(Duration::ZERO)),
        false => (Disruption::Delete, grace.map(|grace| grace.max(Duration::from_secs(1)))),
    };
    let delete = async |victim: &Victim| {
        let (api, params, sent) = (victim.api(target), victim.params(grace), target.feed.clock.now());
        match call(format!("delete the pod {}", victim.name), api.delete(&victim.name, &params)).await {
            Ok(_) => victim.record(target, how, sent),
            Err(failure) if has_gone(&failure) => {}
            Err(failure) => return Err(failure),
        }
        Ok(victim.uid.clone())
    };
    Ok(try_join_all(victims.iter().map(delete)).await?)
}

/// All at once, as kubectl does.
pub async fn evict(target: &Target, victims: &[Victim], grace: Option<Duration>, deadline: Instant) -> Result<Stopped> {
    let problems = try_join_all(victims.iter().map(|victim| evict_one(target, victim, grace, deadline))).await?;
    Ok(problems
        .into_iter()
        .flatten()
        .next()
        .map_or_else(|| Ok(victims.iter().map(|victim| victim.uid.clone()).collect()), Err))
}

async fn evict_one(
    target: &Target,
    victim: &Victim,
    grace: Option<Duration>,
    deadline: Instant,
) -> Result<Option<Problem>> {
    let Victim { name, uid, .. } = victim;
    let (api, params) =
        (victim.api(target), EvictParams { delete_options: Some(victim.params(grace)), ..EvictParams::default() });
    loop {
        let sent = target.feed.clock.now();
        let failure = match call(format!("evict the pod {name}"), api.evict(name, &params)).await {
            Ok(_) => {
                victim.record(target, Disruption::Evict, sent);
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
