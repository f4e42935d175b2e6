//! A container's preStop hook.

use std::fmt;

use serde::{Deserialize, Serialize};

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
    HttpGet(serde_json::Value),
}

impl Hook {
    /// How long the hook lasts, if it does nothing but sleep.
    pub fn plain_sleep(&self) -> Option<Micros> {
        match self {
            Self::None => Some(0),
            Self::Sleep(length) => Some(*length),
            Self::Exec(command) => match script(command) {
                Some(script) => {
                    sleep_command(&script.trim().trim_end_matches(';').split_whitespace().collect::<Vec<_>>())
                }
                None => sleep_command(&command.iter().map(String::as_str).collect::<Vec<_>>()),
            },
            Self::HttpGet(_) => None,
        }
    }

    /// The least time that the hook lasts if it works: a plain sleep, or the sleep that opens a shell script.
    pub fn leading_sleep(&self) -> Option<Micros> {
        self.plain_sleep().or_else(|| {
            let Self::Exec(command) = self else { return None };
            let first = script(command)?.trim().split([';', '\n']).next()?.split("&&").next()?;
            sleep_command(&first.split_whitespace().collect::<Vec<_>>())
        })
    }
}

fn program(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn script(command: &[String]) -> Option<&str> {
    match command {
        [shell, flag, script] if matches!(program(shell), "sh" | "bash" | "ash" | "dash") => {
            (flag.starts_with('-') && flag.contains('c')).then_some(script)
        }
        _ => None,
    }
}

fn sleep_command(words: &[&str]) -> Option<Micros> {
    match words {
        [wrapper, rest @ ..] if matches!(program(wrapper), "busybox" | "exec") => sleep_command(rest),
        [sleep, length] if program(sleep) == "sleep" => {
            let (number, unit) = match length.strip_suffix('m') {
                Some(minutes) => (minutes, 60 * SECOND),
                None => (length.strip_suffix('s').unwrap_or(length), SECOND),
            };
            let count = number.parse::<f64>().ok().filter(|count| (0.0..1e9).contains(count))?;
            Some((count * unit as f64) as Micros)
        }
        _ => None,
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Sleep(length) => write!(f, "sleep {}s", seconds(*length)),
            Self::Exec(command) => write!(f, "exec {}", command.join(" ")),
            Self::HttpGet(handler) => write!(f, "httpGet {}", handler["path"].as_str().unwrap_or("/")),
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
        assert_eq!(exec(&["sleep", "infinity"]).leading_sleep(), None);
    }
}
