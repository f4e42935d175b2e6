//! The kubelet's own calls to a replica: the readiness probe and the httpGet hook.

use std::net::SocketAddr;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, USER_AGENT};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::error::{Error, Result, root_cause};
use crate::objects::items;

/// The default `timeoutSeconds` of a probe.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
/// The kubelet gives up at the redirect that answers its tenth request.
const MOST_REQUESTS: usize = 10;
/// How much of a body the kubelet waits for.
const MOST_BYTES: usize = 10 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unready {
    NotListening,
    NoAnswer,
    RedirectLoop,
    Status(u16),
}

pub struct Prober(reqwest::Client);

impl Prober {
    /// As the kubelet's, it checks no certificate, keeps no connection, and follows redirects on the same host.
    pub fn new() -> Result<Self> {
        let redirect = |attempt: Attempt| match attempt.previous() {
            [first, ..] if first.host() != attempt.url().host() => attempt.stop(),
            sent if sent.len() >= MOST_REQUESTS => attempt.error("stopped after 10 redirects"),
            _ => attempt.follow(),
        };
        let builder = reqwest::Client::builder().no_proxy().redirect(Policy::custom(redirect));
        let builder = builder.user_agent("kube-lifecycle/local").tls_danger_accept_invalid_certs(true);
        let client = builder.pool_max_idle_per_host(0).build();
        client.map(Self).map_err(|error| Error::Harness(format!("cannot make an HTTP client: {error}")))
    }

    pub async fn probe(&self, address: SocketAddr, path: Option<&str>) -> Result<(), Unready> {
        let Some(path) = path else {
            let connected = timeout(PROBE_TIMEOUT, TcpStream::connect(address)).await;
            return connected.ok().and_then(Result::ok).map(drop).ok_or(Unready::NotListening);
        };
        let request = self.get("http", address, path).header(USER_AGENT, "kube-probe/local").timeout(PROBE_TIMEOUT);
        let answer = async {
            let response = request.send().await?;
            let status = response.status().as_u16();
            read_body(response).await.map(|()| status)
        };
        match answer.await {
            Ok(200..400) => Ok(()),
            Ok(status) => Err(Unready::Status(status)),
            Err(error) if error.is_connect() => Err(Unready::NotListening),
            Err(error) if error.is_redirect() => Err(Unready::RedirectLoop),
            Err(_) => Err(Unready::NoAnswer),
        }
    }

    /// Gives the reason if the hook failed. Any status is a success, and so is a body that breaks off. A replica has
    /// one address, so the handler's host and port are not used.
    pub async fn call_hook(&self, address: SocketAddr, handler: &Value) -> Option<String> {
        let is_tls = handler["scheme"].as_str().is_some_and(|scheme| scheme.eq_ignore_ascii_case("https"));
        let call = |scheme, is_retry: bool| {
            let headers = items(&handler["httpHeaders"]).iter();
            let headers = headers.filter_map(|header| header["name"].as_str().zip(header["value"].as_str()));
            let headers = headers.filter(|(name, _)| !is_retry || AUTHORIZATION != *name);
            let request = self.get(scheme, address, handler["path"].as_str().unwrap_or("/"));
            headers.fold(request, |request, (name, value)| request.header(name, value)).send()
        };
        let answer = match call(if is_tls { "https" } else { "http" }, false).await {
            // The kubelet tries again in the clear, without credentials, if the server answered TLS with HTTP.
            Err(error) if is_no_tls(&error) => call("http", true).await,
            answer => answer,
        };
        match answer {
            Ok(response) if response.content_length().is_some_and(|length| length > MOST_BYTES as u64) => None,
            Ok(response) => read_body(response).await.ok().and(None),
            Err(error) => Some(root_cause(&error.without_url())),
        }
    }

    fn get(&self, scheme: &str, address: SocketAddr, path: &str) -> RequestBuilder {
        self.0.get(format!("{scheme}://{address}/{}", path.strip_prefix('/').unwrap_or(path)))
    }
}

async fn read_body(mut response: Response) -> reqwest::Result<()> {
    let mut read = 0;
    while read < MOST_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        read += chunk.len();
    }
    Ok(())
}

fn is_no_tls(error: &(dyn std::error::Error + 'static)) -> bool {
    // The `source` of an I/O error skips the error that it wraps.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(|error| Some(error.get_ref()? as _));
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidMessage(_)))
        || wrapped.or(error.source()).is_some_and(is_no_tls)
}

#[cfg(test)]
mod tests;
