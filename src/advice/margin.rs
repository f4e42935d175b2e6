//! How long a preStop sleep and a grace period should be: what is needed, and half as much again.

use crate::history::Run;
use crate::model::{Micros, SECOND};

/// Taken when nothing was measured. It covers kube-proxy and an Ingress controller in the cluster.
pub const UNMEASURED_LAG: Micros = 3 * SECOND;
/// Taken when nothing was measured. With its margin it is the default grace period.
pub const UNMEASURED_WORK: Micros = 20 * SECOND;

/// Every stop takes the whole sleep, so its least margin is small.
const LEAST_SLEEP_MARGIN: Micros = SECOND;
/// A grace period that is not used costs nothing.
const LEAST_GRACE_MARGIN: Micros = 5 * SECOND;

/// A controller that batches its updates is quick with one pod and slow with the next, whatever one run shows.
pub fn least_lag(run: &Run) -> Micros {
    if run.traffic.iter().all(|traffic| traffic.route.path().ends_at_pod() || traffic.protocol.is_broker()) {
        0
    } else {
        UNMEASURED_LAG
    }
}

/// The sleep that outlasts a routing lag.
pub fn sleep_for(lag: Micros) -> Micros {
    whole(with_margin(lag, LEAST_SLEEP_MARGIN))
}

/// The grace period that covers a hook, and after it the longest request or drain.
pub fn grace_for(hook: Micros, work: Micros) -> Micros {
    whole(hook.saturating_add(with_margin(work, LEAST_GRACE_MARGIN)))
}

/// As `grace_for`, unless the present one is enough. It is never shortened: real work may be longer than a test's.
pub fn longer_grace(present: Micros, hook: Micros, work: Micros) -> Option<Micros> {
    Some(grace_for(hook, work)).filter(|needed| *needed > present)
}

/// Up to whole seconds, which is all that Kubernetes takes.
pub fn whole(length: Micros) -> Micros {
    length.saturating_add(SECOND - 1) / SECOND * SECOND
}

fn with_margin(need: Micros, least: Micros) -> Micros {
    need.saturating_add((need / 2).max(least))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{DEFAULT_GRACE, MILLISECOND};

    #[test]
    fn a_sleep_is_the_lag_and_a_margin_in_whole_seconds() {
        let sleeps = [0, 200, 1000, 1300, 6000].map(|lag| sleep_for(lag * MILLISECOND) / SECOND);
        assert_eq!(sleeps, [1, 2, 2, 3, 9]);
    }

    #[test]
    fn a_grace_period_covers_the_hook_the_work_and_a_margin_and_is_never_shortened() {
        let graces = [0, 400, 10_000, 40_000].map(|work| grace_for(2 * SECOND, work * MILLISECOND) / SECOND);
        assert_eq!(graces, [7, 8, 17, 62]);
        assert_eq!([6, 7].map(|present| longer_grace(present * SECOND, 2 * SECOND, 0)), [Some(7 * SECOND), None]);
    }

    #[test]
    fn with_nothing_measured_the_sleep_is_five_seconds_and_the_drain_has_the_default_grace_period() {
        assert_eq!((sleep_for(UNMEASURED_LAG), grace_for(0, UNMEASURED_WORK)), (5 * SECOND, DEFAULT_GRACE));
    }
}
