use super::*;
use crate::history::ConnectionEnd;
use crate::model::Outcome;
use crate::scenario::Pool;

const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
/// `:status: 200`, from HPACK's static table.
const STATUS_200: &[u8] = &[0x88];

pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// A block of headers for the first stream, each one a literal.
pub fn headers(start: &[u8], fields: &[(&str, &str)], is_last: bool) -> Vec<u8> {
    let literal = |(name, value): &(&str, &str)| {
        [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat()
    };
    let block = [start.to_vec(), fields.iter().flat_map(literal).collect()].concat();
    frame(1, END_HEADERS | u8::from(is_last), 1, &block)
}

pub fn head(fields: &[(&str, &str)], is_last: bool) -> Vec<u8> {
    headers(STATUS_200, fields, is_last)
}

pub fn goaway(last_stream: u32, code: u32) -> Vec<u8> {
    frame(7, 0, 0, &[last_stream.to_be_bytes(), code.to_be_bytes()].concat())
}

pub fn reset(code: u32) -> Vec<u8> {
    frame(3, 0, 1, &code.to_be_bytes())
}

/// Waits for a request on each connection, says what the script gives for that connection's number, and ends so.
pub async fn frames(script: impl Fn(usize) -> Vec<u8> + Send + 'static, end: End) -> SocketAddr {
    serve(move |mut socket, number| {
        let said = script(number);
        async move {
            socket.read_exact(&mut [0; 24]).await?;
            socket.write_all(&frame(4, 0, 0, &[])).await?;
            loop {
                let [length @ .., kind] = socket.read_u32().await?.to_be_bytes();
                let length = length.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
                socket.read_exact(&mut vec![0; 5 + length]).await?;
                if kind == 1 {
                    break;
                }
            }
            socket.write_all(&said).await?;
            end.apply(socket).await;
            std::io::Result::Ok(())
        }
    })
    .await
}

#[tokio::test]
async fn each_way_of_ending_has_its_own_outcome() {
    let half = || [head(&[], false), frame(0, 0, 1, b"half")].concat();
    let cases = [
        (head(&[], true), End::Reset, Outcome::Ok),
        ([goaway(1, 0), half(), frame(0, END_STREAM, 1, b"")].concat(), End::Fin, Outcome::Ok),
        ([head(&[], true), reset(0)].concat(), End::Silence, Outcome::Ok),
        (headers(&[0x8e], &[], true), End::Silence, Outcome::Status),
        (vec![], End::Fin, Outcome::Closed),
        (vec![], End::Reset, Outcome::Reset),
        (vec![], End::Silence, Outcome::Timeout),
        (goaway(1, 0), End::Fin, Outcome::Closed),
        (goaway(1, 2), End::Fin, Outcome::Closed),
        (reset(8), End::Silence, Outcome::Reset),
        (half(), End::Fin, Outcome::Truncated),
        ([half(), goaway(1, 0)].concat(), End::Fin, Outcome::Truncated),
        ([half(), reset(0)].concat(), End::Silence, Outcome::Reset),
        ([half(), reset(7)].concat(), End::Silence, Outcome::Reset),
        (
            [head(&[("content-length", "9")], false), frame(0, END_STREAM, 1, b"x")].concat(),
            End::Silence,
            Outcome::Protocol,
        ),
        (vec![], End::Flood(b"HTTP/1.1 400 Bad Request\r\n"), Outcome::Protocol),
        (frame(1, 0, 1, STATUS_200), End::Flood(b"\0\0\x05\x09\0\0\0\0\x01\0\x01a\x01b"), Outcome::Protocol),
        (half(), End::Flood(b"\0\0\0\x20\0\0\0\0\0"), Outcome::Timeout),
    ];
    let check = async |(number, (said, end, expected)): (usize, (Vec<u8>, End, Outcome))| {
        let timeout = if expected == Outcome::Timeout { SHORT } else { PATIENCE };
        let pod = frames(move |_| said.clone(), end).await;
        let request = first_request(Traffic { timeout, ..single(Protocol::Http2) }, pod).await;
        assert_eq!((request.outcome, request.resent), (expected, false), "case {number}: {request:?}");
    };
    futures::future::join_all(cases.into_iter().enumerate().map(check)).await;
}

#[tokio::test]
async fn what_was_provably_not_processed_is_resent_on_a_new_connection() {
    for refusal in [goaway(0, 0), reset(7)] {
        let pod = frames(move |number| if number == 0 { refusal.clone() } else { head(&[], true) }, End::Silence).await;
        let seen = requests(single(Protocol::Http2), pod, 1).await;
        let request = &seen.requests[0];
        assert_eq!((request.outcome, request.resent, seen.connections.len()), (Outcome::Ok, true, 2));
        assert!(seen.connections.iter().all(|connection| request.scheduled <= connection.opened));
    }
}

#[tokio::test]
async fn a_request_is_resent_only_once() {
    let seen = requests(single(Protocol::Http2), frames(|_| reset(7), End::Silence).await, 1).await;
    let request = &seen.requests[0];
    assert_eq!((request.outcome, request.resent, request.maybe_processed), (Outcome::Reset, true, false));
    assert_eq!(seen.connections.len(), 2);
}

#[tokio::test]
async fn each_goaway_is_recorded_and_the_client_then_closes() {
    let said = [goaway(0x7fff_ffff, 0), goaway(1, 11), head(&[], true)].concat();
    let pool = Pool { idle: Some(2 * PATIENCE), ..Pool::default() };
    let pod = frames(move |_| said.clone(), End::Silence).await;
    let mut run = Run::start(Traffic { pool, ..single(Protocol::Http2) }, &[pod]);
    run.until(|seen| !seen.connections.is_empty()).await;
    let connection = run.stop().await.connections.remove(0);
    let goaways: Vec<_> = connection.goaways.iter().map(|goaway| (goaway.last_stream, goaway.code)).collect();
    assert_eq!((connection.end, goaways), (ConnectionEnd::Goodbye, vec![(0x7fff_ffff, 0), (1, 11)]));
}

/// Sends each request's body back.
pub async fn mirror(io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, most_streams: u32) {
    let Ok(mut connection) = h2::server::Builder::new().max_concurrent_streams(most_streams).handshake(io).await else {
        return;
    };
    while let Some(Ok((request, mut respond))) = connection.accept().await {
        tokio::spawn(async move {
            let mut incoming = request.into_body();
            let head = http::Response::builder().header("content-type", "application/grpc").body(()).unwrap();
            let mut outgoing = respond.send_response(head, false)?;
            while let Some(piece) = incoming.data().await.transpose()? {
                incoming.flow_control().release_capacity(piece.len())?;
                outgoing.send_data(piece, false)?;
            }
            outgoing.send_data(bytes::Bytes::new(), true)
        });
    }
}

#[tokio::test]
async fn bodies_larger_than_the_windows_get_through_at_a_set_pace() {
    let pod = serve(async |socket, _| mirror(socket, 100).await).await;
    for (upload_rate, download_rate) in [(Some(8 << 20), None), (None, Some(8 << 20))] {
        let traffic = posting(Protocol::Http2, vec![0; 2 << 20], upload_rate, download_rate);
        let request = first_request(traffic, pod).await;
        assert_eq!(request.outcome, Outcome::Ok);
        assert!(request.finished - request.scheduled >= 200_000, "{request:?}");
    }
}

#[tokio::test]
async fn requests_share_a_connection_up_to_the_servers_limit_and_never_queue() {
    let pod = serve(async |socket, _| mirror(socket, 4).await).await;
    let traffic = Traffic {
        payload: posting(Protocol::Http2, [0; 10], Some(20), None).payload,
        pool: Pool { size: Some(1), ..Pool::default() },
        ..steady(Protocol::Http2, Reuse::Pooled)
    };
    let seen = requests(traffic, pod, 20).await;
    assert!(seen.requests.iter().all(|request| request.outcome == Outcome::Ok), "{seen:#?}");
    assert!((2..seen.requests.len()).contains(&seen.connections.len()), "{seen:#?}");
}

#[test]
fn a_close_that_the_runtime_has_not_seen_yet_is_not_charged_to_the_server() {
    use std::io::{Read, Write};
    use std::rc::Rc;

    use crate::traffic::flow::Flow;
    use crate::traffic::net::Sockets;
    use crate::traffic::world::World;

    for last_words in [vec![], frame(6, 0, 0, &[0; 8]), goaway(0x7fff_ffff, 0)] {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let destination = Destination { cluster_ip: listener.local_addr().ok(), ..Destination::default() };
        let (answered, sockets) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            for mut socket in listener.incoming().take(2).map(Result::unwrap) {
                let (mut heard, mut piece) = (Vec::new(), [0; 1024]);
                while !has_headers(&heard) {
                    let count = socket.read(&mut piece).unwrap();
                    heard.extend(&piece[..count]);
                }
                socket.write_all(&[frame(4, 0, 0, &[]), head(&[], true)].concat()).unwrap();
                answered.send(socket).unwrap();
            }
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build_local(Default::default());
        let records = runtime.unwrap().block_on(async {
            let world = Rc::new(World::new(Clock::start(), Share::WHOLE, Sockets::new(false).unwrap()));
            let pool = Pool { size: Some(1), idle: Some(PATIENCE), ..Pool::default() };
            let flow = Flow::new(0, Traffic { pool, ..single(Protocol::Http2) }, &destination, &world).unwrap();
            crate::traffic::protocol::request(&flow, world.now()).await;
            // Nothing here yields, so the runtime cannot learn of the close.
            let mut socket = sockets.recv().unwrap();
            socket.write_all(&last_words).unwrap();
            socket.shutdown(std::net::Shutdown::Write).unwrap();
            std::thread::sleep(Duration::from_millis(50));
            crate::traffic::protocol::request(&flow, world.now()).await;
            world.take_records()
        });
        let fate = |record| if let Record::Request(it) = record { Some((it.outcome, it.resent)) } else { None };
        assert_eq!(Vec::from_iter(records.into_iter().filter_map(fate)), [(Outcome::Ok, false), (Outcome::Ok, true)]);
    }
}

/// Whether what a client has sent, from its preface on, holds the start of a HEADERS frame.
fn has_headers(sent: &[u8]) -> bool {
    let mut at = 24;
    while let Some(&[0, high, low, kind]) = sent.get(at..at + 4) {
        if kind == 1 {
            return true;
        }
        at += 9 + usize::from(u16::from_be_bytes([high, low]));
    }
    false
}
