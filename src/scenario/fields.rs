//! A mapping whose keys have been checked, and the plain kinds of value.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::keys::Section;
use super::limits;
use super::units::parse_duration;
use super::yaml::{Mistake, Node, Read, Value};
use crate::model::suggest::{choose, either, folded, nearest, quoted};

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub node: &'a Node,
    section: &'static Section,
}

impl<'a> Fields<'a> {
    /// No value counts as an empty mapping. Keys that start with `x-` are the user's own, to hold anchors.
    pub fn of(node: &'a Node, section: &'static Section) -> Read<Self> {
        Self::among(node, section, &section.names())
    }

    /// For a section that has two forms. `why` refuses a key that only the `other` has.
    pub fn of_form(node: &'a Node, section: &'static Section, other: &Section, why: &str) -> Read<Self> {
        let own = section.names();
        let others: Vec<_> = other.names().into_iter().filter(|name| !own.contains(name)).collect();
        let fields = Self::among(node, section, &[&own[..], &others].concat())?;
        match others.iter().find(|key| node.get(key).is_some()) {
            Some(key) => Err(fields.mistake(key, format!("`{key}` {why}"))),
            None => Ok(fields),
        }
    }

    fn among(node: &'a Node, section: &'static Section, names: &[&str]) -> Read<Self> {
        if node.entries().is_none() && !node.is_null() {
            return Err(node.mistake(format!("{} is a mapping, with keys from {}", section.name, either(names))));
        }
        for (key, value) in node.entries().unwrap_or_default() {
            let name = key.scalar().unwrap_or_default();
            if !names.contains(&name) && !name.starts_with("x-") {
                return Err(unknown_key(key, value, section.name, names));
            }
        }
        Ok(Self { node, section })
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        debug_assert!(self.section.names().contains(&key), "`{key}` is missing from the keys of {}", self.section.name);
        self.node.get(key)
    }

    pub fn read<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Read<T>) -> Read<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn require(&self, key: &str, example: &str) -> Read<&'a Node> {
        self.get(key).ok_or_else(|| self.node.mistake(format!("{} needs `{key}`, as {example}", self.section.name)))
    }

    /// A mistake at the key, or at the whole mapping if the key is absent.
    pub fn mistake(&self, key: &str, message: impl Into<String>) -> Mistake {
        self.node.entry(key).map_or(self.node, |(key, _)| key).mistake(message)
    }

    /// `why` goes on from the key's name.
    pub fn refuse(&self, keys: &[&str], why: &str) -> Read<()> {
        match keys.iter().find(|key| self.get(key).is_some()) {
            Some(key) => Err(self.mistake(key, format!("`{key}` {why}"))),
            None => Ok(()),
        }
    }

    pub fn at_most_one(&self, keys: &[&str]) -> Read<()> {
        match keys.iter().filter(|key| self.get(key).is_some()).collect::<Vec<_>>()[..] {
            [first, second, ..] => {
                Err(self.mistake(second, format!("`{first}` and `{second}` exclude each other; keep one")))
            }
            _ => Ok(()),
        }
    }
}

/// What Kubernetes and other load tools call our keys.
const OTHER_NAMES: [(&str, &str); 22] = [
    ("terminationgraceperiodseconds", "grace"),
    ("graceperiodseconds", "grace"),
    ("graceperiod", "grace"),
    ("lifecycle", "preStop"),
    ("hook", "preStop"),
    ("deployment", "workload"),
    ("statefulset", "workload"),
    ("daemonset", "workload"),
    ("files", "manifests"),
    ("cmd", "command"),
    ("args", "command"),
    ("cwd", "workingDir"),
    ("rps", "rate"),
    ("qps", "rate"),
    ("concurrency", "streams"),
    ("data", "body"),
    ("payload", "body"),
    ("status", "expect"),
    ("insecure", "insecureSkipVerify"),
    ("thresholds", "gates"),
    ("restart", "rollout"),
    ("sleep", "wait"),
];

pub fn unknown_key(key: &Node, value: &Node, section: &str, names: &[&str]) -> Mistake {
    let name = key.scalar().unwrap_or_default();
    let complaint = format!("{} is not a key of {section}", quoted(name));
    let other_name = OTHER_NAMES.iter().find(|(other, ours)| *other == folded(name) && names.contains(ours));
    if let Some(meant) = other_name.map(|(_, ours)| *ours).or_else(|| nearest(name, names.iter().copied())) {
        return key.mistake(format!("{complaint}; did you mean `{meant}`?"));
    }
    let message = if name == "apiVersion" || name == "kind" {
        format!(
            "{complaint}; this looks like a Kubernetes manifest, which `draingauge check -f FILE` tests with no scenario"
        )
    } else if value.is_null() {
        // It may be the rest of a secret, so it is not repeated.
        format!(
            "this is not a key of {section}; put a space after a key's colon, and quotes around a value with a comma"
        )
    } else {
        format!("{complaint}; use {}", either(names))
    };
    Mistake { stray: Some((name.to_owned(), complaint).into()), ..key.mistake(message) }
}

pub fn scalar(node: &Node) -> Read<&str> {
    node.scalar().ok_or_else(|| {
        node.mistake(match node.value {
            Value::Null => "a value is missing here",
            Value::List(_) => "this takes one value, not a list",
            _ => "this takes one value, not a mapping; put quotes around text that holds `: ` or starts with `{`",
        })
    })
}

/// One line of text that is not blank.
pub fn text(node: &Node) -> Read<String> {
    match scalar(node)?.trim() {
        "" => Err(node.mistake("this is blank; give a value, or leave the key out")),
        text if text.contains(char::is_control) => {
            Err(node.mistake("this must be one line, with no control characters"))
        }
        text => Ok(text.to_owned()),
    }
}

pub fn parsed<T>(node: &Node, parse: impl FnOnce(&str) -> Result<T, String>) -> Read<T> {
    parse(scalar(node)?.trim()).map_err(|message| node.mistake(message))
}

pub fn duration(node: &Node) -> Read<Duration> {
    parsed(node, parse_duration)
}

pub fn positive_duration(node: &Node) -> Read<Duration> {
    let length = duration(node)?;
    if length < Duration::from_millis(1) { Err(node.mistake("this must be at least 1ms")) } else { Ok(length) }
}

pub fn whole_seconds(node: &Node) -> Read<Duration> {
    let length = duration(node)?;
    match length.subsec_micros() {
        0 => Ok(length),
        _ => Err(node.mistake(format!("Kubernetes takes whole seconds here; use {}s", length.as_secs() + 1))),
    }
}

pub fn flag(node: &Node) -> Read<bool> {
    parsed(node, |typed| match typed.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(format!("{} is neither `true` nor `false`", quoted(typed))),
    })
}

pub fn count(node: &Node, limits: RangeInclusive<u32>) -> Read<u32> {
    parsed(node, |typed| {
        let number = typed.strip_suffix(".0").unwrap_or(typed).replace('_', "").parse().ok();
        number.filter(|number| limits.contains(number)).ok_or_else(|| {
            format!(
                "{} is not a whole number within the limits of {} to {}",
                quoted(typed),
                limits.start(),
                limits.end()
            )
        })
    })
}

pub fn choice<T: strum::IntoEnumIterator + Display>(node: &Node, what: &str) -> Read<T> {
    parsed(node, |typed| choose(what, typed))
}

/// The name of a Kubernetes object.
pub fn object_name(node: &Node) -> Read<String> {
    parsed(node, parse_object_name)
}

/// A name goes into the paths of API calls, so nothing else may pass for one.
pub fn parse_object_name(typed: &str) -> Result<String, String> {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_name = typed.len() <= 253 && typed.starts_with(is_edge) && typed.ends_with(is_edge);
    if is_name && typed.chars().all(|c| is_edge(c) || c == '-' || c == '.') {
        return Ok(typed.to_owned());
    }
    Err(format!("{} is not a Kubernetes name, which has only lower-case letters, digits, `-` and `.`", quoted(typed)))
}

/// A name for reports.
pub fn label(node: &Node) -> Read<String> {
    Some(text(node)?)
        .filter(|name| name.chars().count() <= limits::NAME_CHARS)
        .ok_or_else(|| node.mistake(format!("this name is longer than the limit of {} characters", limits::NAME_CHARS)))
}

/// A list of words, or one line that is split as a shell would split it. No shell runs it.
pub fn command(node: &Node) -> Read<Vec<String>> {
    let words = match node.scalar() {
        Some(line) => split_command(line).map_err(|message| node.mistake(message))?,
        None => node.items().iter().map(|word| scalar(word).map(str::to_owned)).collect::<Read<_>>()?,
    };
    if words.first().is_none_or(String::is_empty) || words.iter().any(|word| word.contains('\0')) {
        return Err(node.mistake("this is no command; give a program and its arguments, as `[sleep, 2]`"));
    }
    Ok(words)
}

pub fn split_command(line: &str) -> Result<Vec<String>, String> {
    let words = shlex::split(line).ok_or("the command has a quote that is not closed")?;
    // What is left when the quoted and escaped parts are taken out is what a shell would act on.
    let (mut quote, mut is_escaped) = (None, false);
    for c in line.replace("\\\n", " ").trim().chars() {
        match (quote, c) {
            _ if is_escaped => is_escaped = false,
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '\'' | '"') => quote = Some(c),
            (None, '&' | '|' | ';' | '<' | '>' | '`' | '\n') => {
                return Err("the command needs a shell, and none runs it; write it as `sh -c '...'`".into());
            }
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
    }
    Ok(words)
}
