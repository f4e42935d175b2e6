//! From what was measured to a hook and a grace period.

use crate::model::{Hook, MILLISECOND, Micros, SECOND};
use crate::redact;
use crate::report::summary::{Summary, Termination};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    pub sleep: Micros,
    /// A hook of the workload's own that does more than sleep. It runs after the sleep.
    pub kept: Hook,
    pub grace: Micros,
}

impl Setting {
    /// An httpGet hook leaves no room for a sleep.
    pub fn can_sleep(&self) -> bool {
        !matches!(self.kept, Hook::HttpGet(_))
    }

    /// Put before a command, they sleep and then run it.
    pub fn sleeping_words(&self, shell: &str) -> [String; 4] {
        [shell, "-c", &format!("sleep {}; exec \"$@\"", self.sleep / SECOND), "sh"].map(String::from)
    }

    /// As it may be shown.
    pub fn hook_name(&self) -> String {
        redact::hook(&self.hook()).to_string()
    }

    pub fn hook(&self) -> Hook {
        let sleep = format!("sleep {}", self.sleep / SECOND);
        match &self.kept {
            Hook::None if self.sleep > 0 => Hook::Sleep(self.sleep),
            Hook::Exec(command) if self.sleep > 0 => Hook::Exec(match &command[..] {
                [shell, flag, script] if crate::model::shell::is_shell(shell) && flag == "-c" => {
                    vec![shell.clone(), flag.clone(), format!("{sleep}; {script}")]
                }
                _ => [&self.sleeping_words("sh"), &command[..]].concat(),
            }),
            kept => kept.clone(),
        }
    }
}

/// The worst that the trials have shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Worst {
    /// Missing if no new connection was seen to reach a stopping pod.
    pub lag: Option<Micros>,
    /// From the end of the sleep to the exit of the last container, so with a kept hook's time.
    pub drain: Micros,
    pub request: Micros,
    pub job: Micros,
    pub terminations: usize,
}

impl Worst {
    pub fn take(&mut self, run: &Summary, sleep: Micros) {
        let worst = |of: fn(&Termination) -> Option<f64>| {
            run.terminations.iter().filter_map(of).map(|ms| (ms * MILLISECOND as f64) as Micros).max()
        };
        self.lag = self.lag.max(worst(|stop| stop.routing_lag_ms));
        self.drain = self.drain.max(worst(|stop| stop.termination_time_ms).unwrap_or(0) - sleep);
        self.request = self.request.max(worst(|stop| stop.longest_request_ms).unwrap_or(0));
        let job = run.work.as_ref().and_then(|work| work.longest_job_ms).unwrap_or(0.0);
        self.job = self.job.max((job * MILLISECOND as f64) as Micros);
        self.terminations += run.terminations.len();
    }

    /// A long sleep lets requests finish that a shorter one leaves to the drain.
    pub fn work(&self) -> Micros {
        self.drain.max(self.request).max(self.job)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_hook_runs_after_the_sleep_with_its_words_unchanged() {
        let exec = |words: &[&str]| Hook::Exec(words.iter().map(ToString::to_string).collect());
        let hook = |kept| Setting { sleep: 3 * SECOND, kept, grace: 0 }.hook();
        assert_eq!(hook(exec(&["/bin/sh", "-c", "drain"])), exec(&["/bin/sh", "-c", "sleep 3; drain"]));
        assert_eq!(hook(exec(&["stop", "a; b"])), exec(&["sh", "-c", "sleep 3; exec \"$@\"", "sh", "stop", "a; b"]));
    }
}
