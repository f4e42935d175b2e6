//! Rules about Services.

use crate::lint::object::Object;
use crate::lint::subject::{Kind, Subject};
use crate::lint::{Flaw, Rule};

pub fn selects_stray_pods(service: Object, stray: &Subject) -> Flaw {
    let why = if stray.kind == Kind::OneOff { "run only once" } else { "declare no port" };
    let message = format!(
        "it also selects the pods of {}, which {why} and have no readiness probe, so they get a share of the requests",
        stray.workload
    );
    let fix = format!(
        "give the pods of {} labels that this selector does not match, or select on a label that only the servers have",
        stray.workload
    );
    service.flaw(Rule::SelectsStrayPods, "/spec/selector", &message, &fix)
}

pub fn publishes_unready(service: Object, selected: &[&Subject]) -> Option<Flaw> {
    let publishes = |service: &Object| service.spec()["publishNotReadyAddresses"] == true;
    // The setting exists for this: a headless Service by which peers find each other, beside the one for clients.
    let is_for_peers =
        service.spec()["clusterIP"] == "None" && selected.iter().any(|subject| !subject.services.iter().all(publishes));
    (publishes(&service) && !is_for_peers).then(|| {
        let message =
            "it publishes pods that are not ready, so clients reach them while they start and until they are gone";
        let fix = "remove `publishNotReadyAddresses`; if peers need it, give them a headless Service of their own";
        service.flaw(Rule::PublishesUnready, "/spec/publishNotReadyAddresses", message, fix)
    })
}
