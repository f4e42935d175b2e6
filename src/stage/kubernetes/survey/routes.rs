//! Routes that a Service does not offer.

use serde_json::Value;

use super::wiring::is_headless;
use crate::error::{Error, Result};
use crate::objects::text;
use crate::scenario::{AgentNetwork, Route, Traffic};

pub fn check(traffic: &[Traffic], service: &Value, network: AgentNetwork) -> Result<()> {
    let has_node_port = matches!(service["spec"]["type"].as_str(), Some("NodePort" | "LoadBalancer"));
    // A node passes a pod's packets on to other nodes unmasqueraded, and their answers come from the wrong address.
    let is_out_of_reach = service["spec"]["externalTrafficPolicy"] == "Local" && network == AgentNetwork::Pod;
    for group in traffic {
        let problem = match (&group.route, is_headless(service)) {
            (Route::Service, true) => "is headless. Set `route: headless`, or `route: endpoints`",
            (Route::Headless(_), false) => "is not headless. Set `route: service`, or name a headless Service",
            (Route::Nodeport, _) if !has_node_port => "has no node port. Give it `type: NodePort`",
            (Route::Nodeport, _) if is_out_of_reach => {
                "has `externalTrafficPolicy: Local`, which does not apply to traffic from a pod. \
                 Set `agent.network: host`, or `route: service`"
            }
            _ => continue,
        };
        let (name, service) = (&group.name, text(&service["metadata"]["name"]));
        return Err(Error::Input(format!("the traffic group {name} has no route: the Service {service} {problem}")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scenario::Scenario;

    fn refusal(route: &str, spec: &Value, network: AgentNetwork) -> Option<String> {
        let text = format!("target: {{workload: deployment/web}}\ntraffic: [{{name: shop, route: {route}}}]");
        let scenario = Scenario::parse("web", &text, std::path::Path::new(".")).unwrap();
        let error = check(&scenario.traffic, &json!({"metadata": {"name": "web"}, "spec": spec}), network).err()?;
        Some(error.to_string().strip_prefix("the traffic group shop has no route: the Service web ").unwrap().into())
    }

    #[test]
    fn a_route_has_to_fit_the_kind_of_service() {
        let (plain, headless) = (json!({}), json!({"clusterIP": "None"}));
        let of = |route, spec| refusal(route, spec, AgentNetwork::Host);
        assert!(of("service", &headless).unwrap().starts_with("is headless"));
        assert!(of("headless", &plain).unwrap().starts_with("is not headless"));
        assert!(of("nodeport", &plain).unwrap().starts_with("has no node port"));
        assert_eq!([of("service", &plain), of("headless", &headless), of("endpoints", &headless)], [None, None, None]);
    }

    #[test]
    fn a_node_port_with_a_local_policy_is_out_of_a_pods_reach() {
        let local = json!({"type": "NodePort", "externalTrafficPolicy": "Local"});
        assert!(refusal("nodeport", &local, AgentNetwork::Pod).unwrap().contains("Set `agent.network: host`"));
        assert_eq!(refusal("nodeport", &local, AgentNetwork::Host), None);
        assert_eq!(refusal("service", &local, AgentNetwork::Pod), None);
        assert_eq!(refusal("nodeport", &json!({"type": "LoadBalancer"}), AgentNetwork::Pod), None);
    }
}
