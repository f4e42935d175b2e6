//! The CSV files. Their times are milliseconds, to the microsecond, and a cell is empty where nothing is known.

mod requests;
mod streams;
pub mod terminations;

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::net::SocketAddr;

pub use requests::Requests;
pub use streams::Streams;

use super::escape;
use crate::analysis::{Analysis, PodId};
use crate::history::{Peer, TrafficId};
use crate::model::Micros;

/// How many addresses keep their text, which is slow to make.
const KNOWN_ADDRESSES: usize = 8192;

/// Builds rows a cell at a time, with no allocation for most. It keeps its first error for `finish`, because a
/// replay cannot be stopped.
struct Table<W: Write> {
    out: csv::Writer<W>,
    row: csv::ByteRecord,
    scratch: Vec<u8>,
    addresses: HashMap<SocketAddr, String>,
    written: csv::Result<()>,
}

impl<W: Write> Table<W> {
    fn new(out: W, headings: &[impl AsRef<[u8]>]) -> Self {
        let mut out = csv::WriterBuilder::new().buffer_capacity(256 * 1024).from_writer(out);
        let written = out.write_record(headings);
        Self { out, row: csv::ByteRecord::new(), scratch: Vec::new(), addresses: HashMap::new(), written }
    }

    /// Our own words, or text that is escaped already.
    fn safe(&mut self, text: &str) -> &mut Self {
        self.row.push_field(text.as_bytes());
        self
    }

    fn text(&mut self, text: Option<&str>) -> &mut Self {
        let is_plain = |text: &str| {
            !text.starts_with('-') && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        match text.unwrap_or_default() {
            text if is_plain(text) => self.safe(text),
            text => self.safe(&escape::cell(text)),
        }
    }

    /// One of our own enumerations.
    fn word(&mut self, word: Option<impl Display>) -> &mut Self {
        self.scratch.clear();
        if let Some(word) = word {
            write!(self.scratch, "{word}").expect("a vector takes any write");
        }
        self.row.push_field(&self.scratch);
        self
    }

    fn flag(&mut self, flag: Option<bool>) -> &mut Self {
        self.safe(flag.map_or("", |flag| if flag { "true" } else { "false" }))
    }

    fn number(&mut self, number: Option<impl Into<u64>>) -> &mut Self {
        match number {
            Some(number) => self.decimal(false, number.into(), 0),
            None => self.safe(""),
        }
    }

    fn time(&mut self, time: Option<Micros>) -> &mut Self {
        match time {
            Some(time) => self.decimal(time < 0, time.unsigned_abs(), 3),
            None => self.safe(""),
        }
    }

    /// Several times faster than formatting a float, which would take most of the time of a large report.
    fn decimal(&mut self, is_negative: bool, mut digits: u64, decimals: usize) -> &mut Self {
        let mut text = [b'-'; 24];
        let mut start = text.len();
        for place in 0.. {
            if place == decimals && decimals > 0 {
                start -= 1;
                text[start] = b'.';
            }
            start -= 1;
            text[start] = b'0' + (digits % 10) as u8;
            digits /= 10;
            if digits == 0 && place >= decimals {
                break;
            }
        }
        self.row.push_field(&text[start - usize::from(is_negative)..]);
        self
    }

    /// The cells `dialed`, `backend` and `answered_by`.
    fn peer(&mut self, peer: &Peer) -> &mut Self {
        if self.addresses.len() > KNOWN_ADDRESSES {
            self.addresses.clear();
        }
        for address in [peer.dialed, peer.backend] {
            let text = address.map(|address| self.addresses.entry(address).or_insert_with(|| address.to_string()));
            self.row.push_field(text.map_or(&[], |text| text.as_bytes()));
        }
        self.text(peer.answered_by.as_deref())
    }

    fn end_row(&mut self) {
        if self.written.is_ok() {
            self.written = self.out.write_byte_record(&self.row);
        }
        self.row.clear();
    }

    fn finish(mut self) -> io::Result<()> {
        self.written.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
        self.out.flush()
    }
}

/// Names as cells, escaped once for all the rows.
struct Names {
    traffic: Vec<String>,
    pods: Vec<[String; 2]>,
}

impl Names {
    fn of(analysis: &Analysis) -> Self {
        Self {
            traffic: analysis.run.traffic.iter().map(|traffic| escape::cell(&traffic.name)).collect(),
            pods: analysis.pods.iter().map(|pod| [escape::cell(&pod.name), escape::cell(&pod.uid)]).collect(),
        }
    }

    fn traffic(&self, traffic: TrafficId) -> &str {
        self.traffic.get(usize::from(traffic)).map_or("", String::as_str)
    }

    fn pod(&self, pod: Option<PodId>) -> &str {
        pod.map_or("", |pod| &self.pods[pod][0])
    }

    fn uid(&self, pod: Option<PodId>) -> &str {
        pod.map_or("", |pod| &self.pods[pod][1])
    }
}

/// People and gates count steps from 1.
fn step_number(step: Option<usize>) -> Option<u64> {
    step.map(|step| step as u64 + 1)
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
    fn a_write_that_fails_in_an_early_row_is_reported_at_the_end() {
        let mut room = [0; 100];
        let mut table = Table::new(&mut room[..], &["a"]);
        (0..100_000_u64).for_each(|number| table.number(Some(number)).end_row());
        assert_eq!(table.finish().unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
