//! What the other objects of the input say of a workload.

use super::*;

/// An object of a kind, whose pods have the Service's labels.
fn sharing_labels(kind: &str, container: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 2, "template": template});
    let spec = if kind == "CronJob" { json!({"jobTemplate": {"spec": spec}}) } else { spec };
    json!({"kind": kind, "metadata": {"name": "other"}, "spec": spec})
}

#[test]
fn a_service_must_not_select_pods_that_do_not_serve() {
    let by_number = || ("/1/spec/ports/0/targetPort", json!(8080));
    for kind in ["Job", "CronJob", "Deployment"] {
        let stray = || ("/3", sharing_labels(kind, json!({"name": "work"})));
        assert_eq!(rules(&[by_number(), stray()]), [Rule::SelectsStrayPods], "{kind}");
        assert!(!rules(&[stray()]).contains(&Rule::SelectsStrayPods), "a named port does not lead to {kind}");
    }
    let never_ready = sharing_labels("Job", json!({"name": "work", "readinessProbe": {"tcpSocket": {"port": 8080}}}));
    assert_eq!(rules(&[by_number(), ("/3", never_ready)]), []);
    assert_eq!(rules(&[by_number(), ("/0", sharing_labels("Job", json!({"name": "work"})))]), []);
}

#[test]
fn a_budget_with_no_limit_blocks_every_eviction() {
    assert_eq!(rules(&[("/2/spec/maxUnavailable", Value::Null)]), [Rule::BudgetBlocksEviction]);
}

#[test]
fn a_budget_can_select_by_an_expression() {
    let selector = |values| json!({"matchExpressions": [{"key": "app", "operator": "In", "values": values}]});
    assert_eq!(rules(&[("/2/spec/selector", selector(["api", "web"]))]), []);
    assert_eq!(rules(&[("/2/spec/selector", selector(["api", "db"]))]), [Rule::NoBudget]);
}

#[test]
fn a_lone_pod_with_data_of_its_own_is_not_told_to_scale_or_to_surge() {
    let fixes = |changes: &[(&str, Value)]| {
        let lone = [
            ("/0/spec/replicas", json!(1)),
            ("/0/spec/strategy", json!({"type": "Recreate"})),
            ("/2/spec/maxUnavailable", json!(0)),
        ];
        let flaws = review(&changed(&[&lone[..], changes].concat())).flaws;
        ["at least 2", "maxSurge"].map(|advice| flaws.iter().any(|flaw| flaw.fix.contains(advice)))
    };
    let volume =
        (&*format!("{POD}/volumes"), json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]));
    let claim = |mode| {
        ("/3", json!({"kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": {"accessModes": [mode]}}))
    };
    assert_eq!(fixes(&[volume.clone(), claim("ReadWriteOnce")]), [false; 2]);
    assert_eq!(fixes(&[(&format!("{APP}/image"), json!("redis:7"))]), [false; 2]);
    assert_eq!(fixes(&[("/0/spec/volumeClaimTemplates", json!([{}]))]), [false; 2]);
    assert_eq!(fixes(&[volume, claim("ReadWriteMany")]), [true; 2]);
}

#[test]
fn thousands_of_workloads_each_find_their_own_service_by_label_or_by_namespace() {
    let copy = |number: usize| {
        let mut objects = changed(&[(&format!("{APP}/lifecycle"), Value::Null)]);
        if number.is_multiple_of(2) {
            return serde_json::from_str(&json!(objects).to_string().replace("\"web\"", &format!("\"w{number}\"")))
                .unwrap();
        }
        objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = json!(format!("n{number}")));
        objects
    };
    let flaws = review(&Vec::from_iter((0..2000).flat_map(copy))).flaws;
    assert!(flaws.len() == 2000 && flaws.iter().all(|flaw| flaw.rule == Rule::NoHook));
}
