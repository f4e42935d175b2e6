use clap::Parser;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Draft, Port, Words};
use crate::error::Result;
use crate::model::Protocol;
use crate::scenario::{Load, Role, Route, Scenario, Target, Traffic};

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    words: Words,
}

fn scenario(arguments: &[&str], objects: &[Value]) -> Result<Scenario> {
    let words = Command::try_parse_from(["check"].iter().chain(arguments)).unwrap().words;
    let target = Draft::target(&words)?.scenario()?.target;
    Draft::whole(&words, &target, &Port::behind(&target, objects)?)?.scenario()
}

/// A Deployment with the ports `main` (8080) and `admin` (9090), and a Service whose port leads to the first.
fn objects(mut port: Value, probe: Value) -> [Value; 2] {
    (port["port"], port["targetPort"]) = (json!(80), json!(8080));
    let ports = json!([{"name": "main", "containerPort": 8080}, {"name": "admin", "containerPort": 9090}]);
    [
        json!({"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {
            "metadata": {"labels": {"app": "web"}},
            "spec": {"containers": [{"name": "app", "ports": ports, "readinessProbe": probe}]},
        }}}),
        json!({"kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}, "ports": [port]}}),
    ]
}

fn traffic(flags: &str, port: Value, probe: Value) -> Vec<Traffic> {
    let arguments: Vec<_> = ["deploy/web"].into_iter().chain(flags.split_whitespace()).collect();
    scenario(&arguments, &objects(port, probe)).unwrap().traffic
}

fn outline(traffic: &[Traffic]) -> Vec<String> {
    traffic
        .iter()
        .map(|it| format!("{} {} {} {}", it.name, it.protocol(), it.payload.method(), it.public_path()))
        .collect()
}

fn allowed(traffic: &Traffic) -> Vec<u16> {
    [200, 400, 404, 429, 500, 502, 503]
        .into_iter()
        .filter(|status| traffic.payload.head().unwrap().expect.allows(*status))
        .collect()
}

#[test]
fn every_kind_of_connection_carries_a_path_on_which_a_server_error_is_a_loss() {
    for (flags, port) in [
        ("", json!({})),
        ("", json!({"name": "h2c"})),
        ("--slow-path /s", json!({})),
        ("--ws /w", json!({})),
        ("--grpc", json!({})),
    ] {
        let mut traffic = traffic(flags, port, json!({"httpGet": {"path": "ready", "port": "main"}}));
        traffic.retain(|it| matches!(it.load, Load::Rate(_)));
        let is_strict =
            |it: &&Traffic| [14, 500, 503].iter().all(|status| !it.payload.head().unwrap().expect.allows(*status));
        for group in &traffic {
            assert!(traffic.iter().filter(is_strict).any(|it| it.connection == group.connection), "{flags}: {group:?}");
        }
    }
}

#[test]
fn a_readiness_path_may_say_not_ready_while_the_root_may_say_only_what_it_did_in_warm_up() {
    let traffic = traffic("", json!({}), json!({"httpGet": {"path": "ready", "port": "main"}}));
    assert_eq!(
        outline(&traffic),
        ["fresh http1 GET /ready", "pooled http1 GET /ready", "root http1 GET /", "root-pooled http1 GET /"]
    );
    assert_eq!(
        (allowed(&traffic[0]), traffic[0].payload.narrows_expect()),
        (vec![200, 400, 404, 429, 500, 503], false)
    );
    assert_eq!((allowed(&traffic[2]), traffic[2].payload.narrows_expect()), (vec![200, 404], true));
}

#[test]
fn an_expect_narrows_unless_the_user_gave_it_and_stays_so_when_stored() {
    for (flags, narrows) in [("", true), ("--path /", true), ("--grpc", true), ("--expect 2xx,302", false)] {
        let arguments: Vec<_> = flags.split_whitespace().chain(["--", "serve"]).collect();
        let scenario = scenario(&arguments, &[]).unwrap();
        assert!(scenario.traffic.iter().all(|it| it.payload.narrows_expect() == narrows), "{flags}");
        assert_eq!(Scenario::parse_generated(&scenario.to_yaml()).unwrap().traffic, scenario.traffic);
    }
}

#[test]
fn streams_alone_get_new_connections_beside_them_and_last_until_sigterm() {
    for flags in
        ["--protocol tcp", "--protocol ws -H a:b --insecure -d hello", "--protocol sse", "--protocol grpc-stream"]
    {
        let [streams, connects] = &traffic(flags, json!({}), json!({}))[..] else { panic!("{flags}") };
        assert_eq!(
            (streams.role, connects.protocol(), connects.load),
            (Role::AcrossSignal, Protocol::Tcp, Load::Rate(100.0))
        );
    }
}

#[test]
fn a_path_that_clients_use_is_judged_strictly() {
    for (flags, probed) in [("", "/"), ("--path /ready", "/ready")] {
        let traffic = traffic(flags, json!({}), json!({"httpGet": {"path": probed, "port": 8080}}));
        assert_eq!(traffic.iter().map(allowed).collect::<Vec<_>>(), [[200], [200]]);
    }
}

#[test]
fn a_probe_of_another_port_says_nothing_about_this_one() {
    for port in [json!("admin"), json!(9090)] {
        let traffic = traffic("", json!({}), json!({"httpGet": {"path": "/ready", "port": port, "scheme": "HTTPS"}}));
        assert_eq!(outline(&traffic), ["fresh http1 GET /", "pooled http1 GET /"]);
        assert_eq!((&traffic[0].tls, allowed(&traffic[0])), (&None, vec![200, 404]));
    }
}

#[test]
fn a_probes_scheme_and_headers_carry_over_unless_a_flag_replaces_them() {
    let headers = json!([{"name": "Host", "value": "shop"}, {"name": "X-Key", "value": "probe"}]);
    let probe = json!({"httpGet": {"port": 8080, "scheme": "HTTPS", "httpHeaders": headers}});
    let traffic = traffic("-H x-key:mine", json!({}), probe).remove(0);
    let sent: Vec<_> =
        traffic.payload.head().unwrap().headers.iter().map(|(name, value)| (name.as_str(), value.reveal())).collect();
    assert_eq!(sent, [("x-key", &b"mine"[..]), ("Host", b"shop")]);
    assert!(traffic.tls.unwrap().insecure_skip_verify);
}

#[test]
fn the_protocol_comes_from_app_protocol_the_ports_name_or_the_probe() {
    let (none, http) = (json!({}), json!({"httpGet": {"port": 8080}}));
    for (port, probe, protocol, tls) in [
        (json!({"appProtocol": "kubernetes.io/h2c", "name": "http"}), &none, Protocol::Http2, false),
        (json!({"appProtocol": "kubernetes.io/wss"}), &none, Protocol::Websocket, true),
        (json!({"name": "grpc-api"}), &none, Protocol::Grpc, false),
        (json!({"name": "grpc-web"}), &none, Protocol::Http1, false),
        (json!({"name": "https"}), &none, Protocol::Http1, true),
        (json!({"name": "https"}), &http, Protocol::Http1, false),
        (json!({"name": "redis"}), &none, Protocol::Tcp, false),
        (json!({"name": "tcp"}), &http, Protocol::Http1, false),
        (json!({"name": "api"}), &json!({"grpc": {"port": 8080}}), Protocol::Grpc, false),
    ] {
        let first = traffic("", port.clone(), probe.clone()).remove(0);
        assert_eq!((first.protocol(), first.tls.is_some()), (protocol, tls), "{port}");
    }
}

#[test]
fn a_headless_service_is_reached_by_its_endpoints() {
    let mut objects = objects(json!({}), json!({}));
    objects[1]["spec"]["clusterIP"] = json!("None");
    assert!(scenario(&["deploy", "web"], &objects).unwrap().traffic.iter().all(|it| it.route == Route::Endpoints));
}

#[test]
fn a_method_goes_only_to_the_first_path_that_was_named() {
    let sent = |flags| outline(&traffic(flags, json!({}), json!({"httpGet": {"path": "/", "port": 8080}})));
    assert_eq!(sent("-X put --slow-path /s"), ["fresh http1 GET /", "pooled http1 GET /", "slow http1 PUT /s"]);
    assert_eq!(
        sent("-d x --path /p --slow-path /s --ws /w"),
        ["fresh http1 POST /p", "pooled http1 POST /p", "slow http1 GET /s", "websocket websocket GET /w"]
    );
    assert_eq!(
        sent("--grpc /a.B/C --grpc-stream /a.B/D")[1..],
        ["pooled grpc POST /a.B/C", "grpc-stream grpc-stream POST /a.B/D"]
    );
}

#[test]
fn a_server_of_streams_gets_no_pooled_traffic_that_nobody_named() {
    let sent =
        |flags| traffic(flags, json!({}), json!({})).into_iter().map(|it| (it.name, it.load)).collect::<Vec<_>>();
    assert_eq!(sent("--ws /w"), [("fresh".into(), Load::Rate(125.0)), ("websocket".into(), Load::Streams(10))]);
    for flags in ["--ws /w --path /", "--ws /w --slow-path /s", "--grpc-stream /a.B/C --grpc"] {
        assert_eq!(sent(flags)[1], ("pooled".into(), Load::Rate(25.0)), "{flags}");
    }
}

#[test]
fn the_rate_is_shared_out() {
    let traffic = traffic("--rate 10/s", json!({}), json!({"httpGet": {"path": "/ready", "port": 8080}}));
    assert_eq!(traffic.iter().map(|it| it.load).collect::<Vec<_>>(), [6.0, 2.0, 2.0, 2.0].map(Load::Rate));
}

#[test]
fn an_error_names_the_flag_at_fault() {
    for (arguments, start) in [
        ("--grace soon -- serve", "--grace: `soon` is not a duration"),
        ("--disruption drain -- serve", "--disruption: the local stage has no nodes"),
        ("--expect 2x -- serve", "--expect: `2x` is not an HTTP status"),
        ("--gate p99<1 -- serve", "--gate: `1` has no unit"),
        ("--streams 5 -- serve", "--streams needs something to keep open"),
        ("deploy/web --pid1", "--pid1: `pid1` is for the local stage"),
        ("deploy/web --pre-stop 5s --grace 2s", "--pre-stop: the sleep action of 5s is longer"),
        ("web.yaml", "web.yaml looks like a file"),
        ("node app.js", "`node` is not a kind of workload"),
        ("-n shop", "say what to test"),
    ] {
        let error = scenario(&arguments.split(' ').collect::<Vec<_>>(), &[]).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_argument_reaches_the_program_as_it_was_typed(word in "[^\\x00]{0,8}|[ -~\\n\\t]{0,8}|null|~|\\.\\.\\.|a  b") {
        let Target::Local(local) = scenario(&["--", "serve", &word], &[]).unwrap().target else { panic!("not local") };
        prop_assert_eq!(local.command, ["serve", &word]);
    }
}
