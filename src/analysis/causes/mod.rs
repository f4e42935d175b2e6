//! Why each loss came about. A rule reads evidence only, and a wrong cause is worse than none.

mod ambiguity;
mod case;
mod crash;
mod evidence;
mod finding;
mod folds;
mod gather;
mod harms;
mod kill;
mod losses;
mod need;
mod registration;
mod routing;
mod rules;
mod shutdown;
mod slow;
mod steady;
mod stop;
mod work;
mod wrapper;

pub use ambiguity::Ambiguity;
pub use evidence::Evidence;
pub use finding::{Finding, findings};
pub use folds::fold;
pub use harms::{Code, Harms, Slowness};
pub use losses::LossesByCause;
pub use need::Need;
pub use work::{WorkEvidence, of_job};

pub use slow::enter_slow;
