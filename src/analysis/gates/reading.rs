//! What the requests or streams that a gate lets through add up to.

use std::collections::BTreeMap;

use crate::analysis::Latencies;
use crate::analysis::latency::{self, FINE};
use crate::analysis::outage::Outages;
use crate::analysis::words::{counted, latency as length, number};
use crate::history::TrafficId;
use crate::model::{Gate, Limit, Measure, Micros};

pub struct Reading {
    records: u64,
    hits: u64,
    lengths: Latencies,
    /// Exact, as the histogram's is not.
    longest: Micros,
    /// Each traffic by itself: one that works must not hide the outage of another.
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

    /// Whether a gate on a count would break if this many more of its records were hits.
    pub fn breaks_with(&self, gate: &Gate, more: u64) -> bool {
        !holds(gate, (self.hits + more) as i64, self.records)
    }

    pub fn decide(&self, gate: &Gate, in_scope: u64) -> (Option<bool>, String) {
        let noun =
            if matches!(gate.measure, Measure::StreamsCut | Measure::ReconnectGap) { "stream" } else { "request" };
        // That no request was sent to a pod that had gone is a count of nought, and a good one.
        let is_nought = in_scope > 0 && matches!(gate.limit, Limit::Count(_));
        if self.records == 0 && !is_nought {
            let what = if gate.measure == Measure::ReconnectGap { "had to reconnect" } else { "matched it" };
            return (None, format!("no {noun} {what}"));
        }
        let records = counted(self.records, noun);
        let timed = |value, text| (Some(holds(gate, value, 1)), text);
        match gate.measure {
            Measure::Percentile(percentile) => {
                let value = (self.lengths.value_at_percentile(percentile) as Micros).min(self.longest);
                timed(value, format!("{} over {records}", length(value)))
            }
            Measure::ReconnectGap if self.is_open_ended => {
                let (so_far, for_ever) = (holds(gate, self.longest, 1), holds(gate, Micros::MAX, 1));
                let text = format!("a stream had not reconnected when the run ended; {} so far", length(self.longest));
                ((so_far == for_ever).then_some(so_far), text)
            }
            Measure::Max | Measure::ReconnectGap => {
                timed(self.longest, format!("{} at most over {records}", length(self.longest)))
            }
            Measure::Outage => match self.outages.values().map(Outages::longest).max().unwrap_or(0) {
                0 => timed(0, format!("no outage in {records}")),
                value => timed(value, format!("every request of a traffic failed for {}", length(value))),
            },
            measure => {
                let verb = match measure {
                    Measure::StreamsCut => "cut",
                    Measure::Stalls => "stalled",
                    _ => "failed",
                };
                let mut text = format!("{} of {records} {verb}", number(self.hits));
                if matches!(gate.limit, Limit::Percent(_)) {
                    text += &format!(" ({:.3}%)", self.hits as f64 * 100.0 / self.records as f64);
                }
                (Some(holds(gate, self.hits as i64, self.records)), text)
            }
        }
    }
}
