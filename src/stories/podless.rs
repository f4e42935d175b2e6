//! Stored runs in which no pod is known. Those of the corpus are read as an agent on the pod network would record them.

use std::path::Path;

use crate::analysis::analyse;
use crate::history::{Connection, FILE_NAME, Peer, Record, Replay, Request, Stored, Stream};
use crate::model::{Cause, RouteKind, StepFacts};

#[test]
fn every_rollout_of_the_corpus_through_the_service_keeps_its_verdict_with_no_pod_known() {
    let mut compared = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/corpus").read_dir().unwrap() {
        let (folder, mut history) = (entry.unwrap().path(), Vec::new());
        let stored = Stored::open(&folder.join(FILE_NAME)).unwrap();
        stored.replay(&mut |record| {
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
            assert_eq!(analysis.verdict, analyse(&stored).verdict, "{}: {:?}", folder.display(), analysis.doubts);
            compared += 1;
        }
    }
    assert!(compared >= 34, "{compared}");
}

/// Rollouts of uvicorn with no hook, on kind. Traefik gave 502s and timeouts, and HAProxy prompt and slow 503s.
#[test]
fn every_failure_through_a_real_proxy_is_routing_lag() {
    for (proxy, failed) in [("traefik", 52), ("haproxy", 21)] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/proxies/{proxy}.bin"));
        let findings = analyse(&Stored::open(&path).unwrap()).findings;
        let findings: Vec<_> = findings.iter().map(|finding| (finding.cause, finding.harms.failed)).collect();
        assert_eq!(findings, [(Cause::RoutingLag, failed)], "{proxy}");
    }
}
