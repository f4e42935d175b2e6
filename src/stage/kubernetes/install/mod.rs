//! Making a workload in a namespace of the run's own, from the scenario's installer.

pub mod helm;
pub mod images;
pub mod load;
pub mod manifests;
pub mod outside;
pub mod release;

use kube::api::ApiResource;
use serde_json::Value;

use self::release::Planned;
use super::api::access::{Access, Connection};
use super::workload::autoscaler::Autoscaler;
use crate::error::Result;
use crate::scenario::{Cluster, Installer, Manifest, Scenario};

/// What an installer will do on this cluster.
pub enum Installation {
    /// With the resource of each.
    Manifests(Vec<Manifest>, Vec<ApiResource>),
    Release(Planned),
}

impl Installation {
    /// Changes nothing. Also gives the objects that it will leave running.
    pub async fn plan(
        installer: &Installer,
        scenario: &Scenario,
        target: &Cluster,
        connection: &Connection,
        namespace: &str,
        access: &Access,
    ) -> Result<(Self, Vec<Value>)> {
        match installer {
            Installer::Helm(release) => {
                let (planned, manifests) = Planned::of(release, scenario, target, connection, namespace).await?;
                planned.check_consent(connection, access)?;
                Ok((Self::Release(planned), scaled_objects(&manifests)))
            }
            Installer::Manifests { .. } | Installer::Image(_) => {
                let manifests = installer.manifests()?;
                let (resources, objects) =
                    (manifests::resolve(&connection.client, &manifests).await?, scaled_objects(&manifests));
                Ok((Self::Manifests(manifests, resources), objects))
            }
        }
    }
}

/// One for each manifest, and each workload with as many replicas as its autoscaler keeps.
pub fn scaled_objects(manifests: &[Manifest]) -> Vec<Value> {
    let written = || manifests.iter().map(|manifest| &manifest.object);
    let mut objects: Vec<_> = written().cloned().collect();
    for object in &mut objects {
        if let Some(autoscaler) = Autoscaler::of(object, written()) {
            autoscaler.scale(object);
        }
    }
    objects
}
