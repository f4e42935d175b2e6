//! Pass, fail or inconclusive, with the reasons. Unknown never becomes pass.

mod bound;
mod doubts;
mod remarks;
mod routes;
mod untested;
mod work;

pub use bound::CleanBound;
pub use doubts::{Doubt, doubts};
pub use remarks::{Remark, remarks};
pub use routes::RouteRemark;
pub use untested::{Untested, untested};
pub use work::{UntestedWork, WorkDoubt};

use crate::analysis::checks::Checks;
use crate::analysis::inference::Timeline;
use crate::model::Verdict;

pub fn verdict(timeline: &Timeline, checks: &Checks, doubts: &[Doubt]) -> Verdict {
    if timeline.facts.judges(timeline.end) && checks.gates.iter().any(|gate| gate.holds == Some(false)) {
        Verdict::Fail
    } else if doubts.is_empty() {
        Verdict::Pass
    } else {
        Verdict::Inconclusive
    }
}
