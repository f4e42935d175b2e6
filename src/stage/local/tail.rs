//! Reads the lines of a replica's output as they are written, and dates them by when they are seen.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use crate::model::{Bounds, Clock, Micros};

/// A longer line is left out.
const BUFFER: usize = 256 << 10;
const POLL: Duration = Duration::from_millis(10);

pub struct Tail<F> {
    file: File,
    clock: Clock,
    each: F,
    bytes: Vec<u8>,
    offset: u64,
    is_rest: bool,
    /// When it last found the end of the file.
    caught_up: Micros,
}

impl<F: FnMut(&str, Bounds)> Tail<F> {
    pub fn new(file: File, clock: Clock, each: F) -> Self {
        Self { file, clock, each, bytes: vec![0; BUFFER], offset: 0, is_rest: false, caught_up: clock.now() }
    }

    /// It never ends, and is safe to cancel.
    pub async fn follow(&mut self) {
        loop {
            if self.read(false) { tokio::task::yield_now().await } else { tokio::time::sleep(POLL).await }
        }
    }

    /// For when nothing writes any more.
    pub fn finish(&mut self) {
        while self.read(true) {}
    }

    /// Tells whether there is more.
    fn read(&mut self, is_final: bool) -> bool {
        let began = self.clock.now();
        let read = self.file.read_at(&mut self.bytes, self.offset).unwrap_or(0);
        let (when, is_full) = (Bounds { earliest: self.caught_up, latest: self.clock.now() }, read == BUFFER);
        for line in self.bytes[..read].split_inclusive(|byte| *byte == b'\n') {
            let is_whole = line.ends_with(b"\n") || is_final && !is_full;
            if is_whole && !self.is_rest {
                (self.each)(&String::from_utf8_lossy(line), when);
            }
            // A line that is still being written is read again.
            if is_whole || line.len() == BUFFER {
                (self.offset, self.is_rest) = (self.offset + line.len() as u64, !is_whole);
            }
        }
        if !is_full {
            self.caught_up = began;
        }
        is_full
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_end_of_a_long_output_is_read_with_or_without_its_line_ending() {
        let (mut file, mut lines) = (tempfile::tempfile().unwrap(), Vec::new());
        write!(file, "{}{}\nlast", "a line\n".repeat(100_000), "x".repeat(2 * BUFFER)).unwrap();
        Tail::new(file, Clock::start(), |line: &str, _| lines.push(line.to_owned())).finish();
        assert_eq!((lines.len(), lines[100_000].as_str()), (100_001, "last"));
    }
}
