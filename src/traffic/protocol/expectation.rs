//! Judges a body by `expectBody`, in bounded memory. A failure repeats what was expected, never what came.

use std::borrow::Cow;

use regex::bytes::Regex;
use serde_json::Value as Json;

use super::blanks::fill;
use super::codec::{self, Codec};
use crate::model::Outcome;
use crate::model::suggest::quoted;
use crate::scenario::{ExpectBody, Pattern, Syntax, Vars};
use crate::traffic::failure::Failure;
use crate::traffic::supply::Value;

/// The most that is held of a body. JSON and gRPC messages must fit; text is searched a window at a time.
pub const WINDOW: usize = 1 << 20;
/// What one window shares with the next, and so the longest match that is sure to be found.
const OVERLAP: usize = 64 << 10;

pub struct Expectation {
    searches: Vec<(Search, String)>,
    values: Vec<Wanted>,
}

enum Search {
    Fixed(Regex),
    Filled(Pattern),
}

struct Wanted {
    pointer: String,
    value: Json,
    pattern: Option<Pattern>,
    failure: String,
}

/// One body, as it comes.
pub struct Reading<'e> {
    expectation: &'e Expectation,
    values: &'e [Value],
    window: Vec<u8>,
    /// Empty until the window has moved. Then, whether each search has succeeded.
    found: Vec<bool>,
    has_moved: bool,
}

fn wrong(detail: impl Into<Cow<'static, str>>) -> Failure {
    Failure::new(Outcome::Body, detail)
}

pub fn too_long() -> Failure {
    wrong("the body is over the limit of 1 MiB for JSON and for a gRPC message")
}

impl Expectation {
    pub fn new(expected: &ExpectBody, vars: &Vars) -> Result<Self, String> {
        let fixed = |expression: &str| Regex::new(expression).map(Search::Fixed).map_err(|error| error.to_string());
        let mut searches = Vec::new();
        for text in &expected.contains {
            let search = match Pattern::of(text.as_bytes(), Syntax::Text, vars)? {
                Some(pattern) => Search::Filled(pattern),
                None => fixed(&regex::escape(text))?,
            };
            searches.push((search, format!("the body does not contain {}", quoted(text))));
        }
        for expression in &expected.matches {
            searches.push((fixed(expression)?, format!("the body does not match {}", quoted(expression))));
        }
        let wanted = |(pointer, value): &(String, String)| {
            Ok(Wanted {
                pointer: pointer.clone(),
                value: serde_json::from_str(value).map_err(|error| error.to_string())?,
                pattern: Pattern::of(value.as_bytes(), Syntax::Json, vars)?,
                failure: format!("the body does not have {} at {}", quoted(value), quoted(pointer)),
            })
        };
        Ok(Self { searches, values: expected.json.iter().map(wanted).collect::<Result<_, String>>()? })
    }

    pub fn read<'e>(&'e self, values: &'e [Value]) -> Reading<'e> {
        Reading { expectation: self, values, window: Vec::new(), found: Vec::new(), has_moved: false }
    }

    /// With its definition, a gRPC message is judged as JSON.
    pub fn check_message(&self, message: &[u8], codec: Option<&Codec>, values: &[Value]) -> Result<(), Failure> {
        let Some(codec) = codec else { return Reading { window: message.to_vec(), ..self.read(values) }.finish() };
        let reply = codec.decode(message).ok_or_else(|| wrong("the message does not fit its definition"))?;
        if !self.searches.is_empty() {
            Reading { window: codec::text(&reply), ..self.read(values) }.check_searches()?;
        }
        for wanted in &self.values {
            wanted.check(codec::json(&reply), values)?;
        }
        Ok(())
    }
}

impl Reading<'_> {
    pub fn feed(&mut self, piece: &[u8]) {
        for part in piece.chunks(OVERLAP) {
            self.window.extend_from_slice(part);
            if self.window.len() > WINDOW {
                self.found = (0..self.expectation.searches.len()).map(|index| self.has(index, false)).collect();
                self.window.drain(..self.window.len() - OVERLAP - 1);
                self.has_moved = true;
            }
        }
    }

    pub fn finish(self) -> Result<(), Failure> {
        let judged = self.check_searches().and_then(|()| self.check_values());
        judged.map_err(|failure| if self.window.is_empty() { wrong("the body is empty") } else { failure })
    }

    /// The edges of a window are not those of the body, so `^` and `$` must not match there.
    fn has(&self, index: usize, is_last: bool) -> bool {
        self.found.get(index) == Some(&true)
            || match &self.expectation.searches[index].0 {
                Search::Fixed(regex) if is_last => regex.is_match_at(&self.window, self.has_moved.into()),
                Search::Fixed(regex) => regex
                    .shortest_match_at(&self.window, self.has_moved.into())
                    .is_some_and(|end| end < self.window.len()),
                Search::Filled(pattern) => String::from_utf8_lossy(&self.window)
                    .contains(&*String::from_utf8_lossy(&fill(pattern, self.values))),
            }
    }

    fn check_searches(&self) -> Result<(), Failure> {
        let searches = &self.expectation.searches;
        (0..searches.len())
            .find(|index| !self.has(*index, true))
            .map_or(Ok(()), |at| Err(wrong(searches[at].1.clone())))
    }

    fn check_values(&self) -> Result<(), Failure> {
        if self.expectation.values.is_empty() {
            return Ok(());
        }
        if self.has_moved {
            return Err(too_long());
        }
        let json = parse(&self.window).ok_or_else(|| wrong("the body is not JSON"))?;
        self.expectation.values.iter().try_for_each(|wanted| wanted.check([&json], self.values))
    }
}

/// Some servers start with a byte order mark.
pub fn parse(body: &[u8]) -> Option<Json> {
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)).ok()
}

impl Wanted {
    /// It is enough for one of the `spellings` of a body to have it.
    fn check(
        &self,
        spellings: impl IntoIterator<Item = impl std::borrow::Borrow<Json>>,
        values: &[Value],
    ) -> Result<(), Failure> {
        let filled = self.pattern.as_ref().and_then(|pattern| parse(&fill(pattern, values)));
        let is_wanted = |found: &Json| match (filled.as_ref().unwrap_or(&self.value), found) {
            (Json::Number(wanted), Json::Number(found)) if wanted.is_f64() || found.is_f64() => {
                wanted.as_f64() == found.as_f64()
            }
            // In YAML a variable can stand only in a string.
            (Json::String(wanted), Json::Number(_) | Json::Bool(_)) if filled.is_some() => {
                parse(wanted.as_bytes()).as_ref() == Some(found)
            }
            (wanted, found) => wanted == found,
        };
        let is_met = spellings.into_iter().any(|json| json.borrow().pointer(&self.pointer).is_some_and(is_wanted));
        if is_met { Ok(()) } else { Err(wrong(self.failure.clone())) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::Scenario;

    fn judged(expected: &str, pieces: &[&[u8]]) -> Result<(), String> {
        let text = format!("target: deploy/web\nvars: {{n: uuid}}\ntraffic: [{{expectBody: {expected}}}]");
        let traffic = Scenario::parse_generated(&text).unwrap().traffic.remove(0);
        let expectation = Expectation::new(traffic.expect_body.as_ref().unwrap(), &traffic.vars).unwrap();
        let values = [Value::Text("17".into())];
        let mut reading = expectation.read(&values);
        for piece in pieces {
            reading.feed(piece);
            assert!(reading.window.len() <= WINDOW);
        }
        reading.finish().map_err(|failure| failure.detail.into_owned())
    }

    #[test]
    fn each_check_holds_or_says_what_it_missed() {
        let body = br#"{"status": "ok", "id": 17, "items": [{"price": 2.0}], "error": null}"#;
        for (expected, failure) in [
            ("status", None),
            ("{contains: ['[{', ': {{n}},'], matches: '\\d+, '}", None),
            ("{json: {/status: ok, /id: '{{n}}', /items/0/price: 2, /error: null}}", None),
            ("{contains: [status, 'o.']}", Some("the body does not contain `o.`")),
            ("{contains: '{{n}}0'}", Some("the body does not contain `{{n}}0`")),
            ("{matches: ^status}", Some("the body does not match `^status`")),
            ("{json: {/id: '17'}}", Some("the body does not have `\"17\"` at `/id`")),
            ("{json: {/absent: null}}", Some("the body does not have `null` at `/absent`")),
        ] {
            assert_eq!(judged(expected, &Vec::from_iter(body.chunks(3))).err().as_deref(), failure, "{expected}");
        }
        assert_eq!(judged("{json: {/a: 1}}", &[]).unwrap_err(), "the body is empty");
        assert_eq!(judged("{json: {/a: 1}}", &[br#"{"a": 1"#]).unwrap_err(), "the body is not JSON");
    }

    #[test]
    fn text_is_found_across_the_edge_of_a_window_which_is_no_edge_of_the_body() {
        let filler = vec![b'x'; WINDOW - 2];
        let body: [&[u8]; 6] = [b"<", &filler, b"or", b"der", &filler, b">"];
        assert_eq!(judged("{contains: order, matches: ['^<x', 'x>$']}", &body), Ok(()));
        for absent in ["'^x'", "'r$'"] {
            assert!(judged(&format!("{{matches: {absent}}}"), &body).is_err(), "{absent}");
        }
        assert!(judged("{json: {/a: 1}}", &body).unwrap_err().contains("limit of 1 MiB"));
    }
}
