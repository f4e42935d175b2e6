//! What the body of a response, or each gRPC message, must hold.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::payload::Payload;
use super::vars::Vars;
use crate::model::suggest::quoted;
use crate::scenario::fields::{Fields, scalar};
use crate::scenario::keys::Shape::{self, Any, Json, List, Named, Text};
use crate::scenario::keys::{Section, public};
use crate::scenario::limits;
use crate::scenario::store::present;
use crate::scenario::yaml::{Node, Read};

/// All of it must hold. It is never empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ExpectBody {
    pub contains: Vec<String>,
    /// Regular expressions.
    pub matches: Vec<String>,
    /// A JSON pointer, and the value there as JSON.
    pub json: Vec<(String, String)>,
}

pub const SHAPE: Shape = Any(&[Text, Shape::Map(&EXPECT_BODY)]);

static EXPECT_BODY: Section = Section {
    name: "`expectBody`",
    keys: &[
        public("contains", List(&Text), "Text that the body must hold."),
        public("matches", List(&Text), "A regular expression that must match somewhere in the body."),
        public("json", Named(&Json), "For each JSON pointer, the value that must be there, as {/status: ok}."),
    ],
};

impl ExpectBody {
    pub(super) fn read(node: &Node, payload: &Payload, vars: &Vars) -> Read<Self> {
        let expected = match node.scalar() {
            Some(_) => Self { contains: vec![wanted(node)?], ..Self::default() },
            None => {
                let fields = Fields::of(node, &EXPECT_BODY)?;
                let items = |key| fields.get(key).map_or(&[][..], Node::items).iter();
                Self {
                    contains: items("contains").map(wanted).collect::<Read<_>>()?,
                    matches: items("matches").map(|item| expression(item, vars)).collect::<Read<_>>()?,
                    json: fields.read("json", values)?.unwrap_or_default(),
                }
            }
        };
        expected.fit(payload, vars).map_err(|why| node.mistake(why))?;
        Ok(expected)
    }

    fn fit(&self, payload: &Payload, vars: &Vars) -> Result<(), &'static str> {
        let asks_for_compression = payload.head().into_iter().flat_map(|head| &head.headers).any(|(name, value)| {
            let is_asking = ["accept-encoding", "grpc-accept-encoding"].iter().any(|it| name.eq_ignore_ascii_case(it));
            is_asking && value.reveal() != b"identity"
        });
        let has_variables = self.texts().any(|text| vars.is_named_in(text.as_bytes()));
        if *self == Self::default() {
            Err("this checks nothing; give `contains`, `matches` or `json`")
        } else if payload.method() == "HEAD" {
            Err("the answer to HEAD has no body; use GET")
        } else if asks_for_compression {
            Err("a compressed body cannot be checked; leave the header `Accept-Encoding` out")
        } else if has_variables && matches!(payload, Payload::GrpcStream(_, Some(_))) {
            Err("with `interval`, each message has other values, so `expectBody` takes no variable")
        } else if self.json.is_empty() {
            Ok(())
        } else {
            require_definition(payload)
        }
    }

    /// Those that may hold variables.
    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        self.contains.iter().chain(self.json.iter().map(|(_, value)| value))
    }

    pub(super) fn write(&self) -> Value {
        let Self { contains, matches, json } = self;
        let entry =
            |(pointer, value): &(String, String)| (pointer.clone(), serde_json::from_str(value).unwrap_or_default());
        present(
            json!({"contains": contains, "matches": matches, "json": json.iter().map(entry).collect::<Map<_, _>>()}),
        )
    }
}

pub fn require_definition(payload: &Payload) -> Result<(), &'static str> {
    match payload.call() {
        Some(call) if call.definition.is_none() => {
            Err("a gRPC reply is JSON only by its definition; add `proto: FILE` or `descriptorSet: FILE`")
        }
        Some(_) | None => Ok(()),
    }
}

fn wanted(node: &Node) -> Read<String> {
    match scalar(node)? {
        "" => Err(node.mistake("every body holds this; give the text to look for")),
        text if text.len() > limits::EXPECTED_BYTES => {
            Err(node.mistake(format!("this is longer than the limit of {} bytes", limits::EXPECTED_BYTES)))
        }
        text => Ok(text.to_owned()),
    }
}

fn expression(node: &Node, vars: &Vars) -> Read<String> {
    let typed = wanted(node)?;
    if vars.is_named_in(typed.as_bytes()) {
        return Err(node.mistake("`matches` takes no variable; use `contains` or `json`"));
    }
    match regex::bytes::Regex::new(&typed) {
        Ok(_) => Ok(typed),
        Err(error) => {
            let error = error.to_string();
            let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Err(node.mistake(format!("this is not a regular expression ({why}); for plain text, use `contains`")))
        }
    }
}

fn values(node: &Node) -> Read<Vec<(String, String)>> {
    let entries = node.entries().ok_or_else(|| node.mistake("`json` is a mapping, as `{/status: ok}`"))?;
    entries.iter().map(|(key, value)| Ok((pointer(key)?, value.to_json().to_string()))).collect()
}

pub fn pointer(node: &Node) -> Read<String> {
    match scalar(node)? {
        typed if typed.is_empty() || typed.starts_with('/') => Ok(typed.to_owned()),
        typed => {
            let steps = typed.split(['$', '.', '[', ']']).filter(|step| !step.is_empty());
            let meant: String = steps.flat_map(|step| ["/", step]).collect();
            Err(node.mistake(format!("a JSON pointer starts with `/`; write {}", quoted(&meant))))
        }
    }
}
