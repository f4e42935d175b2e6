//! The response hold in HTTP/1.1: pipelined requests whose responses are not read, until the server's buffers are full.
//!
//! Nothing on that connection shows how far the server has come. So a twin is sent the same requests in step, and is
//! read. Nor does a FIN get past the responses, so the last request is always left open and sent a byte at a time: the
//! kernel answers that with a reset once the server has let go of the socket.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use socket2::SockRef;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::Round;
use super::connection::{CLOSE, Connection, KEEP_ALIVE, PADDING, TRICKLE, request};
use super::line::{ANSWER, Line, Pace};
use crate::history::{Hold, HoldEnd, HoldKind};
use crate::model::{MILLISECOND, Micros};
use crate::traffic::net::{Io, SocketOptions, tcp};

/// Linux sizes a send buffer by the peer's segments. With these, and the least receive buffer, the server's kernel
/// takes from 8 kB to `KERNEL` bytes, by its congestion control, and not megabytes.
const SEGMENT: u32 = 304;
const KERNEL: usize = 32 << 10;
/// With the 64 KiB that many runtimes add.
const FULL: usize = KERNEL + (64 << 10);
const BATCH: usize = 16 << 10;
/// Requests with a header this long fill the server's receive buffer, once it has stopped reading.
const PADDED: usize = 3 << 10;
const MOST_PADDED: usize = 128;
const STALL: Duration = Duration::from_millis(40);
/// The limits on each of the two connections.
const MOST_REQUESTS: usize = 1000;
const MOST_REQUEST_BYTES: usize = 1 << 20;
const MOST_AT_ONCE: usize = 50;
/// A path that takes this long gets two requests at once.
const SLOW: Micros = 250 * MILLISECOND;
/// A server that closes this soon after its responses are read was waiting for that.
const PROMPT: Micros = 250 * MILLISECOND;

#[derive(Default)]
struct Unsent {
    bytes: RefCell<BytesMut>,
    has_grown: Notify,
    was_taken: Notify,
}

impl Unsent {
    fn add(&self, bytes: &[u8]) {
        self.bytes.borrow_mut().extend(bytes);
        self.has_grown.notify_one();
    }
}

pub async fn hold(round: &Round<'_>, pace: Pace) -> Option<Hold> {
    let Round { line, release, .. } = round;
    let options = SocketOptions { receive_buffer: Some(1), segment: Some(SEGMENT), ..SocketOptions::default() };
    let mut io = release.run_until_cancelled(line.connect(options)).await??;
    let _ = SockRef::from(tcp(&io)).set_send_buffer_size(BATCH);
    let (placed, owed_from) = (line.world.now(), Cell::new(None));

    let (unsent, mut writing) = (Unsent::default(), Bytes::from(request(line, &[PADDING])));
    let write = async {
        while io.write_all_buf(&mut writing).await.and(io.flush().await).is_ok() {
            let _ = timeout(TRICKLE, unsent.has_grown.notified()).await;
            unsent.bytes.borrow_mut().extend(b".");
            writing = unsent.bytes.take().freeze();
            unsent.was_taken.notify_waiters();
        }
    };
    let fill = async {
        owed_from.set(block(round, pace, &unsent).await);
        std::future::pending().await
    };
    let was_dropped = tokio::select! {
        biased;
        () = write => true,
        () = release.cancelled() => false,
        () = fill => false,
    };
    let end = if was_dropped { HoldEnd::Dropped } else { read_out(line, io, writing).await };
    Some(Hold { kind: HoldKind::Response, placed, owed_from: owed_from.get(), ended: line.world.now(), end })
}

/// Gives the time from which the server was stuck on responses that it could not send.
async fn block(round: &Round<'_>, pace: Pace, unsent: &Unsent) -> Option<Micros> {
    fill(round.line, pace, unsent).await?;
    // A server that goes on reading buffers without limit, and takes every response for sent.
    let padded = [&[b'.'; PADDED][..], &next(round.line, 1)].concat();
    for _ in 0..MOST_PADDED {
        let mut taken = pin!(unsent.was_taken.notified());
        unsent.add(&padded);
        if timeout(STALL, &mut taken).await.is_err()
            && round.line.answers(round.sample).await
            && timeout(TRICKLE, taken).await.is_err()
        {
            return Some(round.line.world.now());
        }
    }
    None
}

/// Ends the open request, and leaves the last of `count` more open.
fn next(line: &Line, count: usize) -> Vec<u8> {
    let (ending, plain) = (["\r\n", KEEP_ALIVE, "\r\n"].concat(), request(line, &[KEEP_ALIVE, "\r\n"]));
    [ending.as_bytes(), &plain.repeat(count - 1), &request(line, &[PADDING])].concat()
}

/// Asks until the twin has had `FULL` bytes, or all that it may ask for.
async fn fill(line: &Line, pace: Pace, unsent: &Unsent) -> Option<()> {
    let plain = request(line, &[KEEP_ALIVE, "\r\n"]);
    let at_once = BATCH.div_ceil(pace.bytes).min(if pace.time < SLOW { MOST_AT_ONCE } else { 2 });
    let (held, mut twin) = (next(line, at_once), Connection::open(line, b"").await?);
    for _ in 0..MOST_REQUESTS.min(MOST_REQUEST_BYTES / plain.len()) / at_once {
        unsent.add(&held);
        if twin.bytes >= FULL {
            break;
        }
        twin.say(&plain.repeat(at_once)).await?;
        for _ in 0..at_once {
            let head = twin.head().await?;
            let is_last = head.says_close;
            twin.body(head).await?;
            if is_last {
                // A server that had room for as many has closed the hold too.
                return Some(());
            }
        }
    }
    (twin.bytes > KERNEL).then_some(())
}

/// The server waited if it writes more than its kernel held, or closes as soon as it is rid of the responses.
async fn read_out(line: &Line, io: Io, unwritten: Bytes) -> HoldEnd {
    let _ = SockRef::from(tcp(&io)).set_recv_buffer_size(FULL);
    let (released, mut read) = (line.world.now(), 0);
    let (mut reader, mut writer) = tokio::io::split(io);
    let mut rest = unwritten.chain(Bytes::from(["\r\n", CLOSE, "\r\n"].concat()));
    let finish = async {
        let _ = writer.write_all_buf(&mut rest).await.and(writer.flush().await);
        std::future::pending().await
    };
    let read_all = async {
        let mut buffer = vec![0; BATCH];
        while let Ok(count @ 1..) = reader.read(&mut buffer).await {
            read += count;
        }
    };
    tokio::select! {
        () = finish => {}
        _ = timeout(ANSWER, read_all) => {}
    }
    let was_awaited = read > KERNEL + BATCH || (read > 0 && line.world.now() - released < PROMPT);
    if was_awaited { HoldEnd::Finished } else { HoldEnd::Silent }
}
