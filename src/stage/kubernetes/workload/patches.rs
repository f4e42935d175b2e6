//! The changes that a run makes to a workload, as strategic merge patches.

use serde_json::{Value, json};

use super::kind::Hold;
use crate::error::{Error, Result};
use crate::model::{Hook, micros};
use crate::objects::{containers, grace, listed, text};
use crate::scenario::Cluster;

pub fn replace_template(mut template: Value) -> Value {
    template["$patch"] = json!("replace");
    json!({"spec": {"template": template}})
}

pub fn image(object: &Value, container: &str, image: &str) -> Result<Value> {
    let mut template = object["spec"]["template"].clone();
    container_mut(&mut template, container)?["image"] = json!(image);
    Ok(replace_template(template))
}

fn container_mut<'a>(template: &'a mut Value, name: &str) -> Result<&'a mut Value> {
    let known = listed(containers(&template["spec"]).map(|container| text(&container["name"])));
    let lists = template.get_mut("spec").and_then(Value::as_object_mut).into_iter().flatten();
    (lists.filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers")))
        .filter_map(|(_, list)| list.as_array_mut())
        .flatten()
        .find(|container| container["name"] == name)
        .ok_or_else(|| Error::Input(format!("the workload has no container {name}. It has: {known}")))
}

/// The workload's template with the scenario's preStop hook and grace period.
pub fn overridden(object: &Value, target: &Cluster, container: &str, has_sleep_action: bool) -> Result<Value> {
    let mut template = object["spec"]["template"].clone();
    let container = container_mut(&mut template, container)?;
    match target.pre_stop.as_ref().map(|hook| hook.for_cluster(has_sleep_action).handler()) {
        Some(Some((kind, fields))) if container["lifecycle"].is_object() => {
            container["lifecycle"]["preStop"] = json!({kind: fields});
        }
        Some(Some((kind, fields))) => container["lifecycle"] = json!({"preStop": {kind: fields}}),
        Some(None) => {
            container.get_mut("lifecycle").and_then(Value::as_object_mut).map(|lifecycle| lifecycle.remove("preStop"));
        }
        None => {}
    }
    if let Some(grace) = target.grace {
        template["spec"]["terminationGracePeriodSeconds"] = json!(grace.as_secs());
    }
    Ok(template)
}

/// Which of those two a pod's spec lacks.
pub fn missing_override(
    pod: &Value,
    target: &Cluster,
    container: &str,
    has_sleep_action: bool,
) -> Option<&'static str> {
    let container = containers(pod).find(|it| it["name"] == container).unwrap_or(&Value::Null);
    let has = |wanted: &Hook| match (
        wanted.for_cluster(has_sleep_action),
        Hook::of_handler(&container["lifecycle"]["preStop"]),
    ) {
        // The API server fills in the fields that a call leaves out.
        (Hook::HttpGet(wanted), Hook::HttpGet(has)) => ["port", "path"]
            .iter()
            .all(|field| wanted[field].is_null() || wanted[field] == "" || wanted[field] == has[field]),
        (wanted, has) => wanted == has,
    };
    let hook = (!target.pre_stop.iter().all(has)).then_some("preStop hook");
    hook.or(target.grace.filter(|wanted| micros(*wanted) != grace(pod)).map(|_| "grace period"))
}

/// One patch that lifts a workload's hold, and one that puts it back as it is now.
pub fn lift_and_restore(object: &Value, hold: Hold) -> (Value, Value) {
    let mut held = object["spec"][hold.field()].clone();
    if held.is_object() {
        held["$patch"] = json!("replace");
    }
    (json!({"spec": {hold.field(): null}}), json!({"spec": {hold.field(): held}}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SECOND;

    #[test]
    fn an_override_replaces_the_whole_handler_and_leaves_the_rest_of_the_lifecycle() {
        let (old, start) = (json!({"exec": {"command": ["drain"]}}), json!({"exec": {"command": ["warm"]}}));
        let containers = json!([{"name": "app", "lifecycle": {"preStop": old, "postStart": start}}, {"name": "bare"}]);
        let object = json!({"spec": {"template": {"spec": {"containers": containers}}}});
        let lifecycle = |hook, name, at: usize| {
            let target = Cluster { pre_stop: Some(hook), ..Cluster::of("deploy/web".parse().unwrap()) };
            overridden(&object, &target, name, true).unwrap()["spec"]["containers"][at]["lifecycle"].take()
        };
        let sleep = json!({"sleep": {"seconds": 2}});
        assert_eq!(lifecycle(Hook::Sleep(2 * SECOND), "app", 0), json!({"preStop": sleep, "postStart": start}));
        assert_eq!(lifecycle(Hook::None, "app", 0), json!({"postStart": start}));
        assert_eq!(lifecycle(Hook::Sleep(2 * SECOND), "bare", 1), json!({"preStop": sleep}));
    }

    #[test]
    fn a_pod_that_lacks_an_override_is_found_out() {
        let call = json!({"httpGet": {"port": 80, "path": "/drain", "scheme": "HTTP"}});
        let pod = json!({"terminationGracePeriodSeconds": 40, "containers": [{"name": "app", "lifecycle": {"preStop": call}}]});
        let missing = |pre_stop, grace: Option<u64>| {
            let grace = grace.map(std::time::Duration::from_secs);
            missing_override(
                &pod,
                &Cluster { pre_stop, grace, ..Cluster::of("deploy/web".parse().unwrap()) },
                "app",
                true,
            )
        };
        let get = |path: &str| Some(Hook::HttpGet(json!({"port": 80, "path": path})));
        assert_eq!((missing(None, None), missing(get("/drain"), Some(40))), (None, None));
        assert_eq!(
            (missing(Some(Hook::None), None), missing(get("/quit"), None)),
            (Some("preStop hook"), Some("preStop hook"))
        );
        assert_eq!(missing(None, Some(30)), Some("grace period"));
    }
}
