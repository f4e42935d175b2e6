//! End-to-end tests on a real kind cluster. `scripts/test` sets one up and runs them. With a cluster at hand:
//!
//!     kind/up && kind/image && eval "$(kind/env)"
//!     cargo test --test cluster -- --ignored
#![cfg(test)]

mod agents;
mod check;
mod deploy;
mod errors;
mod examples;
mod lag;
mod manual;
mod moments;
mod outcome;
mod patches;
mod proxies;
mod requests;
mod safety;
mod settings;
mod steps;
mod support;
mod trap;
