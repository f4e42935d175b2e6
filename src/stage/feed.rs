//! How a stage tells the driver what happens, and the present state that follows from it.

use std::collections::BTreeMap;

use tokio::sync::{mpsc, watch};

use super::logs::Logs;
use crate::history::{Endpoint, EndpointChange, Happening, Pod, Record};
use crate::model::Clock;
use crate::redact;

/// The target as last told.
#[derive(Debug, Clone, Default)]
pub struct View {
    /// By UID, those that are gone too.
    pub pods: BTreeMap<String, Pod>,
    pub endpoints: Vec<Endpoint>,
}

impl View {
    /// The pods that nothing has begun to stop.
    pub fn staying(&self) -> impl Iterator<Item = &Pod> {
        self.pods.values().filter(|pod| !pod.gone && pod.deletion.is_none())
    }

    pub fn terminating(&self) -> impl Iterator<Item = &Pod> {
        self.pods.values().filter(|pod| !pod.gone && pod.deletion.is_some())
    }
}

#[derive(Debug, Clone)]
pub struct Feed {
    pub clock: Clock,
    pub logs: Logs,
    records: mpsc::UnboundedSender<Record>,
    view: watch::Sender<View>,
}

impl Feed {
    pub fn new(clock: Clock) -> (Self, mpsc::UnboundedReceiver<Record>) {
        let (records, receiver) = mpsc::unbounded_channel();
        (Self { clock, logs: Logs::default(), records, view: watch::Sender::default() }, receiver)
    }

    /// Records that something happened just now. A pod that has not changed is left out.
    pub fn tell(&self, what: Happening) {
        let is_news = match &what {
            Happening::Pod(pod) => {
                redact::keep_pod_name(&pod.name);
                self.view.send_if_modified(|view| view.pods.insert(pod.uid.clone(), pod.clone()).as_ref() != Some(pod))
            }
            _ => true,
        };
        if is_news {
            // The driver stops listening when the history is closed, before the stage is restored.
            let _ = self.records.send(Record::event(self.clock.now(), what));
        }
    }

    /// Takes every endpoint of the Service, across its slices, and records what has changed.
    pub fn list_endpoints(&self, endpoints: Vec<Endpoint>) {
        let change = EndpointChange::between(&self.view().endpoints, &endpoints);
        if !change.listed.is_empty() || !change.unlisted.is_empty() {
            self.view.send_modify(|view| view.endpoints = endpoints);
            self.tell(Happening::Endpoints(change));
        }
    }

    pub fn view(&self) -> watch::Ref<'_, View> {
        self.view.borrow()
    }

    pub async fn until(&self, holds: impl FnMut(&View) -> bool) {
        // The sender is in `self`, so the channel cannot close.
        let _ = self.view.subscribe().wait_for(holds).await;
    }
}
