//! What to try next: measure under a generous setting, then verify a tight one. Nothing here does I/O.

use super::setting::{Setting, Worst};
use crate::advice::{grace_for, sleep_for, whole};
use crate::model::{Cause, Hook, KUBE_PROXY_SYNC, Micros, SECOND, Verdict};
use crate::report::summary::{Finding, Summary};

const MEASURING_RUNS: usize = 2;
/// The time that a drain is given while it is measured, unless the workload has more.
const MEASURING_ROOM: Micros = 30 * SECOND;
/// An exit varies by a second and is known only to another, and a gate must hold at both of its bounds.
const GATE_MARGIN: Micros = 2 * SECOND;
/// How often a setting that failed is raised.
const RAISES: usize = 4;
/// How many trials are taken again because the generator itself was held up.
const RETRIES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Purpose {
    Measure,
    Verify,
}

#[derive(Debug, Clone, PartialEq)]
pub enum End {
    /// The present setting passed every verifying run.
    Verified,
    /// Neither a longer sleep nor a longer grace period would cure these. With none, a gate is broken with no harm done.
    Beyond(Vec<Finding>),
    /// The raises ran out.
    Exhausted,
    Inconclusive,
}

#[derive(Debug, Clone)]
pub struct Search {
    pub setting: Setting,
    pub purpose: Purpose,
    pub worst: Worst,
    /// What routing is known to take at times, whatever the trials happen to show.
    pub known_lag: Micros,
    /// How much of the grace period the scenario's gates want left.
    pub wanted_left: Option<Micros>,
    /// A grace period only limits how long a pod may take, and real requests may be longer than a scenario's.
    own_grace: Micros,
    own_sleep: Micros,
    /// The sleep that passed while measuring.
    generous: Option<Micros>,
    /// The longest sleep that failed.
    too_short: Micros,
    verifying_runs: usize,
    passes: usize,
    raises: usize,
    retries: usize,
}

impl Search {
    /// `first_sleep` is well over any likely routing lag. A hook that does more than sleep is first tried as it is.
    pub fn new(hook: &Hook, grace: Micros, known_lag: Micros, first_sleep: Micros, verifying_runs: usize) -> Self {
        let (sleep, kept) = match hook.plain_sleep() {
            Some(_) => (first_sleep, Hook::None),
            None => (0, hook.clone()),
        };
        Self {
            setting: Setting { sleep, kept, grace: whole(grace).max(sleep + MEASURING_ROOM) },
            purpose: Purpose::Measure,
            worst: Worst::default(),
            known_lag,
            wanted_left: None,
            own_grace: whole(grace),
            own_sleep: whole(hook.plain_sleep().unwrap_or(0)),
            generous: None,
            too_short: 0,
            verifying_runs,
            passes: 0,
            raises: 0,
            retries: 0,
        }
    }

    /// If all of them pass.
    pub fn trials_left(&self) -> usize {
        self.verifying_runs + if self.purpose == Purpose::Measure { MEASURING_RUNS } else { 0 } - self.passes
    }

    /// Takes in a trial of the present setting.
    pub fn take(&mut self, run: &Summary) -> Option<End> {
        if run.verdict == Verdict::Inconclusive {
            let is_blocked = |finding: &&Finding| finding.cause == Cause::EvictionBlocked;
            if let Some(blocked) = run.findings.iter().find(is_blocked) {
                return Some(End::Beyond(vec![blocked.clone()]));
            }
            self.retries += 1;
            let was_held_up = run.generator.stalls > 0 || run.judged.unsent > 0;
            return (!was_held_up || self.retries > RETRIES).then_some(End::Inconclusive);
        }
        self.worst.take(run, self.setting.sleep);
        if self.was_saved_by_retries(run) && self.raises < RAISES {
            let room = self.setting.grace - self.setting.sleep;
            (self.raises, self.passes, self.too_short) = (self.raises + 1, 0, self.setting.sleep);
            (self.setting.sleep, self.setting.grace) = (sleep_for(self.lag()), sleep_for(self.lag()) + room);
            return None;
        }
        if run.verdict == Verdict::Fail {
            return self.raise(&run.findings);
        }
        self.passes += 1;
        match self.purpose {
            Purpose::Measure if self.passes == MEASURING_RUNS => {
                self.generous = Some(self.setting.sleep);
                self.verify(self.measured_sleep());
            }
            Purpose::Verify if self.needs_more_margin() => self.verify(sleep_for(self.lag())),
            Purpose::Verify if self.passes == self.verifying_runs => return Some(End::Verified),
            _ => {}
        }
        None
    }

    /// What the traffic needs with this sleep, or the gates if that is more.
    pub fn least_grace(&self, sleep: Micros) -> Micros {
        let for_gates = |left: Micros| whole(left.saturating_add(sleep + self.worst.work() + GATE_MARGIN));
        grace_for(sleep, self.worst.work()).max(self.wanted_left.map_or(0, for_gates))
    }

    fn lag(&self) -> Micros {
        self.worst.lag.unwrap_or(0).max(self.known_lag)
    }

    fn measured_sleep(&self) -> Micros {
        match (self.worst.lag, self.setting.sleep) {
            (_, 0) => 0,
            (_, generous) if sleep_for(self.lag()) <= self.too_short => generous,
            (None, _) if self.known_lag <= KUBE_PROXY_SYNC => self.own_sleep,
            // A pod with no ready successor is routed to until it exits, however long it sleeps.
            (Some(lag), generous) if lag >= generous - SECOND / 4 => generous,
            (_, _) => sleep_for(self.lag()),
        }
    }

    /// Nothing failed, though routing outlasted the sleep and went on to pods that had closed their listeners.
    fn was_saved_by_retries(&self, run: &Summary) -> bool {
        run.judged.failed == 0
            && self.setting.can_sleep()
            && self.setting.sleep > 0
            && self.worst.lag > Some(self.setting.sleep)
            && run.exposures.iter().any(|exposure| exposure.cause == Cause::RoutingLag)
    }

    /// A run can pass and still show a lag that all but used up the sleep.
    fn needs_more_margin(&self) -> bool {
        let sleep = self.setting.sleep;
        sleep > 0 && Some(sleep) < self.generous && self.worst.lag.is_some_and(|lag| lag > sleep - SECOND / 2)
    }

    fn verify(&mut self, sleep: Micros) {
        (self.purpose, self.passes) = (Purpose::Verify, 0);
        (self.setting.sleep, self.setting.grace) = (sleep, self.own_grace.max(self.least_grace(sleep)));
    }

    fn raise(&mut self, findings: &[Finding]) -> Option<End> {
        // What a kill drops or repeats is cured with the kill.
        let was_killed = findings.iter().any(|finding| finding.cause == Cause::GraceTooShort);
        let is_the_kills = |cause| was_killed && matches!(cause, Cause::WorkDropped | Cause::WorkRepeated);
        let remedy = |cause| if is_the_kills(cause) { Some(Remedy::Grace) } else { self.remedy(Some(cause)) };
        let remedies: Vec<_> = findings.iter().map(|finding| remedy(finding.cause)).collect();
        let beyond = findings.iter().zip(&remedies).filter(|(_, remedy)| remedy.is_none());
        let beyond: Vec<_> = beyond.map(|(finding, _)| finding.clone()).collect();
        let remedies: Vec<_> = match findings {
            [] => self.remedy(None).into_iter().collect(),
            _ => remedies.into_iter().flatten().collect(),
        };
        // A hook that failed has not been tried, so what else went wrong says nothing yet.
        if remedies.is_empty() || (!beyond.is_empty() && !remedies.contains(&Remedy::DropHook)) {
            return Some(End::Beyond(beyond));
        }
        if self.raises == RAISES {
            return Some(End::Exhausted);
        }
        (self.raises, self.passes) = (self.raises + 1, 0);
        let (mut sleep, mut room) = (self.setting.sleep, self.setting.grace - self.setting.sleep);
        for remedy in remedies {
            match remedy {
                Remedy::Sleep(longer) => (self.too_short, sleep) = (self.setting.sleep, sleep.max(longer)),
                Remedy::Grace => room = room.max(2 * (self.setting.grace - self.setting.sleep)),
                Remedy::DropHook => (self.setting.kept, sleep) = (Hook::None, sleep.max(sleep_for(self.lag()))),
            }
        }
        if self.purpose == Purpose::Verify {
            self.verify(sleep);
        } else {
            (self.setting.sleep, self.setting.grace) = (sleep, sleep + room);
        }
        None
    }

    /// `cause` is missing for a broken gate with no finding.
    fn remedy(&self, cause: Option<Cause>) -> Option<Remedy> {
        let now = self.setting.sleep;
        let longer = |sleep: Micros| (self.setting.can_sleep() && sleep > now).then_some(Remedy::Sleep(sleep));
        let doubled = (2 * now).max(sleep_for(self.lag()));
        let back_to_generous = || longer(doubled.min(self.generous?));
        match cause {
            Some(Cause::GraceTooShort | Cause::HookOverrun) => Some(Remedy::Grace),
            // Not if it is the sleep put before it that cannot run.
            Some(Cause::HookFailed) => (self.setting.kept != Hook::None && now == 0).then_some(Remedy::DropHook),
            Some(Cause::RoutingLag | Cause::StaleDns) => longer(sleep_for(self.lag()).max(now + SECOND))
                .map(|tight| if self.purpose == Purpose::Verify { tight } else { Remedy::Sleep(doubled) }),
            // A sleep outlasts the work of new connections. Open ones stay on their pod, however long it is.
            Some(
                Cause::HardStop
                | Cause::DrainDeadlineShort
                | Cause::ErrorsWhileDraining
                | Cause::AcceptQueueDropped
                | Cause::RejectsWhileRouted,
            ) => longer(sleep_for(self.lag() + self.worst.request)).or_else(back_to_generous),
            Some(Cause::CapacityGap | Cause::NodeWithoutEndpoint | Cause::SidecarExitsFirst | Cause::Undetermined)
            | None => back_to_generous(),
            Some(
                Cause::Crashed
                | Cause::SteadyStateErrors
                | Cause::StrayEndpoint
                | Cause::WorkDropped
                | Cause::WorkRepeated
                | Cause::TakesWorkWhileStopping
                | Cause::KeepaliveRace
                | Cause::SignalIgnored
                | Cause::StreamHoldsPod
                | Cause::NoCloseFrame
                | Cause::NoGoaway
                | Cause::ReadyTooEarly
                | Cause::UnreadyPublished
                | Cause::SlowRegistration
                | Cause::EvictionBlocked,
            ) => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Remedy {
    Sleep(Micros),
    Grace,
    DropHook,
}
