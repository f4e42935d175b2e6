use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use hickory_resolver::config::NameServerConfig;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UdpSocket};

use super::*;

const PATIENCE: Duration = Duration::from_secs(30);

/// Answers with as many addresses as there are pods, and truncates what a datagram cannot hold.
fn answer(query: &[u8], pods: u8, ttl: u32, room: usize) -> Vec<u8> {
    let name_length = query[12..].iter().position(|byte| *byte == 0).unwrap() + 1;
    let question = &query[12..12 + name_length + 4];
    let pods = if question.ends_with(&[0, 1, 0, 1]) { pods } else { 0 };
    let is_truncated = 12 + question.len() + 16 * usize::from(pods) > room;
    let count = if is_truncated { 0 } else { pods };
    let flags = 0x85 | u8::from(is_truncated) << 1;
    let mut message = [&query[..2], &[flags, 0x80, 0, 1, 0, count, 0, 0, 0, 0], question].concat();
    for pod in 0..count {
        message.extend([&[0xc0, 12, 0, 1, 0, 1][..], &ttl.to_be_bytes(), &[0, 4, 10, 0, 0, pod]].concat());
    }
    message
}

async fn name(caching: DnsCaching, ttl: u32) -> (Name, Arc<AtomicU8>) {
    let pods = Arc::new(AtomicU8::new(1));
    let (udp, tcp) = (UdpSocket::bind("127.0.0.1:0").await.unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let mut server = NameServerConfig::udp_and_tcp(Ipv4Addr::LOCALHOST.into());
    server.connections[0].port = udp.local_addr().unwrap().port();
    server.connections[1].port = tcp.local_addr().unwrap().port();
    let (for_udp, for_tcp) = (pods.clone(), pods.clone());
    tokio::spawn(async move {
        let mut query = [0; 512];
        while let Ok((_, client)) = udp.recv_from(&mut query).await {
            udp.send_to(&answer(&query, for_udp.load(Ordering::SeqCst), ttl, 512), client).await.unwrap();
        }
    });
    tokio::spawn(async move {
        let (mut socket, _) = tcp.accept().await.unwrap();
        while let Ok(length) = socket.read_u16().await {
            let mut query = vec![0; length.into()];
            socket.read_exact(&mut query).await.unwrap();
            let message = answer(&query, for_tcp.load(Ordering::SeqCst), ttl, usize::MAX);
            socket.write_all(&[&(message.len() as u16).to_be_bytes()[..], &message].concat()).await.unwrap();
        }
    });
    let name = "web.shop.svc.cluster.local.".to_owned();
    (Name::with_resolver(name, caching, with_servers(vec![server])).unwrap(), pods)
}

#[tokio::test]
async fn each_way_of_caching_asks_again_when_it_says() {
    for (caching, ttl, expected) in [
        (DnsCaching::Ttl, 0, [1, 2, 2]),
        (DnsCaching::Ttl, 600, [1, 1, 1]),
        (DnsCaching::Once, 0, [1, 1, 1]),
        (DnsCaching::OnFailure, 0, [1, 1, 2]),
        (DnsCaching::OnFailure, 600, [1, 1, 2]),
    ] {
        let (name, pods) = name(caching, ttl).await;
        let at_first = name.resolve(PATIENCE).await.unwrap().len();
        pods.store(2, Ordering::SeqCst);
        let after_change = name.resolve(PATIENCE).await.unwrap().len();
        name.connect_failed();
        let after_failure = name.resolve(PATIENCE).await.unwrap().len();
        assert_eq!([at_first, after_change, after_failure], expected, "{caching} with a TTL of {ttl}");
    }
}

#[tokio::test]
async fn an_answer_too_large_for_udp_comes_over_tcp() {
    let (name, pods) = name(DnsCaching::Ttl, 5).await;
    pods.store(250, Ordering::SeqCst);
    assert_eq!(name.resolve(PATIENCE).await.unwrap().len(), 250);
}

#[tokio::test]
async fn a_name_with_no_address_is_a_dns_failure_that_is_not_remembered() {
    let (name, pods) = name(DnsCaching::Once, 5).await;
    pods.store(0, Ordering::SeqCst);
    assert_eq!(name.resolve(PATIENCE).await, Err(Failure::new(Outcome::Dns, "the name has no address")));
    pods.store(1, Ordering::SeqCst);
    assert_eq!(name.resolve(PATIENCE).await.unwrap().len(), 1);
}
