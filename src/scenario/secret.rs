//! A value that may be sent but never shown.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What stands in place of a secret. The reader refuses it, so that it is never sent by mistake.
pub const REMOVED: &str = "<removed>";

/// It is serialised only for the agent.
#[derive(Clone, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret {
    bytes: Vec<u8>,
    /// How a stored scenario can name it without showing it, as `{env: TOKEN}`.
    #[serde(skip)]
    written: Option<Box<serde_json::Value>>,
}

impl Secret {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), written: None }
    }

    pub fn reveal(&self) -> &[u8] {
        &self.bytes
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.reveal())
    }

    /// Whether it stands in the scenario itself, and not in a variable or a file.
    pub(super) fn is_typed(&self) -> bool {
        self.written().is_string()
    }

    pub(super) fn with_bytes(&self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), written: self.written.clone() }
    }

    pub(super) fn written_as(self, written: serde_json::Value) -> Self {
        Self { written: Some(written.into()), ..self }
    }

    pub(super) fn written(&self) -> serde_json::Value {
        self.written.as_deref().cloned().unwrap_or_else(|| REMOVED.into())
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
