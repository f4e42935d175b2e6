//! The `target` section: what a scenario stops.

mod cluster;
pub(super) mod helm;
mod hook;
mod image;
mod installer;
mod local;
mod names;
pub(super) mod values;

pub use cluster::Cluster;
pub use helm::{Release, program as helm_program};
pub use hook::parse_hook;
pub use installer::Installer;
pub use local::Local;
pub use names::Port;
use serde_json::Value;

use self::cluster::CLUSTER;
use self::local::LOCAL;
use super::fields::{Fields, parsed};
use super::files::Files;
use super::keys::Shape::{self, Any, Map, Text};
use super::store::Store;
use super::yaml::{Node, Read};

#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a scenario has one target")]
pub enum Target {
    /// Traffic goes to URLs from this host, and is only measured.
    None,
    Cluster(Cluster),
    Local(Local),
}

pub const SHAPE: Shape = Any(&[Map(&CLUSTER), Map(&LOCAL), Text]);

impl Target {
    pub(super) fn read(node: &Node, files: &Files) -> Read<Self> {
        if node.scalar().is_some() {
            Ok(Self::Cluster(Cluster::of(parsed(node, str::parse)?)))
        } else if node.get("command").is_some() {
            let why = "is for a cluster, and `command` runs on the local stage; keep one of the two";
            Local::read(Fields::of_form(node, &LOCAL, &CLUSTER, why)?, files).map(Self::Local)
        } else {
            let why = "is for the local stage, which needs `command`; on a cluster, the manifests set it";
            Cluster::read(Fields::of_form(node, &CLUSTER, &LOCAL, why)?, files).map(Self::Cluster)
        }
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        match self {
            Self::None => Value::Null,
            Self::Cluster(cluster) => cluster.write(store),
            Self::Local(local) => local.write(store),
        }
    }
}
