//! What a generator counts and learns of one traffic group, whichever way its connections are routed.

use std::cell::{Cell, RefCell};

use crate::model::Micros;
use crate::scenario::Expect;

pub struct Group {
    /// How many `Request` records it has begun.
    pub scheduled: Cell<u64>,
    /// As the scenario has it, until the warm-up has narrowed it.
    pub expect: RefCell<Expect>,
    /// How many health checks a pod answered with another status than SERVING.
    pub not_serving: Cell<u64>,
    /// Of the exchanges in its slots that ended well by themselves. With none, they are taken to be endless.
    pub shortest: Cell<Option<Micros>>,
    longest: Cell<Micros>,
    /// Of its successful requests.
    pub quickest: Cell<Micros>,
    /// Whether its gRPC server sends no response headers until it has something to say.
    pub is_quiet: Cell<bool>,
    /// Whether its server ends a body of no length with TLS's close_notify, if one has ended.
    pub sends_close_notify: Cell<Option<bool>>,
}

impl Group {
    pub fn new(expect: Expect) -> Self {
        Self {
            scheduled: Cell::new(0),
            expect: RefCell::new(expect),
            not_serving: Cell::new(0),
            shortest: Cell::new(None),
            longest: Cell::new(0),
            quickest: Cell::new(Micros::MAX),
            is_quiet: Cell::new(false),
            sends_close_notify: Cell::new(None),
        }
    }

    pub fn expects(&self, code: u16) -> bool {
        self.expect.borrow().allows(code)
    }

    pub fn narrow(&self, seen: &[u16]) {
        self.expect.replace_with(|expect| expect.narrowed(seen));
    }

    pub fn lasted(&self, length: Micros) {
        self.shortest.update(|shortest| Some(shortest.map_or(length, |shortest| shortest.min(length))));
        self.longest.update(|longest| longest.max(length));
    }

    /// Whether none of its exchanges can have waited for a worker to finish another.
    pub fn never_queued(&self) -> bool {
        self.shortest.get().is_some_and(|shortest| self.longest.get() < shortest * 3 / 2)
    }
}
