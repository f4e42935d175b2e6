//! Writes a file whole or not at all, and never over someone else's.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Result};

const REPORT_AGAIN: &str =
    "The history is as it was: once the folder can be written to, `draingauge report` on it makes the reports";

const MOST_CACHED: usize = 16 << 20;
/// How far into a file its signature is looked for.
const HEAD: u64 = 4096;

/// To be called before anything runs, with the names of all that will be written in the folder.
pub fn refuse_existing(
    folder: &Path,
    names: impl IntoIterator<Item = impl AsRef<Path>>,
    overwrite: bool,
) -> Result<()> {
    let taken = names.into_iter().map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok());
    match taken.filter(|_| !overwrite) {
        Some(path) => Err(Error::Input(format!(
            "{} exists already. Name another place with --out, or add --overwrite to replace it",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Whether it is a file, and no link, with this text near its start.
pub fn holds(path: &Path, signature: &str) -> bool {
    let mut head = Vec::new();
    path.symlink_metadata().is_ok_and(|found| found.is_file())
        && File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head)).is_ok()
        && String::from_utf8_lossy(&head).contains(signature)
}

/// Removes a link itself, and not what it leads to.
pub fn remove_if_there(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A file that takes its name only once it is finished, and is removed if it never is.
pub struct Draft {
    file: File,
    /// Only where a file cannot be made without a name, which is what lets it vanish even at `kill -9`.
    temporary: Option<TempPath>,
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
        if let Ok(file) = nameless::create(folder) {
            return Ok(Self { file, temporary: None, path, advice });
        }
        // As for any new file, the umask decides.
        let permissions = Permissions::from_mode(0o666);
        let file = tempfile::Builder::new().prefix(&format!(".{name}.")).permissions(permissions).tempfile_in(folder);
        let (file, temporary) = file.map_err(|error| failed(&path, &error, advice))?.into_parts();
        Ok(Self { file, temporary: Some(temporary), path, advice })
    }

    pub fn out(&self) -> impl Write + Send {
        BufWriter::with_capacity(256 * 1024, Uncached { file: &self.file, cached: 0 })
    }

    /// `written` is how the writing went, with its last flush.
    pub fn finish(self, written: io::Result<()>) -> Result<()> {
        let Self { file, temporary, path, advice } = self;
        let name = |()| match temporary {
            Some(temporary) => Ok(temporary.persist(&path)?),
            None => remove_if_there(&path).and_then(|()| nameless::link(&file, &path)),
        };
        written.and_then(name).map_err(|error| failed(&path, &error, advice))
    }

    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut out = self.out();
        let written = fill(&mut out).and_then(|()| out.flush());
        drop(out);
        self.finish(written)
    }
}

mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, linkat};

    use super::{File, Path, io};

    #[cfg(target_os = "linux")]
    pub fn create(folder: &Path) -> io::Result<File> {
        use rustix::fs::{OFlags, open};
        Ok(open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, 0o666.into())?.into())
    }

    #[cfg(not(target_os = "linux"))]
    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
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
