//! What makes the workload, in a namespace of the run's own: manifests, a Helm release or a bare image.

use std::path::Path;

use serde_json::{Value, json};

use super::helm::Release;
use super::image::Image;
use super::names::Port;
use crate::error::Result;
use crate::model::suggest::either;
use crate::model::{Workload, WorkloadKind};
use crate::scenario::confine::confine;
use crate::scenario::fields::{Fields, flag, parsed};
use crate::scenario::files::{Files, absolute};
use crate::scenario::manifest::{Manifest, keep_installed, read_manifest_path};
use crate::scenario::store::Store;
use crate::scenario::yaml::{Node, Read};

const KEYS: [&str; 3] = ["manifests", "helm", "image"];

#[derive(Debug, Clone, PartialEq)]
pub enum Installer {
    Manifests {
        manifests: Vec<Manifest>,
        /// A chart's hooks that an install would not run, as `Job migrate (pre-upgrade)`.
        left_out: Vec<String>,
    },
    Helm(Release),
    Image(Image),
}

impl Installer {
    pub(super) fn read(fields: Fields, files: &Files) -> Read<Option<Self>> {
        fields.at_most_one(&KEYS)?;
        if let Some(key) = KEYS.into_iter().find(|key| fields.get(key).is_some()) {
            let subject = if key == "manifests" { "manifests get".into() } else { format!("`{key}` gets") };
            let why = format!("is for a workload that already runs; {subject} a namespace of the run's own");
            fields.refuse(&["namespace"], &why)?;
        }
        if let Some(node) = fields.get("manifests") {
            return manifests(node, fields, files).map(Some);
        }
        fields.refuse(&["ignoreNamespace"], "is for `manifests`, and there are none")?;
        if let Some(node) = fields.get("helm") {
            return Ok(Some(Self::Helm(Release::read(node, files)?)));
        }
        fields.read("image", |node| match fields.read("port", |port| parsed(port, str::parse))? {
            Some(Port::Number(port)) => Ok(Self::Image(Image::read(node, port, files)?)),
            Some(Port::Name(_)) | None => {
                Err(node.mistake("say which port the image listens on, as `port: 8080` (--port 8080)"))
            }
        })
    }

    /// The keys that it has in `target`.
    pub(super) fn write(&self, store: &mut Store) -> Value {
        match self {
            Self::Manifests { manifests, left_out: _ } => {
                manifests.iter().for_each(|manifest| store.secrets.object(&manifest.object));
                let file = |it: &Manifest| it.source.file.as_deref().map_or_else(|| "-".into(), absolute);
                let mut files: Vec<_> = manifests.iter().map(file).collect();
                files.dedup();
                let drops_namespace = manifests.iter().any(Manifest::named_a_namespace).then_some(true);
                json!({"manifests": files, "ignoreNamespace": drops_namespace})
            }
            Self::Helm(release) => json!({"helm": release.write(store)}),
            Self::Image(image) => json!({"image": image.write(store)}),
        }
    }

    /// What it leaves running. For a chart this runs helm, but needs no cluster.
    pub fn manifests(&self) -> Result<Vec<Manifest>> {
        Ok(match self {
            Self::Manifests { manifests, .. } => manifests.clone(),
            Self::Helm(release) => release.render(&[])?.into_iter().filter(|it| it.hook().is_none()).collect(),
            Self::Image(image) => image.manifests(),
        })
    }

    /// The one that the scenario names, or else the only one.
    pub(super) fn workload(&self, fields: Fields) -> Read<Workload> {
        let (key, holder, holds) = match self {
            Self::Manifests { .. } => ("manifests", "the manifests", "hold"),
            Self::Helm(_) => ("helm", "the chart", "holds"),
            Self::Image(_) => ("image", "what is made for the image", "holds"),
        };
        // A chart is rendered again for its cluster, where it may hold more.
        let typed = fields.get("workload").and_then(Node::scalar);
        if let (Self::Helm(_), Some(Ok(named))) = (self, typed.map(str::parse)) {
            return Ok(named);
        }
        let manifests = self.manifests().map_err(|error| fields.mistake(key, error.to_string()))?;
        let mut held: Vec<_> = manifests.iter().filter_map(Manifest::workload).collect();
        let is_built_in = |workload: &Workload| !matches!(workload.kind, WorkloadKind::Custom(_));
        if typed.is_none() && matches!(self, Self::Manifests { .. }) && held.iter().any(is_built_in) {
            held.retain(is_built_in);
        }
        let by_name = |name: &str| held.iter().filter(|workload| workload.name == name).collect::<Vec<_>>();
        match (fields.get("workload"), &held[..]) {
            (_, []) => Err(fields.mistake(
                key,
                format!(
                    "{holder} {holds} no Deployment, StatefulSet or DaemonSet, nor another kind with a pod template"
                ),
            )),
            (None, [only]) => Ok(only.clone()),
            (None, _) => {
                Err(fields.mistake(key, format!("{holder} {holds} several workloads; name one: {}", either(&held))))
            }
            (Some(node), _) => parsed(node, |typed| {
                let named: Workload = if let [only] = by_name(typed)[..] { only.clone() } else { typed.parse()? };
                match manifests.iter().find(|it| named.among(std::slice::from_ref(&it.object)).is_some()) {
                    Some(_) => Ok(named),
                    None => Err(format!("`{named}` is not in {holder}; use {}", either(&held))),
                }
            }),
        }
    }
}

fn manifests(node: &Node, fields: Fields, files: &Files) -> Read<Installer> {
    let mut manifests = Vec::new();
    for item in node.items() {
        let path = if item.scalar() == Some("-") { Path::new("-").to_owned() } else { files.path(item)? };
        manifests.extend(read_manifest_path(&path).map_err(|error| item.mistake(error.to_string()))?);
    }
    let left_out = keep_installed(&mut manifests);
    if manifests.is_empty() {
        return Err(node.mistake("the manifests hold no objects; if a command made them, check that it worked"));
    }
    let ignore_namespace = fields.read("ignoreNamespace", flag)?.unwrap_or(false);
    confine(&mut manifests, ignore_namespace).map_err(|why| node.mistake(why))?;
    Ok(Installer::Manifests { manifests, left_out })
}
