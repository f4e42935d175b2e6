//! What a chart would make outside the run's namespace.

use std::fmt;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::objects::text;
use crate::scenario::Manifest;
use crate::stage::kubernetes::api::kinds::Known;

const DEFINITION: &str = "CustomResourceDefinition";

/// A cluster-scoped object.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Outside {
    kind: String,
    pub name: String,
    group: String,
    version: String,
    plural: String,
}

impl Outside {
    pub fn api(&self, client: &Client) -> Api<DynamicObject> {
        let kind = GroupVersionKind::gvk(&self.group, &self.version, &self.kind);
        Api::all_with(client.clone(), &ApiResource::from_gvk_with_plural(&kind, &self.plural))
    }

    pub fn is_definition(&self) -> bool {
        self.kind == DEFINITION
    }
}

impl fmt::Display for Outside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// Each once. An object for another namespace is refused.
pub fn among(manifests: &[&Manifest], kinds: &[Known], namespace: &str) -> Result<Vec<Outside>> {
    let mut outside = Vec::new();
    for manifest in manifests {
        let (api_version, kind, name) = (text(&manifest.object["apiVersion"]), manifest.kind(), manifest.name());
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let known = kinds.iter().find(|it| it.resource.api_version == api_version && it.resource.kind == kind);
        let defined = || {
            let mut specs = manifests.iter().filter(|it| it.kind() == DEFINITION).map(|it| &it.object["spec"]);
            let spec = specs.find(|spec| spec["group"] == group && spec["names"]["kind"] == kind)?;
            Some((spec["scope"] != "Cluster", text(&spec["names"]["plural"])))
        };
        let named = text(&manifest.object["metadata"]["namespace"]);
        match known.map(|it| (it.is_namespaced, it.resource.plural.as_str())).or_else(defined) {
            None => {
                return Err(Error::Input(format!(
                    "the chart holds the {kind} {name}, and the cluster has no {kind} in {api_version}. \
                     Install its definition, or turn it off in the values"
                )));
            }
            Some((true, _)) if !named.is_empty() && named != namespace => {
                return Err(Error::Input(format!(
                    "the chart puts the {kind} {name} in the namespace {named}, and a run uses one of its own. \
                     Use .Release.Namespace there, or turn it off in the values"
                )));
            }
            Some((true, _)) => {}
            Some((false, plural)) => {
                let [kind, name, group, version, plural] = [kind, name, group, version, plural].map(String::from);
                outside.push(Outside { kind, name, group, version, plural });
            }
        }
    }
    outside.sort();
    outside.dedup();
    Ok(outside)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::read_manifests;

    fn found(chart: &str) -> Result<Vec<String>> {
        let known = |kind, is_namespaced| Known {
            resource: ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind)),
            is_namespaced,
            has_scale: false,
            names: Vec::new(),
        };
        let kinds = [known("Role", true), known("ClusterRole", false), known(DEFINITION, false)];
        let manifests = read_manifests("chart", chart.as_bytes()).unwrap();
        Ok(among(&Vec::from_iter(&manifests), &kinds, "own")?.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn an_object_of_a_kind_that_the_chart_defines_has_the_scope_that_it_is_given_there() {
        let chart = "
- {apiVersion: v1, kind: Role, metadata: {name: a, namespace: own}}
- {apiVersion: v1, kind: ClusterRole, metadata: {name: b, namespace: ignored}}
- {apiVersion: shop.example/v1, kind: Till, metadata: {name: c}}
- apiVersion: v1
  kind: CustomResourceDefinition
  metadata: {name: d}
  spec: {group: shop.example, scope: Cluster, names: {kind: Till, plural: tills}}";
        assert_eq!(found(chart).unwrap(), ["ClusterRole b", "CustomResourceDefinition d", "Till c"]);
    }

    #[test]
    fn another_namespace_or_an_unknown_kind_is_refused() {
        let refusal = |object| found(object).unwrap_err().to_string();
        assert!(
            refusal("{apiVersion: v1, kind: Role, metadata: {name: a, namespace: shop}}").contains("namespace shop")
        );
        assert!(refusal("{apiVersion: v1, kind: Till, metadata: {name: a}}").contains("has no Till"));
    }
}
