use serde_json::{Value, json};

use super::routes::Routes;
use super::rule::Backend;
use crate::scenario::{Route, Scenario, Traffic};

fn group(keys: &str) -> Traffic {
    Scenario::parse_generated(&format!("target: deploy/web\ntraffic: [{{{keys}}}]")).unwrap().traffic.remove(0)
}

fn routes(objects: &[Value]) -> Routes {
    let backend = Backend { namespace: "shop".into(), service: "web".into(), port: 80, port_name: Some("http".into()) };
    Routes::new(backend, objects.to_vec())
}

fn ingress(paths: &[(&str, &str)]) -> Value {
    let path = |(path, service): &(&str, &str)| {
        let kind = if path.contains('(') { "ImplementationSpecific" } else { "Prefix" };
        json!({"path": path, "pathType": kind, "backend": {"service": {"name": service, "port": {"name": "http"}}}})
    };
    json!({
        "kind": "Ingress",
        "metadata": {"name": "front", "namespace": "shop"},
        "spec": {
            "ingressClassName": "nginx",
            "rules": [{"host": "shop.example", "http": {"paths": Vec::from_iter(paths.iter().map(path))}}],
        },
        "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}},
    })
}

fn service(namespace: &str, name: &str, ip: &str) -> Value {
    let ports = json!([{"port": 80, "targetPort": 8000}, {"port": 443}]);
    json!({"kind": "Service", "metadata": {"name": name, "namespace": namespace}, "spec": {"clusterIP": ip, "ports": ports}})
}

/// The request and the address that it is sent to, or why there is none.
fn sent(objects: &[Value], keys: &str) -> String {
    let traffic = match routes(objects).through_ingress(&group(&format!("route: ingress, {keys}"))) {
        Ok((traffic, _)) => traffic,
        Err(unrouted) => return unrouted.why,
    };
    let (Route::Url { host, port, .. }, Some(head)) = (&traffic.route, traffic.payload.head()) else { panic!() };
    let scheme = if traffic.tls.is_some() { "https" } else { "http" };
    format!("{scheme}://{}{} at {host}:{port}", head.headers.last().unwrap().1.text(), head.path.text())
}

#[test]
fn an_ingress_gives_its_host_path_tls_and_address() {
    let mut front = ingress(&[("/", "pages"), ("/api(/|$)(.*)", "web")]);
    assert_eq!(
        sent(std::slice::from_ref(&front), "path: /api/orders"),
        "http://shop.example/api/orders at 192.0.2.1:80"
    );
    front["spec"]["tls"] = json!([{"hosts": ["*.example"]}]);
    assert_eq!(sent(&[front], "path: '/?a=1'"), "https://shop.example/api?a=1 at 192.0.2.1:443");
}

#[test]
fn a_path_that_another_rule_takes_is_refused() {
    let front = [ingress(&[("/", "web"), ("/admin", "admin")])];
    assert!(sent(&front, "path: /admin/users").starts_with("the Ingress front in shop takes the same"));
    assert!(sent(&front, "path: /administer").starts_with("http://"));
    assert!(sent(&front, "headers: {Host: other.example}").ends_with("They take: shop.example/"));

    let [front] = front;
    let mut twin = front.clone();
    twin["metadata"]["namespace"] = json!("staging");
    assert!(sent(&[front.clone(), twin.clone()], "rate: 1").contains("in staging takes the same"));
    twin["spec"]["ingressClassName"] = json!("internal");
    assert!(sent(&[front, twin], "rate: 1").starts_with("http://"));
    assert!(sent(&[ingress(&[("/", "pages")])], "rate: 1").starts_with("no Ingress or HTTPRoute"));
}

#[test]
fn with_no_address_to_dial_the_controllers_service_is_found_and_a_teams_own_nginx_is_not() {
    let mut front = ingress(&[("/", "web")]);
    front["status"]["loadBalancer"]["ingress"] = json!([{"hostname": "localhost"}]);
    let mut objects = vec![front, service("blog", "nginx", "10.96.0.7")];
    objects.push(service("edge", "ingress-nginx-controller-admission", "10.96.0.8"));
    assert!(sent(&objects, "rate: 1").contains("no one Service is its controller's (likely: none)"));
    objects.push(service("edge", "ingress-nginx-controller", "10.96.0.9"));
    assert_eq!(sent(&objects, "rate: 1"), "http://shop.example/ at 10.96.0.9:80");
    objects.push(service("inner", "ingress-nginx-controller", "10.96.0.10"));
    assert!(sent(&objects, "rate: 1").contains("edge/ingress-nginx-controller, inner/ingress-nginx-controller"));
}

#[test]
fn an_http_route_goes_through_its_gateways_listener_unless_it_splits_its_traffic() {
    let gateway = json!({
        "kind": "Gateway",
        "metadata": {"name": "public", "namespace": "edge"},
        "spec": {"listeners": [
            {"name": "secure", "port": 443, "protocol": "HTTPS", "hostname": "*.shop.example"},
            {"name": "plain", "port": 8000, "protocol": "HTTP", "hostname": "*.shop.example"},
        ]},
        "status": {"addresses": [{"value": "10.96.0.9"}]},
    });
    let with_canary = |weight: u8| {
        let backends = json!([{"name": "web", "port": 80}, {"name": "canary", "port": 80, "weight": weight}]);
        let beta =
            json!({"matches": [{"headers": [{"name": "X-Beta"}]}], "backendRefs": [{"name": "beta", "port": 80}]});
        let spec = json!({"parentRefs": [{"name": "public", "namespace": "edge"}], "rules": [{"backendRefs": backends}, beta]});
        [
            json!({"kind": "HTTPRoute", "metadata": {"name": "web"}, "spec": spec}),
            gateway.clone(),
            service("edge", "lb", "10.96.0.9"),
        ]
    };
    assert_eq!(sent(&with_canary(0), "rate: 1"), "http://draingauge.shop.example/ at 10.96.0.9:80");
    assert_eq!(sent(&with_canary(0), "tls: true"), "https://draingauge.shop.example/ at 10.96.0.9:443");
    assert!(sent(&with_canary(0), "headers: {x-beta: yes}").contains("takes the same"));
    assert!(sent(&with_canary(1), "rate: 1").starts_with("no Ingress or HTTPRoute"));
}

#[test]
fn a_url_leads_to_the_service_only_at_its_own_address_or_at_a_controller_whose_rule_takes_it() {
    let routes = routes(&[ingress(&[("/api", "web")]), service("shop", "web", "10.96.0.1")]);
    let addresses = |host: &str, path: &str| {
        let found = routes.leading_addresses(&group(&format!("url: 'http://{host}{path}'")), host);
        Vec::from_iter(found.iter().map(ToString::to_string))
    };
    assert_eq!(addresses("shop.example", "/api"), ["10.96.0.1:80", "192.0.2.1:80"]);
    assert_eq!(addresses("shop.example", "/"), ["10.96.0.1:80"]);
    assert_eq!(addresses("other.example", "/api"), ["10.96.0.1:80"]);
}
