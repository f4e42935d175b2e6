//! Chooses source ports, so that none is used again while a node may remember where its last connection went.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::model::{Micros, SECOND};

/// Conntrack keeps an unanswered connection for 120 s.
const QUARANTINE: Micros = 130 * SECOND;

/// Visits every port of the range before it repeats one.
pub struct Ports {
    first: u16,
    count: u32,
    position: u32,
    stride: u32,
    quarantined: HashMap<u16, Micros>,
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
        Self { first: *range.start(), count, position: random.u32(..count), stride, quarantined: HashMap::new() }
    }

    pub fn next(&mut self, now: Micros) -> Option<u16> {
        (0..self.count).find_map(|_| {
            self.position = (self.position + self.stride) % self.count;
            let port = self.first + self.position as u16;
            self.quarantined.get(&port).is_none_or(|until| *until <= now).then_some(port)
        })
    }

    pub fn quarantine(&mut self, port: u16, now: Micros) {
        self.quarantined.insert(port, now + QUARANTINE);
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
    fn a_quarantined_port_is_passed_over_until_conntrack_has_forgotten_it() {
        let mut ports = Ports::new(1000..=1001, &mut fastrand::Rng::with_seed(1));
        ports.quarantine(1000, 0);
        assert_eq!([ports.next(0), ports.next(0)], [Some(1001); 2]);
        ports.quarantine(1001, 60 * SECOND);
        assert_eq!(ports.next(120 * SECOND), None);
        assert_eq!(ports.next(QUARANTINE), Some(1000));
    }
}
