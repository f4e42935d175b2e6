//! When a container got its stop signal, which Kubernetes tells no one.

use super::evidence::{Evidence, KUBELET_SLACK, moment};
use crate::analysis::events::Reported;
use crate::history::Container;
use crate::model::{Bounds, Hook, LEAST_AFTER_SIGNAL, MILLISECOND, Micros, Moment, Source};

/// From the end of a hook until SIGTERM arrives, and the same with the starting of an exec hook's process.
const DELIVERY: Micros = 15 * MILLISECOND;
const EXEC_AND_DELIVERY: Micros = 80 * MILLISECOND;

/// What is known of how a container ended.
pub(super) struct Ending<'a> {
    pub exit: Option<Moment>,
    pub is_killed: bool,
    pub failure: Option<&'a Reported>,
    /// For a native sidecar, the exit of the container that stops before it.
    pub waits_for: Option<Moment>,
}

/// When a hook ended, or can have.
struct HookEnd {
    at: Micros,
    earliest: Micros,
    latest: Micros,
}

impl Evidence<'_> {
    pub(super) fn signal(&self, container: &Container, stopping: Moment, ending: &Ending) -> Moment {
        // With a force delete, the kubelet uses whichever grace it heard of first.
        let known_length = container.hook.plain_sleep().filter(|length| !self.is_forced || *length == 0);
        let HookEnd { mut at, mut earliest, mut latest } = match known_length {
            Some(length) => self.after_sleep(container, length.min(self.grace), stopping, ending),
            None => self.after_any_hook(container, stopping, ending),
        };
        if let Some(exit) = ending.waits_for {
            let overdue = stopping.at + self.grace;
            at = at.max(exit.at.min(overdue) + DELIVERY);
            earliest = earliest.max(exit.earliest.min(overdue));
            latest = latest.max(exit.latest + KUBELET_SLACK);
        }
        if let Some(exit) = ending.exit {
            latest = latest.min(exit.latest);
            earliest = earliest.min(latest);
        }
        moment(at, earliest, latest, Source::Estimate)
    }

    fn after_sleep(&self, container: &Container, length: Micros, stopping: Moment, ending: &Ending) -> HookEnd {
        let is_exec = matches!(container.hook, Hook::Exec(_));
        let earliest = stopping.earliest + length;
        if let Some(failed) = self.failed(stopping, ending).filter(|failed| failed.at < earliest) {
            return failed;
        }
        let closed = self.closed.filter(|_| container.serves && !container.native_sidecar);
        let reaction = [closed, ending.exit].into_iter().flatten().map(|moment| moment.latest).min();
        // Events can be dropped: an exit before the sleep could end shows a failure just as well.
        if let Some(exit) = ending.exit.filter(|exit| exit.latest < earliest) {
            let latest = reaction.unwrap_or(exit.latest);
            return HookEnd { at: stopping.at + EXEC_AND_DELIVERY, earliest: stopping.earliest.min(latest), latest };
        }
        let at = stopping.at + length + if is_exec { EXEC_AND_DELIVERY } else { DELIVERY };
        let unaided = at.max(stopping.latest + length) + KUBELET_SLACK;
        HookEnd { at, earliest, latest: reaction.filter(|at| *at >= earliest).map_or(unaided, |at| at.min(unaided)) }
    }

    /// A hook of unknown length can close the listener itself, so a close is the best guess but no bound.
    fn after_any_hook(&self, container: &Container, stopping: Moment, ending: &Ending) -> HookEnd {
        let allowed = if self.is_forced { self.pod.state.grace } else { self.grace };
        let least = if self.is_forced { 0 } else { container.hook.leading_sleep().unwrap_or(0).min(allowed) };
        let (earliest, cut_off) = (stopping.earliest + least, stopping.at + allowed);
        let latest = stopping.latest + allowed + KUBELET_SLACK;
        let kill = ending.exit.filter(|_| ending.is_killed);

        let closed = self.closed.filter(|_| container.serves);
        let closed = closed.filter(|closed| kill.is_none_or(|kill| closed.latest < kill.earliest));
        let failed = self.failed(stopping, ending);
        let has_overrun = kill.is_some_and(|kill| {
            kill.earliest.midpoint(kill.latest) >= stopping.at + allowed.max(LEAST_AFTER_SIGNAL) + 1400 * MILLISECOND
        });
        match (failed, closed) {
            (Some(failed), _) if failed.at < cut_off && closed.is_none_or(|closed| failed.at <= closed.latest) => {
                failed
            }
            _ if has_overrun => HookEnd { at: cut_off + DELIVERY, earliest, latest },
            (_, Some(closed)) => HookEnd { at: closed.at, earliest: earliest.min(closed.earliest), latest },
            _ => HookEnd { at: stopping.at + least + EXEC_AND_DELIVERY, earliest, latest },
        }
    }

    fn failed(&self, stopping: Moment, ending: &Ending) -> Option<HookEnd> {
        let failure = ending.failure?;
        let when = failure.when.unwrap_or(Bounds { earliest: stopping.earliest, latest: failure.arrived });
        Some(HookEnd { at: when.middle() + DELIVERY, earliest: when.earliest, latest: when.latest + KUBELET_SLACK })
    }
}
