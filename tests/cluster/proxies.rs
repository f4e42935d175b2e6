//! Traffic through a proxy, and agents in a namespace that limits them. The Ingress tests need kind/ingress.

mod slow {
    use crate::support::{Cluster, Outcome, repository, write};

    /// The sample server behind these manifests. Its header is not read, as if it had none.
    fn run(cluster: &Cluster, manifests: &[&str], traffic: &str, rest: &str) -> Outcome {
        let paths = ["deployment", "service"].iter().chain(manifests);
        let paths: Vec<_> = paths.map(|name| repository(&format!("scenarios/manifests/{name}.yaml"))).collect();
        let scenario = format!(
            "target: {{manifests: {paths:?}, workload: deployment/web, service: web, preStop: sleep 5s}}\n\
             traffic: [{{{traffic}, rate: 50, podHeader: x-absent}}]\n{rest}"
        );
        cluster.run(&write("proxied", &scenario), &[])
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn with_no_header_and_no_privilege_an_ingress_passes_by_elimination() {
        let outcome = run(&Cluster::take(), &["ingress"], "route: ingress", "agent: {network: pod}");
        outcome.assert_verdict("pass", None);
        assert!(outcome.printed.contains("by elimination"), "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_url_that_leads_elsewhere_does_not_pass() {
        let cluster = Cluster::take();
        // The Ingress has no rule for this host, so Traefik answers by itself.
        let elsewhere = "url: 'http://traefik.traefik/', headers: {Host: other.example}, expect: [404]";
        run(&cluster, &["ingress"], elsewhere, "agent: {network: pod}").assert_verdict("inconclusive", None);
        let outcome = run(&cluster, &["ingress"], &format!("{elsewhere}, reachesTarget: true"), "");
        outcome.assert_verdict("inconclusive", None);
        assert!(outcome.summary()["headline"].as_str().unwrap().contains("was seen to arrive"), "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn an_agent_is_admitted_under_a_quota_on_limits_and_with_its_patch() {
        let quota = write(
            "quota",
            "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: limits}\nspec:\n  hard: {limits.cpu: 2, limits.memory: 1Gi}\n  \
             scopes: [Terminating]\n",
        );
        let manifests = ["deployment", "service"].map(|name| repository(&format!("scenarios/manifests/{name}.yaml")));
        // With a deadline, the agent's pod alone is under this quota.
        let scenario = format!(
            "target: {{manifests: [{quota:?}, {:?}, {:?}], workload: deployment/web, preStop: sleep 3s}}\n\
             agent: {{patch: {{metadata: {{labels: {{team: shop}}}}, spec: {{activeDeadlineSeconds: 600}}}}}}\n\
             steps:\n  - exec: [sh, -c, \"kubectl get pods -l team=shop -o yaml | grep -q 'memory: 256Mi'\"]\n  - rollout\n",
            manifests[0], manifests[1]
        );
        Cluster::take().run(&write("patched", &scenario), &["--allow-exec"]).assert_verdict("pass", None);
    }
}
