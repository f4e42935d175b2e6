//! Where pods live. A stage starts them, tells what they do, stops them, and leaves things as it found them.

mod feed;
pub mod kubernetes;
pub mod local;
mod logs;
mod milestones;
mod none;
mod sieve;

use std::ffi::OsString;

pub use feed::{Feed, View};
pub use logs::{Log, Logs};
pub use milestones::Milestones;
pub use none::NoStage;

use crate::error::{Error, Result};
use crate::history::StageFacts;
use crate::scenario::{Step, Traffic};
use crate::traffic::Handle;

/// Why a step did not finish, and what to change. It makes the run inconclusive.
pub type Problem = String;

/// The driver drops any of these futures but `restore` on Ctrl-C, and then calls `restore`. It also does after an error.
pub trait Stage {
    /// Returns when every pod is ready, routed, and has the scenario's hook and grace. From here on, each change of a
    /// pod or of the endpoints goes to the stage's `Feed`.
    async fn prepare(&mut self) -> Result<StageFacts>;

    async fn start_traffic(&mut self, traffic: &[Traffic]) -> Result<Handle>;

    /// Returns when the pods that the step stopped are gone and their replacements are ready, or at its deadline.
    /// The driver itself waits, and makes the call of an `exec` or `http` step: the stage awaits what that set off.
    async fn step(&mut self, step: &Step) -> Result<Option<Problem>>;

    /// What the command of an `exec` step needs in its environment to reach this stage and no other.
    fn exec_environment(&mut self) -> Result<Vec<(&'static str, OsString)>> {
        Ok(Vec::new())
    }

    /// Returns only if no pod is left and none will come back, so that there is nothing to wait for.
    async fn collapse(&self) -> Error {
        std::future::pending().await
    }

    async fn restore(&mut self) -> Result<()>;
}
