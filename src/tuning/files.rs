//! The files that sum up several runs.

use std::path::Path;

use crate::error::{Error, Result};

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("results have only text for keys") + "\n"
}

/// Whole or not at all, so that an interruption never leaves half a file.
pub fn write(path: &Path, text: String) -> Result<()> {
    let draft = path.with_added_extension("partial");
    std::fs::write(&draft, text).and_then(|()| std::fs::rename(&draft, path)).map_err(|error| {
        let _ = std::fs::remove_file(&draft);
        Error::Harness(format!("cannot write {}: {}. Name another folder with --out", path.display(), error.kind()))
    })
}
