//! What the page knows of each pod: its lane and its panel.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::analysis::{Analysis, ContainerStop, Fate, PodId, TerminationResult};
use crate::model::Moment;
use crate::report::escape::line;
use crate::report::prose;

pub fn data(analysis: &Analysis) -> Vec<Value> {
    let mut pods: Vec<_> = (0..analysis.pods.len()).map(|id| pod(id, analysis)).collect();
    for termination in &analysis.terminations {
        let pod = &mut pods[termination.id];
        pod["stop"] = stop(termination, analysis);
        for container in &termination.containers {
            if let Some((death, exited)) = death(container).zip(container.exited) {
                pod["moments"][death] = moment(&exited);
            }
        }
    }
    pods
}

fn pod(id: PodId, analysis: &Analysis) -> Value {
    let pod = &analysis.pods[id];
    let requests = analysis.pod_phases.get(&id).into_iter().flatten().map(|(phase, it)| {
        let (count, latency) = it.successes.map(|ok| (ok.count, [ok.p50, ok.p99, ok.max])).unzip();
        json!([phase, count.unwrap_or(0), it.failed, latency])
    });
    let bands: Vec<_> = pod.bands.iter().map(|band| (band.phase, band.from, band.to)).collect();
    json!({
        "name": line(&pod.name),
        "node": pod.node.as_deref().map(line),
        "bands": bands,
        "moments": pod.moments.iter().map(|(kind, it)| (kind, moment(it))).collect::<BTreeMap<_, _>>(),
        "requests": requests.collect::<Vec<_>>(),
    })
}

fn moment(moment: &Moment) -> Value {
    json!([moment.at, moment.earliest - moment.at, moment.latest - moment.at, moment.source])
}

fn stop(termination: &TerminationResult, analysis: &Analysis) -> Value {
    let container = |it: &ContainerStop| {
        json!([line(&it.name), death(it).unwrap_or_default(), it.exit_code, it.exit_reason.as_deref().map(line)])
    };
    json!({
        "hook": line(&termination.hook.to_string()).chars().take(120).collect::<String>(),
        "grace": termination.grace,
        "containers": termination.containers.iter().map(container).collect::<Vec<_>>(),
        "lag": [termination.routing_lag, termination.traffic.lag_tolerated],
        "holds": termination.holding.map(|holding| prose::holding(holding, &analysis.run.stop_signal())),
        "causes": termination.causes,
        "coverage": termination.traffic.coverage,
    })
}

fn death(container: &ContainerStop) -> Option<&'static str> {
    match container.fate {
        Fate::Killed => Some("killed"),
        Fate::Crashed(_) => Some("crashed"),
        Fate::Stopped | Fate::HookOrCrash | Fate::Unknown => None,
    }
}
