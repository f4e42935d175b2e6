//! The forms that a secret takes on its way into a log.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What JavaScript's `encodeURIComponent` escapes.
const COMPONENT: &AsciiSet = &UNRESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
/// A shorter stretch of base64 would be found in other text by chance.
const SHORTEST_BASE64: usize = 7;

pub fn encoded(secret: &str) -> Vec<String> {
    let json = serde_json::Value::from(secret).to_string();
    let json = &json[1..json.len() - 1];
    let mut forms = vec![secret.to_owned(), json.to_owned(), json.replace('/', "\\/")];
    for escaped in [NON_ALPHANUMERIC, UNRESERVED, COMPONENT] {
        let form = utf8_percent_encode(secret, escaped).to_string();
        forms.extend([form.replace("%20", "+"), form]);
    }
    // Within a longer text it starts at any of three offsets, and shares the characters at its ends with its neighbours.
    for offset in 0..3 {
        let bytes = [&[0; 2][..offset], secret.as_bytes()].concat();
        let own = (offset * 8).div_ceil(6)..bytes.len() * 8 / 6;
        let alphabets = [STANDARD_NO_PAD, URL_SAFE_NO_PAD].into_iter().filter(|_| own.len() >= SHORTEST_BASE64);
        forms.extend(alphabets.map(|alphabet| alphabet.encode(&bytes)[own.clone()].to_owned()));
    }
    forms
}

pub fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub fn base64_decoded(text: &str) -> Option<String> {
    String::from_utf8(STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok()?).ok()
}
