//! Undoing what dead runs left.

use futures::future::try_join_all;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use super::lease;
use super::undo::{ANNOTATION, Entries};
use crate::error::{Error, Result};
use crate::stage::kubernetes::api::access::{Access, Connection};
use crate::stage::kubernetes::api::call::call;
use crate::stage::kubernetes::api::names::{NODE_LEASES, RUN_LABEL};

/// A run as the cluster shows it.
struct Trace {
    run: String,
    leases: Vec<Lease>,
    own_namespace: Option<String>,
}

pub async fn cleanup(
    access: &Access,
    only: Option<&str>,
    dry_run: bool,
    say: impl Fn(&str) -> Result<()>,
) -> Result<()> {
    let connection = Connection::open(access).await?;
    let client = connection.client.clone();
    let traces = traces(&client, only).await?;
    if traces.is_empty() {
        return say("No run has left anything.");
    }
    crate::output::tell(&format!(
        "Watching {} run(s) for signs of life, for up to {:?}.",
        traces.len(),
        lease::DURATION
    ));
    let alive = try_join_all(traces.iter().map(|trace| trace.is_alive(&client, only))).await?;
    let mut first_error = None;
    for (trace, alive) in traces.iter().zip(alive) {
        if alive {
            say(&format!("Run {} is alive, and is left alone.", trace.run))?;
        } else if let Err(error) = trace.undo(&connection, dry_run, &say).await {
            say(&format!("  failed: {error}"))?;
            first_error.get_or_insert(Error::Harness(format!("run {} was not fully undone: {error}", trace.run)));
        }
    }
    first_error.map_or(Ok(()), Err)
}

async fn traces(client: &Client, only: Option<&str>) -> Result<Vec<Trace>> {
    let labelled = ListParams::default().labels(RUN_LABEL);
    let api = only.map_or_else(|| Api::<Lease>::all(client.clone()), |only| Api::namespaced(client.clone(), only));
    let mut leases = call("list Leases (with -n, one namespace's are enough)", api.list(&labelled)).await?.items;
    let namespaces = match call("list namespaces", Api::<Namespace>::all(client.clone()).list(&labelled)).await {
        Err(failure) if failure.is(403) => Vec::new(),
        listed => listed?.items,
    };
    let namespaces = namespaces.into_iter().filter(|namespace| {
        namespace.metadata.deletion_timestamp.is_none() && only.is_none_or(|only| only == namespace.name_any())
    });
    let own: Vec<_> =
        namespaces.filter_map(|own| Some((own.labels().get(RUN_LABEL)?.clone(), own.name_any()))).collect();
    let run_of = |lease: &Lease| lease.labels().get(RUN_LABEL).cloned().unwrap_or_default();
    let mut runs: Vec<_> = leases.iter().map(run_of).chain(own.iter().map(|(run, _)| run.clone())).collect();
    runs.sort();
    runs.dedup();
    if only.is_some_and(|only| only != NODE_LEASES)
        && let Ok(nodes) = call("", Api::namespaced(client.clone(), NODE_LEASES).list(&labelled)).await
    {
        leases.extend(nodes);
    }
    let trace = |run: String| Trace {
        leases: leases.iter().filter(|lease| run_of(lease) == run).cloned().collect(),
        own_namespace: own.iter().find(|(of, _)| *of == run).map(|(_, name)| name.clone()),
        run,
    };
    Ok(runs.into_iter().map(trace).collect())
}

fn api_of(client: &Client, lease: &Lease) -> Api<Lease> {
    Api::namespaced(client.clone(), &lease.namespace().unwrap_or_default())
}

impl Trace {
    async fn is_alive(&self, client: &Client, only: Option<&str>) -> Result<bool> {
        if let Some(lease) = self.leases.first() {
            return Ok(lease::is_alive(&api_of(client, lease), &lease.name_any()).await?);
        }
        // It may have made its namespace a moment ago, and be about to take its Lease.
        tokio::time::sleep(lease::DURATION).await;
        Ok(traces(client, only).await?.iter().all(|later| later.run != self.run || !later.leases.is_empty()))
    }

    async fn undo(&self, connection: &Connection, dry_run: bool, say: &impl Fn(&str) -> Result<()>) -> Result<()> {
        let client = &connection.client;
        let journaled = self.leases.iter().find(|lease| lease.annotations().contains_key(ANNOTATION));
        let mut entries = match journaled {
            Some(lease) => serde_json::from_str(&lease.annotations()[ANNOTATION]).map_err(|error| {
                Error::Harness(format!("the journal in the Lease {} cannot be read: {error}", lease.name_any()))
            })?,
            None => Entries::default(),
        };
        entries.owns_namespace = self.own_namespace.is_some();
        // Whoever may write a Lease somewhere must not get to name what is deleted from the whole cluster.
        entries.release.take_if(|_| journaled.and_then(ResourceExt::namespace) != self.own_namespace);
        let beside_lease = journaled.or(self.leases.first()).and_then(ResourceExt::namespace);
        let namespace = self.own_namespace.clone().or(beside_lease).unwrap_or_default();
        say(&format!("Run {} is dead. {}:", self.run, if dry_run { "Would" } else { "Going to" }))?;
        entries.describe(&namespace).iter().try_for_each(|line| say(&format!("  {line}")))?;
        if dry_run {
            return Ok(());
        }
        entries.undo(connection, &namespace, &self.run).await?.iter().try_for_each(|note| say(&format!("  {note}")))?;
        for lease in &self.leases {
            lease::delete(&api_of(client, lease), lease).await?;
        }
        entries.await_rest(client, &namespace, true).await?;
        say("  Done.")
    }
}
