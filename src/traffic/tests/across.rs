//! Exchanges that are kept open to a stopping pod which routing has left.

use super::*;
use crate::history::{StreamEnd, is_pinned};
use crate::model::{MILLISECOND, Micros, Outcome, SECOND};
use crate::scenario::Role;
use crate::traffic::{Probe, Sigterm};

const LENGTH: Duration = Duration::from_millis(300);

async fn slow_pod() -> SocketAddr {
    serve(async |mut socket, _| {
        read_head(&mut socket).await?;
        tokio::time::sleep(LENGTH).await;
        socket.write_all(OK).await.ok()
    })
    .await
}

async fn stop_pod(protocol: Protocol, routed: SocketAddr, stopping: SocketAddr, wait: Micros) -> Run {
    stop_pod_after(0, protocol, routed, stopping, wait).await
}

/// The route leads to `routed` alone, and `stopping` is to get SIGTERM within `wait` of the end of its sleep.
async fn stop_pod_after(
    sleep: Micros,
    protocol: Protocol,
    routed: SocketAddr,
    stopping: SocketAddr,
    wait: Micros,
) -> Run {
    let traffic = Traffic { role: Role::AcrossSignal, ..Traffic::new("test", protocol, Load::Streams(1)) };
    let mut run = Run::start(traffic, &[routed]);
    run.until_requests(1).await;
    let earliest = run.clock.now() + sleep;
    let sigterm = Some(Sigterm { earliest, latest: earliest + wait, kill: earliest + 60 * SECOND });
    run.tell(Command::Probe(Probe {
        uid: "old".into(),
        address: stopping,
        ask_at: i64::from(i32::MAX),
        sigterm,
        late_until: None,
        hold: None,
    }));
    run
}

fn pinned(seen: &Seen) -> Vec<&Request> {
    seen.requests.iter().filter(|request| request.connection.is_some_and(|it| is_pinned(it.id))).collect()
}

#[tokio::test]
async fn requests_overlap_on_the_pod_until_it_is_signalled() {
    let stopping = slow_pod().await;
    let mut run = stop_pod(Protocol::Http1, slow_pod().await, stopping, 50 * SECOND).await;
    run.until(|seen| pinned(seen).len() >= 4).await;
    run.tell(Command::Signalled { uid: "old".into() });
    run.until_requests(run.seen.requests.len() + 8).await;
    let count = pinned(&run.seen).len();
    run.until_requests(run.seen.requests.len() + 3).await;
    let seen = run.stop().await;
    let pinned = pinned(&seen);
    assert_eq!(pinned.len(), count);
    assert!(pinned.iter().all(|it| (it.outcome, it.peer.dialed) == (Outcome::Ok, Some(stopping))), "{pinned:#?}");
    assert!(pinned.windows(2).any(|pair| pair[1].scheduled < pair[0].finished), "{pinned:#?}");
}

#[tokio::test]
async fn only_a_request_that_the_pod_had_taken_up_can_be_lost() {
    let late = async |said: &'static str, end: End| {
        serve(move |mut socket, _| async move {
            read_head(&mut socket).await?;
            tokio::time::sleep(LENGTH).await;
            socket.write_all(said.as_bytes()).await.ok()?;
            end.apply(socket).await;
            Some(())
        })
        .await
    };
    let (_held, refusing) = closed_port();
    for (stopping, expected) in [
        (late("", End::Fin).await, Some(Outcome::Closed)),
        (late("HTTP/1.1 500 No\r\ncontent-length: 0\r\n\r\n", End::Fin).await, Some(Outcome::Status)),
        (late("HTTP/1.1 200 OK\r\n", End::Fin).await, Some(Outcome::Truncated)),
        // As from an accept queue.
        (late("", End::Reset).await, None),
        (refusing, None),
    ] {
        let mut run = stop_pod(Protocol::Http1, slow_pod().await, stopping, 200 * MILLISECOND).await;
        run.until_requests(3).await;
        assert_eq!(pinned(&run.stop().await).first().map(|request| request.outcome), expected);
    }
}

#[tokio::test]
async fn a_reset_before_any_answer_is_a_loss_if_the_request_cannot_have_been_queued() {
    let resetting = serve(async |mut socket, _| {
        read_head(&mut socket).await?;
        tokio::time::sleep(LENGTH).await;
        End::Reset.apply(socket).await;
        Some(())
    })
    .await;
    // Only one request has ended by then, so on any machine none has taken longer than another.
    let answers_once = serve(async |mut socket, index| {
        read_head(&mut socket).await?;
        tokio::time::sleep(if index == 0 { LENGTH } else { 5 * LENGTH }).await;
        socket.write_all(OK).await.ok()
    })
    .await;
    let mut run = stop_pod_after(300 * MILLISECOND, Protocol::Http1, answers_once, resetting, 50 * MILLISECOND).await;
    run.until(|seen| !pinned(seen).is_empty()).await;
    assert_eq!(Vec::from_iter(pinned(&run.stop().await).iter().map(|request| request.outcome)), [Outcome::Reset]);
}

#[tokio::test]
async fn a_pod_with_no_endless_stream_gets_one_and_no_second() {
    let endless = serve(async |socket, _| End::Silence.apply(socket).await).await;
    let closing = serve(async |socket, _| End::Fin.apply(socket).await).await;
    let mut run = stop_pod(Protocol::Tcp, endless, closing, 50 * SECOND).await;
    run.until(|seen| !seen.streams.is_empty()).await;
    tokio::time::sleep(LENGTH).await;
    let seen = run.stop().await;
    let ends: Vec<_> = seen.streams.iter().map(|stream| (is_pinned(stream.connection.id), stream.end)).collect();
    assert_eq!(ends, [(true, StreamEnd::Goodbye), (false, StreamEnd::Client)]);

    let run = stop_pod(Protocol::Tcp, endless, endless, 50 * SECOND).await;
    tokio::time::sleep(LENGTH).await;
    assert_eq!(run.stop().await.streams.len(), 1);
}
