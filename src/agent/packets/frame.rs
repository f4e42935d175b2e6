//! The little that is read from a packet.

use std::net::{IpAddr, SocketAddr};

use crate::history::{Content, MARK_PREFIX, Packet};
use crate::model::Micros;

const TCP: u8 = 6;
const SYN: u8 = 0x02;
const ACK: u8 = 0x10;

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

/// `bytes` begin with the IP header. A segment of HTTP/2 can hold several marks.
pub fn read(bytes: &[u8], at: Micros) -> Option<Vec<Packet>> {
    let (from, to, segment): (IpAddr, IpAddr, _) = match bytes.first()? >> 4 {
        4 if *bytes.get(9)? == TCP => {
            (field::<4>(bytes, 12)?.into(), field::<4>(bytes, 16)?.into(), bytes.get(usize::from(bytes[0] & 15) * 4..)?)
        }
        6 if *bytes.get(6)? == TCP => (field::<16>(bytes, 8)?.into(), field::<16>(bytes, 24)?.into(), bytes.get(40..)?),
        _ => return None,
    };
    let from = SocketAddr::new(from, u16::from_be_bytes(field(segment, 0)?));
    let to = SocketAddr::new(to, u16::from_be_bytes(field(segment, 2)?));
    let [offset, flags] = field(segment, 12)?;
    let contents = match segment.get(usize::from(offset >> 4) * 4..)? {
        _ if flags & (SYN | ACK) == SYN => vec![Content::Syn(u32::from_be_bytes(field(segment, 4)?))],
        // The start of a record of TLS's handshake, or of its data.
        [0x16, 3, 1..=3, _, _, 1, ..] | [0x17, 3, 3, ..] => vec![Content::Tls],
        payload => marks(payload).map(Content::Mark).collect(),
    };
    Some(contents.into_iter().map(|holds| Packet { at, from, to, holds }).collect())
}

fn marks(payload: &[u8]) -> impl Iterator<Item = u64> {
    payload.windows(MARK_PREFIX.len() + 16).filter_map(|window| {
        u64::from_str_radix(str::from_utf8(window.strip_prefix(MARK_PREFIX.as_bytes())?).ok()?, 16).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn segment(flags: u8, payload: &[u8]) -> Vec<u8> {
        [&[0x9c, 0x40, 0x1f, 0x90, 0, 0, 0, 7, 0, 0, 0, 0, 0x50, flags, 0, 0, 0, 0, 0, 0], payload].concat()
    }

    fn ipv4(flags: u8, payload: &[u8]) -> Vec<u8> {
        [&[0x45, 0, 0, 0, 0, 0, 0, 0, 64, TCP, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2], &segment(flags, payload)[..]].concat()
    }

    fn contents(bytes: &[u8]) -> Vec<Content> {
        read(bytes, 0).into_iter().flatten().map(|packet| packet.holds).collect()
    }

    #[test]
    fn a_packet_gives_its_addresses_and_its_marks_in_either_version_of_ip() {
        let payload =
            format!("GET / HTTP/1.1\r\nX-Id: {MARK_PREFIX}00000000000000ff\r\n\x1a{MARK_PREFIX}0000000000000001");
        let packets = read(&ipv4(ACK, payload.as_bytes()), 5).unwrap();
        let (from, to) = ("10.0.0.1:40000".parse().unwrap(), "10.0.0.2:8080".parse().unwrap());
        assert_eq!(packets, [255, 1].map(|mark| Packet { at: 5, from, to, holds: Content::Mark(mark) }));

        let mut ipv6 = [0; 40];
        (ipv6[0], ipv6[6], ipv6[39]) = (0x60, TCP, 1);
        let packets = read(&[&ipv6[..], &segment(SYN, b"")].concat(), 0).unwrap();
        assert_eq!((packets[0].to, packets[0].holds), ("[::1]:8080".parse().unwrap(), Content::Syn(7)));
    }

    #[test]
    fn only_a_first_syn_a_mark_and_tls_are_told() {
        assert_eq!(contents(&ipv4(SYN | ACK, b"")), []);
        assert_eq!(contents(&ipv4(ACK, b"password=~~~~~~~~~~not-a-mark-at-all")), []);
        assert_eq!(contents(&ipv4(ACK, &[0x16, 3, 1, 2, 0, 1])), [Content::Tls]);
    }

    #[test]
    fn a_packet_that_is_cut_anywhere_gives_nothing() {
        let whole = ipv4(ACK, format!("{MARK_PREFIX}00000000000000ff").as_bytes());
        assert!((0..whole.len()).all(|length| contents(&whole[..length]).is_empty()));
    }
}
