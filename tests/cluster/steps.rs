//! The steps and overrides that no example takes.

mod slow {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use crate::support::{Cluster, Outcome, repository, web, write};

    fn run(kind: &str, rest: &str) -> Outcome {
        let manifests =
            [format!("{kind}.yaml"), "service.yaml".into()].map(|file| repository("scenarios/manifests").join(file));
        let scenario = format!("target:\n  manifests: {manifests:?}\n  workload: {kind}/web\n{rest}");
        Cluster::take().run(&write("scenario", &scenario), &[])
    }

    fn each(outcome: &Outcome, field: &str) -> Vec<serde_json::Value> {
        outcome.terminations().iter().map(|stopped| stopped[field].clone()).collect()
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_statefulset_is_patched_undone_and_scaled() {
        let patch = "{spec: {template: {spec: {terminationGracePeriodSeconds: 8}}}}";
        let steps = format!(
            "steps: [scale: {{replicas: 3}}, scale: {{replicas: 2}}, rollout: {{patch: {patch}}}, rollout: {{undo: true}}, delete]"
        );
        let outcome = run("statefulset", &format!("  preStop: sleep 2s\n{steps}"));
        outcome.assert_verdict("pass", None);
        assert_eq!(each(&outcome, "graceMs"), [10_000.0, 10_000.0, 10_000.0, 8_000.0, 8_000.0, 10_000.0], "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn an_http_hook_holds_the_signal_back_and_an_http_step_is_made() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let steps =
            format!("steps: [http: {{url: 'http://{}/go', method: POST}}, evict]", listener.local_addr().unwrap());
        let called = std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            let head: Vec<_> =
                BufReader::new(&socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            socket.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
            head[0].clone()
        });
        let hook = "  preStop: {httpGet: {path: '/prestop?ms=3000', port: 8080}}\n";
        let outcome = run("daemonset", &format!("{hook}{steps}"));
        outcome.assert_verdict("pass", None);
        assert_eq!(called.join().unwrap(), "POST /go HTTP/1.1");
        assert!(each(&outcome, "hookTimeMs")[0].as_f64().unwrap() >= 2900.0, "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_delete_can_shorten_the_grace_and_one_by_force_never_passes() {
        let hook = "  preStop: {exec: {command: [sleep, '2']}}\ntraffic: [{rate: 50}]\n";
        let outcome = run("deployment", &format!("{hook}steps: [delete: {{grace: 5s}}, delete: {{force: true}}]"));
        assert_eq!(each(&outcome, "how"), ["delete", "forceDelete"], "{outcome}");
        assert_eq!(each(&outcome, "graceMs")[0], 5000.0, "{outcome}");
        assert_eq!(each(&outcome, "killed"), [false.into(), serde_json::Value::Null], "{outcome}");
        assert!(matches!(outcome.code, Some(1 | 3)), "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_second_delete_is_noted_and_hides_no_kill() {
        let cluster = Cluster::take();
        let namespace = cluster.namespace();
        namespace.apply(&web("web", 2, cluster.image(), "args: [sample, --on-signal, ignore]"));
        namespace.wait_for_web();
        let pod = namespace.kubectl("get pods --output jsonpath={.items[0].metadata.name}");
        let delete = format!("kubectl delete pod {pod} --wait=false");
        let steps =
            format!("steps: [exec: [sh, -c, '{delete} --grace-period=15; sleep 2; {delete} --grace-period=4']]");
        let outcome = cluster.run(&namespace.scenario(&format!("traffic: [{{rate: 50}}]\n{steps}")), &["--allow-exec"]);
        assert!(outcome.printed.contains("from 15 s to 4 s"), "{outcome}");
        assert_ne!(each(&outcome, "killed"), [false], "{outcome}");
        assert!(matches!(outcome.code, Some(1 | 3)), "{outcome}");
    }

    /// Plain TCP has no server of its own in the corpus, so it listens to HAProxy, which waits for a request.
    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn plain_tcp_sees_a_real_server_close() {
        let manifests = repository("corpus/hard-stop/manifests/broken.yaml");
        let scenario = format!(
            "target: {{manifests: [{manifests:?}]}}\ntraffic: [{{protocol: tcp, streams: 6}}]\nsteps: [delete]"
        );
        let outcome = Cluster::take().run(&write("scenario", &scenario), &[]);
        let ended: Vec<_> =
            outcome.rows("streams.csv").into_iter().filter(|row| !row["since_signal_ms"].is_empty()).collect();
        assert!(!ended.is_empty() && ended.iter().all(|row| row["end"] == "goodbye"), "{ended:?}: {outcome}");
        outcome.assert_verdict("pass", None);
    }
}
