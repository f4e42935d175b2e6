//! A bare image, and the plainest Deployment and Service that run it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::local::environment;
use super::names::label_from;
use crate::model::suggest::quoted;
use crate::scenario::fields::{Fields, command, count, parsed, text};
use crate::scenario::files::{Files, SECRET};
use crate::scenario::keys::Shape::{Count, Named, Text};
use crate::scenario::keys::{COMMAND, Section, public, secret};
use crate::scenario::limits;
use crate::scenario::manifest::Manifest;
use crate::scenario::secret::Secret;
use crate::scenario::store::{Store, present};
use crate::scenario::yaml::{Node, Read};

const LONGEST_NAME: usize = 40;

pub static IMAGE: Section = Section {
    name: "`image`",
    keys: &[
        public("name", Text, "The image, as web:1.4."),
        public("replicas", Count, "How many pods run it. Default: 2."),
        secret("ready", Text, "The path of an HTTP readiness probe. Default: ready once it accepts a connection."),
        secret("args", COMMAND, "Replaces the image's CMD."),
        secret("env", Named(&SECRET), "Its environment variables."),
    ],
};

#[derive(Debug, Clone, PartialEq)]
pub struct Image {
    pub name: String,
    port: u16,
    replicas: u32,
    ready: Option<String>,
    args: Option<Vec<String>>,
    env: BTreeMap<String, Secret>,
}

impl Image {
    pub(super) fn read(node: &Node, port: u16, files: &Files) -> Read<Self> {
        let node = node.or_under("name");
        let fields = Fields::of(&node, &IMAGE)?;
        Ok(Self {
            name: image_name(fields.require("name", "`name: web:1.4`")?)?,
            port,
            replicas: fields.read("replicas", |node| count(node, 1..=limits::PODS))?.unwrap_or(2),
            ready: fields.read("ready", text)?.map(|path| format!("/{}", path.trim_start_matches('/'))),
            args: fields.read("args", command)?,
            env: fields.read("env", |node| environment(node, files, &[]))?.unwrap_or_default(),
        })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self { name, port: _, replicas, ready, args, env } = self;
        present(json!({
            "name": name,
            "replicas": replicas,
            "ready": ready.as_ref().map(|path| store.path(path)),
            "args": args.as_ref().map(|args| store.object(&json!({"args": args}))["args"].take()),
            "env": env.iter().map(|(name, value)| (name, store.variable(name, value))).collect::<Value>(),
        }))
    }

    /// They say nothing of how a pod stops, which leaves that to the image and to Kubernetes' defaults.
    pub(super) fn manifests(&self) -> Vec<Manifest> {
        let repository = self.name.rsplit('/').next().unwrap_or_default().split([':', '@']).next();
        let (name, port) = (label_from(repository.unwrap_or_default(), LONGEST_NAME), self.port);
        let (metadata, labels) = (json!({"name": name}), json!({"app": name}));
        let probe = match &self.ready {
            Some(path) => json!({"httpGet": {"path": path, "port": port}, "periodSeconds": 1}),
            None => json!({"tcpSocket": {"port": port}, "periodSeconds": 1}),
        };
        let container = present(json!({
            "name": name,
            "image": self.name,
            "args": self.args,
            "envFrom": (!self.env.is_empty()).then(|| json!([{"secretRef": metadata}])),
            "ports": [{"containerPort": port}],
            "readinessProbe": probe,
        }));
        // A Service's name would otherwise set variables such as WEB_PORT, which the program may take for its own.
        let pod = json!({"enableServiceLinks": false, "containers": [container]});
        let template = json!({"metadata": {"labels": labels}, "spec": pod});
        let mut objects = vec![
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
                   "spec": {"replicas": self.replicas, "selector": {"matchLabels": labels}, "template": template}}),
            json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata,
                   "spec": {"selector": labels, "ports": [{"port": port}]}}),
        ];
        if !self.env.is_empty() {
            let values: Value = self.env.iter().map(|(name, value)| (name, value.text())).collect();
            objects.push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values}));
        }
        let origin = format!("made for {}", self.name);
        objects
            .into_iter()
            .map(|object| Manifest { origin: origin.clone(), object, source: Default::default() })
            .collect()
    }
}

/// It becomes a word of the container engine's command line.
pub fn image_name(node: &Node) -> Read<String> {
    parsed(node, |typed| {
        let is_name = typed.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@".contains(c));
        match is_name && typed.starts_with(char::is_alphanumeric) {
            true => Ok(typed.into()),
            false => Err(format!("{} is not the name of an image; write it as `web:1.4`", quoted(typed))),
        }
    })
}
