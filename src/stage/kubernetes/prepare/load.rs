//! Putting this binary's image into kind's nodes.

use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::OnceCell;

use crate::agent::image::Image;
use crate::error::{Error, Result};
use crate::stage::kubernetes::api::access::kind_engine;

const DEADLINE: Duration = Duration::from_secs(180);

/// Gives the image's name.
pub async fn into_kind(nodes: &[Node], announce: impl Fn(&str)) -> Result<String> {
    let packed = tokio::task::spawn_blocking(Image::of_this_binary).await;
    let image = packed.map_err(|error| Error::Harness(error.to_string()))??;
    let archive = OnceCell::new();
    let load = async |node: &Node| {
        let listed = ctr(node, &["list", "--quiet", &format!("name=={}", image.name)], &[]).await?;
        if listed.stdout.trim_ascii().is_empty() {
            let archive = archive.get_or_try_init(async || {
                announce(&format!("Loading {} into kind", image.name));
                image.archive()
            });
            ctr(node, &["import", "-"], archive.await?).await?;
        }
        io::Result::Ok(())
    };
    let loaded = tokio::time::timeout(DEADLINE, try_join_all(nodes.iter().map(load))).await;
    loaded.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
        Error::Harness(format!(
            "cannot load the agent's image into kind: {error}. Run this where the cluster's container engine is \
             (check DOCKER_HOST), or load the archive from `draingauge image` yourself and name it in agent.image"
        ))
    })?;
    Ok(image.name)
}

/// As `kind load` does, but with no need of kind itself.
async fn ctr(node: &Node, arguments: &[&str], input: &[u8]) -> io::Result<Output> {
    // The cluster names the engine, and must not get to name any other program.
    let engine = ["podman", "nerdctl"].into_iter().find(|engine| kind_engine(node) == Some(engine)).unwrap_or("docker");
    let mut child = Command::new(engine)
        .args(["exec", "-i", &node.name_any(), "ctr", "--namespace=k8s.io", "images"])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| io::Error::other(format!("`{engine}` cannot be run ({error})")))?;
    let stdin = child.stdin.take();
    // If the write fails, the command's own message says why.
    let write = async move { stdin?.write_all(input).await.ok() };
    let output = tokio::join!(write, child.wait_with_output()).1?;
    if output.status.success() {
        return Ok(output);
    }
    Err(io::Error::other(format!("`{engine} exec` said: {}", String::from_utf8_lossy(&output.stderr).trim())))
}
