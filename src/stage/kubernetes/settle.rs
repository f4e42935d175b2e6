//! Bringing the target to rest with the scenario's patch, hook and grace, before anything is measured.

use k8s_openapi::api::core::v1::Service;
use kube::api::ListParams;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::call::{POLL, call};
use super::convert::WallClock;
use super::journal::Journal;
use super::target::Target;
use super::watch::Watches;
use super::workload::{self, WorkloadApi};
use super::{agents, diagnose, namespace, patches};
use crate::error::{Error, Result};
use crate::model::Bounds;
use crate::objects::{name, text};
use crate::scenario::Cluster;

/// Starts the agents' `job` on the way, and gives the Service as the API server has it.
pub async fn settle(target: &Target, wanted: &Cluster, journal: &mut Journal, job: Value) -> Result<Value> {
    let survey = &target.survey;
    let (client, object) = (&survey.connection.client, survey.object());
    let overridden = |object: &Value| {
        patches::overridden(object, wanted, &survey.wiring.hook_container, survey.connection.has_sleep_action())
    };
    let template = overridden(object)?;
    if survey.owns_namespace {
        let mut manifests = wanted.manifests.clone();
        for manifest in &mut manifests {
            if manifest.object == *object && wanted.patch.is_none() {
                manifest.object["spec"]["template"] = template.clone();
            }
            namespace::put_own_image(&mut manifest.object, &target.own_image);
        }
        namespace::apply(client, &survey.namespace, &manifests, &survey.resources).await?;
    }
    let by_name = ListParams::default().fields(&format!("metadata.name={}", survey.wiring.service));
    let service = json!(call("read the Service", survey.namespaced::<Service>().list(&by_name)).await?.items.first());
    let _watches = Watches::start(survey, &service, &target.feed, WallClock { at_zero: Bounds::exactly(0) }).await?;

    if wanted.patch.is_some() || (!survey.owns_namespace && template != object["spec"]["template"]) {
        // A live workload that is in trouble already is not rolled on top of that.
        if !survey.owns_namespace {
            await_ready(target, false).await?;
        }
        if let Some(mut patch) = wanted.patch.clone() {
            namespace::put_own_image(&mut patch, &target.own_image);
            journal.edit(&survey.api(), patch).await?;
        }
        let template = overridden(&survey.api().get().await?)?;
        journal.edit(&survey.api(), patches::replace_template(template)).await?;
        await_ready(target, true).await?;
    }
    journal.see_through(agents::create(client.clone(), survey.namespace.clone(), job)).await??;
    await_ready(target, false).await?;
    if survey.owns_namespace {
        await_others(target).await?;
    }
    Ok(service)
}

async fn await_ready(target: &Target, is_rolling: bool) -> Result<()> {
    let (survey, object) = (&target.survey, target.survey.object());
    let is_stopping = target.feed.view().terminating().next().is_some();
    let limit = match (is_rolling || is_stopping, object["kind"] == "StatefulSet") {
        (true, _) => target.allowance(object, workload::desired(object), None),
        (false, true) => target.start_allowance(object) * workload::desired(object).min(1000) as u32,
        (false, false) => target.start_allowance(object),
    };
    target.await_rest(&[], Instant::now() + limit, true).await.map_err(|trouble| {
        let (workload, text) = (&survey.workload, trouble.text);
        Error::Input(match trouble.is_final {
            true => format!("{workload} cannot start: {text}"),
            false => format!(
                "{workload} was not ready within {limit:?}: {text}. Check its readiness probe; \
                 if it is only slow, raise the target's readyTimeout"
            ),
        })
    })
}

/// The other workloads of the manifests, such as a proxy in front of the target.
async fn await_others(target: &Target) -> Result<()> {
    let survey = &target.survey;
    for object in survey.objects.iter().filter(|object| *object != survey.object()) {
        let Ok(other) = format!("{}/{}", text(&object["kind"]), name(object)).parse() else { continue };
        let api = WorkloadApi::new(&survey.connection.client, &survey.namespace, &other);
        let limit = target.start_allowance(object);
        let deadline = Instant::now() + limit;
        while !workload::is_rolled_out(&api.get().await?) {
            if Instant::now() > deadline {
                let selected = workload::selected(object)?;
                let pods = call("list pods", survey.namespaced().list(&selected)).await?.items;
                let why = diagnose::trouble(survey, &pods, name(object)).await.text;
                return Err(Error::Input(format!("{other} was not ready within {limit:?}: {why}")));
            }
            sleep(POLL).await;
        }
    }
    Ok(())
}
