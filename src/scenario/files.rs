//! Values that may come from the environment or a file, and that no message repeats.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::fields::{Fields, scalar, text};
use super::keys::Shape::{self, Any, Map, Text};
use super::keys::{Section, public, secret};
use super::limits;
use super::secret::{REMOVED, Secret};
use super::text::{decode_text, read_file};
use super::yaml::{Node, Read};

pub const SECRET: Shape = Any(&[Text, Map(&SOURCE)]);

static SOURCE: Section = Section {
    name: "a value from elsewhere",
    keys: &[
        secret("env", Text, "The environment variable that holds the value."),
        public("file", Text, "The file that holds the value, relative to the scenario."),
        secret("prefix", Text, "Text to put before it, as \"Bearer \"."),
    ],
};

/// The folder that a scenario's paths start from, and how much has been loaded.
pub struct Files<'a> {
    directory: &'a Path,
    loaded: Cell<usize>,
}

impl<'a> Files<'a> {
    pub fn new(directory: &'a Path) -> Self {
        Self { directory, loaded: Cell::new(0) }
    }

    /// The scenario's folder, as a path that stays right when a process starts elsewhere.
    pub fn home(&self) -> PathBuf {
        absolute(&self.directory.join(".")).into()
    }

    pub fn path(&self, node: &Node) -> Read<PathBuf> {
        let typed = text(node)?;
        if let Some((home, rest)) = std::env::home_dir().zip(typed.strip_prefix("~/")) {
            return Ok(home.join(rest));
        }
        let (path, from_windows) = (self.directory.join(&typed), self.directory.join(typed.replace('\\', "/")));
        Ok(if !path.exists() && from_windows.exists() { from_windows } else { path })
    }

    pub fn folder(&self, node: &Node) -> Read<PathBuf> {
        let path = PathBuf::from(absolute(&self.path(node)?));
        if path.is_dir() { Ok(path) } else { Err(node.mistake(format!("there is no folder {}", path.display()))) }
    }

    /// Exactly the bytes of the text, the variable or the file.
    pub fn bytes(&self, node: &Node) -> Read<Secret> {
        self.secret(node, Ok)
    }

    /// Text, without the line ending that a file or `echo` leaves.
    pub fn line(&self, node: &Node) -> Read<Secret> {
        self.secret(node, |bytes| Ok(decode_text(&bytes)?.trim().into()))
    }

    /// Text for an HTTP body, or a mapping or list to send as JSON. The flag tells which.
    pub fn body(&self, node: &Node) -> Read<(Secret, bool)> {
        if node.scalar().is_some() || is_source(node) {
            return Ok((self.bytes(node)?, false));
        }
        Ok((self.counted(node, Secret::new(node.to_json().to_string()))?, true))
    }

    /// A file's path, the PEM text itself, or either kind of source.
    pub fn pem(&self, node: &Node) -> Read<Secret> {
        let pem = match node.scalar() {
            Some(typed) if !typed.contains("-----") && !typed.contains('\n') && typed.len() < 512 => {
                let path = self.path(node)?;
                let bytes = read_file(&path, limits::FILE_BYTES).map_err(|why| node.mistake(why))?;
                let text = decode_text(&bytes).unwrap_or_default();
                self.counted(node, Secret::new(text.trim()).written_as(json!({"file": absolute(&path)})))?
            }
            _ => self.line(node)?,
        };
        if !String::from_utf8_lossy(pem.reveal()).contains("-----BEGIN") {
            return Err(node.mistake("this is not PEM; give a file that has a `-----BEGIN` line"));
        }
        Ok(pem)
    }

    fn secret(&self, node: &Node, tidy: impl Fn(Vec<u8>) -> Result<Vec<u8>, String>) -> Read<Secret> {
        let tidy = |bytes| tidy(bytes).map_err(|why| node.mistake(format!("cannot use this value: {why}")));
        if node.entries().is_none() {
            return self.counted(node, Secret::new(tidy(scalar(node)?.into())?));
        }
        if !is_source(node) {
            return Err(node.mistake("this takes text in quotes, `{env: NAME}` or `{file: PATH}`"));
        }
        let fields = Fields::of(node, &SOURCE)?;
        fields.at_most_one(&["env", "file"])?;
        let (bytes, mut source) = match fields.get("file") {
            Some(file) => {
                let path = self.path(file)?;
                (
                    read_file(&path, limits::FILE_BYTES).map_err(|why| file.mistake(why))?,
                    json!({"file": absolute(&path)}),
                )
            }
            None => {
                let name = fields.require("env", "`{env: TOKEN}`")?;
                (variable(name)?, json!({"env": name.scalar()}))
            }
        };
        let prefix = fields.read("prefix", scalar)?.unwrap_or_default();
        if !prefix.is_empty() {
            let is_scheme = ["Bearer ", "Basic ", "Token "].iter().any(|scheme| scheme.eq_ignore_ascii_case(prefix));
            source["prefix"] = if is_scheme { prefix } else { REMOVED }.into();
        }
        self.counted(node, Secret::new([prefix.as_bytes(), &tidy(bytes)?].concat()).written_as(source))
    }

    fn counted(&self, node: &Node, secret: Secret) -> Read<Secret> {
        self.loaded.set(self.loaded.get() + secret.reveal().len());
        if self.loaded.get() > limits::PAYLOAD_BYTES {
            let limit = limits::in_mib(limits::PAYLOAD_BYTES);
            return Err(node.mistake(format!("the scenario's bodies and headers are over the limit of {limit} in all")));
        }
        Ok(secret)
    }
}

pub fn is_source(node: &Node) -> bool {
    let is_source_key = |(key, _): &(Node, Node)| key.scalar().is_some_and(|key| SOURCE.names().contains(&key));
    node.get("env").or(node.get("file")).is_some() && node.entries().unwrap_or_default().iter().all(is_source_key)
}

fn variable(node: &Node) -> Read<Vec<u8>> {
    let name = text(node)?;
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(node.mistake("`env` takes the bare name of a variable, as `{env: TOKEN}`"));
    }
    // CI systems set a secret that is missing to nothing.
    match std::env::var_os(&name).filter(|value| !value.is_empty()) {
        Some(value) => Ok(value.into_encoded_bytes()),
        None => Err(node.mistake(format!("the environment variable {name} is not set, or is empty; export it first"))),
    }
}

/// A path that means the same from any folder.
pub fn absolute(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).display().to_string()
}
