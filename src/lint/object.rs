//! One object of the input.

use std::fmt;

use serde_json::Value;

use super::{Flaw, IGNORE_ANNOTATION, Rule};
use crate::objects::{items, name, text};
use crate::redact;

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub index: usize,
    pub value: &'a Value,
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind().to_lowercase(), self.name())
    }
}

impl<'a> Object<'a> {
    pub fn all(values: &'a [Value]) -> Vec<Self> {
        values.iter().enumerate().map(|(index, value)| Self { index, value }).collect()
    }

    pub fn kind(self) -> &'a str {
        text(&self.value["kind"])
    }

    pub fn name(self) -> &'a str {
        name(self.value)
    }

    pub fn namespace(self) -> &'a str {
        text(&self.value["metadata"]["namespace"])
    }

    /// What a controller made has its owner's flaws, and the owner is where to mend them.
    pub fn is_made(self) -> bool {
        !items(&self.value["metadata"]["ownerReferences"]).is_empty()
    }

    pub fn spec(self) -> &'a Value {
        &self.value["spec"]
    }

    pub fn ignores(self, rule: Rule) -> bool {
        let names = text(&self.value["metadata"]["annotations"][IGNORE_ANNOTATION]).split([',', ' ', '\n']);
        names.into_iter().any(|name| name.eq_ignore_ascii_case(&rule.to_string()))
    }

    pub fn flaw(self, rule: Rule, pointer: &str, message: &str, fix: &str) -> Flaw {
        Flaw {
            rule,
            object: self.index,
            pointer: pointer.into(),
            message: redact::text(&format!("{self}: {message}")),
            fix: redact::text(fix),
        }
    }
}
