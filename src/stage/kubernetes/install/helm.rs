//! The user's own helm, 3 or 4, held to the run's context and namespace.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use serde_json::json;

use super::images::Images;
use super::release::Planned;
use crate::error::{Error, Result};
use crate::host::{self, PrivateFolder, Said};
use crate::scenario::{Release, helm_program};
use crate::stage::kubernetes::api::access::Connection;
use crate::stage::kubernetes::api::call::{POLL, call};
use crate::stage::kubernetes::api::pods;

/// Helm's own default, for each hook.
const HOOKS: Duration = Duration::from_secs(300);
const HOOKS_OF_DELETION: Duration = Duration::from_secs(60);
const PLUGIN: &str = "draingauge-images";

pub struct Helm {
    folder: PrivateFolder,
    /// A pod's own account has none.
    kubeconfig: Option<PathBuf>,
    namespace: String,
    pods: Api<Pod>,
}

impl Helm {
    pub fn new(connection: &Connection, namespace: &str) -> Result<Self> {
        let (folder, pods) = (PrivateFolder::new()?, Api::namespaced(connection.client.clone(), namespace));
        Ok(Self { kubeconfig: connection.pin(namespace, &folder)?, folder, namespace: namespace.into(), pods })
    }

    pub async fn is_version_3() -> Result<bool> {
        Ok(ask(&["version", "--short"]).await?.starts_with("v3."))
    }

    pub async fn install(&self, planned: &Planned, images: &Images) -> Result<Said> {
        let mut command = self.rendering("install", &planned.release, planned, images).await?;
        command.args(planned.shares_definitions.then_some("--skip-crds"));
        self.change(command, None).await
    }

    /// `release` has all of its values, so none is carried over from the last revision.
    pub async fn upgrade(
        &self,
        release: &Release,
        planned: &Planned,
        images: &Images,
        limit: Option<Duration>,
    ) -> Result<Said> {
        let mut command = self.rendering("upgrade", release, planned, images).await?;
        command.arg("--reset-values");
        self.change(command, limit).await
    }

    pub async fn rollback(&self, name: &str, limit: Option<Duration>) -> Result<Said> {
        let mut command = helm_program();
        command.args(["rollback", name]);
        self.change(command, limit).await
    }

    pub async fn uninstall(&self, name: &str) -> Result<Said> {
        let mut command = helm_program();
        command.args(["uninstall", name, "--ignore-not-found"]);
        self.run(command, HOOKS_OF_DELETION).await
    }

    async fn rendering(&self, verb: &str, release: &Release, planned: &Planned, images: &Images) -> Result<Command> {
        let mut command = release.command(verb, &self.folder)?;
        if !planned.adapts_images {
            return Ok(command);
        }
        let program =
            std::env::current_exe().map_err(|error| Error::Harness(format!("cannot find myself: {error}")))?;
        if Self::is_version_3().await? {
            command.arg("--post-renderer").arg(program);
        } else {
            // Helm 4 takes only a plugin. The user's own stay on its path, since one may fetch the chart.
            let plugin = json!({
                "apiVersion": "v1", "type": "postrenderer/v1", "name": PLUGIN, "version": "1.0.0",
                "runtime": "subprocess", "runtimeConfig": {"platformCommand": [{"command": program.to_string_lossy()}]},
            });
            self.folder.write("plugins/images/plugin.yaml", plugin.to_string())?;
            let mut folders = OsString::from(self.folder.path().join("plugins"));
            folders.push(format!(":{}", ask(&["env", "HELM_PLUGINS"]).await?.trim()));
            command.env("HELM_PLUGINS", folders).args(["--post-renderer", PLUGIN]);
        }
        let words = ["post-render", &images.own].into_iter().chain(images.loaded.iter().map(String::as_str));
        command.args(words.map(|word| format!("--post-renderer-args={word}")));
        Ok(command)
    }

    /// Helm would wait out its whole timeout for a hook whose image cannot be pulled.
    async fn change(&self, command: Command, limit: Option<Duration>) -> Result<Said> {
        tokio::select! {
            said = self.run(command, limit.unwrap_or(HOOKS)) => said,
            why = self.unpullable() => Ok(Err(why)),
        }
    }

    async fn run(&self, mut command: Command, limit: Duration) -> Result<Said> {
        command.args(["--namespace", &self.namespace, &format!("--timeout={}ms", limit.as_millis())]);
        command.envs(self.kubeconfig.iter().map(|file| ("KUBECONFIG", file)));
        host::run(command).await
    }

    async fn unpullable(&self) -> String {
        loop {
            tokio::time::sleep(10 * POLL).await;
            for pod in call("", self.pods.list(&ListParams::default())).await.into_iter().flatten() {
                let stuck = pods::statuses(&pod).find(|status| {
                    let reason = status.state.as_ref().and_then(|state| state.waiting.as_ref()?.reason.as_deref());
                    matches!(reason, Some("ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName"))
                });
                if let Some(status) = stuck {
                    return format!(
                        "the image {} cannot be pulled for the pod {}. Check its name, or on kind list it under \
                         `images` (--image)",
                        status.image,
                        pod.name_any()
                    );
                }
            }
        }
    }
}

async fn ask(arguments: &[&str]) -> Result<String> {
    let mut command = helm_program();
    command.args(arguments);
    host::run(command).await?.map_err(|said| Error::Harness(format!("`helm {}` failed: {said}", arguments[0])))
}
