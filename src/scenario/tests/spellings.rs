//! The many ways of typing one thing.

use super::Folder;

fn assert_same(before: &str, spellings: &[&str]) {
    let folder = Folder::new();
    let parse = |spelling| folder.parse(&format!("{before}{spelling}")).unwrap();
    for spelling in &spellings[1..] {
        assert_eq!(parse(spelling), parse(&spellings[0]), "{spelling}");
    }
}

#[test]
fn a_workload_is_named_as_kubectl_names_it() {
    assert_same("target: ", &["{workload: deployment/web}", "deploy/web", "Deployment/web", "deployments.apps/web"]);
    assert_same("target: {manifests: ./web.yaml", &["}", ", workload: web}", ", workload: deploy web}"]);
    assert_same("target: {workload: sts/db, service: ", &["db}", "svc/db}"]);
}

#[test]
fn a_hook_is_words_or_a_kubernetes_handler() {
    let before = "target:\n  command: serve\n  preStop: ";
    assert_same(
        before,
        &["sleep 2s", "2s", "2", "Sleep 2", "{sleep: {seconds: 2}}", "{sleep: 2s}", "'{\"sleep\": 2}'"],
    );
    assert_same(before, &["none", "None", "0s", "sleep 0", ""]);
    assert_same(before, &["{exec: {command: [sh, -c, a; b]}}", "exec sh -c 'a; b'", "{exec: sh -c 'a; b'}"]);
    assert_same(before, &["{httpGet: {path: /drain, port: 81}}", "httpGet :81/drain"]);
}

#[test]
fn a_step_is_a_word_a_value_or_a_mapping() {
    let before = "target: deploy/web\nsteps:\n- ";
    assert_same(before, &["rollout", "Rollout", "rollout:", "rollout: {}", "rollout: restart", "rollout restart"]);
    assert_same(before, &["delete", "delete: 1", "DELETE 1", "delete: {count: 1}"]);
    assert_same(before, &["wait: 90", "wait 1m30s", "wait: '90s'"]);
    assert_same(before, &["scale: {replicas: 2}", "scale: 2", "scale 2"]);
    assert_same(before, &["exec: [helm, upgrade, my web]", "exec: helm upgrade 'my web'"]);
    assert_same(before, &["evict: {timeout: 10s}", "evict:\n  timeout: 10s", "{timeout: 10, evict: 1}"]);
}

#[test]
fn traffic_takes_any_letter_case_and_the_usual_short_forms() {
    let before = "target: deploy/web\ntraffic:\n- ";
    assert_same(
        before,
        &["{protocol: http1, rate: 200, method: GET}", "{protocol: HTTP/1.1, rate: 200/s, method: get}"],
    );
    assert_same(before, &["{protocol: grpc-stream, route: nodeport}", "{protocol: gRPC_Stream, route: NodePort}"]);
    assert_same(before, &["expect: 2xx", "expect: [200-299]", "expect: 2XX", "expect: 200..299"]);
    assert_same(before, &["expect: [200, 404]", "expect: 200, 404"]);
    assert_same(before, &["{protocol: grpc, expect: [0, 5]}", "{protocol: grpc, expect: [OK, NOT_FOUND]}"]);
    assert_same(before, &["route: {url: 'http://a/b'}", "route: http://a/b", "url: HTTP://A:80/b"]);
    assert_same(before, &["headers: {A: 1, B: 'x: y'}", "headers: ['A:1', 'B: x: y']", "headers: [A: 1, B: 'x: y']"]);
    assert_same(before, &["path: /caf%C3%A9%20noir", "path: café noir"]);
    assert_same(before, &["body: {n: 1}", "{body: '{\"n\":1}', headers: {content-type: application/json}}"]);
}

#[test]
fn anchors_comments_and_empty_documents_change_nothing() {
    assert_same(
        "",
        &[
            "target: deploy/web\ntraffic: [{name: a, rate: 5}, {name: b, rate: 5}]",
            "---\n# nothing\n---\nx-slow: &slow {rate: 5}\ntarget: deploy/web # ours\ngates:\n\
             traffic:\n- {name: a, <<: *slow}\n- {<<: [*slow], name: b}\n---\n",
            "{\n\t\"target\": \"deploy/web\",\n\t\"traffic\": [{\"name\":\"a\",\"rate\":5},{\"name\":\"b\",\"rate\":5.0}]\n}",
        ],
    );
}
