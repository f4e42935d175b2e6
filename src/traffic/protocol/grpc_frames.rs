//! gRPC's messages on the wire, each after its length.

use bytes::Bytes;

use super::expectation::{WINDOW, too_long};
use crate::traffic::failure::Failure;

const PREFIX: usize = 5;

pub fn frame(message: &[u8]) -> Bytes {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

/// Counts length-prefixed messages without keeping more of them than their start, unless it is asked to.
#[derive(Default)]
pub struct MessageCounter {
    prefix: [u8; PREFIX],
    filled: usize,
    remaining: usize,
    /// The first two bytes of the message under way, how many of them have come, and those of the last whole one.
    start: [u8; 2],
    started: usize,
    pub last_start: [u8; 2],
    /// If messages are kept: the one under way, and the whole ones until they are taken.
    kept: Option<Vec<u8>>,
    pub whole: Vec<Vec<u8>>,
}

impl MessageCounter {
    pub fn new(keeps: bool) -> Self {
        Self { kept: keeps.then(Vec::new), ..Self::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<u64, Failure> {
        let mut completed = 0;
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.filled < PREFIX {
                self.prefix[self.filled] = byte;
                self.filled += 1;
                let [compressed, length @ ..] = self.prefix;
                if compressed > 1 {
                    return Err(Failure::protocol("the body is not made of gRPC messages"));
                }
                self.remaining = u32::from_be_bytes(length) as usize;
                bytes = rest;
            } else {
                let skipped = self.remaining.min(bytes.len());
                for (kept, byte) in self.start[self.started..].iter_mut().zip(&bytes[..skipped]) {
                    *kept = *byte;
                    self.started += 1;
                }
                if let Some(kept) = &mut self.kept {
                    if kept.len() + self.remaining > WINDOW {
                        return Err(too_long());
                    }
                    kept.extend_from_slice(&bytes[..skipped]);
                }
                self.remaining -= skipped;
                bytes = &bytes[skipped..];
            }
            if (self.filled, self.remaining) == (PREFIX, 0) {
                (self.filled, self.started) = (0, 0);
                self.last_start = std::mem::take(&mut self.start);
                self.whole.extend(self.kept.as_mut().map(std::mem::take));
                completed += 1;
            }
        }
        Ok(completed)
    }

    pub fn is_in_mid_message(&self) -> bool {
        self.filled > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::tests::in_pieces;

    #[test]
    fn whole_messages_are_counted_wherever_the_reads_and_the_body_end() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut bytes, mut ends) = (Vec::new(), vec![0]);
            for _ in 0..random.usize(..8) {
                bytes.extend(frame(&vec![random.u8(..); [0, 1, 5, 300][random.usize(..4)]]));
                ends.push(bytes.len());
            }
            let cut = if random.bool() { bytes.len() } else { random.usize(..=bytes.len()) };
            let mut counter = MessageCounter::new(true);
            let count: u64 = in_pieces(&bytes[..cut], &mut random).iter().map(|p| counter.feed(p).unwrap()).sum();
            let whole = ends[1..].iter().filter(|end| **end <= cut).count() as u64;
            assert_eq!((count, counter.is_in_mid_message()), (whole, !ends.contains(&cut)), "seed {seed}");
            let kept: Vec<u8> = counter.whole.iter().flat_map(|message| frame(message)).collect();
            assert_eq!(kept, bytes[..ends[whole as usize]], "seed {seed}");
        }
    }
}
