//! Finds the token in a login's answer, and how long the answer says that it lasts.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::HeaderName;
use http::header::SET_COOKIE;
use serde_json::Value;

use crate::model::{Micros, SECOND};
use crate::scenario::Take;
use crate::traffic::protocol::Reply;

/// No more of a value can be kept out of the logs.
const LONGEST: usize = 16 << 10;

/// The response header that has to be kept.
pub fn header(take: &Take) -> Option<HeaderName> {
    match take {
        Take::Json(_) => None,
        Take::Header(name) => HeaderName::try_from(name).ok(),
        Take::Cookie(_) => Some(SET_COOKIE),
    }
}

/// An error goes on from "the answer".
pub fn from(reply: &Reply, take: &Take) -> Result<(String, Option<Micros>), String> {
    let values = header(take).into_iter().flat_map(|name| reply.headers.get_all(name));
    let mut values = values.filter_map(|value| value.to_str().ok());
    let (found, place) = match take {
        Take::Json(_) if reply.json.is_empty() => return Err("is not JSON".to_owned()),
        Take::Json(pointer) => (reply.json.iter().find_map(|json| in_json(json, pointer)), format!("at `{pointer}`")),
        Take::Header(name) => (values.next().map(|value| (value.to_owned(), None)), format!("in a header `{name}`")),
        // A server may clear the old cookie before it sets the new one.
        Take::Cookie(name) => (values.filter_map(|line| in_cookie(line, name)).last(), format!("in a cookie `{name}`")),
    };
    let (token, stated) = found.filter(|(token, _)| !token.is_empty()).ok_or(format!("has no token {place}"))?;
    if token.len() > LONGEST {
        return Err(format!("has a token over the limit of {LONGEST} bytes"));
    }
    let seconds = [stated, life_of_jwt(&token)].into_iter().flatten().filter(|life| *life > 0.0).reduce(f64::min);
    Ok((token, seconds.map(|seconds| (seconds * SECOND as f64) as Micros)))
}

fn in_json(json: &Value, pointer: &str) -> Option<(String, Option<f64>)> {
    let token = match json.pointer(pointer)? {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Null | Value::Bool(_) | Value::Array(_) | Value::Object(_) => return None,
    };
    // OAuth 2 puts it beside the token (RFC 6749, 5.1).
    let beside = json.pointer(pointer.rsplit_once('/').unwrap_or_default().0)?;
    let life = ["expires_in", "expiresIn"].into_iter().find_map(|name| beside.get(name));
    Some((token, life.and_then(|life| life.as_f64().or_else(|| life.as_str()?.parse().ok()))))
}

fn in_cookie(line: &str, name: &str) -> Option<(String, Option<f64>)> {
    let mut pairs =
        line.split(';').filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.trim(), value.trim()));
    let (_, token) = pairs.next().filter(|(key, _)| *key == name)?;
    let life = pairs.find(|(key, _)| key.eq_ignore_ascii_case("max-age")).and_then(|(_, life)| life.parse().ok());
    Some((token.to_owned(), life))
}

fn life_of_jwt(token: &str) -> Option<f64> {
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    // The issuer's own clock is the better one to count from.
    let issued = claims["iat"].as_f64().unwrap_or(jiff::Timestamp::now().as_second() as f64);
    Some(claims["exp"].as_f64()? - issued)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reply(headers: &[(&'static str, &str)], json: Value) -> Reply {
        let header = |(name, value): &(&'static str, &str)| (HeaderName::from_static(name), value.parse().unwrap());
        Reply { headers: headers.iter().map(header).collect(), json: vec![json] }
    }

    #[test]
    fn a_token_comes_with_the_life_that_its_answer_states() {
        let jwt = format!("e30.{}.x", URL_SAFE_NO_PAD.encode(r#"{"iat": 100, "exp": 107}"#));
        let cookies =
            [("set-cookie", "sid=; Max-Age=0"), ("set-cookie", "sid=a=b; Path=/; max-age=9"), ("set-cookie", "b=c")];
        for (reply, take, token, life) in [
            (reply(&[], json!({"a": {"t": "x", "expires_in": 5}})), Take::Json("/a/t".into()), "x", Some(5)),
            (reply(&[], json!({"t": 123_456})), Take::Json("/t".into()), "123456", None),
            (reply(&[("x-token", &jwt)], Value::Null), Take::Header("x-token".into()), &jwt, Some(7)),
            (reply(&cookies, Value::Null), Take::Cookie("sid".into()), "a=b", Some(9)),
        ] {
            assert_eq!(from(&reply, &take), Ok((token.to_owned(), life.map(|life| life * SECOND))));
        }
    }

    #[test]
    fn an_empty_or_missing_token_is_none() {
        for json in [json!({"t": ""}), json!({"t": null}), json!({})] {
            assert_eq!(from(&reply(&[], json), &Take::Json("/t".into())), Err("has no token at `/t`".into()));
        }
    }
}
