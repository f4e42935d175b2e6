//! Bringing the target to rest with the scenario's patch, preStop hook and grace period, before anything is measured.

use std::time::Duration;

use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;
use kube::api::ListParams;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::agents;
use crate::error::{Error, Result};
use crate::model::Bounds;
use crate::objects::{name, text};
use crate::scenario::Cluster;
use crate::stage::kubernetes::api::call::{POLL, call};
use crate::stage::kubernetes::api::pods;
use crate::stage::kubernetes::install::helm::Helm;
use crate::stage::kubernetes::install::{Installation, manifests};
use crate::stage::kubernetes::journal::Journal;
use crate::stage::kubernetes::target::Target;
use crate::stage::kubernetes::target::convert::WallClock;
use crate::stage::kubernetes::target::diagnose;
use crate::stage::kubernetes::target::watch::Watches;
use crate::stage::kubernetes::workload::autoscaler::Autoscaler;
use crate::stage::kubernetes::workload::{Hold, WorkloadApi, patches};

/// An autoscaler looks every 15 s.
const AUTOSCALING: Duration = Duration::from_secs(45);

/// Starts the agents' `job` on the way, and gives the Service as the API server has it.
pub async fn settle(target: &Target, wanted: &Cluster, journal: &mut Journal, job: Value) -> Result<Value> {
    let survey = &target.survey;
    let (client, object) = (&survey.connection.client, survey.object());
    let template = survey.overridden(object, wanted)?;
    let is_applied = install(target, wanted, &template, journal).await?;
    if let Some(autoscaler) = survey.autoscaler().filter(|_| !is_applied) {
        await_autoscaler(&survey.workload, autoscaler).await?;
    }
    let service = match &survey.wiring.service {
        Some(name) => {
            let by_name = ListParams::default().fields(&format!("metadata.name={name}"));
            json!(call("read the Service", survey.namespaced::<Service>().list(&by_name)).await?.items.first())
        }
        None => Value::Null,
    };
    let _watches = Watches::start(survey, &service, &target.feed, WallClock { at_zero: Bounds::exactly(0) }).await?;

    // Until a new workload is resumed, it makes no pods at all.
    let is_paused = survey.owns_namespace && survey.workload.kind.hold(object) == Some(Hold::Paused);
    let needs_rollout = is_paused || (!is_applied && template != object["spec"]["template"]);
    if needs_rollout || wanted.patch.is_some() {
        roll_out(target, wanted, journal).await?;
    }
    journal.see_through(agents::create(client.clone(), survey.namespace.clone(), job)).await??;
    await_ready(target, false).await?;
    check_overrides(target, wanted).await?;
    if survey.owns_namespace {
        await_others(target).await?;
    }
    Ok(service)
}

/// Says whether the workload now has its autoscaler's replicas and, unless a patch is still to come, this `template`.
async fn install(target: &Target, wanted: &Cluster, template: &Value, journal: &mut Journal) -> Result<bool> {
    let survey = &target.survey;
    match &survey.installation {
        None => Ok(false),
        Some(Installation::Manifests(manifests, resources)) => {
            let mut manifests = manifests.clone();
            for (manifest, scaled) in manifests.iter_mut().zip(&survey.objects) {
                manifest.object = scaled.clone();
                if scaled == survey.object() && wanted.patch.is_none() {
                    manifest.object["spec"]["template"] = template.clone();
                }
                target.images.adapt(&mut manifest.object);
            }
            manifests::apply(&survey.connection.client, &survey.namespace, &manifests, resources).await.map(|()| true)
        }
        Some(Installation::Release(planned)) => {
            journal.expect_release(planned).await?;
            let said = Helm::new(&survey.connection, &survey.namespace)?.install(planned, &target.images).await?;
            said.map(|_| false).map_err(|said| Error::Input(format!("helm could not install the chart: {said}")))
        }
    }
}

async fn roll_out(target: &Target, wanted: &Cluster, journal: &mut Journal) -> Result<()> {
    let (survey, workload) = (&target.survey, &target.survey.workload);
    // A live workload that is in trouble already is not rolled on top of that.
    if !survey.owns_namespace {
        await_ready(target, false).await?;
    }
    if let Some(mut patch) = wanted.patch.clone() {
        target.images.adapt(&mut patch);
        journal.edit(workload, patch).await?;
    }
    let object = workload.get().await?;
    journal.edit(workload, patches::replace_template(survey.overridden(&object, wanted)?)).await?;
    // The survey has refused a live workload with a hold.
    let Some(hold) = workload.kind.hold(&object).filter(|_| survey.owns_namespace) else {
        return await_ready(target, true).await;
    };
    let (lift, restore) = patches::lift_and_restore(&object, hold);
    journal.edit(workload, lift).await?;
    await_ready(target, true).await?;
    journal.edit(workload, restore).await.map(drop)
}

async fn await_autoscaler(workload: &WorkloadApi, autoscaler: Autoscaler) -> Result<()> {
    let deadline = Instant::now() + AUTOSCALING;
    while !autoscaler.allows(workload.desired(&workload.get().await?)) {
        if Instant::now() > deadline {
            let Autoscaler { least, most } = autoscaler;
            return Err(Error::Input(format!(
                "the autoscaler of {workload} keeps {least} to {most} replicas, and has not scaled it to that within \
                 {AUTOSCALING:?}. See why with `kubectl describe hpa`"
            )));
        }
        sleep(5 * POLL).await;
    }
    Ok(())
}

/// A controller can set the template back, and an admission webhook can change what a pod gets from it.
async fn check_overrides(target: &Target, wanted: &Cluster) -> Result<()> {
    let survey = &target.survey;
    for pod in survey.workload.pods(survey.object()).await?.iter().filter(|pod| pods::is_ready(pod)) {
        let (container, has_sleep_action) = (&survey.wiring.hook_container, survey.connection.has_sleep_action());
        if let Some(setting) = patches::missing_override(&json!(pod.spec), wanted, container, has_sleep_action) {
            return Err(Error::Input(format!(
                "the pod {} does not have the {setting} under test. Something else sets it, such as an admission \
                 webhook or a controller that owns {}: pause that, or leave the {setting} out",
                pod.name_any(),
                survey.workload
            )));
        }
    }
    Ok(())
}

async fn await_ready(target: &Target, is_rolling: bool) -> Result<()> {
    let (survey, object) = (&target.survey, target.survey.object());
    let is_stopping = target.feed.view().terminating().next().is_some();
    let pods = survey.workload.desired(object);
    let limit = match (is_rolling || is_stopping, survey.workload.kind.starts_in_turn()) {
        (true, _) => target.allowance(object, pods, None),
        (false, true) => target.start_allowance(object) * pods.min(1000) as u32,
        (false, false) => target.start_allowance(object),
    };
    target.await_rest(&[], Instant::now() + limit, true).await.map_err(|trouble| {
        let (workload, text) = (&survey.workload, trouble.text);
        Error::Input(match trouble.is_final {
            true => format!("{workload} cannot start: {text}"),
            false => format!(
                "{workload} was not ready within {limit:?}: {text}. Check its log and its readiness probe; \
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
        let other = WorkloadApi::find(&survey.connection.client, &survey.namespace, &other).await?;
        let limit = target.start_allowance(object);
        let deadline = Instant::now() + limit;
        while !other.kind.is_rolled_out(&other.get().await?) {
            if Instant::now() > deadline {
                let why = diagnose::trouble(survey, &other.pods(object).await?, name(object)).await.text;
                return Err(Error::Input(format!("{other} was not ready within {limit:?}: {why}")));
            }
            sleep(POLL).await;
        }
    }
    Ok(())
}
