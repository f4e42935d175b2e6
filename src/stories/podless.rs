//! The stored runs of the corpus, as an agent on the pod network would have recorded them: with no word of conntrack's.

use std::path::Path;

use crate::analysis::analyse;
use crate::history::{Connection, FILE_NAME, Peer, Record, Replay, Request, Stored, Stream};
use crate::model::{RouteKind, StepFacts, Verdict};

#[test]
fn every_rollout_of_the_corpus_through_the_service_keeps_its_verdict_with_no_pod_known() {
    let mut compared = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/corpus").read_dir().unwrap() {
        let (folder, mut history) = (entry.unwrap().path(), Vec::new());
        Stored::open(&folder.join(FILE_NAME)).unwrap().replay(&mut |record| {
            let mut record = record.clone();
            if let Record::Request(Request { peer, .. })
            | Record::Connection(Connection { peer, .. })
            | Record::Stream(Stream { peer, .. }) = &mut record
            {
                *peer = Peer { dialed: peer.dialed, ..Peer::default() };
            }
            history.push(record);
        });
        let analysis = analyse(&history);
        if analysis.run.steps == [StepFacts::Restart] && analysis.run.traffic[0].route == RouteKind::Service {
            let verdict = if folder.to_string_lossy().ends_with("-fixed") { Verdict::Pass } else { Verdict::Fail };
            assert_eq!(analysis.verdict, verdict, "{}: {:?}", folder.display(), analysis.doubts);
            compared += 1;
        }
    }
    assert!(compared >= 34, "{compared}");
}
