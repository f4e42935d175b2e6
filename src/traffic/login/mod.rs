//! Fetches a token before the traffic starts, and renews it ahead of time. None of that is measured.
//!
//! The pods that issue it are the ones being stopped, so a login is tried again, while the old token stays in use.

mod take;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::attempt::Attempt;
use super::failure::Failure;
use super::flow::{Flow, UNRECORDED};
use super::supply::{Session, Token};
use super::world::World;
use super::{Destination, protocol};
use crate::error::Result;
use crate::history::Happening;
use crate::model::{MILLISECOND, Micros, Protocol, Reuse, SECOND, micros};
use crate::scenario::{self, Load, Take, Traffic};

/// For the first token, and for each try.
const PATIENCE: Duration = Duration::from_secs(10);
/// A try that has met a dying pod may never be answered, so another starts beside it after this long.
const OVERDUE: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const SOONEST_RENEWAL: Micros = 50 * MILLISECOND;
/// A login that has been failing for this long when the run ends did not survive it.
const LASTING: Micros = SECOND;

pub struct Login {
    flow: Flow,
    session: Rc<Session>,
    take: Take,
    every: Micros,
    issued: Cell<Micros>,
    renew_at: Cell<Micros>,
    /// Since when no try has succeeded, and why the last did not.
    failing: RefCell<Option<(Micros, String)>>,
}

/// Returns when each login has its first token, or has failed.
pub async fn start(flows: &[Rc<Flow>]) {
    for login in flows.iter().flat_map(|flow| &flow.logins) {
        if timeout(PATIENCE, login.obtain()).await == Ok(true) {
            login.flow.world.work.spawn_local(login.clone().keep_fresh());
        } else {
            return login.report_failure(0);
        }
    }
}

impl Login {
    /// With the logins that it needs itself before it. `user` is the first traffic group to use the token.
    pub fn chain(
        login: &scenario::Login,
        session: Rc<Session>,
        user: &Traffic,
        destination: &Destination,
        world: &Rc<World>,
    ) -> Result<Vec<Rc<Self>>> {
        let mut payload = login.payload.clone();
        if let (None, Some(head), Some(users)) = (&login.route, payload.head_mut(), user.payload.head()) {
            // Of two, the first counts.
            head.headers.extend(users.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("host")).cloned());
        }
        let traffic = Traffic {
            payload,
            vars: login.vars.clone(),
            route: login.route.clone().unwrap_or_else(|| user.route.clone()),
            tls: if login.route.is_some() { login.tls.clone() } else { user.tls.clone() },
            connection: Reuse::Fresh,
            timeout: PATIENCE,
            ..Traffic::new(&session.name, Protocol::Http1, Load::Rate(1.0))
        };
        let mut flow = Flow::new(UNRECORDED, traffic, destination, world)?;
        flow.wanted_headers.splice(1..1, take::header(&login.take));
        let mut chain = std::mem::take(&mut flow.logins);
        let (take, every) = (login.take.clone(), micros(login.every));
        let (issued, renew_at, failing) = Default::default();
        chain.push(Rc::new(Self { flow, session, take, every, issued, renew_at, failing }));
        Ok(chain)
    }

    async fn keep_fresh(self: Rc<Self>) {
        let world = &self.flow.world;
        let renew = async {
            loop {
                tokio::select! {
                    () = world.sleep_until(self.renew_at.get()) => {}
                    () = async { sleep(OVERDUE).await; self.session.refused.notified().await } => {}
                }
                self.obtain().await;
            }
        };
        world.stopping.run_until_cancelled(renew).await;
        self.report_failure(LASTING);
    }

    fn report_failure(&self, lasting: Micros) {
        let world = &self.flow.world;
        if let Some((_, reason)) = self.failing.borrow().as_ref().filter(|(since, _)| world.now() - since >= lasting) {
            self.session.fail(reason, world);
        }
    }

    /// Tries until there is a new token. False if the very first is denied: to insist could lock the account.
    async fn obtain(self: &Rc<Self>) -> bool {
        let (world, old) = (&self.flow.world, self.session.token.borrow().clone());
        let mut pause = FIRST_PAUSE;
        loop {
            let answer = timeout(OVERDUE, world.work.spawn_local(self.clone().ask())).await;
            if self.session.token.borrow().as_ref().map(Rc::as_ptr) != old.as_ref().map(Rc::as_ptr) {
                return true;
            }
            match answer {
                Ok(Ok(true)) if old.is_none() => return false,
                Ok(_) => sleep(pause).await,
                Err(_) if self.failing.borrow().is_none() => self.failed("it was not answered".to_owned()),
                Err(_) => {}
            }
            pause = OVERDUE.min(2 * pause);
        }
    }

    /// One try. Tells whether the server denied it.
    async fn ask(self: Rc<Self>) -> bool {
        let world = &self.flow.world;
        let sent = world.now();
        let mut attempt = Attempt::new(&self.flow, sent);
        let reply = attempt.within_timeout(protocol::fetch).await;
        let status = attempt.record.status;
        match reply.and_then(|reply| take::from(&reply, &self.take).map_err(|why| with_status(status, &why))) {
            Ok((value, life)) => {
                world.event(Happening::Secret(value.clone()));
                let after = life.map_or(Micros::MAX, |life| life / 2).min(self.every * 3 / 4);
                self.issued.set(world.now());
                self.renew_at.set(sent + after.max(SOONEST_RENEWAL));
                self.session.token.replace(Some(Rc::new(Token { value, trouble: RefCell::default() })));
                self.failing.take();
            }
            // A try that was overtaken by a later one has no bearing on that one's token.
            Err(_) if self.issued.get() > sent => {}
            Err(failure) => self.failed(failure.detail.into_owned()),
        }
        attempt.was_denied()
    }

    fn failed(&self, reason: String) {
        if let Some(token) = &*self.session.token.borrow() {
            token.trouble.replace(Some(reason.clone()));
        }
        let since = self.failing.take().map_or(self.flow.world.now(), |(since, _)| since);
        self.failing.replace(Some((since, reason)));
    }
}

fn with_status(status: Option<u16>, why: &str) -> Failure {
    Failure::protocol(format!("the answer, of status {}, {why}", status.unwrap_or_default()))
}
