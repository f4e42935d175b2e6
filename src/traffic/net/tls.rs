//! A traffic's TLS settings, as rustls wants them.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::model::Protocol;
use crate::scenario::{self, Secret};

pub struct Tls {
    connector: TlsConnector,
    name: ServerName<'static>,
}

impl Tls {
    pub fn new(settings: &scenario::Tls, host: &str, protocol: Protocol) -> Result<Self, String> {
        let provider = provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| format!("TLS cannot be set up: {error}"))?;
        let builder = if settings.insecure_skip_verify {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)))
        } else {
            builder.with_root_certificates(roots(settings.ca.as_ref())?)
        };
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
            Protocol::Tcp => Vec::new(),
            _ if protocol.is_over_http2() => vec![b"h2".to_vec()],
            _ => vec![b"http/1.1".to_vec()],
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

fn roots(ca: Option<&Secret>) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match ca {
        Some(ca) => certificates(ca, "tls.ca")?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    match (roots.is_empty(), ca) {
        (false, _) => Ok(roots),
        (true, Some(_)) => Err("tls.ca holds no certificate that can be read as X.509".to_owned()),
        (true, None) => Err("there are no trusted roots where the traffic starts: set tls.ca".to_owned()),
    }
}

/// For `insecureSkipVerify`: the server has to hold its certificate's key, and nothing more.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
