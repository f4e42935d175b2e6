//! A short way to read the entry that fills nearly all of a history: a request with no `detail`.
//!
//! The bytes are postcard's. Reading them through serde, and moving the result about, took a third of a large report.

use super::{ConnectionUse, Request};
use crate::model::{Micros, Outcome};

const KIND: u8 = 1;

/// Fills in all but the peer, and gives the peer's number and the bytes that follow. With none, the entry is of
/// another kind or damaged, and `request` holds nothing of use.
pub fn read<'b>(bytes: &'b [u8], request: &mut Request) -> Option<(usize, &'b [u8])> {
    let mut reader = Reader(bytes.strip_prefix(&[KIND])?);
    let peer = reader.unsigned()?;
    request.traffic = reader.unsigned()?;
    request.scheduled = reader.time()?;
    request.sent = reader.optional(Reader::time)?;
    request.first_byte = reader.optional(Reader::time)?;
    request.finished = reader.time()?;
    request.outcome = Outcome::from_repr(reader.unsigned()?)?;
    request.status = reader.optional(Reader::unsigned)?;
    request.maybe_processed = reader.flag()?;
    request.resent = reader.flag()?;
    request.connection = reader.optional(|reader| {
        let (id, opened) = (reader.unsigned()?, reader.time()?);
        Some(ConnectionUse { id, opened, established: reader.optional(Reader::time)?, reused: reader.flag()? })
    })?;
    // The three parts of an empty peer, and no detail.
    Some((peer, reader.0.strip_prefix(&[0; 4])?))
}

struct Reader<'b>(&'b [u8]);

impl Reader<'_> {
    fn flag(&mut self) -> Option<bool> {
        self.0.split_off_first().filter(|byte| **byte < 2).map(|byte| *byte == 1)
    }

    fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.flag()? { read(self).map(Some) } else { Some(None) }
    }

    /// Seven bits a byte, the lowest first. One that needs all 64 is left to postcard.
    fn unsigned<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let mut value = 0;
        for place in 0..9 {
            let byte = *self.0.split_off_first()?;
            value |= u64::from(byte & 0x7f) << (7 * place);
            if byte < 0x80 {
                return value.try_into().ok();
            }
        }
        None
    }

    /// The sign is in the lowest bit.
    fn time(&mut self) -> Option<Micros> {
        self.unsigned().map(|bits: u64| ((bits >> 1) ^ (bits & 1).wrapping_neg()).cast_signed())
    }
}
