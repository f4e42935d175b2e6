//! The agent and the driver's link, joined by their socket, with real traffic on loopback.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::{Dial, Pipe, RemoteAgent, Undialable, merge, serve};
use crate::history::{Happening, Record, Request};
use crate::model::{Clock, Micros, Protocol, SECOND};
use crate::scenario::{Load, Traffic};
use crate::traffic::{Command, Destination, Handle, Plan, Share};

#[derive(Clone, Copy, PartialEq)]
enum Network {
    Up,
    Down,
    PodGone,
}

struct Pod {
    folder: TempDir,
    network: Arc<Mutex<Network>>,
    streams: Arc<Mutex<Vec<JoinHandle<()>>>>,
}

impl Pod {
    fn start(own_clock: Clock) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().to_owned();
        tokio::spawn(async move { serve(&path, own_clock).await });
        Self { folder, network: Arc::new(Mutex::new(Network::Up)), streams: Arc::default() }
    }

    fn dial(&self) -> Dial {
        let (path, network, streams) = (self.folder.path().to_owned(), self.network.clone(), self.streams.clone());
        Box::new(move || {
            let (path, network, streams) = (path.clone(), *network.lock().unwrap(), streams.clone());
            async move {
                match network {
                    Network::Up => {}
                    Network::Down => return Err(Undialable::ForNow("the network is down".into())),
                    Network::PodGone => return Err(Undialable::ForGood("its pod was deleted".into())),
                }
                let (mut agent, (ours, mut theirs)) = (serve::connect(&path).await?, tokio::io::duplex(1 << 16));
                let relay = async move { drop(tokio::io::copy_bidirectional(&mut agent, &mut theirs).await) };
                streams.lock().unwrap().push(tokio::spawn(relay));
                Ok(Box::new(ours) as Box<dyn Pipe>)
            }
            .boxed()
        })
    }

    /// Breaks the streams, with whatever is on its way through them.
    fn cut(&self, network: Network) {
        *self.network.lock().unwrap() = network;
        self.streams.lock().unwrap().drain(..).for_each(|stream| stream.abort());
    }

    async fn send(&self, to: SocketAddr, clock: Clock, share: Share) -> Handle {
        let destination = Destination { host: "web".into(), port: 80, cluster_ip: Some(to), node_ports: Vec::new() };
        let traffic = vec![Traffic::new("fresh", Protocol::Http1, Load::Rate(100.0))];
        let plan = Plan { traffic, destination, endpoints: Vec::new(), conntrack: false, share };
        RemoteAgent::open(self.dial(), clock, share.index, None).await.unwrap().start(plan)
    }
}

/// Counts the requests that it answers.
async fn server() -> (SocketAddr, Arc<AtomicU64>) {
    let (listener, count) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicU64::new(0)));
    let (address, counted) = (listener.local_addr().unwrap(), count.clone());
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let counted = counted.clone();
            tokio::spawn(async move {
                if let Ok(1..) = socket.read(&mut [0; 4096]).await {
                    counted.fetch_add(1, Ordering::Relaxed);
                    let _ = socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await;
                }
            });
        }
    });
    (address, count)
}

async fn more_requests(count: &AtomicU64, more: u64) {
    let goal = count.load(Ordering::Relaxed) + more;
    for _ in 0..3000 {
        if count.load(Ordering::Relaxed) >= goal {
            return;
        }
        sleep(Duration::from_millis(10)).await;
    }
    panic!("the traffic has stopped");
}

#[derive(Default)]
struct Collected {
    requests: Vec<Request>,
    scheduled: u64,
    gaps: Vec<String>,
    uncertainty: Micros,
}

async fn collect(handle: &mut Handle) -> Collected {
    let mut all = Collected::default();
    while let Some(batch) = handle.records.recv().await {
        for record in batch {
            match record {
                Record::Request(request) => all.requests.push(request),
                Record::Event(event) => match event.what {
                    Happening::Scheduled { count, .. } => all.scheduled += count,
                    Happening::Gap { reason } => all.gaps.push(reason),
                    Happening::Clock { uncertainty, .. } => all.uncertainty = uncertainty,
                    _ => {}
                },
                _ => {}
            }
        }
    }
    all
}

#[tokio::test]
async fn a_stream_that_breaks_is_resumed_with_no_record_lost_or_repeated() {
    let (pod, (address, count)) = (Pod::start(Clock::start()), server().await);
    let mut handle = pod.send(address, Clock::start(), Share::WHOLE).await;
    for _ in 0..2 {
        more_requests(&count, 20).await;
        pod.cut(Network::Down);
        more_requests(&count, 20).await;
        pod.cut(Network::Up);
    }
    // The link is still down, so this order has to wait for the next stream.
    handle.commands.send(Command::Stop).unwrap();
    let all = collect(&mut handle).await;
    let mut times: Vec<_> = all.requests.iter().map(|request| request.scheduled).collect();
    times.sort_unstable();
    times.dedup();
    assert_eq!((all.gaps, times.len(), all.requests.len() as u64), (vec![], all.requests.len(), all.scheduled));
    assert!(all.scheduled >= count.load(Ordering::Relaxed));
}

#[tokio::test]
async fn an_agent_whose_clock_is_an_hour_off_records_on_the_drivers_clock() {
    let (pod, (address, count), clock) =
        (Pod::start(Clock::start().shifted(3600 * SECOND)), server().await, Clock::start());
    let began = clock.now();
    let mut handle = pod.send(address, clock, Share::WHOLE).await;
    more_requests(&count, 20).await;
    let moment = clock.now();
    let answered_by_then = count.load(Ordering::Relaxed) as usize;
    more_requests(&count, 20).await;
    handle.commands.send(Command::Stop).unwrap();
    let all = collect(&mut handle).await;

    // A request falls on the side of a moment on which the server saw it, which is what its phase rests on.
    let sent_before = all.requests.iter().filter(|request| request.scheduled <= moment + all.uncertainty).count();
    let ended_before = all
        .requests
        .iter()
        .filter(|request| request.first_byte.is_some_and(|at| at < moment - all.uncertainty))
        .count();
    assert!(
        ended_before <= answered_by_then && answered_by_then <= sent_before,
        "{ended_before} {answered_by_then} {sent_before}"
    );
    assert!(all.requests.iter().all(|request| (began..clock.now() + all.uncertainty).contains(&request.finished)));
}

#[tokio::test]
async fn an_agent_that_hears_no_heartbeat_stops_sending_and_says_so() {
    let (pod, (address, count)) = (Pod::start(Clock::start()), server().await);
    let mut handle = pod.send(address, Clock::start(), Share::WHOLE).await;
    more_requests(&count, 20).await;
    pod.cut(Network::Down);
    for _ in 0..12 {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(1)).await;
        tokio::time::resume();
        sleep(Duration::from_millis(10)).await;
    }
    pod.cut(Network::Up);
    // No one says Stop: the records end only if the agent has stopped by itself.
    let all = tokio::time::timeout(Duration::from_secs(30), collect(&mut handle)).await.unwrap();
    assert!(all.gaps.iter().any(|gap| gap.contains("had not heard from the driver")), "{:?}", all.gaps);
    assert_eq!(all.requests.len() as u64, all.scheduled);
}

#[tokio::test]
async fn one_lost_agent_of_two_leaves_a_gap() {
    let (pods, (address, count), clock) =
        ([Pod::start(Clock::start()), Pod::start(Clock::start())], server().await, Clock::start());
    let first = pods[0].send(address, clock, Share { index: 0, of: 2 }).await;
    let mut handle = merge(vec![first, pods[1].send(address, clock, Share { index: 1, of: 2 }).await], clock);
    more_requests(&count, 20).await;
    pods[1].cut(Network::PodGone);
    handle.commands.send(Command::Stop).unwrap();
    assert_eq!(collect(&mut handle).await.gaps, ["the agent was lost: its pod was deleted"]);
}

#[tokio::test]
async fn agents_that_come_up_at_different_times_keep_one_even_schedule() {
    let (pods, (address, count), clock) =
        ([Pod::start(Clock::start()), Pod::start(Clock::start().shifted(SECOND))], server().await, Clock::start());
    let first = pods[0].send(address, clock, Share { index: 0, of: 2 }).await;
    sleep(Duration::from_millis(333)).await;
    let mut handle = merge(vec![first, pods[1].send(address, clock, Share { index: 1, of: 2 }).await], clock);
    more_requests(&count, 40).await;
    handle.commands.send(Command::Stop).unwrap();
    let mut times: Vec<_> = collect(&mut handle).await.requests.iter().map(|request| request.scheduled).collect();
    times.sort_unstable();
    assert!(times[..10].windows(2).all(|pair| pair[1] - pair[0] == SECOND / 100), "{times:?}");
}
