//! What takes more than one run: comparing results, sweeping over settings, and choosing them.

pub mod compare;
mod files;
mod losses;
mod runs;
mod settings;
pub mod sweep;
#[cfg(test)]
mod testing;
mod trials;
pub mod tune;

pub use files::{json, write};
