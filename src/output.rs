//! Writing to the terminal.

use std::io::{ErrorKind, Write};

use crate::error::{Error, Result};
use crate::redact;

/// Writes to standard output. A reader that has left, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Harness(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error. A terminal that has gone must not stop a run from restoring its target.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", shown(line));
}

/// A message with no known secret in it, and nothing that a terminal would act on.
pub fn shown(text: &str) -> String {
    printable(&redact::known(text))
}

/// The width that prose on standard output is wrapped to.
pub fn width() -> usize {
    console::Term::stdout().size_checked().map_or(100, |(_, columns)| usize::from(columns).clamp(80, 100))
}

/// Text from users and servers, with nothing left that a terminal would act on.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() && c != '\n' && c != '\t' { '\u{fffd}' } else { c }).collect()
}
