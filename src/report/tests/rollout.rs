//! A made-up history of any size, which holds none of its records.

use std::net::SocketAddr;

use crate::history::{
    ConnectionUse, Container, Deletion, Ending, Endpoint, EndpointChange, Event, Exit, Happening, Note, Peer, Pod,
    Record, Replay, Request, Run, StageFacts, Stream, StreamEnd, TrafficFacts,
};
use crate::model::{
    Bounds, Gate, MILLISECOND, Micros, MomentKind, Outcome, Protocol, Reuse, RouteKind, SECOND, Source, StepFacts,
};

const WARM_UP: Micros = SECOND;
/// The life of a pod as the one that takes the traffic. It is deleted half-way through.
const TURN: Micros = 2 * SECOND;
pub const SLOWEST: Micros = 987_654;

/// Pods take the traffic in turn. Each exits 50 ms after its deletion, and is routed to for `lag` after that.
pub struct Rollout {
    pub terminations: usize,
    pub rate: i64,
    pub lag: Micros,
    /// Goes into every name and message.
    pub text: &'static str,
    pub gates: Vec<Gate>,
    pub ending: Option<Ending>,
}

impl Rollout {
    pub fn clean(terminations: usize) -> Self {
        let gates = Gate::defaults();
        Self { terminations, rate: 100, lag: 0, text: "web", gates, ending: Some(Ending::Complete) }
    }

    pub fn lossy(terminations: usize) -> Self {
        Self { lag: 500 * MILLISECOND, ..Self::clean(terminations) }
    }

    pub fn requests(&self) -> u64 {
        (self.end() * self.rate / SECOND).cast_unsigned()
    }

    fn end(&self) -> Micros {
        WARM_UP + TURN * self.terminations as Micros
    }

    fn deleted(pod: usize) -> Micros {
        WARM_UP + TURN * pod as Micros + TURN / 2
    }

    fn exited(pod: usize) -> Micros {
        Self::deleted(pod) + 50 * MILLISECOND
    }

    fn address(pod: usize) -> SocketAddr {
        SocketAddr::from(([10, 1, (pod / 250) as u8, (pod % 250) as u8 + 1], 8080))
    }

    fn pod(&self, pod: usize) -> Pod {
        Pod {
            uid: format!("uid-{pod}"),
            name: format!("{}-7d9c5f6b88-{pod:05}", self.text),
            node: Some(self.text.into()),
            ips: vec![Self::address(pod).ip()],
            revision: self.text.into(),
            ready: true,
            grace: 30 * SECOND,
            containers: vec![Container { name: self.text.into(), serves: true, ..Container::default() }],
            ..Pod::default()
        }
    }

    fn run(&self) -> Run {
        let requests = TrafficFacts {
            name: self.text.into(),
            protocol: Protocol::Http1,
            method: "GET".into(),
            path: format!("/{}", self.text),
            route: RouteKind::Endpoints,
            dns: None,
            connection: Reuse::Fresh,
            rate: Some(self.rate as f64),
            streams: None,
            across_signal: false,
        };
        let (name, protocol) = ("chat".into(), Protocol::Websocket);
        let streams = TrafficFacts { name, protocol, rate: None, streams: Some(1), ..requests.clone() };
        Run {
            name: self.text.into(),
            stage: StageFacts::Local { command: self.text.into(), routing_lag: self.lag, stop_signal: None },
            traffic: vec![requests, streams],
            steps: vec![StepFacts::NewImage(self.text.into())],
            gates: self.gates.clone(),
            ..Run::default()
        }
    }

    fn termination(&self, pod: usize, tell: &mut dyn FnMut(Micros, Happening)) {
        let (deleted, exited) = (Self::deleted(pod), Self::exited(pod));
        let mut state = self.pod(pod);
        state.deletion = Some(Deletion { requested: Bounds::exactly(deleted), grace: state.grace });
        tell(deleted, Happening::Pod(state.clone()));
        for (moment, at) in
            [(MomentKind::Deleted, deleted), (MomentKind::Signal, deleted), (MomentKind::Exited, exited)]
        {
            let (uid, container, when) = (state.uid.clone(), self.text.into(), Bounds::exactly(at));
            tell(at, Happening::Observed { uid, container, moment, when, source: Source::Process });
        }
        state.containers[0].exit =
            Some(Exit { code: 0, reason: self.text.into(), finished: Some(Bounds::exactly(exited)) });
        tell(exited + self.lag, Happening::Pod(Pod { gone: true, ..state }));
    }

    fn request(&self, number: u64) -> Request {
        let scheduled = number.cast_signed() * SECOND / self.rate;
        let turn = ((scheduled - WARM_UP).max(0) / TURN) as usize;
        let pod = turn + usize::from(scheduled >= Self::exited(turn) + self.lag);
        let is_refused = scheduled >= Self::exited(pod);
        let latency = if number == self.requests() / 2 + 1 { SLOWEST } else { 300 + (number % 7).cast_signed() * 90 };
        let established = (!is_refused).then_some(scheduled + 100);
        Request {
            traffic: 0,
            scheduled,
            sent: Some(scheduled),
            first_byte: established,
            finished: scheduled + latency,
            outcome: if is_refused { Outcome::Refused } else { Outcome::Ok },
            status: (!is_refused).then_some(200),
            maybe_processed: !is_refused,
            resent: false,
            connection: Some(ConnectionUse { id: number, opened: scheduled, established, reused: false }),
            peer: Peer { dialed: Some(Self::address(pod)), backend: None, answered_by: Some(self.text.into()) },
            detail: is_refused.then(|| self.text.into()),
        }
    }

    fn stream(&self, pod: usize) -> Stream {
        let (opened, ended) = (Self::deleted(pod) - SECOND, Self::deleted(pod) + 10 * MILLISECOND);
        Stream {
            traffic: 1,
            slot: 0,
            connection: ConnectionUse { id: (1 << 40) + pod as u64, opened, established: Some(opened), reused: false },
            peer: Peer { dialed: Some(Self::address(pod)), ..Peer::default() },
            opened,
            last_heard: ended,
            ended,
            end: if self.lag > 0 { StreamEnd::Fin } else { StreamEnd::Goodbye },
            code: Some(if self.lag > 0 { 1006 } else { 1001 }),
            messages: 3,
            ids_lost: 0,
            ids_repeated: 0,
            detail: Some(self.text.into()),
        }
    }
}

impl Replay for Rollout {
    fn replay(&self, each: &mut dyn FnMut(&Record)) {
        self.events(&mut |event| each(&Record::Event(Box::new(event.clone()))));
        (0..self.requests()).for_each(|number| each(&Record::Request(self.request(number))));
        (0..self.terminations).for_each(|pod| each(&Record::Stream(self.stream(pod))));
    }

    fn events(&self, each: &mut dyn FnMut(&Event)) {
        let mut tell = |at, what| each(&Event { at, what });
        tell(0, Happening::Run(self.run()));
        (0..=self.terminations).for_each(|pod| tell(0, Happening::Pod(self.pod(pod))));
        let (uid, address) = (Some(self.pod(self.terminations).uid), Self::address(self.terminations));
        let survivor = Endpoint { uid, address, node: None, ready: true, serving: true, terminating: false };
        tell(0, Happening::Endpoints(EndpointChange::between(&[], &[survivor])));
        tell(0, Happening::Note(Note::Sentence(self.text.into())));
        tell(0, Happening::TrafficStarted);
        tell(WARM_UP, Happening::WarmedUp { unclean: vec![] });
        tell(WARM_UP, Happening::StepStarted { step: 0 });
        (0..self.terminations).for_each(|pod| self.termination(pod, &mut tell));
        tell(self.end(), Happening::StepEnded { step: 0, problem: None });
        tell(self.end(), Happening::TrafficStopped);
        tell(self.end(), Happening::Scheduled { traffic: 0, count: self.requests() });
        tell(self.end(), Happening::Scheduled { traffic: 1, count: 0 });
        self.ending.iter().for_each(|ending| tell(self.end(), Happening::Ended(ending.clone())));
    }
}
