//! Picks the lines of a log that are news, so that an access log does not bury the one error in it.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::model::Micros;

const MOST_ALIKE: u8 = 3;
const MOST_LINES: usize = 200;
const MOST_SHAPES: usize = 50_000;

/// Its lines are not yet redacted.
#[derive(Debug, Default)]
pub struct Sieve {
    shapes: HashMap<u64, u8>,
    pub lines: VecDeque<(Micros, String)>,
}

impl Sieve {
    pub fn take(&mut self, at: Micros, line: &str) {
        if self.shapes.len() >= MOST_SHAPES {
            self.shapes.clear();
        }
        let seen = self.shapes.entry(shape(line)).or_default();
        if *seen < MOST_ALIKE && !line.trim().is_empty() {
            *seen += 1;
            self.lines.push_back((at, line.trim_end().to_owned()));
            self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES));
        }
    }
}

/// Lines are alike if they differ only in times, counts and ids.
fn shape(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    let words = line.split(|c: char| !c.is_alphanumeric());
    let is_figure =
        |word: &&str| word.contains(|c: char| c.is_ascii_digit()) || word.chars().all(|c| c.is_ascii_hexdigit());
    words.filter(|word| !is_figure(word)).for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_stands_out_of_an_access_log() {
        let mut sieve = Sieve::default();
        for at in 0..1000 {
            sieve.take(at, &format!("12:00:{at} GET /orders/{at} id={:04x} 200\n", at * 61));
            sieve.take(at, if at == 500 { "Error: the pool is closed\n" } else { "\n" });
        }
        assert_eq!(sieve.lines.len(), 4);
        assert_eq!(sieve.lines[3], (500, "Error: the pool is closed".into()));
    }
}
