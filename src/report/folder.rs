//! Writes a file whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

const REPORT_AGAIN: &str =
    "The history is as it was: once the folder can be written to, `draingauge report` on it makes the reports";

const MOST_CACHED: usize = 16 << 20;

/// A file that takes its name only once it is finished, and is removed if it never is.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
    /// What to do if it cannot be written.
    advice: &'static str,
}

impl Draft {
    pub fn begin(folder: &Path, name: &str) -> Result<Self> {
        Self::advising(folder, name, REPORT_AGAIN)
    }

    pub fn advising(folder: &Path, name: &str, advice: &'static str) -> Result<Self> {
        let path = folder.join(name);
        // As for any new file, the umask decides.
        let permissions = Permissions::from_mode(0o666);
        let file = tempfile::Builder::new().prefix(&format!(".{name}.")).permissions(permissions).tempfile_in(folder);
        Ok(Self { file: file.map_err(|error| failed(&path, &error, advice))?, path, advice })
    }

    pub fn out(&self) -> impl Write {
        BufWriter::with_capacity(256 * 1024, Uncached { file: self.file.as_file(), cached: 0 })
    }

    /// `written` is how the writing went, with its last flush.
    pub fn finish(self, written: io::Result<()>) -> Result<()> {
        let Self { file, path, advice } = self;
        written
            .and_then(|()| file.persist(&path).map(drop).map_err(Into::into))
            .map_err(|error| failed(&path, &error, advice))
    }

    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut out = self.out();
        let written = fill(&mut out).and_then(|()| out.flush());
        drop(out);
        self.finish(written)
    }
}

/// Gives a large file's pages back as they reach the disk. A table of gigabytes would otherwise fill the page cache,
/// and on a virtual machine the first use of that much memory takes a third of the report's time.
struct Uncached<'f> {
    file: &'f File,
    cached: usize,
}

impl Write for Uncached<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.cached += written;
        if self.cached > MOST_CACHED {
            self.cached = 0;
            // It is only advice.
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(self.file, 0, None, rustix::fs::Advice::DontNeed);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub fn write(folder: &Path, name: &str, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Draft::begin(folder, name)?.write(fill)
}

fn failed(path: &Path, error: &io::Error, advice: &str) -> Error {
    Error::Harness(format!("cannot write {}: {}. {advice}", path.display(), error.kind()))
}
