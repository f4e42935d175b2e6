//! The JSON Schema of a scenario, in draft 7, which every editor reads.

use serde_json::{Map, Value, json};

use super::keys::{Section, Shape};
use super::root::SCENARIO;

pub fn json_schema() -> Value {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "draingauge scenario"});
    if let (Some(schema), Value::Object(root)) = (schema.as_object_mut(), section(&SCENARIO)) {
        schema.extend(root);
    }
    schema
}

fn section(section: &Section) -> Value {
    let properties = section.keys.iter().map(|key| {
        let mut property = shape(&key.shape);
        property["description"] = key.meaning.into();
        (key.name.to_owned(), property)
    });
    json!({
        // `- rollout:` with nothing after it takes the defaults.
        "type": ["object", "null"],
        "properties": properties.collect::<Map<_, _>>(),
        "patternProperties": {"^x-": {}},
        "additionalProperties": false,
    })
}

fn shape(of: &Shape) -> Value {
    match of {
        Shape::Text => json!({"type": ["string", "number", "boolean"]}),
        Shape::Words(words) => json!({"type": "string", "examples": words}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Count => json!({"type": "integer", "minimum": 0}),
        Shape::Number | Shape::Duration => json!({"type": ["number", "string"], "minimum": 0, "pattern": "^[0-9.]"}),
        // The enum is what an editor offers; the pattern lets any letter case through.
        Shape::Choice(names) => {
            json!({"anyOf": [{"enum": names()}, {"type": "string", "pattern": any_case(&names())}]})
        }
        Shape::Json => json!({}),
        Shape::Map(keys) => section(keys),
        Shape::Named(value) => json!({"type": "object", "additionalProperties": shape(value)}),
        Shape::List(item) => json!({"anyOf": [{"type": "array", "items": shape(item)}, shape(item)]}),
        Shape::Any(shapes) => json!({"anyOf": shapes.iter().map(shape).collect::<Value>()}),
    }
}

fn any_case(names: &[String]) -> String {
    let letter = |c: char| match c.is_ascii_alphabetic() {
        true => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        false => c.to_string(),
    };
    let names: Vec<String> = names.iter().map(|name| name.chars().map(letter).collect()).collect();
    format!("^({})$", names.join("|"))
}
