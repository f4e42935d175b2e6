//! Whether a container crashed. Its exit code alone does not tell: a JVM exits with 143 after a clean drain.

use super::evidence::{Evidence, KUBELET_SLACK};
use super::signal::Ending;
use super::termination::{Crash, Fate};
use crate::history::Container;
use crate::model::{Hook, MILLISECOND, Micros, Moment, MomentKind};

/// An exit code above this is that plus the number of the signal that ended the process.
const SIGNALLED: i32 = 128;
const SIGKILL: i32 = 9;
/// What nobody sends to stop a program: SIGILL, TRAP, ABRT, BUS, FPE, SEGV, PIPE, ALRM, XCPU, XFSZ and SYS.
const FAULTS: [i32; 11] = [4, 5, 6, 7, 8, 11, 13, 14, 24, 25, 31];
/// PID 1 cannot die of a signal that it has no handler for, so Go's runtime exits with this instead, as it does
/// after a panic.
const GO_UNHANDLED_SIGNAL: i32 = 2;
const AT_ONCE: Micros = 500 * MILLISECOND;

impl Evidence<'_> {
    pub(super) fn fate(&self, container: &Container, stopping: Moment, ending: &Ending, killed: Option<bool>) -> Fate {
        let (status, exit) = match (killed, container.exit.as_ref().zip(ending.exit)) {
            (None, _) => return Fate::Unknown,
            (Some(true), _) => return Fate::Killed,
            (Some(false), Some((status, exit))) if status.code != 0 && !self.was_dead(container, exit) => {
                (status, exit)
            }
            (Some(false), _) => return Fate::Stopped,
        };
        let signal = Some(status.code - SIGNALLED).filter(|number| (1..=64).contains(number));
        let sent = self.pod.observed(&container.name, MomentKind::Signal, self.deleted.earliest);
        let may_be_the_hooks = container.hook.plain_sleep().is_none() && sent.is_none_or(|sent| sent.at > exit.latest);
        let is_at_signal = || exit.earliest <= sent.unwrap_or(self.signal(container, stopping, ending)).at + AT_ONCE;
        match signal {
            _ if status.reason == "OOMKilled" => Fate::Crashed(Crash::OutOfMemory),
            _ if self.died_in_its_sleep(container, stopping, ending) => Fate::Crashed(Crash::DuringSleep),
            Some(signal) if FAULTS.contains(&signal) => Fate::Crashed(Crash::Fault),
            Some(signal) if signal != SIGKILL || may_be_the_hooks => Fate::Stopped,
            _ if may_be_the_hooks => Fate::HookOrCrash,
            None if status.code == GO_UNHANDLED_SIGNAL && !self.is_local && is_at_signal() => Fate::Stopped,
            _ => Fate::Crashed(Crash::Error),
        }
    }

    /// Whether it had exited before its pod was deleted, as in a crash loop.
    fn was_dead(&self, container: &Container, exit: Moment) -> bool {
        let told = self.pod.exits.iter().any(|(name, told)| *name == container.name && *told < self.deleted.at);
        told || exit.latest < self.deleted.earliest
    }

    /// Whether it is certain that it exited while its hook still slept, so that no signal had been sent.
    pub(super) fn died_in_its_sleep(&self, container: &Container, stopping: Moment, ending: &Ending) -> bool {
        let (Some(sleep), Some(exit)) = (container.hook.leading_sleep(), ending.exit) else { return false };
        let was_hurried = self.is_forced || !self.pod.shortened.is_empty();
        let sent = self.pod.observed(&container.name, MomentKind::Signal, self.deleted.earliest);
        // A command that cannot sleep fails at once, and SIGTERM follows. One that did sleep fails at the exit.
        let failed = ending.failure.map(|failure| failure.when.map_or(failure.arrived, |when| when.earliest));
        let did_sleep = matches!(container.hook, Hook::Sleep(_))
            || self.is_local
            || failed.is_some_and(|at| at > stopping.latest + KUBELET_SLACK && at >= exit.earliest - AT_ONCE);
        let is_early = sleep > 0 && exit.latest < stopping.earliest + sleep.min(self.grace);
        is_early && did_sleep && !was_hurried && sent.is_none_or(|sent| sent.earliest > exit.latest)
    }
}
