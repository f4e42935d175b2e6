//! From a need to a setting and its patch. Findings, `lint` and `tune` all ask here, so they agree.

mod findings;
mod margin;
mod patch;

pub use findings::{Fix, fix};
pub use margin::{UNMEASURED_LAG, UNMEASURED_WORK, grace_for, least_lag, longer_grace, sleep_for, whole};
pub use patch::{Container, Patch};
