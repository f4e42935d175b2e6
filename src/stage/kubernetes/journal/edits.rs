//! What a run has done to a workload that already ran, and how that is undone.

use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams};
use kube::{Client, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::changes::{self, Change};
use super::ownership;
use super::seal::{self, KEY_LABEL};
use crate::error::{Error, Result};
use crate::objects::text;
use crate::stage::kubernetes::api::call::{Failure, POLL, call, found, persist};
use crate::stage::kubernetes::api::pods;
use crate::stage::kubernetes::workload::{self, WorkloadApi};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Edits {
    /// As `deployment/web`.
    pub workload: String,
    uid: String,
    /// `changes` and `taken`, encrypted.
    sealed: Option<String>,
    /// 0.2.0 stored these as they are.
    #[serde(default, skip_serializing)]
    changes: Vec<Change>,
    /// The fields that other managers lost.
    #[serde(skip)]
    taken: Vec<Value>,
    #[serde(skip)]
    key_is_lost: bool,
}

impl Edits {
    /// Adds an edit. `after` has the key among its labels.
    pub fn add(&mut self, workload: &WorkloadApi, before: &Value, after: &Value) -> Result<()> {
        (self.workload, self.uid) = (workload.to_string(), text(&before["metadata"]["uid"]).into());
        self.record(before, after).ok_or_else(|| {
            Error::Harness(format!(
                "cannot journal a change: the cluster does not let {workload} have the label {KEY_LABEL}"
            ))
        })
    }

    fn record(&mut self, before: &Value, after: &Value) -> Option<()> {
        self.changes.extend(changes::between(before, after));
        self.taken.extend(ownership::taken(before, after));
        self.sealed = Some(seal::seal(key(after), json!((&self.changes, &self.taken)).to_string().into_bytes())?);
        Some(())
    }

    /// Reads what another process sealed, and says whether all is known. The key comes with the first change and goes
    /// with the last undoing, so without it there is nothing to undo, unless someone else has removed it.
    fn unseal(&mut self, object: &Value) -> bool {
        let Some(sealed) = self.sealed.as_ref().filter(|_| self.changes.is_empty() && self.taken.is_empty()) else {
            return true;
        };
        let opened = seal::open(key(object), sealed).and_then(|plain| serde_json::from_slice(&plain).ok());
        opened.map(|opened| (self.changes, self.taken) = opened).is_some() || !ownership::owns_any(object)
    }

    async fn api(&self, client: &Client, namespace: &str) -> Result<WorkloadApi> {
        let workload =
            self.workload.parse().map_err(|problem| Error::Harness(format!("the journal is damaged: {problem}")))?;
        WorkloadApi::find(client, namespace, &workload).await
    }

    /// Nothing, if it has been deleted since, or made anew.
    async fn live(&self, workload: &WorkloadApi) -> Result<Option<Value>, Failure> {
        Ok(found(workload.get().await)?.filter(|object| object["metadata"]["uid"] == self.uid))
    }

    /// Gives a note for each thing that was left because someone else had changed it.
    pub async fn undo(&mut self, client: &Client, namespace: &str) -> Result<Vec<String>> {
        let workload = self.api(client, namespace).await?;
        let Some(object) = persist(|| self.live(&workload)).await? else { return Ok(Vec::new()) };
        self.key_is_lost = !self.unseal(&object);
        let left = persist(|| self.restore_values(&workload)).await?;
        // The API server gives us each field that a request changes, so this takes a request of its own.
        persist(|| self.restore_managers(&workload)).await?;
        let note = |path| format!("Left {path} of {workload} as it is: someone else changed it during the run.");
        Ok(left.into_iter().map(note).collect())
    }

    async fn restore_values(&self, workload: &WorkloadApi) -> Result<Vec<String>, Failure> {
        let Some(live) = self.live(workload).await? else { return Ok(Vec::new()) };
        let mut object = live.clone();
        let left = changes::revert(&mut object, &self.changes);
        if object != live {
            let replace = async {
                let object: DynamicObject = serde_json::from_value(object).map_err(kube::Error::SerdeError)?;
                workload.api.replace(&workload.id.name, &PostParams::default(), &object).await
            };
            call(format!("undo the changes to {workload}"), replace).await?;
        }
        Ok(left)
    }

    async fn restore_managers(&self, workload: &WorkloadApi) -> Result<(), Failure> {
        let Some(live) = self.live(workload).await? else { return Ok(()) };
        let patch = Patch::Merge(json!({"metadata": {
            "resourceVersion": live["metadata"]["resourceVersion"],
            "labels": {KEY_LABEL: null},
            "managedFields": ownership::given_back(&live, &self.taken),
        }}));
        let purpose = format!("give the fields of {workload} back to their managers");
        call(purpose, workload.api.patch(&workload.id.name, &PatchParams::default(), &patch)).await.map(drop)
    }

    /// Waits for the rollout that `undo` set off. It is an error if the workload is not whole in the end.
    pub async fn await_rollout(&self, client: &Client, namespace: &str) -> Result<()> {
        let (workload, began) = (self.api(client, namespace).await?, Instant::now());
        if self.key_is_lost {
            return Err(Error::Harness(format!(
                "someone removed the label {KEY_LABEL} of {workload}, which opens the journal. Apply its manifest again"
            )));
        }
        let is_rolling = |object: &Value| !self.changes.is_empty() && !workload.kind.is_rolled_out(object);
        while let Some(object) = persist(|| self.live(&workload)).await?.filter(is_rolling) {
            let each = workload::start_allowance(&object) + workload::grace(&object);
            if began.elapsed() > each * workload.desired(&object).max(1) as u32 {
                return Err(Error::Harness(format!("{workload} has its spec back, but its pods are not all ready")));
            }
            for pod in persist(|| workload.pods(&object)).await? {
                if pods::is_starting(&pod) && workload.kind.is_stuck_on(&object, &pod) {
                    let (name, params) = (pod.name_any(), DeleteParams::default());
                    found(call("delete a stuck pod", workload.pod_api.delete(&name, &params)).await)?;
                }
            }
            sleep(2 * POLL).await;
        }
        Ok(())
    }
}

fn key(object: &Value) -> &str {
    text(&object["metadata"]["labels"][KEY_LABEL])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn web(password: &str, key: Option<&str>) -> Value {
        let containers = json!([{"name": "web", "env": [{"name": "DB_PASSWORD", "value": password}]}]);
        let ours = key.map(|_| json!([{"manager": "draingauge", "operation": "Update"}]));
        json!({"metadata": {"labels": {KEY_LABEL: key}, "managedFields": ours},
               "spec": {"template": {"spec": {"containers": containers}}}})
    }

    fn stored(before: &Value, after: &Value) -> String {
        let mut edits = Edits::default();
        edits.record(before, after).unwrap();
        json!(edits).to_string()
    }

    #[test]
    fn a_stored_journal_shows_no_value_and_opens_with_the_workloads_label() {
        let key = seal::new_key().unwrap();
        let (before, mut now) = (web("former-value", None), web("patched-value", Some(&key)));
        let stored = stored(&before, &now);
        for word in ["former-value", "patched-value", "DB_PASSWORD", &key] {
            assert!(!stored.contains(word), "{stored}");
        }
        let mut edits: Edits = serde_json::from_str(&stored).unwrap();
        assert!(edits.unseal(&now));
        assert!(changes::revert(&mut now, &edits.changes).is_empty());
        assert_eq!(now["spec"], before["spec"]);
    }

    #[test]
    fn without_its_key_a_journal_undoes_nothing_and_says_if_that_matters() {
        let (key, other) = (seal::new_key().unwrap(), seal::new_key().unwrap());
        let mut edits: Edits = serde_json::from_str(&stored(&web("old", None), &web("new", Some(&key)))).unwrap();
        assert!(edits.unseal(&web("old", None)), "the change was never made");
        assert!(!edits.unseal(&web("new", Some(&other))));
        assert!(edits.changes.is_empty());
    }

    #[test]
    fn a_journal_of_0_2_0_still_restores() {
        let fixture = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/journal-1.json"));
        let fixture: Value = serde_json::from_str(fixture).unwrap();
        let journal: Value =
            serde_json::from_str(text(&fixture["lease"]["metadata"]["annotations"]["draingauge/journal"])).unwrap();
        let mut edits: Edits = serde_json::from_value(journal["edits"].clone()).unwrap();
        let mut now = fixture["edited"].clone();
        assert!(edits.unseal(&now));
        assert_ne!(now["spec"], fixture["original"]["spec"]);
        assert!(changes::revert(&mut now, &edits.changes).is_empty());
        assert_eq!(now["spec"], fixture["original"]["spec"]);
    }
}
