//! Other programs of this host, and what must not outlive this process even if it is killed.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::redact;

/// How many of a failed program's last lines are shown.
const LAST_LINES: usize = 12;

/// A command that runs when this is dropped, or when this process dies.
pub struct Finally(Child);

impl Finally {
    pub fn new(command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"read -r _; "$@""#, "sh"]).args(command);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().map(Self)
    }

    pub fn cancel(mut self) {
        let _ = self.0.kill();
    }
}

impl Drop for Finally {
    /// Waiting closes its input, as the death of this process would.
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// A folder for credentials, which only this user can enter.
pub struct PrivateFolder {
    path: PathBuf,
    _removal: Finally,
}

impl PrivateFolder {
    pub fn new() -> Result<Self> {
        let make = || {
            let private = Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix("draingauge-").permissions(private).tempdir()?;
            let removal = Finally::new([OsStr::new("rm"), "-rf".as_ref(), "--".as_ref(), folder.path().as_ref()])?;
            io::Result::Ok(Self { path: folder.keep(), _removal: removal })
        };
        make().map_err(|error| Error::Harness(format!("cannot make a temporary folder: {error}. Check TMPDIR")))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path.join(name);
        (std::fs::create_dir_all(path.parent().unwrap_or(&self.path)))
            .and_then(|()| std::fs::write(&path, content))
            .and_then(|()| std::fs::set_permissions(&path, Permissions::from_mode(0o600)))
            .map_err(|error| Error::Harness(format!("cannot write {}: {error}. Check TMPDIR", path.display())))?;
        Ok(path)
    }
}

/// What a program printed, or else why it failed, in its own words.
pub type Said = Result<String, String>;

/// It is an error only if the program cannot be started. It is killed, with its children, if this future is dropped.
pub async fn run(command: Command) -> Result<Said> {
    run_with_input(command, Stdio::null()).await
}

pub async fn run_with_input(mut command: Command, input: Stdio) -> Result<Said> {
    let program = command.get_program().to_owned();
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let run = async {
        let child = tokio::process::Command::from(command).spawn()?;
        let group = format!("-{}", child.id().ok_or(io::ErrorKind::BrokenPipe)?);
        let killer = Finally::new(["kill", "-s", "KILL", "--", &group])?;
        let output = child.wait_with_output().await;
        killer.cancel();
        output
    };
    said(&program, run.await)
}

/// For a program that changes nothing.
pub fn ask(mut command: Command) -> Result<Said> {
    let output = command.output();
    said(command.get_program(), output)
}

fn said(program: &OsStr, output: io::Result<Output>) -> Result<Said> {
    let output = output.map_err(|error| unrunnable(&program.to_string_lossy(), &error))?;
    if output.status.success() {
        return Ok(Ok(String::from_utf8_lossy(&output.stdout).into()));
    }
    let errors = redact::text(&String::from_utf8_lossy(&output.stderr));
    let lines: Vec<_> = errors.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
    Ok(Err(if last.is_empty() { output.status.to_string() } else { last.trim_end_matches('.').into() }))
}

fn unrunnable(program: &str, error: &io::Error) -> Error {
    let how = match program {
        _ if error.kind() != io::ErrorKind::NotFound => {
            return Error::Harness(format!("cannot run {program}: {error}"));
        }
        "helm" => "Install Helm 3 or 4 with `brew install helm`, or see https://helm.sh/docs/intro/install/",
        "kind" => {
            "Install it with `brew install kind` or `go install sigs.k8s.io/kind@latest`, or see https://kind.sigs.k8s.io"
        }
        "docker" => "Install it with `sudo apt install docker.io`, or see https://docs.docker.com/get-docker/",
        _ => "Install it with your package manager",
    };
    Error::Input(format!("{program} is not installed, or is not on the PATH. {how}"))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn shell(script: &str, folder: &Path) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(folder);
        command
    }

    #[test]
    fn a_private_folder_is_removed_by_a_process_that_would_outlive_this_one() {
        let folder = PrivateFolder::new().unwrap();
        let (path, file) = (folder.path().to_owned(), folder.write("in/side", "key").unwrap());
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        assert_eq!(std::fs::read(file).unwrap(), b"key");
        drop(folder);
        assert!(!path.exists());
    }

    #[tokio::test]
    async fn a_program_that_is_given_up_is_killed_with_its_children() {
        let folder = tempfile::tempdir().unwrap();
        ask(shell("mkfifo held", folder.path())).unwrap().unwrap();
        let held = folder.path().join("held");
        let opening = tokio::task::spawn_blocking(|| std::fs::File::open(held).unwrap());
        let held = tokio::select! {
            ended = run(shell("sleep 600 >held & wait", folder.path())) => panic!("{ended:?}"),
            opened = opening => opened.unwrap(),
        };
        let closed = tokio::task::spawn_blocking(|| io::read_to_string(held));
        assert!(tokio::time::timeout(Duration::from_secs(60), closed).await.is_ok());
    }

    #[test]
    fn a_failure_is_told_in_the_programs_words_and_a_missing_tool_with_how_to_get_it() {
        assert_eq!(ask(shell("echo no such chart. >&2; exit 1", Path::new("/"))), Ok(Err("no such chart".into())));
        for tool in ["helm", "kind", "docker"] {
            let mut command = Command::new(tool);
            command.env("PATH", "/nonexistent");
            assert!(matches!(ask(command), Err(Error::Input(why)) if why.contains("https://")), "{tool}");
        }
    }
}
