//! Which variables a request uses.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use percent_encoding::percent_decode;
use regex::bytes::{Captures, Regex};

use super::pattern::placeholders;
use super::{Pattern, Source, Syntax, Table, Vars};
use crate::model::suggest::nearest;
use crate::redact::is_secret_name;
use crate::scenario::fields::Fields;
use crate::scenario::limits;
use crate::scenario::store::Store;
use crate::scenario::traffic::{ExpectBody, Payload, Traffic};
use crate::scenario::yaml::Read;

/// A path is percent-encoded as it is read, its braces too.
static ENCODED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("%7B%7B(?:[^%]|%[^7]|%7[^BD])*%7D%7D").expect("the pattern is valid"));
/// A header that is a variable and no more holds no secret.
static ONLY_A_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?i:bearer|basic|token) |[\w.-]+=)?\{\{[^{}]+\}\}$").expect("the pattern is valid")
});

/// A text of a request that may hold variables.
struct Part<'p> {
    key: &'static str,
    header: &'p str,
    text: &'p [u8],
}

fn parts<'p>(payload: &'p Payload, expected: Option<&'p ExpectBody>) -> Vec<Part<'p>> {
    let part = |key, text| Part { key, header: "", text };
    let mut parts = Vec::new();
    if let Some(head) = payload.head() {
        parts.push(part("path", head.path.reveal()));
        parts.extend(head.headers.iter().map(|(header, value)| Part { key: "headers", header, text: value.reveal() }));
    }
    if let Payload::Redis(command) = payload {
        parts.extend(command.words.iter().map(|word| part("command", word.reveal())));
    } else if let Payload::Amqp(message) = payload {
        parts.extend(message.headers.iter().map(|(header, value)| Part {
            key: "headers",
            header,
            text: value.reveal(),
        }));
    }
    parts.extend(payload.text().map(|text| part("body", text.reveal())));
    parts.extend(expected.into_iter().flat_map(ExpectBody::texts).map(|text| part("expectBody", text.as_bytes())));
    parts
}

impl Vars {
    /// Those that the request uses, once it is known that each fits its place.
    pub(in crate::scenario::traffic) fn bind(
        &self,
        fields: Fields,
        payload: &mut Payload,
        expected: Option<&ExpectBody>,
    ) -> Read<Self> {
        if let Some(head) = payload.head_mut() {
            let restored = |found: &Captures| {
                let decoded: Vec<u8> = percent_decode(&found[0]).collect();
                if self.is_named_in(&decoded) { decoded } else { found[0].to_vec() }
            };
            head.path = head.path.with_bytes(ENCODED.replace_all(head.path.reveal(), restored));
            for (_, value) in head.headers.iter_mut().filter(|(_, value)| value.is_typed()) {
                if self.is_named_in(value.reveal()) && ONLY_A_VARIABLE.is_match(value.reveal()) {
                    *value = value.clone().written_as(value.text().into());
                }
            }
        }
        let mut used = BTreeSet::new();
        for Part { key, header, text } in parts(payload, expected) {
            let key = if key == "body" && fields.get("message").is_some() { "message" } else { key };
            let pattern = Pattern::of(text, Syntax::Text, self).map_err(|why| fields.mistake(key, why))?;
            if pattern.is_some() && header.eq_ignore_ascii_case("host") {
                return Err(fields.mistake(key, "`Host` takes no variable; give each host a traffic group of its own"));
            }
            used.extend(pattern.iter().flat_map(Pattern::variables));
        }
        if self.credentials(payload).map(str::len).sum::<usize>() > limits::CREDENTIAL_BYTES {
            let limit = limits::in_mib(limits::CREDENTIAL_BYTES);
            return Err(fields.node.mistake(format!(
                "the passwords and tokens that this takes from CSV files are over the limit of {limit}; use fewer rows"
            )));
        }
        Ok(Self(used.into_iter().map(|index| self.0[index].clone()).collect()))
    }

    pub(in crate::scenario::traffic) fn is_named_in(&self, text: &[u8]) -> bool {
        placeholders(text).any(|found| self.position(found.name).is_some())
    }

    pub(in crate::scenario::traffic) fn tell_secrets(&self, payload: &Payload, store: &mut Store) {
        self.credentials(payload).for_each(|cell| store.secrets.credential(cell));
    }

    /// The cells that a request sends, of columns that are secret by their name or by that of their header.
    fn credentials(&self, payload: &Payload) -> impl Iterator<Item = &str> {
        let mut columns: Vec<(&Table, usize)> = Vec::new();
        for Part { header, text, .. } in parts(payload, None) {
            for found in placeholders(text) {
                if let Some(Source::Csv(table)) = self.position(found.name).map(|index| &self.0[index].source)
                    && let Ok(column) = table.column(found.name, found.column)
                    && (is_secret_name(header) || is_secret_name(table.name_of(column)))
                    && !columns.contains(&(table, column))
                {
                    columns.push((table, column));
                }
            }
        }
        columns.into_iter().flat_map(|(table, column)| (0..table.rows()).map(move |row| table.cell(row, column)))
    }
}

/// A warning for each `{{name}}` that is sent as it is.
pub fn unknown_names(traffic: &[Traffic], vars: &Vars) -> Vec<String> {
    let groups = traffic.iter().map(|group| (&group.payload, group.expect_body.as_ref(), &group.vars));
    let logins = vars.0.iter().filter_map(|variable| match &variable.source {
        Source::Login(login) => Some((&login.payload, None, &login.vars)),
        Source::Sequence(_) | Source::Uuid | Source::Random(_) | Source::Csv(_) => None,
    });
    let mut names = BTreeSet::new();
    for (payload, expected, known) in groups.chain(logins) {
        for Part { key, text, .. } in parts(payload, expected) {
            let text = if key == "path" { percent_decode(text).into() } else { std::borrow::Cow::Borrowed(text) };
            let unknown = placeholders(&text).filter(|found| known.position(found.name).is_none());
            names.extend(unknown.map(|found| found.name.chars().take(limits::NAME_CHARS).collect::<String>()));
        }
    }
    let warning = |name: String| {
        let fix = match nearest(&name, vars.0.iter().map(|variable| variable.name.as_str())) {
            Some(meant) if meant == name => "A login can use only the logins above it under `vars`".to_owned(),
            Some(meant) if meant.len() > 2 => format!("Did you mean `{meant}` of `vars`?"),
            Some(_) | None => format!("To fill it in, declare it in the scenario, as `vars: {{{name}: uuid}}`"),
        };
        format!("`{{{{{name}}}}}` names no variable, so it is sent as it is. {fix}")
    };
    names.into_iter().take(limits::VARIABLES).map(warning).collect()
}
