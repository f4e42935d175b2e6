//! Watches a terminating pod's own port, to date the closing of its listener.
//!
//! A server that waits for quiet would never exit under a stream of connections. So each is reset before its handshake
//! is complete: the pod's kernel answers, and its application is told nothing.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Probe;
use super::flow::Flow;
use super::net::{SocketOptions, secure};
use super::world::World;
use crate::history::{Happening, ListenerState};
use crate::model::{MILLISECOND, Micros, Outcome, Protocol};

const PERIOD: Micros = 20 * MILLISECOND;
const CONNECT_TIMEOUT: Duration = Duration::from_millis(250);
/// Linux sends the ACK that it held back after 200 ms.
const STILL_HALF_OPEN: Micros = 100 * MILLISECOND;
const ANSWER_WAIT: Duration = Duration::from_millis(500);
/// The preface and an empty SETTINGS frame.
const HTTP2_GREETING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
const HTTP1_GREETING: &[u8] = b"OPTIONS * HTTP/1.1\r\nhost: draingauge\r\nconnection: close\r\n\r\n";

pub async fn watch(world: Rc<World>, flows: Rc<[Rc<Flow>]>, probe: Probe, has_closed: Rc<Cell<bool>>) {
    tokio::select! {
        () = world.until_gone(&probe.uid) => {}
        _ = async { tokio::join!(follow_listener(&world, &probe, &has_closed), ask(&world, &flows, &probe)) } => {}
    }
}

async fn connect(world: &World, probe: &Probe, half_open: bool) -> Result<TcpStream, Outcome> {
    let options = SocketOptions { connect_timeout: CONNECT_TIMEOUT, half_open, ..SocketOptions::default() };
    let connected = world.sockets.connect(world, probe.address, options, &mut None).await;
    connected.map(|(stream, _)| stream).map_err(|failure| failure.outcome)
}

async fn follow_listener(world: &World, probe: &Probe, has_closed: &Cell<bool>) {
    let mut last: Option<(ListenerState, Micros)> = None;
    loop {
        let sent = world.now();
        let connected = connect(world, probe, true).await;
        let state = match connected {
            Ok(_) => Some(ListenerState::Open),
            Err(Outcome::Refused) => Some(ListenerState::Refused),
            Err(Outcome::ConnectTimeout | Outcome::Unreachable) => Some(ListenerState::Silent),
            Err(_) => None,
        };
        if let Some(state) = state {
            has_closed.set(has_closed.get() || state == ListenerState::Refused);
            let (former, previous) = last.replace((state, sent)).unzip();
            if former != Some(state) {
                world.event(Happening::Listener { uid: probe.uid.clone(), state, sent, previous });
            }
            if (former, state) == (Some(ListenerState::Refused), ListenerState::Silent) {
                // The address has gone, and whoever answers there next is another pod.
                return;
            }
        }
        // A connection that the application may have accepted gets a FIN: not every server survives a reset.
        if let Ok(stream) = connected
            && cfg!(target_os = "linux")
            && world.now() - sent < STILL_HALF_OPEN
        {
            let _ = SockRef::from(&stream).set_linger(Some(Duration::ZERO));
        }
        world.sleep_until(sent + PERIOD).await;
    }
}

/// An open port proves only that the kernel is there. This finds out whether the application still is.
async fn ask(world: &World, flows: &[Rc<Flow>], probe: &Probe) {
    // Traffic to a URL shows what the proxy speaks, not the pod.
    let direct = flows.iter().filter(|flow| !flow.is_proxied());
    let flow = direct.min_by_key(|flow| flow.traffic.protocol() == Protocol::Tcp);
    let filled = flow.and_then(|flow| flow.template.fill().ok());
    let greeting = flow.map_or(HTTP1_GREETING, |flow| match flow.traffic.protocol() {
        Protocol::Http1 | Protocol::Websocket | Protocol::Sse => HTTP1_GREETING,
        Protocol::Http2 | Protocol::Grpc | Protocol::GrpcStream => HTTP2_GREETING,
        Protocol::Redis | Protocol::Amqp => &[],
        Protocol::Tcp => filled.as_ref().map_or(&[][..], |template| &template.bytes[..]),
    });
    world.sleep_until(probe.ask_at).await;
    let Ok(stream) = connect(world, probe, false).await else { return };
    let exchange = async {
        let mut io = secure(stream, flow.and_then(|flow| flow.tls.as_ref())).await?;
        io.write_all(greeting).await?;
        io.flush().await?;
        io.read(&mut [0; 1024]).await
    };
    let answered = matches!(timeout(ANSWER_WAIT, exchange).await, Ok(Ok(1..)));
    // Silence means nothing where nothing was asked.
    if answered || !greeting.is_empty() {
        world.event(Happening::Answered { uid: probe.uid.clone(), answered });
    }
}
