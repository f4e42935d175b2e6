//! latency.hlog: the histograms in HdrHistogram's log format, each as one interval that spans what was judged.

use std::io::{self, Write};
use std::time::SystemTime;

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use crate::analysis::Analysis;
use crate::model::duration;

pub fn write(analysis: &Analysis, mut out: impl Write) -> io::Result<()> {
    let started = SystemTime::from(analysis.run.started).max(SystemTime::UNIX_EPOCH);
    let mut serializer = V2DeflateSerializer::new();
    let mut log = IntervalLogWriterBuilder::new()
        .add_comment("[Histogram log format version 1.3]")
        .add_comment("Values are microseconds from the scheduled time, and maxima milliseconds.")
        .add_comment("Tags are traffic/phase/outcome.")
        .with_start_time(started)
        .with_base_time(started)
        .with_max_value_divisor(1000.0)
        .begin_log_with(&mut out, &mut serializer)?;
    let from = analysis.span.warmed_up.unwrap_or(0);
    let requests =
        analysis.histograms.iter().map(|((id, phase, outcome), all)| (id, format!("{phase}/{outcome}"), all));
    let jobs = analysis.work.iter().flat_map(|work| &work.traffic).flat_map(|(id, group)| {
        [(id, "work/delay".to_owned(), &group.delays), (id, "work/duration".to_owned(), &group.lengths)]
    });
    for (traffic, kind, latencies) in requests.chain(jobs.filter(|(_, _, all)| !all.is_empty())) {
        let name = analysis.run.traffic.get(usize::from(*traffic)).map_or("", |traffic| &traffic.name);
        let tag = format!("{}/{kind}", percent_encoded(name));
        log.write_histogram(latencies, duration(from), duration(analysis.span.end - from), Tag::new(&tag))
            .map_err(io::Error::other)?;
    }
    Ok(())
}

/// A tag may hold no space or comma, and two names must not become one.
fn percent_encoded(name: &str) -> String {
    let encoded = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(encoded).collect()
}
