//! The product's words as types.

mod cause;
mod gate;
mod hook;
mod job;
mod kubelet;
mod lag;
mod moment;
pub mod quantity;
mod request;
mod route;
mod server;
pub mod shell;
mod step;
pub mod suggest;
mod time;
mod verdict;
mod workload;
mod wrapper;

pub use cause::Cause;
pub use gate::{Filter, Gate, Limit, Measure, StepName, unknown};
pub use hook::{Hook, command_line};
pub use job::{JOBS_IN_A_RUN, JobId, JobState, Milestone};
pub use kubelet::{DEFAULT_GRACE, LEAST_AFTER_SIGNAL};
pub use lag::{KUBE_PROXY_LAG, KUBE_PROXY_SYNC, LagPreset, RoutingLag};
pub use moment::{Moment, MomentKind, Source};
pub use request::{Attribution, HEALTH_CHECK, HEALTH_WATCH, Outcome, Phase, Protocol, Reuse};
pub use route::{RouteKind, TrafficPath};
pub use server::Server;
pub use step::{Pick, StepFacts, StepKind};
pub use time::{Bounds, Clock, MILLISECOND, Micros, SECOND, duration, micros, milliseconds, seconds};
pub use verdict::{Coverage, Verdict};
pub use workload::{Workload, WorkloadKind};
pub use wrapper::{AtSignal, Script, is_script_runner, is_wrapper, past_launchers, wrappers_in};
