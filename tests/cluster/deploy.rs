//! A team's own deploy: its chart, its image, a rollout that it starts itself, and its own controller.

mod slow {
    use std::process::Command;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use rustix::process::Signal;
    use serde_json::{Value, json};

    use crate::safety::access::account;
    use crate::safety::relay::Relay;
    use crate::safety::running::{CLEAN, Running, draingauge};
    use crate::support::{
        BINARY, Cluster, Namespace, Outcome, eventually, kubectl, list, repository, scratch, stdout_of, unique, web,
        write,
    };

    /// The words are split at spaces, and a `+` is a space within one.
    fn check(words: &str) -> Running {
        let folder = scratch("check");
        let mut command = Command::new(BINARY);
        command
            .current_dir(repository(""))
            .arg("check")
            .args(words.split(' ').map(|word| word.replace('+', " ")))
            .arg("--out")
            .arg(&folder);
        Running::of(&mut command, folder)
    }

    fn namespace_of(outcome: &Outcome) -> String {
        outcome.printed.split(" in ").find(|rest| rest.starts_with("draingauge-")).unwrap()[..19].into()
    }

    fn left_of_the_chart() -> Vec<String> {
        let names = kubectl("get clusterroles,leases --namespace default --output name");
        let is_its = |name: &&str| name.contains("/web-example") || name.ends_with("draingauge-release-web");
        names.lines().filter(is_its).map(String::from).collect()
    }

    #[test]
    #[ignore = "needs a kind cluster and Helm: run scripts/test --full"]
    fn an_upgrade_to_a_release_with_no_hook_is_clean_and_its_rollback_names_the_new_revision() {
        let _cluster = Cluster::take();
        let outcome = check("--chart scenarios/chart --upgrade-set sleep=0").finish();
        outcome.assert_verdict("fail", Some("routing-lag"));
        let stops = outcome.terminations();
        let harm = |stop: &Value| (stop["step"].as_u64().unwrap(), stop["causes"] != json!([]));
        assert_eq!(Vec::from_iter(stops.iter().map(harm)), [(1, false), (1, false), (2, true), (2, true)], "{outcome}");
        let named = format!("revision 2 ({}), which step 1 (upgrade) brought", stops[3]["revision"].as_str().unwrap());
        assert!(outcome.summary()["findings"][0]["evidence"].as_str().unwrap().contains(&named), "{outcome}");
        assert_eq!(left_of_the_chart(), [""; 0]);
    }

    #[test]
    #[ignore = "needs a kind cluster and Helm: run scripts/test --full"]
    fn nothing_of_a_release_is_left_after_ctrl_c_or_after_kill_and_cleanup_in_mid_upgrade() {
        let _cluster = Cluster::take();
        for signal in [Signal::INT, Signal::KILL] {
            let running = check("--chart scenarios/chart --upgrade-set sleep=0,migration=100").until("Step 1");
            eventually("the hook ran", || {
                !list("jobs --all-namespaces --field-selector metadata.name=web-migrate").is_empty()
            });
            assert_eq!(left_of_the_chart().len(), 3);
            running.signal(signal);
            let namespace = namespace_of(&running.finish());
            if signal == Signal::KILL {
                let cleanup = draingauge(&["cleanup", "--namespace", &namespace]);
                assert_eq!(cleanup.code, Some(0), "{cleanup}");
            }
            assert_eq!(left_of_the_chart(), [""; 0]);
            eventually("its namespace had gone", || !kubectl("get namespaces --output name").contains(&namespace));
            assert!(!stdout_of(Command::new("ps").args(["-eo", "args"]), "").contains(&namespace), "helm still runs");
        }
    }

    #[test]
    #[ignore = "needs a kind cluster and Helm: run scripts/test --full"]
    fn cluster_scoped_objects_need_consent_off_kind_and_never_replace_a_namesake() {
        let (_cluster, relay) = (Cluster::take(), Relay::start());
        relay.hide_kind();
        let words = format!(
            "--chart scenarios/chart --upgrade-set sleep=0 --dry-run --kubeconfig {} --allow-context relayed --agent-image any",
            relay.kubeconfig
        );
        let refused = check(&words).finish();
        assert!(refused.code == Some(2) && refused.printed.contains("--allow-cluster-objects"), "{refused}");
        let words = format!("{words} --allow-cluster-objects");
        assert_eq!(check(&words).finish().code, Some(0));

        kubectl("create clusterrole web-example-migrate --verb get --resource pods");
        let refused = check(&words).finish();
        kubectl("delete clusterrole web-example-migrate");
        assert!(refused.code == Some(2) && refused.printed.contains("ClusterRole web-example-migrate"), "{refused}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_rollout_by_kubectl_is_awaited_and_judged_under_the_role_alone() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, CLEAN);
        let kubeconfig = account(&namespace, "deploy/rbac-await.yaml", "draingauge-await");
        let words = format!(
            "deploy/web -n {} --kubeconfig {kubeconfig} --allow-context limited --agent-image {} --disruption",
            namespace.name,
            cluster.image()
        );
        let unhook = r#"patch deployment/web --type json -p [{"op":"remove","path":"/spec/template/spec/containers/0/lifecycle"}]"#;
        for (change, verdict, cause) in
            [(unhook, "pass", None), ("rollout restart deployment/web", "fail", Some("routing-lag"))]
        {
            let running = check(&format!("{words} await")).until("Ready");
            namespace.kubectl(change);
            let outcome = running.finish();
            outcome.assert_verdict(verdict, cause);
            assert_eq!(outcome.terminations().len(), 2, "{outcome}");
        }
        let unanswered = check(&format!("{words} await+1s")).finish();
        unanswered.assert_verdict("inconclusive", None);
        assert_eq!(check(&format!("{words} rollout")).finish().code, Some(2));
    }

    #[test]
    #[ignore = "needs a kind cluster and Docker: run scripts/test --full"]
    fn a_shell_form_entrypoint_keeps_sigterm_and_the_same_tag_built_again_is_tested_anew() {
        let _cluster = Cluster::take();
        let server = "const s = require('http').createServer((q, r) => r.setHeader('connection', 'close').end()).listen(8080); \
                      process.on('SIGTERM', () => s.close())";
        let name = unique("entrypoint");
        for (entrypoint, verdict, cause) in [
            (format!("node -e \"{server}\""), "fail", Some("signal-ignored")),
            (json!(["node", "-e", server]).to_string(), "pass", None),
        ] {
            let dockerfile = format!("FROM real-servers:1\nENTRYPOINT {entrypoint}\n");
            stdout_of(Command::new("docker").args(["build", "--quiet", "--tag", &name, "-"]), &dockerfile);
            let outcome = check(&format!("--image {name} --port 8080 --pre-stop 3s --grace 8s")).finish();
            stdout_of(Command::new("docker").args(["rmi", &name]), "");
            outcome.assert_verdict(verdict, cause);
        }
        for node in list("nodes") {
            let remove = ["ctr", "--namespace=k8s.io", "images", "rm", &format!("docker.io/library/{name}:latest")];
            stdout_of(
                Command::new("docker").args(["exec", node["metadata"]["name"].as_str().unwrap()]).args(remove),
                "",
            );
        }
    }

    /// A kind of our own. Its spec says nothing of pods, and only its scale subresource says how many it has.
    struct Flock {
        group: String,
    }

    impl Flock {
        fn define(namespace: &Namespace) -> Self {
            let group = format!("{}.example", unique("tests"));
            let scale = json!({"specReplicasPath": ".spec.birds", "statusReplicasPath": ".status.birds"});
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"scale": scale}});
            let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": "Flock", "plural": "flocks"}, "versions": [version]});
            let metadata = json!({"name": format!("flocks.{group}")});
            namespace.apply(&json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec}).to_string());
            kubectl(&format!("wait --for condition=established crd/flocks.{group}"));
            let flock = json!({"apiVersion": format!("{group}/v1"), "kind": "Flock", "metadata": {"name": "web"}, "spec": {"birds": 2, "song": "a"}});
            namespace.apply(&flock.to_string());
            Self { group }
        }

        /// As Argo's controller does, it keeps a ReplicaSet for each revision, and scales the old ones away.
        fn reconcile(&self, namespace: &Namespace, image: &str) {
            let flock = namespace.list(&format!("flocks.{}", self.group)).remove(0);
            let (birds, song) = (&flock["spec"]["birds"], flock["spec"]["song"].as_str().unwrap());
            let (name, sets) = (format!("wing-{song}"), namespace.list("replicasets"));
            let current = sets.iter().find(|set| set["metadata"]["name"] == name);
            if current.is_none_or(|set| set["spec"]["replicas"] != *birds) {
                let deployment = web("web", 0, image, &format!("args: [sample], {CLEAN}"));
                let mut set: Value = serde_saphyr::from_str(deployment.split("---").next().unwrap()).unwrap();
                let owner = json!({"apiVersion": flock["apiVersion"], "kind": "Flock", "name": "web", "uid": flock["metadata"]["uid"], "controller": true});
                let labels = json!({"app": "web", "flock-pod-template-hash": song});
                (set["kind"], set["metadata"]) =
                    (json!("ReplicaSet"), json!({"name": name, "ownerReferences": [owner]}));
                (set["spec"]["replicas"], set["spec"]["selector"]["matchLabels"]) = (birds.clone(), labels.clone());
                set["spec"]["template"]["metadata"]["labels"] = labels;
                namespace.apply(&set.to_string());
            } else if current.is_some_and(|set| set["status"]["readyReplicas"] == *birds) {
                for old in sets.iter().filter(|set| Some(*set) != current && set["spec"]["replicas"] != 0) {
                    namespace.kubectl(&format!(
                        "scale replicaset/{} --replicas 0",
                        old["metadata"]["name"].as_str().unwrap()
                    ));
                }
            }
        }
    }

    impl Drop for Flock {
        fn drop(&mut self) {
            let _ = Command::new("kubectl").args(["delete", &format!("crd/flocks.{}", self.group)]).output();
        }
    }

    struct Stop<'a>(&'a AtomicBool);

    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_custom_resource_is_deleted_from_evicted_from_scaled_and_awaited_and_is_refused_a_rollout() {
        let cluster = Cluster::take();
        let (namespace, image, stopped) = (cluster.namespace(), cluster.image(), AtomicBool::new(false));
        namespace.apply(web("web", 0, image, "").split("---").nth(1).unwrap());
        let flock = Flock::define(&namespace);
        let workload = format!("flocks.{}/web", flock.group);
        std::thread::scope(|scope| {
            let _stop = Stop(&stopped);
            scope.spawn(|| {
                while !stopped.load(Ordering::Relaxed) {
                    flock.reconcile(&namespace, image);
                    std::thread::sleep(Duration::from_secs(1));
                }
            });
            eventually("it had pods", || namespace.list("pods --field-selector status.phase=Running").len() == 2);
            let target = format!("{workload} -n {}", namespace.name);
            for (flag, named) in
                [("--disruption rollout", "`rollout` works only on"), ("--grace 9s", "cannot be set on")]
            {
                let refused = check(&format!("{target} {flag}")).finish();
                assert!(refused.code == Some(2) && refused.printed.contains(named), "{refused}");
            }

            let scenario = write(
                "flock",
                &format!(
                    "target: {{workload: {workload}, namespace: {}}}\ntraffic: [{{rate: 100}}]\nsteps: [delete, evict, drain, await, scale 1]",
                    namespace.name
                ),
            );
            let running = Running::start(&cluster, &scenario, &[]).until("Ready");
            namespace.kubectl(&format!(r#"patch {workload} --type merge -p {{"spec":{{"song":"b"}}}}"#));
            let outcome = running.finish();
            outcome.assert_verdict("pass", None);
            let stops = outcome.terminations();
            let revisions = |step| {
                Vec::from_iter(stops.iter().filter(|it| it["step"] == step).map(|it| it["revision"].as_str().unwrap()))
            };
            assert_eq!([1, 2, 4, 5].map(revisions), [vec!["a"], vec!["a"], vec!["a", "a"], vec!["b"]], "{outcome}");
            assert!(!revisions(3).is_empty(), "{outcome}");
            assert_eq!(namespace.list(&format!("flocks.{}", flock.group))[0]["spec"]["birds"], 2);
        });
    }
}
