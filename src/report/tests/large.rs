//! Histories of a million and of ten million requests, for `scripts/benchmark`.

use std::path::PathBuf;

use super::rollout::Rollout;
use crate::history::{FILE_NAME, Record, Replay, Stored, Writer};

#[test]
#[ignore = "writes 11 million requests: scripts/benchmark runs it"]
fn large_histories_are_read_back_whole() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = std::env::var_os("DRAINGAUGE_BENCH_DIR").map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    for terminations in [100, 1000] {
        let (rollout, folder) =
            (Rollout { rate: 5000, ..Rollout::lossy(terminations) }, kept.join(terminations.to_string()));
        std::fs::create_dir(&folder).unwrap();
        let mut writer = Writer::create(&folder.join(FILE_NAME)).unwrap();
        rollout.replay(&mut |record| writer.append(std::slice::from_ref(record)).unwrap());
        writer.flush().unwrap();

        let mut requests = 0;
        let stored = Stored::open(&folder.join(FILE_NAME)).unwrap();
        stored.replay(&mut |record| requests += u64::from(matches!(record, Record::Request(_))));
        assert_eq!(requests, rollout.requests());
    }
}
