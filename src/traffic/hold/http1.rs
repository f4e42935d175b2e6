//! The three kinds of hold in HTTP/1.1. Servers that drain differ in which of them they wait for.

use std::time::Duration;

use futures::FutureExt;
use tokio::time::timeout;

use super::connection::{CLOSE, Connection, KEEP_ALIVE, PADDING, TRICKLE, request};
use super::line::{ANSWER, Line, Pace, Sample};
use super::{Holder, Round, unread};
use crate::history::{Hold, HoldEnd, HoldKind};
use crate::model::{MILLISECOND, Micros};
use crate::traffic::protocol::Framing;

/// A server with no keep-alive mostly has a worker for each connection. With all of them on half-sent requests the body
/// hold is left waiting, which shows that those are its running work.
const WORKERS: usize = 8;
/// The body hold follows the others into the accept queue.
const BODY_DELAY: Micros = 30 * MILLISECOND;
const PARTING: Duration = Duration::from_millis(150);

pub async fn status(line: &Line) -> Option<u16> {
    Connection::open(line, &request(line, &[CLOSE, "\r\n"])).await?.response().await
}

pub async fn sample(line: &Line) -> Option<Sample> {
    let began = line.world.now();
    let sample = async {
        let mut connection = Connection::open(line, &request(line, &[KEEP_ALIVE, "\r\n"])).await?;
        let head = connection.head().await?;
        let is_last = head.says_close || head.framing == Framing::UntilClose;
        let status = connection.body(head).await?;
        let pace = Pace { bytes: connection.bytes, time: line.world.now() - began };
        Some(Sample { status, pace: (!is_last).then_some(pace), has_token: line.has_token })
    };
    timeout(ANSWER, sample).await.ok()?
}

pub fn holders<'a>(round: &'a Round<'a>) -> Vec<Holder<'a>> {
    let headers = || unfinished(round, false).boxed_local();
    let mut holders: Vec<_> = match round.sample.pace {
        Some(pace) => vec![unread::hold(round, pace).boxed_local(), headers()],
        None => std::iter::repeat_with(headers).take(WORKERS).collect(),
    };
    holders.push(unfinished(round, true).boxed_local());
    holders
}

/// A request that stops short in its body, or else in its headers.
async fn unfinished(round: &Round<'_>, in_body: bool) -> Option<Hold> {
    let Round { line, sample, release, .. } = round;
    let (kind, begin, sent, trickled, kept) = match in_body {
        true => (HoldKind::Body, round.begin + BODY_DELAY, "content-length: 2\r\n\r\n{", "", "}"),
        false => (HoldKind::Headers, round.begin, PADDING, ".", "\r\n\r\n"),
    };
    let open = async {
        line.world.sleep_until(begin).await;
        Connection::open(line, &request(line, &[CLOSE, sent])).await
    };
    let mut connection = release.run_until_cancelled(open).await??;
    let placed = line.world.now();
    // Some servers give a connection that is silent only a moment more once they drain.
    let stand = async {
        loop {
            if let Ok(head) = timeout(5 * TRICKLE, connection.head()).await {
                return head;
            }
            connection.say(trickled.as_bytes()).await?;
        }
    };
    let end = match release.run_until_cancelled(stand).await {
        Some(head) => sample.unasked(head.map(|head| head.parts.status.as_u16())),
        None => {
            let finish = async {
                connection.say(kept.as_bytes()).await?;
                connection.response().await
            };
            timeout(ANSWER, finish).await.map_or(HoldEnd::Silent, |status| sample.asked(status))
        }
    };
    let hold = Hold { kind, placed, owed_from: in_body.then_some(placed), ended: line.world.now(), end };
    if end == HoldEnd::Early {
        // Closing on an unread response would reset the connection, which not every server survives.
        let rest = async {
            connection.say(kept.as_bytes()).await?;
            tokio::io::copy(&mut connection.io, &mut tokio::io::sink()).await.ok()
        };
        let _ = timeout(PARTING, rest).await;
    }
    Some(hold)
}
