//! Asks the kernel where it sent a connection. It only reads: no entry is changed.
//!
//! The kernel translates a connection's first packet, and announces the new entry, before `connect` returns. So the
//! queue of announcements is emptied just before that call and read just after it, and however busy the host is, the
//! one that matters is neither crowded out nor mistaken for an older one.

use std::cell::{Cell, RefCell};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;

use rustix::io::Errno;
use rustix::net::netlink::{NETFILTER, SocketAddrNetlink};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, bind, recv, send, socket_with};

use super::netlink::{self, Entry, Message};

const GROUP_NEW: u32 = 1;
/// Bounds the time spent on a host that announces faster than we read.
const MOST_READS: usize = 4096;
/// Conntrack keeps a closed connection for 120 s, and the server's kernel for the first 60 of them.
const LEFT_WHEN_FORGOTTEN: u32 = 58;

pub struct Conntrack {
    announcements: OwnedFd,
    questions: OwnedFd,
    sequence: Cell<u32>,
    buffer: RefCell<Box<[u8]>>,
}

impl Conntrack {
    pub fn open() -> io::Result<Self> {
        let open = |groups| {
            let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
            let socket = socket_with(AddressFamily::NETLINK, SocketType::RAW, flags, Some(NETFILTER))?;
            bind(&socket, &SocketAddrNetlink::new(0, groups)).map(|()| socket)
        };
        let conntrack = Self {
            announcements: open(GROUP_NEW)?,
            questions: open(0)?,
            sequence: Cell::new(0),
            buffer: RefCell::new(vec![0; 8192].into()),
        };
        let nowhere = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        conntrack.entry(nowhere, nowhere)?;
        Ok(conntrack)
    }

    /// Whether a connect from `source` would be routed afresh. If so, it has to follow at once.
    ///
    /// A connect that went unanswered leaves an entry that points at the dead pod for two minutes, and a later one
    /// from the same port would follow it. Asking the table covers earlier runs and other agents too.
    pub fn prepare(&self, source: SocketAddr, destination: SocketAddr) -> bool {
        let is_in_the_way =
            |entry: Entry| !entry.in_time_wait || entry.is_masqueraded() && entry.seconds_left > LEFT_WHEN_FORGOTTEN;
        let is_free = !self.entry(source, destination).ok().flatten().is_some_and(is_in_the_way);
        if is_free {
            self.read_announcements(|_| {});
        }
        is_free
    }

    /// The backend of the connect just made, and whether it is masqueraded. A refused connection's entry is gone at
    /// once, so only this can name it.
    pub fn announced(&self, source: SocketAddr, destination: SocketAddr) -> Option<(SocketAddr, bool)> {
        let mut backend = None;
        self.read_announcements(|entry| {
            if (entry.source, entry.destination) == (source, destination) {
                backend = Some((entry.backend, entry.is_masqueraded()));
            }
        });
        backend
    }

    /// The backend in the table, unless the entry is one that a new connection would replace.
    pub fn look_up(&self, source: SocketAddr, destination: SocketAddr) -> Option<SocketAddr> {
        let entry = self.entry(source, destination).ok()??;
        (!entry.in_time_wait).then_some(entry.backend)
    }

    /// A full table drops new connections, which would look like the target's silence.
    pub fn is_full(&self) -> bool {
        let read = |name: &str| {
            let text = std::fs::read_to_string(format!("/proc/sys/net/netfilter/nf_conntrack_{name}")).ok()?;
            text.trim().parse::<u64>().ok()
        };
        read("count").zip(read("max")).is_some_and(|(count, max)| max > 0 && count >= max - max / 100)
    }

    fn entry(&self, source: SocketAddr, destination: SocketAddr) -> io::Result<Option<Entry>> {
        let sequence = self.sequence.get().wrapping_add(1);
        self.sequence.set(sequence);
        send(&self.questions, &netlink::question(sequence, source, destination), SendFlags::empty())?;
        let mut buffer = self.buffer.borrow_mut();
        loop {
            let (length, _) = recv(&self.questions, &mut buffer[..], RecvFlags::empty())?;
            match netlink::messages(&buffer[..length]).find(|(answers, _)| *answers == sequence) {
                Some((_, Message::Entry(entry))) => return Ok(Some(entry)),
                Some((_, Message::Error(code))) if code == Errno::NOENT.raw_os_error() => return Ok(None),
                Some((_, Message::Error(code))) => return Err(io::Error::from_raw_os_error(code)),
                None => {}
            }
        }
    }

    fn read_announcements(&self, mut each: impl FnMut(Entry)) {
        let mut buffer = self.buffer.borrow_mut();
        for _ in 0..MOST_READS {
            match recv(&self.announcements, &mut buffer[..], RecvFlags::empty()) {
                Ok((length, _)) => netlink::messages(&buffer[..length]).for_each(|(_, message)| {
                    if let Message::Entry(entry) = message {
                        each(entry);
                    }
                }),
                // The queue overflowed with other programs' connections while we made none.
                Err(Errno::NOBUFS | Errno::INTR) => {}
                Err(_) => return,
            }
        }
    }
}
