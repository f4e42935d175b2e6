//! The `work` of a traffic group: each of its requests is a job, which is followed until it is done.

mod finder;
mod witness;

use std::time::Duration;

pub use finder::Finder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use witness::{Channel, Witness};

use self::witness::{ASKED, WITNESS};
use super::{Load, Route, Source, Traffic, Variable, Vars};
use crate::model::{JOBS_IN_A_RUN, JobId, Milestone};
use crate::scenario::fields::{Fields, positive_duration};
use crate::scenario::files::Files;
use crate::scenario::keys::Shape::{self, Map};
use crate::scenario::keys::{Section, public};
use crate::scenario::store::{Store, present};
use crate::scenario::target::Target;
use crate::scenario::units::format_duration;
use crate::scenario::yaml::{Node, Read};

/// The variable that holds a job's id.
const ID: &str = "id";
const DEFAULT_WITHIN: Duration = Duration::from_secs(30);
/// Jobs are real writes, so there are fewer of them than of requests.
pub const DEFAULT_RATE: f64 = 5.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub started: Option<Witness>,
    pub done: Witness,
    pub queued: Option<Witness>,
    pub within: Duration,
}

pub static WORK: Section = Section {
    name: "`work`",
    keys: &[
        public("done", Map(&WITNESS), "What tells that a job is done."),
        public("started", Map(&WITNESS), "What tells that a job has begun. A log ties it to its pod."),
        public("queued", Map(&ASKED), "What names the jobs that still wait. Default: the broker, if it is sent to."),
        public(
            "within",
            Shape::Duration,
            "How long to wait, after the last step, for what was accepted. Default: 30s.",
        ),
    ],
};

/// The variables that the requests of a traffic group with these keys may use.
pub fn variables(fields: Fields, vars: &Vars) -> Read<Vars> {
    let mut vars = vars.clone();
    if fields.get("work").is_some() {
        if vars.0.iter().any(|variable| variable.name == ID) {
            return Err(fields.mistake("work", "`{{id}}` is the job's own id here; rename the variable `id` of `vars`"));
        }
        vars.0.push(Variable { name: ID.into(), source: Source::Sequence(None) });
    }
    Ok(vars)
}

impl Work {
    /// `group` is all else of its traffic group.
    pub(super) fn read(node: &Node, group: &Traffic, target: &Target, vars: &Vars, files: &Files) -> Read<Self> {
        let fields = Fields::of(node, &WORK)?;
        if let Load::Streams(_) = group.load {
            return Err(node.mistake("jobs are sent at a `rate`; give one in place of `streams`"));
        }
        if group.id_position().is_none() {
            return Err(node.mistake(
                "nothing that is sent holds `{{id}}`, so no job could be followed; add it, as `body: {id: \"{{id}}\"}`",
            ));
        }
        let witness = |node, section| Witness::read(Fields::of(node, section)?, group, target, vars, files);
        let work = Self {
            done: witness(fields.require("done", "`done: {log: \"done {{id}}\"}`")?, &WITNESS)?,
            started: fields.read("started", |node| witness(node, &WITNESS))?,
            queued: fields.read("queued", |node| witness(node, &ASKED))?,
            within: fields.read("within", positive_duration)?.unwrap_or(DEFAULT_WITHIN),
        };
        if work.started.as_ref() == Some(&work.done) {
            return Err(fields.mistake("started", "this is the same as `done`, so a job would be done once it began"));
        }
        Ok(work)
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self { started, done, queued, within } = self;
        present(json!({
            "started": started.as_ref().map(|witness| witness.write(store)),
            "done": done.write(store),
            "queued": queued.as_ref().map(|witness| witness.write(store)),
            "within": format_duration(*within),
        }))
    }
}

impl Traffic {
    /// Where its variables have the job's id.
    pub fn id_position(&self) -> Option<usize> {
        self.vars.0.iter().position(|variable| variable.name == ID)
    }

    pub fn witnesses(&self) -> impl Iterator<Item = (Milestone, &Witness)> {
        let all = self.work.iter().flat_map(|Work { started, done, queued, .. }| {
            [
                (Milestone::Started, started.as_ref()),
                (Milestone::Done, Some(done)),
                (Milestone::Queued, queued.as_ref()),
            ]
        });
        all.filter_map(|(milestone, witness)| Some((milestone, witness?)))
    }

    /// Finds this run's ids in the text of a pattern.
    pub fn finder(&self, pattern: &str) -> Finder {
        let first = self.id_position().and_then(|at| match self.vars.0[at].source {
            Source::Sequence(first) => first,
            Source::Uuid | Source::Random(_) | Source::Csv(_) | Source::Login(_) => None,
        });
        Finder::new(pattern, first.unwrap_or_default().unsigned_abs())
    }

    /// The host that its jobs go to, unless that is the target.
    pub fn job_host(&self) -> Option<&str> {
        match &self.route {
            Route::Url { host, .. } | Route::Broker { host, .. } if self.work.is_some() => Some(host),
            _ => None,
        }
    }

    /// Whether it needs the target to listen. Jobs can reach a worker by way of another server.
    pub fn needs_port(&self) -> bool {
        self.job_host().is_none()
    }
}

/// Gives the jobs of a run ids that an earlier run's leftovers are most unlikely to have.
pub fn number_jobs(traffic: &mut [Traffic]) {
    let first: JobId = fastrand::u64(100_000..1_000_000) * JOBS_IN_A_RUN;
    for group in traffic.iter_mut().filter(|group| group.work.is_some()) {
        if let Some(at) = group.id_position() {
            group.vars.0[at].source = Source::Sequence(Some(first.cast_signed()));
        }
    }
}
