mod deploy;
mod mistakes;
mod properties;
mod schema;
mod spellings;
mod vars;
mod work;

use std::fs;

use prost::Message;
use tempfile::TempDir;

use super::*;
use crate::error::Result;
use crate::model::{Gate, Protocol, Reuse};

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 10
      containers:
      - name: app
        lifecycle: {preStop: {sleep: {seconds: 3}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
";

const SHOP: &str = "syntax = 'proto3';
package shop;
message Order { string item = 1; int32 unit_count = 2; }
service Orders { rpc Place(Order) returns (Order); rpc Follow(Order) returns (stream Order); }
";

/// Between them, these use every key. Cargo sets CARGO_PKG_NAME for tests.
const EVERYTHING: [&str; 10] = [
    include_str!("everything.yaml"),
    "target: {workload: sts/db, namespace: shop, preStop: {sleep: {seconds: 2}}}",
    "target: {workload: ds/edge, preStop: {exec: {command: [nginx, -s, quit]}}}",
    "target: {workload: deploy/web, preStop: {httpGet: {path: /drain, port: 81, host: h, scheme: HTTPS}}}",
    "target: {command: serve, replicas: 3, ready: /up, stopSignal: INT, routingLag: 20ms, pid1: true, workingDir: /, \
     readyTimeout: 3s, grace: 1.5s}",
    "target: {command: serve, env: {A: SECRET}, preStop: {httpGet: {httpHeaders: [{name: a, value: SECRET}]}}}",
    deploy::CHART,
    deploy::IMAGE,
    work::JOBS,
    work::WORKER,
];

/// A folder with the files that the tests' scenarios name.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("web.yaml", WEB);
        folder.write("named.yaml", WEB.replace("{name: web}", "{name: web, namespace: shop}"));
        folder.write("shop.proto", SHOP);
        folder.write("shop.pb", protox::compile(["shop.proto"], [folder.0.path()]).unwrap().encode_to_vec());
        folder.write("any.pem", "-----BEGIN SECRET-----\n");
        folder.write("web-1.4.0.tgz", "");
        folder.write("ci.yaml", "image: {tag: '1.0'}\ndb: {password: from-a-values-file}");
        folder.write("token", "SECRET\r\n");
        folder.write("url", "https://hooks.example/SECRET\n");
        folder.write("users.csv", "name,count\nSECRET,1\nBo,many\n");
        folder.write("order.json", r#"{"item": "SECRET"}"#);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn parse(&self, text: &str) -> Result<Scenario> {
        Scenario::parse("s.yaml", text, self.0.path())
    }

    fn error(&self, text: &str) -> String {
        self.parse(text).expect_err(text).to_string().replace(&format!("{}/", self.0.path().display()), "")
    }

    fn traffic(&self, keys: &str) -> Traffic {
        self.parse(&format!("target: deploy/web\ntraffic: [{{{keys}}}]")).unwrap().traffic.remove(0)
    }
}

#[test]
fn manifests_alone_get_their_one_workload_and_every_default() {
    let scenario = Folder::new().parse("target: {manifests: web.yaml}").unwrap();
    let Target::Cluster(cluster) = &scenario.target else { panic!("{:?}", scenario.target) };
    assert_eq!((scenario.name.as_str(), cluster.workload.to_string().as_str()), ("s", "deployment/web"));
    let loads: Vec<_> = scenario.traffic.iter().map(|traffic| (traffic.load, traffic.connection)).collect();
    assert_eq!(loads, [(Load::Rate(100.0), Reuse::Fresh), (Load::Rate(25.0), Reuse::Pooled)]);
    assert_eq!(scenario.steps, [Step { action: Action::Rollout(Rollout::Restart), timeout: None }]);
    assert_eq!(scenario.gates, [Gate::defaults_beside(&[], true), vec![Gate::on_holds()]].concat());
}

#[test]
fn a_url_gives_the_protocol_host_path_and_tls() {
    let traffic = Folder::new().traffic("route: {url: 'wss://[::1]/chat room?t=1'}");
    assert_eq!((traffic.protocol(), &traffic.tls), (Protocol::Websocket, &Some(Tls::default())));
    assert_eq!(traffic.route, Route::Url { host: "::1".into(), port: 443, source: None, reaches_target: false });
    assert_eq!(traffic.payload.head().unwrap().path.reveal(), b"/chat%20room?t=1");
}

#[test]
fn a_header_from_a_file_loses_its_line_ending_and_a_body_does_not() {
    let traffic = Folder::new().traffic("headers: {A: {file: token, prefix: 'Bearer '}}, body: {file: token}");
    let super::Payload::Http1(request, _) = traffic.payload else { panic!("{traffic:?}") };
    assert_eq!(request.head.headers, [("A".to_owned(), Secret::new("Bearer SECRET"))]);
    assert_eq!((request.method.as_str(), request.body), ("POST", Some(Secret::new("SECRET\r\n"))));
}

#[test]
fn a_grpc_message_is_encoded_from_either_kind_of_definition() {
    let folder = Folder::new();
    let message = |keys: &str| {
        let super::Payload::Grpc(call) = folder.traffic(keys).payload else { panic!("{keys}") };
        call.message.unwrap()
    };
    for keys in [
        "proto: shop.proto, message: {item: tea, unitCount: 300}",
        r#"descriptorSet: shop.pb, message: '{"item": "tea", "unit_count": 300}'"#,
    ] {
        let encoded = message(&format!("protocol: grpc, path: shop.Orders/Place, {keys}"));
        assert_eq!(encoded.reveal(), b"\x0a\x03tea\x10\xac\x02");
    }
    assert_eq!(message("protocol: grpc, message: {service: db}").reveal(), b"\x0a\x02db");
}

#[test]
fn traffic_with_no_name_takes_one_that_no_other_has() {
    let scenario = Folder::new().parse("target: deploy/web\ntraffic: [{}, {}, {name: http1-2}]").unwrap();
    let names: Vec<_> = scenario.traffic.iter().map(|traffic| traffic.name.as_str()).collect();
    assert_eq!(names, ["http1", "http1-3", "http1-2"]);
}

#[test]
fn the_default_gates_stay_unless_their_measure_is_named_or_they_are_turned_off() {
    let gates = |keys: &str| {
        let scenario = Scenario::parse_generated(&format!("target: deploy/web\n{keys}")).ok()?;
        assert_eq!(Scenario::parse_generated(&scenario.to_yaml()).unwrap().gates, scenario.gates);
        Some(Vec::from_iter(scenario.gates.into_iter().map(String::from)).join(", "))
    };
    let kept = "p99 < 1s, failed < 1%, streamsCut == 0, killed == 0, crashed == 0, holdsDropped == 0";
    assert_eq!(gates("gates: [p99 < 1s, failed < 1%]").unwrap(), kept);
    assert_eq!(gates("gates: [p99 < 1s]\ndefaultGates: false").unwrap(), "p99 < 1s");
    assert_eq!(gates("defaultGates: false"), None);
}

#[test]
fn a_gate_on_a_steps_number_judges_that_step_in_every_round() {
    let repeated = |rounds, gate: &str| {
        let text = format!("target: deploy/web\nsteps: [wait, delete]\ngates: ['{gate}']");
        let mut scenario = Scenario::parse_generated(&text).unwrap();
        scenario.repeat(rounds);
        assert_eq!(Scenario::parse_generated(&scenario.to_yaml()).unwrap().steps.len(), 2 * rounds);
        scenario.gates[0].to_string()
    };
    assert_eq!(repeated(3, "failed{step=2} == 0"), "failed{step=2|4|6} == 0");
    assert_eq!(repeated(2, "max{phase=hook, step = 1|delete } < 1s"), "max{phase=hook, step=1|delete|3} < 1s");
    for (rounds, gate) in [(1, "failed{ step=2 } == 0"), (3, "failed{step=delete} == 0"), (3, "killed == 0")] {
        assert_eq!(repeated(rounds, gate), gate);
    }
}

#[test]
fn a_stored_scenario_holds_no_secret_and_loads_the_same_from_elsewhere() {
    let folder = Folder::new();
    for text in &EVERYTHING[..5] {
        let scenario = folder.parse(text).unwrap();
        let stored = scenario.to_yaml();
        assert!(!stored.contains("SECRET"), "{stored}");
        assert_eq!(Scenario::parse("other.yaml", &stored, "/".as_ref()).unwrap(), scenario, "{stored}");
    }
}

#[test]
fn a_secret_typed_into_a_scenario_is_removed_and_its_gap_is_never_sent() {
    let folder = Folder::new();
    for part in [
        "traffic: {headers: {Authorization: SECRET}}",
        "traffic: {headers: {A: {file: token, prefix: SECRET}}}",
        "traffic: {body: SECRET}",
        "traffic: {path: '/?token=SECRET'}",
        "traffic: {url: 'http://shop/?token=SECRET'}",
        "traffic: {protocol: websocket, message: {token: SECRET}}",
        "traffic: {protocol: grpc, path: /shop.Orders/Place, proto: shop.proto, message: {item: SECRET}}",
        "traffic: {tls: {cert: any.pem, key: '-----BEGIN SECRET'}}",
        "steps: {http: 'https://hooks.example/SECRET'}",
        "steps: {exec: [deploy, --token, SECRET]}",
        "steps: {rollout: {patch: {spec: {template: {spec: {containers: [{env: [{name: A, value: SECRET}]}]}}}}}}",
    ]
    .map(|part| format!("target: deploy/web\n{part}"))
    .iter()
    .map(String::as_str)
    .chain([EVERYTHING[5]])
    {
        let stored = folder.parse(part).unwrap().to_yaml();
        assert!(!stored.contains("SECRET"), "{stored}");
        assert!(folder.error(&stored).contains("was removed when the run was stored"), "{stored}");
    }
}

#[test]
fn each_object_of_a_manifest_knows_its_lines() {
    let text = format!(
        "# empty\n---\n---\n{WEB}---\nkind: List\nitems:\n- {{apiVersion: v1, kind: A, metadata: {{name: a}}}}\n---\n"
    );
    let manifests = read_manifests("m.yaml", text.as_bytes()).unwrap();
    let found: Vec<_> = manifests.iter().map(|manifest| (manifest.kind(), manifest.origin.as_str())).collect();
    assert_eq!(found, [("Deployment", "m.yaml:4"), ("Service", "m.yaml:15"), ("A", "m.yaml:21")]);
    assert_eq!(manifests[0].origin_of("/spec/template/spec/containers/0/lifecycle"), "m.yaml:13");
    assert_eq!(manifests[0].origin_of("/spec/template/spec/containers/0/absent"), "m.yaml:12");
}

#[test]
fn a_charts_tests_are_not_applied_and_its_namespace_can_be_dropped() {
    let folder = Folder::new();
    folder.write("test.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: t, annotations: {helm.sh/hook: test}}}");
    let scenario = folder.parse("target: {manifests: [named.yaml, test.yaml], ignoreNamespace: true}").unwrap();
    let Target::Cluster(cluster) = scenario.target else { panic!("not a cluster") };
    let metadata: Vec<_> = cluster.objects().iter().map(|object| object["metadata"].to_string()).collect();
    assert_eq!(metadata, [r#"{"name":"web"}"#; 2]);
}
