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

    // Whether routing outlasts a pod's address is a matter of chance, so setting the trap can take several rollouts.
    let is_set = (0..6).any(|_| {
        let outcome = cluster.run(&broken, &[]);
        outcome.assert_verdict("fail", Some("routing-lag"));
        outcome.rows("requests.csv").iter().filter(|row| row["outcome"] == "connect-timeout").count() >= 10
    });
    assert!(is_set, "too few connects went unanswered to set the trap");

    let outcome = cluster.run(&fixed, &[]);
    outcome.assert_verdict("pass", None);
    assert_eq!(outcome.summary()["requests"]["failed"], 0, "the warm-up lost requests: {outcome}");
}
