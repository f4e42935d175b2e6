//! Attribution against the real kernel. Each test runs in a network namespace of its own.

use std::collections::HashSet;

use super::*;
use crate::model::Outcome;

const SERVICE: &str = "10.96.0.1:80";
const PODS: [&str; 3] = ["10.244.0.1:8080", "10.244.0.2:8080", "10.244.0.3:8080"];

fn shell(script: &str) {
    assert!(std::process::Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

/// Runs the test again under `unshare`, and says whether this is that second run.
fn is_inside_a_namespace(test: &str) -> bool {
    const MARK: &str = "DRAINGAUGE_TEST_IN_NAMESPACE";
    if std::env::var_os(MARK).is_some() {
        shell(
            "ip link set lo up; ip addr add 10.244.0.100/24 dev lo; ip route add 10.96.0.0/16 dev lo src 10.244.0.100",
        );
        return true;
    }
    let mut again = std::process::Command::new("unshare");
    again.arg("--net").arg(std::env::current_exe().unwrap()).env(MARK, "1");
    let output = again.args(["--ignored", "--exact", &format!("traffic::tests::conntrack::{test}")]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("1 passed"), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    false
}

/// Picks at random, as kube-proxy does.
fn route_to(pods: &[&str]) {
    shell("iptables -t nat -F OUTPUT");
    for (position, pod) in pods.iter().enumerate() {
        let chance = 1.0 / (pods.len() - position) as f64;
        shell(&format!(
            "iptables -t nat -A OUTPUT -d 10.96.0.1 -p tcp -m statistic --mode random --probability {chance} \
             -j DNAT --to-destination {pod}"
        ));
    }
}

async fn start_pod(address: &'static str) {
    let response = format!("HTTP/1.1 200 OK\r\nx-pod: {address}\r\ncontent-length: 0\r\n\r\n");
    serve_on(TcpListener::bind(address).await.unwrap(), move |socket, _| answer_all(socket, response.clone()));
}

fn through_the_service(traffic: Traffic, pods: &[&str]) -> Plan {
    let mut plan = plan(traffic, &pods.iter().map(|pod| pod.parse().unwrap()).collect::<Vec<_>>());
    plan.destination.cluster_ip = SERVICE.parse().ok();
    Plan { conntrack: true, ..plan }
}

fn fresh(rate: f64) -> Traffic {
    Traffic { connect_timeout: SHORT, ..Traffic::new("test", Protocol::Http1, Load::Rate(rate)) }
}

#[tokio::test]
#[ignore = "needs root, unshare, ip and iptables"]
async fn two_agents_name_the_backend_of_every_request_whatever_its_fate() {
    if !is_inside_a_namespace("two_agents_name_the_backend_of_every_request_whatever_its_fate") {
        return;
    }
    let all = [PODS[0], PODS[1], PODS[2], "10.244.0.4:8080"];
    tokio::join!(start_pod(all[0]), start_pod(all[1]));
    shell("iptables -A INPUT -d 10.244.0.4 -j DROP");
    route_to(&all);
    let agent = async || {
        let mut run = Run::of(through_the_service(fresh(500.0), &all[..2]));
        run.until_requests(1000).await;
        run.stop().await.requests
    };
    let (one, other) = tokio::join!(agent(), agent());
    for request in one.into_iter().chain(other) {
        let named = request.peer.backend.map(|backend| backend.to_string());
        let actual = match request.outcome {
            Outcome::Refused => Some(all[2]),
            Outcome::ConnectTimeout => Some(all[3]),
            _ => request.peer.answered_by.as_deref(),
        };
        assert!(named.is_some() && named.as_deref() == actual, "{request:?}");
    }
}

#[tokio::test]
#[ignore = "needs root, unshare, ip and iptables"]
async fn a_run_inherits_no_stale_entry_from_the_one_before() {
    if !is_inside_a_namespace("a_run_inherits_no_stale_entry_from_the_one_before") {
        return;
    }
    tokio::join!(start_pod(PODS[0]), start_pod(PODS[1]));
    // So few ports that the first run spoils a good part of them, and the second has to use each many times.
    shell("echo 40000 40399 > /proc/sys/net/ipv4/ip_local_port_range; iptables -A INPUT -d 10.244.0.3 -j DROP");
    route_to(&PODS[1..]);
    let mut bad = Run::of(through_the_service(fresh(100.0), &PODS[1..2]));
    bad.until(|seen| seen.requests.iter().filter(|r| r.outcome == Outcome::ConnectTimeout).count() >= 50).await;
    bad.stop().await;
    route_to(&PODS[..1]);
    let mut good = Run::of(through_the_service(fresh(500.0), &PODS[..1]));
    good.until_requests(1500).await;
    for request in good.stop().await.requests {
        assert_eq!((request.outcome, request.peer.backend), (Outcome::Ok, PODS[0].parse().ok()), "{request:?}");
    }
}

#[tokio::test]
#[ignore = "needs root, unshare, ip and iptables"]
async fn masqueraded_connections_that_outrun_the_ports_do_not_meet_the_servers_time_wait() {
    if !is_inside_a_namespace("masqueraded_connections_that_outrun_the_ports_do_not_meet_the_servers_time_wait") {
        return;
    }
    serve_on(TcpListener::bind(PODS[0]).await.unwrap(), async |mut socket, _| {
        read_head(&mut socket).await?;
        // The body ends with the FIN, so the server is sure to be the side that closes first.
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()
    });
    route_to(&PODS[..1]);
    shell(
        "echo 40000 41199 > /proc/sys/net/ipv4/ip_local_port_range
         iptables -t nat -A POSTROUTING -p tcp -j SNAT --to-source 10.244.0.101:20000-22999 --random-fully
         echo 1 > /proc/sys/net/netfilter/nf_conntrack_tcp_timeout_close",
    );
    let mut run = Run::of(through_the_service(fresh(400.0), &PODS[..1]));
    run.until_requests(3000).await;
    let seen = run.stop().await;
    assert_eq!(seen.requests.iter().find(|request| request.outcome != Outcome::Ok), None);
    assert!(seen.has_note(Note::ResetAfterResponses));
}

#[tokio::test]
#[ignore = "needs root, unshare, ip and iptables"]
async fn running_out_of_ports_is_the_generators_fault() {
    if !is_inside_a_namespace("running_out_of_ports_is_the_generators_fault") {
        return;
    }
    start_pod(PODS[0]).await;
    shell("echo 40000 40007 > /proc/sys/net/ipv4/ip_local_port_range");
    route_to(&PODS[..1]);
    let mut run = Run::of(through_the_service(Traffic::new("test", Protocol::Tcp, Load::Streams(12)), &PODS[..1]));
    run.until_requests(12).await;
    let seen = run.stop().await;
    let outcomes: HashSet<_> = seen.requests.iter().map(|request| request.outcome).collect();
    assert_eq!(outcomes, [Outcome::Ok, Outcome::Unsent].into());
    assert!(seen.requests.iter().filter_map(|request| request.detail.as_ref()).all(|why| why.contains("source ports")));
}

#[tokio::test]
#[ignore = "needs root, unshare, ip and iptables"]
async fn as_many_streams_as_pods_reach_one_each() {
    if !is_inside_a_namespace("as_many_streams_as_pods_reach_one_each") {
        return;
    }
    futures::future::join_all(PODS.map(start_pod)).await;
    route_to(&PODS);
    let mut run = Run::of(through_the_service(Traffic::new("test", Protocol::Tcp, Load::Streams(3)), &PODS));
    run.until_requests(3).await;
    assert_eq!(run.stop().await.streams.iter().map(|stream| stream.peer.backend).collect::<HashSet<_>>().len(), 3);
}
