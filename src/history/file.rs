//! A history on disk: one line that names the format, and then frames.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::format1::Migration;
use super::frames::{Damage, Encoder, Wanted, decode, read_event};
use super::{Event, Happening, Record, Replay};
use crate::error::{Error, Result};

pub const FILE_NAME: &str = "history.bin";

const MAGIC: &str = "draingauge history ";
const FORMAT: u32 = 2;

fn first_line(format: u32) -> String {
    format!("{MAGIC}{format}\n")
}

pub struct Writer<W: Write = File> {
    file: W,
    encoder: Encoder,
}

impl Writer {
    /// Refuses to replace a file.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::begin(File::create_new(path)?)
    }
}

impl<W: Write> Writer<W> {
    pub(super) fn begin(mut file: W) -> io::Result<Self> {
        file.write_all(first_line(FORMAT).as_bytes())?;
        Ok(Self { file, encoder: Encoder::new() })
    }

    /// On an error the records are still held, and a later `flush` can write them.
    pub fn append(&mut self, records: &[Record]) -> io::Result<()> {
        self.encoder.push(records);
        self.write_sealed()
    }

    /// What was appended will now outlive this process.
    pub fn flush(&mut self) -> io::Result<()> {
        self.encoder.seal();
        self.write_sealed()
    }

    /// Unlike `write_all`, it knows where a full disk stopped it, so that the next try leaves no torn frame.
    fn write_sealed(&mut self) -> io::Result<()> {
        while !self.encoder.sealed.is_empty() {
            match self.file.write(&self.encoder.sealed) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => drop(self.encoder.sealed.drain(..written)),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl<W: Write> Drop for Writer<W> {
    fn drop(&mut self) {
        // Whoever needs to hear of an error has called `flush`.
        let _ = self.flush();
    }
}

/// A history as it was when opened: every replay gives the same records, even while its run goes on.
#[derive(Debug)]
pub struct Stored {
    file: File,
    length: u64,
    format: u32,
}

impl Stored {
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let unreadable = |error: io::Error| Error::Input(format!("cannot read the history {shown}: {error}"));
        let foreign =
            || Error::Input(format!("{shown} is not a draingauge history: name a folder that `draingauge run` wrote"));
        // Opening a pipe would wait for ever.
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(foreign());
        }
        let file = File::open(path).map_err(unreadable)?;
        let mut start = Vec::new();
        (&file).take(64).read_to_end(&mut start).map_err(unreadable)?;
        let fits = |line: &[u8]| start.starts_with(line) || line.starts_with(&start);
        if let Some(format) = (1..=FORMAT).find(|format| fits(first_line(*format).as_bytes())) {
            return Ok(Self { file, length: metadata.len(), format });
        }
        Err(match stated_format(&start) {
            Some(format) if format > FORMAT => Error::Input(format!(
                "{shown} is a history of format {format}, and this draingauge reads up to format {FORMAT}: upgrade draingauge"
            )),
            _ => foreign(),
        })
    }

    fn read(&self, wanted: Wanted, each: &mut dyn FnMut(&Record)) {
        let start = first_line(self.format).len() as u64;
        let mut frames = Span { file: &self.file, at: start, end: self.length };
        let mut last_event = 0;
        let mut pass_on = |record: &Record| {
            if let Record::Event(event) = record {
                last_event = last_event.max(event.at);
            }
            each(record);
        };
        let mut migration = Migration::default();
        let mut event = |json: &[u8]| if self.format == 1 { migration.event(json) } else { read_event(json) };
        let is_cut = self.length < start;
        let read = if is_cut { Err(Damage::Cut) } else { decode(&mut frames, wanted, &mut event, &mut pass_on) };
        if let Err(damage) = read {
            each(&Record::event(last_event, Happening::Gap { reason: format!("the history file {damage}") }));
        }
    }
}

fn stated_format(start: &[u8]) -> Option<u32> {
    let digits = start.strip_prefix(MAGIC.as_bytes())?.split(|&byte| byte == b'\n').next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

impl Replay for Stored {
    fn replay(&self, each: &mut dyn FnMut(&Record)) {
        self.read(Wanted::Everything, each);
    }

    fn events(&self, each: &mut dyn FnMut(&Event)) {
        self.read(Wanted::Events, &mut |record| {
            if let Record::Event(event) = record {
                each(event);
            }
        });
    }
}

/// Reads by position, so that replays do not share the file's cursor.
struct Span<'a> {
    file: &'a File,
    at: u64,
    end: u64,
}

impl Read for Span<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.end - self.at).min(buffer.len() as u64) as usize;
        let read = self.file.read_at(&mut buffer[..wanted], self.at)?;
        if read == 0 && wanted > 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.at += read as u64;
        Ok(read)
    }
}
