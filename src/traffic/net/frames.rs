//! Picks the GOAWAY frames out of what an HTTP/2 server sends: h2 acts on them but does not report them.

const HEADER: usize = 9;
/// The header, the last stream's id and the error code.
const GOAWAY_HEAD: usize = HEADER + 8;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;

#[derive(Default)]
pub struct FrameWatcher {
    head: [u8; GOAWAY_HEAD],
    filled: usize,
    to_skip: usize,
    /// Known from the first frame, which has to be SETTINGS.
    is_http2: Option<bool>,
}

impl FrameWatcher {
    /// Calls `goaway` with the last stream's id and the error code.
    pub fn feed(&mut self, mut bytes: &[u8], mut goaway: impl FnMut(u32, u32)) {
        while !bytes.is_empty() && self.is_http2 != Some(false) {
            let skipped = self.to_skip.min(bytes.len());
            self.to_skip -= skipped;
            let wanted = if self.filled < HEADER { HEADER } else { GOAWAY_HEAD };
            let taken = (wanted - self.filled).min(bytes.len() - skipped);
            self.head[self.filled..][..taken].copy_from_slice(&bytes[skipped..][..taken]);
            self.filled += taken;
            bytes = &bytes[skipped + taken..];
            if self.filled < wanted {
                return;
            }
            let (length, kind) = ((self.word(0) >> 8) as usize, self.head[3]);
            self.is_http2.get_or_insert(kind == SETTINGS);
            if wanted == GOAWAY_HEAD {
                goaway(self.stream_id(HEADER), self.word(HEADER + 4));
            } else if kind == GOAWAY && self.stream_id(5) == 0 && HEADER + length >= GOAWAY_HEAD {
                continue;
            }
            self.to_skip = HEADER + length - wanted;
            self.filled = 0;
        }
    }

    fn word(&self, at: usize) -> u32 {
        u32::from_be_bytes([self.head[at], self.head[at + 1], self.head[at + 2], self.head[at + 3]])
    }

    fn stream_id(&self, at: usize) -> u32 {
        self.word(at) & 0x7fff_ffff
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::tests::{frame, in_pieces};

    fn watch<'b>(pieces: impl IntoIterator<Item = &'b [u8]>) -> Vec<(u32, u32)> {
        let (mut watcher, mut seen) = (FrameWatcher::default(), Vec::new());
        pieces.into_iter().for_each(|piece| watcher.feed(piece, |last, code| seen.push((last, code))));
        seen
    }

    #[test]
    fn exactly_the_goaways_are_found_wherever_the_reads_end() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut bytes, mut expected) = (frame(SETTINGS, 0, 0, &[]), Vec::new());
            for _ in 0..random.usize(..12) {
                let (last, code) = (random.u32(..1 << 31), random.u32(..));
                let payload = [&last.to_be_bytes()[..], &code.to_be_bytes(), &b"debug"[..random.usize(..5)]].concat();
                let goaway = frame(GOAWAY, 0, 0, &payload);
                if random.bool() {
                    expected.push((last, code));
                    bytes.extend(goaway);
                } else {
                    bytes.extend(frame(random.u8(..GOAWAY), 0, 1, &goaway[..random.usize(..=goaway.len())]));
                }
            }
            assert_eq!(watch(in_pieces(&bytes, &mut random)), expected, "seed {seed}");
        }
    }

    #[test]
    fn what_is_not_http2_holds_no_goaway() {
        assert_eq!(watch([&frame(GOAWAY, 0, 0, &[0; 8])[..]]), []);
        assert_eq!(watch([&frame(SETTINGS, 0, 0, &[])[..], &frame(GOAWAY, 0, 0, &[0; 7]), &[0; 20]]), []);
    }
}
