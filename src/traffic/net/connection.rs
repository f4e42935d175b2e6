//! What is known of one connection. It becomes a record when the socket and every exchange have let go of it.

use std::cell::{Cell, OnceCell, RefCell};
use std::net::SocketAddr;
use std::rc::Rc;

use tokio::sync::Notify;

use super::census::{Census, PodKey};
use super::socket::Port;
use crate::history::{Connection, ConnectionEnd, ConnectionUse, GoAway, Peer, Record, TrafficId};
use crate::model::Micros;
use crate::traffic::failure::Hangup;
use crate::traffic::flow::UNRECORDED;
use crate::traffic::world::World;

/// A graceful stop sends two.
const MOST_GOAWAYS: usize = 8;

pub struct ConnectionState {
    world: Rc<World>,
    traffic: TrafficId,
    usage: ConnectionUse,
    port: Option<Port>,
    peer: RefCell<Peer>,
    census: Option<Rc<Census>>,
    counted_as: OnceCell<PodKey>,
    requests: Cell<u32>,
    first_byte: Cell<Option<Micros>>,
    last_heard: Cell<Micros>,
    last_used: Cell<Micros>,
    hangup: OnceCell<Hangup>,
    /// An end that one side announced, which then explains the hangup.
    agreed_end: OnceCell<ConnectionEnd>,
    close_notify: Cell<bool>,
    retired: Cell<bool>,
    given_up: Cell<bool>,
    closed: OnceCell<Micros>,
    goaways: RefCell<Vec<GoAway>>,
    goaway_came: Notify,
}

impl ConnectionState {
    pub fn new(
        world: &Rc<World>,
        traffic: TrafficId,
        usage: ConnectionUse,
        port: Option<Port>,
        peer: Peer,
        census: Option<Rc<Census>>,
    ) -> Rc<Self> {
        let state = Rc::new(Self {
            world: world.clone(),
            traffic,
            usage,
            port,
            peer: RefCell::new(peer),
            census,
            counted_as: OnceCell::new(),
            requests: Cell::new(0),
            first_byte: Cell::new(None),
            last_heard: Cell::new(usage.opened),
            last_used: Cell::new(usage.opened),
            hangup: OnceCell::new(),
            agreed_end: OnceCell::new(),
            close_notify: Cell::new(false),
            retired: Cell::new(false),
            given_up: Cell::new(false),
            closed: OnceCell::new(),
            goaways: RefCell::default(),
            goaway_came: Notify::new(),
        });
        state.count_as(|| state.pod().map(PodKey::Address));
        state
    }

    fn count_as(&self, pod: impl FnOnce() -> Option<PodKey>) {
        if let Some(census) = self.census.as_ref().filter(|_| self.counted_as.get().is_none())
            && let Some(pod) = pod()
        {
            census.join(self.counted_as.get_or_init(|| pod));
        }
    }

    pub fn usage(&self) -> ConnectionUse {
        self.usage
    }

    pub fn peer(&self) -> Peer {
        self.peer.borrow().clone()
    }

    /// The address of the pod at the other end.
    pub fn pod(&self) -> Option<SocketAddr> {
        let peer = self.peer.borrow();
        peer.backend.or(peer.dialed.filter(|dialed| self.world.is_endpoint(*dialed)))
    }

    pub fn answered_by(&self, name: &str) {
        self.peer.borrow_mut().answered_by = Some(name.to_owned());
        self.count_as(|| Some(PodKey::Name(name.to_owned())));
    }

    pub fn begin_request(&self) -> ConnectionUse {
        self.first_byte.set(None);
        let earlier = self.requests.replace(self.requests.get().saturating_add(1));
        ConnectionUse { reused: earlier > 0, ..self.usage }
    }

    pub fn end_request(&self) {
        self.last_used.set(self.world.now());
        // A pod known by its address was chosen when dialling. One known by name is known only now.
        if let (Some(census), Some(pod @ PodKey::Name(_))) = (&self.census, self.counted_as.get())
            && census.is_crowded(pod, &self.world)
        {
            self.retired.set(true);
        }
    }

    pub fn last_used(&self) -> Micros {
        self.last_used.get()
    }

    pub fn heard(&self) {
        let now = self.world.now();
        self.last_heard.set(now);
        self.first_byte.set(self.first_byte.get().or(Some(now)));
    }

    /// Since the latest request began.
    pub fn first_byte(&self) -> Option<Micros> {
        self.first_byte.get()
    }

    pub fn last_heard(&self) -> Micros {
        self.last_heard.get()
    }

    /// Only the first counts: the rest follow from it.
    pub fn hang_up(&self, how: Hangup) {
        self.hangup.get_or_init(|| how);
    }

    pub fn heard_close_notify(&self) {
        self.close_notify.set(true);
    }

    pub fn has_close_notify(&self) -> bool {
        self.close_notify.get()
    }

    /// The server seems to have fallen silent. Other exchanges on the connection may yet see it end in another way.
    pub fn give_up(&self) {
        self.given_up.set(true);
        self.retired.set(true);
    }

    pub fn hangup(&self) -> Option<Hangup> {
        self.hangup.get().cloned()
    }

    pub fn agree_to_end(&self, end: ConnectionEnd) {
        self.agreed_end.get_or_init(|| end);
    }

    pub fn close(&self) {
        self.closed.get_or_init(|| self.world.now());
    }

    pub fn is_reusable(&self) -> bool {
        !self.retired.get()
            && self.closed.get().is_none()
            && self.hangup.get().is_none()
            && self.agreed_end.get().is_none()
    }

    pub fn go_away(&self, last_stream: u32, code: u32) {
        let mut goaways = self.goaways.borrow_mut();
        goaways.truncate(MOST_GOAWAYS - 1);
        goaways.push(GoAway { at: self.world.now(), code, last_stream });
        self.agree_to_end(ConnectionEnd::Goodbye);
        self.goaway_came.notify_waiters();
    }

    pub fn last_goaway(&self) -> Option<GoAway> {
        self.goaways.borrow().last().copied()
    }

    pub async fn until_goaway(&self) -> GoAway {
        loop {
            if let Some(goaway) = self.last_goaway() {
                return goaway;
            }
            self.goaway_came.notified().await;
        }
    }
}

impl Drop for ConnectionState {
    fn drop(&mut self) {
        let ended = self.closed.take().unwrap_or_else(|| self.world.now());
        if let Some((census, pod)) = self.census.as_ref().zip(self.counted_as.get()) {
            census.leave(pod);
        }
        if self.given_up.get() {
            self.hang_up(Hangup::Silence);
        }
        if let Some(port) = self.port {
            self.world.sockets.give_back(port, self.hangup.get() == Some(&Hangup::Silence), ended);
        }
        if self.traffic == UNRECORDED {
            return;
        }
        let end = self.agreed_end.take().unwrap_or(match self.hangup.get() {
            None => ConnectionEnd::Client,
            Some(Hangup::Fin | Hangup::Tls(_)) => ConnectionEnd::Fin,
            Some(Hangup::Reset) => ConnectionEnd::Reset,
            Some(Hangup::Silence) => ConnectionEnd::Silence,
        });
        self.world.record(Record::Connection(Connection {
            traffic: self.traffic,
            id: self.usage.id,
            opened: self.usage.opened,
            ended,
            end,
            requests: self.requests.get(),
            peer: self.peer.take(),
            goaways: self.goaways.take(),
        }));
    }
}
