//! The whole generator against servers on loopback, and the harness for that.

mod across;
#[cfg(target_os = "linux")]
mod conntrack;
mod control;
mod grpc;
mod holds;
mod http1;
mod http2;
mod late;
mod login;
mod pools;
mod silence;
mod streams;
mod tls;
mod vars;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

pub use self::http2::frame;
use super::{Command, Destination, Handle, Plan, Share, spawn};
use crate::history::{Connection, Echo, Endpoint, EndpointChange, Happening, Note, Record, Request, Stream};
use crate::model::{Clock, Protocol, Reuse};
use crate::scenario::{GrpcCall, Head, HttpRequest, Load, Messages, Payload, Secret, Traffic, TransferRates};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(30);
/// For tests in which a timeout is the expected result.
const SHORT: Duration = Duration::from_millis(1000);
const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

#[derive(Debug, Default)]
struct Seen {
    requests: Vec<Request>,
    /// Those that a busy machine kept from starting in time. They say nothing of what a test is about.
    late: Vec<Request>,
    connections: Vec<Connection>,
    streams: Vec<Stream>,
    echoes: Vec<Echo>,
    events: Vec<Happening>,
}

struct Run {
    handle: Handle,
    clock: Clock,
    endpoints: Vec<Endpoint>,
    seen: Seen,
}

impl Run {
    fn start(traffic: Traffic, pods: &[SocketAddr]) -> Self {
        Self::of(plan(traffic, pods))
    }

    fn of(plan: Plan) -> Self {
        let (clock, endpoints) = (Clock::start(), plan.endpoints.clone());
        Self { handle: spawn(plan, clock).unwrap(), clock, endpoints, seen: Seen::default() }
    }

    /// Its traffic starts only once it has obeyed the commands.
    async fn after(commands: impl IntoIterator<Item = Command>, traffic: Traffic, pod: SocketAddr) -> Self {
        let mut run = Self::of(Plan { share: Share { index: 0, of: 2 }, ..plan(traffic, &[pod]) });
        run.until(|seen| seen.events.contains(&Happening::AwaitingStart)).await;
        commands.into_iter().for_each(|command| run.tell(command));
        run.tell(Command::Start { at: run.clock.now() });
        run
    }

    async fn first_request(mut self) -> Request {
        self.until_requests(1).await;
        self.stop().await.requests.remove(0)
    }

    fn tell(&self, command: Command) {
        self.handle.commands.send(command).unwrap();
    }

    fn list(&mut self, endpoints: Vec<Endpoint>) {
        self.tell(Command::Endpoints(EndpointChange::between(&self.endpoints, &endpoints)));
        self.endpoints = endpoints;
    }

    async fn until(&mut self, is_enough: impl Fn(&Seen) -> bool) {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        while !is_enough(&self.seen) {
            assert!(self.receive(deadline).await, "the generator ended early: {:#?}", self.seen);
        }
    }

    async fn until_requests(&mut self, count: usize) {
        self.until(|seen| seen.requests.len() >= count).await;
    }

    async fn receive(&mut self, deadline: tokio::time::Instant) -> bool {
        let batch = tokio::time::timeout_at(deadline, self.handle.records.recv()).await;
        let Some(batch) = batch.unwrap_or_else(|_| panic!("waited in vain: {:#?}", self.seen)) else { return false };
        for record in batch {
            match record {
                Record::Event(event) => self.seen.events.push(event.what),
                Record::Request(request) if request.sent.is_none() => self.seen.late.push(request),
                Record::Request(request) => self.seen.requests.push(request),
                Record::Connection(connection) => self.seen.connections.push(connection),
                Record::Stream(stream) => self.seen.streams.push(stream),
                Record::Echo(echo) => self.seen.echoes.push(echo),
            }
        }
        true
    }

    /// Every run has to account for each request that it scheduled.
    async fn end(mut self, how: Command) -> Seen {
        self.tell(how);
        let deadline = tokio::time::Instant::now() + PATIENCE;
        while self.receive(deadline).await {}
        let count = (self.seen.requests.len() + self.seen.late.len()) as u64;
        assert_eq!(self.seen.events.last(), Some(&Happening::Scheduled { traffic: 0, count }));
        self.seen
    }

    async fn stop(self) -> Seen {
        self.end(Command::Stop).await
    }
}

impl Seen {
    fn has_note(&self, note: Note) -> bool {
        self.events.contains(&Happening::Note(note))
    }
}

fn plan(traffic: Traffic, pods: &[SocketAddr]) -> Plan {
    Plan {
        traffic: vec![traffic],
        destination: Destination { host: "web.test".to_owned(), port: 80, ..Destination::default() },
        endpoints: pods.iter().copied().map(endpoint).collect(),
        conntrack: false,
        share: Share::WHOLE,
    }
}

/// The pod's UID is its address.
fn endpoint(address: SocketAddr) -> Endpoint {
    Endpoint { uid: Some(address.to_string()), address, node: None, ready: true, serving: true, terminating: false }
}

/// One request, or one slot.
fn single(protocol: Protocol) -> Traffic {
    Traffic::new("test", protocol, if protocol.is_stream() { Load::Streams(1) } else { Load::Rate(0.001) })
}

fn steady(protocol: Protocol, connection: Reuse) -> Traffic {
    Traffic { connection, ..Traffic::new("test", protocol, Load::Rate(50.0)) }
}

/// A request with a body, at these bytes a second up and down.
fn posting(protocol: Protocol, body: impl Into<Vec<u8>>, upload: Option<u64>, download: Option<u64>) -> Traffic {
    let request = HttpRequest { head: Head::new(protocol), method: "POST".into(), body: Some(Secret::new(body)) };
    let version = if protocol.is_over_http2() { Payload::Http2 } else { Payload::Http1 };
    Traffic { payload: version(request, TransferRates { upload, download }), ..single(protocol) }
}

fn hello_every(interval: Duration) -> Messages {
    Messages { message: Secret::new("hello"), interval }
}

async fn requests(traffic: Traffic, pod: SocketAddr, count: usize) -> Seen {
    let mut run = Run::start(traffic, &[pod]);
    run.until_requests(count).await;
    run.stop().await
}

async fn first_request(traffic: Traffic, pod: SocketAddr) -> Request {
    requests(traffic, pod, 1).await.requests.remove(0)
}

async fn first_stream(traffic: Traffic, pod: SocketAddr) -> Stream {
    let mut run = Run::start(traffic, &[pod]);
    run.until(|seen| !seen.streams.is_empty()).await;
    run.end(Command::Abort).await.streams.remove(0)
}

/// Each connection is handed over with its number.
async fn serve<F>(handle: impl Fn(TcpStream, usize) -> F + Send + 'static) -> SocketAddr
where
    F: Future<Output: Send> + Send + 'static,
{
    serve_on(TcpListener::bind("127.0.0.1:0").await.unwrap(), handle)
}

fn serve_on<F>(listener: TcpListener, handle: impl Fn(TcpStream, usize) -> F + Send + 'static) -> SocketAddr
where
    F: Future<Output: Send> + Send + 'static,
{
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        for number in 0.. {
            let (socket, _) = listener.accept().await.unwrap();
            socket.set_nodelay(true).unwrap();
            tokio::spawn(handle(socket, number));
        }
    });
    address
}

async fn good_pod() -> SocketAddr {
    serve(async |socket, _| answer_all(socket, OK).await).await
}

/// A port that refuses, and that nobody else can take while the socket lives.
fn closed_port() -> (tokio::net::TcpSocket, SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

async fn read_head(socket: &mut (impl AsyncRead + Unpin)) -> Option<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(socket.read_u8().await.ok()?);
    }
    String::from_utf8(head).ok()
}

async fn answer_all(mut socket: impl AsyncRead + AsyncWrite + Unpin, response: impl AsRef<[u8]>) {
    while read_head(&mut socket).await.is_some() && socket.write_all(response.as_ref()).await.is_ok() {}
}

#[derive(Debug, Clone, Copy)]
enum End {
    Fin,
    Reset,
    Silence,
    /// These bytes, again and again.
    Flood(&'static [u8]),
    Trickle,
}

impl End {
    async fn apply(self, mut socket: TcpStream) {
        match self {
            Self::Fin => {
                // Closing with unread bytes would send a reset.
                let _ = socket.shutdown().await;
                let _ = tokio::io::copy(&mut socket, &mut tokio::io::sink()).await;
            }
            Self::Reset => socket2::SockRef::from(&socket).set_linger(Some(Duration::ZERO)).unwrap(),
            Self::Silence => std::future::pending().await,
            Self::Flood(bytes) => {
                let many = bytes.repeat(16_384 / bytes.len() + 1);
                while socket.write_all(&many).await.is_ok() {}
            }
            Self::Trickle => {
                while socket.write_all(b"a").await.is_ok() {
                    tokio::time::sleep(Duration::from_millis(300)).await;
                }
            }
        }
    }
}

/// Reads the head of a request, says this, and ends so.
async fn scripted(said: impl Into<Vec<u8>>, end: End) -> SocketAddr {
    let said = Arc::new(said.into());
    serve(move |mut socket, _| {
        let said = said.clone();
        async move {
            read_head(&mut socket).await?;
            socket.write_all(&said).await.ok()?;
            end.apply(socket).await;
            Some(())
        }
    })
    .await
}

#[derive(Clone, Default)]
struct Count(Arc<AtomicUsize>);

impl Count {
    fn add(&self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }

    async fn reaches(&self, count: usize) {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        while self.0.load(Ordering::SeqCst) < count {
            assert!(tokio::time::Instant::now() < deadline, "the server never got that far");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

/// Cuts bytes at random places, as reads do.
pub fn in_pieces<'b>(mut bytes: &'b [u8], random: &mut fastrand::Rng) -> Vec<&'b [u8]> {
    let longest = [1, 3, 20, 5000][random.usize(..4)];
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        pieces.extend(bytes.split_off(..random.usize(..=longest).min(bytes.len())));
    }
    pieces
}
