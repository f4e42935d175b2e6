//! The longest stretch of a schedule in which every request failed.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::{MILLISECOND, Micros};

const PAGE: usize = 1024;
const SUCCEEDED: u8 = 1;
const FAILED: u8 = 2;

/// One traffic group's outcomes by the millisecond, since its records come in the order in which they ended.
#[derive(Debug, Clone, Default)]
pub struct Outages {
    pages: HashMap<i64, Box<[u8; PAGE]>>,
}

impl Outages {
    pub fn note(&mut self, scheduled: Micros, failed: bool) {
        let tick = scheduled.div_euclid(MILLISECOND);
        let page = self.pages.entry(tick.div_euclid(PAGE as i64)).or_insert_with(|| Box::new([0; PAGE]));
        page[tick.rem_euclid(PAGE as i64) as usize] |= if failed { FAILED } else { SUCCEEDED };
    }

    pub fn add(&mut self, other: &Self) {
        for (number, ticks) in &other.pages {
            let page = self.pages.entry(*number).or_insert_with(|| Box::new([0; PAGE]));
            page.iter_mut().zip(ticks.iter()).for_each(|(tick, more)| *tick |= more);
        }
    }

    /// From the first of a run of failures to the next success, or to the last failure if none came.
    pub fn longest(&self) -> Micros {
        let (mut longest, mut since) = (0, None);
        for (page, ticks) in BTreeMap::from_iter(&self.pages) {
            for (offset, outcomes) in ticks.iter().enumerate().filter(|(_, outcomes)| **outcomes != 0) {
                let tick = page * PAGE as i64 + offset as i64;
                if outcomes & SUCCEEDED == 0 {
                    longest = longest.max(tick + 1 - *since.get_or_insert(tick));
                } else if let Some(since) = since.take() {
                    longest = longest.max(tick - since);
                }
            }
        }
        longest * MILLISECOND
    }
}
