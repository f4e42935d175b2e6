//! Requests to a stopping pod that routing has left.

use super::*;
use crate::history::is_pinned;
use crate::model::{MILLISECOND, Micros, Outcome};
use crate::traffic::Probe;

async fn stop_pod(traffic: Traffic, stopping: SocketAddr, lag: Option<Micros>) -> Run {
    let mut run = Run::start(traffic, &[good_pod().await]);
    run.until_requests(3).await;
    let (ask_at, late_until) = (i64::from(i32::MAX), lag.map(|lag| run.clock.now() + lag));
    run.tell(Command::Probe(Probe {
        uid: "old".into(),
        address: stopping,
        ask_at,
        sigterm: None,
        late_until,
        hold: None,
    }));
    run
}

fn late(seen: &Seen) -> Vec<&Request> {
    seen.requests.iter().filter(|request| request.connection.is_some_and(|it| is_pinned(it.id))).collect()
}

fn served(seen: &Seen) -> Option<bool> {
    seen.events.iter().find_map(|event| if let Happening::Served { served, .. } = event { Some(*served) } else { None })
}

#[tokio::test]
async fn late_requests_go_to_the_pod_itself_evenly_until_the_lag_ends_and_a_refusal_is_recorded() {
    let (_held, closed) = closed_port();
    let mut run = stop_pod(steady(Protocol::Http1, Reuse::Pooled), closed, Some(450 * MILLISECOND)).await;
    let until = run.clock.now() + 450 * MILLISECOND;
    run.until(|seen| !late(seen).is_empty() && seen.requests.last().is_some_and(|it| it.scheduled > 2 * until)).await;
    let seen = run.stop().await;
    for request in late(&seen) {
        assert_eq!((request.outcome, request.peer.dialed), (Outcome::Refused, Some(closed)));
        assert!(request.scheduled <= until);
        assert_eq!((late(&seen)[0].scheduled - request.scheduled) % (100 * MILLISECOND), 0);
    }
}

#[tokio::test]
async fn one_unrecorded_request_tells_whether_an_open_port_still_serves() {
    let rejecting = scripted(*b"HTTP/1.1 503 Stopping\r\ncontent-length: 0\r\n\r\n", End::Fin).await;
    for (pod, expected) in [(good_pod().await, true), (rejecting, false)] {
        let mut run = stop_pod(steady(Protocol::Http1, Reuse::Fresh), pod, None).await;
        run.until(|seen| served(seen).is_some()).await;
        let seen = run.stop().await;
        assert_eq!((served(&seen), late(&seen).len()), (Some(expected), 0));
    }
}
