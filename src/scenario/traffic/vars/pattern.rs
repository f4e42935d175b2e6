//! Text with `{{name}}` in it, and how a value is escaped for the place where it lands.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::{Source, Vars};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{ *([A-Za-z_][A-Za-z0-9_-]*)(?:\.([^{}\r\n]*?))? *\}\}").expect("the pattern is valid")
});

/// `{{name}}` or `{{name.column}}`, whether or not there is such a variable.
pub struct Placeholder<'t> {
    pub span: Range<usize>,
    pub name: &'t str,
    pub column: Option<&'t str>,
}

pub fn placeholders(text: &[u8]) -> impl Iterator<Item = Placeholder<'_>> {
    PLACEHOLDER.captures_iter(text).filter_map(|groups| {
        let group = |number| str::from_utf8(groups.get(number)?.as_bytes()).ok();
        Some(Placeholder { span: groups.get(0)?.range(), name: group(1)?, column: group(2) })
    })
}

pub fn is_name(name: &str) -> bool {
    placeholders(["{{", name, "}}"].concat().as_bytes()).any(|found| found.name == name)
}

/// The language of the text around a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// A path, a query or a form.
    Url,
    Header,
    Json,
    Xml,
    Text,
}

impl Syntax {
    /// JSON is known by its shape too, since a message has no content type.
    pub fn of_body(body: &[u8], content_type: &[u8]) -> Self {
        let shape = PLACEHOLDER.replace_all(body, &b"1"[..]);
        let is_json = matches!(shape.trim_ascii_start().first(), Some(b'{' | b'['))
            && serde_json::from_slice::<IgnoredAny>(&shape).is_ok();
        let kind = String::from_utf8_lossy(content_type).to_lowercase();
        let named = [("json", Self::Json), ("urlencoded", Self::Url), ("xml", Self::Xml), ("html", Self::Xml)];
        let named = named.into_iter().find(|(word, _)| kind.split(';').next().is_some_and(|kind| kind.contains(word)));
        if is_json { Self::Json } else { named.map_or(Self::Text, |(_, syntax)| syntax) }
    }

    fn write(self, value: &str, is_quoted: bool, out: &mut Vec<u8>) {
        match self {
            Self::Url => utf8_percent_encode(value, RESERVED).for_each(|piece| out.extend(piece.as_bytes())),
            // A header has no escapes of its own, and cannot hold a control character.
            Self::Header if value.bytes().any(|byte| byte.is_ascii_control()) => {
                for byte in value.bytes() {
                    match byte.is_ascii_control() {
                        true => out.extend(percent_encoding::percent_encode_byte(byte).as_bytes()),
                        false => out.push(byte),
                    }
                }
            }
            Self::Json if is_quoted || serde_json::from_str::<IgnoredAny>(value).is_err() => {
                let start = out.len();
                // Writing to memory cannot fail.
                let _ = serde_json::to_writer(&mut *out, value);
                if is_quoted {
                    out.pop();
                    out.remove(start);
                }
            }
            Self::Xml => {
                for byte in value.bytes() {
                    match byte {
                        b'&' | b'<' | b'>' | b'"' | b'\'' => out.extend(format!("&#{byte};").as_bytes()),
                        _ => out.push(byte),
                    }
                }
            }
            Self::Header | Self::Json | Self::Text => out.extend(value.as_bytes()),
        }
    }
}

#[derive(Clone)]
pub struct Pattern {
    text: Vec<u8>,
    syntax: Syntax,
    blanks: Vec<Blank>,
}

#[derive(Clone)]
struct Blank {
    span: Range<usize>,
    /// Its position in the `Vars`.
    variable: usize,
    column: usize,
    /// Whether it stands inside a JSON string.
    is_quoted: bool,
}

impl Pattern {
    /// None if the text names none of these variables.
    pub fn of(text: &[u8], syntax: Syntax, vars: &Vars) -> Result<Option<Self>, String> {
        let (mut blanks, mut scanned, mut is_quoted, mut is_escaped) = (Vec::new(), 0, false, false);
        for found in placeholders(text) {
            let Some(variable) = vars.position(found.name) else { continue };
            for byte in &text[scanned..found.span.start] {
                is_quoted ^= *byte == b'"' && !is_escaped;
                is_escaped = *byte == b'\\' && !is_escaped;
            }
            scanned = found.span.end;
            let column = column(&found, &vars.0[variable].source)?;
            blanks.push(Blank { span: found.span, variable, column, is_quoted });
        }
        Ok((!blanks.is_empty()).then(|| Self { text: text.to_vec(), syntax, blanks }))
    }

    /// Positions in the `Vars` that it was made with.
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.blanks.iter().map(|blank| blank.variable)
    }

    /// `value` is given the position of a variable, and a column.
    pub fn fill<V: AsRef<str>>(&self, value: impl Fn(usize, usize) -> V) -> Vec<u8> {
        let (mut out, mut written) = (Vec::with_capacity(self.text.len() + 40 * self.blanks.len()), 0);
        for blank in &self.blanks {
            out.extend(&self.text[written..blank.span.start]);
            self.syntax.write(value(blank.variable, blank.column).as_ref(), blank.is_quoted, &mut out);
            written = blank.span.end;
        }
        out.extend(&self.text[written..]);
        out
    }
}

fn column(found: &Placeholder, source: &Source) -> Result<usize, String> {
    let name = found.name;
    match source {
        Source::Csv(table) => table.column(name, found.column),
        Source::Sequence(_) | Source::Uuid | Source::Random(_) | Source::Login(_) => match found.column {
            Some(_) => Err(format!("only a `csv` variable has columns; write `{{{{{name}}}}}`")),
            None => Ok(0),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::super::Variable;
    use super::*;

    fn filled(text: &str, syntax: Syntax, value: &str) -> String {
        let vars = Vars(vec![Variable { name: "v".into(), source: Source::Uuid }]);
        String::from_utf8(Pattern::of(text.as_bytes(), syntax, &vars).unwrap().unwrap().fill(|_, _| value)).unwrap()
    }

    #[test]
    fn a_value_stays_text_wherever_it_lands() {
        let value = "é \"a\"/b?c&<\\\r\n{{v}}";
        for (text, syntax, expected) in [
            ("/x/{{v}}", Syntax::Url, "/x/%C3%A9%20%22a%22%2Fb%3Fc%26%3C%5C%0D%0A%7B%7Bv%7D%7D"),
            ("{{ v }}", Syntax::Header, "é \"a\"/b?c&<\\%0D%0A{{v}}"),
            (r#"{"a\"":"-{{v}}"}"#, Syntax::Json, r#"{"a\"":"-é \"a\"/b?c&<\\\r\n{{v}}"}"#),
            (r#"{"a":{{v}}}"#, Syntax::Json, r#"{"a":"é \"a\"/b?c&<\\\r\n{{v}}"}"#),
            ("<a>{{v}}</a>", Syntax::Xml, "<a>é &#34;a&#34;/b?c&#38;&#60;\\\r\n{{v}}</a>"),
            ("{{other}} {{v}}", Syntax::Text, "{{other}} é \"a\"/b?c&<\\\r\n{{v}}"),
        ] {
            assert_eq!(filled(text, syntax, value), expected);
        }
    }

    #[test]
    fn outside_a_json_string_a_value_is_always_one_value() {
        for (value, expected) in [("17", "[17]"), ("true", "[true]"), ("007", r#"["007"]"#), ("1,2", r#"["1,2"]"#)] {
            assert_eq!(filled("[{{v}}]", Syntax::Json, value), expected);
        }
    }

    #[test]
    fn a_bodys_syntax_follows_from_its_shape_or_its_type() {
        for (body, kind, syntax) in [
            (r#" {"a": {{v}}, "b": "{{v}}"}"#, "", Syntax::Json),
            ("{{v}}", "", Syntax::Text),
            ("{{v}}", "application/vnd.api+JSON; charset=utf-8", Syntax::Json),
            ("a={{v}}", "application/x-www-form-urlencoded", Syntax::Url),
            ("<a>{{v}}</a>", "application/soap+xml", Syntax::Xml),
            ("{{v}}", "multipart/form-data; boundary=json", Syntax::Text),
        ] {
            assert_eq!(Syntax::of_body(body.as_bytes(), kind.as_bytes()), syntax, "{body} {kind}");
        }
    }
}
