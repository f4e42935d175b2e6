//! A namespace of the run's own.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Pod, Service, ServiceAccount};
use kube::api::{DeleteParams, DynamicObject, ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use strum::IntoEnumIterator;
use tokio::time::{Instant, sleep};

use crate::error::Result;
use crate::model::WorkloadKind;
use crate::stage::kubernetes::api::call::{Failure, POLL, call, found, persist};
use crate::stage::kubernetes::api::names::RUN_LABEL;
use crate::stage::kubernetes::workload;

const PATIENCE: Duration = Duration::from_secs(30);

pub async fn create(client: Client, namespace: String, run: String) -> Result<(), Failure> {
    let mut wanted = Namespace::default();
    wanted.metadata.name = Some(namespace.clone());
    wanted.labels_mut().insert(RUN_LABEL.into(), run);
    let api = Api::<Namespace>::all(client.clone());
    call(format!("create the namespace {namespace}"), api.create(&PostParams::default(), &wanted)).await?;
    // Pods are refused until it exists, and their controllers then back off.
    let (accounts, deadline) = (Api::<ServiceAccount>::namespaced(client, &namespace), Instant::now() + PATIENCE / 6);
    while call("", accounts.get("default")).await.is_err_and(|failure| failure.is(404)) && Instant::now() < deadline {
        sleep(POLL / 10).await;
    }
    Ok(())
}

pub async fn delete(client: &Client, namespace: &str, run: &str) -> Result<(), Failure> {
    let (api, purpose) = (Api::<Namespace>::all(client.clone()), format!("delete the namespace {namespace}"));
    let is_ours = |found: Namespace| found.labels().get(RUN_LABEL).is_some_and(|by| by == run);
    if !found(persist(|| call(&purpose, api.get(namespace))).await)?.is_some_and(is_ours) {
        return Ok(());
    }
    let (now, all) = (DeleteParams::background(), ListParams::default());
    found(persist(|| call(&purpose, api.delete(namespace, &now))).await)?;

    // The namespace's controller would do the rest, but only after 5 s and each pod's grace period. Until then node ports
    // stay taken and the pods share the machine with the next run.
    for resource in WorkloadKind::iter().filter_map(|kind| Some(workload::built_in(&kind)?.resource())) {
        let workloads = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
        let _ = call("", workloads.delete_collection(&now, &all)).await;
    }
    let _ = call("", Api::<Service>::namespaced(client.clone(), namespace).delete_collection(&now, &all)).await;
    let _ =
        call("", Api::<Pod>::namespaced(client.clone(), namespace).delete_collection(&now.grace_period(1), &all)).await;
    Ok(())
}

pub async fn await_removal(client: &Client, namespace: &str) -> Result<()> {
    let (api, deadline) = (Api::<Namespace>::all(client.clone()), Instant::now() + PATIENCE);
    while found(persist(|| call(format!("read the namespace {namespace}"), api.get(namespace))).await)?.is_some() {
        if Instant::now() > deadline {
            crate::output::tell(&format!("The namespace {namespace} is deleted, and is still terminating."));
            break;
        }
        sleep(POLL).await;
    }
    Ok(())
}
