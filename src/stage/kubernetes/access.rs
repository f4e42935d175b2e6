//! Finding the cluster, and making sure that it may be disturbed.

use std::path::PathBuf;
use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use kube::api::ListParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};

use super::call::call;
use crate::error::{Error, Result, root_cause};

const HOW_TO_START: &str = "Start one with `kind create cluster`, or try the program with no cluster: \
                            draingauge check -- COMMAND";
const IN_CLUSTER: &str = "in-cluster";

#[derive(Debug, Clone, Default)]
pub struct Access {
    pub context: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    pub allow_context: Option<String>,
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
        let (mut config, context, kubeconfig) = configure(access).await?;
        // Its retries would hide a refused eviction.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(4));
        if matches!(config.cluster_url.host(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            config.proxy_url = None;
        }
        let server = config.cluster_url.to_string();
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

    /// A kubeconfig that knows this context and no other.
    pub fn pinned_kubeconfig(&self, namespace: &str) -> Option<Kubeconfig> {
        let mut pinned = self.kubeconfig.clone()?;
        pinned.contexts.retain(|context| context.name == self.context);
        let context = pinned.contexts.first_mut()?.context.as_mut()?;
        context.namespace = Some(namespace.into());
        pinned.clusters.retain(|cluster| cluster.name == context.cluster);
        pinned.auth_infos.retain(|user| Some(&user.name) == context.user.as_ref());
        pinned.current_context = Some(self.context.clone());
        Some(pinned)
    }
}

/// The container engine that runs a kind node, from an id such as `kind://docker/CLUSTER/NODE`.
pub fn kind_engine(node: &Node) -> Option<&str> {
    node.spec.as_ref()?.provider_id.as_ref()?.strip_prefix("kind://")?.split('/').next()
}

async fn configure(access: &Access) -> Result<(Config, String, Option<Kubeconfig>)> {
    let read = match &access.kubeconfig {
        Some(path) => Ok(Kubeconfig::read_from(path).map_err(|error| {
            Error::Input(format!("cannot read the kubeconfig {}: {}", path.display(), unreadable(&error)))
        })?),
        None => Kubeconfig::read(),
    };
    let kubeconfig = match read {
        Ok(kubeconfig) => kubeconfig,
        Err(error) => {
            return match Config::incluster() {
                Ok(config) if access.context.is_none() => Ok((config, IN_CLUSTER.into(), None)),
                _ => Err(Error::Harness(format!(
                    "there is no cluster: no kubeconfig could be read ({}). {HOW_TO_START}",
                    unreadable(&error)
                ))),
            };
        }
    };
    let known: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let choices = if known.is_empty() { "none".into() } else { known.join(", ") };
    let context = match access.context.as_ref().or(kubeconfig.current_context.as_ref()).filter(|name| !name.is_empty())
    {
        Some(name) if known.contains(&name.as_str()) => name.clone(),
        Some(name) => return Err(Error::Input(format!("the kubeconfig has no context {name}. It has: {choices}"))),
        None if known.is_empty() => {
            return Err(Error::Harness(format!("there is no cluster: the kubeconfig has no context. {HOW_TO_START}")));
        }
        None => return Err(Error::Input(format!("no context is current. Choose one with --context: {choices}"))),
    };
    let options = KubeConfigOptions { context: Some(context.clone()), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig.clone(), &options)
        .await
        .map_err(|error| Error::Input(format!("cannot use the context {context}: {error}")))?;
    Ok((config, context, Some(kubeconfig)))
}

/// A parser's message quotes the lines around its error, and a kubeconfig holds keys.
fn unreadable(error: &kube::config::KubeconfigError) -> String {
    root_cause(error).lines().next().unwrap_or_default().to_owned()
}
