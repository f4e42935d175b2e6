//! What looks like a secret, and what looks harmless.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The end of the name of a variable, flag, header or field that holds a secret.
const SECRET_NAME: &str = concat!(
    r"(?i:(?:passw(?:or)?d|passphrase|secret|token|credential|(?:api|access|private|secret|license)key|authorization",
    r"|cookie|signature|(?:\b|_)(?:pass|pwd|pw|key|auth|dsn|salt|sig))s?(?:[_-]?(?:base|id|value|[0-9]+))?)"
);

/// Kinds of key that open nothing.
const OPEN_KEYS: &str = "routing|partition|cache|sort|primary|foreign|shard|group|object|queue|topology|public";

/// A run of letters and digits that a person would type as a word, a number or the name of something.
const PLAIN_RUN: &str = concat!(
    r"\d{1,10}[A-Za-z]{0,3}|[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15})*|[a-z]{1,4}\d{1,2}[a-z]?|(?:SIG)?[A-Z]{1,5}\d?",
    r"|(?:python|sqlite|apache|sha)\d{1,3}|DELETE|OPTIONS|WARNING"
);

/// Compiles a pattern of this module's own when it is first used.
macro_rules! pattern {
    ($($format:tt)*) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(&format!($($format)*)).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(super) use pattern;

/// In each, what a group matches is a secret. Every run compiles them, so they do without Unicode's large `\w`.
static PLACES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    // In prose, `token: expired` is no secret.
    let no_word = r#"(?:[^\s"',;]*[0-9_]|[^\s"',;]+[A-Z])[^\s"',;]*"#;
    [
        r#"://[^\s/:@"]*:([^\s/"]+)@|://([^\s/:@"]+)@|\S:([^\s:/"]+)@(?:tcp|unix)\("#.to_owned(),
        format!(r#"{SECRET_NAME}\\?["']? *(?:=>|[=:]) *(?:\\?"([^"\n]*[^"\n\\])|'([^'\n]+))"#),
        format!(r#"{SECRET_NAME}=([^\s"'\\&,;)]+)|{SECRET_NAME}: *({no_word})|--[^\s=]*{SECRET_NAME} +({no_word})"#),
        format!(r#"(?i:passw(?:or)?d): +(\S+)|(?i:authorization|cookie): +([^\r\n"']+)|(?:Bearer|Basic) +({no_word})"#),
        r"(?-u)\b(eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)".to_owned(),
    ]
    .map(|place| Regex::new(&place).expect("the pattern is valid"))
    .into()
});

pub fn is_secret_name(name: &str) -> bool {
    pattern!("{SECRET_NAME}$").is_match(name) && !pattern!("(?i)(?:{OPEN_KEYS})[_-]key$").is_match(name)
}

pub fn runs(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    pattern!("[A-Za-z0-9]+").find_iter(text)
}

/// Whether it is made of words and numbers, as `production`, `127.0.0.1:8080` and `app.main:create_app` are.
pub fn is_plain(text: &str) -> bool {
    let text = pattern!(r"(?:\$[{{(]?|env\.)[A-Z_]+").replace_all(text, " ");
    runs(&text).all(|run| pattern!("^(?:{PLAIN_RUN})$").is_match(run.as_str()))
        && !pattern!(r"\w[!#%^@]+\w|(?i:[a-z](?:secret|password)|(?:secret|password)[a-rt-z])").is_match(&text)
}

/// Folders are often named at random, so a file's name need not be plain.
pub fn is_file(text: &str) -> bool {
    pattern!(r"^[\w./~$-]+\.[a-z]{{1,4}}$").is_match(text) || is_rooted(text)
}

/// Whether what stands in a secret's place is the name of the file that holds it. A password can have a dot too.
pub fn is_secrets_file(text: &str) -> bool {
    pattern!(r"^[\w./~$-]+\.(?:pem|key|crt|p12|pfx|jks|json|ya?ml|txt|env)$").is_match(text) || is_rooted(text)
}

fn is_rooted(text: &str) -> bool {
    pattern!(r"^(?:\.{{0,2}}|~|\$\w+)/[\w./@~$-]*$").is_match(text) && runs(text).all(|run| run.len() < 16)
}

pub fn is_harmless(text: &str) -> bool {
    (is_plain(text) || is_file(text)) && secrets_in(text).is_empty()
}

/// Digests, UIDs and pod names have no capitals, and the names in a stack trace seldom have two numbers.
fn is_random(run: &str) -> bool {
    run.len() >= 20
        && run.contains(char::is_uppercase)
        && run.contains(char::is_lowercase)
        && run.split(char::is_alphabetic).filter(|digits| !digits.is_empty()).count() >= 2
}

/// Where text holds a secret, going by shape alone.
pub fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let placed = PLACES.iter().flat_map(|place| place.captures_iter(text));
    let placed = placed.filter_map(|groups| groups.iter().skip(1).flatten().next());
    let random = pattern!("[A-Za-z0-9]{{20,}}").find_iter(text).filter(|run| is_random(run.as_str()));
    let is_open = |before: &str| pattern!(r"(?i)(?:{OPEN_KEYS})[_-]key\W{{1,4}}$").is_match(before);
    let placed = placed.filter(|found| !is_open(&text[..found.start()]));
    // `TOKEN=$TOKEN` only says where the secret is.
    placed.filter(|found| !is_variable(found.as_str())).chain(random).map(|found| found.range()).collect()
}

/// Words that mix letters and digits as no pod's name, image tag or error code does.
pub fn odd_words_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_odd = |run: &regex::Match| {
        let (word, is_suffix) = (run.as_str(), text[..run.start()].ends_with([':', '-']));
        let is_mixed = word.contains(|c: char| c.is_ascii_digit()) && !is_plain(word);
        is_mixed && word.len() >= 7 && (word.contains(char::is_uppercase) || !is_suffix)
    };
    runs(text).filter(is_odd).map(|run| run.range())
}

pub fn is_variable(text: &str) -> bool {
    pattern!(r#"^"?(?:Bearer |Basic )?\$[{{(]?[A-Z_][A-Z0-9_]*[}})]?"?$"#).is_match(text)
}
