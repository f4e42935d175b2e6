//! The kinds of object that a cluster has.

use futures::future::join_all;
use kube::Client;
use kube::api::{ApiResource, GroupVersionKind};

use super::call::{Failure, call};

pub struct Known {
    pub resource: ApiResource,
    pub is_namespaced: bool,
    pub has_scale: bool,
    /// All that kubectl takes for it, in lower case.
    pub names: Vec<String>,
}

/// Those of one group, or of all. Each group's preferred version comes first.
pub async fn read(client: &Client, only: Option<&str>) -> Result<Vec<Known>, Failure> {
    let mut groups = call("list the cluster's API groups", client.list_api_groups()).await?.groups;
    groups.retain(|group| only.is_none_or(|only| only == group.name));
    let versions = groups.into_iter().flat_map(|mut group| {
        group.versions.sort_by_key(|version| Some(version) != group.preferred_version.as_ref());
        group.versions.into_iter().map(|version| version.group_version)
    });
    let list = async |version: String| match version.contains('/') {
        true => call("", client.list_api_group_resources(&version)).await,
        false => call("", client.list_core_api_resources(&version)).await,
    };
    let mut known = Vec::new();
    // A group that another server provides, as the one for metrics, may be down.
    for list in join_all(versions.chain(only.is_none().then(|| "v1".into())).map(list)).await.into_iter().flatten() {
        let (group, version) = list.group_version.rsplit_once('/').unwrap_or(("", &list.group_version));
        for it in list.resources.iter().filter(|it| !it.name.contains('/')) {
            let names = [it.name.clone(), it.singular_name.clone(), it.kind.to_lowercase()];
            known.push(Known {
                resource: ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, &it.kind), &it.name),
                is_namespaced: it.namespaced,
                has_scale: list.resources.iter().any(|other| other.name == format!("{}/scale", it.name)),
                names: names.into_iter().chain(it.short_names.clone().unwrap_or_default()).collect(),
            });
        }
    }
    Ok(known)
}
