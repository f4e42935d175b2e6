//! What the page knows of each pod: its lane and its panel.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::analysis::{Analysis, ContainerStop, Fate, PodId, TerminationResult};
use crate::model::{Moment, Source};
use crate::report::escape::{line, script_json};
use crate::report::prose;

/// The part of the page that logs may take.
const LOG_BYTES: usize = 400_000;
const LINE_CHARS: usize = 300;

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
        if let Some(at) = termination.dropped_holds() {
            pod["moments"]["holdsDropped"] = moment(&Moment { at, earliest: at, latest: at, source: Source::Traffic });
        }
    }
    add_logs(&mut pods, analysis);
    pods
}

/// The pods that did harm go first, and one whose log finds no room has null.
fn add_logs(pods: &mut [Value], analysis: &Analysis) {
    let harmful: BTreeSet<_> = analysis.terminations.iter().filter(|it| it.did_harm()).map(|it| it.id).collect();
    let mut with_logs: Vec<_> = (0..pods.len()).filter(|id| !analysis.log(*id).is_empty()).collect();
    with_logs.sort_by_key(|id| !harmful.contains(id));
    let mut room = LOG_BYTES;
    for id in with_logs {
        let lines = analysis.log(id).iter().map(|it| json!([it.at, line(&it.container), clipped(&it.text)]));
        let log: Value = lines.collect();
        let left = room.checked_sub(script_json(&log).len());
        pods[id]["log"] = if left.is_some() { log } else { Value::Null };
        room = left.unwrap_or(room);
    }
}

fn clipped(text: &str) -> String {
    console::truncate_str(&line(text), LINE_CHARS, "…").into_owned()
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
        "hook": clipped(&termination.hook.to_string()),
        "grace": termination.grace,
        "containers": termination.containers.iter().map(container).collect::<Vec<_>>(),
        "lag": [termination.routing_lag, termination.traffic.lag_tolerated],
        "holds": termination.holding.map(|holding| prose::holding(holding, &analysis.run.stop_signal())),
        "jobs": termination.work.as_ref().map(|work| [work.at_signal, work.lost, work.repeated]),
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
