//! What a section's table of keys is made of. The reader takes no other keys, and the JSON Schema is made from them.

pub struct Section {
    /// As in "a key of a step".
    pub name: &'static str,
    pub keys: &'static [Key],
}

#[derive(Clone, Copy)]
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

/// For a section whose keys are spread over several files. `COUNT` is how many there are in all.
pub const fn joined<const COUNT: usize>(parts: &[&[Key]]) -> [Key; COUNT] {
    let (mut all, mut filled, mut part) = ([parts[0][0]; COUNT], 0, 0);
    while part < parts.len() {
        all.split_at_mut(filled).1.split_at_mut(parts[part].len()).0.copy_from_slice(parts[part]);
        (filled, part) = (filled + parts[part].len(), part + 1);
    }
    all
}
