//! The `warmup` section: how well traffic must work before the first step.

use std::time::Duration;

use serde_json::{Value, json};

use super::fields::{Fields, parsed, positive_duration};
use super::keys::{Section, Shape, public};
use super::units::{format_duration, parse_share};
use super::yaml::{Node, Read};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Warmup {
    /// How long a traffic group may keep failing.
    pub timeout: Duration,
    /// The share of requests that may fail in a stretch that still counts as working, from 0 to 1.
    pub tolerate: f64,
}

pub static WARMUP: Section = Section {
    name: "`warmup`",
    keys: &[
        public("timeout", Shape::Duration, "How long a traffic group may keep failing. Default: 15s."),
        public(
            "tolerate",
            Shape::Number,
            "The share of requests that may still fail when warm-up ends, as 1%. Default: none.",
        ),
    ],
};

impl Default for Warmup {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(15), tolerate: 0.0 }
    }
}

impl Warmup {
    pub(super) fn read(node: &Node) -> Read<Self> {
        if node.scalar().is_some() {
            return Err(node.mistake(
                "warm-up lasts until traffic stops failing; write `{timeout: 30s}`, or start with a `wait` step",
            ));
        }
        let (fields, default) = (Fields::of(node, &WARMUP)?, Self::default());
        Ok(Self {
            timeout: fields.read("timeout", positive_duration)?.unwrap_or(default.timeout),
            tolerate: fields.read("tolerate", |node| parsed(node, parse_share))?.unwrap_or(default.tolerate),
        })
    }

    pub(super) fn write(&self) -> Value {
        let Self { timeout, tolerate } = self;
        json!({"timeout": format_duration(*timeout), "tolerate": tolerate})
    }
}
