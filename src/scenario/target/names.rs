//! Workloads and ports, as kubectl lets them be named.

use std::str::FromStr;

use serde_json::Value;
use strum::Display;

use crate::model::suggest::{advice, quoted};
use crate::model::{Workload, WorkloadKind};
use crate::objects::{name, named, text};
use crate::scenario::fields::parse_object_name;

const CUSTOM: &str = "A custom resource needs its group, as `rollouts.argoproj.io/web`";

impl Workload {
    pub fn among<'a>(&self, objects: &'a [Value]) -> Option<&'a Value> {
        let WorkloadKind::Custom(resource) = &self.kind else {
            return named(objects, &self.kind.to_string(), &self.name);
        };
        // Only a cluster knows the plural and the short names of a kind.
        let group = resource.split_once('.').map(|(_, group)| group);
        objects.iter().find(|object| {
            let is_in_group = text(&object["apiVersion"]).split_once('/').map(|(group, _)| group) == group;
            is_in_group && name(object) == self.name && object["spec"]["template"].is_object()
        })
    }
}

/// As kubectl takes it: `deployment/web`, `deploy/web`, `deployments.apps/web` or `rollouts.argoproj.io/web`.
impl FromStr for Workload {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let Some((kind, name)) = typed.trim().split_once(['/', ' ']) else {
            return Err(format!("{} does not say its kind; write it as `deployment/NAME`", quoted(typed)));
        };
        let kind = match kind.to_lowercase().trim_end_matches(".apps").trim_end_matches(".v1") {
            "deployment" | "deployments" | "deploy" => WorkloadKind::Deployment,
            "statefulset" | "statefulsets" | "sts" => WorkloadKind::StatefulSet,
            "daemonset" | "daemonsets" | "ds" => WorkloadKind::DaemonSet,
            "replicaset" | "replicasets" | "rs" => WorkloadKind::Custom("replicasets.apps".into()),
            other if other.contains('.') => WorkloadKind::Custom(parse_object_name(other)?),
            other => {
                let fix = advice(other, &["deployment", "statefulset", "daemonset"]);
                return Err(format!("{} is not a kind of workload; {fix}", quoted(kind))
                    + if fix.ends_with('?') { " " } else { ". " }
                    + CUSTOM);
            }
        };
        Ok(Self { kind, name: parse_object_name(name.trim_matches([' ', '/']))? })
    }
}

/// A name that a Service may have, as near to `words` as it can be.
pub(super) fn label_from(words: &str, longest: usize) -> String {
    let plain = words.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let start = plain.trim_start_matches(|c: char| !c.is_ascii_lowercase());
    Some(start[..start.len().min(longest)].trim_end_matches('-'))
        .filter(|name| !name.is_empty())
        .unwrap_or("app")
        .into()
}

#[derive(Debug, Clone, PartialEq, Eq, Display)]
pub enum Port {
    #[strum(to_string = "{0}")]
    Number(u16),
    #[strum(to_string = "{0}")]
    Name(String),
}

impl FromStr for Port {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let name = parse_object_name(typed).ok().filter(|name| name.contains(char::is_alphabetic)).map(Self::Name);
        let number = typed.parse().ok().filter(|number| *number != 0).map(Self::Number);
        number
            .or(name)
            .ok_or_else(|| format!("{} is not a port; give its name, or a number from 1 to 65535", quoted(typed)))
    }
}
