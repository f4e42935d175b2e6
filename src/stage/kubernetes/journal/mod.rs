//! Every change that a run makes to the cluster: written to its Lease first, then made, and undone at the end.

mod changes;
pub mod cleanup;
mod cordon;
mod edits;
mod lease;
mod namespace;
mod ownership;
mod release;
mod scale;
mod seal;
mod undo;

use kube::api::PatchParams;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use self::lease::Held;
use self::release::Installed;
use self::scale::Scaled;
use self::seal::KEY_LABEL;
use self::undo::{ANNOTATION, Entries};
use super::api::access::Connection;
use super::api::names::NODE_LEASES;
use super::install::release::Planned;
use super::survey::Survey;
use super::workload::WorkloadApi;
use crate::error::{Error, Result};
use crate::objects::text;
use crate::output;
use crate::stage::Feed;

pub struct Journal {
    connection: Connection,
    run: String,
    namespace: String,
    subject: String,
    feed: Feed,
    entries: Entries,
    /// From the first edit of a workload that already ran.
    key: Option<String>,
    lease: Option<Held>,
    node_lease: Option<Held>,
    /// Keeps two runs of one chart from deleting each other's cluster-scoped objects.
    release_lease: Option<Held>,
    /// A Lease that was asked for just as Ctrl-C came must still be released.
    taking: Option<JoinHandle<Result<Option<Held>>>>,
    /// Calls that change something go on through Ctrl-C, so that none lands after its undoing.
    in_flight: TaskTracker,
}

impl Journal {
    pub fn new(survey: &Survey, feed: Feed) -> Self {
        Self {
            connection: survey.connection.clone(),
            run: survey.run.clone(),
            namespace: survey.namespace.clone(),
            subject: survey.workload.to_string(),
            feed,
            entries: Entries { owns_namespace: survey.owns_namespace, ..Entries::default() },
            key: None,
            lease: None,
            node_lease: None,
            release_lease: None,
            taking: None,
            in_flight: TaskTracker::new(),
        }
    }

    /// Makes the run's namespace if it has its own, and takes the workload's Lease, which then owns the agents.
    pub async fn open(&mut self) -> Result<&Held> {
        if self.entries.owns_namespace {
            self.see_through(namespace::create(
                self.connection.client.clone(),
                self.namespace.clone(),
                self.run.clone(),
            ))
            .await??;
        }
        let lease = self.take_lease(self.namespace.clone(), self.subject.clone()).await?;
        Ok(self.lease.insert(lease))
    }

    async fn take_lease(&mut self, namespace: String, subject: String) -> Result<Held> {
        let (client, run, feed) = (self.connection.client.clone(), self.run.clone(), self.feed.clone());
        let taking =
            self.taking.insert(tokio::spawn(Held::take(client, namespace.clone(), subject.clone(), run, feed)));
        let taken = taking.await;
        self.taking = None;
        match taken.map_err(|error| Error::Harness(error.to_string()))?? {
            Some(held) => Ok(held),
            None => Err(lease::refusal(&self.connection.client, &namespace, &subject).await),
        }
    }

    pub async fn see_through<T: Send + 'static>(&self, call: impl Future<Output = T> + Send + 'static) -> Result<T> {
        self.in_flight.spawn(call).await.map_err(|error| Error::Harness(error.to_string()))
    }

    async fn write(&self) -> Result<()> {
        let lease = self.lease.as_ref().ok_or_else(|| Error::Harness("the journal is not open".into()))?;
        Ok(lease.annotate(ANNOTATION, json!(self.entries).to_string()).await?)
    }

    /// Applies a patch, and says whether it changed the pods' template.
    pub async fn edit(&mut self, workload: &WorkloadApi, mut patch: Value) -> Result<bool> {
        let is_journaled = !self.entries.owns_namespace;
        if is_journaled {
            self.key = self.key.take().or_else(seal::new_key);
            label(&mut patch, json!(self.key))?;
        }
        let (before, after) = loop {
            let before = workload.get().await?;
            let after = workload.patch(patch.clone(), PatchParams::default().dry_run()).await?;
            // Otherwise someone else's change, made between the two calls, would be taken for the run's.
            if before["metadata"]["resourceVersion"] == after["metadata"]["resourceVersion"] {
                break (before, after);
            }
        };
        if is_journaled {
            self.entries.edits.get_or_insert_default().add(workload, &before, &after)?;
            self.write().await?;
        }
        let workload = workload.clone();
        self.see_through(async move { workload.patch(patch, PatchParams::default()).await }).await??;
        Ok(before["spec"]["template"] != after["spec"]["template"])
    }

    pub async fn scale(&mut self, workload: &WorkloadApi, replicas: u32) -> Result<()> {
        if workload.kind.takes_patches() {
            return self.edit(workload, workload.kind.scale(replicas)).await.map(drop);
        }
        if !self.entries.owns_namespace {
            let object = workload.get().await?;
            let (uid, before) = (text(&object["metadata"]["uid"]).into(), workload.desired(&object));
            let first = Scaled { workload: workload.to_string(), uid, before, asked: Vec::new() };
            self.entries.scaled.get_or_insert(first).asked.push(replicas.into());
            self.write().await?;
        }
        let workload = workload.clone();
        Ok(self.see_through(async move { workload.scale(replicas.into()).await }).await??)
    }

    /// Comes before Helm is first run.
    pub async fn expect_release(&mut self, planned: &Planned) -> Result<()> {
        let name = planned.release.name.clone();
        if !planned.outside.is_empty() || planned.shares_definitions {
            self.release_lease = Some(self.take_lease(NODE_LEASES.into(), format!("release/{name}")).await?);
        }
        self.entries.release = Some(Installed { name, outside: planned.outside.clone() });
        self.write().await
    }

    pub async fn cordon(&mut self, node: &str) -> Result<()> {
        self.node_lease = Some(self.take_lease(NODE_LEASES.into(), format!("node/{node}")).await?);
        self.entries.cordon = Some(node.into());
        self.write().await?;
        Ok(self.see_through(cordon::cordon(self.connection.client.clone(), node.into(), self.run.clone())).await??)
    }

    pub async fn uncordon(&mut self) -> Result<()> {
        if let Some(node) = &self.entries.cordon {
            cordon::uncordon(self.connection.client.clone(), node, &self.run).await?;
            self.entries.cordon = None;
        }
        if let Some(held) = &self.node_lease {
            held.release().await?;
        }
        self.node_lease = None;
        Ok(())
    }

    /// `ran` is false if the run stopped before its traffic: then nothing of it is left by the time this returns.
    pub async fn close(mut self, ran: bool) -> Result<()> {
        self.in_flight.close();
        self.in_flight.wait().await;
        let undone = async {
            if let Some(taking) = self.taking.take()
                && let Ok(Ok(Some(held))) = taking.await
            {
                held.release().await?;
            }
            self.uncordon().await?;
            let notes = self.entries.undo(&self.connection, &self.namespace, &self.run).await?;
            notes.iter().for_each(|note| output::tell(note));
            for held in [self.release_lease.take(), self.lease.take()].into_iter().flatten() {
                held.release().await?;
            }
            self.entries.await_rest(&self.connection.client, &self.namespace, !ran).await
        };
        undone.await.map_err(|error| {
            Error::Harness(format!("the cluster was not fully restored: {error}. Run `draingauge cleanup` to finish"))
        })
    }
}

fn label(patch: &mut Value, key: Value) -> Result<()> {
    let metadata = &patch["metadata"];
    if [metadata, &metadata["labels"]].iter().any(|part| !part.is_null() && !part.is_object()) {
        return Err(Error::Input("in a patch, `metadata` and its `labels` are mappings".into()));
    }
    patch["metadata"]["labels"][KEY_LABEL] = key;
    Ok(())
}
