//! Leases, which keep two runs off one workload or node and show that a run is alive.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::error::{Error, Result};
use crate::history::Happening;
use crate::stage::Feed;
use crate::stage::kubernetes::api::call::{Failure, POLL, call, found, persist};
use crate::stage::kubernetes::api::names::RUN_LABEL;

const RENEW_EVERY: Duration = Duration::from_secs(2);
pub const DURATION: Duration = Duration::from_secs(10);

pub struct Held {
    api: Api<Lease>,
    lease: Lease,
    _renewal: AbortOnDropHandle<()>,
}

fn renewal() -> Value {
    json!(format!("{:.6}", jiff::Timestamp::now()))
}

fn name_for(subject: &str) -> String {
    format!("draingauge-{}", subject.replace('/', "-"))
}

impl Held {
    /// `subject` is as `deployment/web` or `node/worker`. Gives nothing if another run holds it.
    pub async fn take(
        client: Client,
        namespace: String,
        subject: String,
        run: String,
        feed: Feed,
    ) -> Result<Option<Self>> {
        let (api, name) = (Api::<Lease>::namespaced(client, &namespace), name_for(&subject));
        let wanted = serde_json::from_value(json!({
            "metadata": {"name": name, "labels": {RUN_LABEL: run}},
            "spec": {"holderIdentity": run, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": renewal()},
        }))
        .map_err(|error| Error::Harness(format!("cannot describe a Lease: {error}")))?;
        let lease = match call(format!("take the Lease {name}"), api.create(&PostParams::default(), &wanted)).await {
            Err(failure) if failure.is(409) => return Ok(None),
            created => created?,
        };
        let renewal = tokio::spawn(renew(api.clone(), lease.clone(), feed));
        Ok(Some(Self { api, lease, _renewal: AbortOnDropHandle::new(renewal) }))
    }

    /// What this owns is deleted with it.
    pub fn as_owner(&self) -> Value {
        json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "name": self.lease.name_any(), "uid": self.lease.uid()})
    }

    pub async fn annotate(&self, key: &str, value: String) -> Result<(), Failure> {
        let patch = Patch::Merge(json!({"metadata": {"uid": self.lease.uid(), "annotations": {key: value}}}));
        call("write the run's journal", self.api.patch(&self.lease.name_any(), &PatchParams::default(), &patch))
            .await
            .map(drop)
    }

    pub async fn release(&self) -> Result<(), Failure> {
        delete(&self.api, &self.lease).await
    }
}

/// Why `take` gave nothing.
pub async fn refusal(client: &Client, namespace: &str, subject: &str) -> Error {
    let name = name_for(subject);
    match is_alive(&Api::namespaced(client.clone(), namespace), &name).await {
        Ok(true) => Error::Input(format!(
            "another draingauge run is using {subject} (it holds the Lease {namespace}/{name}). Wait for it to end"
        )),
        Ok(false) => Error::Input(format!(
            "a run that was killed still holds {subject}. Undo what it left with `draingauge cleanup`"
        )),
        Err(failure) => failure.into(),
    }
}

async fn renew(api: Api<Lease>, lease: Lease, feed: Feed) {
    loop {
        sleep(RENEW_EVERY).await;
        // With the UID, a Lease that another run has taken since is not renewed in its name.
        let patch = Patch::Merge(json!({"metadata": {"uid": lease.uid()}, "spec": {"renewTime": renewal()}}));
        let renewed = call("renew the Lease", api.patch(&lease.name_any(), &PatchParams::default(), &patch)).await;
        if renewed.is_err_and(|failure| [404, 409, 422].into_iter().any(|code| failure.is(code))) {
            let reason = format!("the run lost its Lease {}, so another may have disturbed it", lease.name_any());
            return feed.tell(Happening::Gap { reason });
        }
    }
}

pub async fn delete(api: &Api<Lease>, lease: &Lease) -> Result<(), Failure> {
    let preconditions = Some(Preconditions { uid: lease.uid(), resource_version: None });
    let (name, only_this) = (lease.name_any(), DeleteParams { preconditions, ..DeleteParams::default() });
    persist(|| async {
        match call(format!("release the Lease {name}"), api.delete(&name, &only_this)).await {
            Err(failure) if failure.is(404) || failure.is(409) => Ok(()),
            deleted => deleted.map(drop),
        }
    })
    .await
}

/// Watches for a renewal, because the holder's clock cannot be compared with this host's.
pub async fn is_alive(api: &Api<Lease>, name: &str) -> Result<bool, Failure> {
    let read = async || Ok(found(call(format!("read the Lease {name}"), api.get(name)).await)?.map(|lease| lease.spec));
    let (first, deadline) = (read().await?, Instant::now() + DURATION);
    while Instant::now() < deadline {
        sleep(2 * POLL).await;
        if first.is_none() || read().await? != first {
            return Ok(true);
        }
    }
    Ok(false)
}
