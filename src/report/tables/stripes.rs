//! Makes a row for each request on two cores, since those rows are most of a large report's time.

use std::io::{self, Write};
use std::sync::mpsc::sync_channel;

use super::Table;
use crate::history::{Record, Replay, Request};

/// How many requests in a row go to one thread.
const STRIPE: usize = 512;
/// How many stripes may wait to be written.
const AHEAD: usize = 8;

/// Two threads each replay the history, and take its stripes in turn. This one also hands every record to `each`, and
/// the other one writes. An error is told at the end, because a replay cannot be stopped.
pub fn write(
    mut out: impl Write + Send,
    history: &(impl Replay + Sync),
    add: impl Fn(&mut Table<Vec<u8>>, &Request) + Sync,
    each: impl FnMut(&Record),
) -> io::Result<()> {
    let ((hand_over, firsts), add) = (sync_channel::<io::Result<Vec<u8>>>(AHEAD), &add);
    let write_both = move || {
        let mut written = Ok(());
        let write_pair = |second| {
            let mut pair = firsts.recv().into_iter().chain([second]);
            if written.is_ok() {
                written = pair.try_for_each(|stripe| out.write_all(&stripe?));
            }
        };
        make_every_other(1, history, add, |_| {}, write_pair);
        written?;
        firsts.iter().try_for_each(|stripe| out.write_all(&stripe?))?;
        out.flush()
    };
    std::thread::scope(|scope| {
        let writer = scope.spawn(write_both);
        make_every_other(0, history, add, each, move |first| drop(hand_over.send(first)));
        writer.join().expect("writing rows does not panic")
    })
}

/// The last stripe may be short, or empty.
fn make_every_other(
    turn: usize,
    history: &impl Replay,
    add: impl Fn(&mut Table<Vec<u8>>, &Request),
    mut each: impl FnMut(&Record),
    mut made: impl FnMut(io::Result<Vec<u8>>),
) {
    let (mut table, mut count) = (Table::new(Vec::new()), 0);
    history.replay(&mut |record| {
        each(record);
        let Record::Request(request) = record else { return };
        let is_own = count / STRIPE % 2 == turn;
        count += 1;
        if is_own {
            add(&mut table, request);
            if count % STRIPE == 0 {
                made(table.take());
            }
        }
    });
    made(table.take());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::Happening;

    fn numbers(count: usize, out: impl Write + Send) -> io::Result<()> {
        let records = |at| [Record::Request(Request::unsent(0, at)), Record::event(at, Happening::TrafficStarted)];
        let (history, mut seen) = (Vec::from_iter((0..count as i64).flat_map(records)), 0);
        let add = |table: &mut Table<_>, request: &Request| table.number(Some(request.scheduled as u64)).end_row();
        let written = write(out, &history, add, |_| seen += 1);
        assert_eq!(seen, history.len());
        written
    }

    #[test]
    fn rows_keep_the_order_of_the_history_wherever_it_ends() {
        for count in [0, 1, STRIPE, STRIPE + 1, 2 * STRIPE, 2 * STRIPE + 1, 41 * STRIPE - 1, 42 * STRIPE - 1] {
            let mut out = Vec::new();
            numbers(count, &mut out).unwrap();
            assert_eq!(String::from_utf8(out).unwrap(), String::from_iter((0..count).map(|it| format!("{it}\n"))));
        }
    }

    #[test]
    fn a_write_that_fails_early_or_in_the_last_stripe_is_reported() {
        for count in [STRIPE / 2, 100 * STRIPE] {
            assert_eq!(numbers(count, &mut [0; 100][..]).unwrap_err().kind(), io::ErrorKind::WriteZero);
        }
    }
}
