//! What a chart and its upgrades would do on this cluster, found out before Helm changes anything.

use serde_json::Value;

use super::helm::Helm;
use super::images::Images;
use super::outside::{self, Outside};
use crate::error::{Error, Result};
use crate::objects::listed;
use crate::scenario::{Action, Cluster, Manifest, Release, Scenario};
use crate::stage::kubernetes::api::access::{Access, Connection};
use crate::stage::kubernetes::api::call::{call, found};
use crate::stage::kubernetes::api::kinds::{self, Known};

pub struct Planned {
    pub release: Release,
    /// The cluster-scoped objects that it will make.
    pub outside: Vec<Outside>,
    /// Whether the cluster has the chart's definitions already. They are then left as they are.
    pub shares_definitions: bool,
    /// Whether its images need a post-renderer, as they do if a loaded one would be pulled.
    pub adapts_images: bool,
}

impl Planned {
    /// With what the install leaves running.
    pub async fn of(
        release: &Release,
        scenario: &Scenario,
        target: &Cluster,
        connection: &Connection,
        namespace: &str,
    ) -> Result<(Self, Vec<Manifest>)> {
        let kinds = kinds::read(&connection.client, None).await?;
        let flags = capabilities(connection, &kinds, namespace);
        let mut releases = vec![release.clone()];
        for step in &scenario.steps {
            if let Action::Upgrade(upgrade) = &step.action
                && !releases[1..].contains(&upgrade.of(release))
            {
                releases.push(upgrade.of(release));
            }
        }
        let mut renders = Vec::new();
        for (index, release) in releases.into_iter().enumerate() {
            let (flag, holder) = if index == 0 { ("--include-crds", "chart") } else { ("--is-upgrade", "upgrade") };
            let flags = [&flags[..], &[flag.into()]].concat();
            let rendering = tokio::task::spawn_blocking(move || release.render(&flags)).await;
            let manifests = rendering.map_err(|error| Error::Harness(error.to_string()))??;
            check_workload(target, &manifests, holder)?;
            renders.push(manifests);
        }
        let is_run = |it: &&Manifest| it.hook().is_none_or(|events| events.split(',').any(|it| !it.contains("test")));
        let made: Vec<_> = renders.iter().flatten().filter(is_run).collect();
        let (outside, shares_definitions) = new_ones(outside::among(&made, &kinds, namespace)?, connection).await?;
        let adapts_images = needs_post_renderer(&made, target).await?;
        let running = renders.swap_remove(0).into_iter().filter(|it| it.hook().is_none()).collect();
        Ok((Self { release: release.clone(), outside, shares_definitions, adapts_images }, running))
    }

    pub fn check_consent(&self, connection: &Connection, access: &Access) -> Result<()> {
        if self.outside.is_empty() || connection.is_kind() || access.allow_cluster_objects {
            return Ok(());
        }
        Err(Error::Input(format!(
            "the chart makes objects that affect the whole cluster: {}. They would be deleted at the end. \
             If that is what you want, add --allow-cluster-objects; or turn them off in the values",
            listed(self.outside.iter().map(ToString::to_string))
        )))
    }
}

/// What an install would tell the chart of the cluster.
fn capabilities(connection: &Connection, kinds: &[Known], namespace: &str) -> Vec<String> {
    let versions =
        kinds.iter().map(|it| format!("--api-versions={0},{0}/{1}", it.resource.api_version, it.resource.kind));
    versions.chain([format!("--namespace={namespace}"), format!("--kube-version={}", connection.version)]).collect()
}

fn check_workload(target: &Cluster, manifests: &[Manifest], holder: &str) -> Result<()> {
    let running = || manifests.iter().filter(|it| it.hook().is_none());
    if target.workload.among(&running().map(|it| it.object.clone()).collect::<Vec<Value>>()).is_some() {
        return Ok(());
    }
    let held = listed(running().filter_map(Manifest::workload).map(|workload| workload.to_string()));
    Err(Error::Input(format!("the {holder} holds no {}. Its workloads: {held}", target.workload)))
}

/// Helm would delete a hook's namesake, and may write over a definition. Says too whether the definitions are there.
async fn new_ones(outside: Vec<Outside>, connection: &Connection) -> Result<(Vec<Outside>, bool)> {
    let (mut new, mut there) = (Vec::new(), Vec::new());
    for object in outside {
        let api = object.api(&connection.client);
        match found(call(format!("look for the {object}"), api.get(&object.name)).await)? {
            Some(_) => there.push(object),
            None => new.push(object),
        }
    }
    let lacks_definitions = new.iter().any(Outside::is_definition);
    match there.iter().find(|object| lacks_definitions || !object.is_definition()) {
        None => Ok((new, !there.is_empty())),
        Some(object) => Err(Error::Input(format!(
            "the chart makes the {object}, which the cluster has already and a run must not replace. {}",
            match object.is_definition() {
                true => "Install the chart's other definitions too, or use a new cluster (--kind)",
                false =>
                    "Give the release another name (`release`), turn that off in the values, or use a new \
                          cluster (--kind). If a killed run left it, use `draingauge cleanup`",
            }
        ))),
    }
}

async fn needs_post_renderer(made: &[&Manifest], target: &Cluster) -> Result<bool> {
    let images = Images { own: String::new(), loaded: target.images.clone() };
    let pulling: Vec<_> = made.iter().filter(|it| images.adapt(&mut it.object.clone())).collect();
    match pulling.iter().find(|it| it.hook().is_some()) {
        Some(hook) if Helm::is_version_3().await? => Err(Error::Input(format!(
            "the hook {} {} would pull an image that is only loaded, and Helm 3 lets nothing change a hook. \
             Set its imagePullPolicy to IfNotPresent in the values, use a tag other than latest, or use Helm 4",
            hook.kind(),
            hook.name()
        ))),
        _ => Ok(!pulling.is_empty()),
    }
}
