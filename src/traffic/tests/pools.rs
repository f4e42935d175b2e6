use std::collections::HashSet;

use super::*;
use crate::history::ConnectionEnd;
use crate::model::Outcome;
use crate::scenario::Pool;

fn pooled(size: u32) -> Traffic {
    let pool = Pool { size: Some(size), idle: Some(PATIENCE), max_age: None };
    Traffic { pool, ..steady(Protocol::Http1, Reuse::Pooled) }
}

fn is_reused(request: &Request) -> bool {
    request.connection.is_some_and(|connection| connection.reused)
}

#[tokio::test]
async fn a_pool_keeps_connections_to_every_pod_in_use() {
    let pods = [good_pod().await, good_pod().await, good_pod().await];
    let mut run = Run::start(pooled(3), &pods);
    let reached = |seen: &Seen| seen.requests.iter().filter(|r| is_reused(r)).map(|r| r.peer.dialed).collect();
    run.until(|seen| HashSet::<_>::len(&reached(seen)) == 3).await;
    let seen = run.stop().await;
    assert!(seen.requests.iter().all(|request| request.outcome == Outcome::Ok));
    assert!(seen.connections.iter().all(|connection| connection.end == ConnectionEnd::Client));
    assert_eq!(seen.connections.iter().map(|c| c.requests as usize).sum::<usize>(), seen.requests.len());
}

#[tokio::test]
async fn fresh_traffic_never_reuses_a_connection() {
    let seen = requests(steady(Protocol::Http1, Reuse::Fresh), good_pod().await, 10).await;
    assert_eq!(seen.connections.len(), seen.requests.len());
    assert!(seen.connections.iter().all(|connection| connection.end == ConnectionEnd::Client));
}

#[tokio::test]
async fn a_request_that_loses_the_keepalive_race_fails_and_is_not_sent_again() {
    let pod = serve(async |mut socket, _| {
        read_head(&mut socket).await?;
        socket.write_all(b"HTTP/1.1 200 OK\r\nx-pod: web-1\r\ncontent-length: 0\r\n\r\n").await.ok()?;
        read_head(&mut socket).await
    })
    .await;
    let mut run = Run::start(pooled(1), &[pod]);
    run.until(|seen| seen.requests.iter().any(is_reused)).await;
    for lost in run.stop().await.requests.into_iter().filter(is_reused) {
        assert_eq!((lost.outcome, lost.first_byte, lost.resent), (Outcome::Closed, None, false));
        assert_eq!((lost.maybe_processed, lost.peer.answered_by.as_deref()), (true, Some("web-1")));
    }
}

#[tokio::test]
async fn connection_close_is_graceful_and_loses_nothing() {
    let pod = scripted("HTTP/1.1 200 OK\r\nConnection: Close\r\ncontent-length: 0\r\n\r\n", End::Fin).await;
    let seen = requests(pooled(1), pod, 10).await;
    assert!(seen.requests.iter().all(|request| request.outcome == Outcome::Ok && !request.resent));
    assert!(seen.connections.iter().all(|connection| connection.end == ConnectionEnd::Goodbye));
}

#[tokio::test]
async fn the_end_of_an_idle_connection_is_recorded() {
    let brief = Some(Duration::from_millis(100));
    let lasting = pooled(1).pool;
    for (end, pool, expected) in [
        (End::Fin, lasting, ConnectionEnd::Fin),
        (End::Reset, lasting, ConnectionEnd::Reset),
        (End::Silence, Pool { idle: brief, ..lasting }, ConnectionEnd::Client),
        (End::Silence, Pool { max_age: brief, ..lasting }, ConnectionEnd::Client),
    ] {
        let traffic = Traffic { pool, connection: Reuse::Pooled, ..single(Protocol::Http1) };
        let mut run = Run::start(traffic, &[scripted(OK, end).await]);
        run.until(|seen| !seen.connections.is_empty()).await;
        let seen = run.stop().await;
        assert_eq!((seen.requests[0].outcome, seen.connections[0].end), (Outcome::Ok, expected), "{end:?}");
    }
}

#[tokio::test]
async fn warm_up_redials_until_the_pod_header_has_named_every_pod() {
    // One address that hides two pods, and favours the first.
    let service = serve(async |socket, number| {
        let pod = if number % 6 == 5 { "b" } else { "a" };
        answer_all(socket, format!("HTTP/1.1 200 OK\r\nx-pod: {pod}\r\ncontent-length: 0\r\n\r\n")).await;
    })
    .await;
    let mut plan = plan(pooled(2), &[good_pod().await, good_pod().await]);
    plan.destination.cluster_ip = Some(service);
    let mut run = Run::of(plan);
    run.until(|seen| seen.requests.iter().any(|r| is_reused(r) && r.peer.answered_by.as_deref() == Some("b"))).await;
    assert!(run.stop().await.requests.iter().all(|request| request.outcome == Outcome::Ok));
}

#[tokio::test]
async fn a_backlog_opens_connections_beyond_the_pool_only_at_a_set_pace() {
    let traffic = Traffic { load: Load::Rate(20_000.0), ..pooled(4) };
    let pod = serve(async |socket, _| End::Silence.apply(socket).await).await;
    let mut run = Run::of(Plan { share: Share { index: 0, of: 2 }, ..plan(traffic, &[pod]) });
    run.until(|seen| seen.events == [Happening::AwaitingStart]).await;
    let began = run.clock.now();
    run.tell(Command::Start { at: began - 900_000 });
    run.until(|seen| seen.events.len() > 1).await;
    let seen = run.end(Command::Abort).await;
    let mut opened: Vec<_> = seen.requests.iter().filter_map(|request| Some(request.connection?.opened)).collect();
    opened.sort_unstable();
    assert!(opened.len() > 4, "{opened:?}");
    for (earlier, at) in (0..).zip(opened) {
        assert!(earlier <= 64 + (at - began) / 200, "connection {earlier} was opened after {} µs", at - began);
    }
}

#[tokio::test]
async fn a_connection_that_the_server_speaks_on_out_of_turn_is_not_used_again() {
    let parting = [OK, b"HTTP/1.1 408 Timeout\r\ncontent-length: 0\r\n\r\n"].concat();
    let seen = requests(pooled(1), scripted(parting, End::Silence).await, 5).await;
    assert!(seen.requests.iter().all(|request| request.status == Some(200) && !is_reused(request)), "{seen:#?}");
}

#[tokio::test]
async fn a_connection_whose_upload_is_unfinished_is_not_used_again() {
    let traffic = Traffic { payload: posting(Protocol::Http1, [0; 400], Some(10), None).payload, ..pooled(1) };
    let seen = requests(traffic, scripted(OK, End::Silence).await, 5).await;
    assert!(seen.requests.iter().all(|request| request.outcome == Outcome::Ok && !is_reused(request)), "{seen:#?}");
}
