//! The names and labels by which a run's objects are found again.

/// What `metadata.managedFields` calls us.
pub const MANAGER: &str = "draingauge";
/// On everything that a run creates, with the run's id.
pub const RUN_LABEL: &str = "draingauge/run";
pub const AGENT_LABEL: &str = "draingauge/agent";
/// A node belongs to no namespace, so its Lease goes where every run looks.
pub const NODE_LEASES: &str = "default";

pub fn new_run() -> String {
    std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect()
}

pub fn observer_job(run: &str) -> String {
    format!("draingauge-observer-{run}")
}

pub fn agent_job(run: &str) -> String {
    format!("draingauge-agent-{run}")
}
