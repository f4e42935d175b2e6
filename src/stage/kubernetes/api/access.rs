//! Finding the cluster, and making sure that it may be disturbed.

use std::path::PathBuf;
use std::time::Duration;

use http::header::{HeaderValue, USER_AGENT};
use k8s_openapi::api::core::v1::Node;
use kube::api::ListParams;
use kube::config::Kubeconfig;
use kube::{Api, Client};

use super::call::call;
use super::kubeconfig::{Context, HOW_TO_START};
use super::names::MANAGER;
use crate::error::{Error, Result, root_cause};
use crate::host::PrivateFolder;

#[derive(Debug, Clone, Default)]
pub struct Access {
    pub context: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    pub allow_context: Option<String>,
    pub allow_cluster_objects: bool,
}

#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    pub context: String,
    pub version: String,
    minor: u32,
    /// Empty if the user may not list them.
    pub nodes: Vec<Node>,
    kubeconfig: Option<Kubeconfig>,
}

impl Connection {
    pub async fn open(access: &Access) -> Result<Self> {
        let Context { name: context, mut config, alone: kubeconfig } =
            Context::find(access.kubeconfig.as_deref(), access.context.as_deref())?;
        // The API server names the manager of each field that we write after this.
        config.headers.push((USER_AGENT, HeaderValue::from_static(MANAGER)));
        // Its retries would hide a refused eviction.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(4));
        let proxy = config.proxy_url.as_ref().and_then(|proxy| Some(format!(" through the proxy {}", proxy.host()?)));
        let server = format!("{}{}", config.cluster_url, proxy.unwrap_or_default());
        let client = Client::try_from(config)
            .map_err(|error| Error::Input(format!("cannot use the context {context}: {}", root_cause(&error))))?;
        let version =
            call(format!("reach the cluster of the context {context} at {server}"), client.apiserver_version())
                .await
                .map_err(|failure| match failure.status {
                Some(_) => Error::Harness(format!("{failure}. Check the context's credentials")),
                None => Error::Harness(format!("{failure}. Is it running? {HOW_TO_START}")),
            })?;
        let nodes = match call("list the nodes", Api::<Node>::all(client.clone()).list(&ListParams::default())).await {
            Err(failure) if failure.is(403) => Vec::new(),
            listed => listed?.items,
        };
        let minor = version.minor.trim_end_matches('+').parse().unwrap_or(0);
        Ok(Self { client, context, version: version.git_version, minor, nodes, kubeconfig })
    }

    /// A context can have any name, but only kind gives its nodes these provider ids.
    pub fn is_kind(&self) -> bool {
        !self.nodes.is_empty() && self.nodes.iter().all(|node| kind_engine(node).is_some())
    }

    pub fn check_consent(&self, access: &Access) -> Result<()> {
        if self.is_kind() || access.allow_context.as_ref() == Some(&self.context) {
            return Ok(());
        }
        let why = if self.nodes.is_empty() { "its nodes cannot be listed" } else { "its nodes are not kind's" };
        Err(Error::Input(format!(
            "the context {0} is not verifiably a kind cluster ({why}), and a run stops pods. \
             If that is what you want, add --allow-context {0}",
            self.context
        )))
    }

    pub fn has_sleep_action(&self) -> bool {
        self.minor >= 30
    }

    /// Writes a kubeconfig that knows this context and no other. It is a file with a name, because kubectl locks and
    /// rewrites it to store a refreshed token. A pod's own account needs none.
    pub fn pin(&self, namespace: &str, folder: &PrivateFolder) -> Result<Option<PathBuf>> {
        let Some(mut pinned) = self.kubeconfig.clone() else { return Ok(None) };
        for context in pinned.contexts.iter_mut().filter_map(|named| named.context.as_mut()) {
            context.namespace = Some(namespace.into());
        }
        folder.write("kubeconfig", serde_json::json!(pinned).to_string()).map(Some)
    }
}

/// The container engine that runs a kind node, from an id such as `kind://docker/CLUSTER/NODE`.
pub fn kind_engine(node: &Node) -> Option<&str> {
    node.spec.as_ref()?.provider_id.as_ref()?.strip_prefix("kind://")?.split('/').next()
}
