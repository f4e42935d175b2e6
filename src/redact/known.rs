//! Secrets that are known by their value.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde_json::Value;

use super::encodings::{base64_decoded, encoded, percent_decoded};
use super::hide;
use super::shape::{is_harmless, is_plain, is_secret_name, is_secrets_file, odd_words_in, pattern, runs, secrets_in};

/// Anything shorter is hidden only if it is named as a secret, and only where it stands as a word.
const SHORT: usize = 6;
const SHORTEST: usize = 3;
/// Of a longer value, such as an upload, only the start and the fields that are named as secrets are looked for.
const LONGEST: usize = 16 << 10;
/// These are settings, wherever they come from.
const SETTINGS: &str = "true|false|null|none|yes|off|hidden|production|staging|development|test|debug|info|warn|\
    warning|error|default|enabled|disabled|localhost|bearer|basic|token|utf-8|draingauge|(?:application|text)/[a-z.+-]+";
/// What shells and CI systems export to say where and what is running. The values turn up in paths and image names.
const ORIENTATION: &str = "PWD|SHA|COMMIT|REF|BRANCH|VERSION|TAG|IMAGE|NAME|ID|HOST|USER|DIR|PATH|HOME|COLORS|TERM";

/// Values on their way to a `Redactor`.
#[derive(Debug, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// A value that may be a secret whatever it looks like: one from a file or a variable, or one that traffic sends.
    pub fn value(&mut self, value: &str) {
        self.named_within(value);
        let start = &value[..value.floor_char_boundary(LONGEST)];
        // Control characters end lines, and the fields of an encoded gRPC message.
        let lines = start.split(char::is_control).map(str::trim).filter(|line| !line.starts_with("-----"));
        lines.for_each(|line| self.add(line, SHORT));
        self.odd_parts(start);
    }

    /// A value that is a secret if its name says so, or if it is not made of plain words.
    pub fn named(&mut self, name: &str, value: &str) {
        if is_secret_name(name) && !is_secrets_file(value) {
            self.password(value);
        } else if !is_harmless(value) {
            self.value(value);
        }
    }

    /// Of a URL or a path, its password, its query and the segments that are not plain words.
    pub fn url(&mut self, url: &str) {
        self.query(url);
        let place = url.split('?').next().unwrap_or(url);
        let path = place.split_once("://").map_or(place, |(_, rest)| rest.split_once('/').unwrap_or_default().1);
        path.split('/').filter(|segment| !is_harmless(segment)).for_each(|segment| self.value(segment));
    }

    /// Of a URL or a path, its password and its query.
    pub fn query(&mut self, url: &str) {
        self.named_within(url);
        self.value(url.split_once('?').unwrap_or_default().1);
    }

    /// A variable that programs inherit from this process. Most are no secret, and many are not plain words either.
    pub fn inherited(&mut self, name: &str, value: &str) {
        let is_token = || {
            !pattern!("(?:{ORIENTATION})$").is_match(name)
                && !value.contains(char::is_whitespace)
                && !pattern!("^[./~]").is_match(value)
                && runs(value).any(|run| run.len() >= SHORT && !is_plain(run.as_str()))
        };
        if value.contains("://") && !value.contains(char::is_whitespace) {
            self.url(value);
        } else if is_secret_name(name) && !name.ends_with("PWD") || name.ends_with("_PWD") || is_token() {
            self.named(name, value);
        } else {
            self.named_within(value);
        }
    }

    /// One of many, such as a column of passwords: it is looked for only as a whole.
    pub fn credential(&mut self, value: &str) {
        self.add(value, SHORTEST);
    }

    pub(super) fn password(&mut self, value: &str) {
        self.add(value.trim(), SHORTEST);
        self.value(value);
        if let Some((scheme, credentials)) = value.split_once(' ').filter(|(scheme, _)| is_plain(scheme)) {
            self.add(credentials, SHORT);
            let pair = base64_decoded(credentials).filter(|_| scheme.eq_ignore_ascii_case("basic"));
            pair.iter().filter_map(|pair| pair.split_once(':')).for_each(|(_, password)| self.add(password, SHORTEST));
        }
    }

    /// A program may print the password of a URL or one field of a body, without the rest.
    fn named_within(&mut self, value: &str) {
        for range in secrets_in(value) {
            self.add(&value[range], SHORTEST);
        }
        // Unlike text in general, a value ends where its URL does, so its password may hold any character.
        if let Some(url) = pattern!(r"^[\w+:]+://[^:/@]*:(.+)@[^@]*$").captures(value) {
            self.add(&url[1], SHORTEST);
        }
    }

    fn odd_parts(&mut self, value: &str) {
        let texts = serde_json::from_str(value).map_or_else(|_| vec![value.to_owned()], |json| strings(&json));
        for text in &texts {
            let parts = text.split(|c: char| c.is_whitespace() || "&=;,:@/?\"'".contains(c));
            let parts = parts.chain(runs(text).map(|run| run.as_str()).filter(|run| run.len() > SHORT + 1));
            parts.filter(|part| !is_plain(part)).for_each(|part| self.add(part, SHORT));
        }
    }

    pub(super) fn add(&mut self, secret: &str, shortest: usize) {
        for secret in [secret.to_owned(), percent_decoded(secret)] {
            let is_setting = pattern!(
                r"^(?i:{SETTINGS}|\d{{1,5}}|<hidden>|(?:\w+[ =])?\{{\{{[^{{}}]*\}}\}}|[\d.]{{7,15}}\.\d+(?::\d+)?)$"
            )
            .is_match(&secret);
            if (shortest..=LONGEST).contains(&secret.len()) && !is_setting {
                self.0.insert(secret);
            }
        }
    }
}

fn strings(json: &Value) -> Vec<String> {
    match json {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(entries) => entries.values().flat_map(strings).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

#[derive(Debug, Default)]
pub struct Redactor {
    secrets: BTreeSet<String>,
    /// Each finds these encodings of some of the secrets, and has more of them than the next.
    finders: Vec<(BTreeSet<String>, AhoCorasick)>,
    pod_names: HashSet<String>,
}

impl Redactor {
    pub fn learn(&mut self, secrets: Secrets) {
        let new = secrets.0.into_iter().filter(|secret| self.secrets.insert(secret.clone()));
        let mut forms: BTreeSet<_> = new.flat_map(|secret| encoded(&secret)).collect();
        if forms.is_empty() {
            return;
        }
        // A login brings a token every few seconds, and building one finder anew for each would hold up the run.
        while let Some((smaller, _)) = self.finders.pop_if(|(known, _)| known.len() <= forms.len()) {
            forms.extend(smaller);
        }
        // Encoders differ in the case of their hex digits, and servers lower the case of what they repeat.
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(&forms);
        self.finders.push((forms, finder.expect("the limits of a scenario are far below the finder's")));
    }

    pub fn keep_pod_name(&mut self, name: &str) {
        self.pod_names.insert(name.to_owned());
    }

    pub(super) fn knows_pods(&self) -> bool {
        !self.pod_names.is_empty()
    }

    pub(super) fn is_pod_name(&self, name: &str) -> bool {
        self.pod_names.contains(name)
    }

    pub fn known(&self, text: &str) -> String {
        hide(text, self.known_in(text))
    }

    pub fn text(&self, text: &str) -> String {
        hide(text, [self.known_in(text), secrets_in(text)].concat())
    }

    pub fn unvetted(&self, text: &str) -> String {
        hide(text, [self.known_in(text), secrets_in(text), odd_words_in(text).collect()].concat())
    }

    pub(super) fn known_in(&self, text: &str) -> Vec<Range<usize>> {
        let word_around = |found: &Range<usize>, is_part: fn(char) -> bool| {
            text[..found.start].trim_end_matches(is_part).len()
                ..text.len() - text[found.end..].trim_start_matches(is_part).len()
        };
        let counts = |found: &Range<usize>| {
            (found.len() >= SHORT || word_around(found, char::is_alphanumeric) == *found)
                && !self.is_pod_name(&text[word_around(found, |c| c.is_ascii_alphanumeric() || c == '-')])
        };
        let found = self.finders.iter().flat_map(|(_, finder)| finder.find_overlapping_iter(text));
        found.map(|found| found.range()).filter(counts).collect()
    }
}
