//! The cells of a CSV file. A table can have millions of rows, so an ordinary cell allocates nothing.

use std::io::{self, Write};
use std::net::SocketAddr;

use csv::{ByteRecord, Writer};
use foldhash::HashMap;

use crate::history::Peer;
use crate::model::Micros;
use crate::report::escape;

/// How many addresses keep their text, which is slow to make.
const KNOWN_ADDRESSES: usize = 8192;

pub struct Table<W: Write> {
    out: Writer<W>,
    row: ByteRecord,
    /// The first error waits for `finish`, because a replay cannot be stopped.
    written: csv::Result<()>,
    addresses: HashMap<SocketAddr, String>,
}

impl Table<Vec<u8>> {
    /// The rows since it was last asked.
    pub fn take(&mut self) -> io::Result<Vec<u8>> {
        self.flush()?;
        let next = Writer::from_writer(Vec::with_capacity(self.out.get_ref().len()));
        std::mem::replace(&mut self.out, next).into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

impl<W: Write> Table<W> {
    pub fn new(out: W) -> Self {
        Self { out: Writer::from_writer(out), row: ByteRecord::new(), written: Ok(()), addresses: HashMap::default() }
    }

    pub fn with_headings(out: W, headings: &[impl AsRef<[u8]>]) -> Self {
        let mut table = Self::new(out);
        table.written = table.out.write_record(headings);
        table
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        std::mem::replace(&mut self.written, Ok(())).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            uneven => io::Error::other(format!("{uneven:?}")),
        })?;
        self.out.flush()
    }

    /// Our own words, or what `escape::cell` gave.
    pub fn safe(&mut self, text: &str) -> &mut Self {
        self.row.push_field(text.as_bytes());
        self
    }

    pub fn text(&mut self, text: Option<&str>) -> &mut Self {
        let text = text.unwrap_or_default();
        let is_plain = text.bytes().next().is_none_or(|first| first.is_ascii_alphanumeric())
            && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b';');
        if is_plain { self.safe(text) } else { self.safe(&escape::cell(text)) }
    }

    /// One of our own enumerations.
    pub fn word(&mut self, word: Option<impl Into<&'static str>>) -> &mut Self {
        self.safe(word.map_or("", Into::into))
    }

    pub fn flag(&mut self, flag: Option<bool>) -> &mut Self {
        self.word(flag.map(|flag| if flag { "true" } else { "false" }))
    }

    pub fn number(&mut self, number: Option<impl Into<u64>>) -> &mut Self {
        let mut digits = itoa::Buffer::new();
        self.safe(number.map_or("", |number| digits.format(number.into())))
    }

    pub fn time(&mut self, time: Option<Micros>) -> &mut Self {
        let Some(time) = time else { return self.safe("") };
        // Filled from its end: three decimals, the point, at least one digit, and the sign.
        let mut cell = [b'-'; 24];
        let (mut start, mut rest) = (cell.len(), time.unsigned_abs());
        while rest > 0 || start > cell.len() - 5 {
            start -= 1;
            (cell[start], rest) =
                if start == cell.len() - 4 { (b'.', rest) } else { (b'0' + (rest % 10) as u8, rest / 10) };
        }
        self.row.push_field(&cell[start - usize::from(time < 0)..]);
        self
    }

    /// The cells `dialed`, `backend` and `answered_by`.
    pub fn peer(&mut self, peer: &Peer) -> &mut Self {
        if self.addresses.len() > KNOWN_ADDRESSES {
            self.addresses.clear();
        }
        for address in [peer.dialed, peer.backend] {
            let text = address.map(|address| self.addresses.entry(address).or_insert_with(|| address.to_string()));
            self.row.push_field(text.map_or(&[], |text| text.as_bytes()));
        }
        self.text(peer.answered_by.as_deref())
    }

    pub fn end_row(&mut self) {
        if self.written.is_ok() {
            self.written = self.out.write_byte_record(&self.row);
        }
        self.row.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact_milliseconds_whatever_their_size() {
        let mut table = Table::with_headings(Vec::new(), &["a", "b", "c", "d", "e", "f", "g"]);
        table.time(Some(0)).time(Some(-7)).time(Some(1_234_560)).time(None).time(Some(Micros::MIN));
        table.number(Some(0_u64)).number(Some(u64::MAX)).end_row();
        let row = "0.000,-0.007,1234.560,,-9223372036854775.808,0,18446744073709551615";
        assert_eq!(String::from_utf8(table.take().unwrap()).unwrap(), format!("a,b,c,d,e,f,g\n{row}\n"));
    }

    #[test]
    fn a_csv_reader_finds_any_text_in_its_own_cell() {
        let texts = ["", "a,b", "\"", "say \"a\", twice", "two\r\nlines", "=1,2", "é;-"];
        let mut table = Table::with_headings(Vec::new(), &["a", "b"]);
        texts.iter().for_each(|text| table.text(Some(text)).safe("end").end_row());
        let out = table.take().unwrap();
        let rows: Vec<(String, String)> =
            csv::Reader::from_reader(&out[..]).deserialize().map(Result::unwrap).collect();
        assert_eq!(rows, Vec::from_iter(texts.iter().map(|text| (escape::cell(text), "end".to_owned()))));
    }

    #[test]
    fn a_write_that_fails_in_an_early_row_is_reported_at_the_end() {
        let mut room = [0; 100];
        let mut table = Table::with_headings(&mut room[..], &["a"]);
        (0..300_000_u64).for_each(|number| table.number(Some(number)).end_row());
        assert_eq!(table.finish().unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
