//! What the pods print. Until it is redacted it is in files that have no name, so nothing is left of it however
//! the run ends.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::{OFlags, fcntl_setfl};

use super::feed::View;
use super::sieve::Sieve;
use crate::error::{Error, Result};
use crate::history::{Happening, LogLine, Pod};
use crate::model::{Micros, SECOND};
use crate::redact;

/// Far more than is shown, so that no secret is cut in two before it is recognised.
const TAIL_BYTES: u64 = 256 << 10;
const SHOWN_BYTES: usize = 2000;
const SHOWN_LINES: usize = 12;
const LONGEST_LINE: usize = 300;
/// How much of what a pod printed before its deletion goes into the history.
const LEAD: Micros = 2 * SECOND;

/// Those that are kept.
#[derive(Debug, Clone, Default)]
pub struct Logs(Arc<Mutex<Vec<Kept>>>);

#[derive(Debug)]
struct Kept {
    uid: String,
    container: String,
    file: String,
    /// Whether it is stored even if its pod never stops.
    is_replica: bool,
    log: Log,
}

#[derive(Debug, Clone)]
pub struct Log {
    file: Arc<File>,
    sieve: Arc<Mutex<Sieve>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn has_stopped(pod: &Pod) -> bool {
    pod.deletion.is_some() || pod.containers.iter().any(|it| it.restarts > 0 || it.exit.is_some())
}

impl Logs {
    pub(super) fn keep_replica(&self, name: &str, container: &str, log: Log) {
        let (uid, container, file) = (name.into(), container.into(), format!("{name}.log"));
        locked(&self.0).push(Kept { uid, container, file, is_replica: true, log });
    }

    pub(super) fn of_container(&self, uid: &str, pod: &str, container: &str) -> Result<Log> {
        let (log, file) = (Log::create(pod)?, format!("pod_{pod}_{container}.log"));
        let kept = Kept { uid: uid.into(), container: container.into(), file, is_replica: false, log: log.clone() };
        locked(&self.0).push(kept);
        Ok(log)
    }

    /// Whether `store` can have written a file of this name.
    pub fn is_file_name(name: &str) -> bool {
        let Some(stem) = name.strip_suffix(".log") else { return false };
        stem.strip_prefix("replica-").is_some_and(|number| number.parse::<u32>().is_ok())
            || stem.strip_prefix("pod_").is_some_and(|rest| rest.matches('_').count() == 1)
    }

    /// What stopping pods printed, for the history. A pod can print a token before the run knows it for one, so this
    /// is for when the traffic is over.
    pub fn printed(&self, view: &View) -> Vec<Happening> {
        let of = |Kept { uid, container, log, .. }: &Kept| {
            let pod = view.pods.get(uid).filter(|pod| has_stopped(pod))?;
            let deletion = pod.deletion.filter(|_| pod.containers.iter().all(|container| container.restarts == 0));
            let since = deletion.map_or(0, |deletion| deletion.requested.earliest - LEAD);
            let line = |(at, raw): &(Micros, String)| {
                let text = redacted(raw.as_bytes()).chars().take(LONGEST_LINE).collect();
                LogLine { at: *at, container: container.clone(), text }
            };
            let lines: Vec<_> = locked(&log.sieve).lines.iter().filter(|(at, _)| *at >= since).map(line).collect();
            (!lines.is_empty()).then(|| Happening::Printed { uid: uid.clone(), lines })
        };
        locked(&self.0).iter().filter_map(of).collect()
    }

    /// To be called once nothing writes any more. A container that is restarted, or a pod whose name comes back, goes
    /// on in the same file.
    pub fn store(&self, folder: &Path, view: &View) -> io::Result<()> {
        let mut made = HashSet::new();
        for kept in locked(&self.0).iter().filter(|it| it.is_replica || view.pods.get(&it.uid).is_some_and(has_stopped))
        {
            std::fs::create_dir_all(folder)?;
            let file =
                File::options().append(true).create_new(made.insert(kept.file.clone())).open(folder.join(&kept.file));
            let (mut raw, mut stored, mut line) = (BufReader::new(&*kept.log.file), BufWriter::new(file?), Vec::new());
            raw.rewind()?;
            while raw.read_until(b'\n', &mut line)? > 0 {
                stored.write_all(redacted(&line).as_bytes())?;
                line.clear();
            }
            stored.flush()?;
        }
        Ok(())
    }
}

/// Colours go first, since they can stand between a secret and its name.
fn redacted(output: &[u8]) -> String {
    redact::text(&console::strip_ansi_codes(&String::from_utf8_lossy(output)))
}

impl Log {
    pub fn create(pod: &str) -> Result<Self> {
        let file = tempfile::tempfile().and_then(|file| Ok(fcntl_setfl(&file, OFlags::APPEND).map(|()| file)?));
        let file = file.map_err(|error| {
            Error::Harness(format!("cannot make a temporary file for the output of {pod}: {error}. Check TMPDIR"))
        })?;
        Ok(Self { file: Arc::new(file), sieve: Arc::default() })
    }

    pub fn writer(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        (&*self.file).write_all(bytes)
    }

    pub fn sift(&self, at: Micros, line: &str) {
        locked(&self.sieve).take(at, line);
    }

    /// The end of the log, to close an error message with.
    pub fn last_output(&self) -> String {
        let read = || {
            let length = self.file.metadata()?.len();
            let mut bytes = vec![0; length.min(TAIL_BYTES) as usize];
            self.file.read_exact_at(&mut bytes, length.saturating_sub(TAIL_BYTES)).map(|()| bytes)
        };
        let text = redacted(&read().unwrap_or_default());
        let text = &text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES))..];
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        if lines.is_empty() {
            return "It printed nothing.".into();
        }
        format!("Its last output:\n  | {}", lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n  | "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_output_is_the_last_lines_without_their_colours() {
        let log = Log::create("replica-1").unwrap();
        assert_eq!(log.last_output(), "It printed nothing.");
        (1..=1000).for_each(|number| writeln!(log.writer().unwrap(), "\x1b[31mline {number}\x1b[0m").unwrap());
        let output = log.last_output();
        assert!(output.starts_with("Its last output:\n  | line 989\n") && output.ends_with("| line 1000"), "{output}");
    }

    #[test]
    fn a_secret_at_the_edge_of_the_last_output_is_not_cut_loose_from_its_name() {
        let log = Log::create("replica-1").unwrap();
        write!(log.writer().unwrap(), "password=\x1b[1mletmein {}", ".".repeat(SHOWN_BYTES - 5)).unwrap();
        assert!(!log.last_output().contains("mein"));
    }
}
