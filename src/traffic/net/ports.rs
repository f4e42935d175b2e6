//! Chooses source ports, so that none is used again while a node may remember where its last connection went.
//!
//! A node that masquerades a connection gives it a random port, and keeps that from other connections for as long as it
//! remembers this one. A new connection from the same source port makes it forget at once. The random port can then be
//! given out while the server still has it in TIME_WAIT, and the server ignores the SYN.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::model::{Micros, SECOND};

/// Conntrack keeps an unanswered connection for 120 s.
pub const QUARANTINE: Micros = 130 * SECOND;
/// A server keeps a closed connection for 60 s.
pub const REST: Micros = 65 * SECOND;
/// The seconds that a round of all the ports has to last, if each is to have its rest and some are to be spare.
const SLOWEST_ROUND: u32 = 80;

/// Visits every port of the range before it repeats one.
pub struct Ports {
    first: u16,
    count: u32,
    position: u32,
    stride: u32,
    quarantined: HashMap<u16, Micros>,
    /// The masqueraded connections of this second, and of the one before.
    second: Micros,
    recent: [u32; 2],
}

impl Ports {
    pub fn of_this_host() -> Self {
        let text = std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
        let mut bounds = text.split_whitespace().filter_map(|word| word.parse::<u16>().ok());
        let range = bounds.next().zip(bounds.next()).filter(|(first, last)| first <= last);
        Self::new(range.map_or(49152..=65535, |(first, last)| first..=last), &mut fastrand::Rng::new())
    }

    /// The order is random, so that no run walks in the steps of another and meets its leavings one after another.
    fn new(range: RangeInclusive<u16>, random: &mut fastrand::Rng) -> Self {
        let count = range.len() as u32;
        let stride = (random.u32(1..=count)..).find(|stride| gcd(*stride, count) == 1).unwrap_or(1);
        let (first, position) = (*range.start(), random.u32(..count));
        Self { first, count, position, stride, quarantined: HashMap::new(), second: 0, recent: [0; 2] }
    }

    pub fn next(&mut self, now: Micros) -> Option<u16> {
        (0..self.count).find_map(|_| {
            self.position = (self.position + self.stride) % self.count;
            let port = self.first + self.position as u16;
            self.quarantined.get(&port).is_none_or(|until| *until <= now).then_some(port)
        })
    }

    pub fn hold(&mut self, port: u16, until: Micros) {
        self.quarantined.insert(port, until);
    }

    /// Counts a masqueraded connection, and says whether they come too fast for each port to rest after its own.
    pub fn is_hurried(&mut self, now: Micros) -> bool {
        self.recent = match now / SECOND - std::mem::replace(&mut self.second, now / SECOND) {
            0 => [self.recent[0] + 1, self.recent[1]],
            1 => [1, self.recent[0]],
            _ => [1, 0],
        };
        self.recent.iter().any(|count| *count > self.count / SLOWEST_ROUND)
    }

    pub fn release(&mut self, port: u16) {
        self.quarantined.remove(&port);
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_port_is_used_before_any_is_repeated() {
        for seed in 0..50 {
            let mut ports = Ports::new(65_500..=65_535, &mut fastrand::Rng::with_seed(seed));
            let mut round: Vec<_> = (0..36).map(|_| ports.next(0).unwrap()).collect();
            round.sort_unstable();
            assert_eq!(round, (65_500..=65_535).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_hurry_begins_where_ports_could_not_rest_and_lasts_while_the_rate_does() {
        let mut ports = Ports::new(32_768..=60_999, &mut fastrand::Rng::with_seed(1));
        let mut hurried = |second: Micros, rate: Micros| {
            (0..rate).filter(|number| ports.is_hurried(second * SECOND + number * SECOND / rate)).count()
        };
        let counts = [hurried(0, 352), hurried(1, 2000), hurried(2, 2000), hurried(3, 100), hurried(4, 100)];
        assert_eq!(counts, [0, 1648, 2000, 100, 0]);
    }

    #[test]
    fn a_quarantined_port_is_passed_over_until_conntrack_has_forgotten_it() {
        let mut ports = Ports::new(1000..=1001, &mut fastrand::Rng::with_seed(1));
        ports.hold(1000, QUARANTINE);
        assert_eq!([ports.next(0), ports.next(0)], [Some(1001); 2]);
        ports.hold(1001, 60 * SECOND + QUARANTINE);
        assert_eq!(ports.next(120 * SECOND), None);
        assert_eq!(ports.next(QUARANTINE), Some(1000));
    }
}
