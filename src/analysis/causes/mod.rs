//! Why each loss came about. A rule reads evidence only, and a wrong cause is worse than none.

mod ambiguity;
mod case;
mod crash;
mod evidence;
mod finding;
mod kill;
mod losses;
mod need;
mod routing;
mod rules;
mod shutdown;
mod stop;

pub use ambiguity::Ambiguity;
pub use evidence::Evidence;
pub use finding::{Finding, findings};
pub use losses::{Harms, LossesByCause};
pub use need::Need;
pub use rules::of_loss;
