//! What the replicas print. Until it is redacted it is in files that have no name, so nothing is left of it however
//! the run ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{OFlags, fcntl_setfl};

use crate::error::{Error, Result};
use crate::redact;

/// Far more than is shown, so that no secret is cut in two before it is recognised.
const TAIL_BYTES: u64 = 256 << 10;
const SHOWN_BYTES: usize = 2000;
const SHOWN_LINES: usize = 12;

#[derive(Default)]
pub struct Logs(Vec<(String, Log)>);

#[derive(Clone)]
pub struct Log(Arc<File>);

impl Logs {
    pub(super) fn create(&mut self, replica: &str) -> Result<Log> {
        let file = tempfile::tempfile().and_then(|file| Ok(fcntl_setfl(&file, OFlags::APPEND).map(|()| file)?));
        let log = Log(Arc::new(file.map_err(|error| {
            Error::Harness(format!("cannot make a temporary file for the output of {replica}: {error}. Check TMPDIR"))
        })?));
        self.0.push((format!("{replica}.log"), log.clone()));
        Ok(log)
    }

    /// Whether `store` can have written a file of this name.
    pub fn is_file_name(name: &str) -> bool {
        let number = name.strip_prefix("replica-").and_then(|rest| rest.strip_suffix(".log"));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    }

    /// To be called once nothing writes any more.
    pub fn store(&self, folder: &Path) -> io::Result<()> {
        std::fs::create_dir_all(folder)?;
        for (name, Log(raw)) in &self.0 {
            let (mut raw, mut line) = (BufReader::new(&**raw), Vec::new());
            let mut stored = BufWriter::new(File::create_new(folder.join(name))?);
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
    pub fn writer(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    /// The end of the log, to close an error message with.
    pub fn last_output(&self) -> String {
        let read = || {
            let length = self.0.metadata()?.len();
            let mut bytes = vec![0; length.min(TAIL_BYTES) as usize];
            self.0.read_exact_at(&mut bytes, length.saturating_sub(TAIL_BYTES)).map(|()| bytes)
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
        let log = Logs::default().create("replica-1").unwrap();
        assert_eq!(log.last_output(), "It printed nothing.");
        (1..=1000).for_each(|number| writeln!(log.writer().unwrap(), "\x1b[31mline {number}\x1b[0m").unwrap());
        let output = log.last_output();
        assert!(output.starts_with("Its last output:\n  | line 989\n") && output.ends_with("| line 1000"), "{output}");
    }

    #[test]
    fn a_secret_at_the_edge_of_the_last_output_is_not_cut_loose_from_its_name() {
        let log = Logs::default().create("replica-1").unwrap();
        write!(log.writer().unwrap(), "password=\x1b[1mletmein {}", ".".repeat(SHOWN_BYTES - 5)).unwrap();
        assert!(!log.last_output().contains("mein"));
    }
}
