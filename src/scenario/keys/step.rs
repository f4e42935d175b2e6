//! The keys of each kind of step.

use super::Shape::{Any, Choice, Count, Duration, Flag, Json, Map, Text, Words};
use super::{COMMAND, HEADERS, Key, SECRET, Section};
use crate::scenario::DrainScope;
use crate::scenario::suggest::names;

const TIMEOUT: Key =
    Key("timeout", Duration, "The step's deadline. Default: worked out from the replicas, grace and probes.");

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
