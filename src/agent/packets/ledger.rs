//! Which pod each marked request went to, and which stopping pods a proxy tried in vain.

use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, SocketAddr};

use foldhash::{HashMap, HashSet};

use crate::history::{Content, Endpoint, Happening, Packet, Proxied, Record, Request, Stream, is_pinned};
use crate::model::{MILLISECOND, Micros, SECOND, micros};
use crate::scenario::Traffic;
use crate::traffic::Command;

/// How late a busy observer can stamp a packet.
pub const LATE: Micros = 20 * MILLISECOND;
/// How far the clocks of an agent and an observer can differ.
const SKEW: Micros = 3 * MILLISECOND;
/// Attempts on a pod that come closer together than this add nothing.
const GRAIN: Micros = 2 * MILLISECOND;

#[derive(Default)]
pub struct Ledger {
    /// For each traffic group that crosses a proxy, whether its exchanges are streams.
    groups: Vec<Option<bool>>,
    /// How long a request can last.
    memory: Micros,
    /// The agents' own connects are probes, and no proxy's attempts.
    agents: Vec<IpAddr>,
    /// The UID of the last pod at each address.
    pods: HashMap<SocketAddr, String>,
    /// With when an attempt on each was last told.
    terminating: HashMap<String, Option<Micros>>,
    proxies: HashSet<IpAddr>,
    is_encrypted: bool,
    /// By mark. Of a request that the proxy sent twice, the last.
    arrivals: HashMap<u64, (Micros, SocketAddr)>,
    syns: HashSet<(u32, SocketAddr)>,
    /// What the two above hold, oldest first.
    ages: VecDeque<Packet>,
    /// The connects to terminating pods that no request has accounted for, with the pod's UID.
    attempts: BTreeMap<(Micros, SocketAddr), String>,
    /// By connection, when each stream that is still open did, and where.
    openings: HashMap<u64, Vec<(Micros, Option<SocketAddr>)>>,
}

impl Ledger {
    pub fn new(traffic: &[Traffic], endpoints: &[Endpoint], agents: Vec<IpAddr>) -> Self {
        let group = |it: &Traffic| it.route.is_proxied().then(|| it.protocol().is_stream());
        let memory = micros(traffic.iter().map(|it| it.timeout).max().unwrap_or_default()) + 10 * SECOND;
        let mut ledger = Self { groups: traffic.iter().map(group).collect(), memory, agents, ..Self::default() };
        ledger.list(endpoints);
        ledger
    }

    fn list(&mut self, endpoints: &[Endpoint]) {
        self.pods.extend(endpoints.iter().filter_map(|it| Some((it.address, it.uid.clone()?))));
    }

    pub(super) fn follow(&mut self, command: &Command) {
        if let Command::Endpoints(change) = command {
            self.list(&change.listed);
        } else if let Command::Deleted { uid } = command {
            self.terminating.insert(uid.clone(), None);
        }
    }

    pub(super) fn see(&mut self, packet: &Packet, out: &mut Vec<Record>) {
        let Some(uid) = self.pods.get(&packet.to) else { return };
        let Packet { at, from, to, holds } = *packet;
        match holds {
            Content::Mark(mark) => {
                self.proxies.extend(Some(from.ip()).filter(|ip| !self.agents.contains(ip)));
                let arrival = self.arrivals.entry(mark).or_insert((at, to));
                if arrival.1 != to && arrival.0 < at {
                    *arrival = (at, to);
                }
            }
            Content::Syn(sequence) => {
                let matters = self.proxies.contains(&from.ip()) && self.terminating.contains_key(uid);
                if !matters || !self.syns.insert((sequence, to)) {
                    return;
                }
                self.attempts.insert((at, to), uid.clone());
            }
            Content::Tls => {
                if !std::mem::replace(&mut self.is_encrypted, true) {
                    out.push(Record::event(at, Happening::Proxied(Proxied::Encrypted)));
                }
                return;
            }
        }
        self.ages.push_back(*packet);
        self.forget(at - self.memory);
    }

    fn forget(&mut self, before: Micros) {
        while let Some(old) = self.ages.pop_front_if(|packet| packet.at < before) {
            match old.holds {
                Content::Mark(mark) => drop(self.arrivals.remove(&mark)),
                Content::Syn(sequence) => {
                    self.syns.remove(&(sequence, old.to));
                    self.attempts.remove(&(old.at, old.to));
                }
                Content::Tls => {}
            }
        }
    }

    /// Passes a record on, with its pod if that was seen.
    pub(super) fn name(&mut self, mut record: Record, out: &mut Vec<Record>) {
        if let Record::Request(request) = &mut record {
            self.request(request, out);
        } else if let Record::Stream(stream) = &mut record {
            stream.peer.backend = self.stream(stream).or(stream.peer.backend);
        }
        out.push(record);
    }

    fn request(&mut self, request: &mut Request, out: &mut Vec<Record>) -> Option<()> {
        let is_stream = (*self.groups.get(usize::from(request.traffic))?)?;
        let connection = request.connection.filter(|connection| !is_pinned(connection.id))?;
        let arrival = self.arrivals.remove(&request.mark()?);
        let pod = arrival.map(|(_, pod)| pod);
        request.peer.backend = pod.or(request.peer.backend);
        if is_stream && !request.outcome.is_failure() {
            self.openings.entry(connection.id).or_default().push((request.finished, pod));
        }

        // One connect is put down to each request, so that a proxy's health checks do not pass for its routing.
        let until = arrival.map_or(request.finished + LATE, |(at, _)| at);
        let from = (request.began() - SKEW, SocketAddr::from(([0, 0, 0, 0], 0)));
        let (&(at, address), _) = self.attempts.range(from..).next().filter(|((at, _), _)| *at <= until)?;
        let uid = self.attempts.remove(&(at, address)).filter(|_| pod != Some(address))?;
        let told = self.terminating.get_mut(&uid).filter(|told| told.is_none_or(|told| (at - told).abs() >= GRAIN))?;
        *told = Some(at);
        out.push(Record::event(at, Happening::Proxied(Proxied::Attempted { uid })));
        Some(())
    }

    /// Streams that share a connection are told apart by when they opened, unless they did so together.
    fn stream(&mut self, stream: &Stream) -> Option<SocketAddr> {
        let openings = self.openings.get_mut(&stream.connection.id)?;
        let own = (0..openings.len()).min_by_key(|index| openings[*index].0.abs_diff(stream.opened))?;
        let (opened, pod) = openings.swap_remove(own);
        let rivals = openings.iter_mut().filter(|(at, other)| (at - opened).abs() < MILLISECOND && *other != pod);
        let is_alone = rivals.map(|(_, other)| *other = None).count() == 0;
        if openings.is_empty() {
            self.openings.remove(&stream.connection.id);
        }
        pod.filter(|_| is_alone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::ConnectionUse;
    use crate::model::{Outcome, Protocol};
    use crate::scenario::{Load, Route};

    const AGENT: u8 = 8;
    const PROXY: u8 = 9;

    fn address(host: u8) -> SocketAddr {
        ([10, 0, 0, host], 8080).into()
    }

    fn request(sent: Micros, length: Micros) -> Request {
        let (sent, finished) = (sent * MILLISECOND, (sent + length) * MILLISECOND);
        let connection = Some(ConnectionUse { id: 1, opened: 0, established: Some(0), reused: true });
        Request { sent: Some(sent), finished, connection, outcome: Outcome::Ok, ..Request::unsent(0, sent) }
    }

    fn mark(request: &Request) -> Content {
        Content::Mark(request.mark().unwrap())
    }

    /// The pods are hosts 1 and 2, and the first is terminating. Gives the request's pod, and the attempts told.
    fn joined(request: Request, packets: &[(Micros, u8, u8, Content)]) -> (Option<SocketAddr>, Vec<Micros>) {
        let traffic = Traffic { route: Route::Ingress, ..Traffic::new("front", Protocol::Http1, Load::Rate(1.0)) };
        let endpoints = [1, 2].map(|host| Endpoint {
            uid: Some(host.to_string()),
            address: address(host),
            node: None,
            ready: true,
            serving: true,
            terminating: false,
        });
        let (mut ledger, mut out) = (Ledger::new(&[traffic], &endpoints, vec![address(AGENT).ip()]), Vec::new());
        ledger.follow(&Command::Deleted { uid: "1".into() });
        let earlier = [(0, PROXY, 2, Content::Mark(0)), (0, AGENT, 2, Content::Mark(1))];
        for &(at, from, to, holds) in earlier.iter().chain(packets) {
            ledger.see(&Packet { at: at * MILLISECOND, from: address(from), to: address(to), holds }, &mut out);
        }
        ledger.name(Record::Request(request), &mut out);
        let Some(Record::Request(request)) = out.pop() else { panic!("the request was lost") };
        (request.peer.backend, out.iter().map(|attempt| attempt.time() / MILLISECOND).collect())
    }

    #[test]
    fn a_request_is_at_the_last_pod_that_it_was_sent_to_and_never_at_the_proxy() {
        let sent = request(100, 50);
        let packets = [(120, PROXY, 2, mark(&sent)), (101, PROXY, 1, mark(&sent)), (130, AGENT, PROXY, mark(&sent))];
        assert_eq!(joined(sent, &packets), (Some(address(2)), vec![]));
    }

    #[test]
    fn a_connect_to_a_stopping_pod_is_an_attempt_unless_the_request_arrived_there() {
        let sent = request(100, 3_000);
        let syn = (101, PROXY, 1, Content::Syn(7));
        assert_eq!(joined(sent.clone(), &[syn]), (None, vec![101]));
        assert_eq!(joined(sent.clone(), &[syn, (3_000, PROXY, 2, mark(&sent))]), (Some(address(2)), vec![101]));
        assert_eq!(joined(sent.clone(), &[syn, (102, PROXY, 1, mark(&sent))]), (Some(address(1)), vec![]));
    }

    #[test]
    fn probes_and_retransmissions_are_no_attempts() {
        let others = [(101, AGENT, 1, Content::Syn(1)), (102, 7, 1, Content::Syn(2))];
        let repeated = [(50, PROXY, 1, Content::Syn(3)), (1_050, PROXY, 1, Content::Syn(3))];
        assert_eq!(joined(request(100, 3_000), &[others, repeated].concat()), (None, vec![]));
    }
}
