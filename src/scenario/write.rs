//! A traffic group as it is stored.

use serde_json::{Value, json};

use super::store::{Store, length, present};
use super::units::format_duration;
use super::{Expect, Load, Route, Secret, Traffic};
use crate::model::Protocol;

pub fn traffic(traffic: &Traffic, store: &mut Store) -> Value {
    let is_http = traffic.protocol != Protocol::Tcp;
    let route = route(traffic, store);
    let path = if traffic.path.is_typed() { store.path(&traffic.path.text()) } else { store.url(&traffic.path) };
    // The path may be that of a URL from a variable or a file.
    let path = Some(path).filter(|path| *path != route["url"]);
    let mut written = present(json!({
        "name": traffic.name,
        "protocol": traffic.protocol,
        "rate": if let Load::Rate(rate) = traffic.load { Some(rate) } else { None },
        "streams": if let Load::Streams(streams) = traffic.load { Some(streams) } else { None },
        "acrossSignal": traffic.across_signal.then_some(true),
        "route": route,
        "method": is_http.then_some(&traffic.method),
        "path": is_http.then_some(path),
        "headers": store.headers(&traffic.headers),
        "interval": length(traffic.interval),
        "uploadRate": traffic.upload_rate,
        "downloadRate": traffic.download_rate,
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
        "expect": is_http.then(|| expect(&traffic.expect)),
        "narrowExpect": traffic.expect.narrows.then_some(true),
        "timeout": format_duration(traffic.timeout),
        "connectTimeout": format_duration(traffic.connect_timeout),
        "podHeader": is_http.then_some(&traffic.pod_header),
    }));
    match traffic.body.as_ref().map(|body| store.value(body)) {
        // A gRPC message is written with the keys of its definition.
        Some(Value::Object(keys)) if keys.contains_key("message") => {
            keys.into_iter().for_each(|(key, value)| written[key] = value)
        }
        Some(body) if matches!(traffic.protocol, Protocol::Websocket | Protocol::Tcp) => written["message"] = body,
        Some(body) => written["body"] = body,
        None => {}
    }
    written
}

fn route(traffic: &Traffic, store: &mut Store) -> Value {
    match &traffic.route {
        Route::Service => "service".into(),
        Route::Headless(caching) => json!({"headless": caching.to_string()}),
        Route::Endpoints => "endpoints".into(),
        Route::Nodeport => "nodeport".into(),
        Route::Url { source: Some(source), .. } => json!({"url": store.url(source)}),
        Route::Url { host, port, source: None } => {
            let scheme = match (traffic.protocol, &traffic.tls) {
                (Protocol::Tcp, _) => "tcp",
                (_, Some(_)) => "https",
                (_, None) => "http",
            };
            let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
            json!({"url": format!("{scheme}://{host}:{port}")})
        }
    }
}

fn expect(expect: &Expect) -> Value {
    let codes = |(low, high): (u16, u16)| if low == high { json!(low) } else { json!(format!("{low}-{high}")) };
    expect.codes.iter().cloned().map(|range| codes(range.into_inner())).collect()
}
