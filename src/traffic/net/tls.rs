//! A traffic group's TLS settings, as rustls wants them.

use std::io;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::verifier::Verifier;
use crate::model::Protocol;
use crate::scenario::{self, Secret};

#[derive(Clone)]
pub struct Tls {
    pub connector: TlsConnector,
    pub name: ServerName<'static>,
}

impl Tls {
    pub fn new(settings: &scenario::Tls, host: &str, protocol: Protocol) -> Result<Self, String> {
        let given = settings.ca.as_ref().map(|ca| certificates(ca, "tls.ca")).transpose()?;
        let roots = (!settings.insecure_skip_verify).then(|| roots(given.as_deref())).transpose()?;
        let verifier = Verifier::new(&provider(), roots, given.unwrap_or_default());
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| format!("TLS cannot be set up: {error}"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (&settings.cert, &settings.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(cert), Some(key)) => {
                let key = PrivateKeyDer::from_pem_slice(key.reveal())
                    .map_err(|_| "tls.key holds no private key: give it in PEM, with no passphrase")?;
                builder
                    .with_client_auth_cert(certificates(cert, "tls.cert")?, key)
                    .map_err(|error| format!("tls.cert and tls.key cannot be used together: {error}"))?
            }
            _ => return Err("a client certificate needs both tls.cert and tls.key".to_owned()),
        };
        config.alpn_protocols = match protocol {
            Protocol::Tcp | Protocol::Redis | Protocol::Amqp => Vec::new(),
            Protocol::Http2 | Protocol::Grpc | Protocol::GrpcStream => vec![b"h2".to_vec()],
            Protocol::Http1 | Protocol::Websocket | Protocol::Sse => vec![b"http/1.1".to_vec()],
        };
        let name = ServerName::try_from(settings.server_name.as_deref().unwrap_or(host).to_owned())
            .map_err(|_| "the TLS server name is neither a DNS name nor an address: set tls.serverName")?;
        Ok(Self { connector: Arc::new(config).into(), name })
    }

    pub async fn connect(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        self.connector.connect(self.name.clone(), stream).await
    }
}

#[expect(deprecated, reason = "ring is the one provider in the binary")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn certificates(pem: &Secret, key: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.reveal()).collect();
    parsed.ok().filter(|found| !found.is_empty()).ok_or_else(|| format!("{key} holds no certificate: give it in PEM"))
}

fn roots(ca: Option<&[CertificateDer<'static>]>) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match ca {
        Some(ca) => ca.to_vec(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    match (roots.is_empty(), ca) {
        (false, _) => Ok(roots),
        (true, Some(_)) => Err("tls.ca holds no certificate that can be read as X.509".to_owned()),
        (true, None) => Err("there are no trusted roots where the traffic starts: set tls.ca".to_owned()),
    }
}
