//! Streams to an unknown pod, which goes just before the run ends.

use futures::StreamExt;

use super::*;
use crate::history::StreamEnd;
use crate::scenario::Route;

fn proxied(protocol: Protocol, proxy: SocketAddr) -> Run {
    let route = Route::Url { host: proxy.ip().to_string(), port: proxy.port(), source: None, reaches_target: false };
    Run::start(Traffic { route, ..single(protocol) }, &[])
}

/// Some pod is deleted, and is gone once the server has got that far.
async fn end_of(mut run: Run, server: &Count) -> StreamEnd {
    run.until_requests(1).await;
    run.tell(Command::Deleted { uid: "some".into() });
    server.reaches(1).await;
    run.tell(Command::Gone { uid: "some".into() });
    run.stop().await.streams[0].end
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn tcp_tells_a_peer_that_has_vanished_from_one_that_is_quiet() {
    let end = async |vanishes: bool, interval: Option<Duration>| {
        let done = Count::default();
        let count = done.clone();
        let pod = serve(move |socket, _| {
            let count = count.clone();
            async move {
                // The filter is `ret #0`: the kernel drops every packet for this socket.
                if vanishes {
                    socket2::SockRef::from(&socket).attach_filter(&[socket2::SockFilter::new(6, 0, 0, 0)]).unwrap();
                }
                count.add();
                End::Silence.apply(socket).await;
            }
        });
        let mut plan = plan(Traffic { payload: Payload::Tcp(interval.map(hello_every)), ..single(Protocol::Tcp) }, &[]);
        plan.destination.cluster_ip = Some(pod.await);
        end_of(Run::of(plan), &done).await
    };
    let ends = tokio::join!(end(true, None), end(true, Some(SHORT)), end(false, None), end(false, Some(SHORT)));
    assert_eq!(<[_; 4]>::from(ends), [StreamEnd::Silence, StreamEnd::Silence, StreamEnd::Client, StreamEnd::Client]);
}

#[tokio::test]
async fn behind_a_proxy_a_websocket_that_no_longer_answers_pings_is_cut() {
    let end = async |pongs: usize| {
        let done = Count::default();
        let count = done.clone();
        let proxy = serve(move |socket, _| {
            let count = count.clone();
            async move {
                let mut socket = tokio_tungstenite::accept_async(socket).await.unwrap();
                for _ in 0..pongs {
                    socket.next().await;
                    let _ = futures::SinkExt::flush(&mut socket).await;
                    tokio::time::sleep(SHORT / 2).await;
                    count.add();
                }
                count.add();
                std::future::pending::<()>().await;
            }
        });
        end_of(proxied(Protocol::Websocket, proxy.await), &done).await
    };
    let ends = tokio::join!(end(0), end(1), end(2));
    assert_eq!(<[_; 3]>::from(ends), [StreamEnd::Client, StreamEnd::Silence, StreamEnd::Client]);
}

#[tokio::test]
async fn behind_a_proxy_events_that_cease_as_a_pod_stops_are_cut() {
    let end = async |events: usize| {
        let done = Count::default();
        let count = done.clone();
        let proxy = serve(move |mut socket, _| {
            let count = count.clone();
            async move {
                read_head(&mut socket).await?;
                socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n").await.ok()?;
                for number in 0..15 {
                    if number < events {
                        socket.write_all(b"data: tick\n\n").await.ok()?;
                    }
                    tokio::time::sleep(SHORT / 10).await;
                }
                count.add();
                while events > 15 && socket.write_all(b"data: tick\n\n").await.is_ok() {
                    tokio::time::sleep(SHORT / 10).await;
                }
                End::Silence.apply(socket).await;
                Some(())
            }
        });
        end_of(proxied(Protocol::Sse, proxy.await), &done).await
    };
    let ends = tokio::join!(end(2), end(14), end(usize::MAX));
    assert_eq!(<[_; 3]>::from(ends), [StreamEnd::Client, StreamEnd::Silence, StreamEnd::Client]);
}
