//! Chooses a hook and a grace period by measurement.

mod outcome;
mod patch;
mod search;
mod setting;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use self::outcome::{Outcome, Trial};
use self::search::{Purpose, Search};
use super::settings::{self, Current};
use super::trials::{RUNS, Trials};
use super::{json, write};
use crate::advice::{UNMEASURED_LAG, sleep_for};
use crate::driver::Options;
use crate::error::{Error, Result};
use crate::model::{Gate, KUBE_PROXY_SYNC, Limit, Measure, Micros, RoutingLag, SECOND, micros};
use crate::scenario::{Scenario, Target};
use crate::stage::kubernetes::Access;

pub const PAGE_FILE: &str = "tune.html";
const JSON_FILE: &str = "tune.json";
const MARKDOWN_FILE: &str = "tune.md";
const PATCH_FILE: &str = "patch.yaml";

pub struct Tuner {
    scenario: Scenario,
    current: Current,
    search: Search,
}

impl Tuner {
    pub async fn new(scenario: Scenario, verifying_runs: usize, access: &Access) -> Result<Self> {
        settings::check_grace_applies(&scenario)?;
        let current = Current::of(&scenario, access).await?;
        let (known_lag, likely_lag) = match &scenario.target {
            Target::Local(local) => (micros(local.routing_lag), micros(local.routing_lag)),
            Target::Cluster(_) | Target::None => {
                let added = scenario.added_lag().map_or(0, RoutingLag::length);
                let is_proxied = scenario.traffic.iter().any(|traffic| traffic.route.is_proxied());
                (added.max(if is_proxied { UNMEASURED_LAG } else { KUBE_PROXY_SYNC }), added.max(UNMEASURED_LAG))
            }
        };
        let first_sleep = if current.has_port { sleep_for(likely_lag) } else { 0 };
        let mut search = Search::new(&current.hook, current.grace, known_lag, first_sleep, verifying_runs);
        search.wanted_left = scenario.gates.iter().filter_map(wanted_left).max();
        Ok(Self { scenario, current, search })
    }

    pub fn next_trial(&self) -> Scenario {
        let setting = &self.search.setting;
        let mut scenario = settings::with(&self.scenario, Some(&setting.hook()), Some(setting.grace));
        if self.search.purpose == Purpose::Measure {
            // The generous setting would break these by itself.
            let is_on_time = |gate: &Gate| matches!(gate.measure, Measure::TerminationTime | Measure::GraceLeft);
            scenario.gates.retain(|gate| !is_on_time(gate));
            if scenario.gates.is_empty() {
                scenario.gates = Gate::defaults();
            }
        }
        scenario
    }

    pub async fn run(mut self, options: Options) -> Result<(PathBuf, Outcome)> {
        let mut trials = Trials::open(&self.scenario, "tune", options)?;
        let folder = trials.folder.clone();
        if trials.is_used(&[PAGE_FILE, JSON_FILE, MARKDOWN_FILE, PATCH_FILE]) {
            return Err(Error::Input(format!(
                "{} holds earlier trials or a {PATCH_FILE}. Name a new folder with --out",
                folder.display()
            )));
        }
        let mut done: Vec<Trial> = Vec::new();
        let end = loop {
            let (purpose, setting, number) = (self.search.purpose, self.search.setting.clone(), done.len() + 1);
            let place = format!("{RUNS}/{number}-{purpose}");
            let label = format!(
                "Trial {number}, to {purpose}: preStop {}, grace period {}s",
                setting.hook_name(),
                setting.grace / SECOND
            );
            let run = trials.run(&self.next_trial(), &place, &label, self.search.trials_left()).await?;
            let end = self.search.take(&run);
            done.push(Trial { purpose, setting, place, run });
            if let Some(end) = end {
                break end;
            }
        };
        let outcome = Outcome::of(&self, &end, &done, patch::of(&self, &trials.stage, &folder.join(PATCH_FILE)));
        if let Some(patch) = outcome.patch() {
            write(&folder, PATCH_FILE, patch.into())?;
        }
        let document = outcome.document();
        write(&folder, JSON_FILE, json(&outcome))?;
        write(&folder, MARKDOWN_FILE, document.markdown())?;
        write(&folder, PAGE_FILE, document.html())?;
        Ok((folder, outcome))
    }
}

/// Only for a gate that a longer grace period makes hold.
fn wanted_left(gate: &Gate) -> Option<Micros> {
    match (gate.measure, gate.limit) {
        (Measure::GraceLeft, Limit::Time(left)) if gate.comparison.holds(f64::INFINITY, left as f64) => Some(left),
        _ => None,
    }
}
