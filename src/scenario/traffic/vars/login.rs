//! A request that fetches a token.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Vars;
use crate::model::Protocol;
use crate::scenario::fields::{Fields, parsed, positive_duration, text};
use crate::scenario::files::{Files, SECRET};
use crate::scenario::http::HEADERS;
use crate::scenario::keys::Shape::{self, Json, List, Map, Text, Words};
use crate::scenario::keys::{Section, public, secret};
use crate::scenario::store::{Store, present};
use crate::scenario::target::Target;
use crate::scenario::traffic::connection::{TLS_SHAPE, Tls};
use crate::scenario::traffic::expect_body::{pointer, require_definition};
use crate::scenario::traffic::group::refuse_what_does_not_fit;
use crate::scenario::traffic::{Payload, Route, TRAFFIC, head, parse_protocol, payload, route};
use crate::scenario::units::format_duration;
use crate::scenario::yaml::{self, Node, Read};

const DEFAULT_EVERY: Duration = Duration::from_secs(60);
const LEAST_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub payload: Payload,
    pub vars: Vars,
    /// With none, it goes the way of the first traffic group that uses it, with that group's TLS and Host header.
    pub route: Option<Route>,
    pub tls: Option<Tls>,
    pub take: Take,
    pub every: Duration,
}

/// Where the answer holds the token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Take {
    Json(String),
    Header(String),
    Cookie(String),
}

pub static LOGIN: Section = Section {
    name: "a login",
    keys: &[
        public("take", Map(&TAKE), "Where the answer holds the token."),
        public("every", Shape::Duration, "The token is renewed before it is this old. Default: 1m."),
        public("path", SECRET, "With its query. It goes the way of the first traffic group that uses the token."),
        secret("url", SECRET, "In place of a path, for a login that another server gives."),
        public("tls", TLS_SHAPE, "With `url`: the TLS settings."),
        public("protocol", Words(&["http1", "http2", "grpc"]), "Default: http1."),
        public("method", Text, "Default: GET, or POST with a body."),
        secret("headers", HEADERS, "Request headers, or gRPC metadata."),
        secret("body", Json, "Text, a mapping to send as JSON, {env: NAME} or {file: PATH}."),
        secret("message", Json, "For gRPC, the request as JSON."),
        public("proto", List(&Text), "The .proto file that defines the gRPC method."),
        public("descriptorSet", Text, "In place of proto: a descriptor set."),
    ],
};

static TAKE: Section = Section {
    name: "`take`",
    keys: &[
        public("json", Text, "A JSON pointer into the body, as /token."),
        // A slip for a request's `headers` must not show their values.
        secret("header", Text, "The name of a response header."),
        secret("cookie", Text, "The name of a cookie that the response sets."),
    ],
};

impl Login {
    pub(super) fn read(node: &Node, earlier: &Vars, target: &Target, files: &Files) -> Read<Self> {
        let own = Fields::of(node, &LOGIN)?;
        let take = Take::read(own.require("take", "`take: {json: /token}`")?)?;
        let every = own.read("every", positive_duration)?.unwrap_or(DEFAULT_EVERY);
        if every < LEAST_EVERY {
            return Err(own.mistake("every", format!("this must be at least {}", format_duration(LEAST_EVERY))));
        }
        // The rest are keys of a traffic group, and are read as those are.
        let is_shared = |(key, _): &&(Node, Node)| key.scalar().is_some_and(|key| TRAFFIC.names().contains(&key));
        let shared = node.entries().unwrap_or_default().iter().filter(is_shared).cloned().collect();
        let request = Node { place: node.place.clone(), value: yaml::Value::Map(shared) };
        let fields = Fields::of(&request, &TRAFFIC)?;

        let way = fields.read("url", |_| route::read(fields, target, files))?;
        if way.is_none() {
            own.require("path", "`path: /login`")?;
            own.refuse(&["tls"], "is for a login with a `url`: with a path, it has that of its traffic group")?;
        }
        let protocol = fields.read("protocol", |node| parsed(node, parse_protocol))?;
        let protocol = protocol.or(way.as_ref().and_then(|way| way.protocol)).unwrap_or(Protocol::Http1);
        if protocol.is_stream() || protocol.is_broker() {
            return Err(own.mistake("protocol", "a login is one request; use `http1`, `http2` or `grpc`"));
        }
        refuse_what_does_not_fit(fields, protocol)?;
        let tls = fields.read("tls", |node| Tls::read(node, files))?.flatten();
        let tls = tls.or_else(|| way.as_ref().filter(|way| way.is_secure).map(|_| Tls::default()));
        let (route, urls_path) = way.map(|way| (way.route, way.path)).unzip();
        let mut payload = payload::read(fields, protocol, urls_path.flatten(), earlier, files)?;
        if let Take::Json(_) = take {
            require_definition(&payload).map_err(|why| own.mistake("take", why))?;
        }
        Ok(Self { vars: earlier.bind(fields, &mut payload, None)?, payload, route, tls, take, every })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self { payload, vars, route, tls, take, every } = self;
        vars.tell_secrets(payload, store);
        let scheme = if tls.is_some() { "https" } else { "http" };
        let mut written = json!({
            "take": match take {
                Take::Json(pointer) => json!({"json": pointer}),
                Take::Header(name) => json!({"header": name}),
                Take::Cookie(name) => json!({"cookie": name}),
            },
            "every": format_duration(*every),
            "url": route.as_ref().map(|route| route::write(route, scheme, store)["url"].clone()),
            "tls": tls.as_ref().map(|tls| tls.write(store)),
            "protocol": payload.protocol(),
        });
        for (key, value) in payload::write(payload, store) {
            // The path may be that of a URL from a variable or a file.
            if LOGIN.names().contains(&key.as_str()) && (key != "path" || value != written["url"]) {
                written[key] = value;
            }
        }
        present(written)
    }
}

impl Take {
    fn read(node: &Node) -> Read<Self> {
        let fields = Fields::of(node, &TAKE)?;
        fields.at_most_one(&TAKE.names())?;
        let places = [
            fields.read("json", pointer)?.map(Self::Json),
            fields.read("header", head::header_name)?.map(Self::Header),
            fields.read("cookie", text)?.map(Self::Cookie),
        ];
        let place = places.into_iter().flatten().next();
        place.ok_or_else(|| {
            node.mistake("say where the token is: `{json: /token}`, `{header: NAME}` or `{cookie: NAME}`")
        })
    }
}
