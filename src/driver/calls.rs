//! The steps that the driver takes from its own host: `exec` and `http`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::progress::Progress;
use crate::redact;
use crate::scenario::{Secret, Witness};
use crate::stage::Problem;
use crate::traffic::Asking;

const EXEC_TIMEOUT: Duration = Duration::from_secs(300);
const HTTP_TIMEOUT: Duration = Duration::from_secs(30);
/// A longer line is cut, and a secret across the cut would not be recognised.
const LONGEST_LINE: u64 = 16 << 20;

/// Ends a command's children with it, at its deadline or on Ctrl-C.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

fn spawn(
    command: &[String],
    directory: &Path,
    environment: Vec<(&'static str, OsString)>,
) -> Result<(Child, Group), Problem> {
    let (program, arguments) = command.split_first().ok_or("there is no command")?;
    let spawned = Command::new(program)
        .args(arguments)
        .current_dir(if directory.as_os_str().is_empty() { Path::new(".") } else { directory })
        .envs(environment)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn();
    let child =
        spawned.map_err(|error| format!("`{program}` could not be started: {error}. Check its name and PATH"))?;
    let group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    Ok((child, group))
}

/// What a command that succeeds prints on its standard output.
pub async fn output(
    command: &[String],
    directory: &Path,
    environment: Vec<(&'static str, OsString)>,
) -> Result<Vec<u8>, Problem> {
    let (mut child, _group) = spawn(command, directory, environment)?;
    let ((mut out, mut errors), mut bytes) =
        (child.stdout.take().zip(child.stderr.take()).ok_or("it has no output")?, Vec::new());
    let read = async {
        let (mut limited, mut sink) = ((&mut out).take(Asking::MOST_BYTES as u64), tokio::io::sink());
        tokio::try_join!(limited.read_to_end(&mut bytes), tokio::io::copy(&mut errors, &mut sink), child.wait())
    };
    let program = &command[0];
    match timeout(Witness::PATIENCE, read).await {
        Ok(Ok((_, _, status))) if status.success() => Ok(bytes),
        Ok(Ok((_, _, status))) => Err(format!("`{program}` ended with {status}")),
        Ok(Err(error)) => Err(format!("`{program}` was lost: {error}")),
        Err(_) => Err(format!("`{program}` was still running after {:?}", Witness::PATIENCE)),
    }
}

/// What the command prints is shown, redacted, and not recorded.
pub async fn exec(
    command: &[String],
    directory: &Path,
    environment: Vec<(&'static str, OsString)>,
    limit: Option<Duration>,
    progress: &Progress,
) -> Option<Problem> {
    let program = command.first()?;
    let (mut child, _group) = match spawn(command, directory, environment) {
        Ok(spawned) => spawned,
        Err(problem) => return Some(problem),
    };
    let mut shown =
        Box::pin(futures::future::join(show(child.stdout.take(), progress), show(child.stderr.take(), progress)));
    let finished = async {
        tokio::select! {
            biased;
            _ = &mut shown => child.wait().await,
            // Something that it left in the background may hold its output open.
            status = child.wait() => status,
        }
    };
    let limit = limit.unwrap_or(EXEC_TIMEOUT);
    match timeout(limit, finished).await {
        Ok(Ok(status)) if status.success() => None,
        Ok(Ok(status)) => Some(format!("`{program}` ended with {status}. Run it by hand to see why")),
        Ok(Err(error)) => Some(format!("`{program}` was lost: {error}")),
        Err(_) => Some(format!("`{program}` was still running after {limit:?}. Raise the step's timeout")),
    }
}

async fn show(output: Option<impl AsyncRead + Unpin>, progress: &Progress) {
    let Some(output) = output else { return };
    let (mut reader, mut line) = (BufReader::new(output), Vec::new());
    while let Ok(1..) = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).await {
        progress.line(&format!("  | {}", redact::text(String::from_utf8_lossy(&line).trim_end())));
        line.clear();
    }
}

pub async fn http(
    method: &str,
    url: &Secret,
    headers: &[(String, Secret)],
    body: Option<&Secret>,
    limit: Option<Duration>,
) -> Option<Problem> {
    let call = async {
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy().build()?;
        let method = method.parse().unwrap_or_default();
        let mut request = client.request(method, String::from_utf8_lossy(url.reveal()).as_ref());
        for (name, value) in headers {
            request = request.header(name, value.reveal());
        }
        if let Some(body) = body {
            request = request.body(body.reveal().to_vec());
        }
        request.timeout(limit.unwrap_or(HTTP_TIMEOUT)).send().await
    };
    match call.await {
        Ok(response) if response.status().is_success() => None,
        Ok(response) => Some(format!("the call was answered with {}, not 2xx", response.status())),
        Err(error) => Some(format!(
            "the call failed: {}. It is made from this host",
            crate::error::root_cause(&error.without_url())
        )),
    }
}
