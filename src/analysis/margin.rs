//! From a routing lag to the sleep that outlasts it.

use crate::model::{Micros, SECOND};

/// kube-proxy syncs at most once a second, so any deletion can wait that long.
pub const CLUSTER_LAG: Micros = SECOND;
/// The least that is added to the worst routing lag. Half of the lag is added if that is more.
const LAG_MARGIN: Micros = SECOND;

pub fn sleep_for(lag: Micros) -> Micros {
    whole(lag + (lag / 2).max(LAG_MARGIN))
}

/// Up to whole seconds, which is all that Kubernetes takes.
pub fn whole(length: Micros) -> Micros {
    length.saturating_add(SECOND - 1) / SECOND * SECOND
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MILLISECOND;

    #[test]
    fn a_sleep_is_the_lag_and_a_margin_in_whole_seconds() {
        let sleeps = [0, 200, 1000, 1300, 6000].map(|lag| sleep_for(lag * MILLISECOND) / SECOND);
        assert_eq!(sleeps, [1, 2, 2, 3, 9]);
    }
}
