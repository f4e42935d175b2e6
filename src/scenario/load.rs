//! From a file to a scenario, or to an error that points at a line.

use std::path::Path;

use super::text::read_text;
use super::{Scenario, limits, read, yaml};
use crate::error::{Error, Result};

impl Scenario {
    pub fn load(path: &Path) -> Result<Self> {
        let origin = path.display().to_string();
        let text = read_text(path, limits::SCENARIO_BYTES).map_err(Error::Input)?;
        Self::parse(&origin, &text, path.parent().unwrap_or(Path::new("")))
    }

    /// For text made from a command line, whose lines would mean nothing to the user. Its paths start from here.
    pub fn parse_generated(text: &str) -> Result<Self, yaml::Mistake> {
        let empty = || yaml::Mistake { place: yaml::Place::default(), message: "the scenario is empty".into() };
        read::scenario(yaml::documents(text)?.first().ok_or_else(empty)?, "scenario", Path::new(""))
    }

    /// `origin` names the text in errors, and the scenario if it has no name. Its paths start from `directory`.
    pub fn parse(origin: &str, text: &str, directory: &Path) -> Result<Self> {
        let documents =
            yaml::documents(text).map_err(|mistake| Error::Input(yaml::describe_unparsed(origin, text, &mistake)))?;
        let described = |root, mistake| Error::Input(yaml::describe(origin, text, root, &mistake));
        let Some(root) = documents.first() else {
            return Err(Error::Input(format!(
                "{origin} is empty; `draingauge init --help` shows how to make a scenario"
            )));
        };
        let stem = Path::new(origin).file_stem().unwrap_or_default().to_string_lossy();
        let name: String = stem.chars().filter(|c| !c.is_control()).take(limits::NAME_CHARS).collect();
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("scenario");
        let scenario = read::scenario(root, name, directory).map_err(|mistake| described(root, mistake))?;
        match documents.get(1) {
            Some(second) => Err(described(
                second,
                second.mistake("a file holds one scenario; move this second document to its own"),
            )),
            None => Ok(scenario),
        }
    }
}
