//! From an analysis to its summary. The types are separate so that the released format cannot change with the analysis.

use std::collections::BTreeMap;

use super::{Container, FORMAT, Generator, Moment, Percentiles, Step, Summary, Target, Termination, Traffic};
use crate::analysis::{self, Analysis};
use crate::history::{StageFacts, TrafficFacts};
use crate::lint;
use crate::model::{self, Outcome, Phase, StepFacts, milliseconds};
use crate::report::prose;

impl From<&Analysis> for Summary {
    fn from(analysis: &Analysis) -> Self {
        let run = &analysis.run;
        let traffic = run.traffic.iter().zip(&analysis.traffic).zip(0..);
        Self {
            format: FORMAT,
            verdict: analysis.verdict,
            headline: prose::headline(analysis),
            name: run.name.clone(),
            version: run.version.clone(),
            started: run.started,
            duration_ms: milliseconds(analysis.span.end),
            target: run.stage.clone().into(),
            replicas: replicas(analysis),
            added_lag_ms: run.added_lag.map(|lag| milliseconds(lag.length())),
            requests: analysis.requests,
            warmup: analysis.warmup,
            judged: analysis.judged,
            streams: analysis.streams,
            work: analysis.work.as_ref().map(Into::into),
            findings: prose::findings(analysis),
            proven: prose::proven(analysis),
            exposures: prose::exposures(analysis),
            gates: prose::gates(analysis),
            doubts: prose::doubts(analysis),
            untested: prose::untested(analysis),
            bound: analysis.bound,
            notes: prose::notes(analysis),
            warnings: analysis.warnings.iter().map(lint::beside_findings).collect(),
            steps: (0..run.steps.len()).map(|step| Step::of(step, analysis)).collect(),
            traffic: traffic.map(|((facts, sum), id)| Traffic::of(id, facts.clone(), sum.clone(), analysis)).collect(),
            terminations: analysis.terminations.iter().map(Into::into).collect(),
            generator: Generator {
                agents: analysis.generator.agents,
                lateness: analysis.generator.lateness.map(Into::into),
                stalls: analysis.generator.stalls.len(),
                clock_uncertainty_ms: milliseconds(analysis.generator.clock_uncertainty),
            },
        }
    }
}

fn replicas(analysis: &Analysis) -> Option<usize> {
    let at = analysis.steps.first()?.started;
    let bands = analysis.pods.iter().flat_map(|pod| &pod.bands);
    let living = bands.filter(|band| matches!(band.phase, Phase::Starting | Phase::Steady));
    Some(living.filter(|band| band.from < at && at <= band.to).count()).filter(|pods| *pods > 0)
}

impl From<StageFacts> for Target {
    fn from(stage: StageFacts) -> Self {
        match stage {
            StageFacts::None => Self::None,
            StageFacts::Local { command, routing_lag, .. } => {
                Self::Local { command, routing_lag_ms: milliseconds(routing_lag) }
            }
            StageFacts::Kubernetes { context, version, namespace, workload, service, .. } => Self::Kubernetes {
                context,
                version,
                namespace,
                workload: workload.to_string(),
                service: service.map(|service| service.name),
            },
        }
    }
}

impl Step {
    fn of(step: usize, analysis: &Analysis) -> Self {
        let (facts, span) = (&analysis.run.steps[step], analysis.steps.iter().find(|span| span.step == step));
        Self {
            label: facts.to_string(),
            kind: Some(facts.kind()),
            force: matches!(facts, StepFacts::Delete { force: true, .. }),
            started_ms: span.map(|span| milliseconds(span.started)),
            ended_ms: span.and_then(|span| span.ended).map(milliseconds),
            problem: span.and_then(|span| span.problem.clone()),
            evictions_refused: span.map_or(0, |span| span.evictions_refused),
        }
    }
}

impl Traffic {
    fn of(id: u16, facts: TrafficFacts, sum: analysis::TrafficSummary, analysis: &Analysis) -> Self {
        let successes = analysis.histograms.iter().filter(|(key, _)| key.0 == id && key.2 == Outcome::Ok);
        let latency_by_phase = successes
            .filter_map(|(&(_, phase, _), latencies)| Some((phase, analysis::Percentiles::of(latencies)?.into())))
            .collect();
        Self {
            name: facts.name,
            protocol: facts.protocol,
            method: facts.method,
            path: facts.path,
            route: facts.route,
            dns: facts.dns,
            connection: facts.connection,
            rate: facts.rate,
            concurrency: facts.streams,
            expected: analysis.expected(id),
            across_signal: facts.across_signal,
            requests: sum.requests,
            outcomes: sum.outcomes,
            attribution: sum.attribution,
            resent: sum.resent,
            retryable: sum.retryable,
            stalls: sum.stalls,
            longest_outage_ms: milliseconds(sum.longest_outage),
            latency: sum.latency.map(Into::into),
            latency_by_phase,
            streams: sum.streams,
            stream_ends: sum.stream_ends.iter().map(|(end, count)| (end.to_string(), *count)).collect(),
            reconnect_gap: sum.reconnect_gap.map(Into::into),
            echo_latency: sum.echo_latency.map(Into::into),
            goaways: sum.goaways,
            work: analysis.work.as_ref().and_then(|work| work.traffic.get(&id)).map(Into::into),
        }
    }
}

fn convert<K: Ord, A, B>(map: BTreeMap<K, A>, by: impl Fn(A) -> B) -> BTreeMap<K, B> {
    map.into_iter().map(|(key, value)| (key, by(value))).collect()
}

impl From<&analysis::TerminationResult> for Termination {
    fn from(result: &analysis::TerminationResult) -> Self {
        let (stop, traffic) = (analysis::Termination::clone(result), result.traffic.clone());
        Self {
            pod: stop.pod,
            uid: stop.uid,
            node: stop.node,
            revision: stop.revision,
            step: stop.step.map(|step| step + 1),
            how: stop.how,
            hook: stop.hook.to_string(),
            grace_ms: milliseconds(stop.grace),
            killed: stop.killed,
            crashed: stop.crashed,
            coverage: traffic.coverage,
            causes: result.causes.clone(),
            requests: traffic.requests,
            retryable: traffic.retryable,
            streams: traffic.streams,
            work: result.work.as_ref().map(Into::into),
            routing_lag_ms: stop.routing_lag.map(milliseconds),
            lag_tolerated_ms: traffic.lag_tolerated.map(milliseconds),
            routing_lag_by_node_ms: convert(stop.routing_lag_by_node, milliseconds),
            hook_time_ms: stop.hook_time.map(milliseconds),
            drain_time_ms: stop.drain_time.map(milliseconds),
            termination_time_ms: stop.termination_time.map(milliseconds),
            grace_left_ms: stop.grace_left.map(milliseconds),
            held_ms: stop.held.map(milliseconds),
            longest_request_ms: traffic.longest_request.map(milliseconds),
            latency_by_phase: convert(traffic.latency, Into::into),
            steady_latency: traffic.steady_latency.map(Into::into),
            moments: convert(stop.moments, Into::into),
            containers: stop.containers.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<analysis::ContainerStop> for Container {
    fn from(stop: analysis::ContainerStop) -> Self {
        Self {
            name: stop.name,
            serves: stop.serves,
            native_sidecar: stop.native_sidecar,
            hook: stop.hook.to_string(),
            hook_failure: stop.hook_failure.map(|(_, message)| message),
            signal: stop.signal.map(Into::into),
            exited: stop.exited.map(Into::into),
            exit_code: stop.exit_code,
            exit_reason: stop.exit_reason,
            killed: stop.fate.is_kill(),
            crashed: stop.fate.is_crash(),
        }
    }
}

impl From<model::Moment> for Moment {
    fn from(moment: model::Moment) -> Self {
        let [at_ms, earliest_ms, latest_ms] = [moment.at, moment.earliest, moment.latest].map(milliseconds);
        Self { at_ms, earliest_ms, latest_ms, source: moment.source }
    }
}

impl From<analysis::Percentiles> for Percentiles {
    fn from(of: analysis::Percentiles) -> Self {
        let [p50_ms, p90_ms, p99_ms, p999_ms, max_ms] = [of.p50, of.p90, of.p99, of.p999, of.max].map(milliseconds);
        Self { count: of.count, p50_ms, p90_ms, p99_ms, p999_ms, max_ms }
    }
}
