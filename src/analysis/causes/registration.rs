//! A proxy that has dropped the old pods, and has yet to learn of the new ones.

use std::collections::BTreeSet;

use super::case::{Case, Diagnosis, found};
use crate::analysis::inference::{PROMPT, Symptom, Timeline};
use crate::history::TrafficId;
use crate::model::{Cause, MILLISECOND, Micros, MomentKind, SECOND, StepKind};

/// Fewer failures in a row than this can be one dead pod's share.
const IN_A_ROW: f64 = 8.0;
const SHORTEST: Micros = 300 * MILLISECOND;

/// A stretch in which a proxy served nothing, though pods were ready, all of them new.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outage {
    pub from: Micros,
    pub length: Micros,
    /// From when the first of those pods turned ready until the end.
    pub delay: Micros,
    pub has_ended: bool,
    pub in_rollout: bool,
}

fn outage(timeline: &Timeline, traffic: TrafficId, sent: Micros) -> Option<Outage> {
    let facts = &timeline.facts;
    let (from, end) = timeline.evidence.traffic[usize::from(traffic)].pulse.outage_at(sent)?;
    let to = end.or(facts.span.traffic_stopped).unwrap_or(timeline.end);
    let is_long = facts.traffic(traffic)?.rate.map_or(to - from >= SECOND, |rate| {
        to - from >= SHORTEST && (to - from) as f64 * rate >= IN_A_ROW * SECOND as f64
    });
    let waiting = facts.pods.iter().filter(|pod| pod.ready.is_some_and(|at| at <= sent));
    let waiting = waiting.filter(|pod| pod.deleted.is_none_or(|at| at > sent));
    let readies: Option<Vec<_>> = waiting.map(|pod| pod.ready.filter(|_| pod.is_new)).collect();
    let ready = readies?.into_iter().min().filter(|_| is_long)?;
    let step = facts.step_at(ready).and_then(|step| facts.run.steps.get(step));
    let in_rollout = step.is_some_and(|step| step.kind() == StepKind::Rollout);
    Some(Outage { from, length: to - from, delay: to - ready, has_ended: end.is_some(), in_rollout })
}

pub fn slow_registration(case: &Case) -> Option<Diagnosis> {
    let (timeline, loss) = (case.timeline, case.loss);
    if case.is_proven() || loss.symptom != Symptom::Gateway || loss.age() >= PROMPT {
        return None;
    }
    let outage = outage(timeline, loss.traffic_id, loss.sent)?;
    let is_unavailable = matches!(loss.status, Some(14 | 503));
    if timeline.facts.proxy.sees_requests() {
        // The proxy tried no pod for it. One that has marked the dead pods as down tries none either, and says 502.
        let tried = |from, to| timeline.suspects.missed(from, to).is_some();
        let may_be_marked_down = !is_unavailable && tried(outage.from - SECOND, outage.from + outage.length);
        return found(Cause::SlowRegistration, !tried(loss.sent, loss.ended) && !may_be_marked_down);
    }
    // A pod's own 503s, as it starts or stops, would have come among the other pods' successes first. A proxy's for
    // a refused connect end with the pod's address.
    let pulse = &timeline.evidence.traffic[usize::from(loss.traffic_id)].pulse;
    let old = || timeline.judged_stops().filter(|stop| stop.deleted <= loss.sent);
    let last_exit = old().filter_map(|stop| stop.at(MomentKind::Exited)).max()?;
    let came_all_at_once =
        old().count() > 1 && !pulse.was_unavailable(outage.from - 5 * SECOND, outage.from - SHORTEST);
    let outlasted_them = pulse.was_unavailable(last_exit + 2 * SECOND, outage.from + outage.length);
    found(Cause::SlowRegistration, is_unavailable && outage.has_ended && came_all_at_once && outlasted_them)
}

/// The one with the longest delay, of those that these traffic groups were in at these times.
pub fn worst(
    timeline: &Timeline,
    traffic: &BTreeSet<TrafficId>,
    times: impl Iterator<Item = Micros>,
) -> Option<Outage> {
    let outages = times.flat_map(|sent| traffic.iter().filter_map(move |id| outage(timeline, *id, sent)));
    outages.max_by_key(|outage| outage.delay)
}
