//! What a user is told.

use super::{Folder, WEB};

fn assert_told(before: &str, cases: &[(&str, &str)]) {
    let folder = Folder::new();
    for (typed, told) in cases {
        let error = folder.error(&format!("{before}{typed}"));
        assert!(error.contains(told), "{typed}\n{error}");
    }
}

#[test]
fn an_error_shows_the_file_the_line_and_the_fix() {
    assert_eq!(
        Folder::new().error("target: deploy/web\ntraffic:\n  - {name: é, rtae: 200}\n"),
        "s.yaml:3:15: `rtae` is not a key of a traffic group; did you mean `rate`?\n  \
         3 |   - {name: é, rtae: 200}\n    |               ^^^^"
    );
}

#[test]
fn a_slip_gets_the_word_that_was_meant() {
    assert_told(
        "",
        &[
            ("target: {workload: deploy/web, pre_stop: 2s}", "did you mean `preStop`?"),
            ("target: {workload: deploy/web, terminationGracePeriodSeconds: 5}", "did you mean `grace`?"),
            ("target: deploymnet/web", "did you mean `deployment`?"),
            ("target: deploy/web\ngrace: 5s", "it belongs in `target`"),
            ("target: deploy/web\ntraffic: {protocol: websokcet}", "did you mean `websocket`?"),
            ("target: deploy/web\nsteps: [rolout]", "did you mean `rollout`?"),
            ("target: deploy/web\nsteps: [evcit: 1]", "did you mean `evict`?"),
            ("target: deploy/web\nsteps:\n- delete:\n  count: 2", "indent the step's own keys under `delete`"),
            ("target: deploy/web\nrequire: inflite", "`inFlight`"),
            ("target: deploy/web\ngates: ['failed{traffic=poold} == 0']", "did you mean `pooled`?"),
            ("target: deploy/web\ngates: ['failed{step=2} == 0']", "there is no step 2"),
            ("target:\n\tworkload: deploy/web", "indent with spaces"),
            ("target: deploy/web\ntarget: deploy/api", "s.yaml:2:1: this key is a duplicate"),
            ("target: deploy/web\n---\ntarget: deploy/api", "a file holds one scenario"),
            ("name:\u{a0}a\ntarget: deploy/web", "s.yaml:1:6: this is a no-break space"),
            ("```yaml\ntarget: deploy/web\n```", "Markdown fence"),
            ("format: 2\nnewKey: 1", "a newer draingauge"),
            ("# nothing", "s.yaml is empty"),
            (WEB, "`draingauge check -f FILE`"),
        ],
    );
}

#[test]
fn a_key_that_would_be_ignored_is_refused() {
    assert_told(
        "target: deploy/web\ntraffic:\n- ",
        &[
            ("{protocol: websocket, rate: 5}", "as `streams: 10`"),
            ("{protocol: grpc, streams: 5}", "`protocol: grpc-stream`"),
            ("{rate: 5, streams: 5}", "exclude each other"),
            ("{protocol: tcp, path: /}", "`path` does not fit tcp"),
            ("{interval: 1s}", "`interval` does not fit http1"),
            ("{dns: once}", "`route: headless`"),
            ("{connection: fresh, pool: {size: 1}}", "`connection: pooled`"),
            ("{protocol: websocket, expect: 101}", "close code"),
            ("{protocol: grpc, method: GET}", "always uses POST"),
            ("{headers: {A: 'Bearer ${TOKEN}'}}", "not expanded"),
            ("{headers: {A: {env: DRAINGAUGE_TEST_UNSET}}}", "DRAINGAUGE_TEST_UNSET is not set"),
        ],
    );
}

#[test]
fn what_a_stage_cannot_do_is_refused() {
    assert_told(
        "",
        &[
            ("target: {command: serve, namespace: a}", "`namespace` is for a cluster"),
            ("target: {workload: deploy/web, replicas: 2}", "`replicas` is for the local stage"),
            ("target: {command: serve}\nsteps: [drain]", "no nodes"),
            ("target: {command: serve}\ntraffic: {route: headless}", "no DNS"),
            ("target: {command: 'build && serve'}", "sh -c"),
            ("target: ds/edge\nsteps: [scale 2]", "cannot be scaled"),
            ("traffic: {path: /}", "nowhere to go"),
            ("traffic: {url: 'http://a'}\nsteps: [rollout]", "has no `target`"),
            ("target: deploy/web\ngates: []", "`gates` is empty"),
            ("target: deploy/../secrets", "not a Kubernetes name"),
        ],
    );
}

#[test]
fn a_sleep_that_kubernetes_would_refuse_is_refused_only_on_a_cluster() {
    assert_told(
        "target: {manifests: web.yaml, ",
        &[
            ("preStop: 1.5s}", "use `sleep 2s`, or `exec sleep 1.5`"),
            ("preStop: 11s}", "of 11s is longer than the grace period of 10s"),
            ("preStop: 5s, grace: 4s}", "of 5s is longer than the grace period of 4s"),
            ("grace: 2s}", "of 3s is longer than the grace period of 2s"),
            ("grace: 4.5s}", "whole seconds"),
        ],
    );
    Folder::new().parse("target: {command: serve, preStop: 5.5s, grace: 0.5s}").unwrap();
}

#[test]
fn manifests_must_hold_the_target_and_stay_in_one_namespace() {
    let folder = Folder::new();
    folder.write("api.yaml", WEB.replace("web", "api"));
    folder.write("role.yaml", "\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}");
    folder.write("chart.yaml", "kind: Service\nmetadata:\n  name: {{ .Release.Name }}\n");
    for (keys, told) in [
        ("[web.yaml, api.yaml]", "name one: `deployment/web` or `deployment/api`"),
        ("web.yaml, workload: sts/web", "`statefulset/web` is not in the manifests; use `deployment/web`"),
        ("web.yaml, service: api", "no service `api`; use `web`"),
        ("web.yaml, container: main", "no container `main`; use `app`"),
        ("[web.yaml, role.yaml]", "ClusterRole `r` at role.yaml:2 is cluster-scoped"),
        ("named.yaml", "Deployment `web` at named.yaml:3 names the namespace \"shop\""),
        ("[web.yaml, web.yaml]", "at both web.yaml:1 and web.yaml:1"),
        ("chart.yaml", "`helm template`"),
        ("absent.yaml", "cannot read absent.yaml"),
    ] {
        let error = folder.error(&format!("target: {{manifests: {keys}}}"));
        assert!(error.contains(told), "{error}");
    }
}

#[test]
fn a_grpc_call_is_checked_against_its_definition() {
    assert_told(
        "target: deploy/web\ntraffic: {protocol: grpc, path: /shop.Orders/",
        &[
            ("Plaec, proto: shop.proto}", "did you mean `/shop.Orders/Place`?"),
            ("Follow, proto: shop.proto}", "use `protocol: grpc-stream`"),
            ("Place, proto: shop.proto, message: {itme: a}}", "did you mean `item`?"),
            ("Place, proto: shop.proto, message: {unitCount: many}}", "`unitCount` does not fit its type"),
            ("Place, message: {item: a}}", "add `proto: FILE`"),
            ("Place, proto: web.yaml}", "web.yaml:1:1"),
            ("Place, descriptorSet: shop.proto}", "--descriptor_set_out"),
        ],
    );
}

#[test]
fn no_error_repeats_a_secret() {
    let folder = Folder::new();
    folder.write("secret.yaml", "kind: Secret\nstringData: {password: SECRET, password: SECRET}");
    folder.write("nameless.yaml", "{kind: Secret, apiVersion: v1, stringData: {name: SECRET}}");
    for typed in [
        "traffic: [{rate: x, headers: {Authorization: Bearer SECRET}, body: SECRET, path: '/?k=SECRET'}]",
        "traffic: [{haeders: {name: SECRET}, bdy: SECRET, token: SECRET}]",
        "traffic: [{headers: {Authorization SECRET}}]",
        "traffic: [{headers: ['Authorization SECRET']}]",
        "traffic: [{headers: {Cookie: a=1, b=SECRET}}]",
        "traffic: [{headers: {Cookie: a, SECRET}}]",
        "traffic: [{headers: {A: \"SECRET\\n1\"}}]",
        "traffic: [{body: a, SECRET}]",
        "traffic: [{rate: x, message: {name: SECRET}}]",
        "traffic: [{url: 'https://user:SECRET@shop/'}]",
        "traffic: [{route: 'ftp://shop/SECRET'}]",
        "traffic: [{route: 'user:SECRET@shop/'}]",
        "traffic: [{path: 'https://shop/?k=SECRET'}]",
        "traffic: [{protocol: grpc, path: /shop.Orders/Place, proto: shop.proto, message: {unitCount: SECRET}}]",
        "traffic: [{protocol: grpc, message: SECRET}]",
        "traffic:\n- headers:\n    A: ${X} #SECRET",
        "traffic:\n- headers:\n    A: SECRET: SECRET",
        "traffic:\n- headers:\n    name: \"SECRET",
        "traffic:\n- headers:\n    A: !SECRET",
        "traffic:\n- headers:\n    A: *SECRET",
        "traffic:\n- headers:\n  Authorization: SECRET",
        "traffic:\n- body: |\n    a\n   SECRET\n",
        "traffic:\n- protocol: grpc\n  message: |\n    SECRET\n",
        "steps: [{http: 'hooks/SECRET'}]",
        "steps: ['exec deploy SECRET && b']",
        "steps: [{timeout: x, exec: [deploy, SECRET]}]",
    ]
    .map(|typed| format!("target: deploy/web\n{typed}"))
    .into_iter()
    .chain(["secret", "nameless"].map(|file| format!("target: {{manifests: {file}.yaml}}")))
    {
        let error = folder.error(&typed);
        assert!(error.starts_with("s.yaml:") && !error.contains("SECRET"), "{typed}\n{error}");
    }
}

#[test]
fn what_is_over_a_limit_is_refused_with_the_limit() {
    let laughs: String = (1..12).map(|n| format!("x-{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let tower: String = (1..99).map(|n| format!("x-{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert_told(
        "target: deploy/web\n",
        &[
            (&format!("x-0: &a0 a\n{laughs}"), "limit of 500000 values"),
            (&format!("x-0: &a0 {}\n{laughs}", "a".repeat(100_000)), "or 32 MiB"),
            (&format!("x-0: &a0 a\n{tower}"), "limit of 64 levels"),
            (&format!("x-0: {}", "[".repeat(100_000)), "limit of 64 levels"),
            (&format!("x-0:\n{}a", "- ".repeat(100_000)), "limit of 64 levels"),
            ("x-0: &a [*a]", "inside its own anchor"),
            ("traffic: {rate: 1e9}", "limits of 0.01 to 200000"),
            ("traffic: [{rate: 120000}, {rate: 120000}]", "all traffic together"),
            ("traffic: {streams: 99999999999999999999}", "limits of 1 to 20000"),
            (&format!("traffic: [{}]", "{},".repeat(65)), "limit of 64"),
            ("steps: [wait 25h]", "limit of 24h"),
            ("traffic: {body: {file: /dev/zero}}", "limit of 16 MiB"),
        ],
    );
}
