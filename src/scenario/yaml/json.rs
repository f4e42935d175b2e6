//! The tree as JSON.

use serde_json::Value as Json;

use super::{Node, Value};

impl Node {
    /// As kubectl reads it, by YAML 1.1: `0644` is octal, and `yes` and `off` are booleans.
    pub fn to_kubernetes(&self) -> Json {
        self.convert(kubernetes_scalar)
    }

    /// Only what JSON itself would read as a number or a boolean is one.
    pub fn to_json(&self) -> Json {
        self.convert(|text| serde_json::from_str(text).ok())
    }

    fn convert(&self, typed: fn(&str) -> Option<Json>) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Scalar { text, plain } => plain.then(|| typed(text)).flatten().unwrap_or_else(|| (**text).into()),
            Value::List(items) => items.iter().map(|item| item.convert(typed)).collect(),
            Value::Map(entries) => {
                entries.iter().map(|(key, value)| (key.scalar().unwrap_or_default(), value.convert(typed))).collect()
            }
        }
    }
}

fn kubernetes_scalar(text: &str) -> Option<Json> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => return Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => {
            return Some(false.into());
        }
        _ => {}
    }
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = digits.replace('_', "");
    let (radix, whole) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, digits.strip_prefix(prefix)?)))
        .unwrap_or((10, &digits));
    if let Some(number) = i64::from_str_radix(whole, radix).ok().filter(|_| !whole.starts_with(['+', '-'])) {
        return Some((sign * number).into());
    }
    let number = sign as f64 * digits.parse::<f64>().ok().filter(|number| number.is_finite())?;
    // Helm prints large integers as 1e+06, and the API server takes no fraction in an integer field.
    Some(if number.fract() == 0.0 && number.abs() < 1e15 { (number as i64).into() } else { number.into() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::scenario::yaml::documents;

    #[test]
    fn manifests_are_typed_as_kubectl_types_them() {
        let read = &documents("[0644, 0o755, 0, -3, 1e+06, 0.5, 100m, 1.2.3, yes, 'yes', !!str 7, ~, '']").unwrap()[0];
        assert_eq!(
            read.to_kubernetes(),
            json!([420, 493, 0, -3, 1_000_000, 0.5, "100m", "1.2.3", true, "yes", "7", null, ""])
        );
    }

    #[test]
    fn a_body_keeps_words_and_leading_zeros_as_text() {
        let read = &documents("{country: no, zip: 01234, count: 2, gift: true}").unwrap()[0];
        assert_eq!(read.to_json(), json!({"country": "no", "zip": "01234", "count": 2, "gift": true}));
    }

    #[test]
    fn a_key_of_its_own_beats_a_merged_one() {
        let read = &documents("- &a {p: 1, q: 2}\n- {q: 3, <<: *a}").unwrap()[0];
        assert_eq!(read.to_json()[1], json!({"p": 1, "q": 3}));
    }
}
