//! The keys of `target`, and of its hook.

use super::Shape::{Any, Count, Duration, Flag, Json, List, Map, Named, Text};
use super::{COMMAND, Key, SECRET, Section};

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
