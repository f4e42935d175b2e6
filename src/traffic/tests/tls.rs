use rcgen::{CertifiedKey, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use super::*;
use crate::error::Error;
use crate::history::StreamEnd;
use crate::model::Outcome;
use crate::scenario::Tls;
use crate::traffic::net::provider;

type Identity = CertifiedKey<KeyPair>;

fn identity(name: &str) -> Identity {
    rcgen::generate_simple_self_signed([name.to_owned()]).unwrap()
}

fn trusting(server: &Identity) -> Tls {
    Tls { ca: Some(Secret::new(server.cert.pem())), ..Tls::default() }
}

fn acceptor(server: &Identity, client: Option<&Identity>) -> TlsAcceptor {
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let builder = match client {
        None => builder.with_no_client_auth(),
        Some(client) => {
            let mut roots = RootCertStore::empty();
            roots.add(client.cert.der().clone()).unwrap();
            builder.with_client_cert_verifier(
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build().unwrap(),
            )
        }
    };
    let key = PrivateKeyDer::Pkcs8(server.signing_key.serialize_der().into());
    let mut config = builder.with_single_cert(vec![server.cert.der().clone()], key).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Arc::new(config).into()
}

/// Speaks what ALPN chose. With nothing chosen it closes, with no close_notify.
async fn pod(acceptor: TlsAcceptor, response: &'static [u8]) -> SocketAddr {
    serve(move |socket, _| {
        let accept = acceptor.accept(socket).into_fallible();
        async move {
            match accept.await {
                Err((_, socket)) => End::Fin.apply(socket).await,
                Ok(mut io) => match io.get_ref().1.alpn_protocol() {
                    Some(b"h2") => super::http2::mirror(io, 100).await,
                    Some(_) => {
                        read_head(&mut io).await;
                        let _ = io.write_all(response).await;
                        End::Fin.apply(io.into_inner().0).await;
                    }
                    None => End::Fin.apply(io.into_inner().0).await,
                },
            }
        }
    })
    .await
}

fn over(tls: Tls, protocol: Protocol) -> Traffic {
    Traffic { tls: Some(tls), ..single(protocol) }
}

#[tokio::test]
async fn alpn_picks_the_traffics_protocol() {
    let server = identity("web.test");
    let pod = pod(acceptor(&server, None), OK).await;
    for protocol in [Protocol::Http1, Protocol::Http2] {
        assert_eq!(first_request(over(trusting(&server), protocol), pod).await.outcome, Outcome::Ok, "{protocol}");
    }
    assert_eq!(first_stream(over(trusting(&server), Protocol::Tcp), pod).await.end, StreamEnd::Goodbye);
}

#[tokio::test]
async fn a_websocket_runs_over_tls() {
    let server = identity("web.test");
    let acceptor = acceptor(&server, None);
    let pod = serve(move |socket, _| {
        let accept = acceptor.accept(socket);
        async move { tokio_tungstenite::accept_async(accept.await?).await?.close(None).await }
    })
    .await;
    assert_eq!(first_stream(over(trusting(&server), Protocol::Websocket), pod).await.code, Some(1005));
}

#[tokio::test]
async fn the_server_is_verified_unless_the_scenario_says_not_to() {
    let server = identity("other.test");
    let pod = pod(acceptor(&server, None), OK).await;
    let named = |tls| Tls { server_name: Some("other.test".to_owned()), ..tls };
    for (tls, expected) in [
        (trusting(&server), Outcome::Tls),
        (named(trusting(&identity("other.test"))), Outcome::Tls),
        (named(trusting(&server)), Outcome::Ok),
        (Tls { insecure_skip_verify: true, ..Tls::default() }, Outcome::Ok),
    ] {
        assert_eq!(first_request(over(tls, Protocol::Http1), pod).await.outcome, expected);
    }
}

#[tokio::test]
async fn a_client_certificate_is_shown_to_a_server_that_wants_one() {
    let (server, client) = (identity("web.test"), identity("client.test"));
    let pod = pod(acceptor(&server, Some(&client)), OK).await;
    let (cert, key) = (Secret::new(client.cert.pem()), Secret::new(client.signing_key.serialize_pem()));
    let certified = Tls { cert: Some(cert), key: Some(key), ..trusting(&server) };
    for protocol in [Protocol::Http1, Protocol::Http2] {
        assert_eq!(first_request(over(certified.clone(), protocol), pod).await.outcome, Outcome::Ok);
        assert_eq!(first_request(over(trusting(&server), protocol), pod).await.outcome, Outcome::Tls);
    }
}

#[tokio::test]
async fn session_tickets_are_not_mistaken_for_the_start_of_a_response() {
    let server = identity("web.test");
    let request =
        first_request(over(trusting(&server), Protocol::Http1), pod(acceptor(&server, None), b"").await).await;
    assert_eq!((request.outcome, request.first_byte), (Outcome::Closed, None));
}

#[tokio::test]
async fn a_handshake_that_is_not_finished_fails_by_how_it_ended() {
    let tls = trusting(&identity("web.test"));
    for (end, expected) in [
        (End::Fin, Outcome::Closed),
        (End::Reset, Outcome::Reset),
        (End::Silence, Outcome::Timeout),
        (End::Flood(b"HTTP/1.1 400 Bad Request\r\n"), Outcome::Tls),
    ] {
        let pod = serve(move |mut socket, _| async move {
            socket.read_u8().await.unwrap();
            end.apply(socket).await;
        })
        .await;
        let timeout = if expected == Outcome::Timeout { SHORT } else { PATIENCE };
        let request = first_request(Traffic { timeout, ..over(tls.clone(), Protocol::Http1) }, pod).await;
        assert_eq!((request.outcome, request.maybe_processed), (expected, false));
    }
}

#[test]
fn bad_material_is_refused_at_the_start_and_not_shown() {
    let good = trusting(&identity("web.test"));
    let bad = Some(Secret::new("hunter2"));
    let strangers_key = Some(Secret::new(identity("x").signing_key.serialize_pem()));
    for (tls, words) in [
        (Tls { ca: bad.clone(), ..Tls::default() }, "tls.ca holds no certificate"),
        (Tls { cert: good.ca.clone(), key: bad, ..good.clone() }, "tls.key holds no private key"),
        (Tls { cert: good.ca.clone(), key: strangers_key, ..good.clone() }, "cannot be used together"),
    ] {
        let Err(Error::Input(message)) = spawn(plan(over(tls, Protocol::Http1), &[]), Clock::start()) else {
            panic!("accepted, though {words}");
        };
        assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn a_self_signed_authority_is_trusted_only_if_it_is_the_very_certificate_given() {
    let authority = |names: &[&str]| {
        let signing_key = KeyPair::generate().unwrap();
        let names: Vec<_> = names.iter().map(|name| name.to_string()).collect();
        let mut fields = rcgen::CertificateParams::new(names).unwrap();
        fields.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        Identity { cert: fields.self_signed(&signing_key).unwrap(), signing_key }
    };
    for (names, is_given, expected) in [
        (&[][..], true, Outcome::Ok),
        (&["web.test"], true, Outcome::Ok),
        (&["other.test"], true, Outcome::Tls),
        (&["web.test"], false, Outcome::Tls),
    ] {
        let server = authority(names);
        let tls = if is_given { trusting(&server) } else { trusting(&authority(names)) };
        let request = first_request(over(tls, Protocol::Http1), pod(acceptor(&server, None), OK).await).await;
        assert_eq!(request.outcome, expected, "{names:?} {request:?}");
    }
}

#[tokio::test]
async fn a_certificate_that_rustls_cannot_parse_is_no_obstacle_when_nothing_is_verified() {
    let server = identity("web.test");
    let mut certificate = server.cert.der().to_vec();
    let version = certificate.windows(5).position(|bytes| bytes == [0xa0, 3, 2, 1, 2]).unwrap();
    certificate[version + 4] = 0;
    let key = provider().key_provider.load_private_key(PrivateKeyDer::Pkcs8(server.signing_key.serialize_der().into()));
    let shown =
        rustls::sign::SingleCertAndKey::from(rustls::sign::CertifiedKey::new(vec![certificate.into()], key.unwrap()));
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let mut config = builder.with_no_client_auth().with_cert_resolver(Arc::new(shown));
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    let pod = pod(Arc::new(config).into(), OK).await;
    let insecure = Tls { insecure_skip_verify: true, ..Tls::default() };
    assert_eq!(first_request(over(insecure, Protocol::Http1), pod).await.outcome, Outcome::Ok);
    let verified = first_request(over(trusting(&server), Protocol::Http1), pod).await;
    assert!(verified.detail.unwrap().contains("set tls.insecureSkipVerify"));
}

#[tokio::test]
async fn a_body_of_no_length_needs_a_close_notify_from_a_server_that_sends_them() {
    let server = identity("web.test");
    for (notifies, expected) in [(true, Outcome::Truncated), (false, Outcome::Ok)] {
        let acceptor = acceptor(&server, None);
        let pod = serve(move |socket, number| {
            let accept = acceptor.accept(socket);
            async move {
                let mut io = accept.await.ok()?;
                read_head(&mut io).await?;
                io.write_all(b"HTTP/1.1 200 OK\r\n\r\nhalf").await.ok()?;
                if notifies && number == 0 {
                    io.shutdown().await.ok()?;
                }
                End::Fin.apply(io.into_inner().0).await;
                Some(())
            }
        });
        let traffic = Traffic { load: Load::Streams(1), ..over(trusting(&server), Protocol::Http1) };
        let mut run = Run::after([Command::Measure], traffic, pod.await).await;
        run.until_requests(2).await;
        let seen = run.stop().await;
        assert_eq!([seen.requests[0].outcome, seen.requests[1].outcome], [Outcome::Ok, expected]);
        assert_eq!(seen.has_note(Note::UnframedBodies { traffic: 0 }), !notifies);
    }
}
