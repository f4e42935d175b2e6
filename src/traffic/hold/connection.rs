//! A bare HTTP/1.1 connection to a pod, which leaves no record.

use bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::line::Line;
use crate::traffic::net::{Io, SocketOptions};
use crate::traffic::protocol::{Framing, Head, Step};

pub const CLOSE: &str = "connection: close\r\n";
/// Saying so makes some servers' responses longer, so that fewer fill their buffers.
pub const KEEP_ALIVE: &str = "connection: keep-alive\r\n";
/// A header that is left open, and grows by a byte at each `TRICKLE`.
pub const PADDING: &str = "x-draingauge-hold: .";
pub const TRICKLE: std::time::Duration = std::time::Duration::from_millis(20);

pub struct Connection {
    pub io: Io,
    heard: BytesMut,
    /// How many it has read.
    pub bytes: usize,
}

impl Connection {
    pub async fn open(line: &Line, first: &[u8]) -> Option<Self> {
        let mut connection =
            Self { io: line.connect(SocketOptions::default()).await?, heard: BytesMut::new(), bytes: 0 };
        connection.say(first).await?;
        Some(connection)
    }

    pub async fn say(&mut self, bytes: &[u8]) -> Option<()> {
        self.io.write_all(bytes).await.and(self.io.flush().await).ok()
    }

    async fn hear(&mut self) -> Option<()> {
        self.heard.reserve(16 << 10);
        self.bytes += self.io.read_buf(&mut self.heard).await.ok().filter(|count| *count > 0)?;
        Some(())
    }

    /// Safe to cancel.
    pub async fn head(&mut self) -> Option<Head> {
        loop {
            if let Some(head) = Head::take(&mut self.heard, false, &[]).ok()? {
                return Some(head);
            }
            self.hear().await?;
        }
    }

    /// Gives the status of a response that is whole.
    pub async fn body(&mut self, Head { parts, mut framing, .. }: Head) -> Option<u16> {
        loop {
            match framing.take(&mut self.heard).ok()? {
                Step::Piece(_) => {}
                Step::Short if self.hear().await.is_some() => {}
                Step::Short if framing != Framing::UntilClose => return None,
                Step::Short | Step::End => return Some(parts.status.as_u16()),
            }
        }
    }

    pub async fn response(&mut self) -> Option<u16> {
        let head = self.head().await?;
        self.body(head).await
    }
}

/// The line's request, up to the end of its own headers, and then `rest`.
pub fn request(line: &Line, rest: &[&str]) -> Vec<u8> {
    let mut bytes = format!("GET {} HTTP/1.1\r\n", line.head.uri()).into_bytes();
    for (name, value) in line.head.headers() {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    bytes.extend(rest.concat().bytes());
    bytes
}
