//! Summaries of runs that never took place.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::json;

use crate::analysis::{self, Harms};
use crate::history::Record;
use crate::model::{Cause, Outcome, Verdict};
use crate::report::summary::{Finding, Summary, Traffic};

/// Made by the released 0.2.0: `check --ready /ready --pre-stop 2s --repeat 3 -- draingauge sample`.
pub fn old_baseline() -> Summary {
    serde_json::from_str(include_str!("../../tests/fixtures/baseline-0.2.0.json")).unwrap()
}

pub fn group(name: &str) -> Traffic {
    static FIRST: LazyLock<Traffic> = LazyLock::new(|| old_baseline().traffic.swap_remove(0));
    Traffic { name: name.into(), ..FIRST.clone() }
}

/// A run with one termination for each number of failed requests, all lost to `cause`.
pub fn summary(failed: &[u64], cause: Cause) -> Summary {
    static STARTS: AtomicI64 = AtomicI64::new(0);
    static EMPTY: LazyLock<Summary> = LazyLock::new(|| Summary::from(&analysis::analyse(&Vec::<Record>::new())));
    let mut run = EMPTY.clone();
    run.started = jiff::Timestamp::from_second(STARTS.fetch_add(1, Ordering::Relaxed)).unwrap();
    run.doubts.clear();
    run.gates.clear();
    for (number, &failed) in failed.iter().enumerate() {
        let stop = json!({
            "pod": format!("web-{number}"), "uid": "", "revision": "", "hook": "none", "graceMs": 30_000,
            "killed": false, "crashed": false, "hookTimeMs": 0, "terminationTimeMs": 1_000,
            "requests": {"scheduled": failed, "ok": 0, "failed": failed, "unsent": 0}, "streams": {},
            "coverage": [], "causes": [], "routingLagByNodeMs": {}, "latencyByPhase": {}, "moments": {}, "containers": [],
        });
        run.terminations.push(serde_json::from_value(stop).unwrap());
    }
    run.judged.failed = failed.iter().sum();
    run.traffic = vec![Traffic { outcomes: [(Outcome::Refused, run.judged.failed)].into(), ..group("web") }];
    run.verdict = if run.judged.failed == 0 { Verdict::Pass } else { Verdict::Fail };
    if run.verdict == Verdict::Fail {
        run.findings.push(Finding {
            cause,
            evidence: "Requests failed.".into(),
            fix: "Mend it.".into(),
            yaml: None,
            log: Vec::new(),
            harms: Harms { failed: run.judged.failed, ..Harms::default() },
            pods: run
                .terminations
                .iter()
                .filter(|stop| stop.requests.failed > 0)
                .map(|stop| stop.pod.clone())
                .collect(),
            candidates: Vec::new(),
        });
    }
    run
}
