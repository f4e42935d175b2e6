//! Finding a context, as kubectl does.

use std::path::{Path, PathBuf};

use base64::Engine;
use kube::Config;
use kube::config::{Cluster, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::proxy;
use crate::error::{Error, Result, root_cause};
use crate::objects::listed;

pub const HOW_TO_START: &str = "Start one with `kind create cluster`, or try the program with no cluster: \
                                draingauge check -- COMMAND";

pub struct Context {
    pub name: String,
    pub config: Config,
    /// A kubeconfig that knows this context and no other. A pod's own account has none.
    pub alone: Option<Kubeconfig>,
}

impl Context {
    /// `file` and `wanted` are what the flags name.
    pub fn find(file: Option<&Path>, wanted: Option<&str>) -> Result<Self> {
        let kubeconfig = match file {
            Some(file) => read(file).map_err(Error::Input)?,
            None => merged(&default_files()).map_err(Error::Harness)?,
        };
        let known: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
        let choices = listed(&known);
        let name = match wanted.filter(|name| !name.is_empty()).or(kubeconfig.current_context.as_deref()) {
            Some(name) if known.contains(&name) => name.to_owned(),
            Some(name) => return Err(Error::Input(format!("the kubeconfig has no context {name}. It has: {choices}"))),
            None if known.is_empty() => {
                let none = format!("there is no cluster: no kubeconfig with a context was found. {HOW_TO_START}");
                let config = Config::incluster().ok().filter(|_| file.is_none()).ok_or(Error::Harness(none))?;
                return Ok(Self { name: "in-cluster".into(), config: with_proxy(config, None)?, alone: None });
            }
            None => return Err(Error::Input(format!("no context is current. Choose one with --context: {choices}"))),
        };
        let alone = only(kubeconfig, &name);
        let config = configure(&alone).map_err(|why| Error::Input(format!("cannot use the context {name}: {why}")))?;
        Ok(Self { name, config, alone: Some(alone) })
    }
}

fn default_files() -> Vec<PathBuf> {
    match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    }
}

/// The first file to set a thing wins, and one that does not exist is passed over.
fn merged(files: &[PathBuf]) -> Result<Kubeconfig, String> {
    files.iter().filter(|file| !matches!(file.try_exists(), Ok(false))).try_fold(
        Kubeconfig::default(),
        |merged, file| {
            merged
                .merge(read(file)?)
                .map_err(|error| format!("cannot merge the kubeconfig {}: {error}", file.display()))
        },
    )
}

fn read(file: &Path) -> Result<Kubeconfig, String> {
    let mut kubeconfig = Kubeconfig::read_from(file).map_err(|error| {
        // A parser's message quotes the lines around its error, and a kubeconfig holds keys.
        let why = root_cause(&error);
        format!("cannot read the kubeconfig {}: {}", file.display(), why.lines().next().unwrap_or_default())
    })?;
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(kubeconfig)
}

fn only(mut kubeconfig: Kubeconfig, name: &str) -> Kubeconfig {
    kubeconfig.contexts.retain(|context| context.name == name);
    let context = kubeconfig.contexts.first().and_then(|named| named.context.clone()).unwrap_or_default();
    kubeconfig.clusters.retain(|cluster| cluster.name == context.cluster);
    kubeconfig.auth_infos.retain(|user| Some(&user.name) == context.user.as_ref());
    Kubeconfig { current_context: Some(name.into()), ..kubeconfig }
}

/// `Config::from_custom_kubeconfig` would do, but that it fails on a NO_PROXY that kubectl takes.
fn configure(alone: &Kubeconfig) -> Result<Config, Box<dyn std::error::Error>> {
    let cluster = alone.clusters.first().and_then(|named| named.cluster.as_ref());
    let cluster = cluster.ok_or("the kubeconfig does not have its cluster")?;
    let mut config = Config::new(cluster.server.as_ref().ok_or("its cluster has no server")?.parse()?);
    let namespace = alone.contexts.first().and_then(|named| named.context.as_ref()?.namespace.clone());
    config.default_namespace = namespace.filter(|name| !name.is_empty()).unwrap_or(config.default_namespace);
    config.root_cert = authorities(cluster).map_err(|error| format!("its certificate authority: {error}"))?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name = cluster.tls_server_name.clone();
    config.auth_info = alone.auth_infos.first().and_then(|named| named.auth_info.clone()).unwrap_or_default();
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(cluster.try_into()?);
    }
    Ok(with_proxy(config, cluster.proxy_url.as_deref())?)
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>, Box<dyn std::error::Error>> {
    let given = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
    let pem = match (given(&cluster.certificate_authority_data), given(&cluster.certificate_authority)) {
        (Some(data), _) => base64::engine::general_purpose::STANDARD.decode(data.replace(['\r', '\n'], ""))?,
        (None, Some(file)) => std::fs::read(&file).map_err(|error| format!("{file}: {error}"))?,
        (None, None) => return Ok(None),
    };
    Ok(Some(CertificateDer::pem_slice_iter(&pem).map(|der| der.map(|der| der.to_vec())).collect::<Result<_, _>>()?))
}

fn with_proxy(mut config: Config, named: Option<&str>) -> Result<Config> {
    config.proxy_url = proxy::choose(&config.cluster_url, named, |name| std::env::var(name).ok())?;
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY: &str =
        "{apiVersion: v1, kind: Config, current-context: '', contexts: null, clusters: null, users: null}";
    const TWO: &str = "
current-context: shop
contexts: [{name: shop, context: {cluster: near, user: me, namespace: sales}}, {name: other, context: {cluster: far}}]
clusters: [{name: far, cluster: {server: 'https://far.test'}}, {name: near, cluster: {server: 'https://127.0.0.1:6443'}}]
users: [{name: you, user: {username: you}}, {name: me, user: {username: me}}]";

    fn merge(files: &[Option<&str>]) -> Result<Kubeconfig, String> {
        let folder = tempfile::tempdir().unwrap();
        let write = |(text, number): (&Option<&str>, u8)| {
            let path = folder.path().join(number.to_string());
            text.inspect(|text| std::fs::write(&path, text).unwrap());
            path
        };
        merged(&files.iter().zip(0..).map(write).collect::<Vec<_>>())
    }

    #[test]
    fn a_missing_file_or_an_empty_current_context_gives_way_to_the_next_file() {
        for first in [None, Some(""), Some(EMPTY)] {
            assert_eq!(merge(&[first, Some(TWO)]).unwrap().current_context.unwrap(), "shop");
        }
        assert_eq!(merge(&[Some("current-context: other"), Some(TWO)]).unwrap().current_context.unwrap(), "other");
    }

    #[test]
    fn a_file_that_does_not_parse_is_named_and_not_quoted() {
        let error = merge(&[Some("users: [{name: me, user: {token: hunter2}}\n"), Some(TWO)]).unwrap_err();
        assert!(error.starts_with("cannot read the kubeconfig") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn a_context_brings_its_own_server_user_and_namespace() {
        let config = configure(&only(merge(&[Some(TWO)]).unwrap(), "shop")).unwrap();
        assert_eq!(config.cluster_url, "https://127.0.0.1:6443/");
        assert_eq!((config.default_namespace.as_str(), config.auth_info.username.as_deref()), ("sales", Some("me")));
    }
}
