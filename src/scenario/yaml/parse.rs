//! Builds the tree from the parser's events, within the limits on nesting and aliases.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{self, ErrorKind, Event, Parser, ScalarStyle, ScanError, Span};

use super::{Mistake, Node, Place, Read, Value};
use crate::scenario::limits;

/// The documents of a file, without the empty ones.
pub fn documents(text: &str) -> Read<Vec<Node>> {
    read(text, Tree::default())
}

/// As Helm reads a chart and its values: of a key that stands twice, the last counts.
pub fn helm_documents(text: &str) -> Read<Vec<Node>> {
    read(text, Tree { last_key_wins: true, ..Tree::default() })
}

fn read(text: &str, mut tree: Tree) -> Read<Vec<Node>> {
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| syntax(text, &error))?;
        tree.take(event, &span)?;
    }
    Ok(tree.documents)
}

fn syntax(text: &str, error: &ScanError) -> Mistake {
    let at = text.char_indices().nth(error.marker().index()).map_or(text.len(), |(at, _)| at);
    let line = text.split('\n').nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
    // It is invisible, and the parser stumbles only a line later.
    let pasted = text[..at].find(":\u{a0}").or(text[..at].find("\n\u{a0}")).map(|found| found + 1);
    if let Some(at) = pasted {
        let place = Place { line: text[..at].matches('\n').count() + 1, bytes: at..at };
        return place.mistake("this is a no-break space, as web pages have; type a plain space");
    }
    let fix = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(Place { line: error.marker().line(), bytes: at..at }),
        _ if line.starts_with("```") => "remove the Markdown fence",
        _ if line.contains("{{") => TEMPLATE,
        _ if line.trim_start_matches(' ').starts_with('\t') => "indent with spaces, not tabs",
        ErrorKind::UnknownAnchor => {
            "define the anchor above with `&name`, or put quotes around a value that starts with `*`"
        }
        ErrorKind::UnclosedQuotedScalar | ErrorKind::InvalidQuotedScalarIndent => "close the quotes",
        ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
            "put text with backslashes in single quotes"
        }
        _ => "check the indentation and brackets, and put quotes around a value that holds any of , : # { } [ ]",
    };
    let message = format!("this is not valid YAML ({}); {fix}", error.info());
    Place { line: error.marker().line(), bytes: at..at }.mistake(message)
}

const TEMPLATE: &str =
    "put quotes around a value that holds `{{`, or if the file is a template, render it first, as with `helm template`";

fn too_deep(place: Place) -> Mistake {
    place.mistake(format!("values are nested deeper than the limit of {} levels", limits::NESTING))
}

/// How large a value would be with its aliases copied out.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
    depth: usize,
}

struct Open {
    place: Place,
    anchor: usize,
    children: Vec<Node>,
    size: Size,
}

#[derive(Default)]
struct Tree {
    documents: Vec<Node>,
    open: Vec<Open>,
    anchors: HashMap<usize, (Value, Size)>,
    total: Size,
    last_key_wins: bool,
}

impl Tree {
    fn take(&mut self, event: Event<'_>, span: &Span) -> Read<()> {
        let place = Place { line: span.start.line(), bytes: span.byte_range().unwrap_or_default() };
        if event.tag().is_some_and(|tag| tag.is_custom()) {
            let message = "a value that starts with `!` is a YAML tag, which means nothing here; put quotes around it";
            return Err(place.mistake(message));
        }
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let plain = style == ScalarStyle::Plain && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let size = Size { values: 1, bytes: text.len(), depth: 0 };
                let value = match &*text {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Value::Null,
                    text => Value::Scalar { text: text.into(), plain },
                };
                self.count(size, &place)?;
                self.add(Node { place, value }, anchor, size);
            }
            Event::Alias(anchor) => {
                let Some((value, size)) = self.anchors.get(&anchor).cloned() else {
                    return Err(place.mistake("an alias cannot stand inside its own anchor"));
                };
                self.count(size, &place)?;
                self.add(Node { place, value }, 0, size);
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                let size = Size { values: 1, bytes: 0, depth: 1 };
                self.count(size, &place)?;
                self.open.push(Open { place, anchor, children: Vec::new(), size });
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(mut open) = self.open.pop() else { return Ok(()) };
                open.place.bytes.end = place.bytes.end.max(open.place.bytes.start);
                let value = if event == Event::MappingEnd {
                    map(&open.children, self.last_key_wins)?
                } else {
                    Value::List(open.children.into())
                };
                self.add(Node { place: open.place, value }, open.anchor, open.size);
            }
            _ => {}
        }
        Ok(())
    }

    fn count(&mut self, size: Size, place: &Place) -> Read<()> {
        self.total.values += size.values;
        self.total.bytes += size.bytes;
        if self.open.len() + size.depth > limits::NESTING {
            return Err(too_deep(place.clone()));
        }
        if self.total.values > limits::VALUES || self.total.bytes > limits::EXPANDED_BYTES {
            let (values, bytes) = (limits::VALUES, limits::in_mib(limits::EXPANDED_BYTES));
            let message =
                format!("the file is over the limit of {values} values or {bytes}, counting each alias as a copy");
            return Err(place.mistake(message));
        }
        Ok(())
    }

    fn add(&mut self, node: Node, anchor: usize, size: Size) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.value.clone(), size));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.size.values += size.values;
                parent.size.bytes += size.bytes;
                parent.size.depth = parent.size.depth.max(size.depth + 1);
                parent.children.push(node);
            }
            None if node.is_null() => {}
            None => self.documents.push(node),
        }
    }
}

fn map(children: &[Node], last_key_wins: bool) -> Read<Value> {
    let (mut entries, mut merged, mut seen) = (Vec::<(Node, Node)>::new(), Vec::new(), HashSet::new());
    for [key, value] in children.as_chunks().0 {
        match key.scalar() {
            None => return Err(key.mistake(format!("a key must be text; {TEMPLATE}"))),
            Some("<<") => {
                for source in value.items() {
                    merged.extend(source.entries().ok_or_else(|| source.mistake("`<<` takes the alias of a mapping"))?);
                }
            }
            name if seen.insert(name) => entries.push((key.clone(), value.clone())),
            name if last_key_wins => {
                entries.retain(|(earlier, _)| earlier.scalar() != name);
                entries.push((key.clone(), value.clone()));
            }
            _ => return Err(key.mistake("this key is a duplicate; remove one of the two")),
        }
    }
    entries.extend(merged.into_iter().filter(|(key, _)| seen.insert(key.scalar())).cloned());
    Ok(Value::Map(entries.into()))
}
