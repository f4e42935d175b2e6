//! The few conntrack messages that are needed, as linux/netfilter/nfnetlink_conntrack.h lays them out.

use std::net::{IpAddr, SocketAddr};

const HEADER: usize = 16;
/// The address family, a version and a resource id, which precede a message's attributes.
const FAMILY_HEADER: usize = 4;
const MESSAGE_ERROR: u16 = 2;
const MESSAGE_ENTRY: u16 = 0x100;
const MESSAGE_GET: u16 = 0x101;
const FLAG_REQUEST: u16 = 1;
const NESTED: u16 = 0x8000;
const KIND_MASK: u16 = 0x3fff;

const ORIGINAL: u16 = 1;
const REPLY: u16 = 2;
const PROTOCOL_INFO: u16 = 4;
const TIMEOUT: u16 = 7;
const INFO_TCP: u16 = 1;
const TCP_STATE: u16 = 1;
const TIME_WAIT: u8 = 7;
const ADDRESSES: u16 = 1;
const PORTS: u16 = 2;
/// Each destination's number is its source's plus one.
const SOURCE_V4: u16 = 1;
const SOURCE_V6: u16 = 3;
const SOURCE_PORT: u16 = 2;
const PROTOCOL: u16 = 1;
const TCP: u8 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub source: SocketAddr,
    pub destination: SocketAddr,
    /// Where replies come from.
    pub backend: SocketAddr,
    /// Where they go: not `source`, if the node masquerades the connection.
    pub seen_as: SocketAddr,
    pub in_time_wait: bool,
    pub seconds_left: u32,
}

impl Entry {
    pub fn is_masqueraded(&self) -> bool {
        self.seen_as != self.source
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Message {
    Entry(Entry),
    Error(i32),
}

/// Asks for the entry of one TCP connection.
pub fn question(sequence: u32, source: SocketAddr, destination: SocketAddr) -> Vec<u8> {
    let family = if source.is_ipv4() { 2 } else { 10 };
    message(MESSAGE_GET, sequence, family, |out| put_tuple(out, ORIGINAL, source, destination))
}

fn message(kind: u16, sequence: u32, family: u8, attributes: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    out.extend([0; 4]);
    out.extend(kind.to_ne_bytes());
    out.extend(FLAG_REQUEST.to_ne_bytes());
    out.extend(sequence.to_ne_bytes());
    out.extend([0, 0, 0, 0, family, 0, 0, 0]);
    attributes(&mut out);
    let length = out.len() as u32;
    out[..4].copy_from_slice(&length.to_ne_bytes());
    out
}

fn put_tuple(out: &mut Vec<u8>, direction: u16, source: SocketAddr, destination: SocketAddr) {
    put(out, direction | NESTED, |out| {
        put(out, ADDRESSES | NESTED, |out| {
            for (offset, address) in [(0, source), (1, destination)] {
                match address.ip() {
                    IpAddr::V4(ip) => put(out, SOURCE_V4 + offset, |out| out.extend(ip.octets())),
                    IpAddr::V6(ip) => put(out, SOURCE_V6 + offset, |out| out.extend(ip.octets())),
                }
            }
        });
        put(out, PORTS | NESTED, |out| {
            put(out, PROTOCOL, |out| out.push(TCP));
            put(out, SOURCE_PORT, |out| out.extend(source.port().to_be_bytes()));
            put(out, SOURCE_PORT + 1, |out| out.extend(destination.port().to_be_bytes()));
        });
    });
}

fn put(out: &mut Vec<u8>, kind: u16, value: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([0; 2]);
    out.extend(kind.to_ne_bytes());
    value(out);
    let length = (out.len() - start) as u16;
    out[start..start + 2].copy_from_slice(&length.to_ne_bytes());
    out.resize(out.len().next_multiple_of(4), 0);
}

/// The TCP entries and the errors in a datagram, each with its sequence number.
pub fn messages(mut datagram: &[u8]) -> impl Iterator<Item = (u32, Message)> {
    let next = move || {
        let length = u32::from_ne_bytes(*datagram.first_chunk()?) as usize;
        let (header, body) = datagram.get(..length)?.split_first_chunk::<HEADER>()?;
        datagram = datagram.get(length.next_multiple_of(4)..).unwrap_or_default();
        let sequence = u32::from_ne_bytes([header[8], header[9], header[10], header[11]]);
        let message = match u16::from_ne_bytes([header[4], header[5]]) {
            MESSAGE_ERROR => body.first_chunk().map(|code| Message::Error(i32::from_ne_bytes(*code).wrapping_neg())),
            MESSAGE_ENTRY => body.get(FAMILY_HEADER..).and_then(entry).map(Message::Entry),
            _ => None,
        };
        Some(message.map(|message| (sequence, message)))
    };
    std::iter::from_fn(next).flatten()
}

fn entry(attributes: &[u8]) -> Option<Entry> {
    let (original, reply) = (find(attributes, ORIGINAL)?, find(attributes, REPLY)?);
    if find(find(original, PORTS)?, PROTOCOL)? != [TCP] {
        return None;
    }
    let state = [PROTOCOL_INFO, INFO_TCP, TCP_STATE].into_iter().try_fold(attributes, find);
    Some(Entry {
        source: address(original, 0)?,
        destination: address(original, 1)?,
        backend: address(reply, 0)?,
        seen_as: address(reply, 1)?,
        in_time_wait: state == Some(&[TIME_WAIT]),
        seconds_left: find(attributes, TIMEOUT).and_then(<[u8]>::first_chunk).map_or(0, |it| u32::from_be_bytes(*it)),
    })
}

fn address(tuple: &[u8], offset: u16) -> Option<SocketAddr> {
    let addresses = find(tuple, ADDRESSES)?;
    let ip = match find(addresses, SOURCE_V4 + offset) {
        Some(octets) => IpAddr::from(*octets.first_chunk::<4>()?),
        None => IpAddr::from(*find(addresses, SOURCE_V6 + offset)?.first_chunk::<16>()?),
    };
    let port = find(find(tuple, PORTS)?, SOURCE_PORT + offset)?;
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port.first_chunk()?)))
}

fn find(mut attributes: &[u8], kind: u16) -> Option<&[u8]> {
    loop {
        let [a, b, c, d] = *attributes.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([a, b]));
        let value = attributes.get(4..length)?;
        if u16::from_ne_bytes([c, d]) & KIND_MASK == kind {
            return Some(value);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn announcement(entry: Entry) -> Vec<u8> {
        message(MESSAGE_ENTRY, 9, 2, |out| {
            put_tuple(out, ORIGINAL, entry.source, entry.destination);
            put_tuple(out, REPLY, entry.backend, entry.seen_as);
            put(out, TIMEOUT, |out| out.extend(entry.seconds_left.to_be_bytes()));
            let state = if entry.in_time_wait { TIME_WAIT } else { 1 };
            put(out, PROTOCOL_INFO | NESTED, |out| {
                put(out, INFO_TCP | NESTED, |out| put(out, TCP_STATE, |out| out.push(state)));
            });
        })
    }

    fn entries() -> [Entry; 2] {
        let entry = |[source, destination, backend, seen_as]: [&str; 4], in_time_wait| Entry {
            source: source.parse().unwrap(),
            destination: destination.parse().unwrap(),
            backend: backend.parse().unwrap(),
            seen_as: seen_as.parse().unwrap(),
            in_time_wait,
            seconds_left: 119,
        };
        [
            entry(["172.18.0.2:40000", "10.96.0.7:80", "10.244.1.5:8080", "172.18.0.2:7311"], false),
            entry(["[fc00::2]:40001", "[fd00::7]:80", "[fd01::5]:8080", "[fc00::2]:40001"], true),
        ]
    }

    #[test]
    fn the_backend_is_where_replies_come_from() {
        let datagram = entries().map(announcement).concat();
        assert_eq!(messages(&datagram).collect::<Vec<_>>(), entries().map(|entry| (9, Message::Entry(entry))));
    }

    #[test]
    fn a_datagram_cut_anywhere_names_no_backend() {
        let datagram = announcement(entries()[0]);
        for length in 0..datagram.len() {
            assert_eq!(messages(&datagram[..length]).count(), 0);
        }
    }

    #[test]
    fn damage_to_one_message_never_invents_another() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let mut datagram = announcement(entries()[random.usize(..2)]);
            for _ in 0..3 {
                let at = random.usize(..datagram.len());
                datagram[at] = random.u8(..);
            }
            assert!(messages(&datagram).count() <= 1);
        }
    }
}
