//! The command lines of a replica: its reaper, its program and its exec hook.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Command;

use super::reaper::Program;
use crate::error::{Error, Result};
use crate::model::{Hook, command_line};
use crate::redact;
use crate::scenario::Local;

/// Ways for `unshare` to make a PID namespace. Root needs no user namespace, in which it could not change its user.
const NAMESPACES: [&[&str]; 2] = [&["--pid"], &["--user", "--map-current-user", "--keep-caps", "--pid"]];
/// Run inside the namespace, it gives a process the `/proc` that matches its PIDs, and then becomes that process.
const OWN_PROC: [&str; 3] = ["unshare", "--mount-proc", "--"];

pub struct Launcher {
    executable: PathBuf,
    namespace: Option<&'static [&'static str]>,
}

impl Launcher {
    pub async fn new(target: &Local) -> Result<Self> {
        if !target.directory.as_os_str().is_empty() && !target.directory.is_dir() {
            let directory = target.directory.display();
            return Err(Error::Input(format!("the folder {directory} does not exist: correct `workingDir`")));
        }
        if !target.pid1 && reaches_other_processes(&target.pre_stop) {
            return Err(Error::Input(
                "the preStop hook signals process 1 or processes by name, which here are the host's: \
                 set `pid1: true` (--pid1), or signal $MAINPID"
                    .into(),
            ));
        }
        let executable =
            std::env::current_exe().map_err(|error| Error::Harness(format!("cannot find this executable: {error}")))?;
        let namespace = if target.pid1 { Some(find_namespace().await?) } else { None };
        Ok(Self { executable, namespace })
    }

    /// `unshare --pid` does not move the reaper: its first child is PID 1, and later ones, the hooks, join that child.
    pub fn reaper(&self) -> Command {
        let mut command = Command::new(self.namespace.map_or(self.executable.as_os_str(), |_| "unshare".as_ref()));
        match self.namespace {
            Some(flags) => command.args(flags).arg("--").arg(&self.executable).args(["reaper", "--pid1"]),
            None => command.arg("reaper"),
        };
        command
    }

    pub fn program(&self, target: &Local, words: &[String], name: &str, port: u16) -> Program {
        let mut command: Vec<_> = words.iter().map(|word| with_port(word, port)).collect();
        if let Some(program) = command.first_mut().filter(|program| *program == "draingauge") {
            *program = self.executable.to_string_lossy().into_owned();
        }
        if self.namespace.is_some() {
            command.splice(0..0, OWN_PROC.map(String::from));
        }
        let mut env = BTreeMap::from([("HOSTNAME".to_owned(), name.to_owned())]);
        env.extend(target.env.iter().map(|(key, value)| (key.clone(), with_port(&value.text(), port))));
        env.insert("PORT".into(), port.to_string());
        Program { command, env }
    }
}

async fn find_namespace() -> Result<&'static [&'static str]> {
    let mut reason = "it needs Linux".to_owned();
    for flags in NAMESPACES.into_iter().filter(|_| cfg!(target_os = "linux")) {
        let mut trial = Command::new("unshare");
        trial.args(flags).args(["--fork", "--"]).args(OWN_PROC).arg("true").stdin(Stdio::null());
        reason = match trial.output().await {
            Ok(output) if output.status.success() => return Ok(flags),
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => format!("cannot run util-linux's `unshare`: {error}"),
        };
    }
    Err(Error::Input(format!(
        "cannot run the program as PID 1 ({reason}). It takes user and PID namespaces, which containers and some \
         distributions forbid: leave out `pid1`, or run on a cluster"
    )))
}

/// Hooks written for a container say `kill 1` or `pkill nginx`.
fn reaches_other_processes(hook: &Hook) -> bool {
    let Hook::Exec(command) = hook else { return false };
    command.join(" ").split([';', '&', '|', '\n', '`']).any(|line| {
        let words: Vec<_> = line.split([' ', '\t', '"', '\'', '(', ')']).collect();
        let is_one_replica = line.contains("PORT") || line.contains("MAINPID");
        words.iter().enumerate().any(|(at, word)| match word.rsplit('/').next() {
            Some("kill") => words[at..].iter().any(|word| matches!(*word, "1" | "pidof" | "pgrep")) && !is_one_replica,
            Some("pkill" | "killall") => !is_one_replica,
            _ => false,
        })
    })
}

/// Replaces `$PORT`, `${PORT}` and `$(PORT)`, as Kubernetes spells it, but not `$PORTAL`.
pub fn with_port(text: &str, port: u16) -> String {
    let port = port.to_string();
    let text = text.replace("${PORT}", &port).replace("$(PORT)", &port);
    let mut pieces = text.split("$PORT");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, rest| {
        let is_longer_name = rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        done + if is_longer_name { "$PORT" } else { &port } + rest
    })
}

pub fn shown(command: &[String]) -> String {
    command_line(&redact::command(command))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_takes_the_place_of_its_variable_and_of_no_other() {
        assert_eq!(with_port("127.0.0.1:$PORT,${PORT}0,$(PORT),$PORT", 81), "127.0.0.1:81,810,81,81");
        assert_eq!(with_port("$PORTAL $PORT_2 PORT $HOME", 81), "$PORTAL $PORT_2 PORT $HOME");
    }

    #[test]
    fn a_hook_that_would_signal_the_hosts_processes_is_recognised() {
        let reaches =
            |script: &str| reaches_other_processes(&Hook::Exec(vec!["sh".into(), "-c".into(), script.into()]));
        for script in ["sleep 3; kill -USR1 1", "/usr/bin/pkill nginx", "killall node", "kill $(pidof haproxy)"] {
            assert!(reaches(script), "{script}");
        }
        for script in ["kill -USR1 $MAINPID; sleep 1", "sleep 1", "pkill -f app-$PORT", "kill $(cat pid) && sleep 1"] {
            assert!(!reaches(script), "{script}");
        }
    }
}
