//! The times that Kubernetes fixes for a pod's stop.

use super::{Micros, SECOND};

/// What a pod gets if it names no grace period.
pub const DEFAULT_GRACE: Micros = 30 * SECOND;
/// The kubelet leaves at least this long between SIGTERM and SIGKILL, whatever the grace period and the hook.
pub const LEAST_AFTER_SIGNAL: Micros = 2 * SECOND;
