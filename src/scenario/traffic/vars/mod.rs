//! The `vars` section: values that differ from one request to the next.

mod binding;
mod login;
mod pattern;
mod table;

use std::ops::RangeInclusive;

pub use binding::unknown_names;
pub use login::{Login, Take};
pub use pattern::{Pattern, Syntax};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
pub use table::Table;

use self::login::LOGIN;
use crate::model::suggest::{advice, folded, quoted};
use crate::scenario::fields::{Fields, parsed, scalar};
use crate::scenario::files::Files;
use crate::scenario::keys::Shape::{self, Any, Count, List, Named, Text, Words};
use crate::scenario::keys::{Section, public};
use crate::scenario::limits;
use crate::scenario::store::Store;
use crate::scenario::target::Target;
use crate::scenario::yaml::{Node, Read};

/// Those of a scenario, or those that one request uses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Vars(pub Vec<Variable>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub source: Source,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Source {
    /// With no start, it counts on from the time in microseconds, which no earlier run can have reached.
    Sequence(Option<i64>),
    Uuid,
    Random(RangeInclusive<i64>),
    Csv(Table),
    Login(Box<Login>),
}

pub const VARS: Shape = Named(&Any(&[Words(&["sequence", "uuid"]), Shape::Map(&VARIABLE)]));

static VARIABLE: Section = Section {
    name: "a variable",
    keys: &[
        public("sequence", Count, "Counts up from this number in every run. The bare word never repeats a number."),
        public("random", List(&Text), "A whole number from the first to the second, as [1, 500]."),
        public("csv", Text, "A file whose first row names its columns. Each request takes the next row."),
        public("login", Shape::Map(&LOGIN), "A token that a request of its own fetches and renews."),
    ],
};

const KINDS: [&str; 5] = ["sequence", "uuid", "{random: [1, 500]}", "{csv: FILE}", "{login: ...}"];
/// The largest whole number that every reader of JSON keeps exact.
const LARGEST: i64 = 1 << 53;

impl Vars {
    pub(in crate::scenario) fn read(node: &Node, target: &Target, files: &Files) -> Read<Self> {
        let entries = node.entries().ok_or_else(|| node.mistake("`vars` is a mapping, as `{order: uuid}`"))?;
        if let Some((name, _)) = entries.get(limits::VARIABLES) {
            return Err(name.mistake(format!("`vars` is longer than the limit of {}", limits::VARIABLES)));
        }
        let mut vars = Self::default();
        // A login may use any other kind of variable, and the logins above it.
        let (logins, others): (Vec<_>, Vec<_>) = entries.iter().partition(|(_, value)| value.get("login").is_some());
        for (key, value) in others.into_iter().chain(logins) {
            let name = scalar(key)?.to_owned();
            if !pattern::is_name(&name) {
                return Err(key.mistake("a variable's name has letters, digits, `_` and `-`, and starts with a letter"));
            }
            let source = Source::read(value, &vars, target, files)?;
            vars.0.push(Variable { name, source });
        }
        Ok(vars)
    }

    pub(in crate::scenario) fn write(&self, store: &mut Store) -> Value {
        let written = self.0.iter().map(|Variable { name, source }| (name.clone(), source.write(store)));
        written.collect::<Map<_, _>>().into()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|variable| variable.name == name)
    }

    /// How many bytes of CSV files they hold.
    pub(super) fn size(&self) -> usize {
        let size = |variable: &Variable| match &variable.source {
            Source::Csv(table) => table.size(),
            Source::Login(login) => login.vars.size(),
            Source::Sequence(_) | Source::Uuid | Source::Random(_) => 0,
        };
        self.0.iter().map(size).sum()
    }

    /// The pattern with each row of its files and both ends of its ranges, to find what would not fit before a run.
    pub(super) fn samples(&self, pattern: &Pattern) -> impl Iterator<Item = Vec<u8>> {
        let rows = |index: usize| if let Source::Csv(table) = &self.0[index].source { table.rows() } else { 0 };
        (0..pattern.variables().map(rows).fold(2, usize::max)).map(move |turn| {
            pattern.fill(|index, column| match &self.0[index].source {
                Source::Sequence(start) => start.unwrap_or(LARGEST).to_string(),
                Source::Uuid => "00000000-0000-4000-8000-000000000000".to_owned(),
                Source::Random(range) => [range.start(), range.end()][turn % 2].to_string(),
                Source::Csv(table) => table.cell(turn % table.rows(), column).to_owned(),
                // It is text, a number and base64 at once.
                Source::Login(_) => "1000".to_owned(),
            })
        })
    }
}

impl Source {
    fn read(node: &Node, earlier: &Vars, target: &Target, files: &Files) -> Read<Self> {
        match node.scalar().map(|word| (folded(word), word)) {
            Some((word, _)) if word == "sequence" => return Ok(Self::Sequence(None)),
            Some((word, _)) if word == "uuid" => return Ok(Self::Uuid),
            // It may be a token that was meant as a constant.
            Some((_, typed)) => {
                return Err(node.mistake(format!("this is no kind of variable; {}", advice(typed, &KINDS))));
            }
            None => {}
        }
        let fields = Fields::of(node, &VARIABLE)?;
        fields.at_most_one(&VARIABLE.names())?;
        let kinds = [
            fields.read("sequence", |node| whole(node).map(|start| Self::Sequence(Some(start))))?,
            fields.read("random", range)?.map(Self::Random),
            fields.read("csv", |node| Table::read(node, files))?.map(Self::Csv),
            fields.read("login", |node| Login::read(node, earlier, target, files))?.map(Box::new).map(Self::Login),
        ];
        let kind = kinds.into_iter().flatten().next();
        kind.ok_or_else(|| node.mistake(format!("a variable needs a kind; {}", advice("", &KINDS))))
    }

    fn write(&self, store: &mut Store) -> Value {
        match self {
            Self::Sequence(None) => "sequence".into(),
            Self::Sequence(Some(start)) => json!({"sequence": start}),
            Self::Uuid => "uuid".into(),
            Self::Random(range) => json!({"random": [range.start(), range.end()]}),
            Self::Csv(table) => json!({"csv": table.path()}),
            Self::Login(login) => json!({"login": login.write(store)}),
        }
    }
}

fn whole(node: &Node) -> Read<i64> {
    parsed(node, |typed| {
        let number = typed.replace('_', "").parse().ok().filter(|number| (-LARGEST..=LARGEST).contains(number));
        number.ok_or_else(|| format!("{} is not a whole number within the limit of 2^53", quoted(typed)))
    })
}

fn range(node: &Node) -> Read<RangeInclusive<i64>> {
    match node.items().iter().map(whole).collect::<Read<Vec<_>>>()?[..] {
        [least, greatest] if least <= greatest => Ok(least..=greatest),
        _ => Err(node.mistake("`random` takes the least and the greatest number, as `[1, 500]`")),
    }
}
