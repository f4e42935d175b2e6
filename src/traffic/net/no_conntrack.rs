//! Conntrack is Linux's alone.

use std::io;
use std::net::SocketAddr;

pub enum Conntrack {}

impl Conntrack {
    pub fn open() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn prepare(&self, _source: SocketAddr, _destination: SocketAddr) -> bool {
        match *self {}
    }

    pub fn announced(&self, _source: SocketAddr, _destination: SocketAddr) -> Option<(SocketAddr, bool)> {
        match *self {}
    }

    pub fn look_up(&self, _source: SocketAddr, _destination: SocketAddr) -> Option<SocketAddr> {
        match *self {}
    }

    pub fn is_full(&self) -> bool {
        match *self {}
    }
}
