//! An API with a login, unique ids and a data file, on both stages. The local stage needs Node for it.

use serde_json::json;

use crate::support::{Cluster, Outcome, repository, web, write};

const SHOP: &str = include_str!("../fixtures/shop.js");

fn requests() -> String {
    let users = write(
        "users",
        "\u{feff}name;password\r\n\"Ann \"\"A\"\" & Co\";open sesame\r\n\r\n\"Jörg; Köln\";open sesame\r\n",
    );
    let login =
        json!({"path": "/login", "body": {"password": "{{user.password}}"}, "take": {"json": "/token"}, "every": "3s"});
    let traffic = json!({
        "path": "/orders/{{n}}",
        "headers": {"Authorization": "Bearer {{token}}"},
        "body": {"id": "{{order}}", "user": "{{user.name}}"},
        "expectBody": {"json": {"/status": "ok", "/id": "{{order}}"}},
        "rate": 90,
    });
    let vars = json!({"n": "sequence", "order": "uuid", "user": {"csv": users}, "token": {"login": login}});
    format!("vars: {vars}\ntraffic: [{traffic}]\nsteps: [rollout, wait 3s]\n")
}

fn assert_judged(outcome: &Outcome, conduct: &str) {
    if conduct == "empty" {
        outcome.assert_verdict("fail", Some("rejects-while-routed"));
        assert!(outcome.rows("requests.csv").iter().all(|row| ["ok", "body"].contains(&&*row["outcome"])), "{outcome}");
    } else {
        outcome.assert_verdict("pass", None);
    }
    let logs =
        outcome.folder.join("output").read_dir().unwrap().map(|log| std::fs::read_to_string(log.unwrap().path()));
    let logs: String = logs.map(Result::unwrap).collect();
    assert!(logs.contains("issued <hidden>") && !logs.contains("canary"), "{outcome}");
    let mut orders: Vec<_> = logs.lines().filter_map(|line| Some(line.split_once("order ")?.1)).collect();
    let count = orders.len();
    orders.sort_unstable();
    orders.dedup();
    assert!(count > 50 && orders.len() == count, "{} of {count} orders are distinct: {outcome}", orders.len());
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn an_api_behind_a_login_passes_when_right_and_fails_when_it_answers_with_nothing() {
        let cluster = Cluster::take();
        for conduct in ["right", "empty"] {
            let target = json!({"command": ["node", repository("tests/fixtures/shop.js"), conduct]});
            let scenario = write("scenario", &format!("target: {target}\n{}", requests()));
            assert_judged(&cluster.run(&scenario, &[]), conduct);

            let namespace = cluster.namespace();
            let command = format!("command: {}", json!(["node", "-e", SHOP, conduct]));
            namespace.apply(&web("web", 2, "real-servers:1", &command));
            namespace.wait_for_web();
            let scenario = namespace.scenario(&format!("  routingLag: 1s\nagent: {{replicas: 3}}\n{}", requests()));
            assert_judged(&cluster.run(&scenario, &[]), conduct);
        }
    }
}
