//! One container of a workload.

use serde_json::Value;

use crate::model::Hook;
use crate::model::shell::{Statement, basename, statements_of};
use crate::objects::{text, words};

const PROXIES: [&str; 8] = ["proxy", "envoy", "nginx", "openresty", "traefik", "caddy", "pgbouncer", "varnish"];

/// A container that runs for as long as its pod.
pub struct Container<'a> {
    pub value: &'a Value,
    pub pointer: String,
    pub native_sidecar: bool,
}

impl Container<'_> {
    pub fn name(&self) -> &str {
        text(&self.value["name"])
    }

    pub fn hook(&self) -> Hook {
        Hook::of_handler(&self.value["lifecycle"]["preStop"])
    }

    /// Its `command` and `args`. The image's own entrypoint is not known.
    pub fn command(&self) -> Vec<&str> {
        [words(&self.value["command"]), words(&self.value["args"])].concat()
    }

    pub fn is_probed(&self) -> bool {
        self.value["readinessProbe"].is_object() || self.value["startupProbe"].is_object()
    }

    /// What its exec hook runs, if it has one.
    pub fn hook_script(&self) -> Vec<Statement> {
        let Hook::Exec(command) = self.hook() else { return Vec::new() };
        statements_of(&command.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Without its registry and tag.
    pub fn image(&self) -> &str {
        basename(text(&self.value["image"])).split([':', '@']).next().unwrap_or_default()
    }

    pub fn is_proxy(&self) -> bool {
        let names = [self.name(), self.image(), basename(text(&self.value["command"][0]))];
        let has = |parts: &[&str]| names.iter().any(|name| parts.iter().any(|part| name.contains(part)));
        has(&PROXIES) && !has(&["exporter", "reloader", "metrics", "rbac", "-log"])
    }
}
