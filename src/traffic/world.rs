//! What every part of a generator shares.

use std::cell::{Cell, Ref, RefCell};
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Share;
use super::net::Sockets;
use super::supply::Supplies;
use crate::history::{Endpoint, EndpointChange, Happening, Note, Record};
use crate::model::{Clock, Micros};

pub struct World {
    pub clock: Clock,
    pub share: Share,
    pub sockets: Sockets,
    pub supplies: Supplies,
    /// Whether warm-up is over.
    pub measuring: Cell<bool>,
    /// Whether the pods have been seen to end a TLS connection with close_notify.
    pub pods_send_close_notify: Cell<bool>,
    /// The pods whose gRPC health check has said SERVING.
    pub once_serving: RefCell<foldhash::HashSet<SocketAddr>>,
    pub stopping: CancellationToken,
    /// The end of the wait for jobs.
    pub deadline: CancellationToken,
    /// What has to end before the generator does.
    pub work: TaskTracker,
    records: RefCell<Vec<Record>>,
    noted: RefCell<HashSet<Note>>,
    connections: Cell<u64>,
    endpoints: RefCell<HashSet<Endpoint>>,
    routable: RefCell<Vec<SocketAddr>>,
    /// The pod that last had each address.
    owners: RefCell<HashMap<SocketAddr, Option<String>>>,
    deleted: RefCell<HashMap<String, Micros>>,
    signalled: RefCell<HashSet<String>>,
    gone: watch::Sender<HashMap<String, Micros>>,
}

impl World {
    pub fn new(clock: Clock, share: Share, sockets: Sockets) -> Self {
        Self {
            clock,
            share,
            sockets,
            supplies: Supplies::default(),
            measuring: Cell::new(false),
            pods_send_close_notify: Cell::new(false),
            once_serving: RefCell::default(),
            stopping: CancellationToken::new(),
            deadline: CancellationToken::new(),
            work: TaskTracker::new(),
            records: RefCell::default(),
            noted: RefCell::default(),
            connections: Cell::new(u64::from(share.index) << 48),
            endpoints: RefCell::default(),
            routable: RefCell::default(),
            owners: RefCell::default(),
            deleted: RefCell::default(),
            signalled: RefCell::default(),
            gone: watch::Sender::default(),
        }
    }

    pub fn now(&self) -> Micros {
        self.clock.now()
    }

    pub async fn sleep_until(&self, at: Micros) {
        tokio::time::sleep_until(self.clock.instant(at)).await;
    }

    pub fn record(&self, record: Record) {
        self.records.borrow_mut().push(record);
    }

    pub fn event(&self, what: Happening) {
        self.record(Record::event(self.now(), what));
    }

    /// Tells the user, once.
    pub fn note(&self, note: Note) {
        if self.noted.borrow_mut().insert(note.clone()) {
            self.event(Happening::Note(note));
        }
    }

    pub fn take_records(&self) -> Vec<Record> {
        let next = Vec::with_capacity(self.records.borrow().len());
        self.records.replace(next)
    }

    pub fn next_connection_id(&self) -> u64 {
        self.connections.replace(self.connections.get() + 1)
    }

    pub fn change_endpoints(&self, change: EndpointChange) {
        let mut endpoints = self.endpoints.borrow_mut();
        for endpoint in &change.unlisted {
            endpoints.remove(endpoint);
        }
        endpoints.extend(change.listed);
        self.routable.replace(routable(&endpoints));
        // An address can be listed for a pod that is leaving and for its heir. The heir is written last, and wins.
        let (leaving, staying): (Vec<_>, Vec<_>) = endpoints.iter().partition(|endpoint| endpoint.terminating);
        let listed = leaving.into_iter().chain(staying).map(|endpoint| (endpoint.address, endpoint.uid.clone()));
        self.owners.borrow_mut().extend(listed);
    }

    /// The addresses that kube-proxy would send a new connection to.
    pub fn routable(&self) -> Ref<'_, Vec<SocketAddr>> {
        self.routable.borrow()
    }

    pub fn is_endpoint(&self, address: SocketAddr) -> bool {
        self.owners.borrow().contains_key(&address)
    }

    pub fn owner(&self, address: SocketAddr) -> Option<String> {
        let owners = self.owners.borrow();
        // A connection can be to another of the pod's ports. Pods on loopback differ by their port alone.
        let by_ip = || owners.iter().find(|(known, _)| known.ip() == address.ip() && !known.ip().is_loopback());
        owners.get(&address).or_else(|| by_ip().map(|(_, uid)| uid)).cloned().flatten()
    }

    pub fn set_deleted(&self, uid: String) {
        self.deleted.borrow_mut().insert(uid, self.now());
    }

    pub fn is_deleted(&self, uid: &str) -> bool {
        self.deleted.borrow().contains_key(uid)
    }

    /// Whether any pod was between its deletion and its end at some time in this span.
    pub fn was_terminating(&self, from: Micros, to: Micros) -> bool {
        self.deleted.borrow().iter().any(|(uid, at)| *at <= to && self.gone_at(uid).is_none_or(|gone| gone >= from))
    }

    pub fn set_signalled(&self, uid: String) {
        self.signalled.borrow_mut().insert(uid);
    }

    pub fn is_signalled(&self, uid: &str) -> bool {
        self.signalled.borrow().contains(uid)
    }

    pub fn last_gone(&self) -> Option<Micros> {
        self.gone.borrow().values().copied().max()
    }

    pub fn set_gone(&self, uid: String) {
        self.gone.send_modify(|gone| {
            gone.entry(uid).or_insert(self.now());
        });
    }

    pub fn gone_at(&self, uid: &str) -> Option<Micros> {
        self.gone.borrow().get(uid).copied()
    }

    pub async fn until_gone(&self, uid: &str) {
        // The sender is in `self`, so the wait cannot fail.
        let _ = self.gone.subscribe().wait_for(|gone| gone.contains_key(uid)).await;
    }
}

/// The ready endpoints or, with none, those that are terminating and still serve.
fn routable(endpoints: &HashSet<Endpoint>) -> Vec<SocketAddr> {
    let any_ready = endpoints.iter().any(|endpoint| endpoint.ready);
    let mut addresses: Vec<_> = endpoints
        .iter()
        .filter(|endpoint| if any_ready { endpoint.ready } else { endpoint.serving && endpoint.terminating })
        .map(|endpoint| endpoint.address)
        .collect();
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}
