//! Putting images into kind's nodes, as `kind load` does but with no need of kind itself.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use tokio::sync::OnceCell;

use super::images::{Images, OWN, full_name};
use crate::agent::image::Image;
use crate::error::{Error, Result};
use crate::host::{self, PrivateFolder};
use crate::scenario::{Cluster, Installer, Scenario};
use crate::stage::kubernetes::api::access::{Connection, kind_engine};

const DEADLINE: Duration = Duration::from_secs(600);
const CTR: [&str; 3] = ["ctr", "--namespace=k8s.io", "images"];
/// The agent's image that was published with this binary, if it is a release.
const PUBLISHED: Option<&str> = option_env!("DRAINGAUGE_PUBLISHED_IMAGE");

/// Missing if this binary is to be packed and loaded.
pub fn agent_image(scenario: &Scenario, connection: &Connection) -> Option<String> {
    let can_load = connection.is_kind() && cfg!(target_os = "linux");
    scenario.agent.image.clone().or(PUBLISHED.filter(|_| !can_load).map(Into::into))
}

/// Loads the agent's image and the target's, as far as they are not to be pulled.
pub async fn load(
    scenario: &Scenario,
    target: &Cluster,
    connection: &Connection,
    announce: impl Fn(&str),
) -> Result<Images> {
    let (nodes, mut images) = (&connection.nodes[..], Images::default());
    let bare = target.installer.iter().filter_map(|installer| match installer {
        Installer::Image(image) => Some(&image.name).filter(|name| *name != OWN),
        Installer::Manifests { .. } | Installer::Helm(_) => None,
    });
    let all = async {
        for name in target.images.iter().chain(bare).filter(|_| connection.is_kind()) {
            match from_engine(nodes, name, &announce).await? {
                Ok(()) => images.loaded.push(name.clone()),
                Err(said) if target.images.contains(name) => {
                    return Err(Error::Input(format!("cannot load {name} into kind: {said}. Build or pull it first")));
                }
                Err(_) => announce(&format!("The local engine has no {name}, so the nodes will pull it")),
            }
        }
        match agent_image(scenario, connection) {
            Some(image) => Ok(image),
            None => this_binary(nodes, &announce).await,
        }
    };
    let late = || Error::Harness(format!("the images were not loaded within {DEADLINE:?}. Check the container engine"));
    let own = tokio::time::timeout(DEADLINE, all).await.map_err(|_| late())??;
    Ok(Images { own, ..images })
}

async fn this_binary(nodes: &[Node], announce: &impl Fn(&str)) -> Result<String> {
    let packed = tokio::task::spawn_blocking(Image::of_this_binary).await;
    let image = packed.map_err(|error| Error::Harness(error.to_string()))??;
    let save = async |folder: &PrivateFolder| {
        announce(&format!("Loading {} into kind", image.name));
        folder.write("image.tar", image.archive().map_err(|error| Error::Harness(error.to_string()))?)
    };
    // Its tag names its content.
    spread(nodes, |listing| digest(listing, &image.name).is_some(), save).await.map_err(|error| {
        Error::Harness(format!(
            "cannot load the agent's image into kind: {error}. Run this where the cluster's container engine is \
             (check DOCKER_HOST), or load the archive from `draingauge image` yourself and name it in agent.image"
        ))
    })?;
    Ok(image.name)
}

/// Gives the engine's own words if it has no such image.
async fn from_engine(nodes: &[Node], name: &str, announce: &impl Fn(&str)) -> Result<Result<(), String>> {
    let id = match host::run(engine(&nodes[0], &["image", "inspect", "--format={{.Id}}", name])).await? {
        Ok(id) => format!("sha256:{}", id.trim().trim_start_matches("sha256:")),
        Err(said) => return Ok(Err(said)),
    };
    let save = async |folder: &PrivateFolder| {
        announce(&format!("Loading {name} into kind"));
        let (archive, mut save) = (folder.path().join("image.tar"), engine(&nodes[0], &["save", name, "--output"]));
        save.arg(&archive);
        host::run(save).await?.map(|_| archive).map_err(Error::Harness)
    };
    let spread = spread(nodes, |listing| holds(listing, name, &id), save).await;
    spread.map(Ok).map_err(|error| Error::Harness(format!("cannot load {name} into kind: {error}")))
}

/// Imports an archive wherever a node's listing lacks the image. It is saved at most once.
async fn spread(
    nodes: &[Node],
    is_there: impl Fn(&str) -> bool,
    save: impl AsyncFn(&PrivateFolder) -> Result<PathBuf>,
) -> Result<()> {
    let (folder, archive) = (PrivateFolder::new()?, OnceCell::new());
    let load = async |node: &Node| {
        if !is_there(&inside(node, &[&CTR[..], &["list"]].concat(), Stdio::null()).await?) {
            import(node, archive.get_or_try_init(|| save(&folder)).await?).await?;
        }
        Ok::<_, Error>(())
    };
    try_join_all(nodes.iter().map(load)).await.map(drop)
}

async fn import(node: &Node, archive: &Path) -> Result<()> {
    let config = inside(node, &["containerd", "config", "dump"], Stdio::null()).await?;
    let import = ["import", "--snapshotter", snapshotter(&config), "-"];
    let archive = std::fs::File::open(archive).map_err(|error| Error::Harness(error.to_string()))?;
    inside(node, &[&CTR[..], &import].concat(), archive.into()).await.map(drop)
}

async fn inside(node: &Node, words: &[&str], input: Stdio) -> Result<String> {
    let mut command = engine(node, &["exec", "-i", &node.name_any()]);
    command.args(words);
    host::run_with_input(command, input).await?.map_err(Error::Harness)
}

/// The cluster names the engine, and must not get to name any other program.
fn engine(node: &Node, arguments: &[&str]) -> Command {
    let named = ["podman", "nerdctl"].into_iter().find(|engine| kind_engine(node) == Some(engine));
    let mut command = Command::new(named.unwrap_or("docker"));
    command.args(arguments);
    command
}

/// The one that the kubelet's images are unpacked with. containerd 1 and 2 keep it in different tables.
fn snapshotter(config: &str) -> &str {
    let is_the_kubelets = |table: &&str| {
        let title = table.lines().next().unwrap_or_default().replace(['"', '\''], "");
        ["io.containerd.grpc.v1.cri.containerd]", "io.containerd.cri.v1.images]"].iter().any(|it| title.ends_with(it))
    };
    let mut lines = config.split("[plugins.").filter(is_the_kubelets).flat_map(str::lines);
    let named = lines.find_map(|line| line.trim().strip_prefix("snapshotter = "));
    named.map_or("overlayfs", |name| name.trim_matches(['"', '\'']))
}

fn digest<'a>(listing: &'a str, name: &str) -> Option<&'a str> {
    listing.lines().find(|line| line.split(' ').next() == Some(name))?.split_whitespace().nth(2)
}

/// A tag may have been built again since it was loaded. An engine's id is the digest of the image, or else of its
/// config, under which the node lists it too.
fn holds(listing: &str, name: &str, id: &str) -> bool {
    digest(listing, &full_name(name)).is_some_and(|loaded| loaded == id || Some(loaded) == digest(listing, id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_that_was_built_again_is_loaded_again() {
        let listing = "docker.io/library/web:1 type sha256:m1 1 MiB\nsha256:old type sha256:m1 1 MiB\n\
                       sha256:other type sha256:m2 1 MiB";
        assert!(holds(listing, "web:1", "sha256:old") && holds(listing, "web:1", "sha256:m1"));
        assert!(!holds(listing, "web:1", "sha256:new") && !holds(listing, "web:1", "sha256:other"));
        assert!(!holds(listing, "web:2", "sha256:old"));
    }

    #[test]
    fn the_snapshotter_is_the_kubelets_in_either_version_of_containerd() {
        let first = "[plugins.\"io.containerd.grpc.v1.cri\".containerd]\n  snapshotter = \"fuse-overlayfs\"";
        let second = "[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]\n  snapshotter = ''\n\
                      [plugins.'io.containerd.cri.v1.images']\n  snapshotter = 'native'";
        assert_eq!([first, second].map(snapshotter), ["fuse-overlayfs", "native"]);
    }
}
