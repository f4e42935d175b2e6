//! The pods' side of proxied traffic. An observer on each node reads the packets that are bound for the target's
//! ports, and the driver joins what they saw to the requests. No payload leaves an observer.

#[cfg(target_os = "linux")]
mod capture;
#[cfg(any(target_os = "linux", test))]
mod frame;
mod join;
mod ledger;

#[cfg(target_os = "linux")]
pub use capture::spawn;
pub use join::join;
pub use ledger::Ledger;

#[cfg(not(target_os = "linux"))]
pub fn spawn(_: Vec<u16>, _: crate::model::Clock) -> std::io::Result<crate::traffic::Handle> {
    Err(std::io::ErrorKind::Unsupported.into())
}
