//! What a finished run left, and what must be true of every run.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::process::Output;

use serde_json::Value;

pub type Row = HashMap<String, String>;

/// Shown as its folder and all that it printed, for an assertion's message.
pub struct Outcome {
    pub code: Option<i32>,
    pub printed: String,
    pub folder: PathBuf,
}

impl Outcome {
    pub fn of(output: Output, folder: PathBuf) -> Self {
        let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        Self { code: output.status.code(), printed, folder }
    }

    pub fn summary(&self) -> Value {
        let bytes = std::fs::read(self.folder.join("summary.json")).unwrap_or_else(|error| panic!("{error}: {self}"));
        serde_json::from_slice(&bytes).unwrap()
    }

    pub fn terminations(&self) -> Vec<Value> {
        self.summary()["terminations"].as_array().unwrap().clone()
    }

    pub fn rows(&self, table: &str) -> Vec<Row> {
        csv::Reader::from_path(self.folder.join(table)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// The exit code, the verdict and the first finding all agree with what is expected.
    pub fn assert_verdict(&self, verdict: &str, cause: Option<&str>) {
        let code = match verdict {
            "pass" => 0,
            "fail" => 1,
            _ => 3,
        };
        assert_eq!(self.code, Some(code), "{self}");
        let summary = self.summary();
        assert_eq!(summary["verdict"], verdict, "{self}");
        assert_eq!(summary["findings"][0]["cause"].as_str(), cause, "{self}");
    }

    /// The summary's count could be wrong in the same way as the table, so the schedule itself is checked too:
    /// a missing or repeated row would break its even spacing.
    pub fn assert_one_row_for_each_request(&self) {
        let (summary, rows) = (self.summary(), self.rows("requests.csv"));
        assert_eq!(summary["requests"]["scheduled"], rows.len(), "{self}");
        for traffic in summary["traffic"].as_array().unwrap() {
            let own = rows.iter().filter(|row| traffic["name"] == row["traffic"] && row["late"] == "false");
            let mut times: Vec<f64> = own.map(|row| row["scheduled_ms"].parse().unwrap()).collect();
            assert!(!times.is_empty(), "no rows for {}: {self}", traffic["name"]);
            let Some(rate) = traffic["rate"].as_f64() else { continue };
            times.sort_by(f64::total_cmp);
            let interval = 1000.0 / rate;
            let uneven = times.windows(2).find(|pair| (pair[1] - pair[0] - interval).abs() > interval / 2.0);
            assert_eq!(uneven, None, "in {}: {self}", traffic["name"]);
        }
    }

    /// Wherever the server said who it is, the run names that pod or none.
    pub fn assert_no_pod_is_misnamed(&self) {
        let mut rows = self.rows("requests.csv");
        rows.retain(|row| !row["answered_by"].is_empty() && !row["pod"].is_empty());
        assert!(!rows.is_empty(), "no answer named its pod: {self}");
        assert_eq!(rows.iter().find(|row| row["answered_by"] != row["pod"]), None, "{self}");
    }

    /// At least 99% of the requests that `counts` picks are attributed in that way.
    pub fn assert_attribution(&self, attribution: &str, counts: impl Fn(&Row) -> bool) {
        let mut rows = self.rows("requests.csv");
        rows.retain(|row| row["late"] == "false" && counts(row));
        let known = rows.iter().filter(|row| row["attribution"] == attribution && !row["pod"].is_empty()).count();
        assert!(known > 0 && known * 100 >= rows.len() * 99, "{known} of {} by {attribution}: {self}", rows.len());
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the run in {} exited with {:?}, and printed:\n{}", self.folder.display(), self.code, self.printed)
    }
}
