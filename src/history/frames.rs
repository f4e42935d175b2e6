//! Entries in frames: a 32-bit length, and then that many bytes of zstd with its checksum.

use std::io::{self, Read};

use zstd::bulk::{Compressor, Decompressor};

use super::Record;
use super::entries::{Packer, Unpacker};

/// A frame ends with the record that takes it past this size, before compression.
const FRAME_BYTES: usize = 256 * 1024;
/// Far above any real frame. It keeps a damaged length from taking all memory.
const FRAME_LIMIT: u64 = 64 * 1024 * 1024;
const LEVEL: i32 = 3;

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
    open: Vec<u8>,
    /// Whole frames, for the caller to take.
    pub sealed: Vec<u8>,
}

impl Encoder {
    pub fn new() -> Self {
        let mut compressor = Compressor::new(LEVEL).expect("zstd has this level");
        compressor.include_checksum(true).expect("zstd has checksums");
        Self { packer: Packer::new(), compressor, open: Vec::new(), sealed: Vec::new() }
    }

    pub fn push(&mut self, records: &[Record]) {
        for record in records {
            self.packer.pack(record, &mut self.open);
            if self.open.len() >= FRAME_BYTES {
                self.seal();
            }
        }
    }

    pub fn seal(&mut self) {
        if self.open.is_empty() {
            return;
        }
        let frame = self.compressor.compress(&self.open).expect("zstd sizes its own buffer");
        self.sealed.extend(u32::try_from(frame.len()).unwrap_or(u32::MAX).to_le_bytes());
        self.sealed.extend(frame);
        self.open.clear();
    }
}

/// Hands over no record of a frame until its checksum has held.
pub fn decode(mut source: impl Read, each: &mut impl FnMut(Record)) -> Result<(), Damage> {
    let mut decompressor = Decompressor::new()?;
    let mut unpacker = Unpacker::new();
    let (mut frame, mut entries) = (Vec::new(), Vec::new());
    loop {
        if read_up_to(&mut source, 4, &mut frame)? == 0 {
            return Ok(());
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
        entries.clear();
        entries.reserve(size as usize);
        decompressor.decompress_to_buffer(&frame, &mut entries).map_err(|_| Damage::Corrupt)?;
        unpacker.unpack(&entries, each).ok_or(Damage::Unknown)?;
    }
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
    decode(bytes, &mut |record| records.push(record)).map_err(|damage| format!("a batch of records {damage}"))?;
    Ok(records)
}
