//! The files that sum up several runs.

use std::path::Path;

use crate::error::Result;
use crate::report::Draft;

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("results have only text for keys") + "\n"
}

pub fn write(folder: &Path, name: &str, text: String) -> Result<()> {
    Draft::advising(folder, name, "Name another folder with --out")?.write(|out| out.write_all(text.as_bytes()))
}
