//! Requests that are held open at a stopping pod.

use std::sync::Mutex;

use http_body_util::{BodyExt, Full};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::history::{HoldEnd, HoldKind, HoldRound, Unheld};
use crate::model::SECOND;
use crate::traffic::{HoldOrder, Probe};

/// Routing has left `stopping`, whose signal is due in a second.
async fn order_holds(traffic: Traffic, stopping: SocketAddr) -> Run {
    let (_held, routed) = closed_port();
    let run = Run::start(traffic, &[routed]);
    let signal = run.clock.now() + SECOND;
    let hold = Some(HoldOrder { traffic: 0, unrouted: 0, signal, kill: signal + 60 * SECOND });
    let (uid, ask_at) = ("old".into(), i64::from(i32::MAX));
    run.tell(Command::Probe(Probe { uid, address: stopping, ask_at, sigterm: None, late_until: None, hold }));
    run
}

async fn first_round(mut run: Run) -> Result<HoldRound, Unheld> {
    let round = |seen: &Seen| {
        seen.events
            .iter()
            .find_map(|it| if let Happening::Held { round, .. } = it { Some(round.clone()) } else { None })
    };
    run.until(|seen| round(seen).is_some()).await;
    let seen = run.end(Command::Abort).await;
    assert!(seen.requests.len() <= 1, "holds are no requests: {:#?}", seen.requests);
    round(&seen).unwrap()
}

fn ends(round: &HoldRound) -> Vec<(HoldKind, HoldEnd)> {
    round.holds.iter().map(|hold| (hold.kind, hold.end)).collect()
}

/// Answers each request once its body is in, or else drops every connection at the first that has a body.
async fn pod(dies_at_a_body: bool, methods: Arc<Mutex<Vec<http::Method>>>) -> SocketAddr {
    let halt = CancellationToken::new();
    serve(move |socket, _| {
        let (halt, methods) = (halt.clone(), methods.clone());
        async move {
            let answer = hyper::service::service_fn(async |request: http::Request<hyper::body::Incoming>| {
                methods.lock().unwrap().push(request.method().clone());
                if dies_at_a_body && request.headers().contains_key("content-length") {
                    halt.cancel();
                }
                request.into_body().collect().await?;
                Ok::<_, hyper::Error>(http::Response::new(Full::new(bytes::Bytes::from(vec![b'x'; 1000]))))
            });
            let io = hyper_util::rt::TokioIo::new(socket);
            halt.run_until_cancelled(hyper::server::conn::http1::Builder::new().serve_connection(io, answer)).await;
        }
    })
    .await
}

#[tokio::test]
async fn a_server_that_waits_finishes_all_three_kinds_and_gets_nothing_but_a_few_gets() {
    let methods = Arc::<Mutex<Vec<_>>>::default();
    let run = order_holds(posting(Protocol::Http1, "order", None, None), pod(false, methods.clone()).await).await;
    let round = first_round(run).await.unwrap();
    let kinds = [HoldKind::Response, HoldKind::Headers, HoldKind::Body];
    assert_eq!((ends(&round), round.served_after), (kinds.map(|kind| (kind, HoldEnd::Finished)).into(), true));
    let methods = methods.lock().unwrap();
    assert!(methods.len() < 2_600 && methods.iter().all(|method| method == http::Method::GET), "{methods:?}");
}

#[tokio::test]
async fn a_drop_is_seen_even_behind_responses_that_were_never_read() {
    let run = order_holds(single(Protocol::Http1), pod(true, Arc::default()).await).await;
    let round = first_round(run).await.unwrap();
    let kinds = [HoldKind::Response, HoldKind::Headers, HoldKind::Body];
    assert_eq!(ends(&round), kinds.map(|kind| (kind, HoldEnd::Dropped)));
}

#[tokio::test]
async fn http2_is_held_by_a_closed_window_and_by_a_stream_that_has_not_ended() {
    let pod = serve(async |socket, _| {
        let answer = hyper::service::service_fn(|request: http::Request<hyper::body::Incoming>| async move {
            request.into_body().collect().await?;
            Ok::<_, hyper::Error>(http::Response::new(Full::new(bytes::Bytes::from("ok"))))
        });
        let server = hyper::server::conn::http2::Builder::new(hyper_util::rt::TokioExecutor::new());
        server.serve_connection(hyper_util::rt::TokioIo::new(socket), answer).await
    });
    let round = first_round(order_holds(single(Protocol::Http2), pod.await).await).await.unwrap();
    assert_eq!(ends(&round), [HoldKind::Response, HoldKind::Body].map(|kind| (kind, HoldEnd::Finished)));
}

#[tokio::test]
async fn a_pod_that_has_stopped_or_does_not_answer_gets_no_hold() {
    let silent = serve(async |socket, _| End::Silence.apply(socket).await).await;
    assert_eq!(first_round(order_holds(single(Protocol::Http1), silent).await).await, Err(Unheld::Unanswered));

    let (_held, closed) = closed_port();
    let run = Run::start(single(Protocol::Http1), &[closed]);
    let hold = Some(HoldOrder { traffic: 0, unrouted: 0, signal: 0, kill: 60 * SECOND });
    run.tell(Command::Probe(Probe {
        uid: "old".into(),
        address: closed,
        ask_at: 0,
        sigterm: None,
        late_until: None,
        hold,
    }));
    assert_eq!(first_round(run).await, Err(Unheld::StoppedWhileRouted));
}
