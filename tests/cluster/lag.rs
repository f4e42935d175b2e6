//! A routing lag that is added to kind's own.

use crate::support::Cluster;

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_sleep_must_outlast_the_added_lag_which_is_no_part_of_the_measured_one() {
        let cluster = Cluster::take();
        for (sleep, verdict, cause) in [(3, "fail", Some("routing-lag")), (8, "pass", None)] {
            let namespace = cluster.sample(2, &format!("lifecycle: {{preStop: {{sleep: {{seconds: {sleep}}}}}}}"));
            let outcome = cluster.run(&namespace.scenario("  grace: 20s\nsteps: [delete]"), &["--routing-lag", "6s"]);
            outcome.assert_verdict(verdict, cause);
            let stop = &outcome.terminations()[0];
            assert!(stop["routingLagMs"].as_f64().unwrap() < 3_000.0, "{outcome}");
            assert_eq!((stop["lagToleratedMs"].as_f64().unwrap() / 1e3).floor(), f64::from(sleep), "{outcome}");
            outcome.assert_one_row_for_each_request();
        }
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_pod_with_no_hook_cannot_pass_a_lone_delete_by_luck() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, "");
        let outcome = cluster.run(&namespace.scenario("steps: [delete]"), &[]);
        outcome.assert_verdict("fail", Some("routing-lag"));
        assert!(outcome.rows("requests.csv").iter().any(|row| row["late"] == "true" && row["outcome"] != "ok"));
    }
}
