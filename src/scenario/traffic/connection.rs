//! The `pool` and `tls` of a traffic group.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::scenario::fields::{Fields, count, flag, positive_duration, text};
use crate::scenario::files::{Files, SECRET};
use crate::scenario::keys::Shape::{self, Count, Flag, Text};
use crate::scenario::keys::{Section, public, secret};
use crate::scenario::limits;
use crate::scenario::secret::Secret;
use crate::scenario::store::{Store, length, present};
use crate::scenario::yaml::{Node, Read};

/// What is unset is chosen from the rate and the number of pods.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    pub size: Option<u32>,
    pub idle: Option<Duration>,
    pub max_age: Option<Duration>,
}

pub static POOL: Section = Section {
    name: "`pool`",
    keys: &[
        public("size", Count, "How many connections. Default: enough to reach every pod."),
        public("idle", Shape::Duration, "How long an unused connection is kept."),
        public("maxAge", Shape::Duration, "The age at which a connection is replaced. Default: never."),
    ],
};

impl Pool {
    pub(super) fn read(node: &Node) -> Read<Self> {
        let fields = Fields::of(node, &POOL)?;
        Ok(Self {
            size: fields.read("size", |node| count(node, 1..=limits::STREAMS))?,
            idle: fields.read("idle", positive_duration)?,
            max_age: fields.read("maxAge", positive_duration)?,
        })
    }

    pub(super) fn write(&self) -> Value {
        let Self { size, idle, max_age } = *self;
        present(json!({"size": size, "idle": length(idle), "maxAge": length(max_age)}))
    }
}

/// Certificates and keys are PEM.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tls {
    /// With none, the host's roots are trusted.
    pub ca: Option<Secret>,
    pub server_name: Option<String>,
    pub cert: Option<Secret>,
    pub key: Option<Secret>,
    pub insecure_skip_verify: bool,
}

pub const TLS_SHAPE: Shape = Shape::Any(&[Flag, Shape::Map(&TLS)]);

static TLS: Section = Section {
    name: "`tls`",
    keys: &[
        public("ca", SECRET, "A PEM file of the authorities to trust. Default: the usual roots."),
        public("serverName", Text, "The name to ask for and to verify. Default: the host that is dialled."),
        public("cert", SECRET, "A PEM file of the client's certificate."),
        secret("key", SECRET, "A PEM file of the client's key."),
        public("insecureSkipVerify", Flag, "Accept any certificate."),
    ],
};

impl Tls {
    pub(super) fn read(node: &Node, files: &Files) -> Read<Option<Self>> {
        if node.scalar().is_some() {
            return Ok(flag(node)?.then(Self::default));
        }
        let fields = Fields::of(node, &TLS)?;
        if fields.get("cert").is_some() != fields.get("key").is_some() {
            return Err(node.mistake("a client certificate needs both `cert` and `key`"));
        }
        let insecure_skip_verify = fields.read("insecureSkipVerify", flag)?.unwrap_or(false);
        if insecure_skip_verify {
            fields.refuse(&["ca"], "has no effect with `insecureSkipVerify`; keep one of the two")?;
        }
        Ok(Some(Self {
            ca: fields.read("ca", |node| files.pem(node))?,
            server_name: fields.read("serverName", text)?,
            cert: fields.read("cert", |node| files.pem(node))?,
            key: fields.read("key", |node| files.pem(node))?,
            insecure_skip_verify,
        }))
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self { ca, server_name, cert, key, insecure_skip_verify } = self;
        present(json!({
            "ca": ca.as_ref().map(Secret::written),
            "serverName": server_name,
            "cert": cert.as_ref().map(Secret::written),
            "key": key.as_ref().map(|key| store.value(key)),
            "insecureSkipVerify": insecure_skip_verify,
        }))
    }
}
