//! Which requests of an even schedule have yet to end. A request is recorded only when it ends, so one that hangs is
//! a hole among the records.

use std::collections::BTreeMap;

use crate::model::{Micros, SECOND};

#[derive(Debug, Clone)]
pub struct Backlog {
    period: Micros,
    /// The first and the last scheduled time of each run of requests that have all ended.
    ended: BTreeMap<Micros, Micros>,
}

impl Backlog {
    pub fn new(rate: f64) -> Self {
        Self { period: (SECOND as f64 / rate).ceil() as Micros, ended: BTreeMap::new() }
    }

    pub fn period(&self) -> Micros {
        self.period
    }

    fn are_neighbours(&self, earlier: Micros, later: Micros) -> bool {
        later - earlier <= self.period * 3 / 2
    }

    pub fn end(&mut self, scheduled: Micros) {
        let before = self.ended.range(..=scheduled).next_back().filter(|(_, to)| self.are_neighbours(**to, scheduled));
        let (from, mut to) = before.map_or((scheduled, scheduled), |(from, to)| (*from, scheduled.max(*to)));
        if let Some((&next, &its_end)) = self.ended.range(scheduled + 1..).next()
            && self.are_neighbours(scheduled, next)
        {
            self.ended.remove(&next);
            to = its_end;
        }
        self.ended.insert(from, to);
    }

    /// When the last request was due, of those due from `started` to `until` that have not ended.
    pub fn last_open(&self, started: Micros, until: Micros) -> Option<Micros> {
        let due = match self.ended.range(..=until).next_back() {
            Some((from, to)) if until < to + self.period => from - self.period,
            _ => until,
        };
        (due >= started).then_some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_hangs_is_open_until_it_ends_whatever_ends_around_it() {
        let mut backlog = Backlog::new(10.0);
        let tenth = |number: Micros| SECOND + number * SECOND / 10;
        [0, 1, 4, 3, 5].into_iter().for_each(|number| backlog.end(tenth(number)));
        assert_eq!(backlog.last_open(SECOND, tenth(1)), None);
        assert_eq!(backlog.last_open(SECOND, tenth(5)), Some(tenth(2)));
        backlog.end(tenth(2));
        assert_eq!((backlog.last_open(SECOND, tenth(5)), backlog.ended.len()), (None, 1));
        assert_eq!(backlog.last_open(SECOND, tenth(9)), Some(tenth(9)));
    }

    #[test]
    fn nothing_is_open_before_the_schedule_begins() {
        assert_eq!([0, 2 * SECOND].map(|at| Backlog::new(10.0).last_open(SECOND, at)), [None, Some(2 * SECOND)]);
    }
}
