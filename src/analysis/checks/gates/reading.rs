//! What the requests or streams that a gate lets through add up to.

use std::collections::BTreeMap;

use super::result::Observed;
use crate::analysis::checks::outage::Outages;
use crate::analysis::support::latency::{self, FINE, Latencies};
use crate::history::TrafficId;
use crate::model::{Gate, Limit, Measure, Micros};

#[derive(Clone)]
pub struct Reading {
    pub records: u64,
    hits: u64,
    lengths: Latencies,
    /// Exact, as the histogram's is not.
    longest: Micros,
    /// Each traffic group by itself: one that works must not hide the outage of another.
    outages: BTreeMap<TrafficId, Outages>,
    /// Whether some length had not ended when the run did.
    pub is_open_ended: bool,
}

impl Default for Reading {
    fn default() -> Self {
        let lengths = latency::empty(FINE);
        Self { records: 0, hits: 0, lengths, longest: 0, outages: BTreeMap::new(), is_open_ended: false }
    }
}

/// Compares a count out of a total, or a time, with the gate's limit.
pub fn holds(gate: &Gate, value: i64, total: u64) -> bool {
    match gate.limit {
        Limit::Count(limit) => gate.comparison.holds(value as f64, limit as f64),
        Limit::Percent(limit) => gate.comparison.holds(value as f64 * 100.0 / total as f64, limit),
        Limit::Time(limit) => gate.comparison.holds(value as f64, limit as f64),
    }
}

impl Reading {
    pub fn count(&mut self, is_hit: bool) {
        self.records += 1;
        self.hits += u64::from(is_hit);
    }

    pub fn length(&mut self, length: Micros) {
        self.records += 1;
        self.longest = self.longest.max(length);
        latency::record(&mut self.lengths, length);
    }

    pub fn outcome(&mut self, traffic: TrafficId, scheduled: Micros, failed: bool) {
        self.records += 1;
        self.outages.entry(traffic).or_default().note(scheduled, failed);
    }

    pub fn with(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.records += other.records;
        sum.hits += other.hits;
        sum.lengths += &other.lengths;
        sum.longest = sum.longest.max(other.longest);
        sum.is_open_ended |= other.is_open_ended;
        for (traffic, outages) in &other.outages {
            sum.outages.entry(*traffic).or_default().add(outages);
        }
        sum
    }

    /// Whether a gate on a count would break if this many more of its records were hits.
    pub fn breaks_with(&self, gate: &Gate, more: u64) -> bool {
        !holds(gate, (self.hits + more) as i64, self.records)
    }

    pub fn decide(&self, gate: &Gate, in_scope: u64) -> (Option<bool>, Observed) {
        let of = self.records;
        let timed = |length| (Some(holds(gate, length, 1)), Observed::Length { length, of });
        // That no request was sent to a pod that had gone is a count of nought, and a good one.
        let is_nought = in_scope > 0 && matches!(gate.limit, Limit::Count(_));
        match (gate.limit, gate.measure) {
            _ if of == 0 && !is_nought => (None, Observed::NothingMatched),
            (Limit::Count(_) | Limit::Percent(_), _) => {
                (Some(holds(gate, self.hits as i64, of)), Observed::Count { hits: self.hits, of })
            }
            (_, Measure::Percentile(percentile)) => {
                timed((self.lengths.value_at_percentile(percentile) as Micros).min(self.longest))
            }
            (_, Measure::Outage) => timed(self.outages.values().map(Outages::longest).max().unwrap_or(0)),
            _ if self.is_open_ended => {
                let (so_far, for_ever) = (holds(gate, self.longest, 1), holds(gate, Micros::MAX, 1));
                ((so_far == for_ever).then_some(so_far), Observed::StillDown { so_far: self.longest })
            }
            (Limit::Time(_), _) => timed(self.longest),
        }
    }
}
