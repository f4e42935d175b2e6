//! A traffic group as it is stored.

use serde_json::{Map, Value, json};

use super::store::{Store, length, present};
use super::units::format_duration;
use super::{Expect, Head, Load, Payload, Role, Route, Secret, Traffic};

pub fn traffic(traffic: &Traffic, store: &mut Store) -> Value {
    let route = route(traffic, store);
    let mut keys = payload(&traffic.payload, store);
    // The path may be that of a URL from a variable or a file.
    keys.retain(|key, value| key != "path" || *value != route["url"]);
    let mut written = json!({
        "name": traffic.name,
        "protocol": traffic.protocol(),
        "rate": if let Load::Rate(rate) = traffic.load { Some(rate) } else { None },
        "streams": if let Load::Streams(streams) = traffic.load { Some(streams) } else { None },
        "acrossSignal": (traffic.role == Role::AcrossSignal).then_some(true),
        "route": route,
        "connection": traffic.connection,
        "pool": present(json!({
            "size": traffic.pool.size,
            "idle": length(traffic.pool.idle),
            "maxAge": length(traffic.pool.max_age),
        })),
        "tls": traffic.tls.as_ref().map(|tls| present(json!({
            "ca": tls.ca.as_ref().map(Secret::written),
            "serverName": tls.server_name,
            "cert": tls.cert.as_ref().map(Secret::written),
            "key": tls.key.as_ref().map(|key| store.value(key)),
            "insecureSkipVerify": tls.insecure_skip_verify,
        }))),
        "timeout": format_duration(traffic.timeout),
        "connectTimeout": format_duration(traffic.connect_timeout),
    });
    keys.into_iter().for_each(|(key, value)| written[key] = value);
    present(written)
}

fn payload(payload: &Payload, store: &mut Store) -> Map<String, Value> {
    let head = payload.head().map(|Head { path, headers, expect, pod_header }| {
        json!({
            "method": payload.method(),
            "path": if path.is_typed() { store.path(&path.text()) } else { store.url(path) },
            "headers": store.headers(headers),
            "expect": codes(expect),
            "narrowExpect": expect.narrows.then_some(true),
            "podHeader": pod_header,
        })
    });
    let mut value = |secret: &Option<Secret>| secret.as_ref().map(|secret| store.value(secret));
    let call = |message: Option<Value>| match message {
        // With the keys of its definition.
        Some(keys) if keys.get("message").is_some() => keys,
        encoded => json!({"body": encoded}),
    };
    let parts = match payload {
        Payload::Http1(request, rates) | Payload::Http2(request, rates) => {
            vec![json!({"body": value(&request.body), "uploadRate": rates.upload, "downloadRate": rates.download})]
        }
        Payload::Sse(request) => vec![json!({"body": value(&request.body)})],
        Payload::Grpc(it) => vec![call(value(&it.message))],
        Payload::GrpcStream(it, interval) => vec![call(value(&it.message)), json!({"interval": length(*interval)})],
        Payload::Websocket(_, messages) | Payload::Tcp(messages) => messages
            .iter()
            .map(|it| json!({"message": store.value(&it.message), "interval": format_duration(it.interval)}))
            .collect(),
    };
    head.iter().chain(&parts).filter_map(Value::as_object).flat_map(Map::clone).collect()
}

fn route(traffic: &Traffic, store: &mut Store) -> Value {
    match &traffic.route {
        Route::Service => "service".into(),
        Route::Headless(caching) => json!({"headless": caching.to_string()}),
        Route::Endpoints => "endpoints".into(),
        Route::Nodeport => "nodeport".into(),
        Route::Url { source: Some(source), .. } => json!({"url": store.url(source)}),
        Route::Url { host, port, source: None } => {
            let scheme = match (traffic.payload.head(), &traffic.tls) {
                (None, _) => "tcp",
                (Some(_), Some(_)) => "https",
                (Some(_), None) => "http",
            };
            let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
            json!({"url": format!("{scheme}://{host}:{port}")})
        }
    }
}

fn codes(expect: &Expect) -> Value {
    let codes = |(low, high): (u16, u16)| if low == high { json!(low) } else { json!(format!("{low}-{high}")) };
    expect.codes.iter().cloned().map(|range| codes(range.into_inner())).collect()
}
