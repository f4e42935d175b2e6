//! Commands, routes, shares and the probe.

use std::rc::Rc;

use super::*;
use crate::history::{ListenerState, StreamEnd};
use crate::model::{MILLISECOND, Outcome, SECOND};
use crate::scenario::Route;
use crate::traffic::Probe;
use crate::traffic::attempt::admit;
use crate::traffic::flow::Flow;
use crate::traffic::net::Sockets;
use crate::traffic::world::World;

/// Counts each request, and answers it after a while.
async fn slow_pod(delay: Duration) -> (SocketAddr, Count) {
    let arrived = Count::default();
    let count = arrived.clone();
    let pod = serve(move |mut socket, _| {
        let count = count.clone();
        async move {
            read_head(&mut socket).await?;
            count.add();
            tokio::time::sleep(delay).await;
            socket.write_all(OK).await.ok()
        }
    });
    (pod.await, arrived)
}

#[tokio::test]
async fn requests_keep_their_schedule_while_none_is_answered_and_abort_leaves_them_unsent() {
    let (pod, arrived) = slow_pod(2 * PATIENCE).await;
    let run = Run::start(steady(Protocol::Http1, Reuse::Pooled), &[pod]);
    arrived.reaches(15).await;
    let seen = run.end(Command::Abort).await;
    let mut times: Vec<_> = seen.requests.iter().chain(&seen.late).map(|request| request.scheduled).collect();
    times.sort_unstable();
    assert!(times[..15].windows(2).all(|pair| pair[1] - pair[0] == 20 * MILLISECOND), "{times:?}");
    assert!(seen.requests.iter().all(|request| request.outcome == Outcome::Unsent));
}

#[tokio::test]
async fn a_request_more_than_a_second_late_is_unsent() {
    let world = Rc::new(World::new(Clock::start(), Share::WHOLE, Sockets::new(false).unwrap()));
    let flow = Flow::new(0, single(Protocol::Http1), &Destination::default(), &world).unwrap();
    assert!(!admit(&flow, -2 * SECOND, 0));
    let records = world.take_records();
    let [Record::Request(request)] = &records[..] else { panic!("{records:?}") };
    assert_eq!((request.outcome, request.sent, flow.group.scheduled.get()), (Outcome::Unsent, None, 1));
}

#[tokio::test]
async fn stop_lets_what_is_in_flight_end() {
    let (pod, arrived) = slow_pod(Duration::from_millis(300)).await;
    let run = Run::start(single(Protocol::Http1), &[pod]);
    arrived.reaches(1).await;
    let seen = run.stop().await;
    assert_eq!((&seen.events[0], seen.requests[0].outcome), (&Happening::TrafficStarted, Outcome::Ok));
}

#[tokio::test]
async fn stop_does_not_wait_for_a_route_that_never_works() {
    let (_held, address) = closed_port();
    let mut plan = plan(single(Protocol::Http1), &[]);
    plan.destination.cluster_ip = Some(address);
    assert!(!Run::of(plan).stop().await.events.contains(&Happening::TrafficStarted));
}

#[tokio::test]
async fn a_share_has_its_own_slots_and_connection_ids() {
    let pod = serve(async |socket, _| End::Silence.apply(socket).await).await;
    let traffic = Traffic::new("test", Protocol::Tcp, Load::Streams(5));
    let mut run = Run::of(Plan { share: Share { index: 1, of: 3 }, ..plan(traffic, &[pod]) });
    run.until(|seen| seen.events == [Happening::AwaitingStart]).await;
    run.tell(Command::Start { at: run.clock.now() });
    run.until_requests(2).await;
    let mut streams: Vec<_> = run.stop().await.streams.iter().map(|s| (s.slot, s.connection.id >> 48, s.end)).collect();
    streams.sort_by_key(|stream| stream.0);
    assert_eq!(streams, [(1, 1, StreamEnd::Client), (4, 1, StreamEnd::Client)]);
}

#[tokio::test]
async fn the_endpoints_route_prefers_ready_pods_and_falls_back_to_those_still_serving() {
    let [ready, leaving, starting] = [good_pod().await, good_pod().await, good_pod().await];
    let leaving = Endpoint { ready: false, terminating: true, ..endpoint(leaving) };
    let starting = Endpoint { ready: false, serving: false, ..endpoint(starting) };
    let traffic = Traffic { route: Route::Endpoints, ..steady(Protocol::Http1, Reuse::Fresh) };
    let endpoints = vec![starting.clone(), leaving.clone(), endpoint(ready)];
    let mut run = Run::of(Plan { endpoints, ..plan(traffic, &[]) });
    run.until_requests(6).await;
    run.list(vec![starting.clone(), leaving.clone()]);
    run.until(|seen| seen.requests.iter().any(|request| request.peer.dialed != Some(ready))).await;
    run.list(vec![starting]);
    run.until(|seen| seen.requests.iter().any(|request| request.outcome == Outcome::Refused)).await;
    let mut requests = run.stop().await.requests;
    requests.sort_by_key(|request| request.sent);
    let mut dialed: Vec<_> = requests.iter().map(|request| request.peer.dialed).collect();
    dialed.dedup();
    assert_eq!(dialed, [Some(ready), Some(leaving.address), None]);
}

#[tokio::test]
async fn node_ports_are_dialled_in_turn() {
    let nodes = vec![good_pod().await, good_pod().await];
    let mut plan = plan(Traffic { route: Route::Nodeport, ..steady(Protocol::Http1, Reuse::Fresh) }, &[]);
    plan.destination.node_ports = nodes.clone();
    let mut run = Run::of(plan);
    run.until_requests(6).await;
    let requests = run.stop().await.requests;
    let count = |node| requests.iter().filter(|request| request.peer.dialed == Some(node)).count();
    assert!(count(nodes[0]).abs_diff(count(nodes[1])) <= 1 && count(nodes[0]) > 0);
}

#[tokio::test]
async fn a_url_may_give_a_name_or_an_address() {
    let pod = good_pod().await;
    for host in ["localhost", "127.0.0.1"] {
        let route = Route::Url { host: host.to_owned(), port: pod.port(), source: None, reaches_target: false };
        let mut run = Run::start(Traffic { route, ..single(Protocol::Http1) }, &[]);
        run.until_requests(1).await;
        let request = run.stop().await.requests.remove(0);
        assert_eq!((request.outcome, request.peer.dialed), (Outcome::Ok, Some(pod)));
    }
}

fn listener_states(seen: &Seen) -> Vec<(ListenerState, i64, Option<i64>)> {
    let state = |event: &Happening| match *event {
        Happening::Listener { state, sent, previous, .. } => Some((state, sent, previous)),
        _ => None,
    };
    seen.events.iter().filter_map(state).collect()
}

#[tokio::test]
async fn the_probe_brackets_the_closing_of_the_listener_unseen_by_the_application() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let mut run = Run::start(single(Protocol::Http1), &[good_pod().await]);
    run.tell(Command::Probe(Probe {
        uid: "a".to_owned(),
        address,
        ask_at: i64::from(i32::MAX),
        sigterm: None,
        late_until: None,
        hold: None,
    }));
    run.until(|seen| !listener_states(seen).is_empty()).await;
    // Some 25 probes come in this time. One can get through on a machine that holds the generator up for 100 ms.
    let mut accepted = 0;
    let _ = tokio::time::timeout(Duration::from_millis(500), async {
        while listener.accept().await.is_ok() {
            accepted += 1;
        }
    })
    .await;
    assert!(accepted <= 5 || !cfg!(target_os = "linux"), "the application saw {accepted} connections");
    drop(listener);
    let closed = run.clock.now();
    run.until(|seen| listener_states(seen).len() >= 2).await;
    let states = listener_states(&run.stop().await);
    let [(ListenerState::Open, first, None), (ListenerState::Refused, sent, Some(previous))] = states[..2] else {
        panic!("{states:?}");
    };
    assert!(first < previous && previous < sent && previous < closed, "{states:?}");
}

#[tokio::test]
async fn the_probe_tells_an_application_that_answers_from_a_port_that_is_only_open() {
    let unattended = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let http2 = serve(async |socket, _| super::http2::mirror(socket, 1).await).await;
    for (protocol, address, answered) in [
        (Protocol::Http1, good_pod().await, true),
        (Protocol::Http2, http2, true),
        (Protocol::Http1, unattended.local_addr().unwrap(), false),
    ] {
        let mut run = Run::start(single(protocol), &[]);
        run.tell(Command::Probe(Probe {
            uid: "a".to_owned(),
            address,
            ask_at: 0,
            sigterm: None,
            late_until: None,
            hold: None,
        }));
        run.until(|seen| seen.events.iter().any(|event| matches!(event, Happening::Answered { .. }))).await;
        assert!(run.stop().await.events.contains(&Happening::Answered { uid: "a".to_owned(), answered }));
    }
}

#[test]
fn a_close_that_came_while_the_generator_was_held_up_loses_no_request() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (answered, sockets) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().take(2).map(Result::unwrap) {
            BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
            socket.write_all(OK).unwrap();
            answered.send(socket).unwrap();
        }
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build_local(Default::default()).unwrap();
    let records = runtime.block_on(async {
        let world = Rc::new(World::new(Clock::start(), Share::WHOLE, Sockets::new(false).unwrap()));
        let destination = Destination { cluster_ip: Some(address), ..Destination::default() };
        let mut traffic = steady(Protocol::Http1, Reuse::Pooled);
        (traffic.pool.size, traffic.pool.idle) = (Some(1), Some(PATIENCE));
        let flow = Flow::new(0, traffic, &destination, &world).unwrap();
        crate::traffic::protocol::request(&flow, world.now()).await;
        // Nothing here yields, so the runtime cannot learn of the close.
        drop(sockets.recv().unwrap());
        std::thread::sleep(Duration::from_millis(50));
        crate::traffic::protocol::request(&flow, world.now()).await;
        world.take_records()
    });
    let fate = |record| if let Record::Request(it) = record { Some((it.outcome, it.resent)) } else { None };
    assert_eq!(records.into_iter().filter_map(fate).collect::<Vec<_>>(), [(Outcome::Ok, false), (Outcome::Ok, true)]);
}

#[tokio::test]
async fn a_guessed_expect_narrows_to_successes_and_what_the_warm_up_saw() {
    for (status, seen, expected) in [
        (302, 200, Outcome::Status),
        (302, 301, Outcome::Status),
        (302, 302, Outcome::Ok),
        (204, 200, Outcome::Ok),
        (304, 200, Outcome::Ok),
        (200, 302, Outcome::Ok),
    ] {
        let pod = scripted(format!("HTTP/1.1 {status} So\r\ncontent-length: 0\r\n\r\n"), End::Fin).await;
        let run = Run::after([Command::Expect { traffic: 0, statuses: vec![seen] }], single(Protocol::Http1), pod);
        assert_eq!(run.await.first_request().await.outcome, expected, "{status} after {seen}");
    }
}
