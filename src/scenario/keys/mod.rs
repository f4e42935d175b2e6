//! What a section's table of keys is made of. The reader takes no other keys, and the JSON Schema is made from them.

mod traffic;

pub use traffic::{POOL, ROUTE, TLS, TRAFFIC};

pub use super::files::SECRET;
pub const HEADERS: Shape = Shape::List(&Shape::Any(&[Shape::Named(&SECRET), Shape::Text]));

pub struct Section {
    /// As in "a key of a step".
    pub name: &'static str,
    pub keys: &'static [Key],
}

pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub meaning: &'static str,
    pub is_secret: bool,
}

/// A key whose value an error may show.
pub const fn public(name: &'static str, shape: Shape, meaning: &'static str) -> Key {
    Key { name, shape, meaning, is_secret: false }
}

/// A key whose value may hold a secret.
pub const fn secret(name: &'static str, shape: Shape, meaning: &'static str) -> Key {
    Key { name, shape, meaning, is_secret: true }
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    /// Text, with what an editor should offer.
    Words(&'static [&'static str]),
    Flag,
    Count,
    /// With or without a unit.
    Number,
    Duration,
    Choice(fn() -> Vec<String>),
    Json,
    Map(&'static Section),
    /// A mapping whose keys the user chooses.
    Named(&'static Shape),
    /// A list, or its one item.
    List(&'static Shape),
    Any(&'static [Shape]),
}

pub const COMMAND: Shape = Shape::List(&Shape::Text);

impl Section {
    pub fn names(&self) -> Vec<&'static str> {
        self.keys.iter().map(|key| key.name).collect()
    }

    /// This section and all those inside it, each once.
    pub fn tree(&'static self) -> Vec<&'static Self> {
        let mut all = vec![self];
        for inner in self.keys.iter().flat_map(|key| key.shape.sections()).flat_map(Self::tree) {
            all.extend((!all.iter().any(|known| std::ptr::eq(*known, inner))).then_some(inner));
        }
        all
    }
}

impl Shape {
    fn sections(&self) -> Vec<&'static Section> {
        use Shape::{Any, Choice, Count, Duration, Flag, Json, List, Map, Named, Number, Text, Words};
        match *self {
            Map(section) => vec![section],
            Named(inner) | List(inner) => inner.sections(),
            Any(shapes) => shapes.iter().flat_map(Self::sections).collect(),
            Text | Words(_) | Flag | Count | Number | Duration | Choice(_) | Json => Vec::new(),
        }
    }
}

#[allow(non_snake_case)]
const fn Key(name: &'static str, shape: Shape, meaning: &'static str) -> Key {
    let is_secret = matches!(name.as_bytes(), b"headers" | b"body" | b"message" | b"key" | b"url");
    Key { name, shape, meaning, is_secret }
}
