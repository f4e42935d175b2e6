//! A scenario with another target, for a sweep.

use std::mem::discriminant;
use std::path::Path;

use serde_json::Value;

use super::confine::confine;
use super::excerpt::{Keys, describe_unparsed};
use super::manifest::{keep_installed, read_manifest_path};
use super::target::values::Values;
use super::text::read_text;
use super::{Cluster, Installer, Manifest, Scenario, Target, Workload, limits, yaml};
use crate::error::{Error, Result};

impl Scenario {
    /// `path` holds a scenario whose target is taken, a patch of the workload, whole manifests, or a chart's values.
    pub fn varied(&self, path: &Path) -> Result<Self> {
        let refused = |why: &str| Error::Input(format!("{}: {why}", path.display()));
        let mut varied = self.clone();
        match (sole_document(path)?, &mut varied.target) {
            (Some(document), target) if is_scenario(&document, target) => {
                *target = Self::load(path)?.target;
                if discriminant(target) != discriminant(&self.target) {
                    return Err(refused("its target is on another stage than the scenario's; keep to one"));
                }
            }
            (Some(document), Target::Cluster(cluster)) if is_patch(&document, cluster) => {
                set_patch(cluster, document).map_err(|why| refused(&why))?;
            }
            (_, Target::Cluster(Cluster { installer, workload, .. })) => match installer {
                Some(Installer::Manifests { manifests, left_out }) => {
                    replace(manifests, left_out, workload, read_manifest_path(path)?).map_err(|why| refused(&why))?;
                }
                Some(Installer::Helm(release)) => {
                    release.values = release.values.then(&Values::of_file(path).map_err(Error::Input)?);
                }
                Some(Installer::Image(_)) => {
                    return Err(refused(
                        "an image takes a patch, or another target, as `target: {image: ..., port: ...}`",
                    ));
                }
                None => {
                    return Err(refused(
                        "a workload that already runs takes only a patch, as `{spec: {template: ...}}`",
                    ));
                }
            },
            _ => return Err(refused("on the local stage a variant reads `target: {command: [...]}`")),
        }
        Ok(varied)
    }
}

fn sole_document(path: &Path) -> Result<Option<Value>> {
    if path.is_dir() {
        return Ok(None);
    }
    let origin = path.display().to_string();
    let text = read_text(path, limits::FILE_BYTES).map_err(Error::Input)?;
    match &yaml::documents(&text)
        .map_err(|mistake| Error::Input(describe_unparsed(&origin, &text, &Keys::of_manifests(), &mistake)))?[..]
    {
        [] => Err(Error::Input(format!("{origin} is empty; for the scenario as it is, give the variant no file"))),
        [only] => Ok(Some(only.to_kubernetes())),
        _ => Ok(None),
    }
}

/// A chart may have a value named `target` too.
fn is_scenario(document: &Value, varied: &Target) -> bool {
    let takes_values = matches!(varied, Target::Cluster(Cluster { installer: Some(Installer::Helm(_)), .. }));
    document.get("target").is_some_and(|target| {
        !takes_values || ["helm", "manifests", "workload"].iter().any(|key| target.get(key).is_some())
    })
}

/// A patch for Kustomize names its kind too, but only a whole workload has a selector.
fn is_patch(document: &Value, cluster: &Cluster) -> bool {
    let is_partial = document["kind"] == cluster.workload.kind.to_string() && document["spec"]["selector"].is_null();
    document["spec"].is_object() && (document["kind"].is_null() || is_partial)
}

fn set_patch(cluster: &mut Cluster, document: Value) -> Result<(), String> {
    if cluster.patch.is_some() {
        return Err("the scenario's target has a patch already; move that into each variant".into());
    }
    if let Some(name) = document["metadata"]["name"].as_str().filter(|name| *name != cluster.workload.name) {
        return Err(format!("this patches `{name}`, and the scenario's workload is {}", cluster.workload));
    }
    cluster.patch = Some(serde_json::json!({"spec": document["spec"]}));
    Ok(())
}

/// Each takes the place of the object of its kind and name, or is added.
fn replace(
    held: &mut Vec<Manifest>,
    left_out: &mut Vec<String>,
    workload: &Workload,
    mut manifests: Vec<Manifest>,
) -> Result<(), String> {
    left_out.extend(keep_installed(&mut manifests));
    left_out.sort();
    left_out.dedup();
    if manifests.is_empty() {
        return Err("it holds no objects".into());
    }
    confine(&mut manifests, held.iter().any(Manifest::named_a_namespace))?;
    let is_new = |new: &Manifest| !held.iter().any(|old| old.workload() == new.workload());
    let workloads: Vec<_> = manifests.iter().filter(|manifest| manifest.workload().is_some()).collect();
    if !workloads.is_empty() && workloads.into_iter().all(is_new) {
        return Err(format!("its workload would run beside {workload}, unmeasured; give it that name"));
    }
    held.retain(|old| !manifests.iter().any(|new| (new.kind(), new.name()) == (old.kind(), old.name())));
    held.extend(manifests);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const WEB: &str =
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {}, replicas: 2}}";
    const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: web}}";

    fn varied(variant: &str) -> Result<Cluster> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("web.yaml"), format!("{WEB}\n---\n{SERVICE}")).unwrap();
        std::fs::write(folder.path().join("variant.yaml"), variant).unwrap();
        let scenario = Scenario::parse("web", "target: {manifests: [web.yaml]}", folder.path()).unwrap();
        match scenario.varied(&folder.path().join("variant.yaml"))?.target {
            Target::Cluster(cluster) => Ok(cluster),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_whole_object_takes_the_place_of_its_namesake_and_leaves_the_rest() {
        let cluster = varied(&WEB.replace("replicas: 2", "replicas: 5")).unwrap();
        let objects = cluster.objects();
        assert_eq!(Vec::from_iter(objects.iter().map(|object| &object["kind"])), ["Service", "Deployment"]);
        assert_eq!((objects[1]["spec"]["replicas"].as_u64(), cluster.patch), (Some(5), None));
    }

    #[test]
    fn a_patch_may_be_written_for_kubectl_or_for_kustomize() {
        for patch in ["spec: {replicas: 2}", &WEB.replace("selector: {}, ", "")] {
            assert_eq!(varied(patch).unwrap().patch, Some(serde_json::json!({"spec": {"replicas": 2}})));
        }
    }

    #[test]
    fn a_variant_that_would_miss_the_target_or_leave_its_namespace_is_refused() {
        let (other, elsewhere) = (WEB.replace("web", "api"), WEB.replace("name: web", "name: web, namespace: shop"));
        let node = "{apiVersion: v1, kind: Node, metadata: {name: one}}";
        for variant in [&other, &other.replace("selector: {}, ", ""), &elsewhere, node, "target: {command: [web]}", ""]
        {
            assert!(matches!(varied(variant), Err(Error::Input(_))), "{variant}");
        }
    }
}
