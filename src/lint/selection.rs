//! Which pods each Service and budget selects.

use std::collections::BTreeSet;

use serde_json::Value;

use super::index::{Index, Nearby};
use super::object::Object;
use super::subject::{Kind, Subject};
use crate::objects::{declared_port, items, selects, service_selects, target_port, text};

/// A label's key and value. Every pod has `None`.
type Label<'a> = Option<(&'a str, &'a str)>;

pub struct Selection<'a> {
    pub subjects: Vec<Subject<'a>>,
    /// For each object, positions in `subjects`: the workloads that it is meant to select.
    selected: Vec<Vec<usize>>,
    /// Likewise, those that a Service selects by mistake.
    strays: Vec<Vec<usize>>,
}

impl<'a> Selection<'a> {
    pub fn of(objects: &[Object<'a>], index: &'a Index<'a>) -> Self {
        let mut subjects: Vec<_> = objects.iter().filter_map(|object| Subject::new(*object, index)).collect();
        let mut by_label = Nearby::new();
        for (at, subject) in subjects.iter().enumerate() {
            for label in labels(subject.labels).chain([None]) {
                by_label.insert(subject.workload.namespace(), label, at);
            }
        }
        let (mut selected, mut strays) = (Vec::new(), Vec::new());
        for &object in objects {
            let matched = matched(object, &subjects, &by_label);
            let is_service = object.kind() == "Service";
            let servers: Vec<_> =
                matched.iter().map(|at| &subjects[*at]).filter(|it| it.kind != Kind::OneOff).collect();
            let has_clear_server = servers.iter().any(|it| declares_port_of(it, object));
            let is_stray = |subject: &Subject| match subject.kind {
                Kind::OneOff => !servers.is_empty(),
                _ => has_clear_server && subject.containers.iter().all(|it| items(&it.value["ports"]).is_empty()),
            };
            let (stray, mut meant): (Vec<_>, Vec<_>) = matched
                .into_iter()
                .partition(|at| is_service && is_stray(&subjects[*at]) && gets_requests(&subjects[*at], object));
            meant.retain(|at| subjects[*at].kind != Kind::OneOff);
            for &at in &meant {
                let subject = &mut subjects[at];
                if is_service { subject.services.push(object) } else { subject.budgets.push(object) }
            }
            selected.push(meant);
            strays.push(stray);
        }
        Self { subjects, selected, strays }
    }

    pub fn selected_by(&self, object: Object) -> Vec<&Subject<'a>> {
        self.selected[object.index].iter().map(|at| &self.subjects[*at]).collect()
    }

    pub fn strays_of(&self, service: Object) -> Vec<&Subject<'a>> {
        self.strays[service.index].iter().map(|at| &self.subjects[*at]).collect()
    }
}

fn labels(map: &Value) -> impl Iterator<Item = Label<'_>> {
    map.as_object().into_iter().flatten().map(|(key, value)| Some((key.as_str(), text(value))))
}

/// Only the pods that meet the selector's rarest demand are tried against the whole of it.
fn matched<'a>(object: Object<'a>, subjects: &[Subject], by_label: &Nearby<'a, Label<'a>, usize>) -> Vec<usize> {
    let selector = &object.spec()["selector"];
    let (equal, holds): (_, fn(&Value, &Value) -> bool) = match object.kind() {
        "Service" if labels(selector).next().is_some() => (selector, service_selects),
        "PodDisruptionBudget" => (&selector["matchLabels"], selects),
        _ => return Vec::new(),
    };
    let choices = items(&selector["matchExpressions"]).iter().filter(|it| it["operator"] == "In");
    let choices =
        choices.map(|it| items(&it["values"]).iter().map(|value| Some((text(&it["key"]), text(value)))).collect());
    let demands = labels(equal).chain([None]).map(|label| vec![label]).chain(choices);
    let lists = demands.map(|any| Vec::from_iter(any.into_iter().flat_map(|it| by_label.get(object.namespace(), it))));
    let rarest = lists.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>()).unwrap_or_default();
    let candidates: BTreeSet<_> = rarest.into_iter().flatten().copied().collect();
    candidates.into_iter().filter(|at| holds(selector, subjects[*at].labels)).collect()
}

fn declares_port_of(subject: &Subject, service: Object) -> bool {
    let declares = |port| subject.containers.iter().any(|it| declared_port(it.value, target_port(port)).is_some());
    items(&service.spec()["ports"]).iter().any(declares)
}

/// With no probe a pod is ready at once. A port that is named leads only to the pods that declare it.
fn gets_requests(subject: &Subject, service: Object) -> bool {
    let has_number = items(&service.spec()["ports"]).iter().any(|port| target_port(port).is_number());
    !subject.containers.iter().any(|it| it.is_probed()) && (has_number || declares_port_of(subject, service))
}
