//! Everything that derives from a history and its analysis: one file for each output.

pub mod document;
pub mod escape;
pub mod folder;
mod hlog;
mod html;
mod junit;
pub mod prose;
mod revisions;
mod run;
mod stops;
pub mod summary;
mod tables;
#[cfg(test)]
mod tests;
pub mod words;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use document::wrap;
pub use folder::Draft;
pub use run::terminal;
pub use summary::Summary;
use tables::{Table, requests, streams};

use crate::analysis::Analysis;
use crate::error::Result;
use crate::history::{Record, Replay};

pub const SUMMARY_FILE: &str = "summary.json";
pub const PAGE_FILE: &str = "report.html";
const MARKDOWN_FILE: &str = "summary.md";
const JUNIT_FILE: &str = "junit.xml";
const REQUESTS_FILE: &str = "requests.csv";
const STREAMS_FILE: &str = "streams.csv";
const TERMINATIONS_FILE: &str = "terminations.csv";
/// Only a run with `work` has it.
pub const WORK_FILE: &str = "work.csv";
const HLOG_FILE: &str = "latency.hlog";

/// All that `write_all` makes for every run.
pub const FILE_NAMES: [&str; 8] =
    [SUMMARY_FILE, PAGE_FILE, MARKDOWN_FILE, JUNIT_FILE, REQUESTS_FILE, STREAMS_FILE, TERMINATIONS_FILE, HLOG_FILE];

/// Whether a run wrote this file of jobs.
pub fn is_work_file(path: &Path) -> bool {
    let (start, mut found) = (b"traffic,id,state,", Vec::new());
    File::open(path).and_then(|file| file.take(start.len() as u64).read_to_end(&mut found)).is_ok() && found == start
}

pub fn summary_json(analysis: &Analysis) -> String {
    serde_json::to_string_pretty(&Summary::from(analysis)).expect("a summary has only text for keys") + "\n"
}

/// The small files come first, so that a disk with little room still gets the verdict.
pub fn write_all(dir: &Path, history: &(impl Replay + Sync), analysis: &Analysis) -> Result<()> {
    let write_text = |name, text: String| folder::write(dir, name, |out| out.write_all(text.as_bytes()));
    write_text(SUMMARY_FILE, summary_json(analysis))?;
    write_text(JUNIT_FILE, junit::render(analysis))?;
    write_text(MARKDOWN_FILE, run::markdown(analysis))?;
    folder::write(dir, TERMINATIONS_FILE, |out| tables::terminations::write(analysis, out))?;
    folder::write(dir, HLOG_FILE, |out| hlog::write(analysis, out))?;
    if analysis.work.is_some() {
        folder::write(dir, WORK_FILE, |out| tables::work::write(analysis, out))?;
    }

    let (requests_file, streams_file) = (Draft::begin(dir, REQUESTS_FILE)?, Draft::begin(dir, STREAMS_FILE)?);
    let (names, mut timeline) = (tables::Names::of(analysis), html::Timeline::new(analysis));
    let mut streams = Table::with_headings(streams_file.out(), &streams::HEADINGS);
    let requests = requests::write(analysis, history, requests_file.out(), |record| match record {
        Record::Request(request) => timeline.add_request(request, analysis),
        Record::Stream(stream) => {
            let place = analysis.place_stream(stream);
            streams::add(&mut streams, &names, stream, &place);
            timeline.add_stream(stream, &place);
        }
        Record::Event(_) | Record::Connection(_) | Record::Echo(_) => {}
    });
    let streams = streams.finish();
    // A table that did not fit gives its room back here, before the page needs some.
    let requests = requests_file.finish(requests);
    let streams = streams_file.finish(streams);
    let page = write_text(PAGE_FILE, html::render(analysis, timeline));
    requests.and(streams).and(page)
}
