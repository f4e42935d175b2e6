//! What the tests of the command share.

#![allow(dead_code, reason = "each file of tests is a crate of its own, and uses only a part")]

use std::error::Error;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub const BINARY: &str = env!("CARGO_BIN_EXE_draingauge");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// A Deployment with no hook, and its Service.
pub const WEB: &str = include_str!("../../corpus/routing-lag/manifests/broken.yaml");

/// Runs that starve each other of CPU are rightly inconclusive, so they take turns.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What it printed on standard output, and on standard error.
#[track_caller]
pub fn exits_with(code: i32, command: &mut assert_cmd::Command) -> (String, String) {
    let _turn = turn();
    let assert = command.assert().code(code);
    let output = assert.get_output();
    (String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&output.stderr).into())
}
