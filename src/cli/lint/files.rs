//! The manifests that lint is given: files, and folders with all that is below them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::scenario::{Manifest, read_manifest_path};

const RENDERERS: [(&str, &str); 2] = [("kustomization.yaml", "kubectl kustomize"), ("Chart.yaml", "helm template")];

#[derive(Default)]
pub struct Files {
    pub manifests: Vec<Manifest>,
    /// Subfolders that have to be rendered first, each with the command that does it.
    pub unrendered: Vec<(PathBuf, &'static str)>,
    /// A path may be named twice, and a link may lead back up.
    seen: HashSet<PathBuf>,
}

impl Files {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        paths.iter().try_for_each(|path| files.add(path, 0))?;
        Ok(files)
    }

    fn add(&mut self, path: &Path, depth: usize) -> Result<()> {
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        let renderer = RENDERERS.iter().find(|(marker, _)| path.join(marker).exists());
        match renderer {
            Some((_, command)) if depth > 0 => self.unrendered.push((path.to_owned(), command)),
            None if path.is_dir() => {
                let listed = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
                let mut inside: Vec<PathBuf> =
                    listed.map_err(|error| Error::Input(format!("cannot read {}: {error}", path.display())))?;
                inside.sort();
                inside.iter().filter(|it| is_wanted(it, depth)).try_for_each(|it| self.add(it, depth + 1))?;
            }
            _ => self.manifests.extend(read_manifest_path(path)?),
        }
        Ok(())
    }
}

/// Subfolders often hold other YAML and JSON, such as Helm values. A file that cannot be read is kept, for its error.
fn is_wanted(path: &Path, depth: usize) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_data =
        path.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|it| end.eq_ignore_ascii_case(it)));
    let is_other = || std::fs::read_to_string(path).is_ok_and(|text| !text.contains("apiVersion"));
    !is_hidden && (path.is_dir() || (is_data && (depth == 0 || (path.is_file() && !is_other()))))
}
