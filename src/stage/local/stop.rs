//! The kubelet's sequence for stopping a container: the preStop hook, the stop signal, SIGKILL.

use std::pin::pin;
use std::time::Duration;

use futures::future::{BoxFuture, FutureExt, pending, ready};
use rustix::process::Signal;
use tokio::time::{Instant, sleep_until, timeout};

use super::processes;
use super::reaper::{Order, Program};
use super::reaper_client::{ProcessEvent, ReaperClient};
use crate::error::Result;
use crate::history::Exit;
use crate::model::{Bounds, Clock, LEAST_AFTER_SIGNAL, duration};

/// The kubelet gives this much even to a pod that was deleted by force.
const LEAST_GRACE: Duration = Duration::from_secs(1);
/// A program that dies takes its hook with it, and the hook's failure is known first.
const DYING: Duration = Duration::from_millis(50);
/// On a busy host, one that is seen to be exiting can take far longer to be reported.
const EXITING: Duration = Duration::from_secs(5);

pub enum Handler<'a> {
    None,
    /// Run among the replica's processes. One that overruns lives on until they end.
    Exec(Program),
    /// A sleep or a call, made from outside. It gives the reason if it failed.
    Outside(BoxFuture<'a, Option<String>>),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    HookFailed(String),
    Signalled(Bounds),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Hook,
    Draining { kill_at: Instant },
    Killed,
}

pub struct Stop {
    pub clock: Clock,
    pub grace: Duration,
    pub signal: Signal,
}

impl Stop {
    pub async fn run(
        &self,
        client: &mut ReaperClient,
        handler: Handler<'_>,
        mut tell: impl FnMut(Progress),
    ) -> Result<Exit> {
        let (began, grace) = (Instant::now(), self.grace.max(LEAST_GRACE));
        client.ping_every = Duration::from_millis(10);
        let mut outside = pin!(match handler {
            Handler::None => ready(None).boxed(),
            Handler::Outside(call) => call,
            Handler::Exec(program) => {
                client.order(Order::Hook(program));
                pending().boxed()
            }
        });
        let mut state = State::Hook;
        loop {
            let deadline = match state {
                State::Hook => Some(began + grace),
                State::Draining { kill_at } => Some(kill_at),
                State::Killed => None,
            };
            let event = tokio::select! {
                biased;
                event = client.next() => Some(event?),
                failure = &mut outside, if state == State::Hook => Some(ProcessEvent::HookEnded { failure }),
                () = sleep_until(deadline.unwrap_or(began)), if deadline.is_some() => None,
            };
            state = match (state, event) {
                (_, Some(ProcessEvent::Exited(exit))) => return Ok(exit),
                (_, Some(ProcessEvent::Signalled(when))) => {
                    tell(Progress::Signalled(when));
                    state
                }
                (State::Hook, Some(ProcessEvent::HookEnded { failure })) => {
                    if let Some(reason) = failure {
                        let dying = if client.main.is_some_and(processes::is_exiting) { EXITING } else { DYING };
                        if let Ok(exit) = timeout(dying, client.exit()).await {
                            return exit;
                        }
                        tell(Progress::HookFailed(reason));
                    }
                    self.signal(client, grace, began)
                }
                // An overrun records no event, whenever and however the hook then ends.
                (State::Hook, None) => self.signal(client, grace, began),
                (_, Some(ProcessEvent::HookEnded { .. })) => state,
                (_, None) => {
                    client.order(Order::Kill);
                    State::Killed
                }
            };
        }
    }

    fn signal(&self, client: &ReaperClient, grace: Duration, began: Instant) -> State {
        client.order(Order::Signal { number: self.signal.as_raw(), sent: self.clock.now() });
        // The kubelet charges the hook for whole seconds only.
        let left = grace.saturating_sub(Duration::from_secs(began.elapsed().as_secs()));
        State::Draining { kill_at: Instant::now() + left.max(duration(LEAST_AFTER_SIGNAL)) }
    }
}

/// A signal by its name without `SIG`.
pub fn signal_named(name: &str) -> Option<Signal> {
    Some(match name {
        "TERM" => Signal::TERM,
        "INT" => Signal::INT,
        "QUIT" => Signal::QUIT,
        "HUP" => Signal::HUP,
        "USR1" => Signal::USR1,
        "USR2" => Signal::USR2,
        "WINCH" => Signal::WINCH,
        "ABRT" => Signal::ABORT,
        "ALRM" => Signal::ALARM,
        "KILL" => Signal::KILL,
        _ => return None,
    })
}

#[cfg(test)]
mod tests;
