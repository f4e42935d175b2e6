//! The response hold in HTTP/1.1: pipelined requests whose responses are not read, until the server is stuck on them.
//!
//! It is stuck once it has stopped reading this connection, while it goes on serving a twin that is read. A FIN cannot
//! get past the responses, so the last request is always left open and sent a byte at a time: the kernel answers that
//! with a reset once the server has let go of the socket.

use std::cell::{Cell, RefCell};

use bytes::{Buf, Bytes, BytesMut};
use socket2::SockRef;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Round;
use super::connection::{CLOSE, Connection, KEEP_ALIVE, PADDING, TRICKLE, request};
use super::line::{ANSWER, Line, Pace};
use crate::history::{Hold, HoldEnd, HoldKind};
use crate::model::{MILLISECOND, Micros};
use crate::traffic::net::{Io, SocketOptions, tcp};

/// Linux sizes a send buffer by the peer's segments. With these, and the least receive buffer, the server's kernel
/// takes from 8 to 32 kB, by its congestion control, and not megabytes.
const SEGMENT: u32 = 304;
const BEYOND_KERNEL: usize = 48 << 10;
/// The responses that are asked for at once, in bytes and at most in number.
const BATCH: usize = 16 << 10;
const MOST_AT_ONCE: usize = 50;
/// A path that takes this long gets two requests at once.
const SLOW: Micros = 250 * MILLISECOND;
/// After so many bytes of responses, or so many requests. HAProxy buffers more, so while there is time to spare a server
/// is asked for twice that.
const USUALLY_STUCK: usize = 40 << 10;
const USUALLY_ENOUGH: usize = 500;
const TIME_TO_SPARE: Micros = 250 * MILLISECOND;
/// Then come requests with a header this long, to fill the server's receive buffer: the first batch, unless it has grown.
const PADDED: usize = 3 << 10;
const PADDED_BATCHES: [usize; 5] = [60, 60, 120, 240, 480];
/// Whole batches, since Node ends a TLS connection on a record that it reads just as it pauses.
const PIECE: usize = 12 << 10;
/// A server that takes all this has no limit, and regards every response as sent.
const MOST_RESPONSE_BYTES: usize = 256 << 10;
const MOST_REQUESTS: usize = 1500;
const MOST_READ_OUT: usize = 1 << 20;
/// A server that closes this soon after its responses are read was waiting for that.
const PROMPT: Micros = 250 * MILLISECOND;

#[derive(Default)]
struct Outbox {
    unsent: RefCell<BytesMut>,
    has_grown: Notify,
    sent: Cell<usize>,
}

pub async fn hold(round: &Round<'_>, pace: Pace) -> Option<Hold> {
    let Round { line, release, .. } = round;
    let options = SocketOptions { receive_buffer: Some(1), segment: Some(SEGMENT), ..SocketOptions::default() };
    let mut io = release.run_until_cancelled(line.connect(options)).await??;
    #[cfg(target_os = "linux")]
    let _ = SockRef::from(tcp(&io)).set_tcp_notsent_lowat(4 << 10);
    let (placed, owed_from) = (line.world.now(), Cell::new(None));

    let (outbox, mut writing) = (Outbox::default(), Bytes::from(request(line, &[PADDING])));
    let write = async {
        while io.write_all_buf(&mut writing).await.and(io.flush().await).is_ok() {
            if outbox.unsent.borrow().is_empty() {
                let _ = timeout(TRICKLE, outbox.has_grown.notified()).await;
                outbox.unsent.borrow_mut().extend(b".");
            }
            let mut unsent = outbox.unsent.borrow_mut();
            let length = unsent.len().min(PIECE);
            writing = unsent.split_to(length).freeze();
            outbox.sent.update(|sent| sent + length);
        }
    };
    let fill = async {
        owed_from.set(fill(line, pace, &outbox).await);
        std::future::pending().await
    };
    let was_dropped = tokio::select! {
        biased;
        () = write => true,
        () = release.cancelled() => false,
        () = fill => false,
    };
    let end =
        if was_dropped { HoldEnd::Dropped } else { read_out(line, io, writing.chain(outbox.unsent.take())).await };
    Some(Hold { kind: HoldKind::Response, placed, owed_from: owed_from.get(), ended: line.world.now(), end })
}

/// Gives the time from which the server was stuck.
async fn fill(line: &Line, pace: Pace, outbox: &Outbox) -> Option<Micros> {
    let at_once = BATCH.div_ceil(pace.bytes).min(if pace.time < SLOW { MOST_AT_ONCE } else { 2 });
    let next = [["\r\n", KEEP_ALIVE, "\r\n"].concat().into_bytes(), request(line, &[PADDING])].concat();
    let padded = [&[b'.'; PADDED][..], &next].concat();
    let (mut twin, mut padding) = (None, PADDED_BATCHES.into_iter());
    let most = (MOST_RESPONSE_BYTES / pace.bytes).clamp(4, MOST_REQUESTS);
    let hurry_from = line.world.now() + TIME_TO_SPARE;
    for asked in (0..most).step_by(at_once) {
        // A server that still reads would have its receive buffer grown by padding, so that comes late.
        let times = if line.world.now() < hurry_from { 2 } else { 1 };
        let is_filled = asked * pace.bytes >= times * USUALLY_STUCK || asked >= times * USUALLY_ENOUGH;
        if !is_filled || outbox.unsent.borrow().is_empty() {
            let batch = if is_filled { padded.repeat(padding.next()?) } else { next.repeat(at_once) };
            outbox.unsent.borrow_mut().extend(batch);
            outbox.has_grown.notify_one();
        }
        let mut sent = None;
        while is_filled && !outbox.unsent.borrow().is_empty() && sent != Some(outbox.sent.get()) {
            sent = Some(outbox.sent.get());
            sleep(TRICKLE).await;
        }
        serve_twin(line, &mut twin, at_once).await?;
        let served = line.world.now();
        if sent == Some(outbox.sent.get()) {
            // The window that a read opens can take a delayed ACK to show here.
            sleep(2 * TRICKLE).await;
            if sent == Some(outbox.sent.get()) {
                return Some(served);
            }
        }
    }
    None
}

/// A server may end a connection after so many requests, and then gets another.
async fn serve_twin(line: &Line, twin: &mut Option<Connection>, count: usize) -> Option<()> {
    let mut connection = match twin.take() {
        Some(connection) => connection,
        None => Connection::open(line, b"").await?,
    };
    connection.say(&request(line, &[KEEP_ALIVE, "\r\n"]).repeat(count)).await?;
    for _ in 0..count {
        let head = connection.head().await?;
        let is_last = head.says_close;
        connection.body(head).await?;
        if is_last {
            return Some(());
        }
    }
    *twin = Some(connection);
    Some(())
}

/// The server waited if it writes more than its kernel held, or closes as soon as it is rid of the responses.
async fn read_out(line: &Line, io: Io, unwritten: impl Buf) -> HoldEnd {
    let _ = SockRef::from(tcp(&io)).set_recv_buffer_size(MOST_RESPONSE_BYTES);
    let (released, mut read) = (line.world.now(), 0);
    let (mut reader, mut writer) = tokio::io::split(io);
    let mut rest = unwritten.chain(Bytes::from(["\r\n", CLOSE, "\r\n"].concat()));
    let finish = async {
        let _ = writer.write_all_buf(&mut rest).await.and(writer.flush().await);
        std::future::pending().await
    };
    let read_all = async {
        let mut buffer = vec![0; BATCH];
        while read < MOST_READ_OUT
            && let Ok(count @ 1..) = reader.read(&mut buffer).await
        {
            read += count;
        }
    };
    tokio::select! {
        () = finish => {}
        _ = timeout(ANSWER, read_all) => {}
    }
    let was_awaited = read > BEYOND_KERNEL || (read > 0 && line.world.now() - released < PROMPT);
    if was_awaited { HoldEnd::Finished } else { HoldEnd::Silent }
}
