//! Pods in a Kubernetes cluster. Each folder uses only those above it:
//!
//! - `api` reaches the API server.
//! - `workload` is one interface to whatever owns pods.
//! - `ingress` finds the way in from outside.
//! - `install` makes a workload from manifests, a chart or an image.
//! - `survey` learns, and refuses, all that it can before anything is changed.
//! - `journal` makes each change, and undoes it.
//! - `target` watches the workload under test.
//! - `prepare` brings it to rest with agents beside it, and `steps` stops its pods.

mod api;
mod dry_run;
mod ingress;
mod install;
mod journal;
mod own_cluster;
mod prepare;
mod steps;
mod survey;
mod target;
mod workload;

use std::ffi::OsString;

pub use api::access::Access;
pub use dry_run::dry_run;
pub use install::images::Images;
pub use journal::cleanup::cleanup;
pub use own_cluster::OwnCluster;
pub use survey::fetch_objects;
pub use survey::wiring::Wiring;

use self::journal::Journal;
use self::prepare::Prepared;
use self::survey::Survey;
use super::{Feed, Problem, Stage};
use crate::error::{Error, Result};
use crate::history::StageFacts;
use crate::host::PrivateFolder;
use crate::scenario::{Cluster, Scenario, Step, Traffic};
use crate::traffic::Handle;

pub struct KubernetesStage<'a> {
    scenario: &'a Scenario,
    target: &'a Cluster,
    access: &'a Access,
    feed: Feed,
    announce: bool,
    /// From just before the first change.
    journal: Option<Journal>,
    prepared: Option<Prepared>,
    /// Each holds the kubeconfig of one `exec`.
    kubeconfigs: Vec<PrivateFolder>,
}

impl<'a> KubernetesStage<'a> {
    pub fn new(scenario: &'a Scenario, target: &'a Cluster, access: &'a Access, feed: Feed, announce: bool) -> Self {
        Self { scenario, target, access, feed, announce, journal: None, prepared: None, kubeconfigs: Vec::new() }
    }

    fn prepared(&mut self) -> Result<(&mut Prepared, &mut Journal)> {
        let both = self.prepared.as_mut().zip(self.journal.as_mut());
        both.ok_or_else(|| Error::Harness("the stage has not been prepared".into()))
    }
}

impl Stage for KubernetesStage<'_> {
    async fn prepare(&mut self) -> Result<StageFacts> {
        let survey = Survey::take(self.scenario, self.target, self.access).await?;
        let journal = self.journal.insert(Journal::new(&survey, self.feed.clone()));
        let prepared = prepare::prepare(survey, self.scenario, self.target, journal, &self.feed, self.announce).await?;
        Ok(self.prepared.insert(prepared).facts())
    }

    async fn start_traffic(&mut self, traffic: &[Traffic]) -> Result<Handle> {
        self.prepared()?.0.start_traffic(traffic).await
    }

    async fn step(&mut self, step: &Step) -> Result<Option<Problem>> {
        let (prepared, journal) = self.prepared()?;
        steps::take(step, &prepared.target, journal).await
    }

    fn exec_environment(&mut self) -> Result<Vec<(&'static str, OsString)>> {
        let survey = &self.prepared()?.0.target.survey;
        let mut environment = vec![("DRAINGAUGE_NAMESPACE", OsString::from(&survey.namespace))];
        let folder = PrivateFolder::new()?;
        environment.extend(survey.connection.pin(&survey.namespace, &folder)?.map(|file| ("KUBECONFIG", file.into())));
        self.kubeconfigs.push(folder);
        Ok(environment)
    }

    async fn restore(&mut self) -> Result<()> {
        let ran = self.prepared.take().is_some();
        match self.journal.take() {
            Some(journal) => journal.close(ran).await,
            None => Ok(()),
        }
    }
}
