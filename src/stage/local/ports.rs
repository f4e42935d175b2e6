//! A port for each replica.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::{Range, RangeInclusive};

use crate::error::{Error, Result};

/// Above most well-known servers, and below node ports and the usual ephemeral ranges.
const PREFERRED: Range<u16> = 10_000..30_000;

/// No port is given twice, so that traffic sent to a dead replica never reaches a new one.
pub struct Ports(Vec<u16>);

impl Ports {
    pub fn new() -> Self {
        let setting = std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
        let mut ports = candidates(&ephemeral_range(&setting));
        fastrand::shuffle(&mut ports);
        Self(ports)
    }

    pub fn take(&mut self) -> Result<u16> {
        std::iter::from_fn(|| self.0.pop())
            .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
            .ok_or_else(|| Error::Harness("no port can be opened on 127.0.0.1: is the loopback interface up?".into()))
    }
}

fn ephemeral_range(setting: &str) -> RangeInclusive<u16> {
    match setting.split_whitespace().map(str::parse).collect::<Vec<_>>()[..] {
        [Ok(low), Ok(high)] => low..=high,
        _ => 32_768..=u16::MAX,
    }
}

/// A client that dials a closed port in the ephemeral range can be given that port as its source, and connect to itself.
fn candidates(ephemeral: &RangeInclusive<u16>) -> Vec<u16> {
    [PREFERRED, 1024..u16::MAX]
        .into_iter()
        .map(|range| range.filter(|port| !ephemeral.contains(port)).collect::<Vec<_>>())
        .find(|ports| ports.len() >= 1000)
        .unwrap_or_else(|| PREFERRED.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_lie_outside_the_ephemeral_range() {
        for setting in ["32768\t60999\n", "15000 65000", "9000 65535", "1024 40000", ""] {
            let ephemeral = ephemeral_range(setting);
            let ports = candidates(&ephemeral);
            assert!(ports.len() >= 1000 && ports.iter().all(|port| !ephemeral.contains(port)), "{setting}");
        }
    }

    #[test]
    fn a_port_in_use_is_passed_over_and_none_is_given_twice() {
        let busy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let free = Ports::new().take().unwrap();
        let mut ports = Ports(vec![free, busy.local_addr().unwrap().port()]);
        assert_eq!(ports.take(), Ok(free));
        assert!(ports.take().is_err());
    }
}
