//! An open stream of any protocol: what it has heard, and the endings that need no word from the server.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::Notify;

use super::attempt::Opening;
use super::failure::Failure;
use super::flow::Flow;
use super::silence::{self, Rhythm};
use crate::history::{Echo, Happening, Record, Stream, StreamEnd};
use crate::model::{Micros, Outcome, micros};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ending {
    pub end: StreamEnd,
    pub code: Option<u16>,
    pub detail: Option<String>,
}

impl Ending {
    pub const CLIENT: Self = Self { end: StreamEnd::Client, code: None, detail: None };
    pub const GRACEFUL: Self = Self { end: StreamEnd::Goodbye, code: None, detail: None };

    pub fn silence(detail: &str) -> Self {
        Self { end: StreamEnd::Silence, code: None, detail: Some(detail.to_owned()) }
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        let end = match failure.outcome {
            Outcome::Closed | Outcome::Truncated => StreamEnd::Fin,
            Outcome::Reset => StreamEnd::Reset,
            Outcome::Timeout => StreamEnd::Silence,
            Outcome::Status => StreamEnd::Status,
            Outcome::Body => StreamEnd::Body,
            _ => StreamEnd::Protocol,
        };
        Self { end, code: None, detail: Some(failure.detail.into_owned()) }
    }
}

/// When the oldest message that has had no answer was sent.
#[derive(Clone, Default)]
pub struct Question(Rc<Cell<Option<Micros>>>);

impl Question {
    pub fn ask(&self, now: Micros) {
        self.0.set(self.0.get().or(Some(now)));
    }
}

pub struct OpenStream<'f> {
    pub flow: &'f Flow,
    pub opening: Opening,
    pub question: Question,
    pub ids_lost: Cell<u64>,
    pub ids_repeated: Cell<u64>,
    pub rhythm: Rhythm,
    /// Asks a protocol that has pings to send one.
    pub ping: Notify,
    pub answers_pings: Cell<bool>,
    slot: u32,
    opened: Micros,
    messages: Cell<u64>,
    answers: Cell<u64>,
    ending: RefCell<Ending>,
}

impl<'f> OpenStream<'f> {
    pub fn new(flow: &'f Flow, slot: u32, opening: Opening, question: Question) -> Self {
        let opened = flow.world.now();
        Self {
            flow,
            opening,
            question,
            ids_lost: Cell::new(0),
            ids_repeated: Cell::new(0),
            rhythm: Rhythm::new(opened),
            ping: Notify::new(),
            answers_pings: Cell::new(false),
            slot,
            opened,
            messages: Cell::new(0),
            answers: Cell::new(0),
            ending: RefCell::new(Ending::CLIENT),
        }
    }

    /// Something came, which held this many whole messages.
    pub fn heard(&self, messages: u64) {
        self.rhythm.heard(self.flow.world.now());
        self.messages.set(self.messages.get() + messages);
    }

    /// What was last heard answers what was sent.
    pub fn answered(&self) {
        if let Some(sent) = self.question.0.take() {
            self.answers.set(self.answers.get() + 1);
            self.flow.world.record(Record::Echo(Echo {
                traffic: self.flow.id,
                connection: self.opening.connection,
                peer: self.opening.peer.clone(),
                sent,
                answered: self.rhythm.last(),
            }));
        }
    }

    /// Listens until the server ends the stream or falls silent, or the run ends.
    pub async fn hold(&self, listen: impl Future<Output = Ending>) -> StreamEnd {
        let ending = tokio::select! {
            biased;
            ending = listen => ending,
            ending = silence::outlive(self) => ending,
            ending = self.go_unanswered() => ending,
        };
        if ending.end == StreamEnd::Silence {
            self.opening.state.give_up();
        }
        let end = ending.end;
        self.ending.replace(ending);
        end
    }

    async fn go_unanswered(&self) -> Ending {
        if self.flow.template.interval.is_none() {
            return std::future::pending().await;
        }
        let (world, timeout) = (&self.flow.world, micros(self.flow.traffic.timeout));
        loop {
            // One answer may have been a greeting. Two show a server that is in the habit of answering.
            let asked = self.question.0.get().filter(|_| self.answers.get() >= 2);
            let now = world.now();
            let deadline = asked.map_or(now, |asked| asked.max(self.rhythm.last())).saturating_add(timeout);
            if deadline <= now {
                return Ending::silence("the server stopped answering messages");
            }
            world.sleep_until(deadline).await;
        }
    }
}

impl Drop for OpenStream<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.flow.world.event(Happening::Gap { reason: "a fault in the generator ended a stream".to_owned() });
        }
        let Ending { end, code, detail } = self.ending.replace(Ending::CLIENT);
        self.flow.world.record(Record::Stream(Stream {
            traffic: self.flow.id,
            slot: self.slot,
            connection: self.opening.connection,
            peer: std::mem::take(&mut self.opening.peer),
            opened: self.opened,
            last_heard: self.rhythm.last(),
            ended: self.flow.world.now(),
            end,
            code,
            messages: self.messages.get(),
            ids_lost: self.ids_lost.get(),
            ids_repeated: self.ids_repeated.get(),
            detail,
        }));
    }
}
