use super::*;
use crate::model::{MILLISECOND, Outcome};
use crate::scenario::Expect;

const HALF: &str = "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n";
const UNFRAMED: &str = "HTTP/1.1 200 OK\r\n\r\nsome";

async fn assert_outcomes(cases: &[(&str, End, Outcome)]) {
    let check = async |&(said, end, expected): &(&str, End, Outcome)| {
        let timeout = if expected == Outcome::Timeout { SHORT } else { PATIENCE };
        let request = first_request(Traffic { timeout, ..single(Protocol::Http1) }, scripted(said, end).await).await;
        assert_eq!(request.outcome, expected, "{said:?} and then {end:?}: {request:?}");
        assert!(request.maybe_processed && !request.resent, "{request:?}");
    };
    futures::future::join_all(cases.iter().map(check)).await;
}

#[tokio::test]
async fn each_way_of_ending_has_its_own_outcome() {
    assert_outcomes(&[
        ("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok", End::Fin, Outcome::Ok),
        ("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok", End::Reset, Outcome::Ok),
        ("HTTP/1.1 302 Found\r\nlocation: /\r\ncontent-length: 0\r\n\r\n", End::Fin, Outcome::Ok),
        ("HTTP/1.1 503 No\r\ncontent-length: 0\r\n\r\n", End::Fin, Outcome::Status),
        ("", End::Fin, Outcome::Closed),
        ("", End::Reset, Outcome::Reset),
        ("", End::Silence, Outcome::Timeout),
        ("HTTP/1.1 200 O", End::Fin, Outcome::Truncated),
        (HALF, End::Fin, Outcome::Truncated),
        (HALF, End::Reset, Outcome::Reset),
        (HALF, End::Silence, Outcome::Timeout),
        (CHUNKED, End::Fin, Outcome::Truncated),
        (UNFRAMED, End::Reset, Outcome::Reset),
    ])
    .await;
}

#[tokio::test]
async fn a_hostile_server_gets_a_typed_failure() {
    assert_outcomes(&[
        ("", End::Flood(b"\x00\xffgarbage"), Outcome::Protocol),
        ("HTTP/1.1 200 OK\r\n", End::Flood(b"a: b\r\n"), Outcome::Protocol),
        ("HTTP/1.1 200 OK\r\nlong: ", End::Flood(b"a"), Outcome::Protocol),
        (CHUNKED, End::Flood(b"zz\r\n"), Outcome::Protocol),
        (CHUNKED, End::Flood(b"4\r\nmore\r\n"), Outcome::Timeout),
        ("", End::Flood(b"HTTP/1.1 100 Continue\r\n\r\n"), Outcome::Timeout),
        ("HTTP/1.1 200 OK\r\nslow: ", End::Trickle, Outcome::Timeout),
    ])
    .await;
}

#[tokio::test]
async fn a_body_of_no_stated_length_passes_with_a_warning() {
    let seen = requests(single(Protocol::Http1), scripted(UNFRAMED, End::Fin).await, 1).await;
    assert_eq!(seen.requests[0].outcome, Outcome::Ok);
    assert!(seen.has_note(Note::UnframedBodies { traffic: 0 }));
}

#[tokio::test]
async fn a_refused_connect_names_its_address_and_was_not_processed() {
    let (_held, address) = closed_port();
    let request = first_request(single(Protocol::Http1), address).await;
    assert_eq!((request.outcome, request.maybe_processed), (Outcome::Refused, false));
    assert_eq!((request.peer.dialed, request.connection.unwrap().established), (Some(address), None));
}

#[tokio::test]
async fn the_request_is_sent_as_the_scenario_gives_it() {
    let (heard, mut hearing) = tokio::sync::mpsc::unbounded_channel();
    let pod = serve(move |mut socket, _| {
        let heard = heard.clone();
        async move {
            let head = read_head(&mut socket).await.unwrap();
            heard.send((head, socket.read_u16().await.unwrap().to_be_bytes())).unwrap();
            socket.write_all(b"HTTP/1.1 418 Tea\r\nx-pod: web-1\r\ncontent-length: 0\r\n\r\n").await
        }
    })
    .await;
    let head = Head {
        path: Secret::new("/orders?a=1"),
        headers: vec![("Host".to_owned(), Secret::new("shop.test")), ("X-Key".to_owned(), Secret::new("k"))],
        expect: Expect { codes: vec![418..=418], narrows: false },
        ..Head::new(Protocol::Http1)
    };
    let request = HttpRequest { head, method: "POST".to_owned(), body: Some(Secret::new("{}")) };
    let traffic = Traffic { payload: Payload::Http1(request, TransferRates::default()), ..single(Protocol::Http1) };
    let request = first_request(traffic, pod).await;
    let (head, body) = hearing.recv().await.unwrap();
    for line in ["POST /orders?a=1 HTTP/1.1", "host: shop.test", "x-key: k", "content-length: 2", "connection: close"] {
        assert!(head.lines().any(|sent| sent == line), "{line} is not in {head}");
    }
    assert_eq!((&body, request.outcome, request.status), (b"{}", Outcome::Ok, Some(418)));
    assert_eq!(request.peer.answered_by.as_deref(), Some("web-1"));
    let established = request.connection.unwrap().established;
    assert!(
        [Some(request.scheduled), request.sent, established, request.first_byte, Some(request.finished)].is_sorted()
    );
}

#[tokio::test]
async fn slow_uploads_and_downloads_take_their_time() {
    let pod = serve(async |mut socket, _| {
        read_head(&mut socket).await.unwrap();
        socket.read_exact(&mut [0; 400]).await.unwrap();
        socket.write_all(&[b"HTTP/1.1 200 OK\r\ncontent-length: 300\r\n\r\n", &[0; 300][..]].concat()).await
    })
    .await;
    let traffic = posting(Protocol::Http1, [0; 400], Some(1000), Some(1000));
    let request = first_request(traffic, pod).await;
    assert_eq!(request.outcome, Outcome::Ok);
    assert!(request.first_byte.unwrap() - request.scheduled >= 350 * MILLISECOND, "{request:?}");
    assert!(request.finished - request.first_byte.unwrap() >= 300 * MILLISECOND, "{request:?}");
}

#[tokio::test]
async fn an_answer_that_comes_in_mid_upload_is_not_lost_to_the_reset() {
    let pod = scripted("HTTP/1.1 413 Large\r\ncontent-length: 0\r\n\r\n", End::Reset).await;
    let traffic = posting(Protocol::Http1, vec![0; 16 << 20], None, None);
    assert_eq!(first_request(traffic, pod).await.status, Some(413));
}

#[tokio::test]
async fn long_requests_follow_each_other_in_their_slot() {
    let seen = requests(Traffic::new("polls", Protocol::Http1, Load::Streams(1)), good_pod().await, 3).await;
    assert!(seen.streams.is_empty());
    for pair in seen.requests.windows(2) {
        assert!(pair[1].scheduled >= pair[0].finished.max(pair[0].scheduled + 100 * MILLISECOND), "{pair:?}");
    }
}

#[tokio::test]
async fn a_server_that_answers_as_it_reads_gets_all_of_a_large_body() {
    const LENGTH: usize = 16 << 20;
    let pod = serve(async |mut socket, _| {
        read_head(&mut socket).await.unwrap();
        let (mut from, mut to) = socket.split();
        to.write_all(format!("HTTP/1.1 200 OK\r\ncontent-length: {LENGTH}\r\n\r\n").as_bytes()).await?;
        tokio::io::copy(&mut from, &mut to).await
    })
    .await;
    let traffic = posting(Protocol::Http1, vec![0; LENGTH], None, None);
    assert_eq!(first_request(traffic, pod).await.outcome, Outcome::Ok);
}

#[tokio::test]
async fn the_first_response_tells_which_server_the_pods_run() {
    let pod = scripted("HTTP/1.1 200 OK\r\nServer: nginx/1.22.1\r\ncontent-length: 0\r\n\r\n", End::Fin).await;
    assert!(requests(single(Protocol::Http1), pod, 1).await.has_note(Note::Server(crate::model::Server::Nginx)));
}
