//! Running counts of the traffic: enough to pace a run and to show its progress, and no part of its verdict.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use foldhash::HashSet;

use super::job_tally::JobTally;
use super::trouble::Trouble;
use crate::history::{Happening, Peer, Pod, Record};
use crate::model::{Micros, Outcome, SECOND};
use crate::scenario::{Expect, Load, Traffic};

const CLEAN_STRETCH: Micros = SECOND;

#[derive(Debug, Default)]
pub struct Tally {
    /// When the last generator so far began to send.
    pub started: Option<Micros>,
    pub has_failed_login: bool,
    pub traffic: Vec<Counts>,
    pub jobs: JobTally,
    /// By traffic group.
    pub troubles: Vec<Trouble>,
    is_warm: bool,
    /// For each traffic group, when each status that counted as served was first and last seen.
    statuses: Vec<BTreeMap<u16, (Micros, Micros)>>,
    addresses: HashSet<SocketAddr>,
    names: HashSet<String>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub ok: u64,
    pub failed: u64,
    pub cut: u64,
    last_harm: Option<Micros>,
    ok_since_harm: bool,
}

impl Tally {
    pub fn new(groups: &[Traffic]) -> Self {
        let (traffic, troubles) = (groups.len(), groups.iter().map(Trouble::new).collect());
        Self {
            troubles,
            traffic: vec![Counts::default(); traffic],
            statuses: vec![BTreeMap::new(); traffic],
            ..Self::default()
        }
    }

    pub fn count(&mut self, record: &Record) {
        if let Record::Event(event) = record {
            self.jobs.count(&event.what);
        }
        match record {
            Record::Event(event) => match &event.what {
                Happening::TrafficStarted => self.started = self.started.max(Some(event.at)),
                Happening::LoginFailed { .. } => self.has_failed_login = true,
                Happening::WarmedUp { .. } => self.is_warm = true,
                // A new pod may get the address, or the name, of one that has gone.
                Happening::Pod(pod) if pod.gone => {
                    self.addresses.retain(|address| !pod.listens_on(*address));
                    self.names.remove(&pod.name);
                }
                _ => {}
            },
            Record::Request(request) => {
                self.reached(&request.peer);
                let Some(counts) = self.traffic.get_mut(usize::from(request.traffic)) else { return };
                self.troubles[usize::from(request.traffic)].count(request, self.is_warm);
                if request.outcome == Outcome::Ok {
                    counts.ok += 1;
                    counts.ok_since_harm = true;
                    if let Some(status) = request.status {
                        let seen = self.statuses[usize::from(request.traffic)].entry(status);
                        let (_, last) = seen.or_insert((request.finished, request.finished));
                        *last = request.finished.max(*last);
                    }
                } else if request.outcome.is_failure() {
                    counts.failed += 1;
                    counts.harmed(request.finished);
                }
            }
            Record::Stream(stream) if stream.end.is_cut() => {
                let Some(counts) = self.traffic.get_mut(usize::from(stream.traffic)) else { return };
                counts.cut += 1;
                counts.harmed(stream.ended);
            }
            _ => {}
        }
    }

    fn reached(&mut self, peer: &Peer) {
        self.addresses.extend(peer.backend.or(peer.dialed));
        // A server that names itself differently each time must not fill the driver's memory.
        if let Some(name) = &peer.answered_by
            && self.names.len() < 100_000
            && !self.names.contains(name)
        {
            self.names.insert(name.clone());
        }
    }

    pub fn has_reached(&self, pod: &Pod) -> bool {
        self.names.contains(&pod.name) || self.addresses.iter().any(|address| pod.listens_on(*address))
    }

    /// The statuses of a traffic group's last second of answers.
    pub fn recent_statuses(&self, index: usize) -> Vec<u16> {
        let seen = &self.statuses[index];
        let latest = seen.values().map(|(_, last)| *last).max().unwrap_or_default();
        seen.iter().filter(|(_, (_, last))| latest - last <= CLEAN_STRETCH).map(|(status, _)| *status).collect()
    }

    /// A server that has just started may answer 404 until its routes are there, which must not become expected. So
    /// any status but a success has to last.
    pub fn has_steady_statuses(&self, index: usize, now: Micros) -> bool {
        self.recent_statuses(index).into_iter().all(Expect::is_success)
            || self.statuses[index].values().all(|(first, _)| now - first >= 2 * CLEAN_STRETCH)
    }

    /// Whether a traffic group has had its clean stretch by `now`, or has failed no more often than `tolerate` allows.
    pub fn is_clean(&self, index: usize, traffic: &Traffic, tolerate: f64, now: Micros) -> bool {
        let (Some(started), Some(counts)) = (self.started, self.traffic.get(index)) else { return false };
        let needed = match traffic.load {
            Load::Streams(streams) if traffic.protocol().is_stream() => u64::from(streams),
            Load::Streams(_) | Load::Rate(_) => 1,
        };
        let harms = counts.failed + counts.cut;
        let tolerated = harms as f64 <= tolerate * (harms + counts.ok) as f64;
        let since = if tolerated { started } else { counts.last_harm.unwrap_or(started) };
        counts.ok >= needed && (tolerated || counts.ok_since_harm) && now - since >= CLEAN_STRETCH
    }
}

impl Counts {
    fn harmed(&mut self, at: Micros) {
        self.last_harm = self.last_harm.max(Some(at));
        self.ok_since_harm = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::Request;
    use crate::model::{MILLISECOND, Protocol};

    fn tally(requests: &[(Micros, Outcome)]) -> Tally {
        let mut tally = Tally::new(&[self::requests()]);
        tally.count(&Record::event(0, Happening::TrafficStarted));
        for &(at, outcome) in requests {
            tally.count(&Record::Request(Request { outcome, ..Request::unsent(0, at * MILLISECOND) }));
        }
        tally
    }

    fn requests() -> Traffic {
        Traffic::new("fresh", Protocol::Http1, Load::Rate(10.0))
    }

    #[test]
    fn a_failure_starts_the_clean_stretch_again() {
        let tally = tally(&[(100, Outcome::Ok), (900, Outcome::Refused), (950, Outcome::Ok)]);
        assert!(!tally.is_clean(0, &requests(), 0.0, 1800 * MILLISECOND));
        assert!(tally.is_clean(0, &requests(), 0.0, 1900 * MILLISECOND));
    }

    #[test]
    fn silence_is_not_a_clean_stretch() {
        for history in [&[][..], &[(100, Outcome::Unsent)], &[(100, Outcome::Ok), (200, Outcome::Reset)]] {
            assert!(!tally(history).is_clean(0, &requests(), 0.0, 60 * SECOND));
        }
    }

    #[test]
    fn failures_within_the_tolerance_do_not_prolong_warm_up() {
        let tally = tally(&[(100, Outcome::Ok), (200, Outcome::Ok), (300, Outcome::Ok), (990, Outcome::Status)]);
        assert!(tally.is_clean(0, &requests(), 0.25, SECOND));
        assert!(!tally.is_clean(0, &requests(), 0.2, SECOND));
    }

    #[test]
    fn a_status_that_is_no_success_is_expected_only_if_it_lasts() {
        let answering = |status: fn(Micros) -> u16, until: Micros| {
            let mut tally = tally(&[]);
            for at in (0..=until).step_by(100) {
                let request = Request { status: Some(status(at)), ..Request::unsent(0, at * MILLISECOND) };
                tally.count(&Record::Request(Request { outcome: Outcome::Ok, ..request }));
            }
            tally.has_steady_statuses(0, until * MILLISECOND).then(|| tally.recent_statuses(0))
        };
        assert_eq!(answering(|_| 200, 1000), Some(vec![200]));
        assert_eq!((answering(|_| 404, 1000), answering(|_| 404, 2000)), (None, Some(vec![404])));
        let starting = |at| if at < 1500 { 404 } else { 200 };
        assert_eq!((answering(starting, 2000), answering(starting, 2600)), (None, Some(vec![200])));
        assert_eq!(answering(|at| if at % 500 == 0 { 404 } else { 200 }, 2100), Some(vec![200, 404]));
    }

    #[test]
    fn every_stream_must_have_opened() {
        let streams = Traffic::new("chat", Protocol::Websocket, Load::Streams(2));
        assert!(!tally(&[(100, Outcome::Ok)]).is_clean(0, &streams, 0.0, 5 * SECOND));
        assert!(tally(&[(100, Outcome::Ok), (200, Outcome::Ok)]).is_clean(0, &streams, 0.0, 5 * SECOND));
    }
}
