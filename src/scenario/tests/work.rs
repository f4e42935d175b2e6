use super::*;

pub const JOBS: &str = r#"
target: deployment/web
traffic:
  - path: "/jobs/{{id}}"
    work:
      started: {log: "start {{id}}"}
      done: {url: "https://shop.example/done", headers: {A: {file: token}}, tls: {serverName: a}, match: "id={{id}}"}
      queued: {path: /queued, headers: {A: {file: token}}, tls: true, match: "id={{id}}"}
      within: 5s
  - url: "rediss://queue/2"
    command: [LPUSH, jobs, "{{id}}"]
    work: {started: {path: /started}, done: {exec: [cat, done], workingDir: /}, queued: {url: {file: url}}}
  - url: amqp://queue/shop
    queue: jobs
    exchange: events
    routingKey: order.placed
    headers: {id: "{{id}}"}
    work: {done: {log: "done {{id}}"}, queued: {exec: [cat, queued], workingDir: /}}
"#;
pub const WORKER: &str = "target: {command: work, ready: {log: up}}";

const FOLLOWED: &str = r#"work: {done: {log: "done {{id}}"}}"#;

#[test]
fn only_a_scenario_with_work_has_a_gate_on_it() {
    let has_gate = |text| Folder::new().parse(text).unwrap().gates.contains(&Gate::on_work());
    assert_eq!([JOBS, WORKER, "target: deployment/web"].map(has_gate), [true, false, false]);
    assert!(
        Folder::new().error("target: deployment/web\ngates: [workLost == 0]").contains("no traffic group has `work`")
    );
}

#[test]
fn a_worker_gets_no_traffic_and_stays_so_when_it_is_stored() {
    for text in [WORKER, "target: deployment/worker\ntraffic: none"] {
        let folder = Folder::new();
        let scenario = folder.parse(text).unwrap();
        assert!(scenario.traffic.is_empty() && !scenario.hold && scenario.added_lag().is_none());
        assert_eq!(folder.parse(&scenario.to_yaml()).unwrap(), scenario);
    }
}

#[test]
fn a_brokers_password_is_sent_decoded_and_never_stored() {
    let text = format!(
        "target: deployment/web\ntraffic: [{{url: 'amqp://app:p%2Fword@queue/%2f', queue: a, body: '{{{{id}}}}', {FOLLOWED}}}]"
    );
    let scenario = Folder::new().parse(&text).unwrap();
    let Payload::Amqp(AmqpMessage { broker, .. }) = &scenario.traffic[0].payload else { panic!("not AMQP") };
    assert_eq!((&*broker.password.as_ref().unwrap().text(), broker.space.as_deref()), ("p/word", Some("/")));
    assert!(scenario.to_yaml().contains("amqp://app:<removed>@queue/"), "{}", scenario.to_yaml());
}

#[test]
fn work_that_could_not_be_followed_is_refused_with_its_fix() {
    for (keys, cause) in [
        ("path: /jobs, WORK", "nothing that is sent holds `{{id}}`"),
        ("path: '/{{id}}', streams: 2, WORK", "jobs are sent at a `rate`"),
        ("path: '/{{id}}', work: {done: {log: done}}", "needs `{{id}}` once"),
        ("path: '/{{id}}', work: {done: {url: 'http://a/{{id}}'}}", "about all jobs at once"),
        ("path: '/{{id}}', work: {started: {log: '{{id}}'}, done: {log: '{{id}}'}}", "the same as `done`"),
        ("protocol: websocket, WORK", "`work` does not fit websocket"),
        ("url: 'redis://queue', command: [LPUSH, a, '{{id}}']", "needs `work`"),
        ("url: 'redis://queue/jobs', command: [LPUSH, a, '{{id}}'], WORK", "number of a database"),
        ("url: 'redis://queue', protocol: amqp, WORK", "is for `protocol: redis`"),
        ("url: 'amqp://queue', body: '{{id}}', WORK", "needs `queue`"),
    ] {
        let error =
            Folder::new().error(&format!("target: deployment/web\ntraffic: [{{{}}}]", keys.replace("WORK", FOLLOWED)));
        assert!(error.contains(cause), "{keys}: {error}");
    }
}

#[test]
fn the_routing_key_in_a_job_is_no_secret() {
    assert_eq!(
        crate::redact::text(r#"{"routing_key":"jobs","key":"a1b"}"#),
        r#"{"routing_key":"jobs","key":"<hidden>"}"#
    );
}
