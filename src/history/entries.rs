//! Traffic records as bytes: a kind, and then postcard.

use foldhash::{HashMap, HashMapExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::deltas::{Deltas, Way};
use super::{Connection, Echo, Peer, Record, Request, Stream};

/// When the peers defined so far take more bytes than this, both sides forget them all.
const PEER_BYTES: usize = 256 * 1024;

/// A variant's position is its kind byte. A traffic record's own `peer` is left empty: the number names one
/// that an earlier `Peer` entry defined.
#[derive(Serialize)]
enum Entry<'a> {
    Peer(&'a [u8]),
    Request(usize, Request),
    Connection(usize, Connection),
    Stream(usize, Stream),
    Echo(usize, Echo),
}

pub fn put(value: &impl Serialize, out: &mut Vec<u8>) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("a record has no part of unknown length");
}

pub struct Packer {
    deltas: Deltas,
    peers: HashMap<Peer, usize>,
    peer_bytes: usize,
}

impl Packer {
    pub fn new() -> Self {
        Self { deltas: Deltas::new(Way::Pack), peers: HashMap::new(), peer_bytes: 0 }
    }

    /// Leaves an event to the caller.
    pub fn pack(&mut self, record: &Record, out: &mut Vec<u8>) {
        let entry = match record {
            Record::Event(_) => return,
            Record::Request(request) => {
                let mut packed = Request { peer: Peer::default(), detail: request.detail.clone(), ..*request };
                self.deltas.request(&mut packed);
                Entry::Request(self.number(&request.peer, out), packed)
            }
            Record::Connection(connection) => {
                let goaways = connection.goaways.clone();
                let mut packed = Connection { peer: Peer::default(), goaways, ..*connection };
                self.deltas.connection(&mut packed);
                Entry::Connection(self.number(&connection.peer, out), packed)
            }
            Record::Stream(stream) => {
                let mut packed = Stream { peer: Peer::default(), detail: stream.detail.clone(), ..*stream };
                self.deltas.stream(&mut packed);
                Entry::Stream(self.number(&stream.peer, out), packed)
            }
            Record::Echo(echo) => {
                let mut packed = Echo { peer: Peer::default(), ..*echo };
                self.deltas.echo(&mut packed);
                Entry::Echo(self.number(&echo.peer, out), packed)
            }
        };
        put(&entry, out);
    }

    /// Defines the peer first, if it is new.
    fn number(&mut self, peer: &Peer, out: &mut Vec<u8>) -> usize {
        if let Some(&number) = self.peers.get(peer) {
            return number;
        }
        if self.peer_bytes > PEER_BYTES {
            self.peers.clear();
            self.peer_bytes = 0;
        }
        let mut bytes = Vec::new();
        put(peer, &mut bytes);
        put(&Entry::Peer(&bytes), out);
        self.peer_bytes += bytes.len();
        let number = self.peers.len();
        self.peers.insert(peer.clone(), number);
        number
    }
}

pub struct Unpacker {
    deltas: Deltas,
    peers: Vec<Peer>,
    peer_bytes: usize,
    /// The last request, and the number of its peer.
    request: (Record, Option<usize>),
}

impl Unpacker {
    pub fn new() -> Self {
        let request = (Record::Request(Request::unsent(0, 0)), None);
        Self { deltas: Deltas::new(Way::Unpack), peers: Vec::new(), peer_bytes: 0, request }
    }

    /// Stops, with `None`, at the first entry that makes no sense.
    pub fn unpack(&mut self, mut bytes: &[u8], each: &mut impl FnMut(&Record)) -> Option<()> {
        while let Some((&kind, rest)) = bytes.split_first() {
            bytes = match kind {
                0 => postcard::take_from_bytes(rest).ok().and_then(|(peer, rest)| self.define(peer).map(|()| rest)),
                1 => self.read_request(rest, each),
                2 => self.read(rest, each, Deltas::connection, Record::Connection),
                3 => self.read(rest, each, Deltas::stream, Record::Stream),
                4 => self.read(rest, each, Deltas::echo, Record::Echo),
                _ => None,
            }?;
        }
        Some(())
    }

    /// As `read`. Nearly all records are requests, so each is read over the last, which takes half the time.
    fn read_request<'b>(&mut self, bytes: &'b [u8], each: &mut impl FnMut(&Record)) -> Option<&'b [u8]> {
        let (Record::Request(request), last_peer) = &mut self.request else { return None };
        let Request {
            traffic,
            scheduled,
            sent,
            first_byte,
            finished,
            outcome,
            status,
            maybe_processed,
            resent,
            connection,
            peer,
            detail,
        } = request;
        let (mut number, mut no_peer) = (0, [None::<()>; 3]);
        let mut reader = postcard::Deserializer::from_bytes(bytes);
        macro_rules! fill {
            ($($field:expr),*) => { $(*$field = Deserialize::deserialize(&mut reader).ok()?;)* };
        }
        fill!(&mut number, traffic, scheduled, sent, first_byte, finished, outcome, status, maybe_processed, resent);
        fill!(connection, &mut no_peer, detail);
        if last_peer.replace(number) != Some(number) {
            let Peer { dialed, backend, answered_by } = self.peers.get(number)?;
            (peer.dialed, peer.backend) = (*dialed, *backend);
            peer.answered_by.clone_from(answered_by);
        }
        self.deltas.request(request);
        each(&self.request.0);
        reader.finalize().ok()
    }

    /// Gives the bytes that follow the entry.
    fn read<'b, T: DeserializeOwned>(
        &mut self,
        bytes: &'b [u8],
        each: &mut impl FnMut(&Record),
        restore: impl Fn(&mut Deltas, &mut T),
        wrap: impl Fn(T) -> Record,
    ) -> Option<&'b [u8]> {
        let mut reader = postcard::Deserializer::from_bytes(bytes);
        let peer = self.peers.get_mut(usize::deserialize(&mut reader).ok()?)?;
        let mut fields = T::deserialize(&mut reader).ok()?;
        restore(&mut self.deltas, &mut fields);
        let mut record = wrap(fields);
        // The peer is lent, since a copy would allocate.
        std::mem::swap(record.peer_mut()?, peer);
        each(&record);
        std::mem::swap(record.peer_mut()?, peer);
        reader.finalize().ok()
    }

    fn define(&mut self, peer: &[u8]) -> Option<()> {
        if self.peer_bytes > PEER_BYTES {
            self.peers.clear();
            (self.peer_bytes, self.request.1) = (0, None);
        }
        self.peer_bytes += peer.len();
        self.peers.push(postcard::from_bytes(peer).ok()?);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::{ConnectionEnd, decode_batch, encode_batch};

    #[test]
    fn a_request_has_its_own_peer_when_that_takes_the_number_of_a_forgotten_one() {
        let peer = |name: String| Peer { answered_by: Some(name), ..Peer::default() };
        let request = |name: &str| Record::Request(Request { peer: peer(name.into()), ..Request::unsent(0, 0) });
        let (peer, end, goaways) = (peer("x".repeat(PEER_BYTES)), ConnectionEnd::Client, Vec::new());
        let large = Connection { traffic: 0, id: 0, opened: 0, ended: 0, end, requests: 0, peer, goaways };
        let records = [request("first"), Record::Connection(large), request("second")];
        assert_eq!(decode_batch(&encode_batch(&records)).unwrap()[2], records[2]);
    }
}
