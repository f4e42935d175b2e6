use tonic::transport::server::{Server, TcpIncoming};

use super::http2::{frame, frames, goaway, head, headers, mirror, reset};
use super::*;
use crate::history::StreamEnd;
use crate::model::Outcome;

/// tonic's health service, which drains when told to and then ends its task.
async fn tonic() -> (SocketAddr, tokio::sync::oneshot::Sender<()>, tokio::task::JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (drain, told) = tokio::sync::oneshot::channel();
    let task = tokio::spawn(async {
        let (_reporter, health) = tonic_health::server::health_reporter();
        let server = Server::builder().add_service(health);
        server.serve_with_incoming_shutdown(TcpIncoming::from(listener), async { drop(told.await) }).await.unwrap();
    });
    (address, drain, task)
}

#[tokio::test]
async fn tonic_gives_each_call_its_status() {
    let (pod, _drain, _task) = tonic().await;
    let health = single(Protocol::Grpc);
    let absent =
        GrpcCall { head: Head::new(Protocol::Grpc), message: Some(Secret::new(*b"\x0a\x06absent")), definition: None };
    for (traffic, outcome, status) in [
        (health.clone(), Outcome::Ok, 0),
        (Traffic { payload: Payload::Grpc(absent), ..health }, Outcome::Status, 5),
        (feed(Protocol::Grpc), Outcome::Status, 12),
        (feed(Protocol::GrpcStream), Outcome::Status, 12),
    ] {
        let request = first_request(traffic, pod).await;
        assert_eq!((request.outcome, request.status), (outcome, Some(status)), "{request:?}");
    }
}

#[tokio::test]
async fn a_health_watch_lets_tonic_finish_its_drain() {
    let (pod, drain, task) = tonic().await;
    let mut run = Run::start(single(Protocol::GrpcStream), &[pod]);
    run.until_requests(1).await;
    drain.send(()).unwrap();
    tokio::time::timeout(PATIENCE, task).await.unwrap().unwrap();
    assert_eq!(run.stop().await.streams[0].end, StreamEnd::Goodbye);
}

#[tokio::test]
async fn calls_that_cross_tonics_drain_move_to_another_pod_unharmed() {
    let ((old, drain, task), (new, _drain, _task)) = (tonic().await, tonic().await);
    let mut traffic = steady(Protocol::Grpc, Reuse::Pooled);
    traffic.pool.size = Some(1);
    let mut run = Run::start(traffic, &[old]);
    run.until_requests(5).await;
    run.list(vec![endpoint(new)]);
    run.until_requests(run.seen.requests.len() + 10).await;
    drain.send(()).unwrap();
    task.await.unwrap();
    run.until(|seen| seen.requests.iter().any(|request| request.peer.dialed == Some(new))).await;
    let seen = run.stop().await;
    assert!(seen.requests.iter().all(|request| request.outcome == Outcome::Ok), "{seen:#?}");
    assert!(seen.connections.iter().any(|connection| !connection.goaways.is_empty()));
}

fn feed_call() -> GrpcCall {
    GrpcCall {
        head: Head { path: Secret::new("/demo.Feed/Watch"), ..Head::new(Protocol::Grpc) },
        message: None,
        definition: None,
    }
}

fn feed(protocol: Protocol) -> Traffic {
    let payload =
        if protocol.is_stream() { Payload::GrpcStream(feed_call(), None) } else { Payload::Grpc(feed_call()) };
    Traffic { payload, ..single(protocol) }
}

fn begun(body: &[u8]) -> Vec<u8> {
    [head(&[("content-type", "application/grpc")], false), frame(0, 0, 1, body)].concat()
}

fn status(code: &str) -> Vec<u8> {
    headers(&[], &[("grpc-status", code), ("grpc-message", "bad token hunter2")], true)
}

#[tokio::test]
async fn only_an_expected_status_after_whole_messages_is_a_good_end() {
    let one = || begun(&[0; 5]);
    for (said, end, outcome, stream_end) in [
        ([one(), status("0")].concat(), End::Fin, Outcome::Ok, StreamEnd::Goodbye),
        ([one(), goaway(1, 0), status("14")].concat(), End::Fin, Outcome::Status, StreamEnd::Status),
        (one(), End::Fin, Outcome::Truncated, StreamEnd::Fin),
        ([one(), goaway(1, 0)].concat(), End::Fin, Outcome::Truncated, StreamEnd::Fin),
        (one(), End::Reset, Outcome::Reset, StreamEnd::Reset),
        ([one(), reset(0)].concat(), End::Silence, Outcome::Reset, StreamEnd::Reset),
        ([one(), frame(0, 1, 1, b"")].concat(), End::Silence, Outcome::Protocol, StreamEnd::Protocol),
        ([begun(&[0, 0, 0, 0, 9, 1]), status("0")].concat(), End::Silence, Outcome::Truncated, StreamEnd::Fin),
        ([begun(b"<html>"), status("0")].concat(), End::Silence, Outcome::Protocol, StreamEnd::Protocol),
        ([begun(b""), status("0")].concat(), End::Silence, Outcome::Protocol, StreamEnd::Goodbye),
    ] {
        let pod = frames(move |_| said.clone(), end).await;
        let call = first_request(feed(Protocol::Grpc), pod).await;
        let stream = first_stream(feed(Protocol::GrpcStream), pod).await;
        assert_eq!((call.outcome, stream.end), (outcome, stream_end), "{call:?} {stream:?}");
        assert!(!format!("{call:?} {stream:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn a_page_that_is_not_grpc_fails_the_call() {
    let pod = frames(|_| head(&[("content-type", "text/html")], true), End::Silence).await;
    assert_eq!(first_request(single(Protocol::Grpc), pod).await.outcome, Outcome::Protocol);
}

#[tokio::test]
async fn a_bidirectional_stream_times_its_echoes() {
    let pod = serve(async |socket, _| mirror(socket, 100).await).await;
    let traffic = Traffic {
        payload: Payload::GrpcStream(feed_call(), Some(Duration::from_millis(20))),
        ..single(Protocol::GrpcStream)
    };
    let mut run = Run::start(traffic, &[pod]);
    run.until(|seen| seen.echoes.len() >= 3).await;
    let seen = run.stop().await;
    assert_eq!((seen.streams.len(), seen.streams[0].end), (1, StreamEnd::Client));
    assert!(seen.streams[0].messages >= 3);
}

#[tokio::test]
async fn a_quiet_stream_to_a_pod_that_is_gone_is_cut() {
    let pod = frames(|_| begun(&[0; 5]), End::Silence).await;
    assert_eq!(super::streams::end_after_gone(feed(Protocol::GrpcStream), pod).await, StreamEnd::Silence);
}

fn health(status: u8) -> Vec<u8> {
    [begun(&[0, 0, 0, 0, 2, 0x08, status]), self::status("0")].concat()
}

#[tokio::test]
async fn a_pod_that_gets_traffic_and_has_never_been_serving_fails_its_health_checks() {
    let pod = frames(|_| health(2), End::Silence).await;
    let call = first_request(single(Protocol::Grpc), pod).await;
    assert_eq!((call.outcome, call.detail.unwrap().as_str()), (Outcome::Status, "the health check says NOT_SERVING"));
    assert_eq!(first_stream(single(Protocol::GrpcStream), pod).await.end, StreamEnd::Status);
    let measured = Run::after([Command::Measure], single(Protocol::Grpc), pod).await;
    assert_eq!(measured.first_request().await.outcome, Outcome::Status);
}

#[tokio::test]
async fn turning_to_not_serving_is_counted_and_is_no_loss() {
    let pod = frames(|number| health(if number == 0 { 1 } else { 2 }), End::Silence).await;
    let traffic = Traffic { load: Load::Rate(10.0), ..steady(Protocol::Grpc, Reuse::Fresh) };
    let mut run = Run::after([Command::Measure], traffic, pod).await;
    run.until_requests(3).await;
    let seen = run.stop().await;
    assert!(seen.requests.iter().all(|request| request.outcome == Outcome::Ok), "{seen:#?}");
    assert!(seen.has_note(Note::NotServing { traffic: 0, count: seen.requests.len() as u64 - 1 }));
}

#[tokio::test]
async fn a_stream_is_open_before_a_quiet_server_sends_its_head() {
    for (said, expected) in [
        ([begun(&[0; 5]), status("0")].concat(), StreamEnd::Goodbye),
        (head(&[("grpc-status", "0")], true), StreamEnd::Goodbye),
        (head(&[("grpc-status", "14")], true), StreamEnd::Status),
        (Vec::new(), StreamEnd::Fin),
    ] {
        let opened = Count::default();
        let count = opened.clone();
        let pod = serve(move |mut socket, _| {
            let (count, said) = (count.clone(), said.clone());
            async move {
                socket.write_all(&frame(4, 0, 0, &[])).await.unwrap();
                count.reaches(1).await;
                socket.write_all(&said).await.unwrap();
                End::Fin.apply(socket).await;
            }
        });
        let mut run = Run::start(feed(Protocol::GrpcStream), &[pod.await]);
        run.until_requests(1).await;
        opened.add();
        run.until(|seen| !seen.streams.is_empty()).await;
        let seen = run.end(Command::Abort).await;
        assert_eq!((seen.requests[0].outcome, seen.streams[0].end), (Outcome::Ok, expected));
    }
}
