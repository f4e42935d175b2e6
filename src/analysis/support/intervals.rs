//! Stretches of time, kept so that a question about one time is quick.

use crate::model::Micros;

/// In order, and none touches another.
#[derive(Debug, Clone, Default)]
pub struct Intervals(Vec<(Micros, Micros)>);

impl FromIterator<(Micros, Micros)> for Intervals {
    fn from_iter<I: IntoIterator<Item = (Micros, Micros)>>(stretches: I) -> Self {
        let mut stretches: Vec<_> = stretches.into_iter().filter(|(from, to)| from <= to).collect();
        stretches.sort_unstable();
        let mut merged: Vec<(Micros, Micros)> = Vec::new();
        for (from, to) in stretches {
            match merged.last_mut() {
                Some(last) if from <= last.1 => last.1 = last.1.max(to),
                _ => merged.push((from, to)),
            }
        }
        Self(merged)
    }
}

impl Intervals {
    /// The first stretch that shares a time with this one.
    pub fn meeting(&self, from: Micros, to: Micros) -> Option<(Micros, Micros)> {
        self.0.get(self.0.partition_point(|stretch| stretch.1 < from)).copied().filter(|stretch| stretch.0 <= to)
    }

    /// The last stretch that begins by this time, and the first that begins after it.
    pub fn around(&self, at: Micros) -> [Option<(Micros, Micros)>; 2] {
        let (before, after) = self.0.split_at(self.0.partition_point(|stretch| stretch.0 <= at));
        [before.last().copied(), after.first().copied()]
    }

    pub fn meets(&self, from: Micros, to: Micros) -> bool {
        self.meeting(from, to).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Micros, Micros)> {
        self.0.iter().copied()
    }
}

/// Things by their time.
#[derive(Debug, Clone)]
pub struct Dated<T>(Vec<(Micros, T)>);

impl<T> Default for Dated<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<(Micros, T)> for Dated<T> {
    fn from_iter<I: IntoIterator<Item = (Micros, T)>>(things: I) -> Self {
        let mut things: Vec<_> = things.into_iter().collect();
        things.sort_by_key(|thing| thing.0);
        Self(things)
    }
}

impl<T> Dated<T> {
    /// Both ends are included.
    pub fn between(&self, from: Micros, to: Micros) -> &[(Micros, T)] {
        let rest = &self.0[self.0.partition_point(|thing| thing.0 < from)..];
        &rest[..rest.partition_point(|thing| thing.0 <= to)]
    }

    /// The last at or before a time, or failing that the first of all.
    pub fn current(&self, at: Micros) -> Option<&T> {
        self.0.get(self.0.partition_point(|thing| thing.0 <= at).saturating_sub(1)).map(|thing| &thing.1)
    }

    pub fn nearest(&self, at: Micros) -> Option<&(Micros, T)> {
        let next = self.0.partition_point(|thing| thing.0 < at);
        self.0[next.saturating_sub(1)..].iter().take(2).min_by_key(|thing| thing.0.abs_diff(at))
    }
}

/// Keeps the latest of the times seen.
pub fn raise(latest: &mut Option<Micros>, time: Micros) {
    *latest = (*latest).max(Some(time));
}

/// Keeps the earliest of the times seen.
pub fn lower(earliest: &mut Option<Micros>, time: Micros) {
    *earliest = Some(earliest.map_or(time, |known| known.min(time)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_that_overlap_merge_and_are_found_from_either_end() {
        let intervals: Intervals = [(30, 40), (10, 20), (12, 15), (18, 22)].into_iter().collect();
        assert_eq!(intervals.meeting(22, 29), Some((10, 22)));
        assert_eq!(intervals.meeting(23, 30), Some((30, 40)));
        assert_eq!(intervals.meeting(23, 29), None);
    }

    #[test]
    fn a_thing_is_current_from_its_time_until_the_next() {
        let dated: Dated<char> = [(20, 'b'), (10, 'a')].into_iter().collect();
        assert_eq!([5, 19, 20].map(|at| dated.current(at).copied()), ['a', 'a', 'b'].map(Some));
        assert_eq!([5, 14, 16, 99].map(|at| dated.nearest(at).unwrap().1), ['a', 'a', 'b', 'b']);
    }
}
