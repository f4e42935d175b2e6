//! A connect that goes unanswered leaves a conntrack entry that points at the dead pod for two minutes. A later run
//! that reused its source port would lose that request, and blame a setting that is sound.

use crate::support::Cluster;

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_bad_run_leaves_nothing_that_fails_the_next_on_the_same_service() {
    let cluster = Cluster::take();
    let namespace = cluster.sample(2, "");
    let traffic = "traffic: [{rate: 200, connection: fresh}]\n";
    let broken = namespace.scenario(traffic);
    let fixed = namespace.scenario(&format!("  preStop: sleep 3s\n{traffic}"));

    let mut unanswered = 0;
    for _ in 0..2 {
        let outcome = cluster.run(&broken, &[]);
        outcome.assert_verdict("fail", Some("routing-lag"));
        unanswered += outcome.rows("requests.csv").iter().filter(|row| row["outcome"] == "connect-timeout").count();

        let outcome = cluster.run(&fixed, &[]);
        outcome.assert_verdict("pass", None);
        assert_eq!(outcome.summary()["requests"]["failed"], 0, "the warm-up lost requests: {outcome}");
    }
    assert!(unanswered > 0, "no connect went unanswered, so the trap was never set");
}
