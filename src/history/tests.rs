use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::net::SocketAddr;

use fastrand::Rng;
use strum::IntoEnumIterator;

use super::*;
use crate::model::{Outcome, SECOND};

fn address(rng: &mut Rng) -> Option<SocketAddr> {
    match rng.u8(..3) {
        0 => None,
        1 => Some(SocketAddr::from((rng.u32(..4).to_be_bytes(), rng.u16(..2)))),
        _ => Some(SocketAddr::from((rng.u128(..).to_be_bytes(), rng.u16(..)))),
    }
}

/// Any value that the types allow, with repeats and extremes more likely than by chance.
fn wild_record(rng: &mut Rng) -> Record {
    let mut numbers = rng.fork();
    let mut time = move || match numbers.u8(..5) {
        0 => Micros::MIN,
        1 => Micros::MAX,
        2 => numbers.i64(..),
        _ => numbers.i64(-5..5),
    };
    let text = |rng: &mut Rng| rng.bool().then(|| (0..rng.u8(..6)).map(|_| rng.char(..)).collect::<String>());
    let traffic = if rng.bool() { rng.u16(..2) } else { rng.u16(..) };
    let peer = Peer { dialed: address(rng), backend: address(rng), answered_by: text(rng) };
    let id = time().cast_unsigned();
    let connection = ConnectionUse { id, opened: time(), established: rng.bool().then(&mut time), reused: rng.bool() };
    match rng.u8(..5) {
        0 => Record::event(time(), Happening::Note(Note::Sentence(text(rng).unwrap_or_default()))),
        1 => Record::Request(Request {
            traffic,
            scheduled: time(),
            sent: rng.bool().then(&mut time),
            first_byte: rng.bool().then(&mut time),
            finished: time(),
            outcome: rng.choice(Outcome::iter()).unwrap(),
            status: rng.bool().then(|| rng.u16(..)),
            maybe_processed: rng.bool(),
            resent: rng.bool(),
            connection: rng.bool().then_some(connection),
            peer,
            detail: text(rng),
        }),
        2 => Record::Connection(Connection {
            traffic,
            id,
            opened: time(),
            ended: time(),
            end: ConnectionEnd::Reset,
            requests: rng.u32(..),
            peer,
            goaways: (0..rng.u8(..3)).map(|_| GoAway { at: time(), code: 2, last_stream: rng.u32(..) }).collect(),
        }),
        3 => Record::Stream(Stream {
            traffic,
            slot: rng.u32(..),
            connection,
            peer,
            opened: time(),
            last_heard: time(),
            ended: time(),
            end: StreamEnd::Fin,
            code: rng.bool().then(|| rng.u16(..)),
            messages: rng.u64(..),
            ids_lost: rng.u64(..3),
            ids_repeated: rng.u64(..3),
            detail: text(rng),
        }),
        _ => Record::Echo(Echo { traffic, connection, peer, sent: time(), answered: time() }),
    }
}

fn wild_records(seed: u64, count: usize) -> Vec<Record> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| wild_record(&mut rng)).collect()
}

fn file_of(records: &[Record], flush_every: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::begin(&mut bytes).unwrap();
    for batch in records.chunks(flush_every) {
        writer.append(batch).unwrap();
        writer.flush().unwrap();
    }
    drop(writer);
    bytes
}

fn open(bytes: &[u8]) -> crate::error::Result<Stored> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Stored::open(file.path())
}

fn replayed(history: &Stored) -> Vec<Record> {
    let mut records = Vec::new();
    history.replay(&mut |record| records.push(record.clone()));
    records
}

/// Takes the closing `Gap` off, if there is one.
fn take_gap(records: &mut Vec<Record>) -> bool {
    records.pop_if(|last| matches!(last, Record::Event(event) if matches!(event.what, Happening::Gap { .. }))).is_some()
}

#[test]
fn any_records_come_back_from_a_file_and_from_a_batch() {
    for seed in 0..50 {
        let records = wild_records(seed, 200);
        assert_eq!(replayed(&open(&file_of(&records, 7)).unwrap()), records, "seed {seed}");
        assert_eq!(decode_batch(&encode_batch(&records)).unwrap(), records, "seed {seed}");
    }
    assert_eq!(decode_batch(&encode_batch(&[])).unwrap(), []);
}

#[test]
fn more_peers_than_the_table_holds_and_more_records_than_a_frame_come_back() {
    let records = wild_records(1, 40_000);
    assert!(decode_batch(&encode_batch(&records)).unwrap() == records);
}

#[test]
fn a_history_cut_at_any_byte_gives_its_whole_frames_and_then_a_gap() {
    let records = wild_records(2, 20);
    let bytes = file_of(&records, 5);
    let frame_ends: Vec<_> = (0..=4).map(|frames| file_of(&records[..frames * 5], 5).len()).collect();
    for length in 0..=bytes.len() {
        let mut read = replayed(&open(&bytes[..length]).unwrap());
        assert_eq!(take_gap(&mut read), !frame_ends.contains(&length), "cut at {length}");
        let whole_frames = frame_ends[1..].iter().filter(|&&end| end <= length).count();
        assert_eq!(read, records[..whole_frames * 5], "cut at {length}");
    }
}

#[test]
fn damage_never_changes_or_hides_a_record_without_a_gap() {
    let records = wild_records(3, 20);
    let bytes = file_of(&records, 5);
    let mut rng = Rng::with_seed(3);
    for at in file_of(&[], 1).len()..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= if rng.bool() { 1 << rng.u8(..8) } else { rng.u8(1..) };
        let mut read = replayed(&open(&damaged).unwrap());
        let gap = take_gap(&mut read);
        assert!(if gap { records.starts_with(&read) } else { read == records }, "byte {at}");
    }
}

#[test]
fn the_events_alone_are_those_of_a_whole_replay_with_the_gap_too() {
    let bytes = file_of(&wild_records(9, 200), 30);
    let stored = open(&bytes[..bytes.len() - 1]).unwrap();
    let (mut quick, mut filtered) = (Vec::new(), Vec::new());
    stored.events(&mut |event| quick.push(event.clone()));
    replayed(&stored).events(&mut |event| filtered.push(event.clone()));
    assert_eq!(quick, filtered);
    assert!(matches!(quick[..], [_, .., Event { what: Happening::Gap { .. }, .. }]));
}

#[test]
fn the_zeros_that_a_crash_leaves_at_the_end_are_a_gap() {
    let records = wild_records(4, 10);
    let mut read = replayed(&open(&[file_of(&records, 5), vec![0; 4096]].concat()).unwrap());
    assert!(take_gap(&mut read));
    assert_eq!(read, records);
}

#[test]
fn a_sound_frame_of_nonsense_is_an_error() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..500 {
        let nonsense: Vec<u8> = (0..rng.u8(..60)).map(|_| rng.u8(..7)).chain([0xff; 60]).collect();
        let traffic_part = [&[1, nonsense.len() as u8], &nonsense[..]].concat();
        let frame = zstd::bulk::compress(&traffic_part, 1).unwrap();
        assert!(decode_batch(&[&(frame.len() as u32).to_le_bytes(), &frame[..]].concat()).is_err());
    }
}

#[test]
fn records_of_a_later_version_are_stepped_over_and_leave_a_gap() {
    let records = wild_records(10, 10);
    let event = br#"{"at": 1, "what": {"held": {}}}"#;
    let parts = [&[9, 2, 0xff, 0xff, 0, event.len() as u8], &event[..]].concat();
    let frame = zstd::bulk::compress(&parts, 1).unwrap();
    let bytes = [file_of(&[], 1), (frame.len() as u32).to_le_bytes().into(), frame, encode_batch(&records)].concat();
    let mut read = replayed(&open(&bytes).unwrap());
    assert!(take_gap(&mut read));
    assert_eq!(read, records);
}

#[test]
fn the_endpoints_of_a_rollout_of_1000_pods_take_under_5_mb_before_compression() {
    let endpoint = |pod: usize, [ready, serving, terminating]: [bool; 3]| Endpoint {
        uid: Some(format!("{pod:08x}-5c9d-4f6b-8d2e-7f6b8d5c9d7f")),
        address: SocketAddr::from(([10, 244, (pod / 250) as u8, (pod % 250) as u8], 8080)),
        node: Some(format!("ip-10-0-{}-17.eu-central-1.compute.internal", pod % 50)),
        ready,
        serving,
        terminating,
    };
    let (ready, mut bytes) = ([true, true, false], 0);
    let mut listed: Vec<_> = (0..1000).map(|pod| endpoint(pod, ready)).collect();
    let mut store = |old: &[Endpoint], new: &[Endpoint]| {
        let what = Happening::Endpoints(EndpointChange::between(old, new));
        bytes += serde_json::to_vec(&Event { at: 3600 * SECOND, what }).unwrap().len();
    };
    store(&[], &listed);
    for old in 0..1000 {
        let (new, stopping, closed) = (old + 1000, [false, true, true], [false, false, true]);
        let turns = [
            vec![endpoint(old, ready), endpoint(new, [false; 3])],
            vec![endpoint(old, ready), endpoint(new, ready)],
            vec![endpoint(old, stopping), endpoint(new, ready)],
            vec![endpoint(old, closed), endpoint(new, ready)],
            vec![endpoint(new, ready)],
        ];
        let mut before = vec![listed.remove(0)];
        for after in turns {
            // A few of the unchanged endpoints stand for all of them, which keeps the test quick.
            let others = &listed[..20];
            store(&[others, &before].concat(), &[others, &after].concat());
            before = after;
        }
        listed.extend(before);
    }
    println!("{bytes} bytes");
    assert!(bytes < 5_000_000, "{bytes} bytes");
}

#[test]
fn a_newer_format_and_a_foreign_file_are_told_apart() {
    let message = |bytes: &[u8]| open(bytes).unwrap_err().to_string();
    assert!(message(b"draingauge history 12\n\x01").contains("of format 12, and this draingauge reads up to format 2"));
    assert!(message(b"traffic,outcome\n").contains("is not a draingauge history"));
}

#[test]
fn a_history_is_never_replaced_and_a_reader_sees_it_as_it_was_when_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE_NAME);
    let records = wild_records(6, 10);
    let mut writer = Writer::create(&path).unwrap();
    writer.append(&records[..5]).unwrap();
    writer.flush().unwrap();
    let early = Stored::open(&path).unwrap();
    writer.append(&records[5..]).unwrap();
    drop(writer);
    assert!(Writer::create(&path).is_err());
    assert_eq!(replayed(&early), records[..5]);
    assert_eq!(replayed(&Stored::open(&path).unwrap()), records);
}

struct Disk<'a> {
    bytes: &'a RefCell<Vec<u8>>,
    size: &'a Cell<usize>,
}

impl Write for Disk<'_> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let room = self.size.get() - self.bytes.borrow().len();
        match room.min(buffer.len()) {
            0 => Err(io::ErrorKind::StorageFull.into()),
            room => self.bytes.borrow_mut().write(&buffer[..room]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_disk_that_fills_in_the_middle_of_a_frame_and_then_has_room_loses_nothing() {
    let (bytes, size) = (RefCell::new(Vec::new()), Cell::new(100));
    let records = wild_records(7, 20);
    let mut writer = Writer::begin(Disk { bytes: &bytes, size: &size }).unwrap();
    writer.append(&records[..10]).unwrap();
    assert_eq!(writer.flush().unwrap_err().kind(), io::ErrorKind::StorageFull);
    size.set(usize::MAX);
    writer.append(&records[10..]).unwrap();
    writer.flush().unwrap();
    assert_eq!(replayed(&open(&bytes.borrow()).unwrap()), records);
}

/// Requests to 20 pods, with every time jittered, and a connection's own record after each fresh one.
fn realistic(rate: i64, fresh: bool) -> Vec<Record> {
    let mut rng = Rng::with_seed(8);
    let mut records = Vec::new();
    for number in 0..20_000 {
        let scheduled = 3 * SECOND + number * SECOND / rate;
        let sent = scheduled + rng.i64(30..1100);
        let id = if fresh { number.cast_unsigned() } else { rng.u64(..40) };
        let opened = if fresh { sent } else { SECOND + id.cast_signed() * 7919 };
        let established = opened + if fresh { rng.i64(60..600) } else { 211 };
        let first_byte = sent.max(established) + rng.i64(200..8000);
        let finished = first_byte + rng.i64(5..120);
        let pod = if fresh { rng.u8(..20) } else { (id % 20) as u8 };
        let peer = Peer {
            dialed: Some(SocketAddr::from(([10, 96, 4, 17], 80))),
            backend: Some(SocketAddr::from(([10, 244, pod % 3, pod], 8080))),
            answered_by: Some(format!("checkout-5c9d7f6b8d-x{pod}k2p")),
        };
        records.push(Record::Request(Request {
            traffic: 0,
            scheduled,
            sent: Some(sent),
            first_byte: Some(first_byte),
            finished,
            outcome: Outcome::Ok,
            status: Some(200),
            maybe_processed: true,
            resent: false,
            connection: Some(ConnectionUse { id, opened, established: Some(established), reused: !fresh }),
            peer: peer.clone(),
            detail: None,
        }));
        if fresh {
            let (ended, end) = (finished + rng.i64(5..200), ConnectionEnd::Goodbye);
            let connection = Connection { traffic: 0, id, opened, ended, end, requests: 1, peer, goaways: vec![] };
            records.push(Record::Connection(connection));
        }
    }
    records
}

#[test]
fn a_request_takes_at_most_25_bytes_with_two_flushes_a_second() {
    for (rate, fresh) in [(100, true), (100, false), (10_000, true), (10_000, false)] {
        let records_in_half_a_second = rate as usize / if fresh { 1 } else { 2 };
        let each = file_of(&realistic(rate, fresh), records_in_half_a_second).len() as f64 / 20_000.0;
        assert!(each <= 25.0, "{each} bytes a request at {rate}/s, fresh: {fresh}");
    }
}
