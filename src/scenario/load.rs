//! From a file to a scenario, or to an error that points at a line.

use std::path::Path;

use super::excerpt::{Keys, describe, describe_unparsed};
use super::limits;
use super::root::{SCENARIO, Scenario};
use super::text::read_text;
use super::traffic::unknown_names;
use super::yaml::{self, Mistake, Node, Read};
use crate::error::{Error, Result};
use crate::output;

impl Scenario {
    pub fn load(path: &Path) -> Result<Self> {
        let origin = path.display().to_string();
        let text = read_text(path, limits::SCENARIO_BYTES).map_err(Error::Input)?;
        Self::parse(&origin, &text, path.parent().unwrap_or(Path::new("")))
    }

    /// For text made from a command line, whose lines would mean nothing to the user. Its paths start from here.
    pub fn parse_generated(text: &str) -> Read<Self> {
        let empty = || yaml::Place::default().mistake("the scenario is empty");
        read(yaml::documents(text)?.first().ok_or_else(empty)?, "scenario", Path::new(""))
    }

    /// `origin` names the text in errors, and the scenario if it has no name. Its paths start from `directory`.
    pub fn parse(origin: &str, text: &str, directory: &Path) -> Result<Self> {
        let keys = || Keys::within(&SCENARIO);
        let documents = yaml::documents(text)
            .map_err(|mistake| Error::Input(describe_unparsed(origin, text, &keys(), &mistake)))?;
        let described = |root, mistake| Error::Input(describe(origin, text, &keys(), root, &mistake));
        let Some(root) = documents.first() else {
            return Err(Error::Input(format!(
                "{origin} is empty; `draingauge init --help` shows how to make a scenario"
            )));
        };
        let stem = Path::new(origin).file_stem().unwrap_or_default().to_string_lossy();
        let name: String = stem.chars().filter(|c| !c.is_control()).take(limits::NAME_CHARS).collect();
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("scenario");
        let scenario = read(root, name, directory).map_err(|mistake| described(root, mistake))?;
        match documents.get(1) {
            Some(second) => Err(described(
                second,
                second.mistake("a file holds one scenario; move this second document to its own"),
            )),
            None => Ok(scenario),
        }
    }
}

fn read(root: &Node, default_name: &str, directory: &Path) -> Read<Scenario> {
    let scenario = Scenario::read(root, default_name, directory).map_err(with_the_keys_home)?;
    for warning in unknown_names(&scenario.traffic, &scenario.vars) {
        output::tell(&format!("warning: {warning}"));
    }
    Ok(scenario)
}

/// A section does not know the others, so only here can a key be sent to the one where it belongs.
fn with_the_keys_home(mut mistake: Mistake) -> Mistake {
    if let Some((key, complaint)) = mistake.stray.as_deref() {
        let homes = SCENARIO.tree().into_iter().filter(|section| section.names().contains(&key.as_str()));
        let mut homes: Vec<_> = homes.map(|section| section.name).collect();
        homes.dedup();
        if (1..=3).contains(&homes.len()) {
            mistake.message = format!("{complaint}; it belongs in {}", homes.join(", or in "));
        }
    }
    mistake
}
