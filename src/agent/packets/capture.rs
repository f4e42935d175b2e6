//! An observer: a packet socket on every interface of its node, which the kernel filters by port.

use std::io::{self, Read};
use std::time::Duration;

use foldhash::{HashSet, HashSetExt};
use socket2::{Domain, Protocol, SockFilter, Socket, Type};
use tokio::sync::mpsc::{self, error::TryRecvError};

use super::frame;
use crate::history::{Content, Happening, Proxied, Record};
use crate::model::{Clock, Micros, micros};
use crate::traffic::{Command, Handle};

const EVERY_PROTOCOL: u16 = 3;
/// Enough for the headers of a request.
const SNAP: usize = 32 << 10;
const BATCH: Duration = Duration::from_millis(50);
/// A jump in a filter is one byte.
const MOST_PORTS: usize = 200;

pub fn spawn(ports: Vec<u16>, clock: Clock) -> io::Result<Handle> {
    let socket = Socket::new(Domain::PACKET, Type::DGRAM, Some(Protocol::from(i32::from(EVERY_PROTOCOL.to_be()))))?;
    socket.attach_filter(&filter(&ports[..ports.len().min(MOST_PORTS)]))?;
    socket.set_recv_buffer_size(8 << 20)?;
    socket.set_read_timeout(Some(BATCH / 2))?;
    let (commands, mut command_queue) = mpsc::unbounded_channel();
    let (record_queue, records) = mpsc::unbounded_channel();
    std::thread::Builder::new().name("packets".to_owned()).spawn(move || {
        let mut buffer = vec![0; SNAP];
        while !matches!(command_queue.try_recv(), Ok(Command::Abort) | Err(TryRecvError::Disconnected)) {
            let batch = batch(&socket, &mut buffer, &ports, clock, clock.now() + micros(BATCH));
            let has_failed = batch.is_err();
            let what = batch.unwrap_or_else(|error| Happening::Gap { reason: format!("its socket failed: {error}") });
            if record_queue.send(vec![Record::event(clock.now(), what)]).is_err() || has_failed {
                return;
            }
        }
    })?;
    Ok(Handle { commands, records })
}

fn batch(mut socket: &Socket, buffer: &mut [u8], ports: &[u16], clock: Clock, until: Micros) -> io::Result<Happening> {
    let (mut packets, mut told) = (Vec::new(), HashSet::new());
    while clock.now() < until {
        let length = match socket.read(buffer) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => continue,
            length => length?,
        };
        // A packet is met on each interface that it crosses, and some came before the filter did.
        packets.extend(frame::read(&buffer[..length], clock.now()).into_iter().flatten().filter(|packet| {
            let from = (packet.holds != Content::Tls).then_some(packet.from);
            ports.contains(&packet.to.port()) && told.insert((from, packet.to, packet.holds))
        }));
    }
    Ok(Happening::Proxied(Proxied::Packets(packets)))
}

/// Classic BPF for "TCP to one of these ports", on packets that begin with their IP header.
fn filter(ports: &[u16]) -> Vec<SockFilter> {
    const LOAD_BYTE: u16 = 0x30;
    const LOAD_HALF: u16 = 0x28;
    const LOAD_HALF_PAST_HEADER: u16 = 0x48;
    const MEASURE_HEADER: u16 = 0xb1;
    const SHIFT_RIGHT: u16 = 0x74;
    const JUMP: u16 = 0x05;
    const IF_EQUAL: u16 = 0x15;
    const KEEP: u16 = 0x06;
    const TCP: u32 = 6;
    let count = ports.len() as u8;
    let plain = |code, value| SockFilter::new(code, 0, 0, value);
    // The twelve instructions below are followed by one for each port, and then by the one that drops.
    let or_drop = |place: u8, value| SockFilter::new(IF_EQUAL, 0, 11 - place + count, value);
    let mut program = vec![
        plain(LOAD_BYTE, 0),
        plain(SHIFT_RIGHT, 4),
        SockFilter::new(IF_EQUAL, 6, 0, 6),
        or_drop(3, 4),
        plain(LOAD_BYTE, 9),
        or_drop(5, TCP),
        plain(MEASURE_HEADER, 0),
        plain(LOAD_HALF_PAST_HEADER, 2),
        plain(JUMP, 3),
        plain(LOAD_BYTE, 6),
        or_drop(10, TCP),
        plain(LOAD_HALF, 42),
    ];
    program.extend((0..).zip(ports).map(|(index, port)| SockFilter::new(IF_EQUAL, count - index, 0, (*port).into())));
    program.extend([plain(KEEP, 0), plain(KEEP, SNAP as u32)]);
    program
}
