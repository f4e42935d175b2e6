//! YAML as a tree that knows where each value was typed. A derived reader loses that inside alternatives, which
//! is where most of a scenario's values are.

mod json;
mod parse;

use std::ops::Range;
use std::sync::Arc;

pub use parse::{documents, helm_documents};

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub place: Place,
    pub value: Value,
}

/// Clones share their contents, so an alias costs no memory.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    /// Only a `plain` one, with no quotes, can be a number or a boolean.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Arc<[Node]>),
    /// Its keys are distinct scalars, and its `<<` keys are already merged.
    Map(Arc<[(Node, Node)]>),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    pub line: usize,
    pub bytes: Range<usize>,
}

/// What is wrong at one place of a file, and the fix.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    pub place: Place,
    pub message: String,
    /// Set for a key that may only be in the wrong section: the key, and the message without its advice.
    pub stray: Option<Box<(String, String)>>,
}

impl Place {
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { place: self.clone(), message: message.into(), stray: None }
    }
}

pub type Read<T> = Result<T, Mistake>;

impl Node {
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        self.place.mistake(message)
    }

    pub fn is_null(&self) -> bool {
        self.value == Value::Null
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[(Node, Node)]> {
        match &self.value {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// A lone value counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        self.entries()?.iter().find(|(name, _)| name.scalar() == Some(key))
    }

    /// A key with no value counts as absent.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// Part of this scalar, as a value at the same place.
    pub fn with_text(&self, text: &str) -> Self {
        let value = if text.is_empty() { Value::Null } else { Value::Scalar { text: text.into(), plain: true } };
        Self { place: self.place.clone(), value }
    }

    /// A scalar as the mapping that it is short for.
    pub fn or_under(&self, key: &str) -> Self {
        match self.value {
            Value::Scalar { .. } => {
                Self { place: self.place.clone(), value: Value::Map([(self.with_text(key), self.clone())].into()) }
            }
            _ => self.clone(),
        }
    }

    /// The first scalar value, at any depth, that holds this text.
    pub fn find(&self, text: &str) -> Option<&Node> {
        match &self.value {
            Value::List(items) => items.iter().find_map(|item| item.find(text)),
            Value::Map(entries) => entries.iter().find_map(|(_, value)| value.find(text)),
            _ => self.scalar().is_some_and(|scalar| scalar.contains(text)).then_some(self),
        }
    }
}
