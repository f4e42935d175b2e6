//! A mistake with its line. Errors end up in CI logs, so a value is shown only under keys known to hold no secret.

use std::ops::Range;

use super::keys::Shape::{Json, Text};
use super::keys::{Key, Section, public, secret};
use super::yaml::{Mistake, Node, Value};
use crate::model::suggest::{nearest, secret_start};

const HIDDEN: &str = "***";
/// How many characters of a long line are shown on each side of the mistake.
const REACH: usize = 100;

/// What says which object a manifest is. A scenario may turn out to be one too.
static MANIFEST: [Key; 11] = [
    public("apiVersion", Text, ""),
    public("kind", Text, ""),
    public("metadata", Json, ""),
    public("items", Json, ""),
    public("name", Text, ""),
    public("namespace", Text, ""),
    public("replicas", Text, ""),
    public("image", Text, ""),
    public("port", Text, ""),
    secret("env", Json, ""),
    secret("command", Json, ""),
];

/// The keys that a kind of file is known to have.
pub struct Keys(Vec<&'static Key>);

impl Keys {
    pub fn of_manifests() -> Self {
        Self(MANIFEST.iter().collect())
    }

    pub fn within(root: &'static Section) -> Self {
        Self(root.tree().into_iter().flat_map(|section| section.keys).chain(&MANIFEST).collect())
    }

    fn is_secret(&self, name: &str) -> bool {
        self.0.iter().any(|key| key.name == name && key.is_secret)
    }

    fn is_public(&self, name: &str) -> bool {
        !self.is_secret(name) && self.0.iter().any(|key| key.name == name)
    }

    fn is_slip_for_public(&self, name: &str) -> bool {
        let meant = nearest(name, self.0.iter().map(|key| key.name));
        !name.to_lowercase().starts_with("x-") && meant.is_some_and(|meant| self.is_public(meant))
    }
}

pub fn describe(origin: &str, text: &str, keys: &Keys, root: &Node, mistake: &Mistake) -> String {
    let mut hidden = Vec::new();
    let (at, reach) = (mistake.place.bytes.start.min(text.trim_end().len()), 2 * REACH * size_of::<char>());
    hide_secrets(text, keys, root, &(at.saturating_sub(reach)..at + reach), &mut hidden);
    render(origin, text, &hidden, mistake)
}

/// With no tree to say what is a secret, a line is shown whole only if nothing up to its end could lead to one.
pub fn describe_unparsed(origin: &str, text: &str, keys: &Keys, mistake: &Mistake) -> String {
    let line = line_at(text, mistake.place.bytes.start);
    let is_word = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let is_harmless = text[..line.end].split_inclusive(|c| !is_word(c)).all(|piece| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        !keys.is_secret(word) && !piece.ends_with(['?', '@', '"']) && (!piece.ends_with(':') || keys.is_public(word))
    });
    let unindented = text[line.clone()].trim_start_matches([' ', '\t', '-', '{']);
    let key = unindented.split_once(':').map(|(key, _)| key).filter(|key| keys.is_public(key) || keys.is_secret(key));
    let shown = line.end - unindented.len() + key.map_or(0, |key| key.len() + 1);
    let rest = line.end - text[shown..line.end].trim_start().len()..line.end;
    render(origin, text, if is_harmless { &[] } else { std::slice::from_ref(&rest) }, mistake)
}

/// Looks only at what lies `near` the mistake, since no more is shown.
fn hide_secrets(text: &str, keys: &Keys, node: &Node, near: &Range<usize>, hidden: &mut Vec<Range<usize>>) {
    let is_near = |node: &Node| node.place.bytes.start < near.end && node.place.bytes.end >= near.start;
    match &node.value {
        Value::Null => {}
        Value::Scalar { .. } => {
            let Range { start, end } = node.place.bytes;
            let typed = text.get(start..end).unwrap_or_default();
            // A step or a hook in words has its arguments in the same value.
            let arguments =
                ["exec ", "http "].iter().filter_map(|word| Some(typed.to_ascii_lowercase().find(word)? + word.len()));
            hidden.extend(arguments.chain(secret_start(typed)).min().map(|at| start + at..end));
        }
        Value::List(items) => {
            items.iter().filter(|item| is_near(item)).for_each(|item| hide_secrets(text, keys, item, near, hidden))
        }
        Value::Map(entries) => {
            for (key, value) in entries.iter().filter(|(key, value)| is_near(key) || is_near(value)) {
                let name = key.scalar().unwrap_or_default();
                match (name, &value.value) {
                    ("http" | "exec", Value::Map(_)) => hide_secrets(text, keys, value, near, hidden),
                    // A variable can have any name, and its one word may be a token that was meant as a constant.
                    ("vars", Value::Map(named)) => {
                        for (_, value) in named.iter() {
                            hidden.extend(value.scalar().map(|_| value.place.bytes.clone()));
                            hide_secrets(text, keys, value, near, hidden);
                        }
                    }
                    ("headers" | "env", Value::Map(named)) => {
                        hidden.extend(
                            named
                                .iter()
                                .map(|(name, value)| if value.is_null() { name } else { value }.place.bytes.clone()),
                        );
                    }
                    _ if keys.is_public(name) || keys.is_slip_for_public(name) => {
                        hide_secrets(text, keys, value, near, hidden)
                    }
                    // What follows a comma in a value without quotes is read as a key.
                    (_, Value::Null) if !keys.is_secret(name) => hidden.push(key.place.bytes.clone()),
                    _ => hidden.push(value.place.bytes.clone()),
                }
            }
        }
    }
}

fn line_at(text: &str, at: usize) -> Range<usize> {
    let at = text.floor_char_boundary(at.min(text.trim_end().len()));
    text[..at].rfind('\n').map_or(0, |found| found + 1)..text[at..].find('\n').map_or(text.len(), |found| at + found)
}

fn render(origin: &str, text: &str, hidden: &[Range<usize>], mistake: &Mistake) -> String {
    let marked = &mistake.place.bytes;
    let line = line_at(text, marked.start);
    let at = text.floor_char_boundary(marked.start.min(line.end));
    let number = text[..line.start].matches('\n').count() + 1;
    let column = text[line.start..at].chars().count();

    let (mut shown, mut marks, mut was_hidden) = (String::new(), String::new(), false);
    let skipped = column.saturating_sub(REACH);
    for (offset, c) in text[line.clone()].char_indices().skip(skipped).take(2 * REACH) {
        let offset = line.start + offset;
        let is_hidden = hidden.iter().any(|range| range.contains(&offset));
        // A comment can be the rest of a secret that holds ` #`.
        if c == '#' && !is_hidden && shown.ends_with(' ') && shown.contains(HIDDEN) {
            break;
        }
        let piece = match (is_hidden, was_hidden) {
            (true, true) => String::new(),
            (true, false) => HIDDEN.to_owned(),
            _ if c == '\t' => " ".to_owned(),
            _ => c.to_string(),
        };
        was_hidden = is_hidden;
        if offset < marked.end.max(at + 1) {
            marks.push_str(&if offset < at { " " } else { "^" }.repeat(console::measure_text_width(&piece)));
        }
        shown.push_str(&piece);
    }
    if !marks.ends_with('^') {
        marks.push('^');
    }
    let gutter = " ".repeat(number.to_string().len());
    format!(
        "{origin}:{number}:{}: {}\n  {number} | {}\n  {gutter} | {marks}",
        column + 1,
        mistake.message,
        shown.trim_end()
    )
}
