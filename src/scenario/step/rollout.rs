//! The `rollout` step.

use serde_json::{Value, json};

use super::action::{Rollout, TIMEOUT};
use crate::scenario::fields::{Fields, flag, object_name, text};
use crate::scenario::keys::Shape::{Flag, Json, Text};
use crate::scenario::keys::{Section, public, secret};
use crate::scenario::store::Store;
use crate::scenario::yaml::{self, Node, Read};

pub static ROLLOUT: Section = Section {
    name: "`rollout`",
    keys: &[
        public("image", Text, "Roll out this image."),
        public("container", Text, "The container that gets the image. Default: the target's."),
        secret("patch", Json, "Roll out this strategic merge patch of the workload."),
        public("undo", Flag, "Roll back to the previous revision."),
        TIMEOUT,
    ],
};

pub fn read(fields: Fields) -> Read<Rollout> {
    fields.at_most_one(&["image", "patch", "undo"])?;
    if let Some(image) = fields.read("image", text)? {
        return Ok(Rollout::Image { image, container: fields.read("container", object_name)? });
    }
    fields.refuse(&["container"], "says which container gets an `image`; add one, or leave it out")?;
    match fields.read("patch", patch)? {
        Some(patch) => Ok(Rollout::Patch(patch)),
        None if fields.read("undo", flag)? == Some(true) => Ok(Rollout::Undo),
        None => Ok(Rollout::Restart),
    }
}

/// A mapping, or its text as `kubectl patch -p` takes it.
fn patch(node: &Node) -> Read<Value> {
    let from_text = node.scalar().and_then(|text| yaml::documents(text).ok()?.pop());
    let patch = from_text.as_ref().unwrap_or(node).to_kubernetes();
    match patch["spec"]["template"].is_object() {
        true => Ok(patch),
        false => Err(node.mistake("only a change of the pod template rolls out; write `{spec: {template: ...}}`")),
    }
}

pub fn write(rollout: &Rollout, store: &mut Store) -> Value {
    match rollout {
        Rollout::Restart => "restart".into(),
        Rollout::Image { image, container } => json!({"image": image, "container": container}),
        Rollout::Patch(patch) => json!({"patch": store.object(patch)}),
        Rollout::Undo => "undo".into(),
    }
}
