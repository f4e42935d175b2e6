mod large;
mod rollout;

use std::collections::HashMap;

use base64::Engine;
use hdrhistogram::serialization::Deserializer;
use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};
use rollout::{Rollout, SLOWEST};
use serde_json::{Value, json};

use super::*;
use crate::analysis::{Doubt, Latencies, Remark, analyse};
use crate::history::Note;
use crate::model::{MILLISECOND, Verdict};

const HOSTILE: &str = "=1+1 </script><img src=x> \"]]> ![a](http://h) | `\x1b[2J\u{202e}\0\n# é";

struct Written {
    folder: tempfile::TempDir,
    analysis: Analysis,
}

impl Written {
    fn of(history: &(impl Replay + Sync)) -> Self {
        let (folder, analysis) = (tempfile::tempdir().unwrap(), analyse(history));
        write_all(folder.path(), history, &analysis).unwrap();
        Self { folder, analysis }
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn rows(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_reader(self.text(name).as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    fn files(&self) -> Vec<String> {
        let entries = self.folder.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn page_data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn plain_terminal(analysis: &Analysis, width: usize) -> String {
    console::strip_ansi_codes(&run::fitted(analysis, width)).into_owned()
}

#[test]
fn the_summary_has_the_promised_fields_and_reads_back_the_same() {
    let written = Written::of(&Rollout::lossy(2));
    let summary: Value = serde_json::from_str(&written.text(SUMMARY_FILE)).unwrap();
    assert_eq!([&summary["format"], &summary["verdict"]], [&json!(1), &json!("fail")]);
    assert_eq!(summary["requests"], json!({"scheduled": 500, "ok": 400, "failed": 100, "unsent": 0}));
    assert_eq!([&summary["streams"]["opened"], &summary["streams"]["cut"]], [2, 2]);
    let (stop, finding) = (&summary["terminations"][1], &summary["findings"][0]);
    assert_eq!([&stop["pod"], &stop["killed"]], [&json!("web-7d9c5f6b88-00001"), &json!(false)]);
    assert_eq!(stop["coverage"], json!(["routing", "streams"]));
    assert_eq!(stop["moments"]["exited"]["atMs"], 4050.0);
    assert_eq!(finding["cause"], "routing-lag");
    assert!(finding["evidence"].is_string() && finding["fix"].is_string());
    assert_eq!(serde_json::from_value::<Summary>(summary).unwrap(), Summary::from(&written.analysis));
}

#[test]
fn each_request_stream_and_termination_has_one_row_with_its_values_under_their_headings() {
    let written = Written::of(&Rollout::lossy(2));
    let [requests, streams, stops] = [REQUESTS_FILE, STREAMS_FILE, TERMINATIONS_FILE].map(|name| written.rows(name));
    assert_eq!([requests.len(), streams.len(), stops.len()], [500, 2, 2]);
    let check = |row: &HashMap<String, String>, cells: &str| {
        for (heading, value) in cells.split_whitespace().map(|cell| cell.split_once('=').unwrap()) {
            assert_eq!(row[heading], value, "{heading}");
        }
    };
    check(&requests[0], "outcome=ok status=200 judged=false phase=steady since_deleted_ms=-2000.000 detail=");
    check(
        &requests[210],
        "traffic=web outcome=refused status= latency_ms=0.300 pod=web-7d9c5f6b88-00000 pod_uid=uid-0 \
         attribution=dialed phase=gone phase_ended=gone since_deleted_ms=100.000 since_signal_ms=100.000 \
         cause=routing-lag step=1 judged=true trusted=true maybe_processed=false scheduled_ms=2100.000 \
         first_byte_ms= connection=210 reused=false dialed=10.1.0.1:8080 backend= answered_by=web detail=web",
    );
    check(
        &streams[0],
        "traffic=chat end=fin cut=true code=1006 pod_uid=uid-0 phase_ended=draining ended_ms=2010.000 messages=3 \
         reconnect_gap_ms=990.000 reconnect_pod=web-7d9c5f6b88-00001 dialed=10.1.0.1:8080 detail=web",
    );
    check(
        &stops[1],
        "pod_uid=uid-1 step=1 grace_ms=30000.000 killed=false exit_code=0 failed=50 streams_cut=1 \
         routing_lag_ms=540.000 drain_time_ms=50.000 exited_ms=4050.000 exited_source=process",
    );
}

#[test]
fn the_histogram_log_reads_back_as_the_histograms() {
    let written = Written::of(&Rollout { text: "a b,c", ..Rollout::lossy(2) });
    let log = written.text(HLOG_FILE);
    let mut counts = HashMap::new();
    for entry in IntervalLogIterator::new(log.as_bytes()) {
        let LogEntry::Interval(interval) = entry.unwrap() else { continue };
        let bytes = base64::engine::general_purpose::STANDARD.decode(interval.encoded_histogram()).unwrap();
        let latencies: Latencies = Deserializer::new().deserialize(&mut bytes.as_slice()).unwrap();
        counts.insert(interval.tag().unwrap().to_string(), latencies.len());
    }
    assert_eq!(counts["a%20b%2Cc/gone/refused"], 100);
    assert_eq!(counts.values().sum::<u64>(), written.analysis.judged.scheduled);
}

#[test]
fn junit_is_green_only_for_a_pass() {
    let undecidable = vec!["p99{phase=starting} < 1s".parse().unwrap()];
    for (history, verdict, totals) in [
        (Rollout::clean(1), Verdict::Pass, r#"tests="5" failures="0" errors="0""#),
        (Rollout::lossy(1), Verdict::Fail, r#"tests="5" failures="2" errors="0""#),
        (Rollout { gates: undecidable, ..Rollout::clean(1) }, Verdict::Inconclusive, r#"failures="0" errors="2""#),
        (Rollout { ending: None, ..Rollout::clean(1) }, Verdict::Inconclusive, "<error "),
    ] {
        let analysis = analyse(&history);
        let xml = junit::render(&analysis);
        assert_eq!(analysis.verdict, verdict, "{:?}", analysis.doubts);
        assert!(xml.contains(totals), "{xml}");
        assert_eq!(xml.contains("<failure") || xml.contains("<error"), verdict != Verdict::Pass, "{xml}");
    }
}

#[test]
fn the_terminal_summary_of_50_terminations_and_much_else_fits_a_screen_and_keeps_the_fix() {
    let mut history = Rollout { rate: 20, text: "a-workload-with-a-name-that-is-very-long", ..Rollout::lossy(50) };
    history.gates.splice(0..0, (1..30).map(|limit| format!("p99 < {limit}s").parse().unwrap()));
    let mut analysis = analyse(&history);
    analysis.remarks = vec![Remark::Noted(Note::Sentence("A note of some length. ".repeat(6))); 20];
    analysis.doubts = vec![Doubt::Gap { reason: "a reason, ".repeat(10) }; 20];
    for width in [80, 100] {
        let text = plain_terminal(&analysis, width);
        assert!(text.lines().count() <= 48, "{text}");
        assert!(text.lines().all(|line| console::measure_text_width(line) <= width), "{text}");
        assert!(text.starts_with("FAIL") && text.contains("broken  failed == 0"), "{text}");
        assert!(text.contains("more, of which") && text.contains("-00000 "), "{text}");
        assert!(prose::findings(&analysis)[0].yaml.as_ref().unwrap().lines().all(|line| text.contains(line)), "{text}");
    }
}

#[test]
fn hostile_text_stays_text_in_every_output() {
    let written = Written::of(&Rollout { text: HOSTILE, ..Rollout::lossy(1) });
    let screen = run::fitted(&written.analysis, 100);
    let files = FILE_NAMES.iter().filter(|name| **name != SUMMARY_FILE).map(|name| (*name, written.text(name)));
    for (name, text) in files.chain([("the terminal", screen)]) {
        assert!(["\x1b[2J", "\0", "\u{202e}"].iter().all(|hidden| !text.contains(hidden)), "{name}");
    }
    for name in [REQUESTS_FILE, STREAMS_FILE, TERMINATIONS_FILE] {
        let rows = written.rows(name);
        assert!(rows.iter().flat_map(HashMap::values).all(|cell| !cell.starts_with('=')), "{name}");
        assert!(rows[0]["pod"].starts_with("'=1+1 </script>"), "{name}");
    }
    assert!(!written.text(PAGE_FILE).contains("<img") && !written.text(JUNIT_FILE).contains("<img"));
    assert!(page_data(&written.text(PAGE_FILE))["traffic"][0].as_str().unwrap().starts_with("=1+1 </script>"));
    let markdown = written.text(MARKDOWN_FILE);
    assert!([" <img", "><img", "![a]", "\n# "].iter().all(|markup| !markdown.contains(markup)), "{markdown}");
}

#[test]
fn the_page_of_a_million_requests_is_under_3_mb_and_keeps_every_burst_and_the_maximum() {
    let history = Rollout { rate: 500, lag: 100 * MILLISECOND, ..Rollout::lossy(1000) };
    assert!(history.requests() >= 1_000_000);
    let analysis = analyse(&history);
    let mut timeline = html::Timeline::new(&analysis);
    history.replay(&mut |record| match record {
        Record::Request(request) => timeline.add_request(request, &analysis),
        Record::Stream(stream) => timeline.add_stream(stream, &analysis.place_stream(stream)),
        _ => {}
    });
    let page = html::render(&analysis, timeline);
    assert!(page.len() < 3_000_000, "{} bytes", page.len());

    let timeline = &page_data(&page)["timeline"];
    let mut lost = vec![0; 1000];
    for mark in timeline["failures"].as_array().unwrap() {
        lost[mark["pod"].as_u64().unwrap() as usize] += mark["count"].as_u64().unwrap();
    }
    assert_eq!(lost, [50; 1000]);
    assert_eq!(timeline["buckets"].as_array().unwrap().iter().map(|it| it[3].as_i64()).max(), Some(Some(SLOWEST)));
}

#[test]
fn a_history_with_no_records_still_gives_every_file() {
    let written = Written::of(&Vec::new());
    let mut names = FILE_NAMES;
    names.sort_unstable();
    assert_eq!(written.files(), names);
    assert!(plain_terminal(&written.analysis, 80).starts_with("INCONCLUSIVE"));
}

#[test]
fn a_file_that_cannot_be_written_is_named_and_leaves_no_draft_behind() {
    let history = Rollout::clean(1);
    let written = Written::of(&history);
    let (before, blocked) = (written.files(), written.folder.path().join(REQUESTS_FILE));
    std::fs::remove_file(&blocked).unwrap();
    std::fs::create_dir(&blocked).unwrap();
    let error = write_all(written.folder.path(), &history, &written.analysis).unwrap_err();
    assert!(error.to_string().contains("requests.csv: is a directory"), "{error}");
    assert_eq!(written.files(), before);
}

#[test]
fn the_docs_name_every_column_and_field() {
    let docs = include_str!("../../../docs/results.md");
    let written = Written::of(&Rollout::lossy(1));
    let summary = serde_json::to_value(Summary::from(&written.analysis)).unwrap();
    let stop = &summary["terminations"][0];
    let objects = [&summary, &summary["findings"][0], &summary["traffic"][0], stop, &stop["containers"][0]];
    let fields = objects.into_iter().flat_map(|object| object.as_object().unwrap().keys().cloned());
    let columns = [REQUESTS_FILE, STREAMS_FILE, TERMINATIONS_FILE].map(|name| written.rows(name).remove(0));
    let of_moments = ["_earliest_ms", "_latest_ms", "_source"];
    let columns = columns.into_iter().flat_map(HashMap::into_keys);
    let names = fields.chain(columns).filter(|name| !of_moments.iter().any(|end| name.ends_with(end)));
    assert_eq!(names.filter(|name| !docs.contains(&format!("`{name}`"))).collect::<Vec<_>>(), [""; 0]);
}
