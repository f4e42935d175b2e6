//! Writes CSV a cell at a time. Most cells are numbers and our own words, and a general writer's search of each for
//! what needs quotes would take a third of the time of a large report.

use std::io::{self, Write};
use std::net::SocketAddr;

use foldhash::HashMap;

use crate::history::Peer;
use crate::model::Micros;
use crate::report::escape;

/// How many addresses keep their text, which is slow to make.
const KNOWN_ADDRESSES: usize = 8192;
const WRITE_AT: usize = 256 * 1024;

/// It keeps its first error for `finish`, because a replay cannot be stopped.
pub struct Table<W: Write> {
    out: W,
    /// Each cell is followed by a comma, and a row's last comma becomes its line end.
    rows: Vec<u8>,
    addresses: HashMap<SocketAddr, String>,
    written: io::Result<()>,
}

/// Any text, ready for `Table::safe`.
pub fn cell(text: &str) -> String {
    let line = escape::cell(text);
    if line.contains([',', '"']) { format!("\"{}\"", line.replace('"', "\"\"")) } else { line }
}

impl<W: Write> Table<W> {
    pub fn new(out: W, headings: &[impl AsRef<str>]) -> Self {
        let mut table = Self { out, rows: Vec::new(), addresses: HashMap::default(), written: Ok(()) };
        for heading in headings {
            table.safe(heading.as_ref());
        }
        table.end_row();
        table
    }

    /// Our own words, or what `cell` gave.
    pub fn safe(&mut self, text: &str) -> &mut Self {
        if !text.is_empty() {
            self.rows.extend_from_slice(text.as_bytes());
        }
        self.rows.push(b',');
        self
    }

    pub fn text(&mut self, text: Option<&str>) -> &mut Self {
        let is_plain = |text: &str| {
            !text.starts_with('-') && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        match text.unwrap_or_default() {
            text if is_plain(text) => self.safe(text),
            text => self.safe(&cell(text)),
        }
    }

    /// One of our own enumerations.
    pub fn word(&mut self, word: Option<impl Into<&'static str>>) -> &mut Self {
        self.safe(word.map_or("", Into::into))
    }

    pub fn flag(&mut self, flag: Option<bool>) -> &mut Self {
        match flag {
            Some(true) => self.rows.extend_from_slice(b"true,"),
            Some(false) => self.rows.extend_from_slice(b"false,"),
            None => self.rows.push(b','),
        }
        self
    }

    pub fn number(&mut self, number: Option<impl Into<u64>>) -> &mut Self {
        let mut digits = itoa::Buffer::new();
        self.safe(number.map_or("", |number| digits.format(number.into())))
    }

    pub fn time(&mut self, time: Option<Micros>) -> &mut Self {
        let Some(time) = time else { return self.safe("") };
        if time < 0 {
            self.rows.push(b'-');
        }
        let (whole, part) = (time.unsigned_abs() / 1000, time.unsigned_abs() % 1000);
        self.rows.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
        let digit = |place: u64| b'0' + (part / place % 10) as u8;
        self.rows.extend_from_slice(&[b'.', digit(100), digit(10), digit(1), b',']);
        self
    }

    /// The cells `dialed`, `backend` and `answered_by`.
    pub fn peer(&mut self, peer: &Peer) -> &mut Self {
        if self.addresses.len() > KNOWN_ADDRESSES {
            self.addresses.clear();
        }
        for address in [peer.dialed, peer.backend] {
            if let Some(address) = address {
                let text = self.addresses.entry(address).or_insert_with(|| address.to_string());
                self.rows.extend_from_slice(text.as_bytes());
            }
            self.rows.push(b',');
        }
        self.text(peer.answered_by.as_deref())
    }

    pub fn end_row(&mut self) {
        self.rows.pop();
        self.rows.push(b'\n');
        if self.rows.len() >= WRITE_AT {
            self.write();
        }
    }

    fn write(&mut self) {
        if self.written.is_ok() {
            self.written = self.out.write_all(&self.rows);
        }
        self.rows.clear();
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write();
        self.written.and_then(|()| self.out.flush())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact_milliseconds_whatever_their_size() {
        let mut out = Vec::new();
        let mut table = Table::new(&mut out, &["a", "b", "c", "d", "e", "f", "g"]);
        table.time(Some(0)).time(Some(-7)).time(Some(1_234_560)).time(None).time(Some(Micros::MIN));
        table.number(Some(0_u64)).number(Some(u64::MAX)).end_row();
        table.finish().unwrap();
        let row = "0.000,-0.007,1234.560,,-9223372036854775.808,0,18446744073709551615";
        assert_eq!(String::from_utf8(out).unwrap(), format!("a,b,c,d,e,f,g\n{row}\n"));
    }

    #[test]
    fn a_csv_reader_finds_any_text_in_its_own_cell() {
        let texts = ["", "a,b", "\"", "say \"a\", twice", "two\r\nlines", "=1,2", "é;-"];
        let mut out = Vec::new();
        let mut table = Table::new(&mut out, &["a", "b"]);
        texts.iter().for_each(|text| table.text(Some(text)).safe("end").end_row());
        table.finish().unwrap();
        let rows: Vec<(String, String)> =
            csv::Reader::from_reader(&out[..]).deserialize().map(Result::unwrap).collect();
        assert_eq!(rows, texts.map(|text| (escape::cell(text), "end".to_owned())));
    }

    #[test]
    fn a_write_that_fails_in_an_early_row_is_reported_at_the_end() {
        let mut room = [0; 100];
        let mut table = Table::new(&mut room[..], &["a"]);
        (0..100_000_u64).for_each(|number| table.number(Some(number)).end_row());
        assert_eq!(table.finish().unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
