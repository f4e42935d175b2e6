//! What the protocols on top of HTTP share.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::expect::{self, Expect};
use crate::model::{HEALTH_CHECK, HEALTH_WATCH, Protocol};
use crate::scenario::fields::{Fields, flag, text};
use crate::scenario::files::{Files, SECRET};
use crate::scenario::http::{self, HEADERS};
use crate::scenario::keys::Shape::{Flag, List, Text};
use crate::scenario::keys::{Key, public, secret};
use crate::scenario::secret::Secret;
use crate::scenario::store::Store;
use crate::scenario::yaml::{Node, Read};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// With its query. For a `url` route, it is the URL's unless the scenario gives another.
    pub path: Secret,
    pub headers: Vec<(String, Secret)>,
    pub expect: Expect,
    /// The response header that holds the pod's name or address, in lower case.
    pub pod_header: String,
}

/// Its share of a traffic group's keys.
pub const KEYS: &[Key] = &[
    public("path", SECRET, "With its query. For gRPC, /package.Service/Method. Default: /, or the gRPC health check."),
    secret("headers", HEADERS, "Request headers, or gRPC metadata."),
    public(
        "expect",
        List(&Text),
        "The codes that count as success, as 200, 2xx or 200-204. Default: 2xx and 3xx; gRPC OK; close codes 1000, 1001, 1012.",
    ),
    public(
        "narrowExpect",
        Flag,
        "After warm-up, expect only successes and the codes that the warm-up saw. Default: true if `expect` is left out.",
    ),
    public("podHeader", Text, "The response header that holds the pod's name or address. Default: x-pod."),
];

impl Head {
    /// With every default.
    pub fn new(protocol: Protocol) -> Self {
        let (path, codes, narrows) = match protocol {
            Protocol::Http1 | Protocol::Http2 => ("/", vec![200..=399], true),
            Protocol::Sse | Protocol::Tcp | Protocol::Redis | Protocol::Amqp => ("/", vec![200..=399], false),
            Protocol::Grpc => (HEALTH_CHECK, vec![0..=0], false),
            Protocol::GrpcStream => (HEALTH_WATCH, vec![0..=0], false),
            Protocol::Websocket => ("/", vec![1000..=1001, 1012..=1012], false),
        };
        Self {
            path: Secret::new(path),
            headers: Vec::new(),
            expect: Expect { codes, narrows },
            pod_header: "x-pod".into(),
        }
    }

    /// The path as it may be shown: its query can hold a token.
    pub fn public_path(&self) -> String {
        self.path.text().split('?').next().unwrap_or_default().to_owned()
    }

    pub(super) fn read(fields: Fields, protocol: Protocol, urls_path: Option<Secret>, files: &Files) -> Read<Self> {
        let base = Self::new(protocol);
        let expect = fields.read("expect", |node| expect::read(node, protocol))?.unwrap_or(base.expect);
        Ok(Self {
            path: fields.read("path", |node| http::path(node, files))?.or(urls_path).unwrap_or(base.path),
            headers: fields.read("headers", |node| http::headers(node, files))?.unwrap_or_default(),
            expect: Expect { narrows: fields.read("narrowExpect", flag)?.unwrap_or(expect.narrows), ..expect },
            pod_header: fields.read("podHeader", header_name)?.unwrap_or(base.pod_header),
        })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self { path, headers, expect, pod_header } = self;
        json!({
            "path": if path.is_typed() { store.path(&path.text()) } else { store.url(path) },
            "headers": store.headers(headers),
            "expect": expect::write(expect),
            "narrowExpect": expect.narrows.then_some(true),
            "podHeader": pod_header,
        })
    }
}

pub fn header_name(node: &Node) -> Read<String> {
    let name = ::http::HeaderName::from_bytes(text(node)?.as_bytes());
    name.map(|name| name.to_string()).map_err(|_| node.mistake("this is not the name of a header, such as `x-pod`"))
}
