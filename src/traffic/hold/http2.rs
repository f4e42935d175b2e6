//! Holds in HTTP/2 and gRPC: a stream that the client has not ended, and a response that flow control keeps back.

use std::pin::pin;

use bytes::Bytes;
use futures::FutureExt;
use h2::client::{Builder, Connection, ResponseFuture, SendRequest};
use h2::{Ping, SendStream};
use http::{HeaderMap, Request, StatusCode};
use tokio::time::timeout;

use super::line::{ANSWER, Line};
use super::{Holder, Round};
use crate::history::{Hold, HoldEnd, HoldKind};
use crate::model::Protocol;
use crate::traffic::net::{Io, SocketOptions};

const WINDOW: u32 = 65_535;
const EMPTY_MESSAGE: Bytes = Bytes::from_static(&[0; 5]);

/// One stream, on a connection of its own.
struct Call {
    connection: Connection<Io>,
    outgoing: SendStream<Bytes>,
    response: ResponseFuture,
    _requests: SendRequest<Bytes>,
}

impl Call {
    async fn open(line: &Line, head: &Request<()>, window: u32, is_whole: bool) -> Option<Self> {
        let io = line.connect(SocketOptions::default()).await?;
        let handshake = Builder::new().initial_window_size(window).enable_push(false).handshake(io);
        let (mut requests, connection) = handshake.await.ok()?;
        let has_body = line.protocol == Protocol::Grpc;
        let (response, mut outgoing) = requests.send_request(head.clone(), is_whole && !has_body).ok()?;
        if is_whole && has_body {
            end_request(line, &mut outgoing);
        }
        Some(Self { connection, outgoing, response, _requests: requests })
    }
}

/// Its error reaches the response too.
fn end_request(line: &Line, outgoing: &mut SendStream<Bytes>) {
    let _ = outgoing.send_data(if line.protocol == Protocol::Grpc { EMPTY_MESSAGE } else { Bytes::new() }, true);
}

/// Gives the status of a response that is whole: gRPC's own, where there is one.
async fn read(line: &Line, response: ResponseFuture) -> Option<u16> {
    let (head, mut body) = response.await.ok()?.into_parts();
    while let Some(piece) = body.data().await {
        let _ = body.flow_control().release_capacity(piece.ok()?.len());
    }
    if line.protocol != Protocol::Grpc || head.status != StatusCode::OK {
        return Some(head.status.as_u16());
    }
    let status_in = |fields: &HeaderMap| fields.get("grpc-status")?.to_str().ok()?.parse().ok();
    match status_in(&head.headers) {
        Some(status) => Some(status),
        None => status_in(&body.trailers().await.ok()??),
    }
}

/// Runs the connection for as long as the work takes. What it has read before its end still reaches the work.
async fn driving<T>(connection: &mut Option<Connection<Io>>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Some(open) = connection {
        tokio::select! {
            biased;
            done = &mut work => return done,
            _ = open => {}
        }
        *connection = None;
    }
    work.await
}

pub async fn status(line: &Line) -> Option<u16> {
    let Call { connection, response, outgoing: _outgoing, _requests } =
        Call::open(line, &line.head, WINDOW, true).await?;
    driving(&mut Some(connection), read(line, response)).await
}

#[derive(Clone, Copy, PartialEq)]
enum Means {
    NoWindow,
    Unended,
    /// The server is only asked, with a PING, whether it is still there.
    NeverEnded,
}

pub fn holders<'a>(round: &'a Round<'a>) -> Vec<Holder<'a>> {
    let Line { head, own_call, .. } = round.line;
    let own = own_call.iter().map(|call| (call, Means::NeverEnded));
    let all = [(head, Means::NoWindow), (head, Means::Unended)].into_iter().chain(own);
    all.map(|(head, means)| hold(round, head, means).boxed_local()).collect()
}

async fn hold(round: &Round<'_>, head: &Request<()>, means: Means) -> Option<Hold> {
    let Round { line, sample, begin, release } = round;
    let is_whole = means == Means::NoWindow;
    let open = async {
        line.world.sleep_until(*begin).await;
        Call::open(line, head, if is_whole { 0 } else { WINDOW }, is_whole).await
    };
    let Call { mut connection, mut outgoing, response, _requests } = release.run_until_cancelled(open).await??;
    let placed = line.world.now();
    let mut pings = connection.ping_pong()?;
    let (mut connection, mut response) = (Some(connection), pin!(read(line, response)));
    let end = match driving(&mut connection, release.run_until_cancelled(&mut response)).await {
        Some(status) => sample.unasked(status),
        None => {
            match means {
                Means::NoWindow => drop(connection.as_mut().map(|open| open.set_initial_window_size(WINDOW))),
                Means::Unended => end_request(line, &mut outgoing),
                Means::NeverEnded => {}
            }
            let finish = async {
                tokio::select! {
                    biased;
                    status = &mut response => sample.asked(status),
                    Ok(_) = pings.ping(Ping::opaque()), if means == Means::NeverEnded => HoldEnd::Finished,
                }
            };
            timeout(ANSWER, driving(&mut connection, finish)).await.unwrap_or(HoldEnd::Silent)
        }
    };
    let kind = if is_whole { HoldKind::Response } else { HoldKind::Body };
    Some(Hold { kind, placed, owed_from: Some(placed), ended: line.world.now(), end })
}
