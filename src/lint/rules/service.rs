//! The rule about Services.

use crate::lint::subject::{Object, Subject};
use crate::lint::{Flaw, Rule};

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
