//! What a history says of the scenario behind it: nothing that could be a secret.

use crate::history::{Run, StageFacts, TrafficFacts};
use crate::model::{Clock, RouteKind, duration};
use crate::scenario::{Load, Route, Scenario, Traffic};

pub fn run(scenario: &Scenario, stage: StageFacts, clock: Clock) -> Run {
    Run {
        version: env!("CARGO_PKG_VERSION").into(),
        name: scenario.name.clone(),
        started: jiff::Timestamp::now() - duration(clock.now()),
        stage,
        traffic: scenario.traffic.iter().map(traffic).collect(),
        steps: scenario.steps.iter().map(|step| step.action.facts()).collect(),
        gates: scenario.gates.clone(),
        require: scenario.require.clone(),
    }
}

fn traffic(traffic: &Traffic) -> TrafficFacts {
    let (route, dns) = match traffic.route {
        Route::Service => (RouteKind::Service, None),
        Route::Headless(caching) => (RouteKind::Headless, Some(caching.to_string())),
        Route::Endpoints => (RouteKind::Endpoints, None),
        Route::Nodeport => (RouteKind::Nodeport, None),
        Route::Url { .. } => (RouteKind::Url, None),
    };
    let (rate, streams) = match traffic.load {
        Load::Rate(rate) => (Some(rate), None),
        Load::Streams(streams) => (None, Some(streams)),
    };
    TrafficFacts {
        name: traffic.name.clone(),
        protocol: traffic.protocol,
        method: traffic.method.clone(),
        path: traffic.public_path(),
        route,
        dns,
        connection: traffic.connection,
        rate,
        streams,
        across_signal: traffic.across_signal,
    }
}

pub fn describe(of: &Traffic) -> String {
    let TrafficFacts { name, protocol, method, path, route, .. } = traffic(of);
    let load = match of.load {
        Load::Rate(rate) => format!("{rate}/s"),
        Load::Streams(streams) => format!("{streams} at once"),
    };
    let route = match &of.route {
        Route::Url { host, port, .. } => format!("{host}:{port}"),
        _ => format!("the {route} route"),
    };
    format!("{name}: {protocol} {method} {path}, {load}, by {route}")
}
