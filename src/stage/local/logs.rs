//! What the replicas print: a file for each.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::scenario::Traffic;

const TAIL_BYTES: u64 = 2000;
const TAIL_LINES: usize = 12;
/// Hiding anything shorter, such as `{}` or `1`, would only garble the output.
const SHORTEST_SECRET: usize = 6;

pub struct Logs {
    directory: PathBuf,
    files: Vec<PathBuf>,
    /// Longest first, as one may hold another.
    secrets: Vec<Vec<u8>>,
}

pub struct Log {
    pub file: File,
    pub path: PathBuf,
}

impl Logs {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, files: Vec::new(), secrets: Vec::new() }
    }

    pub fn create(&mut self, name: &str) -> Result<Log> {
        let path = self.directory.join(format!("{name}.log"));
        let opened =
            fs::create_dir_all(&self.directory).and_then(|()| File::options().append(true).create(true).open(&path));
        let file = opened.map_err(|error| unwritable(&path, &error))?;
        self.files.push(path.clone());
        Ok(Log { file, path })
    }

    /// A server's access log repeats what it was sent.
    pub fn hide_secrets_of(&mut self, traffic: &[Traffic]) {
        for traffic in traffic {
            let query = traffic.path.reveal().splitn(2, |byte| *byte == b'?').nth(1);
            let headers = traffic.headers.iter().map(|(_, value)| value.reveal());
            for whole in headers.chain(traffic.body.as_ref().map(|body| body.reveal())).chain(query) {
                let words = whole.split(|byte| b" \r\n&=;,\"".contains(byte));
                self.secrets.extend(words.chain([whole]).filter(|text| text.len() >= SHORTEST_SECRET).map(Vec::from));
            }
        }
        self.secrets.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.secrets.dedup();
    }

    /// To be called once nothing writes any more. A file that cannot be cleaned is removed.
    pub fn scrub(&self) -> Result<()> {
        let mut outcome = Ok(());
        for path in self.files.iter().filter(|_| !self.secrets.is_empty()) {
            if let Err(error) = self.scrub_file(path) {
                let _ = fs::remove_file(path);
                outcome = Err(unwritable(path, &error));
            }
        }
        outcome
    }

    fn scrub_file(&self, path: &Path) -> io::Result<()> {
        let mut starts_with = vec![Vec::new(); 256];
        self.secrets.iter().for_each(|secret| starts_with[usize::from(secret[0])].push(secret));
        let mut input = BufReader::new(File::open(path)?);
        fs::remove_file(path)?;
        let mut output = BufWriter::new(File::create(path)?);
        let mut line = Vec::new();
        while input.read_until(b'\n', &mut line)? > 0 {
            let mut rest = &line[..];
            while let Some(first) = rest.first() {
                let secret = starts_with[usize::from(*first)].iter().find(|secret| rest.starts_with(secret));
                output.write_all(if secret.is_some() { b"<hidden>" } else { &rest[..1] })?;
                rest = &rest[secret.map_or(1, |secret| secret.len())..];
            }
            line.clear();
        }
        output.flush()
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::Harness(format!("cannot write {}: {error}", path.display()))
}

/// The end of a log, to close an error message with.
pub fn last_output(path: &Path) -> String {
    let read = || {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        let mut bytes = Vec::new();
        file.take(TAIL_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let text = console::strip_ansi_codes(&text);
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.is_empty() {
        return "It printed nothing.".into();
    }
    format!("Its last output:\n  | {}", lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n  | "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Protocol;
    use crate::scenario::{Load, Secret};

    #[test]
    fn secrets_that_a_server_repeats_are_hidden_and_the_rest_is_kept() {
        let directory = tempfile::tempdir().unwrap();
        let mut logs = Logs::new(directory.path().into());
        let mut log = logs.create("web").unwrap();
        let mut traffic = Traffic::new("web", Protocol::Http1, Load::Rate(1.0));
        traffic.path = Secret::new("/orders?key=hunter2");
        traffic.headers = vec![("authorization".into(), Secret::new("Bearer s3cr3t-t0ken"))];
        logs.hide_secrets_of(&[traffic]);
        write!(log.file, "GET /orders?key=hunter2 200\nbad token s3cr3t-t0ken").unwrap();
        logs.scrub().unwrap();
        assert_eq!(fs::read_to_string(log.path).unwrap(), "GET /orders?<hidden> 200\nbad token <hidden>");
    }

    #[test]
    fn the_last_output_is_the_last_lines_without_their_colours() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(last_output(file.path()), "It printed nothing.");
        (1..=1000).for_each(|number| writeln!(file, "\x1b[31mline {number}\x1b[0m").unwrap());
        let output = last_output(file.path());
        assert!(output.starts_with("Its last output:\n  | line 989\n") && output.ends_with("| line 1000"), "{output}");
    }
}
