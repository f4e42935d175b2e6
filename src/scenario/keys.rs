//! Every key of a scenario, once. The reader takes no others, and the JSON Schema is made from the same tables.

use Shape::{Any, Choice, Count, Duration, Flag, Json, List, Map, Named, Number, Text, Words};

use super::suggest::{names, nearest};
use super::{AgentNetwork, DnsCaching, DrainScope};
use crate::model::{Coverage, Protocol, Reuse};

pub struct Section {
    /// As in "a key of a traffic".
    pub name: &'static str,
    pub keys: &'static [Key],
}

/// Its name, what it takes, and what it means.
pub struct Key(pub &'static str, pub Shape, pub &'static str);

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    /// Text, with what an editor should offer.
    Words(&'static [&'static str]),
    Flag,
    Count,
    /// With or without a unit.
    Number,
    Duration,
    Choice(fn() -> Vec<String>),
    Json,
    Map(&'static Section),
    /// A mapping whose keys the user chooses.
    Named(&'static Shape),
    /// A list, or its one item.
    List(&'static Shape),
    Any(&'static [Shape]),
}

const SECRET: Shape = Any(&[Text, Map(&SOURCE)]);
const HEADERS: Shape = List(&Any(&[Named(&SECRET), Text]));
const COMMAND: Shape = List(&Text);
const TIMEOUT: Key =
    Key("timeout", Duration, "The step's deadline. Default: worked out from the replicas, grace and probes.");

pub static SCENARIO: Section = Section {
    name: "a scenario",
    keys: &[
        Key("format", Count, "The version of the scenario format: 1."),
        Key("name", Text, "The run's name in reports. Default: the file's name."),
        Key("target", Any(&[Map(&TARGET), Text]), "What is stopped. With none, traffic to URLs is only measured."),
        Key("traffic", List(&Map(&TRAFFIC)), "What is sent. Default: fresh and pooled HTTP/1.1."),
        Key(
            "steps",
            List(&Any(&[Map(&STEP), Words(&["rollout", "delete", "evict", "drain"])])),
            "What is done while traffic runs. Default: one rollout.",
        ),
        Key(
            "gates",
            List(&Text),
            "What must hold. They replace the defaults: failed == 0, streamsCut == 0, killed == 0.",
        ),
        Key("require", List(&Choice(names::<Coverage>)), "Coverage without which the run is inconclusive."),
        Key("warmup", Map(&WARMUP), "How traffic must come clean before the first step."),
        Key("agent", Map(&AGENT), "The pods that send the traffic on a cluster."),
    ],
};

pub static TARGET: Section = Section {
    name: "`target`",
    keys: &[
        Key(
            "manifests",
            List(&Text),
            "Files or folders, relative to the scenario, applied in a namespace of the run's own. `-` is standard input.",
        ),
        Key("ignoreNamespace", Flag, "Drop the namespace that the manifests name, instead of refusing them."),
        Key("namespace", Text, "Where the workload already runs. Default: the context's namespace."),
        Key(
            "workload",
            Text,
            "As deployment/web, statefulset/db or daemonset/edge. Default: the only one in the manifests.",
        ),
        Key("service", Text, "Default: the one Service that selects the workload."),
        Key("port", Text, "The Service's port, by number or name. Needed only if it has several."),
        Key("container", Text, "Where the hook goes. Default: the container behind the Service's port."),
        Key("patch", Json, "A strategic merge patch of the workload, rolled out before the warm-up and undone after."),
        Key("signalLog", Text, "Text that the container logs when its signal comes, to date the signal."),
        Key(
            "preStop",
            Any(&[Text, Map(&HOOK)]),
            "Replaces the hook: `sleep 2s`, `none`, `exec COMMAND`, or a Kubernetes handler.",
        ),
        Key("grace", Duration, "Replaces terminationGracePeriodSeconds. Default on the local stage: 30s."),
        Key(
            "readyTimeout",
            Duration,
            "How long a pod may take to turn ready. Default: from its probes, or 15s on the local stage.",
        ),
        Key(
            "command",
            COMMAND,
            "A program to run on the local stage, in place of a workload. It must listen on $PORT.",
        ),
        Key("replicas", Count, "Local stage: how many copies run. Default: 2."),
        Key(
            "ready",
            Text,
            "Local stage: the path of an HTTP readiness probe. Default: ready once it accepts a connection.",
        ),
        Key("stopSignal", Text, "Local stage: the signal that stops it. Default: TERM."),
        Key(
            "routingLag",
            Duration,
            "Local stage: how long new connections still reach a deleted replica. Default: 1s.",
        ),
        Key("pid1", Flag, "Local stage: run the program as PID 1, as in a container. Linux only."),
        Key("env", Named(&SECRET), "Local stage: more environment variables."),
        Key("workingDir", Text, "Local stage: where it runs. Default: the scenario's folder."),
    ],
};

pub static HOOK: Section = Section {
    name: "`preStop`",
    keys: &[
        Key(
            "sleep",
            Any(&[Map(&SLEEP), Duration]),
            "The sleep action. A cluster takes whole seconds, up to the grace.",
        ),
        Key("exec", Any(&[Map(&EXEC_HOOK), COMMAND]), "A command in the container."),
        Key("httpGet", Map(&HTTP_GET), "A GET request to the pod."),
    ],
};

pub static SLEEP: Section = Section { name: "`sleep`", keys: &[Key("seconds", Duration, "How long to sleep.")] };

pub static EXEC_HOOK: Section =
    Section { name: "`exec`", keys: &[Key("command", COMMAND, "The program and its arguments. No shell reads them.")] };

pub static HTTP_GET: Section = Section {
    name: "`httpGet`",
    keys: &[
        Key("path", Text, "Default: /."),
        Key("port", Text, "The container's port, by number or name. Needed on a cluster."),
        Key("host", Text, "Default: the pod's address."),
        Key("scheme", Text, "HTTP or HTTPS. Default: HTTP."),
        Key("httpHeaders", Json, "A list of {name, value}."),
    ],
};

pub static TRAFFIC: Section = Section {
    name: "a traffic",
    keys: &[
        Key("name", Text, "Its name in gates and reports. Default: the protocol."),
        Key("protocol", Choice(names::<Protocol>), "Default: http1."),
        Key("rate", Number, "Requests a second, for http1, http2 and grpc. Default: 50."),
        Key(
            "streams",
            Count,
            "How many streams, or long HTTP requests, are kept open. Default for a stream protocol: 10.",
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
        Key("pool", Map(&POOL), "The pool of a pooled traffic."),
        Key("tls", Any(&[Flag, Map(&TLS)]), "Connect with TLS. `true` trusts the usual roots."),
        Key(
            "expect",
            List(&Text),
            "The codes that count as success, as 200, 2xx or 200-204. Default: 2xx and 3xx; gRPC OK; close codes 1000, 1001, 1012.",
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

pub static SOURCE: Section = Section {
    name: "a value from elsewhere",
    keys: &[
        Key("env", Text, "The environment variable that holds the value."),
        Key("file", Text, "The file that holds the value, relative to the scenario."),
        Key("prefix", Text, "Text to put before it, as \"Bearer \"."),
    ],
};

pub static STEP: Section = Section {
    name: "a step",
    keys: &[
        Key("wait", Duration, "Do nothing for so long. Default: 5s."),
        Key("rollout", Any(&[Map(&ROLLOUT), Words(&["restart", "undo"])]), "Replace every pod. Default: a restart."),
        Key("delete", Any(&[Map(&DELETE), Text]), "Delete pods."),
        Key("evict", Any(&[Map(&EVICT), Text]), "Evict pods, as disruption budgets allow."),
        Key("drain", Any(&[Map(&DRAIN), Text]), "Cordon a node, evict from it, and uncordon it."),
        Key("scale", Any(&[Map(&SCALE), Count]), "Change the number of replicas."),
        Key(
            "exec",
            Any(&[COMMAND, Map(&EXEC)]),
            "Run a command on this host, in the scenario's folder. It needs --allow-exec.",
        ),
        Key(
            "http",
            Any(&[Map(&HTTP), Text]),
            "Make an unmeasured call from this host, which must be answered with 2xx.",
        ),
        TIMEOUT,
    ],
};

pub static ROLLOUT: Section = Section {
    name: "`rollout`",
    keys: &[
        Key("image", Text, "Roll out this image."),
        Key("container", Text, "The container that gets the image. Default: the target's."),
        Key("patch", Json, "Roll out this strategic merge patch of the workload."),
        Key("undo", Flag, "Roll back to the previous revision."),
        TIMEOUT,
    ],
};

const COUNT: Key = Key("count", Count, "How many pods, oldest first. Default: 1.");
const POD: Key = Key("pod", Text, "In place of count: one pod's name.");
const GRACE: Key = Key("grace", Duration, "The grace period of this call. Default: the pod's own.");

pub static DELETE: Section = Section {
    name: "`delete`",
    keys: &[COUNT, POD, GRACE, Key("force", Flag, "Remove the pod from the API at once."), TIMEOUT],
};

pub static EVICT: Section = Section { name: "`evict`", keys: &[COUNT, POD, GRACE, TIMEOUT] };

pub static DRAIN: Section = Section {
    name: "`drain`",
    keys: &[
        Key("node", Text, "Default: the node with the most target pods."),
        Key(
            "scope",
            Choice(names::<DrainScope>),
            "Whose pods are evicted: the target's (the default), or all of the node's.",
        ),
        Key("force", Flag, "With scope: node, also evict pods that no controller owns."),
        Key("deleteEmptyDirData", Flag, "With scope: node, also evict pods that have an emptyDir volume."),
        TIMEOUT,
    ],
};

pub static SCALE: Section =
    Section { name: "`scale`", keys: &[Key("replicas", Count, "The number to scale to."), TIMEOUT] };

pub static EXEC: Section = Section {
    name: "`exec`",
    keys: &[
        Key("command", COMMAND, "The program and its arguments. No shell reads them."),
        Key("workingDir", Text, "Default: the scenario's folder."),
        TIMEOUT,
    ],
};

pub static HTTP: Section = Section {
    name: "`http`",
    keys: &[
        Key("url", SECRET, "An http or https URL."),
        Key("method", Text, "Default: GET, or POST with a body."),
        Key("headers", HEADERS, "Request headers."),
        Key("body", Json, "Text, a mapping to send as JSON, {env: NAME} or {file: PATH}."),
        TIMEOUT,
    ],
};

pub static WARMUP: Section = Section {
    name: "`warmup`",
    keys: &[
        Key("timeout", Duration, "How long a traffic that fails may take to come clean. Default: 15s."),
        Key("tolerate", Number, "The share of requests that may fail in a clean stretch, as 1%. Default: none."),
    ],
};

pub static AGENT: Section = Section {
    name: "`agent`",
    keys: &[
        Key(
            "network",
            Choice(names::<AgentNetwork>),
            "host names the pod behind every connection; pod needs no privilege. Default: host on kind, and pod elsewhere.",
        ),
        Key("image", Text, "A pushed image of draingauge, for clusters other than kind."),
        Key("node", Text, "The node to run on. Default: one that no step drains."),
        Key("replicas", Count, "How many agents share the traffic. Default: 1."),
    ],
};

pub static SECTIONS: [&Section; 21] = [
    &SCENARIO, &TARGET, &HOOK, &SLEEP, &EXEC_HOOK, &HTTP_GET, &TRAFFIC, &ROUTE, &POOL, &TLS, &SOURCE, &STEP, &ROLLOUT,
    &DELETE, &EVICT, &DRAIN, &SCALE, &EXEC, &HTTP, &WARMUP, &AGENT,
];

impl Section {
    pub fn names(&self) -> Vec<&'static str> {
        self.keys.iter().map(|key| key.0).collect()
    }
}

/// Whether what stands under this key may be a secret.
pub fn is_secret(key: &str) -> bool {
    matches!(
        key,
        "headers"
            | "httpHeaders"
            | "body"
            | "message"
            | "env"
            | "key"
            | "prefix"
            | "url"
            | "exec"
            | "http"
            | "command"
            | "patch"
    )
}

fn every_name() -> impl Iterator<Item = &'static str> {
    let of_manifests = ["apiVersion", "kind", "metadata", "items"];
    SECTIONS.iter().flat_map(|section| section.keys).map(|key| key.0).chain(of_manifests)
}

/// Whether an error may show the value of this key.
pub fn is_public(key: &str) -> bool {
    !is_secret(key) && every_name().any(|name| name == key)
}

pub fn is_slip_for_public(key: &str) -> bool {
    !key.to_lowercase().starts_with("x-") && nearest(key, every_name()).is_some_and(is_public)
}
