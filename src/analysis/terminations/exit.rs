//! When a container exited, and whether SIGKILL made it.

use super::evidence::{Evidence, moment};
use super::listener;
use crate::history::{Container, ListenerState};
use crate::model::{LEAST_AFTER_SIGNAL, MILLISECOND, Micros, Moment, SECOND, Source};

const SIGKILL_CODE: i32 = 137;
/// The runtime stamps an exit when it notices it.
const NOTICING: Micros = 50 * MILLISECOND;

impl Evidence<'_> {
    /// The status's whole second, narrowed by whatever agrees with it.
    pub(super) fn exit_bounds(&self, container: &Container) -> Option<Moment> {
        let finished = container.exit.as_ref().and_then(|exit| exit.finished);
        let told = self.pod.exits.iter().find(|(name, _)| *name == container.name).map(|(_, at)| *at);
        let silent = listener::address_gone(self.pod).map(|probe| probe.sent + self.uncertainty);
        let (mut earliest, mut latest, source) = match finished {
            Some(second) => (second.earliest - NOTICING, second.latest, Source::Status),
            None => {
                // A pod that was deleted by force runs on after its object has gone.
                let by_object = told.or(self.pod.gone).filter(|_| !self.is_forced);
                let source = if silent.is_some() { Source::Probe } else { Source::Estimate };
                (self.deleted.earliest, silent.or(by_object)?, source)
            }
        };
        if container.serves {
            let was_open = self.pod.probes.windows(2).rfind(|pair| pair[0].state == ListenerState::Open);
            let alive = [self.seen.last_heard, was_open.and_then(|pair| pair[1].previous)];
            let alive = alive.into_iter().flatten().map(|at| at - self.uncertainty);
            earliest = alive.filter(|at| *at <= latest).fold(earliest, Micros::max);
        }
        let dead = [told.filter(|_| !self.is_forced), silent];
        latest = dead.into_iter().flatten().filter(|at| *at >= earliest).fold(latest, Micros::min);
        Some(moment(earliest, earliest, latest, source))
    }

    /// Exit code 137 is also that of a container that ran out of memory, that the kubelet lost, or that chose it.
    pub(super) fn killed(&self, container: &Container, exit: Option<Moment>) -> Option<bool> {
        let due = self.deleted.earliest + self.grace;
        match container.exit.as_ref().filter(|status| status.finished.is_some()) {
            Some(status) if status.code != SIGKILL_CODE || status.reason == "OOMKilled" => Some(false),
            Some(_) => {
                let has_reached = |due: Micros| exit.is_some_and(|exit| exit.latest >= due - 250 * MILLISECOND);
                let later = || self.pod.shortened.iter();
                // The API counts a shortened grace from the first delete, and the kubelet can count it from the later.
                let is_timely = has_reached(due) || later().any(|(told, grace)| has_reached(told + grace));
                let may_be_timely =
                    later().any(|(told, grace)| has_reached((self.deleted.earliest + grace).max(told - SECOND)));
                (is_timely || !may_be_timely).then_some(is_timely)
            }
            // A pod that never ran has no status to leave.
            None if self.pod.ready.is_none() && !self.is_forced => self.pod.gone.filter(|at| *at < due).map(|_| false),
            None => None,
        }
    }

    pub(super) fn exit_within(
        &self,
        bounds: Moment,
        container: &Container,
        stopping: Moment,
        signal: Moment,
        is_killed: bool,
    ) -> Moment {
        let closed = self.closed.filter(|_| container.serves).map(|closed| closed.at);
        let after = [Some(signal.at), closed].into_iter().flatten().filter(|at| *at <= bounds.latest);
        let middle = after.clone().fold(bounds.earliest, Micros::max).midpoint(bounds.latest);
        let whole_seconds_spent = (signal.at - stopping.at) / SECOND * SECOND;
        let kill = signal.at + LEAST_AFTER_SIGNAL.max(self.grace - whole_seconds_spent);
        let at = if is_killed { after.fold(kill, Micros::max) } else { middle };
        let earliest = if signal.earliest <= bounds.latest { signal.earliest } else { bounds.earliest };
        moment(at, bounds.earliest.max(earliest), bounds.latest, bounds.source)
    }
}
