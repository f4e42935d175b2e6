//! One of a scenario's traffic groups, prepared for sending, and how it opens a connection.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;

use http::HeaderName;
use http::header::{CONTENT_TYPE, SERVER};

use super::attempt::Attempt;
use super::failure::{Failure, Hangup};
use super::group::Group;
use super::login::Login;
use super::net::{Census, ConnectionState, Router, SocketOptions, Tls, Wire, secure};
use super::pool::Pool;
use super::protocol::Template;
use super::supply::Supply;
use super::work::Broker;
use super::world::World;
use super::{Destination, pacer};
use crate::error::{Error, Result};
use crate::history::{ConnectionUse, PINNED, Peer, TrafficId};
use crate::model::{Micros, Protocol, Reuse};
use crate::scenario::{Head, Load, Source, Traffic};

/// The id of a login's flow, whose requests and connections are no part of the history.
pub const UNRECORDED: TrafficId = TrafficId::MAX;

pub struct Flow {
    pub id: TrafficId,
    pub traffic: Traffic,
    pub world: Rc<World>,
    pub router: Router,
    pub tls: Option<Tls>,
    pub template: Template,
    /// Of a response: the one that names the pod, any that the protocol reads, and last `Server`.
    pub wanted_headers: Vec<HeaderName>,
    /// Whether the next response is to tell which server the pods run. Only the first is asked.
    pub asks_for_server: Cell<bool>,
    pub pool: Pool,
    pub broker: Broker,
    /// Those whose tokens it is the first to use.
    pub logins: Vec<Rc<Login>>,
    pub group: Rc<Group>,
    pub pin: Option<Pin>,
    /// Kept for connections that last, which have to reach every pod.
    census: Option<Rc<Census>>,
}

/// Why a flow dials one stopping pod, whatever its group's route. That decides which of its requests are recorded.
#[derive(Clone, Copy)]
pub enum Pin {
    /// Those that the pod took up. One that is due before `idle_until` finds it idle, so it is taken up at once.
    Across { idle_until: Option<Micros> },
    /// All of them, as for any client.
    Late,
    /// None.
    Trial,
}

impl Flow {
    pub fn new(id: TrafficId, traffic: Traffic, destination: &Destination, world: &Rc<World>) -> Result<Self> {
        let invalid = |problem: String| Error::Input(format!("traffic `{}`: {problem}", traffic.name));
        let head = traffic.payload.head().cloned().unwrap_or_else(|| Head::new(traffic.protocol()));
        let (mut supplies, mut logins) = (Vec::new(), Vec::new());
        for variable in &traffic.vars.0 {
            let (supply, is_new) = world.supplies.of(variable, world.share).map_err(invalid)?;
            if let (Source::Login(login), Supply::Login(session), true) = (&variable.source, &*supply, is_new) {
                logins.extend(Login::chain(login, session.clone(), &traffic, destination, world)?);
            }
            supplies.push(supply);
        }
        let template = Template::new(&traffic, &head, destination, supplies).map_err(invalid)?;
        let tls = traffic.tls.as_ref().map(|tls| Tls::new(tls, template.host(), traffic.protocol()));
        let lasts = traffic.connection == Reuse::Pooled || matches!(traffic.load, Load::Streams(_));
        let pod_header = HeaderName::try_from(&head.pod_header)
            .map_err(|_| invalid("podHeader is not the name of a header".to_owned()))?;
        let protocols_header = (traffic.protocol() == Protocol::Sse).then_some(CONTENT_TYPE);
        Ok(Self {
            id,
            world: world.clone(),
            router: Router::new(&traffic.route, destination, world).map_err(invalid)?,
            tls: tls.transpose().map_err(invalid)?,
            template,
            wanted_headers: [pod_header].into_iter().chain(protocols_header).chain([SERVER]).collect(),
            asks_for_server: Cell::new(id != UNRECORDED && traffic.route.kind().path().ends_at_pod()),
            pool: Pool::new(&traffic, world.share, world.routable().len()),
            logins,
            group: Rc::new(Group::new(head.expect)),
            pin: None,
            broker: Broker::default(),
            census: (lasts && traffic.route.kind().path().ends_at_pod()).then(Rc::default),
            traffic,
        })
    }

    /// The same group, on fresh connections to one pod.
    pub fn pinned_to(&self, pod: SocketAddr, pin: Pin) -> Self {
        let traffic = Traffic { connection: Reuse::Fresh, ..self.traffic.clone() };
        Self {
            id: self.id,
            world: self.world.clone(),
            router: Router::to(pod),
            // A URL's TLS is the proxy's.
            tls: self.tls.clone().filter(|_| !self.is_proxied()),
            template: self.template.clone(),
            wanted_headers: self.wanted_headers.clone(),
            asks_for_server: Cell::new(false),
            pool: Pool::new(&traffic, self.world.share, 1),
            logins: Vec::new(),
            group: self.group.clone(),
            pin: Some(pin),
            broker: Broker::default(),
            census: None,
            traffic,
        }
    }

    /// Whether one of its lasting connections is known to lead to this pod.
    pub fn is_open_to(&self, pod: SocketAddr) -> bool {
        self.census.as_ref().is_some_and(|census| census.has(pod))
    }

    pub fn headers_to_keep(&self) -> &[HeaderName] {
        &self.wanted_headers[..self.wanted_headers.len() - usize::from(!self.asks_for_server.get())]
    }

    pub fn is_proxied(&self) -> bool {
        !self.traffic.route.kind().path().ends_at_pod()
    }

    /// How many connections it keeps open when all is well.
    pub fn standing_connections(&self) -> usize {
        match self.traffic.load {
            Load::Streams(streams) => pacer::slots(streams, self.world.share).count(),
            Load::Rate(_) => self.pool.size(),
        }
    }

    /// Opens a connection. The attempt learns where it led even if that fails or is given up.
    pub async fn dial(&self, attempt: &mut Attempt<'_>) -> Result<Wire, Failure> {
        let world = &self.world;
        let options = SocketOptions::of(&self.traffic, self.template.rates.download);
        let mut redials = (4 * world.routable().len() + 8).min(64);
        let (stream, usage, port) = loop {
            let address = self.router.pick(world, self.traffic.connect_timeout).await?;
            let id = world.next_connection_id() | if self.pin.is_some() { PINNED } else { 0 };
            let mut usage = ConnectionUse { id, opened: world.now(), established: None, reused: false };
            attempt.record.connection = Some(usage);
            attempt.record.peer = Peer { dialed: Some(address), ..Peer::default() };
            let backend = &mut attempt.record.peer.backend;
            let connected = world.sockets.connect(world, address, options, backend).await;
            let (stream, port) = connected.inspect_err(|failure| self.router.failed(failure))?;
            usage.established = Some(world.now());
            attempt.record.connection = Some(usage);
            let crowded = backend.zip(self.census.as_ref()).is_some_and(|(pod, census)| census.would_crowd(pod, world));
            if !crowded || redials == 0 {
                break (stream, usage, port);
            }
            redials -= 1;
        };
        let state = ConnectionState::new(world, self.id, usage, port, attempt.record.peer.clone(), self.census.clone());
        let io = secure(stream, self.tls.as_ref()).await.map_err(|error| {
            let hangup = Hangup::of(&error);
            state.hang_up(hangup.clone());
            hangup.failure(false)
        })?;
        Ok(Wire::new(io, state, self.traffic.protocol().is_over_http2()))
    }
}
