//! What is worth knowing of the routes that the traffic took.

use crate::analysis::inference::Timeline;
use crate::history::{Lead, StageFacts, TrafficId};
use crate::model::{Coverage, Micros, RouteKind};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RouteRemark {
    /// No pod of these traffic groups is known. `is_claimed` if the route of any rests on the scenario's word.
    ByElimination {
        traffic: Vec<TrafficId>,
        coverage: Vec<Coverage>,
        is_claimed: bool,
    },
    StillFailing {
        traffic: TrafficId,
        waited: Micros,
    },
    /// These traffic groups chose their pods themselves.
    RoutingBypassed(Vec<TrafficId>),
    Through {
        object: String,
        entrance: String,
    },
    Unused {
        object: String,
    },
    Encrypted,
    ObserverLost {
        reason: String,
    },
}

pub fn remarks(timeline: &Timeline) -> Vec<RouteRemark> {
    let (facts, proxy) = (&timeline.facts, &timeline.facts.proxy);
    let still_failing = |(&traffic, &waited)| RouteRemark::StillFailing { traffic, waited };
    let mut remarks: Vec<_> = proxy.still_failing.iter().map(still_failing).collect();

    let traffic: Vec<_> = timeline.eliminated.iter().filter(|(_, it)| it.is_ok()).map(|(id, _)| *id).collect();
    let is_claimed = traffic.iter().any(|id| proxy.leads.get(id) == Some(&Lead::Claimed));
    let coverage = timeline.eliminated_coverage().collect();
    remarks.extend((!traffic.is_empty()).then_some(RouteRemark::ByElimination { traffic, coverage, is_claimed }));

    let direct = (0..).zip(&facts.run.traffic).filter(|(_, traffic)| traffic.route == RouteKind::Endpoints);
    let direct: Vec<_> = direct.map(|(id, _)| id).collect();
    if matches!(facts.run.stage, StageFacts::Kubernetes { .. }) && !direct.is_empty() {
        remarks.push(RouteRemark::RoutingBypassed(direct));
    }
    for lead in proxy.leads.values() {
        if let Lead::Through { object, entrance, .. } = lead {
            let through = RouteRemark::Through { object: object.clone(), entrance: entrance.clone() };
            remarks.extend((!remarks.contains(&through)).then_some(through));
        }
    }
    remarks.extend(proxy.unused.clone().map(|object| RouteRemark::Unused { object }));
    remarks.extend(proxy.is_encrypted.then_some(RouteRemark::Encrypted));
    remarks.extend(proxy.observer_lost.clone().map(|reason| RouteRemark::ObserverLost { reason }));
    remarks
}
