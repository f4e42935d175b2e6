//! The secrets among a command's words. Any word can be one, so a word stays only if it looks harmless.

use std::ops::Range;

use serde_json::json;

use super::shape::{is_file, is_plain, is_secret_name, is_secrets_file, is_variable, pattern, secrets_in};
use super::{HIDDEN, Redactor, Secrets, hide};
use crate::model::{Hook, seconds};

/// After one of these, the next word is a program too.
const LEADS: &str = "exec|env|busybox|nohup|sudo|time|if|then|else|elif|while|until|do|!|--|[{]";
/// How curl, redis-cli, mysql and their like take a password, or a header that holds one.
const PASSWORD_FLAGS: &str = "-[apuHP]|--user|--header";
/// What a hook asks of a server. Its other bare words are hidden, since nobody has looked them over.
const VERBS: &str = "sleep|quit|stop|reload|drain|draining|graceful|graceful-stop|shutdown|leave|deregister|pipefail|\
    true|false|GET|POST|PUT|DELETE|(?:SIG)?(?:TERM|INT|QUIT|HUP|USR1|USR2|WINCH|KILL)";

/// Whose command it is.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    User,
    Workload,
}

/// What the words so far say of the next.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Program,
    Script,
    Length,
    Password,
    PasswordOrPlace,
    /// An argument of a build tool, whose `-p` names a package or a profile.
    Build,
    Argument,
}

impl Next {
    fn after(self, word: &str) -> Self {
        let leads = pattern!(r"^(?:(?:\S*/)?(?:{LEADS})|\w+=.*)$").is_match(word);
        let builds = pattern!("(?:^|/)(?:cargo|mvnw?|gradlew?|dotnet)$").is_match(word);
        match word {
            _ if word.rsplit('/').next() == Some("sleep") => Self::Length,
            _ if leads && self == Self::Program || word == "--" => Self::Program,
            _ if pattern!("^-[a-z]*c[a-z]?$").is_match(word) => Self::Script,
            _ if self != Self::Build && pattern!("^(?:{PASSWORD_FLAGS})$").is_match(word) => Self::PasswordOrPlace,
            _ if pattern!("(?i)^(?:bearer|basic|auth)$").is_match(word) => Self::Password,
            _ if pattern!(r"^-[\w.-]+$|^[\w-]+:$").is_match(word) && is_secret_name(word.trim_end_matches(':')) => {
                Self::Password
            }
            _ if self == Self::Build || self == Self::Program && builds => Self::Build,
            _ => Self::Argument,
        }
    }
}

struct Scan<'a> {
    author: Author,
    known: &'a Redactor,
}

impl Scan<'_> {
    /// For each word, the parts to hide.
    fn words(&self, words: &[String]) -> Vec<Vec<Range<usize>>> {
        let mut next = Next::Program;
        let scan = |(at, word): (usize, &String)| {
            let is_program = at == 0 && !word.contains([' ', '\n', '=']);
            let mut found = if is_program { Vec::new() } else { self.word(word, next) };
            found.extend(secrets_in(word).into_iter().filter(|_| !is_program));
            next = next.after(word);
            found
        };
        words.iter().enumerate().map(scan).collect()
    }

    fn word(&self, word: &str, next: Next) -> Vec<Range<usize>> {
        let whole = std::iter::once(0..word.len()).collect();
        let is_place = pattern!(r"^(?:[\d.:]{{1,21}}|localhost)$").is_match(word) || is_secrets_file(word);
        let is_script = word.contains(|c: char| c.is_whitespace() || "'\"".contains(c));
        match next {
            _ if word.is_empty() || word == HIDDEN || is_variable(word) => Vec::new(),
            Next::Length if pattern!(r"^[+\d.][\d.eE+-]*[a-z]?$|^infinity$").is_match(word) => Vec::new(),
            Next::Program if is_program(word) => Vec::new(),
            Next::Password if !word.starts_with("--") && !is_secrets_file(word) => whole,
            Next::PasswordOrPlace if !word.starts_with('-') && !is_place => whole,
            _ if let Some(parts) = pattern!(r"(?s)^(-*[A-Za-z_][\w.-]*)=([^=].*)$").captures(word)
                && (next != Next::Script && next != Next::Program || !is_script || is_one_word(word)) =>
            {
                let value = if is_secret_name(&parts[1]) { Next::Password } else { Next::Argument };
                let mut found = shifted(self.word(&parts[2], value), parts[1].len() + 1);
                found.extend(self.known.known_in(word));
                found
            }
            Next::Program | Next::Script if is_script => self.script(word, Next::Program),
            _ if is_script => self.script(word, Next::Argument),
            _ if let Some((place, _)) = word.split_once('?').filter(|(place, _)| place.contains('/')) => {
                self.word(place, next).into_iter().chain(std::iter::once(place.len() + 1..word.len())).collect()
            }
            _ if self.is_harmless(word) => self.known.known_in(word),
            _ => whole,
        }
    }

    fn script(&self, script: &str, first: Next) -> Vec<Range<usize>> {
        if is_one_word(script) {
            let pieces = pattern!(r#"'([^']*)'|"((?:[^"\\]|\\.)*)"|((?:[^'"\\]|\\\S)+)"#).captures_iter(script);
            let pieces = pieces.filter_map(|groups| groups.iter().skip(1).flatten().next());
            // Each piece is shorter than the word, or the scan would not end.
            let pieces = pieces.flat_map(|piece| match piece.len() < script.len() {
                true => shifted(self.word(piece.as_str(), first), piece.start()),
                false => std::iter::once(piece.range()).filter(|_| !is_plain(script)).collect(),
            });
            return pieces.collect();
        }
        let (mut found, mut next, mut end) = (Vec::new(), first, 0);
        for word in shell_words(script) {
            if first == Next::Program && script[end..word.start()].contains([';', '&', '|', '\n', '(', '`']) {
                next = Next::Program;
            }
            found.extend(shifted(self.word(word.as_str(), next), word.start()));
            (next, end) = (next.after(word.as_str()), word.end());
        }
        found
    }

    fn is_harmless(&self, word: &str) -> bool {
        let is_bare = pattern!(r"^[A-Za-z][\w-]*$|^-p[a-z]{{3}}").is_match(word);
        match self.author {
            Author::Workload if is_bare => pattern!("^(?:{VERBS})$").is_match(word),
            Author::Workload | Author::User => is_plain(word) || is_file(word) || word.starts_with("-X"),
        }
    }
}

fn is_program(word: &str) -> bool {
    pattern!(r"^(?:[\w./$~{{}}-]*/)?[a-z_][a-z0-9._-]{{0,29}}$").is_match(word)
}

fn shell_words(script: &str) -> impl Iterator<Item = regex::Match<'_>> {
    pattern!(r#"(?:<hidden>|[^\s;&|<>()`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"#).find_iter(script)
}

fn is_one_word(text: &str) -> bool {
    shell_words(text).next().is_some_and(|word| word.len() == text.len())
}

fn shifted(ranges: Vec<Range<usize>>, by: usize) -> Vec<Range<usize>> {
    ranges.into_iter().map(|range| range.start + by..range.end + by).collect()
}

impl Redactor {
    pub fn command(&self, words: &[String]) -> Vec<String> {
        self.words(words, Author::User)
    }

    /// A redacted hook has the same plain and leading sleep, from which the analysis dates SIGTERM.
    pub fn hook(&self, hook: &Hook) -> Hook {
        match hook {
            Hook::None | Hook::Sleep(_) => hook.clone(),
            Hook::Exec(words) => {
                let sleeps = |hook: &Hook| (hook.plain_sleep(), hook.leading_sleep());
                let shown = Hook::Exec(self.words(words, Author::Workload));
                let script = match sleeps(hook) {
                    same if same == sleeps(&shown) => return shown,
                    (Some(length), _) => format!("sleep {}", seconds(length)),
                    (None, Some(length)) => format!("sleep {}; {HIDDEN}", seconds(length)),
                    (None, None) => HIDDEN.to_owned(),
                };
                Hook::Exec(vec!["sh".into(), "-c".into(), script])
            }
            Hook::HttpGet(fields) => {
                let path = fields["path"].as_str().map(|path| self.path(path.split('?').next().unwrap_or(path)));
                Hook::HttpGet(json!({"path": path, "port": fields["port"]}))
            }
        }
    }

    /// A command that is one line already, as a history or a summary holds it.
    pub(super) fn line(&self, line: &str) -> String {
        self.command(&[line.to_owned()]).concat()
    }

    pub(super) fn hook_line(&self, line: &str) -> String {
        match line.split_once(' ') {
            Some(("exec", _)) => self.words(&[line.to_owned()], Author::Workload).concat(),
            Some(("httpGet", path)) => format!("httpGet {}", self.path(path)),
            _ => line.to_owned(),
        }
    }

    pub(super) fn path(&self, path: &str) -> String {
        let segments = path.split('/').map(|it| if it == HIDDEN || is_plain(it) || is_file(it) { it } else { HIDDEN });
        self.known(&segments.collect::<Vec<_>>().join("/"))
    }

    fn words(&self, words: &[String], author: Author) -> Vec<String> {
        let found = Scan { author, known: self }.words(words);
        words.iter().zip(found).map(|(word, found)| hide(word, found)).collect()
    }
}

impl Secrets {
    /// A program may print its arguments.
    pub fn command(&mut self, words: &[String]) {
        let found = Scan { author: Author::User, known: &Redactor::default() }.words(words);
        for (word, found) in words.iter().zip(found) {
            found.into_iter().for_each(|range| self.password(word[range].trim_matches(['\'', '"'])));
        }
    }

    /// The kubelet's message on a hook that failed can quote all of it.
    pub fn hook(&mut self, hook: &Hook) {
        match hook {
            Hook::None | Hook::Sleep(_) => {}
            Hook::Exec(words) => {
                self.command(words);
                if Redactor::default().hook(hook) != *hook {
                    self.add(&words.join(" "), 0);
                }
            }
            Hook::HttpGet(fields) => self.object(&json!({"httpGet": fields})),
        }
    }
}
