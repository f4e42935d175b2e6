//! What manifests alone say about how their pods will stop.

mod rule;
mod rules;
mod subject;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::rule::Rule;
use self::subject::{Kind, Object, Subject};
use crate::history::Warning;
use crate::model::Workload;

/// On an object, it lists the rules that are not to warn about that object.
pub const IGNORE_ANNOTATION: &str = "draingauge/ignore";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flaw {
    pub rule: Rule,
    /// An index into the objects that were checked.
    pub object: usize,
    /// A JSON pointer into that object. What it names may be missing, which is then the flaw.
    pub pointer: String,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Default)]
pub struct Review {
    /// In the order of the objects.
    pub flaws: Vec<Flaw>,
    pub workloads: usize,
    /// Workloads that no Service selects, to which most rules do not apply.
    pub unserved: Vec<String>,
}

/// Keys that a template often quotes. Read as missing, they would get their defaults, and warnings that are untrue.
const NUMBERS: [&str; 10] = [
    "replicas",
    "minReplicas",
    "minReplicaCount",
    "minAvailable",
    "maxUnavailable",
    "maxSurge",
    "terminationGracePeriodSeconds",
    "seconds",
    "containerPort",
    "targetPort",
];

fn unquote_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(unquote_numbers),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field.as_str().filter(|_| NUMBERS.contains(&key.as_str())).map(str::parse::<u64>) {
                    Some(Ok(number)) => *field = number.into(),
                    _ => unquote_numbers(field),
                }
            }
        }
        _ => {}
    }
}

pub fn review(values: &[Value]) -> Review {
    let mut values = values.to_vec();
    values.iter_mut().filter_map(|value| value.get_mut("spec")).for_each(unquote_numbers);
    let objects = Object::all(&values);
    let subjects = Subject::all(&objects);
    let unserved = subjects.iter().filter(|subject| subject.services.is_empty());
    Review {
        flaws: flaws(&objects, &subjects, &objects),
        workloads: subjects.len(),
        unserved: unserved.map(|subject| subject.workload.to_string()).collect(),
    }
}

/// The warnings about one workload, and about the Services and budgets that select it.
pub fn warnings_for(values: &[Value], workload: &Workload) -> Vec<Warning> {
    let objects = Object::all(values);
    let mut subjects = Subject::all(&objects);
    subjects.retain(|subject| subject.kind == Kind::Known(workload.kind) && subject.workload.name() == workload.name);
    let selectors: Vec<_> = subjects.iter().flat_map(|it| it.services.iter().chain(&it.budgets)).copied().collect();
    let warning =
        |Flaw { rule, message, fix, .. }| Warning { rule: rule.to_string(), causes: rule.causes(), message, fix };
    flaws(&objects, &subjects, &selectors).into_iter().map(warning).collect()
}

/// A recorded warning as a run reports it. The findings have measured what lint could only guess at.
pub fn beside_findings(warning: &Warning) -> Warning {
    let fix = warning.rule.parse().ok().and_then(Rule::fix_without_guess).unwrap_or(&warning.fix);
    Warning { fix: fix.into(), ..warning.clone() }
}

fn flaws(objects: &[Object], subjects: &[Subject], selectors: &[Object]) -> Vec<Flaw> {
    let mut flaws: Vec<_> = subjects.iter().flat_map(rules::of_workload).collect();
    flaws.extend(selectors.iter().flat_map(|object| rules::of_selector(*object, subjects)));
    flaws.retain(|flaw| !objects[flaw.object].ignores(flaw.rule));
    flaws.sort_by_key(|flaw| (flaw.object, flaw.rule));
    flaws
}
