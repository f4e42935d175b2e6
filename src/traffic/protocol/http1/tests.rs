//! The framing, with hyper as the judge of what each run of bytes means.

use bytes::{Bytes, BytesMut};
use http::{Method, Request};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::response::{Framing, Head, Step};
use crate::traffic::tests::in_pieces;

/// The status and the body of a response that came whole before the connection closed.
type Whole = Option<(u16, Vec<u8>)>;

const RESPONSES: [&str; 16] = [
    "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
    "HTTP/1.1 200 OK\r\ncontent-length: 5, 5\r\ncontent-length: 5\r\n\r\nhello and more",
    "HTTP/1.1 200 OK\r\ncontent-length: 5\r\ncontent-length: 4\r\ncontent-length: 4\r\n\r\nhello",
    "HTTP/1.1 200 OK\r\ncontent-length: +5\r\n\r\nhello",
    "HTTP/1.1 200\nx-pod: a\ncontent-length:0\n\n",
    "HTTP/1.0 200 OK\r\n\r\nuntil the close",
    "HTTP/1.0 200 OK\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n",
    "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n5\r\nhello\r\nA ;x=y\r\n0123456789\r\n0\r\n\r\n",
    "HTTP/1.1 200 OK\r\ncontent-length: 1\r\ntransfer-encoding: gzip, chunked\r\n\r\n2\r\nok\r\n000\r\n\r\n",
    "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\ntransfer-encoding: gzip\r\n\r\n2\r\nok\r\n0\r\n\r\n",
    "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n\r\n\r\n",
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nlink: </a>\r\n\r\nHTTP/1.1 503 No\r\ncontent-length: 2\r\n\r\nno",
    "HTTP/1.1 204 No Content\r\ncontent-length: 3\r\n\r\n",
    "HTTP/1.1 304 Not Modified\r\ntransfer-encoding: chunked\r\n\r\n",
    "HTTP/1.1 101 Switching\r\nupgrade: other\r\n\r\nother bytes",
    "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nsum: 1\r\nmore: 2\r\n\r\n",
];

fn ours(pieces: Vec<&[u8]>, method: &Method) -> Whole {
    let (mut pieces, mut heard, mut body) = (pieces.into_iter(), BytesMut::new(), Vec::new());
    let Head { parts, mut framing, .. } = loop {
        match Head::take(&mut heard, method == Method::HEAD, &[]).ok()? {
            Some(head) => break head,
            None => heard.extend_from_slice(pieces.next()?),
        }
    };
    loop {
        match framing.take(&mut heard).ok()? {
            Step::Piece(piece) => body.extend(piece),
            Step::End => break,
            Step::Short if framing == Framing::UntilClose && pieces.len() == 0 => break,
            Step::Short => heard.extend_from_slice(pieces.next()?),
        }
    }
    Some((parts.status.as_u16(), body))
}

async fn hypers(said: &[u8], method: &Method) -> Whole {
    let (client, mut server) = tokio::io::duplex(1 << 16);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(client)).await.unwrap();
    let answer = async {
        server.read_u8().await.unwrap();
        server.write_all(said).await.unwrap();
        server.shutdown().await.unwrap();
    };
    let ask = async move {
        let request = Request::builder().method(method).body(Empty::<Bytes>::new()).unwrap();
        let (head, body) = sender.send_request(request).await.ok()?.into_parts();
        Some((head.status.as_u16(), body.collect().await.ok()?.to_bytes().to_vec()))
    };
    tokio::join!(ask, answer, tokio::spawn(connection)).0
}

async fn assert_agreement(said: &[u8], method: &Method, random: &mut fastrand::Rng) -> bool {
    let expected = hypers(said, method).await;
    assert_eq!(ours(in_pieces(said, random), method), expected, "{method} {}", said.escape_ascii());
    expected.is_some()
}

#[tokio::test]
async fn a_response_cut_at_any_byte_is_whole_only_where_hyper_says_so() {
    let mut random = fastrand::Rng::with_seed(1);
    for (response, method) in RESPONSES.iter().flat_map(|it| [(it, Method::GET), (it, Method::HEAD)]) {
        for length in 0..=response.len() {
            assert_agreement(&response.as_bytes()[..length], &method, &mut random).await;
        }
    }
}

#[tokio::test]
async fn a_damaged_response_means_what_it_means_to_hyper() {
    let (mut random, mut whole) = (fastrand::Rng::with_seed(2), 0);
    // Trailers are passed over unread, so damage within them is not this test's to judge.
    let responses = &RESPONSES[..RESPONSES.len() - 1];
    for _ in 0..5_000 {
        let mut said = random.choice(responses).unwrap().as_bytes().to_vec();
        let (at, byte) = (random.usize(..said.len()), *random.choice(b"\r\n 019af:;,-\t\0x").unwrap());
        match random.u8(..3) {
            0 => said[at] = byte,
            1 => said.insert(at, byte),
            _ => drop(said.remove(at)),
        }
        whole += u32::from(assert_agreement(&said, &Method::GET, &mut random).await);
    }
    assert!((1_000..4_000).contains(&whole), "{whole}");
}

#[test]
fn a_response_says_whether_it_is_the_connections_last() {
    for (head, expected) in [
        ("HTTP/1.1 200 OK", false),
        ("HTTP/1.1 200 OK\r\nConnection: upgrade, Close", true),
        ("HTTP/1.0 200 OK", true),
        ("HTTP/1.0 200 OK\r\nconnection: Keep-Alive", false),
        ("HTTP/1.1 101 Switching", true),
    ] {
        let mut heard = BytesMut::from(format!("{head}\r\n\r\n").as_str());
        assert_eq!(Head::take(&mut heard, false, &[]).unwrap().unwrap().says_close, expected, "{head}");
    }
}
