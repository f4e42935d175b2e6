//! Variables and `expectBody`, from a scenario's text to the bytes on the wire.

use std::sync::Mutex;

use futures::StreamExt;

use super::http2::mirror;
use super::*;
use crate::history::StreamEnd;
use crate::model::Outcome;
use crate::scenario::Scenario;

const USERS: &str = "name;city\n\"Ann \"\"A\"\" & Co\";Köln\nBo;\"two\nlines\"\n";
const ECHO: &str = "syntax = 'proto3';
message Order { string user_name = 1; int64 id = 2; bool is_paid = 3; }
service Shop { rpc Place(Order) returns (Order); rpc Talk(stream Order) returns (stream Order); }
";

pub fn group(vars: &str, keys: &str) -> Traffic {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("users.csv"), USERS).unwrap();
    std::fs::write(folder.path().join("shop.proto"), ECHO).unwrap();
    let text = format!("target: deploy/web\nvars: {{{vars}}}\ntraffic: [{{{keys}}}]");
    Scenario::parse("s.yaml", &text, folder.path()).unwrap().traffic.remove(0)
}

fn shopping(keys: &str) -> Traffic {
    group("n: {sequence: 9}, user: {csv: users.csv}", keys)
}

/// What a server has been sent.
#[derive(Clone, Default)]
pub struct Heard(Arc<Mutex<Vec<String>>>);

impl Heard {
    pub fn add(&self, text: String) {
        self.0.lock().unwrap().push(text);
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    fn has(&self, text: &str) -> bool {
        self.all().iter().any(|heard| heard == text)
    }
}

/// Gives each whole request to `answer`. With no answer, it falls silent.
pub async fn http1(answer: impl Fn(String) -> Option<String> + Clone + Send + Sync + 'static) -> SocketAddr {
    serve(move |mut socket, _| {
        let answer = answer.clone();
        async move {
            let head = read_head(&mut socket).await?;
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            socket.read_exact(&mut body).await.ok()?;
            match answer(head + &String::from_utf8(body).unwrap()) {
                Some(response) => socket.write_all(response.as_bytes()).await.ok(),
                None => std::future::pending().await,
            }
        }
    })
    .await
}

pub fn response(status: u16, header: &str, body: &str) -> Option<String> {
    Some(format!("HTTP/1.1 {status} So\r\n{header}content-length: {}\r\n\r\n{body}", body.len()))
}

async fn sent(traffic: Traffic, count: usize) -> Vec<String> {
    let heard = Heard::default();
    let log = heard.clone();
    let pod = http1(move |request| {
        let usual = ["host", "user-agent", "connection", "content-type", "accept", "cache-control"];
        let lines = request.split("\r\n").filter(|line| !usual.iter().any(|name| line.starts_with(name)));
        log.add(lines.collect::<Vec<_>>().join("|"));
        response(200, "", "")
    });
    requests(traffic, pod.await, count).await;
    heard.all()
}

#[tokio::test]
async fn each_request_has_one_value_of_each_variable_escaped_for_each_place() {
    let keys =
        "path: '/a/{{user.name}}?n={{ n }}', headers: {x-city: '{{user.city}}'}, body: {a: '{{user.name}} {{n}}'}";
    for protocol in ["http1", "sse"] {
        let heard = sent(shopping(&format!("protocol: {protocol}, {keys}")), 2).await;
        for expected in [
            r#"POST /a/Ann%20%22A%22%20%26%20Co?n=9 HTTP/1.1|x-city: Köln|content-length: 24||{"a":"Ann \"A\" & Co 9"}"#,
            r#"POST /a/Bo?n=10 HTTP/1.1|x-city: two%0Alines|content-length: 13||{"a":"Bo 10"}"#,
        ] {
            assert!(heard.iter().any(|request| request == expected), "{heard:#?}");
        }
    }
}

#[tokio::test]
async fn braces_that_name_no_variable_are_sent_as_they_always_were() {
    let traffic = shopping("path: '/{{a}}?b={{b.c}}', headers: {x: '{{uuid}}'}, body: '{{id}} {{ {n} }}'");
    let expected = "POST /%7B%7Ba%7D%7D?b=%7B%7Bb.c%7D%7D HTTP/1.1|x: {{uuid}}|content-length: 16||{{id}} {{ {n} }}";
    assert_eq!(sent(traffic, 1).await[0], expected);
}

#[tokio::test]
async fn a_wrong_body_fails_a_request_unless_its_status_already_has() {
    for (status, body, outcome) in [
        (200, "order 9", Outcome::Ok),
        (200, "", Outcome::Body),
        (200, "order 8", Outcome::Body),
        (503, "", Outcome::Status),
    ] {
        let pod = http1(move |_| response(status, "", body)).await;
        let request = first_request(shopping("rate: 0.01, expectBody: 'order {{n}}'"), pod).await;
        assert_eq!((request.outcome, request.status), (outcome, Some(status)));
    }
}

#[tokio::test]
async fn what_http2_and_grpc_send_comes_back_with_each_requests_own_values() {
    let pod = serve(async |socket, _| mirror(socket, 100).await).await;
    let keys = "protocol: http2, body: {userName: '{{user.name}}', id: '{{n}}'}";
    let right = "expectBody: {json: {/userName: '{{user.name}}', /id: '{{n}}'}}";
    for (expected, outcome) in [(right, Outcome::Ok), ("expectBody: {json: {/id: '1{{n}}'}}", Outcome::Body)] {
        let seen = requests(shopping(&format!("{keys}, {expected}")), pod, 3).await;
        assert!(seen.requests.iter().all(|request| request.outcome == outcome), "{seen:#?}");
    }

    let pod = serve(async |socket, _| grpc_mirror(socket).await).await;
    let keys =
        "protocol: grpc, path: /Shop/Place, proto: shop.proto, message: {userName: '{{user.name}}', id: '{{n}}'}";
    for (expected, outcome) in [
        (right, Outcome::Ok),
        ("expectBody: {json: {/is_paid: false}, contains: userName}", Outcome::Ok),
        ("expectBody: isPaid", Outcome::Body),
        ("expectBody: {json: {/id: '1{{n}}'}}", Outcome::Body),
    ] {
        let seen = requests(shopping(&format!("{keys}, {expected}")), pod, 3).await;
        assert!(seen.requests.iter().all(|request| request.outcome == outcome), "{expected}: {seen:#?}");
    }
}

/// Sends each call's messages back, and ends it with OK.
pub async fn grpc_mirror(socket: TcpStream) -> Result<(), h2::Error> {
    let mut connection = h2::server::handshake(socket).await?;
    while let Some((request, mut respond)) = connection.accept().await.transpose()? {
        tokio::spawn(async move {
            let mut incoming = request.into_body();
            let head = http::Response::builder().header("content-type", "application/grpc").body(()).unwrap();
            let mut outgoing = respond.send_response(head, false)?;
            while let Some(piece) = incoming.data().await.transpose()? {
                outgoing.send_data(piece, false)?;
            }
            outgoing.send_trailers([(http::HeaderName::from_static("grpc-status"), 0.into())].into_iter().collect())
        });
    }
    Ok(())
}

#[tokio::test]
async fn a_grpc_stream_is_cut_at_its_first_wrong_message() {
    let pod = serve(async |socket, _| grpc_mirror(socket).await).await;
    let keys = "protocol: grpc-stream, streams: 1, interval: 20ms, path: /Shop/Talk, proto: shop.proto";
    let traffic = shopping(&format!("{keys}, message: {{id: '{{{{n}}}}'}}, expectBody: {{matches: '\"(9|10)\"'}}"));
    let stream = first_stream(traffic, pod).await;
    assert_eq!(stream.end, StreamEnd::Body);
    assert!(stream.messages >= 3, "{stream:?}");
}

#[tokio::test]
async fn each_message_has_new_values_but_a_stream_keeps_the_row_that_opened_it() {
    let heard = Heard::default();
    let log = heard.clone();
    let pod = serve(move |socket, _| {
        let log = log.clone();
        async move {
            let (outgoing, incoming) = tokio_tungstenite::accept_async(socket).await?.split();
            incoming
                .inspect(|message| log.add(message.as_ref().map_or(String::new(), ToString::to_string)))
                .forward(outgoing)
                .await
        }
    });
    let keys =
        "protocol: websocket, streams: 1, interval: 20ms, path: '/{{user.name}}', message: '{{user.city}} {{n}}'";
    let mut run = Run::start(shopping(keys), &[pod.await]);
    run.until(|seen| seen.echoes.len() >= 3).await;
    run.stop().await;
    assert!(["Köln 9", "Köln 10", "Köln 11"].iter().all(|message| heard.has(message)), "{:?}", heard.all());

    let log = heard.clone();
    let pod = serve(move |mut socket, _| {
        let log = log.clone();
        async move {
            let mut three = [0; 23];
            socket.read_exact(&mut three).await.map(|_| log.add(String::from_utf8_lossy(&three).into()))
        }
    });
    let keys = "protocol: tcp, streams: 1, interval: 20ms, message: '{{user.city}}{{n}}'";
    first_stream(shopping(keys), pod.await).await;
    assert!(heard.has("Köln9two\nlines10Köln1"), "{:?}", heard.all());
}
