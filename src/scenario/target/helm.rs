//! A Helm release of the run's own, and what its chart renders to.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::values::{SET, VALUES, Values};
use crate::error::{Error, Result};
use crate::host::{self, PrivateFolder};
use crate::model::suggest::quoted;
use crate::redact;
use crate::scenario::fields::{Fields, object_name, text};
use crate::scenario::files::{Files, absolute};
use crate::scenario::keys::Shape::Text;
use crate::scenario::keys::{Key, Section, public};
use crate::scenario::limits;
use crate::scenario::manifest::{Manifest, read_rendered};
use crate::scenario::store::{Store, present};
use crate::scenario::text::read_text;
use crate::scenario::yaml::{self, Node, Read};

/// What a chart is told where no cluster can be asked. Helm's own default can be too old for it.
const KUBERNETES: &str = "--kube-version=1.34.0";
const LONGEST_NAME: usize = 53;

pub const CHART: Key = public("chart", Text, "A folder, an archive, or REPO/NAME or oci://... as helm takes it.");
pub const VERSION: Key = public("version", Text, "The version of a chart from a repository. Default: the newest.");

pub static HELM: Section = Section {
    name: "`helm`",
    keys: &[CHART, VERSION, VALUES, SET, public("release", Text, "The release's name. Default: the chart's.")],
};

#[derive(Debug, Clone, PartialEq)]
pub struct Release {
    pub name: String,
    pub chart: String,
    pub version: Option<String>,
    pub values: Values,
}

impl Release {
    pub(super) fn read(node: &Node, files: &Files) -> Read<Self> {
        let node = node.or_under("chart");
        let fields = Fields::of(&node, &HELM)?;
        let chart = chart(fields.require("chart", "`chart: ./chart`")?, files)?;
        Ok(Self {
            name: fields.read("release", object_name)?.unwrap_or_else(|| name_of(&chart)),
            version: fields.read("version", text)?,
            values: Values::read(fields, files)?,
            chart,
        })
    }

    pub(in crate::scenario) fn write(&self, store: &mut Store) -> Value {
        let mut section = json!({"chart": store.path(&self.chart), "version": self.version, "release": self.name});
        self.values.write(&mut section, store);
        present(section)
    }

    /// `helm VERB` for this release. Its values are in `folder`, which must last until the command has ended.
    pub fn command(&self, verb: &str, folder: &PrivateFolder) -> Result<Command> {
        let mut command = program();
        command.args([verb, &self.name, &self.chart]).args(self.values.flags(folder)?);
        command.args(self.version.iter().map(|version| format!("--version={version}")));
        Ok(command)
    }

    /// All that the chart holds, its hooks too. It needs no cluster.
    pub fn render(&self, flags: &[String]) -> Result<Vec<Manifest>> {
        let mut store = Store::default();
        self.write(&mut store);
        redact::learn(store.secrets);
        let folder = PrivateFolder::new()?;
        let mut command = self.command("template", &folder)?;
        command.arg(KUBERNETES).args(flags);
        let rendered = host::ask(command)?
            .map_err(|said| Error::Input(format!("helm cannot render the chart {}: {said}", self.chart)))?;
        // Helm may first say which chart it has pulled from a registry.
        let rendered = rendered.find("---").map_or("", |start| &rendered[start..]);
        let manifests = read_rendered(&format!("<helm template {}>", self.name), rendered.as_bytes())?;
        manifests.iter().for_each(|manifest| redact::learn_object(&manifest.object));
        Ok(manifests)
    }
}

/// The user's own helm, without the variables that would lead it to another cluster, or keep the release elsewhere.
pub fn program() -> Command {
    let mut command = Command::new("helm");
    for (name, _) in std::env::vars_os() {
        if ["HELM_KUBE", "HELM_DRIVER", "HELM_NAMESPACE"].iter().any(|it| name.to_string_lossy().starts_with(it)) {
            command.env_remove(name);
        }
    }
    command
}

pub fn chart(node: &Node, files: &Files) -> Read<String> {
    let (typed, path) = (text(node)?, files.path(node)?);
    if path.is_dir() && !path.join("Chart.yaml").exists() {
        return Err(node.mistake(format!("{} has no Chart.yaml; name the chart's own folder", path.display())));
    }
    match path.exists() {
        true => Ok(absolute(&path)),
        false if typed.starts_with(char::is_alphanumeric) && typed.contains('/') => Ok(typed),
        false => Err(node.mistake(format!("there is no chart {}; name its folder or archive", quoted(&typed)))),
    }
}

/// Most charts then name their objects after themselves, and the name is the same in every run.
fn name_of(chart: &str) -> String {
    let described = read_text(&Path::new(chart).join("Chart.yaml"), limits::FILE_BYTES).ok();
    let own = described.and_then(|text| Some(yaml::documents(&text).ok()?.first()?.get("name")?.scalar()?.to_owned()));
    let last = chart.rsplit('/').next().unwrap_or_default().split([':', '@']).next().unwrap_or_default();
    let words = last.trim_end_matches(".tgz").split('-').take_while(|word| !word.contains('.'));
    super::names::label_from(&own.unwrap_or_else(|| words.collect::<Vec<_>>().join("-")), LONGEST_NAME)
}
