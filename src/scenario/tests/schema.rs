//! Keeps the JSON Schema in step with the reader.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{EVERYTHING, Folder};
use crate::model::{StepKind, suggest};
use crate::scenario::root::SCENARIO;
use crate::scenario::step::STEP;
use crate::scenario::{json_schema, yaml};

/// A key that a document uses: the keys of its mapping's schema, its name, and where it is.
type Use = (Vec<String>, String, String);

/// The keys that the value uses, if it fits the schema. It knows the keywords that decide a value's structure.
fn uses(schema: &Value, value: &Value, at: &str) -> Option<Vec<Use>> {
    if let Some(options) = schema["anyOf"].as_array() {
        // A choice is judged by its enum: the pattern beside it only lets other letter cases through.
        let judged = if options[0]["enum"].is_array() { &options[..1] } else { options };
        return judged.iter().find_map(|option| uses(option, value, at));
    }
    let is_type = |name: &Value| match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && number.is_i64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    };
    let has_type = match &schema["type"] {
        Value::Null => return schema["enum"].as_array().is_none_or(|values| values.contains(value)).then(Vec::new),
        Value::Array(names) => names.iter().any(is_type),
        name => is_type(name),
    };
    let mut found = has_type.then(Vec::new)?;
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        found.extend(uses(&schema["items"], item, &format!("{at}/{index}"))?);
    }
    for (key, entry) in value.as_object().into_iter().flatten() {
        let at = format!("{at}/{key}");
        match schema["properties"].as_object() {
            Some(known) => {
                found.extend(uses(known.get(key)?, entry, &at)?);
                found.push((known.keys().cloned().collect(), key.clone(), at));
            }
            None => found.extend(uses(&schema["additionalProperties"], entry, &at)?),
        }
    }
    Some(found)
}

fn json_of(text: &str) -> Value {
    yaml::documents(text).unwrap()[0].to_json()
}

#[test]
fn the_reader_reads_every_key_of_the_schema() {
    let (folder, schema) = (Folder::new(), json_schema());
    let mut read = BTreeSet::new();
    for text in EVERYTHING {
        let (document, scenario) = (json_of(text), folder.parse(text).unwrap());
        for (siblings, key, at) in uses(&schema, &document, "").expect(text) {
            let mut spoiled = document.clone();
            *spoiled.pointer_mut(&at).unwrap() = json!([[["spoiled"]]]);
            assert_ne!(folder.parse(&spoiled.to_string()).as_ref(), Ok(&scenario), "{at} is ignored");
            read.insert((siblings, key));
        }
    }
    for section in SCENARIO.tree() {
        let siblings: Vec<_> = section.names().into_iter().map(str::to_owned).collect();
        for key in &siblings {
            assert!(read.contains(&(siblings.clone(), key.clone())), "no example has `{key}` of {}", section.name);
        }
    }
}

#[test]
fn a_stored_scenario_fits_the_schema_and_a_slip_does_not() {
    let (folder, schema) = (Folder::new(), json_schema());
    for text in EVERYTHING {
        let stored = folder.parse(text).unwrap().to_yaml();
        assert!(uses(&schema, &json_of(&stored), "").is_some(), "{stored}");
    }
    for slip in ["traffic: [{rtae: 1}]", "traffic: [{protocol: quic}]", "steps: [{delete: {count: all}}]"] {
        assert!(uses(&schema, &json_of(slip), "").is_none(), "{slip}");
    }
}

#[test]
fn the_reference_names_every_key() {
    let reference = include_str!("../../../docs/scenario.md");
    for key in SCENARIO.tree().iter().flat_map(|section| section.names()) {
        assert!(reference.contains(&format!("`{key}`")), "docs/scenario.md leaves out `{key}`");
    }
}

#[test]
fn every_kind_of_step_is_a_key() {
    for kind in suggest::names::<StepKind>() {
        assert!(STEP.names().contains(&kind.as_str()), "the keys of a step leave out `{kind}`");
    }
}
