//! The three kinds of hold in HTTP/1.1. Servers that drain differ in which of them they wait for.

use std::time::Duration;

use bytes::{Buf, BytesMut};
use futures::FutureExt;
use socket2::SockRef;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::line::{ANSWER, Line, Pace, Sample};
use super::{Holder, Round};
use crate::history::{Hold, HoldEnd, HoldKind};
use crate::model::{MILLISECOND, Micros, SECOND};
use crate::traffic::net::{Io, SocketOptions, tcp};
use crate::traffic::protocol::{Framing, Head, Step};

const CLOSE: &str = "connection: close\r\n";
/// Saying so makes some servers' responses longer, so that fewer fill their buffers.
const KEEP_ALIVE: &str = "connection: keep-alive\r\n\r\n";
/// How many requests the sample sends at once, each time, and for how long it goes on.
const BATCHES: [usize; 4] = [1, 12, 12, 1];
const SAMPLING: Duration = Duration::from_millis(150);

/// A server with no keep-alive mostly has a worker for each connection. With all of them on half-sent requests the body
/// hold is left waiting, which shows that those are its running work.
const WORKERS: usize = 8;
/// The body hold follows the others into the accept queue.
const BODY_DELAY: Micros = 30 * MILLISECOND;

/// Linux sizes a send buffer by the peer's segments: with these the server's kernel takes 13 kB, and not megabytes.
const NARROW: (usize, u32) = (1, 256);
/// More than the server's kernel holds, so the server itself wrote the rest.
const BEYOND_KERNEL: usize = 32 << 10;
/// The kernel's buffer and the 64 KiB that many runtimes add. Past it, a server cannot take its responses for sent.
const FULL: usize = 80 << 10;
/// The limits on the pipelined requests: their responses' bytes, their own, their number and the server's time.
const RESPONSE_BYTES: usize = 128 << 10;
const REQUEST_BYTES: usize = 1 << 20;
const REQUESTS: usize = 1000;
const WORK: Micros = 2 * SECOND;
/// A server that closes this soon after its responses are read was waiting for that.
const PROMPT: Micros = 250 * MILLISECOND;
const TRICKLE: Duration = Duration::from_millis(20);

struct Connection {
    io: Io,
    heard: BytesMut,
    bytes: usize,
}

impl Connection {
    async fn open(line: &Line, first: &[u8]) -> Option<Self> {
        let mut connection =
            Self { io: line.connect(SocketOptions::default()).await?, heard: BytesMut::new(), bytes: 0 };
        connection.say(first).await?;
        Some(connection)
    }

    async fn say(&mut self, bytes: &[u8]) -> Option<()> {
        self.io.write_all(bytes).await.and(self.io.flush().await).ok()
    }

    async fn hear(&mut self) -> Option<()> {
        self.heard.reserve(16 << 10);
        self.bytes += self.io.read_buf(&mut self.heard).await.ok().filter(|count| *count > 0)?;
        Some(())
    }

    /// Safe to cancel.
    async fn head(&mut self) -> Option<Head> {
        loop {
            if let Some(head) = Head::take(&mut self.heard, false, &[]).ok()? {
                return Some(head);
            }
            self.hear().await?;
        }
    }

    /// Gives the status of a response that is whole.
    async fn body(&mut self, Head { parts, mut framing, .. }: Head) -> Option<u16> {
        loop {
            match framing.take(&mut self.heard).ok()? {
                Step::Piece(_) => {}
                Step::Short if self.hear().await.is_some() => {}
                Step::Short if framing != Framing::UntilClose => return None,
                Step::Short | Step::End => return Some(parts.status.as_u16()),
            }
        }
    }

    async fn response(&mut self) -> Option<u16> {
        let head = self.head().await?;
        self.body(head).await
    }
}

/// The line's request, up to the end of its own headers, and then `rest`.
fn request(line: &Line, rest: &[&str]) -> Vec<u8> {
    let mut bytes = format!("GET {} HTTP/1.1\r\n", line.head.uri()).into_bytes();
    for (name, value) in line.head.headers() {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    bytes.extend(rest.concat().bytes());
    bytes
}

pub async fn status(line: &Line) -> Option<u16> {
    Connection::open(line, &request(line, &[CLOSE, "\r\n"])).await?.response().await
}

pub async fn sample(line: &Line) -> Option<Sample> {
    let (world, plain) = (&line.world, request(line, &[KEEP_ALIVE]));
    let began = world.now();
    let first = async {
        let mut connection = Connection::open(line, &plain).await?;
        let head = connection.head().await?;
        let is_last = head.says_close || head.framing == Framing::UntilClose;
        Some((connection.body(head).await?, is_last, connection))
    };
    let (status, is_last, mut connection) = timeout(ANSWER, first).await.ok()??;
    let mut pace = Pace { bytes: connection.bytes, time: world.now() - began };
    let is_cheap = pace.time < 100 * MILLISECOND && pace.bytes < BEYOND_KERNEL;
    // A busy machine only adds time, so the best try tells most.
    let mut more = async || {
        for count in BATCHES {
            let began = world.now();
            connection.say(&plain.repeat(count)).await?;
            for _ in 0..count {
                connection.response().await?;
            }
            pace.time = pace.time.min((world.now() - began) / count as Micros);
        }
        Some(())
    };
    if !is_last && is_cheap {
        let _ = timeout(SAMPLING, more()).await;
    }
    Some(Sample { status, pace: (!is_last).then_some(pace) })
}

pub fn holders<'a>(round: &'a Round<'a>) -> Vec<Holder<'a>> {
    let headers = || unfinished(round, HoldKind::Headers, round.begin, "", "\r\n").boxed_local();
    let mut holders: Vec<_> = match round.sample.pace {
        Some(pace) => vec![unread(round, pace).boxed_local(), headers()],
        None => std::iter::repeat_with(headers).take(WORKERS).collect(),
    };
    let body = unfinished(round, HoldKind::Body, round.begin + BODY_DELAY, "content-length: 2\r\n\r\n{", "}");
    holders.push(body.boxed_local());
    holders
}

async fn unfinished(round: &Round<'_>, kind: HoldKind, begin: Micros, sent: &str, kept: &str) -> Option<Hold> {
    let Round { line, sample, release, .. } = round;
    let open = async {
        line.world.sleep_until(begin).await;
        Connection::open(line, &request(line, &[CLOSE, sent])).await
    };
    let mut connection = release.run_until_cancelled(open).await??;
    let placed = line.world.now();
    let end = match release.run_until_cancelled(connection.head()).await {
        Some(head) => sample.unasked(head.map(|head| head.parts.status.as_u16())),
        None => {
            let finish = async {
                connection.say(kept.as_bytes()).await?;
                connection.response().await
            };
            timeout(ANSWER, finish).await.map_or(HoldEnd::Silent, |status| sample.asked(status))
        }
    };
    let hold =
        Hold { kind, placed, owed_from: (kind == HoldKind::Body).then_some(placed), ended: line.world.now(), end };
    if end == HoldEnd::Early {
        // Closing on an unread response would reset the connection, which not every server survives.
        let rest = async {
            connection.say(kept.as_bytes()).await?;
            tokio::io::copy(&mut connection.io, &mut tokio::io::sink()).await.ok()
        };
        let _ = timeout(SAMPLING, rest).await;
    }
    Some(hold)
}

/// Pipelines requests and reads nothing. A FIN would wait behind the responses, so one last request is sent a byte at a
/// time: the kernel answers that with a reset once the server has let go of the socket.
async fn unread(round: &Round<'_>, pace: Pace) -> Option<Hold> {
    let Round { line, release, .. } = round;
    let (world, plain) = (&line.world, request(line, &[KEEP_ALIVE]));
    let limits = [REQUESTS, REQUEST_BYTES / plain.len(), (WORK / pace.time.max(1)) as usize];
    let count = limits.into_iter().fold(RESPONSE_BYTES.div_ceil(pace.bytes), usize::min).max(1);
    let mut unsent =
        BytesMut::from(&[plain.repeat(count), request(line, &[CLOSE, "x-draingauge-hold: "])].concat()[..]);

    let options = SocketOptions { receive_buffer: Some(NARROW.0), segment: Some(NARROW.1), ..SocketOptions::default() };
    let mut io = release.run_until_cancelled(line.connect(options)).await??;
    let placed = world.now();
    let to_fill = FULL.div_ceil(pace.bytes);
    let owed_from = (to_fill <= count).then(|| placed + pace.time * to_fill as Micros);
    let hold = |end| Some(Hold { kind: HoldKind::Response, placed, owed_from, ended: world.now(), end });

    let trickle = async {
        while io.write_all_buf(&mut unsent).await.and(io.flush().await).is_ok() {
            sleep(TRICKLE).await;
            unsent.extend(b".");
        }
    };
    if release.run_until_cancelled(trickle).await.is_some() {
        return hold(HoldEnd::Dropped);
    }

    let _ = SockRef::from(tcp(&io)).set_recv_buffer_size(RESPONSE_BYTES);
    let (released, mut read) = (world.now(), 0);
    let (mut reader, mut writer) = tokio::io::split(io);
    let finish = async {
        let _ = writer.write_all_buf(&mut unsent.chain(&b".\r\n\r\n"[..])).await.and(writer.flush().await);
        std::future::pending().await
    };
    let read_out = async {
        let mut buffer = vec![0; 16 << 10];
        while let Ok(count @ 1..) = reader.read(&mut buffer).await {
            read += count;
        }
    };
    tokio::select! {
        () = finish => {}
        _ = timeout(ANSWER, read_out) => {}
    }
    let was_awaited = read >= BEYOND_KERNEL || (read > 0 && world.now() - released < PROMPT);
    hold(if was_awaited { HoldEnd::Finished } else { HoldEnd::Silent })
}
