use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;

/// What the server has been asked for, and each body that it was left to finish.
type Seen = Arc<Mutex<Vec<String>>>;

async fn answer(mut socket: TcpStream, seen: Seen) -> std::io::Result<()> {
    let mut request = [0; 4096];
    let length = socket.read(&mut request).await?;
    let request = String::from_utf8_lossy(&request[..length]).into_owned();
    let Some(path) = request.strip_prefix("GET ").and_then(|rest| rest.split(' ').next()) else {
        return socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await;
    };
    let has_credentials = request.contains("authorization");
    seen.lock().unwrap().push(format!("{path}{}", if has_credentials { " with credentials" } else { "" }));
    let redirect = |to: &str| format!("301 Moved\r\nlocation: {to}\r\ncontent-length: 0\r\n\r\n");
    let response = match path {
        "/moved" => redirect("/starting"),
        "/loop" => redirect("/loop"),
        "/elsewhere" => redirect(&format!("http://localhost:{}/starting", socket.local_addr()?.port())),
        "/streamed" => "200 OK\r\ncontent-length: 2\r\n\r\n.".into(),
        "/long" => "200 OK\r\ncontent-length: 20000\r\n\r\n.".into(),
        "/endless" => format!("200 OK\r\n\r\n{}", ".".repeat(MOST_BYTES)),
        _ => "503 Not Yet\r\ncontent-length: 0\r\n\r\n".into(),
    };
    socket.write_all(format!("HTTP/1.1 {response}").as_bytes()).await?;
    if path == "/streamed" {
        tokio::time::sleep(Duration::from_millis(100)).await;
        seen.lock().unwrap().push("finished".into());
        socket.write_all(b".").await?;
    }
    socket.read(&mut [0]).await.map(drop)
}

async fn serve() -> (Prober, SocketAddr, Seen) {
    #[allow(deprecated, reason = "it is the provider that the program installs")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (listener, seen) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Seen::default());
    let (address, shared) = (listener.local_addr().unwrap(), seen.clone());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(answer(socket, shared.clone()));
        }
    });
    (Prober::new().unwrap(), address, seen)
}

async fn hook(handler: Value) -> (Option<String>, Vec<String>) {
    let (prober, address, seen) = serve().await;
    let failure = prober.call_hook(address, &handler).await;
    (failure, seen.lock().unwrap().clone())
}

#[tokio::test]
async fn a_probe_follows_redirects_on_its_host_and_takes_one_to_another_for_ready() {
    let (prober, address, _) = serve().await;
    assert_eq!(prober.probe(address, Some("/moved")).await, Err(Unready::Status(503)));
    assert_eq!(prober.probe(address, Some("/loop")).await, Err(Unready::RedirectLoop));
    assert_eq!(prober.probe(address, Some("/elsewhere")).await, Ok(()));
}

#[tokio::test]
async fn a_probe_needs_the_first_ten_kibibytes_of_the_body_and_no_more() {
    let (prober, address, _) = serve().await;
    assert_eq!(prober.probe(address, Some("/long")).await, Err(Unready::NoAnswer));
    assert_eq!(prober.probe(address, Some("/endless")).await, Ok(()));
}

#[tokio::test]
async fn a_hook_follows_redirects_on_its_host_for_ten_requests() {
    assert_eq!(hook(json!({"path": "/moved"})).await, (None, vec!["/moved".into(), "/starting".into()]));
    assert_eq!(hook(json!({"path": "/elsewhere"})).await, (None, vec!["/elsewhere".into()]));
    let (failure, seen) = hook(json!({"path": "/loop"})).await;
    assert_eq!((failure.as_deref(), seen.len()), (Some("stopped after 10 redirects"), 10));
}

#[tokio::test]
async fn a_hook_lasts_until_its_body_ends_unless_that_is_over_ten_kibibytes() {
    assert_eq!(hook(json!({"path": "/streamed"})).await, (None, vec!["/streamed".into(), "finished".into()]));
    for path in ["/long", "/endless"] {
        assert_eq!(hook(json!({"path": path})).await, (None, vec![path.into()]));
    }
}

#[tokio::test]
async fn an_https_hook_that_meets_plain_http_is_sent_again_without_its_credentials() {
    let handler = |scheme| json!({"scheme": scheme, "httpHeaders": [{"name": "Authorization", "value": "a"}]});
    assert_eq!(hook(handler("HTTP")).await, (None, vec!["/ with credentials".into()]));
    assert_eq!(hook(handler("HTTPS")).await, (None, vec!["/".into()]));
}
