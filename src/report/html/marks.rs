//! Thins any number of happenings to a bounded number of marks, and drops none: neighbours merge.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::model::Micros;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mark<T> {
    pub count: u64,
    pub first: Micros,
    pub last: Micros,
    /// The one that lasted longest.
    pub example: T,
    length: Micros,
}

/// Only happenings of one kind `K` merge.
pub struct Marks<K, T> {
    marks: BTreeMap<(K, Micros), Mark<T>>,
    /// A mark covers 2 to this power microseconds.
    coarseness: u32,
    limit: usize,
}

impl<K: Ord, T> Marks<K, T> {
    pub fn new(limit: usize) -> Self {
        Self { marks: BTreeMap::new(), coarseness: 0, limit }
    }

    pub fn add(&mut self, kind: K, at: Micros, length: Micros, example: T) {
        self.merge((kind, at >> self.coarseness), Mark { count: 1, first: at, last: at, example, length });
        while self.marks.len() > self.limit && self.coarsen() {}
    }

    /// Doubles the time that a mark covers. False once it covers all time.
    pub fn coarsen(&mut self) -> bool {
        if self.coarseness == Micros::BITS - 1 {
            return false;
        }
        self.coarseness += 1;
        for ((kind, slot), mark) in std::mem::take(&mut self.marks) {
            self.merge((kind, slot >> 1), mark);
        }
        true
    }

    fn merge(&mut self, key: (K, Micros), mark: Mark<T>) {
        match self.marks.entry(key) {
            Entry::Vacant(place) => drop(place.insert(mark)),
            Entry::Occupied(place) => {
                let held = place.into_mut();
                held.count += mark.count;
                held.first = held.first.min(mark.first);
                held.last = held.last.max(mark.last);
                if mark.length > held.length {
                    (held.length, held.example) = (mark.length, mark.example);
                }
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mark<T>> {
        self.marks.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_merges_and_leaves_a_lone_happening_and_the_longest_in_place() {
        let mut marks = Marks::new(100);
        marks.add("a", 9_000_000, 1, "lone");
        for at in 0..100_000 {
            let is_longest = at == 31_337;
            marks.add("a", at, if is_longest { 9 } else { 1 }, if is_longest { "longest" } else { "one of many" });
        }
        marks.add("b", 50_000, 1, "of another kind");
        let count_of = |example| marks.iter().find(|mark| mark.example == example).map(|mark| mark.count);
        assert!(marks.iter().count() <= 100);
        assert_eq!(marks.iter().map(|mark| mark.count).sum::<u64>(), 100_002);
        assert_eq!([count_of("lone"), count_of("of another kind")], [Some(1), Some(1)]);
        assert!(count_of("longest").is_some());
    }

    #[test]
    fn more_kinds_than_the_limit_each_keep_a_mark() {
        let mut marks = Marks::new(3);
        (0..10).for_each(|kind| marks.add(kind, kind, 0, ()));
        assert_eq!(marks.iter().count(), 10);
    }
}
