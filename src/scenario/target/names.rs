//! Workloads and ports, as kubectl lets them be named.

use std::str::FromStr;

use serde_json::Value;
use strum::Display;

use crate::model::suggest::{advice, quoted};
use crate::model::{Workload, WorkloadKind};
use crate::objects::named;
use crate::scenario::fields::parse_object_name;

impl Workload {
    pub fn among<'a>(&self, objects: &'a [Value]) -> Option<&'a Value> {
        named(objects, &self.kind.to_string(), &self.name)
    }
}

/// As kubectl takes it: `deployment/web`, `deploy/web` or `deployments.apps/web`.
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
            other => {
                let fix = advice(other, &["deployment", "statefulset", "daemonset"]);
                return Err(format!("{} is not a kind of workload; {fix}", quoted(kind)));
            }
        };
        Ok(Self { kind, name: parse_object_name(name.trim_matches([' ', '/']))? })
    }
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
