//! The one place where errors become outcomes. It goes by their types and by what was seen on the socket.

use std::borrow::Cow;
use std::io;

use rustix::io::Errno;
use tokio_tungstenite::tungstenite;

use super::net::ConnectionState;
use crate::model::Outcome;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub outcome: Outcome,
    /// Never the server's own words, which can repeat a secret of the request.
    pub detail: Cow<'static, str>,
    /// Whether there is proof that the server did not act on the request.
    pub unprocessed: bool,
}

/// How the other side ended a connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hangup {
    Fin,
    Reset,
    Silence,
    Tls(String),
}

impl Hangup {
    pub fn of(error: &io::Error) -> Self {
        if let Some(tls) = error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            return Self::Tls(describe_tls(tls));
        }
        match error.kind() {
            // A broken pipe is a write that came after the FIN; an unexpected end is a FIN with no close_notify.
            io::ErrorKind::BrokenPipe | io::ErrorKind::UnexpectedEof => Self::Fin,
            io::ErrorKind::TimedOut | io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable => {
                Self::Silence
            }
            _ => Self::Reset,
        }
    }

    /// `begun` is whether any of the response had come.
    pub fn failure(self, begun: bool) -> Failure {
        match self {
            Self::Fin if begun => Failure::new(Outcome::Truncated, "the connection closed in mid-response"),
            Self::Fin => Failure::new(Outcome::Closed, "the connection closed with no response"),
            Self::Reset => Failure::new(Outcome::Reset, "the connection was reset"),
            Self::Silence => Failure::new(Outcome::Timeout, "the server stopped answering"),
            Self::Tls(detail) => Failure::new(Outcome::Tls, detail),
        }
    }
}

fn describe_tls(error: &rustls::Error) -> String {
    use rustls::CertificateError::{NotValidForName, NotValidForNameContext, Other, UnknownIssuer};
    match error {
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "the certificate is for another name: set tls.serverName".to_owned()
        }
        rustls::Error::InvalidCertificate(UnknownIssuer) => {
            "the certificate's issuer is not trusted: set tls.ca".to_owned()
        }
        rustls::Error::InvalidCertificate(Other(why)) => format!(
            "the certificate cannot be verified ({why}): give the one that the server shows as tls.ca if it is of \
             X.509 version 3, or set tls.insecureSkipVerify"
        ),
        other => other.to_string(),
    }
}

impl Failure {
    pub fn new(outcome: Outcome, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { outcome, detail: detail.into(), unprocessed: false }
    }

    pub fn protocol(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Outcome::Protocol, detail)
    }

    pub fn unsent(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Outcome::Unsent, detail)
    }

    pub fn http_status(status: http::StatusCode) -> Self {
        Self::new(Outcome::Status, format!("HTTP {}", status.as_u16()))
    }

    pub fn unprocessed(self) -> Self {
        Self { unprocessed: true, ..self }
    }

    pub fn of_connect(error: &io::Error) -> Self {
        match Errno::from_io_error(error) {
            Some(Errno::CONNREFUSED) => Self::new(Outcome::Refused, "connection refused"),
            Some(Errno::TIMEDOUT) => Self::connect_timeout(),
            Some(Errno::CONNRESET | Errno::CONNABORTED | Errno::PIPE) => Hangup::Reset.failure(false),
            Some(Errno::HOSTUNREACH | Errno::NETUNREACH | Errno::HOSTDOWN | Errno::NETDOWN) => {
                Self::new(Outcome::Unreachable, "no route to the address")
            }
            Some(Errno::ACCESS | Errno::PERM) => Self::new(Outcome::Unreachable, "a firewall rule forbids the address"),
            Some(Errno::MFILE | Errno::NFILE) => Self::unsent("the generator ran out of file descriptors"),
            Some(Errno::ADDRINUSE | Errno::ADDRNOTAVAIL) => Self::no_ports(),
            _ => Self::unsent(format!("the generator could not open a socket: {error}")),
        }
    }

    pub fn is_shortage(error: &io::Error) -> bool {
        matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM))
    }

    pub fn connect_timeout() -> Self {
        Self::new(Outcome::ConnectTimeout, "the connect was not answered")
    }

    pub fn no_ports() -> Self {
        Self::unsent("the generator ran out of source ports")
    }

    pub fn of_http2(error: &h2::Error, state: &ConnectionState, begun: bool) -> Self {
        match (error.reason(), state.hangup()) {
            (Some(reason), _) if error.is_remote() && error.is_reset() => Self {
                unprocessed: reason == h2::Reason::REFUSED_STREAM && !begun,
                ..Self::new(Outcome::Reset, format!("RST_STREAM {reason:?}"))
            },
            (Some(reason), _) if error.is_remote() => {
                Self { detail: format!("GOAWAY {reason:?}").into(), ..Hangup::Fin.failure(begun) }
            }
            (Some(reason), _) => Self::protocol(format!("the response is not valid HTTP/2 ({reason:?})")),
            (None, Some(hangup)) => hangup.failure(begun),
            (None, None) => Self::protocol("the response is not valid HTTP/2"),
        }
    }

    pub fn of_websocket(error: &tungstenite::Error, state: &ConnectionState) -> Self {
        match (error, state.hangup()) {
            (tungstenite::Error::Capacity(_) | tungstenite::Error::AttackAttempt, _) => {
                Self::protocol("the server sent more than a WebSocket message may hold")
            }
            (_, Some(hangup)) => hangup.failure(state.first_byte().is_some()),
            (_, None) => Self::protocol("the server broke the WebSocket protocol"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_other_sides_errors_are_charged_to_the_target() {
        let outcome = |errno: Errno| Failure::of_connect(&errno.into()).outcome;
        for own in [Errno::MFILE, Errno::NFILE, Errno::ADDRNOTAVAIL, Errno::NOBUFS, Errno::NOMEM] {
            assert_eq!(outcome(own), Outcome::Unsent, "{own}");
        }
        assert_eq!(outcome(Errno::CONNREFUSED), Outcome::Refused);
        assert_eq!(outcome(Errno::HOSTUNREACH), Outcome::Unreachable);
        assert_eq!(outcome(Errno::TIMEDOUT), Outcome::ConnectTimeout);
    }
}
