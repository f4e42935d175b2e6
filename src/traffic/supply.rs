//! The values of a generator's variables. Each generator takes every Nth number and row, so no two need to confer.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use ring::rand::SystemRandom;
use tokio::sync::Notify;

use super::Share;
use super::failure::Failure;
use super::world::World;
use crate::history::Happening;
use crate::scenario::{Source, Table, Variable};

/// By name, so that traffic groups that share a variable never share a value.
#[derive(Default)]
pub struct Supplies(RefCell<HashMap<String, Rc<Supply>>>);

pub enum Supply {
    Sequence(Counter),
    /// One generator has only 64 bits of state.
    Uuid(RefCell<[fastrand::Rng; 2]>),
    Random(RangeInclusive<i64>, RefCell<fastrand::Rng>),
    Rows(Table, Counter),
    Login(Rc<Session>),
}

pub struct Counter {
    next: Cell<i64>,
    step: i64,
}

/// What one request has drawn of a variable.
#[derive(Clone)]
pub enum Value {
    Text(String),
    Row(Table, usize),
    Token(Rc<Session>, Rc<Token>),
}

/// The present state of a login.
#[derive(Default)]
pub struct Session {
    pub name: String,
    pub token: RefCell<Option<Rc<Token>>>,
    /// Rung when a server turns the token away.
    pub refused: Notify,
    has_failed: Cell<bool>,
}

pub struct Token {
    pub value: String,
    /// Why a renewal did not replace it in time.
    pub trouble: RefCell<Option<String>>,
}

/// Whether a server gives this status to a client that is not logged in: gRPC's PERMISSION_DENIED or UNAUTHENTICATED,
/// HTTP's like of them, or a redirect to the login page.
pub fn is_denial(status: u16) -> bool {
    matches!(status, 7 | 16 | 302 | 303 | 307 | 401 | 403)
}

impl Supplies {
    /// Also tells whether it is new.
    pub fn of(&self, variable: &Variable, share: Share) -> Result<(Rc<Supply>, bool), String> {
        if let Some(known) = self.0.borrow().get(&variable.name) {
            return Ok((known.clone(), false));
        }
        let counter = |start: i64| Counter { next: Cell::new(start + i64::from(share.index)), step: share.of.into() };
        let supply = Rc::new(match &variable.source {
            Source::Sequence(start) => Supply::Sequence(counter(start.unwrap_or_else(|| {
                let now = jiff::Timestamp::now().as_microsecond();
                now - now % i64::from(share.of)
            }))),
            Source::Uuid => Supply::Uuid(RefCell::new([seeded()?, seeded()?])),
            Source::Random(range) => Supply::Random(range.clone(), RefCell::new(seeded()?)),
            Source::Csv(table) => Supply::Rows(table.clone(), counter(0)),
            Source::Login(_) => Supply::Login(Rc::new(Session { name: variable.name.clone(), ..Session::default() })),
        });
        self.0.borrow_mut().insert(variable.name.clone(), supply.clone());
        Ok((supply, true))
    }
}

/// fastrand's own seed is the time, which agents that start together can share.
fn seeded() -> Result<fastrand::Rng, String> {
    let seed = ring::rand::generate(&SystemRandom::new()).map_err(|_| "the system gives no random numbers")?;
    Ok(fastrand::Rng::with_seed(u64::from_le_bytes(seed.expose())))
}

impl Supply {
    pub fn draw(&self) -> Result<Value, Failure> {
        let number = |number: i64| Value::Text(itoa::Buffer::new().format(number).to_owned());
        Ok(match self {
            Self::Sequence(counter) => number(counter.take()),
            Self::Uuid(random) => Value::Text(uuid(random.borrow_mut().each_mut().map(|half| half.u64(..)))),
            Self::Random(range, random) => number(random.borrow_mut().i64(range.clone())),
            Self::Rows(table, counter) => Value::Row(table.clone(), counter.take() as usize % table.rows()),
            Self::Login(session) => {
                let none = || Failure::unsent(format!("the login `{}` gave no token", session.name));
                Value::Token(session.clone(), session.token.borrow().clone().ok_or_else(none)?)
            }
        })
    }
}

/// Of version 4 (RFC 9562, 5.4).
fn uuid([high, low]: [u64; 2]) -> String {
    let bits = u128::from(high & !0xf000 | 0x4000) << 64 | u128::from(low >> 2 | 1 << 63);
    let mut text = String::with_capacity(36);
    for digit in 0..32 {
        if matches!(digit, 8 | 12 | 16 | 20) {
            text.push('-');
        }
        text.push(char::from(b"0123456789abcdef"[(bits >> (124 - 4 * digit)) as usize & 15]));
    }
    text
}

impl Counter {
    fn take(&self) -> i64 {
        self.next.replace(self.next.get() + self.step)
    }
}

impl Value {
    pub fn text(&self, column: usize) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Row(table, row) => table.cell(*row, column),
            Self::Token(_, token) => &token.value,
        }
    }

    /// A server would not take the request that held this. If that can be because a login had failed, this is the
    /// failure to record: it is no loss of the target's, and the run cannot pass.
    pub fn turned_away(&self, world: &World) -> Option<Failure> {
        let Self::Token(session, token) = self else { return None };
        session.refused.notify_waiters();
        session.fail(token.trouble.borrow().as_deref()?, world);
        Some(Failure::unsent(format!("the login `{}` was not renewed in time", session.name)))
    }
}

impl Session {
    /// Records it, once.
    pub fn fail(&self, reason: &str, world: &World) {
        if !self.has_failed.replace(true) {
            world.event(Happening::LoginFailed { name: self.name.clone(), reason: reason.to_owned() });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn drawn(source: &Source, share: Share, count: usize) -> Vec<String> {
        let variable = Variable { name: "v".into(), source: source.clone() };
        let supplies = Supplies::default();
        (0..count).map(|_| supplies.of(&variable, share).unwrap().0.draw().ok().unwrap().text(0).to_owned()).collect()
    }

    #[test]
    fn no_value_comes_twice_from_several_generators_or_in_a_later_run() {
        for source in [Source::Sequence(None), Source::Uuid] {
            let run = || {
                // At the top rate, 300 requests take longer than this.
                std::thread::sleep(std::time::Duration::from_millis(1));
                (0..3).flat_map(|index| drawn(&source, Share { index, of: 3 }, 100))
            };
            assert_eq!(
                [Vec::from_iter(run()), Vec::from_iter(run())].concat().iter().collect::<HashSet<_>>().len(),
                600
            );
        }
        assert_eq!(drawn(&Source::Sequence(Some(1)), Share { index: 1, of: 3 }, 3), ["2", "5", "8"]);
    }

    #[test]
    fn a_random_number_takes_both_ends_of_its_range_and_nothing_beyond() {
        let seen: HashSet<_> = drawn(&Source::Random(-1..=1), Share::WHOLE, 300).into_iter().collect();
        assert_eq!(seen, ["-1", "0", "1"].map(String::from).into());
    }

    #[test]
    fn a_uuid_has_its_version_and_variant() {
        assert_eq!(uuid([0, 0]), "00000000-0000-4000-8000-000000000000");
        assert_eq!(uuid([u64::MAX; 2]), "ffffffff-ffff-4fff-bfff-ffffffffffff");
    }
}
