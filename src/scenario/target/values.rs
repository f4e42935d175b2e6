//! A chart's values: files, and single values as Helm's `--set` names them. Any of them may be a secret.

use std::ffi::OsString;
use std::path::Path;

use serde_json::{Value, json};

use crate::error::Result;
use crate::host::PrivateFolder;
use crate::redact::{Redactor, Secrets};
use crate::scenario::fields::{Fields, text};
use crate::scenario::files::{Files, absolute, is_source};
use crate::scenario::keys::Shape::{Json, List, Named, Text};
use crate::scenario::keys::{Key, public, secret};
use crate::scenario::limits;
use crate::scenario::secret::Secret;
use crate::scenario::store::Store;
use crate::scenario::text::read_text;
use crate::scenario::yaml::{self, Node, Read};

pub const VALUES: Key = public("values", List(&Text), "Values files. A later one wins.");
pub const SET: Key = secret("set", Named(&Json), "Single values, as {image.tag: \"1.4\"} or {password: {env: NAME}}.");

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Values {
    /// Each with its content.
    files: Vec<(String, Secret)>,
    set: Vec<(String, Setting)>,
}

#[derive(Debug, Clone, PartialEq)]
enum Setting {
    /// What `--set` does not take as text: a whole number, a boolean or null.
    Literal(Value),
    Text(Secret),
}

impl Values {
    pub fn read(fields: Fields, files: &Files) -> Read<Self> {
        let mut values = Self::default();
        for item in fields.get("values").map_or(&[][..], Node::items) {
            values = values.then(&Self::of_file(&files.path(item)?).map_err(|why| item.mistake(why))?);
        }
        fields.read("set", |node| values.read_set("", node, files))?;
        Ok(values)
    }

    pub fn of_file(path: &Path) -> Result<Self, String> {
        let (content, shown) = (read_text(path, limits::FILE_BYTES)?, path.display());
        // The line itself is not shown: it may hold a secret.
        let documents = yaml::helm_documents(&content)
            .map_err(|mistake| format!("{shown}:{} is not YAML; mend that line", mistake.place.line))?;
        if documents.iter().any(|document| document.entries().is_none()) {
            return Err(format!("{shown} holds no values; write a mapping, as `replicaCount: 3`"));
        }
        Ok(Self { files: vec![(absolute(path), Secret::new(content))], set: Vec::new() })
    }

    fn read_set(&mut self, above: &str, node: &Node, files: &Files) -> Read<()> {
        let entries = node.entries().ok_or_else(|| node.mistake("`set` is a mapping, as `{image.tag: \"1.4\"}`"))?;
        for (key, value) in entries {
            let name = format!("{above}{}", text(key)?);
            if name.contains(['=', ',']) {
                return Err(key.mistake("a value's name has no `=` or `,`; write it as `image.tag: \"1.4\"`"));
            }
            let setting = match &value.value {
                yaml::Value::Map(_) if !is_source(value) => {
                    self.read_set(&format!("{name}."), value, files)?;
                    continue;
                }
                yaml::Value::List(_) => {
                    return Err(value.mistake("set a list item by item, as `args[0]`, or put it in a values file"));
                }
                _ => match value.to_json() {
                    literal @ (Value::Null | Value::Bool(_)) => Setting::Literal(literal),
                    number if number.is_i64() && !is_secret(&name, &number.to_string()) => Setting::Literal(number),
                    Value::Object(_) => Setting::Text(files.line(value)?),
                    _ => Setting::Text(files.bytes(value)?),
                },
            };
            self.set.push((name, setting));
        }
        Ok(())
    }

    /// With `later` on top. Helm puts every single value above every file, so those that its files name are dropped.
    pub fn then(&self, later: &Self) -> Self {
        let documents: Vec<_> = later.documents().collect();
        let is_replaced = |name: &String| {
            let path = name.split('[').next().unwrap_or_default().replace('/', "~1");
            let pointer = format!("/{}", path.replace('.', "/").replace("\\/", "."));
            later.set.iter().any(|(other, _)| other == name)
                || documents.iter().any(|it| it.pointer(&pointer).is_some())
        };
        let kept = self.set.iter().filter(|(name, _)| !is_replaced(name));
        Self { files: [&self.files[..], &later.files].concat(), set: kept.chain(&later.set).cloned().collect() }
    }

    fn documents(&self) -> impl Iterator<Item = Value> {
        let documents =
            self.files.iter().flat_map(|(_, content)| yaml::helm_documents(&content.text()).unwrap_or_default());
        documents.map(|document| document.to_kubernetes())
    }

    /// Helm's flags for them. Text reaches it through files in `folder`, and so stands in no process list.
    pub fn flags(&self, folder: &PrivateFolder) -> Result<Vec<OsString>> {
        let mut flags = Vec::new();
        for ((_, content), index) in self.files.iter().zip(0..) {
            flags.extend(["--values".into(), folder.write(&format!("values-{index}.yaml"), content.reveal())?.into()]);
        }
        for ((name, setting), index) in self.set.iter().zip(0..) {
            flags.push(OsString::from(match setting {
                Setting::Literal(literal) => format!("--set={name}={literal}"),
                Setting::Text(text) => {
                    format!("--set-file={name}={}", folder.write(&format!("value-{index}"), text.reveal())?.display())
                }
            }));
        }
        Ok(flags)
    }

    /// What their written form leaves out.
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let texts = self.set.iter().filter_map(|(_, setting)| match setting {
            Setting::Text(text) => Some(text),
            Setting::Literal(_) => None,
        });
        self.files.iter().map(|(_, content)| content).chain(texts)
    }

    /// Adds its two keys to a section.
    pub fn write(&self, section: &mut Value, store: &mut Store) {
        self.documents().for_each(|document| learn("", &document, &mut store.secrets));
        let mut written = |(name, setting): &(String, Setting)| match setting {
            Setting::Literal(literal) => (name.clone(), literal.clone()),
            Setting::Text(text) if text.is_typed() && !is_secret(name, &text.text()) => {
                (name.clone(), json!(text.text()))
            }
            Setting::Text(text) => (name.clone(), store.variable(&variable(name), text)),
        };
        section["values"] = self.files.iter().map(|(path, _)| json!(path)).collect();
        section["set"] = Value::Object(self.set.iter().map(&mut written).collect());
    }
}

/// A value's name as that of a variable, by which secrets are told from settings.
fn variable(name: &str) -> String {
    name.to_uppercase().replace('.', "_").replace("EXISTINGSECRET", "NAME").replace("REPOSITORY", "IMAGE")
}

fn is_secret(name: &str, value: &str) -> bool {
    let (mut secrets, mut redactor) = (Secrets::default(), Redactor::default());
    secrets.inherited(&variable(name), value);
    redactor.learn(secrets);
    redactor.text(value) != value
}

fn learn(name: &str, value: &Value, secrets: &mut Secrets) {
    match value {
        Value::Object(entries) => {
            // A container's variables are listed as `name` and `value`.
            for (key, inner) in entries {
                learn(value["name"].as_str().filter(|_| key == "value").unwrap_or(key), inner, secrets);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| learn(name, item, secrets)),
        Value::String(text) => secrets.inherited(&variable(name), text),
        Value::Number(number) => secrets.inherited(&variable(name), &number.to_string()),
        Value::Null | Value::Bool(_) => {}
    }
}
