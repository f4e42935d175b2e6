//! A container's preStop hook.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::shell::{Statement, basename, statements_of};
use super::{Micros, SECOND, seconds};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hook {
    #[default]
    None,
    /// The sleep action. Kubernetes takes whole seconds; the local stage takes any length.
    Sleep(Micros),
    Exec(Vec<String>),
    /// The handler's fields as Kubernetes spells them.
    HttpGet(Value),
}

impl Hook {
    /// From a container's `lifecycle.preStop`. The kubelet runs no `tcpSocket`, and a patch removes a kind with null.
    pub fn of_handler(handler: &Value) -> Self {
        if let Some(length) = handler["sleep"]["seconds"].as_i64() {
            Self::Sleep(length.saturating_mul(SECOND))
        } else if handler["exec"].is_object() {
            let word = |word: &Value| word.as_str().map_or_else(|| word.to_string(), str::to_owned);
            Self::Exec(handler["exec"]["command"].as_array().into_iter().flatten().map(word).collect())
        } else if handler["httpGet"].is_object() {
            Self::HttpGet(handler["httpGet"].clone())
        } else {
            Self::None
        }
    }

    /// The one key of its Kubernetes handler, and what stands under it. A sleep loses its part of a second.
    pub fn handler(&self) -> Option<(&'static str, Value)> {
        match self {
            Self::None => None,
            Self::Sleep(length) => Some(("sleep", json!({"seconds": length / SECOND}))),
            Self::Exec(command) => Some(("exec", json!({"command": command}))),
            Self::HttpGet(fields) => Some(("httpGet", fields.clone())),
        }
    }

    /// As a cluster can run it: a sleep that its sleep action cannot express is left to the image's `sleep`.
    pub fn for_cluster(&self, has_sleep_action: bool) -> Self {
        match self {
            Self::Sleep(0) => Self::None,
            Self::Sleep(length) if !has_sleep_action || length % SECOND != 0 => {
                Self::Exec(vec!["sleep".into(), seconds(*length).to_string()])
            }
            other => other.clone(),
        }
    }

    /// How long the hook lasts, if it does nothing but sleep.
    pub fn plain_sleep(&self) -> Option<Micros> {
        match self {
            Self::None => Some(0),
            Self::Sleep(length) => Some(*length),
            Self::Exec(command) => match &statements(command)[..] {
                // An assignment is no statement, but it can run one.
                [only] if only.then == ";" && !command.concat().contains(['(', '`']) => sleep_command(&only.words),
                _ => None,
            },
            Self::HttpGet(_) => None,
        }
    }

    /// The least time that the hook lasts if it works: a plain sleep, or the sleep that opens a shell script.
    pub fn leading_sleep(&self) -> Option<Micros> {
        self.plain_sleep().or_else(|| {
            let Self::Exec(command) = self else { return None };
            let script = statements(command);
            let is_awaited = script.iter().find(|it| matches!(it.then, ";" | "&")).is_some_and(|end| end.then == ";");
            sleep_command(&script.first().filter(|first| is_awaited && matches!(first.then, ";" | "&&"))?.words)
        })
    }

    /// The sum of its sleeps, wherever in a script they stand.
    pub fn total_sleep(&self) -> Micros {
        let Self::Exec(command) = self else { return self.plain_sleep().unwrap_or(0) };
        statements(command).iter().filter_map(|statement| sleep_command(&statement.words)).sum()
    }
}

fn public_path(fields: &Value) -> Option<&str> {
    fields["path"].as_str()?.split('?').next()
}

fn statements(command: &[String]) -> Vec<Statement> {
    statements_of(&command.iter().map(String::as_str).collect::<Vec<_>>())
}

fn sleep_command(words: &[String]) -> Option<Micros> {
    match words {
        [wrapper, rest @ ..] if matches!(basename(wrapper), "busybox" | "exec") => sleep_command(rest),
        [sleep, length] if basename(sleep) == "sleep" => {
            let (number, unit) = match length.strip_suffix('m') {
                Some(minutes) => (minutes, 60 * SECOND),
                None => (length.strip_suffix('s').unwrap_or(length), SECOND),
            };
            let count = number.parse::<f64>().ok().filter(|count| (0.0..1e9).contains(count))?;
            Some((count * unit as f64).round() as Micros)
        }
        _ => None,
    }
}

/// Quoted as for a shell, so that `["sleep 5"]` does not look like `["sleep", "5"]`.
pub fn command_line(words: &[String]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
}

/// It shows an exec hook's words as they are: redact the hook first.
impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Sleep(length) => write!(f, "sleep {}s", seconds(*length)),
            Self::Exec(command) => write!(f, "exec {}", command_line(command)),
            Self::HttpGet(handler) => write!(f, "httpGet {}", public_path(handler).unwrap_or("/")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exec(words: &[&str]) -> Hook {
        Hook::Exec(words.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn a_hook_is_read_back_from_its_handler() {
        for hook in [Hook::Sleep(3 * SECOND), exec(&["nginx", "-s", "quit"]), Hook::HttpGet(json!({"port": 80}))] {
            let (kind, fields) = hook.handler().unwrap();
            assert_eq!(Hook::of_handler(&json!({kind: fields})), hook);
        }
        for handler in [Value::Null, json!({"exec": null}), json!({"tcpSocket": {"port": 80}})] {
            assert_eq!(Hook::of_handler(&handler), Hook::None);
        }
    }

    #[test]
    fn a_sleep_that_the_sleep_action_cannot_express_becomes_a_command() {
        assert_eq!(Hook::Sleep(2 * SECOND).for_cluster(true), Hook::Sleep(2 * SECOND));
        assert_eq!(Hook::Sleep(2 * SECOND).for_cluster(false), exec(&["sleep", "2"]));
        assert_eq!(Hook::Sleep(SECOND / 2).for_cluster(true), exec(&["sleep", "0.5"]));
        assert_eq!(Hook::Sleep(0).for_cluster(false), Hook::None);
    }

    #[test]
    fn an_exec_hook_that_only_sleeps_has_a_known_length() {
        assert_eq!(exec(&["sleep", "3"]).plain_sleep(), Some(3 * SECOND));
        assert_eq!(exec(&["/bin/busybox", "sleep", "1m"]).plain_sleep(), Some(60 * SECOND));
        assert_eq!(exec(&["/bin/sh", "-c", "sleep 0.5s;"]).plain_sleep(), Some(SECOND / 2));
    }

    #[test]
    fn a_script_that_goes_on_after_its_sleep_has_only_a_least_length() {
        let hook = exec(&["sh", "-c", "sleep 3 && nginx -s quit"]);
        assert_eq!((hook.plain_sleep(), hook.leading_sleep()), (None, Some(3 * SECOND)));
    }

    #[test]
    fn a_sleep_in_the_background_or_of_no_number_says_nothing() {
        assert_eq!(exec(&["sh", "-c", "sleep 3 & drain"]).leading_sleep(), None);
        assert_eq!(exec(&["sh", "-c", "sleep 3 && drain &"]).leading_sleep(), None);
        assert_eq!(exec(&["sh", "-c", "sleep 3; DONE=$(drain)"]).plain_sleep(), None);
        assert_eq!(exec(&["sleep", "infinity"]).leading_sleep(), None);
    }

    #[test]
    fn a_command_is_shown_with_its_words_apart() {
        assert_eq!(exec(&["sleep", "5"]).to_string(), "exec sleep 5");
        assert_eq!(exec(&["sleep 5"]).to_string(), "exec 'sleep 5'");
    }

    #[test]
    fn a_call_is_shown_without_its_query() {
        assert_eq!(Hook::HttpGet(json!({"path": "/drain?token=1"})).to_string(), "httpGet /drain");
    }
}
