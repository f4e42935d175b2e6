//! Kubernetes objects from files, each with the place where it was typed.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::Value;

use super::excerpt::{Keys, describe, describe_unparsed};
use super::limits;
use super::text::{decode_text, read_at_most, read_file};
use super::yaml::{self, Node, Read};
use crate::error::{Error, Result};
use crate::model::{Workload, WorkloadKind};
use crate::objects;

/// One Kubernetes object, with `apiVersion`, `kind` and `metadata.name`.
#[derive(Debug, Clone, PartialEq)]
pub struct Manifest {
    /// As `web.yaml:12`.
    pub origin: String,
    pub object: Value,
    pub source: Source,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Source {
    /// None for standard input.
    pub(super) file: Option<PathBuf>,
    tree: Option<Node>,
}

impl Manifest {
    pub fn kind(&self) -> &str {
        objects::text(&self.object["kind"])
    }

    pub fn name(&self) -> &str {
        objects::name(&self.object)
    }

    /// The file and line of a JSON pointer such as `/spec/template`, or of the nearest part of it that exists.
    pub fn origin_of(&self, pointer: &str) -> String {
        let (Some(mut node), Some((file, _))) = (self.source.tree.as_ref(), self.origin.rsplit_once(':')) else {
            return self.origin.clone();
        };
        let mut line = node.place.line;
        for part in pointer.split('/').skip(1).map(|part| part.replace("~1", "/").replace("~0", "~")) {
            let item = || node.items().get(part.parse::<usize>().ok()?).map(|item| (item, item));
            let Some((start, value)) = node.entry(&part).map(|(key, value)| (key, value)).or_else(item) else { break };
            (line, node) = (start.place.line, value);
        }
        format!("{file}:{line}")
    }

    pub fn workload(&self) -> Option<Workload> {
        let has_pods = objects::pod_spec(&self.object)["containers"].is_array();
        let kind = match (self.group(), self.kind().parse()) {
            ("apps", Ok(built_in)) => built_in,
            (group, _) if has_pods && !matches!(group, "" | "batch") => {
                WorkloadKind::Custom(format!("{}.{group}", self.kind().to_lowercase()))
            }
            _ => return None,
        };
        Some(Workload { kind, name: self.name().to_owned() })
    }

    /// The events at which Helm creates it, if it is a hook.
    pub fn hook(&self) -> Option<&str> {
        self.object["metadata"]["annotations"]["helm.sh/hook"].as_str()
    }

    /// The events at which Helm would create it, if it is a hook and none of them is part of an install.
    fn hook_outside_install(&self) -> Option<&str> {
        let events = self.hook()?;
        let is_install = |event: &str| matches!(event.trim().to_lowercase().as_str(), "pre-install" | "post-install");
        (!events.split(',').any(is_install)).then_some(events)
    }

    pub(super) fn named_a_namespace(&self) -> bool {
        self.source.tree.as_ref().and_then(|tree| tree.get("metadata")?.get("namespace")).is_some()
    }

    pub(super) fn group(&self) -> &str {
        self.object["apiVersion"].as_str().and_then(|version| version.split_once('/')).map_or("", |(group, _)| group)
    }
}

/// A file, the YAML and JSON files of a folder, or standard input for `-`.
pub fn read_manifest_path(path: &Path) -> Result<Vec<Manifest>> {
    if path == Path::new("-") {
        return read_manifests("<stdin>", standard_input()?);
    }
    let mut manifests = Vec::new();
    for file in if path.is_dir() { files_in(path)? } else { vec![path.to_owned()] } {
        let bytes = read_file(&file, limits::FILE_BYTES).map_err(Error::Input)?;
        for mut manifest in read_manifests(&file.display().to_string(), &bytes)? {
            manifest.source.file = Some(file.clone());
            manifests.push(manifest);
        }
    }
    Ok(manifests)
}

/// Kept, since a pipe can be read only once.
fn standard_input() -> Result<&'static [u8]> {
    static BYTES: OnceLock<Result<Vec<u8>, String>> = OnceLock::new();
    let read = || match std::io::stdin() {
        input if input.is_terminal() => {
            Err("nothing is piped in, as in `helm template ./chart | draingauge ...`".into())
        }
        input => read_at_most(input, limits::FILE_BYTES),
    };
    BYTES.get_or_init(read).as_deref().map_err(|why| Error::Input(format!("cannot read standard input: {why}")))
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        listed.map_err(|error| Error::Input(format!("cannot read {}: {error}", folder.display())))?;
    for (marker, tool) in [("kustomization.yaml", "kubectl kustomize"), ("Chart.yaml", "helm template")] {
        if files.contains(&folder.join(marker)) {
            let folder = folder.display();
            let or = if marker == "Chart.yaml" { ", or have it installed with `helm` (--chart)" } else { "" };
            return Err(Error::Input(format!(
                "{folder} has a {marker}; pipe in the output of `{tool} {folder}`, and name the file `-`{or}"
            )));
        }
    }
    files.retain(|file| {
        let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden
            && file
                .extension()
                .is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)))
    });
    files.sort();
    Ok(files)
}

/// The objects of YAML or JSON text, with each List opened and empty documents left out.
pub fn read_manifests(origin: &str, bytes: &[u8]) -> Result<Vec<Manifest>> {
    read_with(yaml::documents, origin, bytes)
}

/// The same for what Helm has rendered, and will read again by its own rules.
pub fn read_rendered(origin: &str, bytes: &[u8]) -> Result<Vec<Manifest>> {
    read_with(yaml::helm_documents, origin, bytes)
}

fn read_with(parse: fn(&str) -> Read<Vec<Node>>, origin: &str, bytes: &[u8]) -> Result<Vec<Manifest>> {
    let text = decode_text(bytes).map_err(|why| Error::Input(format!("cannot read {origin}: {why}")))?;
    let documents = parse(&text)
        .map_err(|mistake| Error::Input(describe_unparsed(origin, &text, &Keys::of_manifests(), &mistake)))?;
    let mut manifests = Vec::new();
    for root in &documents {
        collect(origin, root, &mut manifests)
            .map_err(|mistake| Error::Input(describe(origin, &text, &Keys::of_manifests(), root, &mistake)))?;
    }
    Ok(manifests)
}

fn collect(origin: &str, node: &Node, manifests: &mut Vec<Manifest>) -> Read<()> {
    let kind = node.get("kind").and_then(Node::scalar);
    let listed = match &node.value {
        yaml::Value::List(_) => Some(node),
        yaml::Value::Map(entries) if entries.is_empty() => return Ok(()),
        _ => node.entry("items").map(|(_, items)| items).filter(|_| kind.is_some_and(|kind| kind.ends_with("List"))),
    };
    if let Some(list) = listed {
        return list
            .items()
            .iter()
            .filter(|item| !item.is_null())
            .try_for_each(|item| collect(origin, item, manifests));
    }
    if kind == Some("Kustomization") {
        return Err(
            node.mistake("this is a kustomization; pipe in the output of `kubectl kustomize`, and name the file `-`")
        );
    }
    let object = node.to_kubernetes();
    for (pointer, key) in [("/apiVersion", "apiVersion"), ("/kind", "kind"), ("/metadata/name", "metadata.name")] {
        if object.pointer(pointer).and_then(Value::as_str).is_none_or(str::is_empty) {
            return Err(node.mistake(format!("this is not a Kubernetes object: it needs `{key}`, as text")));
        }
    }
    let source = Source { file: None, tree: Some(node.clone()) };
    manifests.push(Manifest { origin: format!("{origin}:{}", node.place.line), object, source });
    Ok(())
}

/// `helm template` prints the hooks of tests, upgrades, rollbacks and deletes too. Gives the names of what it removes.
pub(super) fn keep_installed(manifests: &mut Vec<Manifest>) -> Vec<String> {
    let describe = |it: &Manifest| Some(format!("{} {} ({})", it.kind(), it.name(), it.hook_outside_install()?));
    let left_out = manifests.iter().filter_map(describe).collect();
    manifests.retain(|manifest| manifest.hook_outside_install().is_none());
    left_out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hooks_of_an_install_are_kept() {
        let hooks = ["pre-install", "pre-upgrade, Post-Install", "pre-delete", "pre-upgrade,pre-rollback", "test"];
        let job = |events| {
            format!(
                "{{apiVersion: batch/v1, kind: Job, metadata: {{name: j, annotations: {{helm.sh/hook: '{events}'}}}}}}"
            )
        };
        let chart = hooks.map(job).join("\n---\n") + "\n---\n{apiVersion: v1, kind: Service, metadata: {name: web}}";
        let mut manifests = read_manifests("chart", chart.as_bytes()).unwrap();
        let left_out = keep_installed(&mut manifests);
        assert_eq!(left_out, ["Job j (pre-delete)", "Job j (pre-upgrade,pre-rollback)", "Job j (test)"]);
        assert_eq!(Vec::from_iter(manifests.iter().map(Manifest::kind)), ["Job", "Job", "Service"]);
    }
}
