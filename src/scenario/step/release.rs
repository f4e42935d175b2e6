//! The steps of a team's own deploy: `upgrade`, `rollback` and `await`.

use serde_json::{Value, json};

use super::Step;
use super::action::{Action, TIMEOUT};
use crate::scenario::fields::{Fields, flag, text};
use crate::scenario::files::Files;
use crate::scenario::keys::Shape::{self, Flag};
use crate::scenario::keys::{Section, public};
use crate::scenario::store::Store;
use crate::scenario::target::helm::{self, CHART, Release, VERSION};
use crate::scenario::target::values::{SET, VALUES, Values};
use crate::scenario::yaml::Read;

pub static UPGRADE: Section = Section {
    name: "`upgrade`",
    keys: &[
        CHART,
        VERSION,
        VALUES,
        SET,
        public("rollback", Flag, "false leaves out the rollback that follows when no later step stops the new pods."),
        TIMEOUT,
    ],
};

pub static ROLLBACK: Section = Section { name: "`rollback`", keys: &[TIMEOUT] };

pub static AWAIT: Section = Section {
    name: "`await`",
    keys: &[public("timeout", Shape::Duration, "How long to wait for the first pod to be stopped. Default: 10m.")],
};

/// What differs from the target's release.
#[derive(Debug, Clone, PartialEq)]
pub struct Upgrade {
    chart: Option<String>,
    version: Option<String>,
    pub values: Values,
    rollback: bool,
}

impl Upgrade {
    pub(super) fn read(fields: Fields, files: &Files) -> Read<Self> {
        Ok(Self {
            chart: fields.read("chart", |node| helm::chart(node, files))?,
            version: fields.read("version", text)?,
            values: Values::read(fields, files)?,
            rollback: fields.read("rollback", flag)?.unwrap_or(true),
        })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let chart = self.chart.as_ref().map(|chart| store.path(chart));
        let mut section = json!({"chart": chart, "version": self.version, "rollback": self.rollback});
        self.values.write(&mut section, store);
        section
    }

    pub fn of(&self, installed: &Release) -> Release {
        Release {
            name: installed.name.clone(),
            chart: self.chart.clone().unwrap_or_else(|| installed.chart.clone()),
            version: self.version.clone().or(installed.version.clone().filter(|_| self.chart.is_none())),
            values: installed.values.then(&self.values),
        }
    }
}

/// An upgrade stops the old release's pods. Unless a later step stops the new one's, a rollback is added that does.
pub fn both_ways(mut steps: Vec<Step>) -> Vec<Step> {
    let last = steps.iter().rev().find(|step| step.action.facts().kind().stops_pods());
    if last.is_some_and(|step| matches!(step.action, Action::Upgrade(Upgrade { rollback: true, .. }))) {
        steps.push(Step { action: Action::Rollback, timeout: None });
    }
    steps
}
