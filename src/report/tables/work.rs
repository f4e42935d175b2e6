//! work.csv: a row for each job that was sent.

use std::io::{self, Write};

use super::{Names, Table};
use crate::analysis::Analysis;
use crate::model::{Bounds, JobState, MomentKind};

#[rustfmt::skip]
const HEADINGS: [&str; 20] = [
    "traffic", "id", "state", "accepted", "starts", "dones", "cause",
    "pod", "pod_uid", "attribution", "phase", "since_deleted_ms", "since_signal_ms",
    "accepted_by", "done_by",
    "scheduled_ms", "answered_ms", "started_ms", "done_ms", "delay_ms",
];

pub fn write(analysis: &Analysis, out: impl Write) -> io::Result<()> {
    let (mut table, names) = (Table::with_headings(out, &HEADINGS), Names::of(analysis));
    for job in analysis.jobs() {
        let (pod, tie) = job.pod.unzip();
        let since = |kind| Some(job.taken - analysis.pods[pod?].moments.get(&kind)?.at);
        let (done, last_end) = (job.finished().map(Bounds::middle), job.runs.iter().rfind(|run| run.ended.is_some()));
        table.safe(names.traffic(job.traffic)).number(Some(job.id)).word(Some(job.state));
        table.flag(Some(job.state != JobState::Unaccepted));
        table
            .number(Some(job.starts() as u64))
            .number(Some(job.ends().count() as u64))
            .word(analysis.cause_of_job(job));
        table.safe(names.pod(pod)).safe(names.uid(pod)).word(tie).word(Some(job.phase));
        table.time(since(MomentKind::Deleted)).time(since(MomentKind::Signal));
        table.safe(names.pod(job.accepted_by)).safe(names.pod(last_end.and_then(|run| run.pod)));
        table.time(Some(job.sent)).time(Some(job.answered));
        table.time(job.runs.iter().find_map(|run| run.began).map(Bounds::middle));
        table.time(done).time(done.map(|done| done - job.sent)).end_row();
    }
    table.finish()
}
