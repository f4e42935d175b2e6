//! What a history says of the scenario behind it: nothing that could be a secret.

use crate::history::{Run, StageFacts, TrafficFacts};
use crate::model::{Clock, duration};
use crate::scenario::{Load, Role, Route, Scenario, Traffic};

pub fn run(scenario: &Scenario, stage: StageFacts, clock: Clock) -> Run {
    let is_portless = match &stage {
        StageFacts::None => false,
        StageFacts::Local { .. } => !scenario.needs_port(),
        StageFacts::Kubernetes { service, .. } => service.is_none(),
    };
    Run {
        version: env!("CARGO_PKG_VERSION").into(),
        name: scenario.name.clone(),
        started: jiff::Timestamp::now() - duration(clock.now()),
        stage,
        traffic: scenario.traffic.iter().map(traffic).collect(),
        steps: scenario.steps.iter().map(|step| step.action.facts()).collect(),
        gates: scenario.gates.clone(),
        require: scenario.require.clone(),
        added_lag: scenario.added_lag(),
        work: super::jobs::facts(scenario),
        is_portless,
    }
}

fn traffic(traffic: &Traffic) -> TrafficFacts {
    let (rate, streams) = match traffic.load {
        Load::Rate(rate) => (Some(rate), None),
        Load::Streams(streams) => (None, Some(streams)),
    };
    TrafficFacts {
        name: traffic.name.clone(),
        protocol: traffic.protocol(),
        method: traffic.payload.method().to_owned(),
        path: traffic.public_path(),
        route: traffic.route.kind(),
        dns: if let Route::Headless(caching) = traffic.route { Some(caching.to_string()) } else { None },
        connection: traffic.connection,
        rate,
        streams,
        across_signal: traffic.role == Role::AcrossSignal,
    }
}

pub fn describe(of: &Traffic) -> String {
    let TrafficFacts { name, protocol, method, path, route, .. } = traffic(of);
    let load = match of.load {
        Load::Rate(rate) => format!("{rate}/s"),
        Load::Streams(streams) => format!("{streams} at once"),
    };
    let route = match &of.route {
        Route::Url { host, port, .. } | Route::Broker { host, port } => format!("{host}:{port}"),
        Route::Service | Route::Headless(_) | Route::Endpoints | Route::Nodeport | Route::Ingress => {
            format!("the {route} route")
        }
    };
    format!("{name}: {protocol} {method} {path}, {load}, by {route}")
}
