//! Gathers from a replay what the page's timeline shows, in bounded memory.

use serde_json::{Value, json};

use super::marks::{Mark, Marks};
use crate::analysis::{Analysis, Job, Placement, PodId, StreamPlacement};
use crate::history::{Peer, Request, Stream, TrafficId};
use crate::model::{Cause, JobState, MILLISECOND, Micros, Outcome};
use crate::report::escape::line;

const BUCKETS: Micros = 4000;
const FAILURE_MARKS: usize = 4000;
const STREAM_MARKS: usize = 1500;
const JOB_MARKS: usize = 1000;
const DETAIL_CHARS: usize = 160;

/// The requests scheduled in one stretch of the run.
#[derive(Clone, Copy, Default)]
struct Bucket {
    ok: u64,
    failed: u64,
    unsent: u64,
    /// Of the successful ones.
    slowest: Micros,
}

/// Whose it is, and whether it was judged.
type Lane = (Option<PodId>, TrafficId, bool);

pub struct Timeline {
    width: Micros,
    buckets: Vec<Bucket>,
    failures: Marks<(Lane, Outcome), (Request, Placement, Option<Cause>)>,
    streams: Marks<(Lane, u8), (Stream, StreamPlacement, Option<Cause>)>,
}

impl Timeline {
    pub fn new(analysis: &Analysis) -> Self {
        let end = analysis.span.end.max(0);
        // Round widths keep a steady rate from looking jagged.
        let mut widths = (0..15).flat_map(|power| [10, 20, 50].map(|step| step * MILLISECOND * 10_i64.pow(power)));
        let width = widths.find(|width| end / width < BUCKETS).unwrap_or(Micros::MAX);
        Self {
            width,
            buckets: vec![Bucket::default(); (end / width) as usize + 1],
            failures: Marks::new(FAILURE_MARKS),
            streams: Marks::new(STREAM_MARKS),
        }
    }

    pub fn add_request(&mut self, request: &Request, analysis: &Analysis) {
        let latency = request.finished - request.scheduled;
        let position = ((request.scheduled.max(0) / self.width) as usize).min(self.buckets.len() - 1);
        let bucket = &mut self.buckets[position];
        match request.outcome {
            Outcome::Ok => {
                bucket.ok += 1;
                bucket.slowest = bucket.slowest.max(latency);
                return;
            }
            Outcome::Unsent => bucket.unsent += 1,
            _ => bucket.failed += 1,
        }
        // A connect was lost when it left, however long it then waited. Anything else was lost when it ended.
        let was_doomed = request.outcome.is_connect_failure() || request.outcome == Outcome::Unsent;
        let at = if was_doomed { request.sent.unwrap_or(request.scheduled) } else { request.finished };
        let (place, cause) = analysis.place(request);
        let lane = (place.pod, request.traffic, place.judged);
        self.failures.add((lane, request.outcome), at, latency, (request.clone(), place, cause));
    }

    pub fn add_stream(&mut self, stream: &Stream, &(place, cause): &(StreamPlacement, Option<Cause>)) {
        let lane = (place.place.pod, stream.traffic, place.place.judged);
        let length = stream.ended - stream.opened;
        self.streams.add((lane, stream.end as u8), stream.ended, length, (stream.clone(), place, cause));
    }

    /// Merges marks until there are half as many, or none can merge. False if none did.
    pub fn thin(&mut self) -> bool {
        let count = |this: &Self| this.failures.iter().count() + this.streams.iter().count();
        let before = count(self);
        while count(self) > before / 2 && (self.failures.coarsen() | self.streams.coarsen()) {}
        count(self) < before
    }

    pub fn data(&self, analysis: &Analysis) -> Value {
        let buckets: Vec<_> = self.buckets.iter().map(|it| json!([it.ok, it.failed, it.unsent, it.slowest])).collect();
        json!({
            "width": self.width,
            "buckets": buckets,
            "failures": self.failures.iter().map(|mark| failure(mark, analysis)).collect::<Vec<_>>(),
            "streams": self.streams.iter().map(stream).collect::<Vec<_>>(),
            "jobs": jobs(analysis),
        })
    }
}

/// Those that were lost or repeated, each at the time when its pod took it up.
fn jobs(analysis: &Analysis) -> Vec<Value> {
    let mut marks = Marks::new(JOB_MARKS);
    for job in analysis.jobs().iter().filter(|job| matches!(job.state, JobState::Lost | JobState::Repeated)) {
        marks.add((job.pod.map(|(pod, _)| pod), job.traffic, job.state == JobState::Lost), job.taken, 0, job);
    }
    let mark = |mark: &Mark<&Job>| {
        let job = mark.example;
        without_nulls([json!({
            "count": mark.count, "first": mark.first, "last": mark.last, "from": job.sent, "to": job.taken,
            "traffic": job.traffic, "job": job.id.to_string(), "what": job.state.to_string(),
            "pod": job.pod.map(|(pod, _)| pod), "by": job.pod.map_or("", |(_, tie)| tie.into()),
            "phases": [job.phase, job.phase], "cause": analysis.cause_of_job(job),
        })])
    };
    marks.iter().map(mark).collect()
}

fn failure(mark: &Mark<(Request, Placement, Option<Cause>)>, analysis: &Analysis) -> Value {
    let (request, place, cause) = &mark.example;
    let is_late = analysis.run.traffic.get(usize::from(request.traffic)).is_some_and(|it| it.is_late(request));
    let own = json!({
        "traffic": request.traffic,
        "what": request.outcome,
        "from": request.scheduled,
        "to": request.finished,
        "sent": request.sent,
        "cause": cause,
        "code": request.status,
        "age": request.connection.filter(|it| it.reused).zip(request.sent).map(|(it, sent)| sent - it.opened),
        "maybeProcessed": request.maybe_processed.then_some(true),
        "retryable": analysis.is_retryable(request).then_some(true),
        "late": is_late.then_some(true),
        "resent": request.resent.then_some(true),
    });
    with_common(own, mark, place, &request.peer, request.detail.as_deref())
}

fn stream(mark: &Mark<(Stream, StreamPlacement, Option<Cause>)>) -> Value {
    let (stream, StreamPlacement { place, reconnect }, cause) = &mark.example;
    let own = json!({
        "traffic": stream.traffic,
        "what": stream.end.to_string(),
        "from": stream.opened,
        "to": stream.ended,
        "cause": cause,
        "code": stream.code,
        "cut": stream.end.is_cut().then_some(true),
        "messages": stream.messages,
        "gap": reconnect.map(|next| next.gap),
    });
    with_common(own, mark, place, &stream.peer, stream.detail.as_deref())
}

fn with_common<T>(own: Value, mark: &Mark<T>, place: &Placement, peer: &Peer, detail: Option<&str>) -> Value {
    let common = json!({
        "count": mark.count,
        "first": mark.first,
        "last": (mark.last != mark.first).then_some(mark.last),
        "pod": place.pod,
        "by": place.attribution,
        "phases": [place.phase, place.phase_ended],
        "warmup": (!place.judged).then_some(true),
        "untrusted": (!place.trusted).then_some(true),
        "address": peer.backend.or(peer.dialed),
        "detail": detail.map(|detail| line(detail).chars().take(DETAIL_CHARS).collect::<String>()),
    });
    without_nulls([own, common])
}

/// The fields of some objects, less those that have nothing to say.
fn without_nulls(parts: impl IntoIterator<Item = Value>) -> Value {
    let fields = parts.into_iter().filter_map(|part| match part {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    fields.flatten().filter(|(_, value)| !value.is_null()).collect()
}
