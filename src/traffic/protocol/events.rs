//! Reads a stream of server-sent events, keeping nothing of them but their ids.

use crate::traffic::failure::Failure;

const LONGEST_LINE: usize = 16 << 20;
/// How much of a line is kept. An id has to fit.
const KEPT: usize = 1024;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// What a slot carries from one stream to the next.
#[derive(Debug, Default)]
pub struct Memory {
    pub last_id: Option<Vec<u8>>,
    last_number: Option<u64>,
    /// Ids that jump within one stream, as times do, cannot show a loss between two.
    jumps: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub events: u64,
    pub ids_lost: u64,
    pub ids_repeated: u64,
}

pub struct EventReader<'m> {
    memory: &'m mut Memory,
    /// The number of the last event before this stream.
    resumed_after: Option<u64>,
    has_numbered: bool,
    line: Vec<u8>,
    line_length: usize,
    is_first_line: bool,
    after_return: bool,
    id: Option<Vec<u8>>,
    has_data: bool,
}

impl<'m> EventReader<'m> {
    pub fn new(memory: &'m mut Memory) -> Self {
        Self {
            resumed_after: memory.last_number,
            memory,
            has_numbered: false,
            line: Vec::new(),
            line_length: 0,
            is_first_line: true,
            after_return: false,
            id: None,
            has_data: false,
        }
    }

    /// Tallies the events that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Tally, Failure> {
        let mut tally = Tally::default();
        for part in bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            if std::mem::replace(&mut self.after_return, part.ends_with(b"\r")) && part == b"\n" {
                continue;
            }
            let ends_line = matches!(part.last(), Some(b'\r' | b'\n'));
            let text = &part[..part.len() - usize::from(ends_line)];
            self.line_length += text.len();
            if self.line_length > LONGEST_LINE {
                return Err(Failure::protocol("a line of the event stream is longer than 16 MiB"));
            }
            self.line.extend(&text[..text.len().min(KEPT - self.line.len())]);
            if ends_line {
                self.end_line(&mut tally);
            }
        }
        Ok(tally)
    }

    pub fn is_in_mid_event(&self) -> bool {
        self.line_length > 0 || self.has_data || self.id.is_some()
    }

    fn end_line(&mut self, tally: &mut Tally) {
        let mut line = &self.line[..];
        if std::mem::take(&mut self.is_first_line) {
            line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        }
        let mut halves = line.splitn(2, |byte| *byte == b':');
        let (field, value) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
        match field {
            _ if line.is_empty() => self.end_event(tally),
            b"data" => self.has_data = true,
            b"id" if self.line_length <= KEPT && !value.contains(&0) => {
                self.id = Some(value.strip_prefix(b" ").unwrap_or(value).to_vec());
            }
            _ => {}
        }
        self.line.clear();
        self.line_length = 0;
    }

    fn end_event(&mut self, tally: &mut Tally) {
        tally.events += u64::from(std::mem::take(&mut self.has_data));
        let Some(id) = self.id.take() else { return };
        if let Some(number) = str::from_utf8(&id).ok().and_then(|id| id.parse::<u64>().ok()) {
            let skipped = self.memory.last_number.map_or(0, |last| number.saturating_sub(last).saturating_sub(1));
            if std::mem::replace(&mut self.has_numbered, true) {
                self.memory.jumps |= skipped > 0;
            } else if !self.memory.jumps {
                tally.ids_lost += skipped;
            }
            tally.ids_repeated += u64::from(self.resumed_after.is_some_and(|last| number <= last));
            self.memory.last_number = Some(number);
        }
        self.memory.last_id = Some(id).filter(|id| !id.is_empty());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::tests::in_pieces;

    #[test]
    fn events_and_their_last_id_are_found_with_any_line_ending_wherever_the_reads_end() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let newline = ["\n", "\r", "\r\n"][random.usize(..3)];
            let mut text = String::from(["", "\u{feff}"][random.usize(..2)]);
            let (mut events, mut last_id) = (0, None);
            for number in 0..random.usize(..8) {
                let id = format!("id:{}n{number}", ["", " "][random.usize(..2)]);
                let long = format!("data: {}", "x".repeat(2 * KEPT));
                let mut lines = vec![id.as_str(), &long, "data", ": id: 7", "event: data", "database: 1"];
                lines.retain(|_| random.bool());
                random.shuffle(&mut lines);
                events += u64::from(lines.contains(&"data") || lines.contains(&long.as_str()));
                last_id = lines.contains(&id.as_str()).then(|| format!("n{number}").into_bytes()).or(last_id);
                text.extend(lines.into_iter().chain([""]).flat_map(|line| [line, newline]));
            }
            text.push_str("id: unfinished");
            let mut memory = Memory::default();
            let mut reader = EventReader::new(&mut memory);
            let found: u64 =
                in_pieces(text.as_bytes(), &mut random).iter().map(|p| reader.feed(p).unwrap().events).sum();
            assert!(reader.is_in_mid_event());
            assert_eq!((found, memory.last_id), (events, last_id), "seed {seed}");
        }
    }

    #[test]
    fn ids_that_jump_within_a_stream_show_no_loss_between_streams() {
        let mut memory = Memory::default();
        EventReader::new(&mut memory).feed(b"id: 1000\n\nid: 2000\n\n").unwrap();
        assert_eq!(EventReader::new(&mut memory).feed(b"id: 9000\n\n"), Ok(Tally::default()));
    }
}
