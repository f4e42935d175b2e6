//! Methods, paths, URLs and headers.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::Url;

use super::fields::{parsed, scalar};
use super::files::{Files, SECRET};
use super::keys::Shape::{self, Any, List, Named, Text};
use super::secret::Secret;
use super::yaml::{Node, Read};
use crate::model::suggest::quoted;

pub const HEADERS: Shape = List(&Any(&[Named(&SECRET), Text]));

const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}').add(b'\\').add(b'^');

pub fn method(node: &Node) -> Read<String> {
    parsed(node, |typed| match http::Method::from_bytes(typed.to_uppercase().as_bytes()) {
        Ok(method) if method != http::Method::CONNECT => Ok(method.to_string()),
        _ => Err(format!("{} is not a method that can be sent; use one such as `GET` or `POST`", quoted(typed))),
    })
}

pub fn path(node: &Node, files: &Files) -> Read<Secret> {
    let typed = files.line(node)?;
    let text = String::from_utf8_lossy(typed.reveal());
    if text.split('?').next().is_some_and(|path| path.contains("://") && !path.starts_with('/')) {
        return Err(node.mistake("this is a URL; give the path alone, as `/orders`, or use `route: {url: ...}`"));
    }
    let path = encoded_path(&text);
    if path.parse::<http::uri::PathAndQuery>().is_err() {
        return Err(node.mistake("this is not a path that can be sent; keep it under 64 KiB"));
    }
    Ok(typed.with_bytes(path))
}

/// With its leading slash, without its fragment, and escaped as a browser would escape it.
pub fn encoded_path(typed: &str) -> String {
    let typed = typed.split('#').next().unwrap_or_default();
    format!("/{}", utf8_percent_encode(typed.strip_prefix('/').unwrap_or(typed), ESCAPED))
}

pub fn url(node: &Node, files: &Files, schemes: &[&str]) -> Read<(Url, Secret)> {
    let typed = files.line(node)?;
    let url = Url::parse(&String::from_utf8_lossy(typed.reveal())).ok();
    match url.filter(|url| url.has_host() && schemes.contains(&url.scheme())) {
        Some(url) => Ok((url, typed)),
        None => Err(node.mistake(format!(
            "this is not a URL such as `https://shop.example/orders`; the schemes are {}",
            schemes.join(", ")
        ))),
    }
}

/// A mapping, or a list of `Name: value` lines as curl takes them.
pub fn headers(node: &Node, files: &Files) -> Read<Vec<(String, Secret)>> {
    let mut headers = Vec::new();
    for item in node.items() {
        match item.entries() {
            Some(entries) => {
                for (name, value) in entries {
                    headers.push(header(name, value, files)?);
                }
            }
            None => {
                let (name, value) = scalar(item)?.split_once(':').ok_or_else(|| item.mistake(HEADER_SHAPE))?;
                headers.push(header(&item.with_text(name), &item.with_text(value), files)?);
            }
        }
    }
    Ok(headers)
}

const HEADER_SHAPE: &str = "a header reads `Name: value`, with quotes around a value that is empty or holds a comma";

fn header(name: &Node, value: &Node, files: &Files) -> Read<(String, Secret)> {
    let typed = name.scalar().unwrap_or_default().trim();
    let Some(known) = http::HeaderName::from_bytes(typed.as_bytes()).ok().filter(|_| !value.is_null()) else {
        return Err(name.mistake(HEADER_SHAPE));
    };
    if known == http::header::CONTENT_LENGTH || known == http::header::TRANSFER_ENCODING {
        return Err(name.mistake(format!("`{known}` follows from the body; leave it out")));
    }
    if value.scalar().is_some_and(|text| text.contains("${")) {
        let fix = "write `{env: NAME}`, or `{env: NAME, prefix: \"Bearer \"}`";
        return Err(value.mistake(format!("variables are not expanded here; {fix}")));
    }
    let secret = files.line(value)?;
    match http::HeaderValue::from_bytes(secret.reveal()) {
        Ok(_) => Ok((typed.to_owned(), secret)),
        Err(_) => Err(value.mistake(format!("the value of `{typed}` must be one line, with no control characters"))),
    }
}

pub fn declare_json(headers: &mut Vec<(String, Secret)>) {
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        let json = "application/json";
        headers.push(("content-type".into(), Secret::new(json).written_as(json.into())));
    }
}
