//! Reaching the API server, and the few things that every other layer says to it.

pub mod access;
pub mod call;
pub mod kinds;
mod kubeconfig;
pub mod names;
pub mod pods;
mod proxy;
