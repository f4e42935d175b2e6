//! One scheduled request, or one opening of a stream, on its way to becoming a record.

use std::rc::Rc;

use http::HeaderMap;
use http::header::SERVER;

use super::failure::Failure;
use super::flow::{Flow, Pin, UNRECORDED};
use super::net::ConnectionState;
use super::protocol::Sending;
use super::supply::is_denial;
use crate::history::{ConnectionUse, Note, Peer, Record, Request};
use crate::model::{MILLISECOND, Micros, Outcome, SECOND, Server};
use crate::scenario::Load;

/// A request this late would say more about the generator than about the target.
pub const TOO_LATE: Micros = SECOND;
/// Bounds memory when a server takes requests and answers none.
const MOST_IN_FLIGHT: usize = 100_000;
/// A request that fails sooner than this was turned away, not dropped in flight.
const IN_FLIGHT: Micros = 100 * MILLISECOND;
/// The longest name of a pod.
const LONGEST_NAME: usize = 253;

pub struct Attempt<'f> {
    pub flow: &'f Flow,
    pub record: Request,
    /// When it ended, if that was before it was known to have.
    pub finished: Option<Micros>,
    state: Option<Rc<ConnectionState>>,
    template: Sending<'f>,
}

/// What a stream inherits from its opening.
pub struct Opening {
    pub state: Rc<ConnectionState>,
    pub connection: ConnectionUse,
    pub peer: Peer,
}

/// Whether the generator can send what is due. If not, it is recorded as unsent.
pub fn admit(flow: &Flow, scheduled: Micros, now: Micros) -> bool {
    let reason = if now - scheduled > TOO_LATE {
        "the generator fell more than a second behind"
    } else if matches!(flow.traffic.load, Load::Rate(_)) && flow.world.work.len() > MOST_IN_FLIGHT {
        "the generator has too many requests in flight"
    } else {
        return true;
    };
    Attempt::new(flow, scheduled).fail(Failure::unsent(reason));
    false
}

impl<'f> Attempt<'f> {
    pub fn new(flow: &'f Flow, scheduled: Micros) -> Self {
        flow.group.scheduled.update(|count| count + 1);
        let template = Sending::Fixed(&flow.template);
        Self { flow, record: Request::unsent(flow.id, scheduled), finished: None, state: None, template }
    }

    /// Once the attempt is running, with its variables filled in.
    pub fn template(&self) -> Sending<'f> {
        self.template.clone()
    }

    /// Does the work within the traffic group's timeout, and records how it went.
    pub async fn run<T>(mut self, work: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>) -> Option<T> {
        match self.within_timeout(work).await {
            Ok(value) => {
                self.record.outcome = Outcome::Ok;
                Some(value)
            }
            Err(failure) => {
                let values = if self.was_denied() { &self.template.values[..] } else { &[] };
                let excuse = values.iter().filter_map(|value| value.turned_away(&self.flow.world)).last();
                self.fail(excuse.unwrap_or(failure));
                None
            }
        }
    }

    pub async fn within_timeout<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let flow = self.flow;
        self.template = flow.template.fill()?;
        let sent = *self.record.sent.insert(flow.world.now());
        let result = tokio::time::timeout_at(flow.world.clock.instant(sent) + flow.traffic.timeout, work(self)).await;
        result.unwrap_or_else(|_| Err(self.time_out()))
    }

    pub fn was_denied(&self) -> bool {
        self.record.status.is_some_and(is_denial)
    }

    fn time_out(&self) -> Failure {
        let Some(state) = &self.state else {
            return match self.record.connection {
                Some(ConnectionUse { established: Some(_), .. }) => {
                    Failure::new(Outcome::Timeout, "the TLS handshake did not finish")
                }
                Some(_) => Failure::connect_timeout(),
                None => Failure::new(Outcome::Dns, "the lookup was not answered"),
            };
        };
        if Some(state.last_heard()) <= self.record.sent.max(state.usage().established) {
            state.give_up();
        }
        Failure::new(Outcome::Timeout, "no complete response within the timeout")
    }

    fn fail(&mut self, failure: Failure) {
        self.record.outcome = failure.outcome;
        self.record.maybe_processed &= !failure.unprocessed;
        self.record.detail = Some(failure.detail.into_owned());
    }

    /// The request is about to be written to this connection.
    pub fn use_connection(&mut self, state: &Rc<ConnectionState>) {
        self.record.connection = Some(state.begin_request());
        self.record.peer = state.peer();
        if self.flow.is_proxied() {
            // A proxy picks a pod for each request, so the connection's last answer says nothing of this one.
            self.record.peer.answered_by = None;
        }
        self.record.maybe_processed = true;
        self.state = Some(state.clone());
    }

    /// The head of a response has come.
    pub fn answered(&mut self, headers: &HeaderMap) {
        let name = headers.get(&self.flow.wanted_headers[0]).and_then(|value| value.to_str().ok());
        if let (Some(name), Some(state)) = (name.filter(|name| name.len() <= LONGEST_NAME), &self.state)
            && self.record.peer.answered_by.as_deref() != Some(name)
        {
            self.record.peer.answered_by = Some(name.to_owned());
            state.answered_by(name);
        }
        if self.flow.asks_for_server.replace(false)
            && let Some(server) = headers.get(SERVER).and_then(|value| Server::of_header(value.to_str().ok()?))
        {
            self.flow.world.note(Note::Server(server));
        }
        if self.flow.traffic.protocol().is_over_http2() {
            self.record.first_byte = Some(self.flow.world.now());
        }
    }

    /// Forgets the first try, of which only the time it was scheduled for still counts.
    pub fn resend(&mut self) {
        let sent = Some(self.flow.world.now());
        self.record = Request { resent: true, sent, ..Request::unsent(self.flow.id, self.record.scheduled) };
        self.state = None;
    }

    /// Whether the server had begun on the request. A pod that routing has left owes nothing to one that it had not:
    /// it may refuse it, reject it at once, or leave it unread in its accept queue.
    fn was_taken_up(&self, record: &Request, idle_until: Option<Micros>) -> bool {
        let has_lasted = record.maybe_processed && record.sent.is_some_and(|sent| record.finished - sent >= IN_FLIGHT);
        match record.outcome {
            Outcome::Ok => true,
            Outcome::Closed | Outcome::Truncated | Outcome::Status | Outcome::Body => has_lasted,
            Outcome::Reset | Outcome::Timeout => {
                let was_unqueued = idle_until.is_some_and(|until| record.scheduled < until);
                has_lasted && (was_unqueued || self.state.as_ref().is_some_and(|state| state.first_byte().is_some()))
            }
            Outcome::Unsent
            | Outcome::Refused
            | Outcome::Unreachable
            | Outcome::ConnectTimeout
            | Outcome::Dns
            | Outcome::Tls
            | Outcome::Protocol => false,
        }
    }

    pub fn opening(&self, state: &Rc<ConnectionState>) -> Opening {
        let connection = self.record.connection.unwrap_or_else(|| state.usage());
        Opening { state: state.clone(), connection, peer: self.record.peer.clone() }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let mut record = std::mem::replace(&mut self.record, Request::unsent(self.flow.id, 0));
        record.finished = self.finished.unwrap_or_else(|| self.flow.world.now());
        let is_recorded = match self.flow.pin {
            None | Some(Pin::Late) => true,
            Some(Pin::Across { idle_until }) => self.was_taken_up(&record, idle_until),
            Some(Pin::Trial) => false,
        };
        if !is_recorded || self.flow.id == UNRECORDED {
            return self.flow.group.scheduled.update(|count| count - 1);
        }
        if record.outcome == Outcome::Ok {
            self.flow.group.quickest.update(|quickest| quickest.min(record.finished - record.began()));
        }
        if !self.flow.traffic.protocol().is_over_http2() {
            record.first_byte = self.state.as_ref().and_then(|state| state.first_byte());
        }
        if record.outcome == Outcome::Unsent {
            record.detail.get_or_insert_with(|| "abandoned when the run was cut short".to_owned());
        }
        super::work::sent(self.flow, &self.template.values, &record);
        self.flow.world.record(Record::Request(record));
    }
}
