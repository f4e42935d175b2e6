//! Keeps secrets out of all that is shown or stored.
//!
//! A secret is found in two ways: by its value, once that has been learned from the scenario, the environment or the
//! workload, and by its shape or its place, as the password of a URL is. What has been learned holds for the whole
//! process, because any message can end up on the terminal.

mod command;
mod encodings;
mod known;
mod object;
mod records;
mod shape;
mod summary;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard};

pub use known::{Redactor, Secrets};
pub use records::{RecordRedactor, Redacted};
use serde_json::Value;
pub use shape::is_secret_name;
pub use summary::summary;

use crate::model::Hook;

pub const HIDDEN: &str = "<hidden>";

static SHARED: LazyLock<RwLock<Redactor>> = LazyLock::new(RwLock::default);

fn shared() -> RwLockReadGuard<'static, Redactor> {
    SHARED.read().unwrap_or_else(PoisonError::into_inner)
}

/// From now on these are hidden wherever they turn up.
pub fn learn(secrets: Secrets) {
    SHARED.write().unwrap_or_else(PoisonError::into_inner).learn(secrets);
}

/// Learns what a Kubernetes object, or a part of one, holds.
pub fn learn_object(object: &Value) {
    let mut secrets = Secrets::default();
    secrets.object(object);
    learn(secrets);
}

/// A pod's name is never hidden, even if a password is a part of it: requests are tied to pods by their names.
pub fn keep_pod_name(name: &str) {
    SHARED.write().unwrap_or_else(PoisonError::into_inner).keep_pod_name(name);
}

/// Our own words, without the secrets that have been learned.
pub fn known(text: &str) -> String {
    shared().known(text)
}

/// The words of a program or a cluster, without what has been learned or looks like a secret.
pub fn text(text: &str) -> String {
    shared().text(text)
}

/// As `text`, for the last output of a program whose secrets may be unknown, such as a pod with a `secretKeyRef`. It
/// hides any odd mix of letters and digits too, which would cost a whole log its request ids.
pub fn unvetted(text: &str) -> String {
    shared().unvetted(text)
}

/// A command that the user typed. It is unchanged, and so runs again, unless a word of it may be a secret.
pub fn command(words: &[String]) -> Vec<String> {
    shared().command(words)
}

/// A hook as it is recorded and shown: its programs, flags and sleeps.
pub fn hook(hook: &Hook) -> Hook {
    shared().hook(hook)
}

/// The value of a variable: all of it, or none.
pub fn variable(name: &str, value: &str) -> String {
    shared().variable(name, value)
}

/// A Kubernetes object, a patch or a handler.
pub fn object(object: &Value) -> Value {
    shared().object(object)
}

/// Ranges that overlap or touch become one mark.
fn hide(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut shown, mut end) = (String::with_capacity(text.len()), None);
    for range in ranges {
        if end.is_none_or(|end| range.start > end) {
            shown += &text[end.unwrap_or(0)..range.start];
            shown += HIDDEN;
        }
        end = end.max(Some(range.end));
    }
    shown + &text[end.unwrap_or(0)..]
}
