//! The CSV files. Their times are milliseconds, to the microsecond, and a cell is empty where nothing is known.

pub mod requests;
pub mod streams;
mod stripes;
mod table;
pub mod terminations;
pub mod work;

pub use table::Table;

use crate::analysis::{Analysis, PodId};
use crate::history::TrafficId;
use crate::report::escape::cell;

/// Names as cells, escaped once for all the rows.
pub struct Names {
    traffic: Vec<String>,
    pods: Vec<[String; 2]>,
}

impl Names {
    pub fn of(analysis: &Analysis) -> Self {
        Self {
            traffic: analysis.run.traffic.iter().map(|traffic| cell(&traffic.name)).collect(),
            pods: analysis.pods.iter().map(|pod| [cell(&pod.name), cell(&pod.uid)]).collect(),
        }
    }

    fn traffic(&self, traffic: TrafficId) -> &str {
        self.traffic.get(usize::from(traffic)).map_or("", String::as_str)
    }

    fn pod(&self, pod: Option<PodId>) -> &str {
        pod.map_or("", |pod| &self.pods[pod][0])
    }

    fn uid(&self, pod: Option<PodId>) -> &str {
        pod.map_or("", |pod| &self.pods[pod][1])
    }
}

/// People and gates count steps from 1.
fn step_number(step: Option<usize>) -> Option<u64> {
    step.map(|step| step as u64 + 1)
}
