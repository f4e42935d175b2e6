//! Several agents share one schedule and make one history.

use std::collections::BTreeSet;

use crate::support::{Cluster, Outcome};

/// How many requests were scheduled in the five seconds after the first step began.
fn scheduled_in_five_seconds(outcome: &Outcome) -> usize {
    let from = outcome.summary()["steps"][0]["startedMs"].as_f64().unwrap();
    let times = outcome.rows("requests.csv").into_iter().map(|row| row["scheduled_ms"].parse::<f64>().unwrap());
    times.filter(|at| (from..from + 5000.0).contains(at)).count()
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn three_agents_give_the_verdict_and_the_count_of_one() {
        let cluster = Cluster::take();
        let hook = "lifecycle: {preStop: {sleep: {seconds: 3}}}";
        for (container, verdict, cause) in [(hook, "pass", None), ("", "fail", Some("routing-lag"))] {
            let namespace = cluster.sample(2, container);
            for agents in [1, 3] {
                let rest =
                    format!("agent: {{replicas: {agents}}}\ntraffic: [{{rate: 150}}]\nsteps: [wait: 2s, rollout]");
                let outcome = cluster.run(&namespace.scenario(&rest), &[]);
                outcome.assert_verdict(verdict, cause);
                outcome.assert_no_pod_is_misnamed();
                assert_eq!(scheduled_in_five_seconds(&outcome), 750, "{outcome}");
                let nodes: BTreeSet<_> = (outcome.terminations().iter())
                    .filter_map(|stopped| stopped["routingLagByNodeMs"].as_object().cloned())
                    .flat_map(|lags| lags.into_iter().map(|(node, _)| node))
                    .collect();
                assert_eq!(nodes.len(), if agents == 1 { 0 } else { 3 }, "{outcome}");
            }
        }
    }
}
