//! Records in frames: a 32-bit length, and then that many bytes of zstd with its checksum.

use std::io::{self, Read};

use zstd::bulk::{Compressor, Decompressor};

use super::entries::{Packer, Unpacker, put};
use super::{Event, Record};

/// A frame ends with the record that takes it past this size, before compression.
const FRAME_BYTES: usize = 256 * 1024;
/// Far above any real frame. It keeps a damaged length from taking all memory.
const FRAME_LIMIT: u64 = 64 * 1024 * 1024;
const LEVEL: i32 = 1;

/// A frame holds parts, in the order of the records: each is a kind, a length and that many bytes. A new kind of record
/// is a new kind of part, which an older reader can step over.
type Part<'a> = (u8, &'a [u8]);
/// One event, as JSON.
const EVENT: u8 = 0;
/// The entries between two events, which a reader of events steps over at once.
const TRAFFIC: u8 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Everything,
    Events,
}

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("is cut short")]
    Cut,
    #[error("is damaged")]
    Corrupt,
    #[error("holds a record that this version of draingauge does not know")]
    Unknown,
    #[error("cannot be read ({0})")]
    Unreadable(#[from] io::Error),
}

pub struct Encoder {
    packer: Packer,
    compressor: Compressor<'static>,
    traffic: Vec<u8>,
    parts: Vec<u8>,
    /// Whole frames, for the caller to take.
    pub sealed: Vec<u8>,
}

impl Encoder {
    pub fn new() -> Self {
        let mut compressor = Compressor::new(LEVEL).expect("zstd has this level");
        compressor.include_checksum(true).expect("zstd has checksums");
        Self { packer: Packer::new(), compressor, traffic: Vec::new(), parts: Vec::new(), sealed: Vec::new() }
    }

    pub fn push(&mut self, records: &[Record]) {
        for record in records {
            if let Record::Event(event) = record {
                self.close_traffic();
                let json = serde_json::to_vec(event).expect("an event has only text for keys");
                put_part((EVENT, &json), &mut self.parts);
            } else {
                self.packer.pack(record, &mut self.traffic);
            }
            if self.parts.len() + self.traffic.len() >= FRAME_BYTES {
                self.seal();
            }
        }
    }

    fn close_traffic(&mut self) {
        if !self.traffic.is_empty() {
            put_part((TRAFFIC, &self.traffic), &mut self.parts);
            self.traffic.clear();
        }
    }

    pub fn seal(&mut self) {
        self.close_traffic();
        if self.parts.is_empty() {
            return;
        }
        let frame = self.compressor.compress(&self.parts).expect("zstd sizes its own buffer");
        self.sealed.extend(u32::try_from(frame.len()).unwrap_or(u32::MAX).to_le_bytes());
        self.sealed.extend(frame);
        self.parts.clear();
    }
}

fn put_part((kind, bytes): Part, out: &mut Vec<u8>) {
    put(&(kind, bytes.len()), out);
    out.extend(bytes);
}

/// Hands over no record of a frame until its checksum has held. A part that it does not know is an error at the end.
pub fn decode(
    mut source: impl Read,
    wanted: Wanted,
    read_event: &mut dyn FnMut(&[u8]) -> Option<Event>,
    each: &mut impl FnMut(&Record),
) -> Result<(), Damage> {
    let mut decompressor = Decompressor::new()?;
    let mut unpacker = Unpacker::new();
    let (mut frame, mut parts) = (Vec::new(), Vec::new());
    let mut outcome = Ok(());
    loop {
        if read_up_to(&mut source, 4, &mut frame)? == 0 {
            return outcome;
        }
        let length = u64::from(u32::from_le_bytes(frame.as_slice().try_into().map_err(|_| Damage::Cut)?));
        if length > FRAME_LIMIT {
            return Err(Damage::Corrupt);
        }
        if read_up_to(&mut source, length, &mut frame)? < length {
            return Err(Damage::Cut);
        }
        let size = zstd::zstd_safe::get_frame_content_size(&frame).ok().flatten();
        let size = size.filter(|size| (1..=FRAME_LIMIT).contains(size)).ok_or(Damage::Corrupt)?;
        parts.clear();
        parts.reserve(size as usize);
        decompressor.decompress_to_buffer(&frame, &mut parts).map_err(|_| Damage::Corrupt)?;
        let mut rest = parts.as_slice();
        while !rest.is_empty() {
            let part: Part;
            (part, rest) = postcard::take_from_bytes(rest).map_err(|_| Damage::Unknown)?;
            match part {
                (EVENT, json) if let Some(event) = read_event(json) => each(&Record::Event(event.into())),
                (TRAFFIC, _) if wanted == Wanted::Events => {}
                (TRAFFIC, entries) => unpacker.unpack(entries, each).ok_or(Damage::Unknown)?,
                _ => outcome = Err(Damage::Unknown),
            }
        }
    }
}

pub fn read_event(json: &[u8]) -> Option<Event> {
    serde_json::from_slice(json).ok()
}

fn read_up_to(source: &mut impl Read, length: u64, into: &mut Vec<u8>) -> io::Result<u64> {
    into.clear();
    Ok(source.take(length).read_to_end(into)? as u64)
}

/// Records as bytes that need no others to be read.
pub fn encode_batch(records: &[Record]) -> Vec<u8> {
    let mut encoder = Encoder::new();
    encoder.push(records);
    encoder.seal();
    encoder.sealed
}

pub fn decode_batch(bytes: &[u8]) -> Result<Vec<Record>, String> {
    let mut records = Vec::new();
    decode(bytes, Wanted::Everything, &mut read_event, &mut |record| records.push(record.clone()))
        .map_err(|damage| format!("a batch of records {damage}"))?;
    Ok(records)
}
