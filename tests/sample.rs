//! The sample server stops in each of the ways that its flags promise.
#![cfg(test)]

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use rustix::process::{Pid, Signal, kill_process};
use tokio_tungstenite::tungstenite::Message;

struct Sample {
    process: Child,
    log: BufReader<ChildStdout>,
    address: SocketAddr,
    echo: SocketAddr,
}

impl Sample {
    fn start(flags: &[&str]) -> Self {
        let mut process = Command::new(env!("CARGO_BIN_EXE_draingauge"))
            .args(["sample", "--port", "0", "--tcp-port", "0"])
            .args(flags)
            .env("HOSTNAME", "web-1")
            .env_remove("KUBERNETES_SERVICE_HOST")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stdout.take().unwrap());
        let mut address_of = |event| wait_for(&mut log, event).rsplit(' ').next().unwrap().parse().unwrap();
        let (echo, address) = (address_of("echoing on"), address_of("listening on"));
        Self { process, log, address, echo }
    }

    /// Sends SIGTERM, and gives the time at which the server logged it.
    fn signal(&mut self) -> i64 {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        wait_for(&mut self.log, "signal TERM").split(' ').next().unwrap().parse().unwrap()
    }

    fn begin_drain(&mut self) {
        self.signal();
        wait_for(&mut self.log, &format!("closed {}", self.address));
    }

    fn connect(&self) -> TcpStream {
        connect(self.address)
    }

    fn exits_cleanly(mut self) {
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Sample {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn wait_for(log: &mut impl BufRead, event: &str) -> String {
    let mut lines = log.lines().map(Result::unwrap);
    lines.find(|line| line.contains(event)).unwrap_or_else(|| panic!("the server never logged `{event}`"))
}

fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream
}

fn send(stream: &mut TcpStream, request_line: &str) {
    stream.write_all(format!("{request_line} HTTP/1.1\r\nhost: web\r\n\r\n").as_bytes()).unwrap();
}

/// Reads to the end of `ending`, or of the connection.
fn read_until(stream: &mut TcpStream, ending: &str) -> String {
    let mut text = String::new();
    let mut byte = [0];
    while !text.ends_with(ending) {
        match stream.read(&mut byte) {
            Ok(0) => break,
            Ok(_) => text.push(byte[0].into()),
            Err(error) if error.kind() == ErrorKind::ConnectionReset => break,
            Err(error) => panic!("{error}, after {text:?}"),
        }
    }
    text
}

/// The head of the answer. Its body, one line, is read too.
fn ask(stream: &mut TcpStream, request_line: &str) -> String {
    send(stream, request_line);
    let head = read_until(stream, "\r\n\r\n");
    read_until(stream, "\n");
    head
}

#[test]
fn it_says_who_it_is_and_listens_only_on_loopback() {
    let sample = Sample::start(&[]);
    assert!(sample.address.ip().is_loopback() && sample.echo.ip().is_loopback());
    let mut stream = sample.connect();
    let head = ask(&mut stream, "GET /");
    assert!(head.starts_with("HTTP/1.1 200") && head.contains("x-pod: web-1"), "{head}");
    assert!(ask(&mut stream, "GET /nothing").starts_with("HTTP/1.1 404"));
    assert!(ask(&mut stream, "GET /slow?ms=soon").starts_with("HTTP/1.1 400"));
}

#[test]
fn a_body_has_the_size_that_was_asked_for() {
    let sample = Sample::start(&[]);
    let mut stream = sample.connect();
    stream.write_all(b"GET /bytes?n=40000 HTTP/1.1\r\nhost: web\r\nconnection: close\r\n\r\n").unwrap();
    read_until(&mut stream, "\r\n\r\n");
    assert_eq!(stream.read_to_end(&mut Vec::new()).unwrap(), 40_000);
}

#[test]
fn the_signal_is_logged_in_wall_time() {
    let mut sample = Sample::start(&[]);
    let before = jiff::Timestamp::now().as_microsecond();
    let logged = sample.signal();
    assert!((before..=jiff::Timestamp::now().as_microsecond()).contains(&logged));
    sample.exits_cleanly();
}

#[test]
fn a_drain_serves_running_idle_and_unused_connections() {
    let mut sample = Sample::start(&["--idle-wait", "60s"]);
    let [mut running, mut idle, mut unused] = [(); 3].map(|()| sample.connect());
    assert!(!ask(&mut idle, "GET /").contains("connection: close"));
    running.write_all(b"GET /slow?ms=500 HTTP/1.1\r\nhost: web\r\nconnection: close\r\n\r\n").unwrap();
    sample.begin_drain();

    for stream in [&mut idle, &mut unused] {
        let head = ask(stream, "GET /");
        assert!(head.starts_with("HTTP/1.1 200") && head.contains("connection: close"), "{head}");
    }
    assert!(read_until(&mut running, "ok\n").starts_with("HTTP/1.1 200"));
    sample.exits_cleanly();
}

#[test]
fn with_no_idle_wait_an_idle_connection_is_closed_unasked() {
    let mut sample = Sample::start(&["--idle-wait", "0s"]);
    let mut idle = sample.connect();
    ask(&mut idle, "GET /");
    sample.signal();
    assert_eq!(read_until(&mut idle, "\n"), "");
    sample.exits_cleanly();
}

#[test]
fn exit_and_a_short_deadline_cut_a_running_request() {
    for flags in [["--on-signal", "exit"], ["--drain-deadline", "100ms"]] {
        let mut sample = Sample::start(&flags);
        let mut running = sample.connect();
        send(&mut running, "GET /slow?ms=60000");
        sample.signal();
        assert_eq!(read_until(&mut running, "\n"), "", "{flags:?}");
        sample.exits_cleanly();
    }
}

#[test]
fn after_the_signal_new_connections_get_what_the_flags_say() {
    for (flags, status) in [
        (&["--on-signal", "ignore"][..], "200"),
        (&["--close-delay", "60s"], "200"),
        (&["--on-signal", "reject", "--close-delay", "60s"], "503"),
    ] {
        let mut sample = Sample::start(flags);
        sample.signal();
        let head = ask(&mut sample.connect(), "GET /");
        assert!(head.starts_with(&format!("HTTP/1.1 {status}")), "{flags:?}: {head}");
    }
}

#[test]
fn the_hook_path_does_what_the_flags_say() {
    for (flags, statuses) in [
        (&["--on-hook", "wait"][..], ["200", "200", "200"]),
        (&["--on-hook", "unready"], ["200", "503", "200"]),
        (&["--on-hook", "reject"], ["200", "503", "503"]),
        (&["--on-hook", "reject", "--hook-needs-post"], ["405", "200", "200"]),
    ] {
        let sample = Sample::start(flags);
        let mut stream = sample.connect();
        let got = ["GET /prestop?ms=0", "GET /ready", "GET /"].map(|line| ask(&mut stream, line)[9..12].to_owned());
        assert_eq!(got, statuses, "{flags:?}");
    }
}

#[test]
fn events_go_on_from_the_last_id_and_end_with_a_final_chunk() {
    let mut sample = Sample::start(&[]);
    let mut stream = sample.connect();
    stream.write_all(b"GET /events HTTP/1.1\r\nhost: web\r\nlast-event-id: 41\r\n\r\n").unwrap();
    assert!(read_until(&mut stream, "data: tick").contains("id: 42\n"));
    sample.signal();
    assert!(read_until(&mut stream, "\r\n0\r\n\r\n").ends_with("\r\n0\r\n\r\n"));
    sample.exits_cleanly();
}

#[test]
fn tcp_is_echoed_and_ends_with_a_fin_unless_streams_are_held() {
    for (flags, answer) in [(&[][..], ""), (&["--hold-streams"], "two\n")] {
        let mut sample = Sample::start(flags);
        let mut stream = connect(sample.echo);
        stream.write_all(b"one\n").unwrap();
        assert_eq!(read_until(&mut stream, "\n"), "one\n");
        sample.begin_drain();
        if flags.is_empty() {
            assert_eq!(stream.read(&mut [0]).unwrap(), 0);
        } else {
            stream.write_all(b"two\n").unwrap();
        }
        assert_eq!(read_until(&mut stream, "\n"), answer);
    }
}

#[tokio::test]
async fn a_websocket_is_echoed_and_gets_a_close_frame_unless_told_otherwise() {
    for (flags, expected) in [(&[][..], Some(1001)), (&["--no-close-frame"], None)] {
        let mut sample = Sample::start(flags);
        let stream = tokio::net::TcpStream::connect(sample.address).await.unwrap();
        let (mut socket, response) = tokio_tungstenite::client_async("ws://web/ws", stream).await.unwrap();
        assert_eq!(response.headers()["x-pod"], "web-1");
        socket.send(Message::text("hello")).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), Message::text("hello"));
        sample.signal();
        let code = match socket.next().await {
            Some(Ok(Message::Close(Some(frame)))) => Some(u16::from(frame.code)),
            _ => None,
        };
        assert_eq!(code, expected, "{flags:?}");
    }
}

type Client = h2::client::SendRequest<Bytes>;

async fn http2(sample: &Sample) -> Client {
    let stream = tokio::net::TcpStream::connect(sample.address).await.unwrap();
    let (client, connection) = h2::client::handshake(stream).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn call(client: &Client, method: &str) -> Result<h2::RecvStream, h2::Error> {
    let request = http::Request::post(format!("http://web/grpc.health.v1.Health/{method}"))
        .header("content-type", "application/grpc")
        .body(())
        .unwrap();
    let (response, mut body) = client.clone().ready().await?.send_request(request, false)?;
    body.send_data(Bytes::from_static(&[0; 5]), true)?;
    Ok(response.await?.into_body())
}

/// The serving status in each message that is left, and the call's status.
async fn finish(mut body: h2::RecvStream) -> (Vec<u8>, String) {
    let mut statuses = Vec::new();
    while let Some(message) = body.data().await {
        statuses.extend(message.unwrap().last());
    }
    (statuses, body.trailers().await.unwrap().unwrap()["grpc-status"].to_str().unwrap().to_owned())
}

#[tokio::test]
async fn a_drain_ends_a_grpc_watch_with_ok_and_sends_goaway() {
    let mut sample = Sample::start(&[]);
    let client = http2(&sample).await;
    assert_eq!(finish(call(&client, "Check").await.unwrap()).await, (vec![1], "0".into()));
    let watch = call(&client, "Watch").await.unwrap();
    sample.begin_drain();
    assert_eq!(finish(watch).await, (vec![1, 2], "0".into()));
    // The GOAWAY may still be on its way, and until it comes a call is rightly served.
    let mut calls = 0..1000;
    let refusal = loop {
        calls.next().expect("no GOAWAY came");
        match call(&client, "Check").await {
            Ok(body) => assert_eq!(finish(body).await.1, "0"),
            Err(error) => break error,
        }
    };
    assert!(refusal.is_go_away(), "{refusal}");
}

#[tokio::test]
async fn with_no_goaway_a_connection_takes_new_streams_during_the_drain() {
    let mut sample = Sample::start(&["--no-goaway"]);
    let client = http2(&sample).await;
    let watch = call(&client, "Watch").await.unwrap();
    sample.begin_drain();
    finish(watch).await;
    for _ in 0..3 {
        assert_eq!(finish(call(&client, "Check").await.unwrap()).await, (vec![1], "0".into()));
    }
}

#[test]
fn a_port_in_use_is_bad_input() {
    let sample = Sample::start(&[]);
    let port = sample.address.port().to_string();
    let output = Command::new(env!("CARGO_BIN_EXE_draingauge"))
        .args(["sample", "--bind", "127.0.0.1", "--port", &port])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("cannot listen on 127.0.0.1:{port}")));
}
