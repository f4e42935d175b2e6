//! The keys of a traffic group.

use super::Shape::{Any, Choice, Count, Duration, Flag, Json, List, Map, Number, Text, Words};
use super::{HEADERS, Key, SECRET, Section};
use crate::model::{Protocol, Reuse};
use crate::scenario::DnsCaching;
use crate::scenario::suggest::names;

pub static TRAFFIC: Section = Section {
    name: "a traffic",
    keys: &[
        Key("name", Text, "Its name in gates and reports. Default: the protocol."),
        Key("protocol", Choice(names::<Protocol>), "Default: http1."),
        Key("rate", Number, "Requests a second, for http1, http2 and grpc. Default: 50. For tcp, connects."),
        Key(
            "streams",
            Count,
            "How many streams, or long HTTP requests, are kept open. Default for a stream protocol: 10.",
        ),
        Key(
            "acrossSignal",
            Flag,
            "With `streams`: keep one open to each stopping pod until its SIGTERM, however long its hook. Default: false.",
        ),
        Key(
            "route",
            Any(&[Words(&["service", "headless", "endpoints", "nodeport"]), Map(&ROUTE)]),
            "service (the default), headless, endpoints, nodeport, or {url: ...}.",
        ),
        Key("url", SECRET, "Short for route: {url: ...}."),
        Key("dns", Choice(names::<DnsCaching>), "When a headless route resolves its name again. Default: ttl."),
        Key("method", Text, "Default: GET, or POST with a body."),
        Key("path", SECRET, "With its query. For gRPC, /package.Service/Method. Default: /, or the gRPC health check."),
        Key("headers", HEADERS, "Request headers, or gRPC metadata."),
        Key(
            "body",
            Json,
            "Text, a mapping to send as JSON, {env: NAME} or {file: PATH}. For gRPC, a message already encoded.",
        ),
        Key("message", Json, "What a WebSocket or TCP stream sends at each interval. For gRPC, the request as JSON."),
        Key("interval", Duration, "How often a stream sends. It makes a gRPC stream bidirectional."),
        Key(
            "proto",
            List(&Text),
            "The .proto file that defines the gRPC method, and any folders that hold its imports.",
        ),
        Key("descriptorSet", Text, "In place of proto: a file from protoc --include_imports --descriptor_set_out."),
        Key("uploadRate", Number, "Bytes a second at which the body is written, as 64KiB/s."),
        Key("downloadRate", Number, "Bytes a second at which the response is read."),
        Key(
            "connection",
            Choice(names::<Reuse>),
            "Default: pooled for http2, grpc and grpc-stream, and otherwise fresh.",
        ),
        Key("pool", Map(&POOL), "The pool of a pooled traffic group."),
        Key("tls", Any(&[Flag, Map(&TLS)]), "Connect with TLS. `true` trusts the usual roots."),
        Key(
            "expect",
            List(&Text),
            "The codes that count as success, as 200, 2xx or 200-204. Default: 2xx and 3xx; gRPC OK; close codes 1000, 1001, 1012.",
        ),
        Key(
            "narrowExpect",
            Flag,
            "After warm-up, expect only successes and the codes that the warm-up saw. Default: true if `expect` is left out.",
        ),
        Key("timeout", Duration, "For a request, until its last byte; for a stream, until it is open. Default: 30s."),
        Key("connectTimeout", Duration, "Default: 2s."),
        Key("podHeader", Text, "The response header that holds the pod's name or address. Default: x-pod."),
    ],
};

pub static ROUTE: Section = Section {
    name: "`route`",
    keys: &[
        Key("url", SECRET, "The URL of an Ingress or load balancer."),
        Key("headless", Choice(names::<DnsCaching>), "The headless route, with when it resolves its name again."),
    ],
};

pub static POOL: Section = Section {
    name: "`pool`",
    keys: &[
        Key("size", Count, "How many connections. Default: enough to reach every pod."),
        Key("idle", Duration, "How long an unused connection is kept."),
        Key("maxAge", Duration, "The age at which a connection is replaced. Default: never."),
    ],
};

pub static TLS: Section = Section {
    name: "`tls`",
    keys: &[
        Key("ca", SECRET, "A PEM file of the authorities to trust. Default: the usual roots."),
        Key("serverName", Text, "The name to ask for and to verify. Default: the host that is dialled."),
        Key("cert", SECRET, "A PEM file of the client's certificate."),
        Key("key", SECRET, "A PEM file of the client's key."),
        Key("insecureSkipVerify", Flag, "Accept any certificate."),
    ],
};
