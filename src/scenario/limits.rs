//! The most that a scenario may ask for. Each is set above real use, and keeps a slip from filling memory or a network.

use std::time::Duration;

const MIB: usize = 1 << 20;

pub const SCENARIO_BYTES: usize = MIB;
/// For manifests, bodies, CSV files, certificates and descriptor sets.
pub const FILE_BYTES: usize = 16 * MIB;
pub const NESTING: usize = 64;
/// The keys and values of a file, with each alias counted as a copy.
pub const VALUES: usize = 500_000;
pub const EXPANDED_BYTES: usize = 32 * MIB;
/// The bodies, messages, headers and certificates of a scenario together.
pub const PAYLOAD_BYTES: usize = 64 * MIB;
pub const NAME_CHARS: usize = 100;
pub const VARIABLES: usize = 100;
/// Of the cells of CSV files that one traffic group sends as secrets. Each has to be looked for in every log.
pub const CREDENTIAL_BYTES: usize = MIB;
/// Of one text of `expectBody`.
pub const EXPECTED_BYTES: usize = 16 << 10;
pub const TRAFFIC: usize = 64;
pub const STEPS: usize = 1_000;
pub const GATES: usize = 1_000;
pub const LEAST_RATE: f64 = 0.01;
/// Requests a second, over all traffic.
pub const RATE: f64 = 200_000.0;
/// Over all traffic.
pub const STREAMS: u32 = 20_000;
pub const DURATION: Duration = Duration::from_secs(24 * 3600);
pub const PODS: u32 = 5_000;
pub const LOCAL_REPLICAS: u32 = 64;
pub const AGENTS: u32 = 128;

pub fn in_mib(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}
