//! What manifests alone say about how their pods will stop.

mod container;
mod index;
mod object;
mod rule;
mod rules;
mod selection;
mod subject;
#[cfg(test)]
mod tests;

use serde_json::Value;

use self::index::Index;
use self::object::Object;
pub use self::rule::Rule;
use self::selection::Selection;
use self::subject::{Kind, Subject};
use crate::history::Warning;
use crate::model::Workload;
use crate::objects::{pod_spec, text};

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
    /// Objects that have a pod template, and are of a kind that lint does not know.
    pub unread: Vec<String>,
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
    let index = Index::of(&objects);
    let selection = Selection::of(&objects, &index);
    let workloads: Vec<_> = selection.subjects.iter().filter(|subject| subject.kind != Kind::OneOff).collect();
    let unserved = workloads.iter().filter(|subject| subject.services.is_empty());
    let unread = objects.iter().filter(|object| {
        pod_spec(object.value)["containers"].is_array() && !object.is_made() && Subject::new(**object, &index).is_none()
    });
    Review {
        flaws: flaws(&objects, &selection, &workloads, &objects),
        workloads: workloads.len(),
        unserved: unserved.map(|subject| subject.workload.to_string()).collect(),
        unread: unread.map(|object| format!("{object} ({})", text(&object.value["apiVersion"]))).collect(),
    }
}

/// The warnings about one workload, and about the Services and budgets that select it.
pub fn warnings_for(values: &[Value], workload: &Workload) -> Vec<Warning> {
    let objects = Object::all(values);
    let index = Index::of(&objects);
    let selection = Selection::of(&objects, &index);
    let is_it = |it: &&Subject| workload.among(std::slice::from_ref(it.workload.value)).is_some();
    let own: Vec<_> = selection.subjects.iter().filter(is_it).collect();
    let selectors: Vec<_> = own.iter().flat_map(|it| it.services.iter().chain(&it.budgets)).copied().collect();
    let warning =
        |Flaw { rule, message, fix, .. }| Warning { rule: rule.to_string(), causes: rule.causes(), message, fix };
    flaws(&objects, &selection, &own, &selectors).into_iter().map(warning).collect()
}

/// A recorded warning as a run reports it. The findings have measured what lint could only guess at.
pub fn beside_findings(warning: &Warning) -> Warning {
    let fix = warning.rule.parse().ok().and_then(Rule::fix_without_guess).unwrap_or(&warning.fix);
    Warning { fix: fix.into(), ..warning.clone() }
}

fn flaws(objects: &[Object], selection: &Selection, workloads: &[&Subject], selectors: &[Object]) -> Vec<Flaw> {
    let mut flaws: Vec<_> = workloads.iter().flat_map(|subject| rules::of_workload(subject)).collect();
    flaws.extend(selectors.iter().flat_map(|object| rules::of_selector(*object, selection)));
    flaws.retain(|flaw| !objects[flaw.object].ignores(flaw.rule));
    flaws.sort_by_key(|flaw| (flaw.object, flaw.rule));
    flaws
}
