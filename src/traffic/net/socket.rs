//! Opens TCP connections, and learns which backend each one was sent to.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use rustix::io::Errno;
use socket2::{Domain, Socket, TcpKeepalive, Type};
use tokio::net::TcpStream;

use super::conntrack::Conntrack;
use super::ports::{Ports, QUARANTINE, REST};
use crate::error::{Error, Result};
use crate::history::Note;
use crate::model::{Micros, Outcome};
use crate::scenario::Traffic;
use crate::traffic::failure::Failure;
use crate::traffic::world::World;

const PORT_TRIES: usize = 128;
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(2)).with_interval(Duration::from_secs(1)).with_retries(3);
/// How long the other end of a stream may acknowledge nothing, be it data or keepalive's probes.
pub const UNACKNOWLEDGED: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, Default)]
pub struct SocketOptions {
    pub connect_timeout: Duration,
    /// Finds out when the other end of a quiet stream has vanished.
    pub keepalive: bool,
    pub receive_buffer: Option<usize>,
    /// The largest segment that the server may send.
    pub segment: Option<u32>,
    /// Whether the client has nothing more to say when it closes, so that a reset can stand for its FIN.
    pub may_reset: bool,
    /// Holds back the handshake's last ACK for a moment, so that the server's application sees no connection yet.
    pub half_open: bool,
}

impl SocketOptions {
    pub fn of(traffic: &Traffic, download_rate: Option<u64>) -> Self {
        // The kernel would otherwise take megabytes at once, and the server would never meet a slow reader.
        let slow = download_rate.filter(|_| !traffic.protocol().is_over_http2());
        Self {
            connect_timeout: traffic.connect_timeout,
            keepalive: traffic.protocol().is_stream(),
            may_reset: !traffic.protocol().is_stream(),
            half_open: false,
            segment: None,
            receive_buffer: slow.map(|rate| (rate / 4).clamp(16 << 10, 1 << 20) as usize),
        }
    }
}

/// A source port that was chosen here.
#[derive(Debug, Clone, Copy)]
pub struct Port {
    number: u16,
    /// Whether the server will remember its connection under another port.
    needs_rest: bool,
}

pub struct Sockets {
    conntrack: Option<Conntrack>,
    ports: RefCell<Ports>,
    /// The address that this host sends from, for each that it has sent to.
    sources: RefCell<HashMap<IpAddr, IpAddr>>,
}

impl Sockets {
    pub fn new(conntrack: bool) -> Result<Self> {
        let conntrack = conntrack.then(Conntrack::open).transpose().map_err(|error| {
            Error::Harness(format!(
                "cannot read the node's conntrack table: {error}. That takes NET_ADMIN and the nf_conntrack_netlink \
                 module; set `agent: {{network: pod}}` to do without"
            ))
        })?;
        Ok(Self { conntrack, ports: RefCell::new(Ports::of_this_host()), sources: RefCell::default() })
    }

    /// Gives the stream and, if it was chosen here, its port. `backend` is set as soon as it is known, so that a
    /// connect that fails or is given up has one too.
    pub async fn connect(
        &self,
        world: &World,
        address: SocketAddr,
        options: SocketOptions,
        backend: &mut Option<SocketAddr>,
    ) -> Result<(TcpStream, Option<Port>), Failure> {
        if address.ip().is_loopback() {
            return connect_on_loopback(address, options).await.map(|stream| (stream, None));
        }
        let (socket, source) = self.begin(address, options, world.now())?;
        let translated = |to: SocketAddr| Some(to).filter(|to| *to != address);
        let announced = self.conntrack.as_ref().and_then(|conntrack| conntrack.announced(source, address));
        *backend = announced.and_then(|(backend, _)| translated(backend));
        let unannounced = self.conntrack.as_ref().filter(|_| announced.is_none());
        if unannounced.is_some_and(Conntrack::is_full) {
            return Err(Failure::unsent("the node's conntrack table is full"));
        }
        let may_be_masqueraded = announced.map_or(!world.is_endpoint(address), |(_, is_masqueraded)| is_masqueraded);
        let needs_rest = may_be_masqueraded && !(options.may_reset && self.resets_in_a_hurry(world, &socket));
        self.ports.borrow_mut().hold(source.port(), world.now() + QUARANTINE);
        let result = finish(socket, options).await;
        if result.as_ref().err().is_none_or(|failure| failure.outcome == Outcome::Refused) {
            self.ports.borrow_mut().release(source.port());
        }
        if let Some(conntrack) = unannounced {
            *backend = conntrack.look_up(source, address).and_then(translated);
            if result.is_ok() && !world.is_endpoint(address) {
                world.note(Note::ConntrackMissedSome);
            }
        }
        result.map(|stream| (stream, Some(Port { number: source.port(), needs_rest })))
    }

    /// A reset leaves no TIME_WAIT at the server, so its port needs no rest.
    fn resets_in_a_hurry(&self, world: &World, socket: &Socket) -> bool {
        let resets = self.ports.borrow_mut().is_hurried(world.now()) && socket.set_linger(Some(Duration::ZERO)).is_ok();
        if resets {
            world.note(Note::ResetAfterResponses);
        }
        resets
    }

    /// The port's connection has ended, in silence or not.
    pub fn give_back(&self, port: Port, was_silent: bool, now: Micros) {
        if was_silent || port.needs_rest {
            self.ports.borrow_mut().hold(port.number, now + if was_silent { QUARANTINE } else { REST });
        }
    }

    /// Sends the SYN from a port with no past.
    fn begin(&self, to: SocketAddr, options: SocketOptions, now: Micros) -> Result<(Socket, SocketAddr), Failure> {
        let ip = self.source_for(to).map_err(|error| Failure::of_connect(&error))?;
        for _ in 0..PORT_TRIES {
            let source = SocketAddr::new(ip, self.ports.borrow_mut().next(now).ok_or_else(Failure::no_ports)?);
            if source == to || self.conntrack.as_ref().is_some_and(|conntrack| !conntrack.prepare(source, to)) {
                continue;
            }
            match send_syn(Some(source), to, options) {
                Ok(socket) => return Ok((socket, source)),
                Err(error) if matches!(error.kind(), io::ErrorKind::AddrInUse | io::ErrorKind::AddrNotAvailable) => {}
                Err(error) => return Err(Failure::of_connect(&error)),
            }
        }
        Err(Failure::no_ports())
    }

    fn source_for(&self, to: SocketAddr) -> io::Result<IpAddr> {
        if let Some(known) = self.sources.borrow().get(&to.ip()) {
            return Ok(*known);
        }
        // Connecting a UDP socket consults the routing table and sends nothing.
        let any = if to.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = UdpSocket::bind((any, 0))?;
        socket.connect(to)?;
        let source = socket.local_addr()?.ip();
        self.sources.borrow_mut().insert(to.ip(), source);
        Ok(source)
    }
}

/// Nothing is translated here, so the kernel may pick the port.
async fn connect_on_loopback(address: SocketAddr, options: SocketOptions) -> Result<TcpStream, Failure> {
    let socket = send_syn(None, address, options).map_err(|error| Failure::of_connect(&error))?;
    let stream = finish(socket, options).await?;
    // With no listener the kernel can pick the very port that was dialled, and connect the socket to itself.
    if stream.local_addr().is_ok_and(|local| local == address) {
        return Err(Failure::of_connect(&Errno::CONNREFUSED.into()));
    }
    Ok(stream)
}

fn send_syn(source: Option<SocketAddr>, to: SocketAddr, options: SocketOptions) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(to), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    // Lets a port in TIME_WAIT be used again, by this generator or by a server that is about to listen there.
    socket.set_reuse_address(true)?;
    if options.keepalive {
        socket.set_tcp_keepalive(&KEEPALIVE)?;
        // Keepalive is off while anything that was sent is unacknowledged.
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(Some(UNACKNOWLEDGED))?;
    }
    #[cfg(target_os = "linux")]
    if options.half_open {
        socket.set_tcp_quickack(false)?;
    }
    if let Some(size) = options.receive_buffer {
        socket.set_recv_buffer_size(size)?;
    }
    if let Some(size) = options.segment {
        socket.set_tcp_mss(size)?;
    }
    if let Some(source) = source {
        socket.bind(&source.into())?;
    }
    match socket.connect(&to.into()) {
        Err(error) if Errno::from_io_error(&error) != Some(Errno::INPROGRESS) => Err(error),
        _ => Ok(socket),
    }
}

async fn finish(socket: Socket, options: SocketOptions) -> Result<TcpStream, Failure> {
    let connect = async {
        let stream = TcpStream::from_std(socket.into())?;
        stream.writable().await?;
        stream.take_error()?.map_or(Ok(stream), Err)
    };
    let result = tokio::time::timeout(options.connect_timeout, connect).await;
    result.map_err(|_| Failure::connect_timeout())?.map_err(|error| Failure::of_connect(&error))
}
