use futures::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::*;
use crate::history::StreamEnd;
use crate::model::Outcome;

const EVENTS: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n";

fn chunked_events(body: &str) -> String {
    format!("{EVENTS}transfer-encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n", body.len())
}

async fn upgrade(socket: &mut TcpStream) -> Option<()> {
    let head = read_head(socket).await?;
    let key = head.lines().find_map(|line| line.strip_prefix("Sec-WebSocket-Key: "))?;
    let accept = derive_accept_key(key.as_bytes());
    let fields = format!("upgrade: websocket\r\nconnection: keep-alive, Upgrade\r\nsec-websocket-accept: {accept}");
    socket.write_all(format!("HTTP/1.1 101 Switching\r\n{fields}\r\n\r\n").as_bytes()).await.ok()
}

async fn websocket(said: &'static [u8], end: End) -> SocketAddr {
    serve(move |mut socket, _| async move {
        upgrade(&mut socket).await?;
        socket.write_all(said).await.ok()?;
        end.apply(socket).await;
        Some(())
    })
    .await
}

fn talking(protocol: Protocol) -> Traffic {
    let messages = Some(hello_every(Duration::from_millis(20)));
    let payload = if protocol == Protocol::Tcp {
        Payload::Tcp(messages)
    } else {
        Payload::Websocket(Head::new(protocol), messages)
    };
    Traffic { payload, ..single(protocol) }
}

/// The run ends right after the pod has gone, as real ones do.
pub async fn end_after_gone(traffic: Traffic, pod: SocketAddr) -> StreamEnd {
    let mut run = Run::start(traffic, &[pod]);
    run.until_requests(1).await;
    run.tell(Command::Gone { uid: pod.to_string() });
    run.stop().await.streams[0].end
}

#[tokio::test]
async fn only_a_close_frame_with_an_expected_code_closes_a_websocket_gracefully() {
    for (said, end, expected, code) in [
        (&b"\x81\x02hi\x88\x02\x03\xe9"[..], End::Silence, StreamEnd::Goodbye, Some(1001)),
        (b"\x88\x02\x03\xf4", End::Reset, StreamEnd::Goodbye, Some(1012)),
        (b"\x88\x02\x03\xf3", End::Fin, StreamEnd::Status, Some(1011)),
        (b"\x88\x00", End::Fin, StreamEnd::Status, Some(1005)),
        (b"\x81\x02hi", End::Fin, StreamEnd::Fin, Some(1006)),
        (b"\x88\x02\x03", End::Fin, StreamEnd::Fin, Some(1006)),
        (b"", End::Reset, StreamEnd::Reset, Some(1006)),
        (b"", End::Flood(b"\xffgarbage"), StreamEnd::Protocol, None),
        (b"\x82\x7f\0\0\0\xff\0\0\0\0", End::Flood(b"a"), StreamEnd::Protocol, None),
    ] {
        let stream = first_stream(single(Protocol::Websocket), websocket(said, end).await).await;
        assert_eq!((stream.end, stream.code), (expected, code), "{said:?} and then {end:?}");
    }
}

#[tokio::test]
async fn a_close_frame_is_answered_and_the_slot_reconnects() {
    let answered = Count::default();
    let count = answered.clone();
    let pod = serve(move |mut socket, _| {
        let count = count.clone();
        async move {
            upgrade(&mut socket).await?;
            socket.write_all(b"\x88\x02\x03\xe9").await.ok()?;
            let mut rest = Vec::new();
            socket.read_to_end(&mut rest).await.ok()?;
            (rest.first() == Some(&0x88)).then(|| count.add())
        }
    })
    .await;
    let run = Run::start(single(Protocol::Websocket), &[pod]);
    answered.reaches(2).await;
    let seen = run.stop().await;
    assert_eq!((seen.streams[0].slot, seen.streams[1].slot), (0, 0));
    assert_ne!(seen.streams[0].connection.id, seen.streams[1].connection.id);
}

#[tokio::test]
async fn only_the_same_bytes_count_as_a_websockets_echo() {
    let pod = serve(async |socket, _| {
        let mut socket = tokio_tungstenite::accept_async(socket).await?;
        while let Some(message) = socket.next().await.transpose()? {
            socket.send(Message::text("tick")).await?;
            tokio::time::sleep(Duration::from_millis(50)).await;
            socket.send(message).await?;
        }
        Ok::<_, tokio_tungstenite::tungstenite::Error>(())
    })
    .await;
    let mut run = Run::start(talking(Protocol::Websocket), &[pod]);
    run.until(|seen| seen.echoes.len() >= 2).await;
    let seen = run.stop().await;
    assert!(seen.echoes[0].answered - seen.echoes[0].sent >= 50_000);
    assert_eq!((seen.requests[0].status, seen.streams[0].end), (Some(101), StreamEnd::Client));
}

#[tokio::test]
async fn a_stream_that_does_not_open_is_a_failed_request() {
    for protocol in [Protocol::Websocket, Protocol::Sse] {
        for (said, end, expected) in [
            ("HTTP/1.1 503 No\r\ncontent-length: 0\r\n\r\n", End::Fin, Outcome::Status),
            ("", End::Fin, Outcome::Closed),
            ("", End::Reset, Outcome::Reset),
            ("", End::Flood(b"\0garbage"), Outcome::Protocol),
            ("HTTP/1.1 200 OK\r\nlong: ", End::Flood(b"a"), Outcome::Protocol),
            ("HTTP/1.1 200 OK\r\nslow: ", End::Trickle, Outcome::Timeout),
        ] {
            let timeout = if expected == Outcome::Timeout { SHORT } else { PATIENCE };
            let seen = requests(Traffic { timeout, ..single(protocol) }, scripted(said, end).await, 1).await;
            assert_eq!((seen.requests[0].outcome, seen.streams.len()), (expected, 0), "{protocol}: {said:?} {end:?}");
        }
    }
    let unaccepted = "HTTP/1.1 101 So\r\nupgrade: websocket\r\nconnection: upgrade\r\nsec-websocket-accept: no\r\n\r\n";
    let opening = first_request(single(Protocol::Websocket), scripted(unaccepted, End::Silence).await).await;
    assert_eq!(opening.outcome, Outcome::Protocol);
    assert_eq!(first_request(single(Protocol::Sse), scripted(OK, End::Fin).await).await.outcome, Outcome::Protocol);
}

#[tokio::test]
async fn only_the_proper_end_of_the_body_closes_an_event_stream_gracefully() {
    let one = chunked_events("data: a\n\n");
    for (said, end, expected) in [
        (format!("{one}0\r\n\r\n"), End::Silence, StreamEnd::Goodbye),
        (one.clone(), End::Fin, StreamEnd::Fin),
        (one.clone(), End::Reset, StreamEnd::Reset),
        (format!("{one}fffffff\r\n"), End::Flood(b"a"), StreamEnd::Protocol),
        (format!("{EVENTS}\r\ndata: a\n\n"), End::Fin, StreamEnd::Goodbye),
        (format!("{EVENTS}\r\ndata: a\n\ndata: b\n"), End::Fin, StreamEnd::Fin),
    ] {
        let stream = first_stream(single(Protocol::Sse), scripted(said.clone(), end).await).await;
        assert_eq!((stream.end, stream.messages), (expected, 1), "{said:?} and then {end:?}");
    }
}

#[tokio::test]
async fn an_event_stream_resumes_from_its_last_id_and_counts_what_is_lost_or_repeated() {
    let pod = serve(async |mut socket, _| {
        let head = read_head(&mut socket).await?;
        let ids = match head.lines().find_map(|line| line.strip_prefix("last-event-id: ")) {
            None => 1..=2,
            Some("2") => 6..=7,
            Some(_) => 6..=8,
        };
        let body: String = ids.map(|id| format!("id: {id}\ndata: x\n\n")).collect();
        socket.write_all(format!("{}0\r\n\r\n", chunked_events(&body)).as_bytes()).await.ok()
    })
    .await;
    let mut run = Run::start(single(Protocol::Sse), &[pod]);
    run.until(|seen| seen.streams.len() >= 3).await;
    let counts: Vec<_> = run.stop().await.streams.iter().map(|stream| (stream.ids_lost, stream.ids_repeated)).collect();
    assert_eq!(counts[..3], [(0, 0), (3, 0), (0, 2)]);
}

/// Echoes three times and then ends so.
async fn echo_then(end: End) -> SocketAddr {
    serve(move |mut socket, _| async move {
        for _ in 0..3 {
            let mut buffer = [0; 4096];
            let length = socket.read(&mut buffer).await?;
            socket.write_all(&buffer[..length]).await?;
        }
        end.apply(socket).await;
        std::io::Result::Ok(())
    })
    .await
}

#[tokio::test]
async fn a_fin_closes_plain_tcp_gracefully() {
    for (end, expected) in
        [(End::Fin, StreamEnd::Goodbye), (End::Reset, StreamEnd::Reset), (End::Silence, StreamEnd::Silence)]
    {
        let timeout = if expected == StreamEnd::Silence { 2 * SHORT } else { PATIENCE };
        let stream = first_stream(Traffic { timeout, ..talking(Protocol::Tcp) }, echo_then(end).await).await;
        assert_eq!(stream.end, expected);
    }
}

#[tokio::test]
async fn a_quiet_stream_to_a_pod_that_is_gone_is_cut() {
    let ends = tokio::join!(
        end_after_gone(single(Protocol::Websocket), websocket(b"", End::Silence).await),
        end_after_gone(single(Protocol::Sse), scripted(chunked_events(":\n"), End::Silence).await),
        end_after_gone(single(Protocol::Tcp), echo_then(End::Fin).await),
    );
    assert_eq!(<[_; 3]>::from(ends), [StreamEnd::Silence; 3]);
}

#[tokio::test]
async fn a_stream_is_not_cut_for_the_pod_that_had_its_address_before() {
    let (_held, elsewhere) = closed_port();
    let pod = echo_then(End::Fin).await;
    let mut run = Run::start(single(Protocol::Tcp), &[elsewhere]);
    run.tell(Command::Gone { uid: pod.to_string() });
    run.list(vec![endpoint(pod)]);
    run.until(|seen| seen.requests.iter().any(|request| request.outcome == Outcome::Ok)).await;
    assert_eq!(run.stop().await.streams[0].end, StreamEnd::Client);
}

#[tokio::test]
async fn with_a_rate_each_tcp_connect_is_a_request_and_no_stream() {
    let greeter = serve(async |mut socket, _| socket.write_all(b"220 hello\r\n").await).await;
    let (_held, refusing) = closed_port();
    for (pod, expected) in [(greeter, Outcome::Ok), (refusing, Outcome::Refused)] {
        let seen = requests(steady(Protocol::Tcp, Reuse::Fresh), pod, 5).await;
        assert!(
            seen.requests.iter().all(|request| request.outcome == expected) && seen.streams.is_empty(),
            "{seen:#?}"
        );
    }
}
