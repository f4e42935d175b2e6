//! The kubelet's own calls to a replica: the readiness probe and the httpGet hook.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::error::{Error, Result};
use crate::objects::items;

/// The default `timeoutSeconds` of a probe.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unready {
    NotListening,
    NoAnswer,
    Status(u16),
}

pub struct Prober(reqwest::Client);

impl Prober {
    /// As the kubelet's, it checks no certificate and keeps no connection.
    pub fn new() -> Result<Self> {
        let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = builder.tls_danger_accept_invalid_certs(true).pool_max_idle_per_host(0).build();
        client.map(Self).map_err(|error| Error::Harness(format!("cannot make an HTTP client: {error}")))
    }

    pub async fn probe(&self, address: SocketAddr, path: Option<&str>) -> Result<(), Unready> {
        let Some(path) = path else {
            let connected = timeout(PROBE_TIMEOUT, TcpStream::connect(address)).await;
            return connected.ok().and_then(Result::ok).map(drop).ok_or(Unready::NotListening);
        };
        match self.0.get(url("http", address, path)).timeout(PROBE_TIMEOUT).send().await {
            Ok(response) if (200..400).contains(&response.status().as_u16()) => Ok(()),
            Ok(response) => Err(Unready::Status(response.status().as_u16())),
            Err(error) if error.is_connect() => Err(Unready::NotListening),
            Err(_) => Err(Unready::NoAnswer),
        }
    }

    /// Gives the reason if the hook failed. Any status is a success. A replica has one address, so the handler's host
    /// and port are not used.
    pub async fn call_hook(&self, address: SocketAddr, handler: &Value) -> Option<String> {
        let is_tls = handler["scheme"].as_str().is_some_and(|scheme| scheme.eq_ignore_ascii_case("https"));
        let path = handler["path"].as_str().unwrap_or("/");
        let mut request = self.0.get(url(if is_tls { "https" } else { "http" }, address, path));
        for header in items(&handler["httpHeaders"]) {
            if let (Some(name), Some(value)) = (header["name"].as_str(), header["value"].as_str()) {
                request = request.header(name, value);
            }
        }
        request.send().await.err().map(|error| error.without_url().to_string())
    }
}

fn url(scheme: &str, address: SocketAddr, path: &str) -> String {
    format!("{scheme}://{address}/{}", path.strip_prefix('/').unwrap_or(path))
}
