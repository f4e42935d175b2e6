//! A pasted curl command as the words of `check`. No message repeats a value of it.

mod options;
mod shell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

use self::options::Options;
use super::draft::scalar;
use super::words::TrafficWords;
use super::{Port, traffic};
use crate::error::{Error, Result};
use crate::redact;

/// They belong to the browser's own connection and cache. With them a body would come compressed, or not at all.
const LEFT_OUT: &str = "accept-encoding authority connection content-length dnt if-modified-since if-none-match \
    keep-alive priority te transfer-encoding upgrade-insecure-requests";
/// A header or a field with one of these in its name holds a credential.
const CREDENTIALS: [&str; 10] = ["auth", "cookie", "csrf", "xsrf", "jwt", "key", "passw", "secret", "session", "token"];

pub struct Curl {
    url: Url,
    method: Option<String>,
    headers: Vec<(String, String)>,
    body: Option<Body>,
    options: Options,
}

enum Body {
    Text(String),
    File(String),
}

impl Curl {
    pub fn read(pasted: &str) -> Result<Self> {
        let options = shell::words(pasted).map_err(String::from).and_then(|words| options::parse(&words));
        options.and_then(Self::of).map_err(|why| Error::Input(format!("--from-curl: {why}")))
    }

    fn of(options: Options) -> Result<Self, String> {
        let typed = options.url.as_ref().or(options.address.as_ref()).ok_or("the command has no URL")?;
        let url = Url::parse(&if typed.contains("://") { typed.clone() } else { format!("http://{typed}") }).ok();
        let mut url =
            url.filter(|url| url.scheme().starts_with("http")).ok_or("its URL is not one of HTTP or HTTPS")?;
        let mut body = body(&options)?;
        if let (true, Some(Body::Text(fields))) = (options.get, &body) {
            url.set_query(Some(&url.query().into_iter().chain([fields.as_str()]).collect::<Vec<_>>().join("&")));
            body = None;
        }

        let mut headers = Vec::new();
        for line in options.header.iter().filter(|line| !line.starts_with(':')) {
            let header = line.split_once(':').or(line.strip_suffix(';').map(|name| (name, "")));
            let (name, value) = header.ok_or("a header is given as -H 'Name: value'")?;
            headers.push((name.trim().to_owned(), value.trim().to_owned()));
        }
        let in_url =
            (!url.username().is_empty()).then(|| format!("{}:{}", url.username(), url.password().unwrap_or("")));
        let basic = options.user.clone().or(in_url).map(|pair| format!("Basic {}", STANDARD.encode(pair)));
        let kind = if options.json.is_some() { "application/json" } else { "application/x-www-form-urlencoded" };
        for (name, value) in [
            ("Authorization", options.oauth2_bearer.as_ref().map(|token| format!("Bearer {token}")).or(basic)),
            ("Cookie", options.cookie.clone()),
            ("User-Agent", options.user_agent.clone()),
            ("Referer", options.referer.clone()),
            ("Content-Type", body.as_ref().map(|_| kind.to_owned())),
        ] {
            let is_given = headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name));
            headers.extend(value.filter(|_| !is_given).map(|value| (name.to_owned(), value)));
        }
        headers.retain(|(name, _)| {
            let name = name.to_lowercase();
            !name.starts_with("sec-") && !LEFT_OUT.split(' ').any(|left_out| left_out == name)
        });
        let method = options.request.clone().or(options.head.then(|| "HEAD".to_owned()));
        Ok(Self { url, method, headers, body, options })
    }

    /// All but the headers that are credentials. With no target, the traffic goes to the URL's own host.
    pub fn describe(&self, words: &mut TrafficWords, has_target: bool) {
        let query = self.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        words.path = Some(format!("{}{query}", self.url.path()));
        words.method.clone_from(&self.method);
        let open = self.headers.iter().filter(|(name, value)| !is_credential(name, value));
        words.header.extend(open.map(|(name, value)| format!("{name}: {value}")));
        words.spelled.extend(self.body.as_ref().map(|body| match body {
            Body::Text(text) => ("body", scalar(text)),
            Body::File(path) => ("body", format!("{{file: {}}}", scalar(path))),
        }));
        if self.options.http2_prior_knowledge {
            words.protocol.get_or_insert_with(|| "http2".to_owned());
        }
        if !has_target && words.route.is_none() {
            words.route = Some(self.url.origin().ascii_serialization());
            words.insecure |= self.options.insecure && self.url.scheme() == "https";
        }
    }

    /// Has the words take each credential from the environment. Gives a line for each variable, with what it must hold.
    pub fn move_credentials(&self, words: &mut TrafficWords) -> Vec<String> {
        let mut needed = Vec::new();
        for (name, _) in self.headers.iter().filter(|(name, value)| is_credential(name, value)) {
            let variable = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            words.header_env.push(format!("{name}={variable}"));
            needed.push(format!("{variable}: the whole value of the header {name}"));
        }
        if looks_secret(self.url.path()) {
            words.spelled.push(("path", "{env: REQUEST_PATH}".to_owned()));
            needed.push("REQUEST_PATH: the URL's path and query".to_owned());
        } else if self.url.query().is_some_and(has_credential) {
            let prefix = scalar(&format!("{}?", self.url.path()));
            words.spelled.push(("path", format!("{{env: REQUEST_QUERY, prefix: {prefix}}}")));
            needed.push("REQUEST_QUERY: the URL's query, after the question mark".to_owned());
        }
        if matches!(&self.body, Some(Body::Text(text)) if has_credential(text)) {
            words.spelled.push(("body", "{env: REQUEST_BODY}".to_owned()));
            needed.push("REQUEST_BODY: the body".to_owned());
        }
        needed
    }
}

/// A scenario with no target.
pub fn traffic_alone(words: &TrafficWords) -> Result<String> {
    let mut text = "# With no `target`, this is sent to the URL and only measured.\ntraffic:\n".to_owned();
    for entries in traffic::choose(words, &Port::default())?.traffic {
        let entries: Vec<_> = entries.iter().map(|entry| format!("{}: {}", entry.key, entry.yaml)).collect();
        text += &format!("  - {}\n", entries.join("\n    "));
    }
    Ok(text)
}

fn body(options: &Options) -> Result<Option<Body>, String> {
    let encoded = |field: &String| {
        let (name, value) = field.split_at(field.find('=').map_or(0, |at| at + 1));
        format!("{}{}", name.trim_start_matches('='), utf8_percent_encode(value, NON_ALPHANUMERIC))
    };
    let may_be_files = || options.data.iter().chain(&options.json);
    let parts = may_be_files().chain(&options.data_raw).cloned().chain(options.data_urlencode.iter().map(encoded));
    match (may_be_files().find_map(|part| part.strip_prefix('@')), &parts.collect::<Vec<_>>()[..]) {
        (_, []) => Ok(None),
        (None, parts) => Ok(Some(Body::Text(parts.join("&")))),
        (Some(file), [_]) if file != "-" && !options.get => Ok(Some(Body::File(file.to_owned()))),
        (Some(_), _) => {
            Err("a file can only be the whole body; save that to one file, and give it as `-d @FILE`".into())
        }
    }
}

fn looks_secret(text: &str) -> bool {
    redact::text(text) != text
}

fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let is_named_so = CREDENTIALS.iter().any(|word| name.contains(word)) && name != "idempotency-key";
    is_named_so || redact::is_secret_name(&name) || looks_secret(value) || value.contains("${")
}

/// Of a query, a form, a form with parts, or JSON.
fn has_credential(text: &str) -> bool {
    let is_named_so =
        |word: &str| redact::is_secret_name(word) || ["jwt", "session", "sessionid", "sid"].contains(&word);
    looks_secret(text) || text.to_lowercase().split(['&', '=', '"']).any(is_named_so)
}
