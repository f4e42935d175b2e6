//! Writes small histories for tests. Every time and length here is in milliseconds.

use std::net::{IpAddr, SocketAddr};

use crate::analysis::{Analysis, PodId, analyse};
use crate::history::*;
use crate::model::{Bounds, Cause, Gate, Hook, MILLISECOND as MS, Outcome, Protocol, Reuse, RouteKind, StepFacts};
use crate::report::Summary;

/// The warm-up ends at 1,000, and the one step runs from 2,000 to 90,000.
pub const END: i64 = 90_000;
/// The pods that are there from the start.
pub const OLD: PodId = 0;
pub const OTHER: PodId = 1;

/// A traffic group, which the run has once a story uses it.
#[derive(Clone, Copy)]
pub struct Kind(pub &'static str, pub Protocol, pub Reuse, pub RouteKind);

pub const FRESH: Kind = Kind("fresh", Protocol::Http1, Reuse::Fresh, RouteKind::Service);
pub const POOLED: Kind = Kind("pooled", Protocol::Http1, Reuse::Pooled, RouteKind::Service);
pub const SLOW: Kind = Kind("slow", Protocol::Http1, Reuse::Fresh, RouteKind::Service);
pub const SLOW_POOLED: Kind = Kind("slow-pooled", Protocol::Http1, Reuse::Pooled, RouteKind::Service);
pub const HTTP2: Kind = Kind("http2", Protocol::Http2, Reuse::Pooled, RouteKind::Service);
pub const CHAT: Kind = Kind("chat", Protocol::Websocket, Reuse::Fresh, RouteKind::Service);
pub const EVENTS: Kind = Kind("events", Protocol::Sse, Reuse::Fresh, RouteKind::Service);

pub struct Story {
    pub run: Run,
    /// The next event about a pod tells of any change made here.
    pub pods: Vec<Pod>,
    pub records: Vec<Record>,
    /// The whole list at each time.
    pub endpoints: Vec<(i64, Vec<Endpoint>)>,
    pub problem: Option<String>,
    /// Whether records name their pod.
    pub conntrack: bool,
}

pub fn container(name: &str, hook: Hook) -> Container {
    Container { name: name.into(), serves: name == "web", hook, ..Container::default() }
}

pub fn sleep(length: i64) -> Hook {
    Hook::Sleep(length * MS)
}

pub fn script(text: &str) -> Hook {
    Hook::Exec(["sh", "-c", text].map(String::from).into())
}

pub fn around(at: i64, by: i64) -> Bounds {
    Bounds::exactly(at * MS).widened(by * MS)
}

impl Story {
    /// Two ready pods with this hook and a grace of 10 s.
    pub fn new(hook: Hook) -> Self {
        let stage = StageFacts::Kubernetes {
            context: "kind-test".into(),
            version: "v1.34.3".into(),
            namespace: "shop".into(),
            workload: "deployment/web".parse().unwrap(),
            service: Some(ServiceFacts::default()),
            has_sleep_action: true,
            own_grace: None,
            own_handlers: Default::default(),
        };
        let run = Run {
            name: "story".into(),
            stage,
            steps: vec![StepFacts::Restart],
            gates: Gate::defaults(),
            ..Run::default()
        };
        let mut story =
            Self { run, pods: Vec::new(), records: Vec::new(), endpoints: Vec::new(), problem: None, conntrack: true };
        for _ in [OLD, OTHER] {
            let pod = story.add_pod(hook.clone(), "first");
            story.turns_ready(pod, 0);
        }
        story
    }

    pub fn service(&mut self) -> &mut ServiceFacts {
        let StageFacts::Kubernetes { service: Some(service), .. } = &mut self.run.stage else { panic!("no Service") };
        service
    }

    pub fn gates(&mut self, gates: &[&str]) {
        self.run.gates = gates.iter().map(|gate| gate.parse().unwrap()).collect();
    }

    pub fn address(&self, pod: PodId) -> SocketAddr {
        (self.pods[pod].ips[0], 8080).into()
    }

    pub fn uid(&self, pod: PodId) -> String {
        self.pods[pod].uid.clone()
    }

    pub fn event(&mut self, at: i64, what: Happening) {
        self.records.push(Record::event(at * MS, what));
    }

    fn add_pod(&mut self, hook: Hook, revision: &str) -> PodId {
        let id = self.pods.len();
        self.pods.push(Pod {
            uid: format!("uid-{id}"),
            name: format!("web-{id}"),
            node: Some(format!("node-{id}")),
            node_ip: Some(IpAddr::from([172, 18, (id >> 8) as u8, id as u8])),
            ips: vec![IpAddr::from([10, 244, (id >> 8) as u8, id as u8])],
            revision: revision.into(),
            grace: 10_000 * MS,
            containers: vec![container("web", hook)],
            ..Pod::default()
        });
        id
    }

    pub fn tell(&mut self, pod: PodId, at: i64) {
        self.event(at, Happening::Pod(self.pods[pod].clone()));
        let endpoint = |pod: &Pod| Endpoint {
            uid: Some(pod.uid.clone()),
            address: (pod.ips[0], 8080).into(),
            node: pod.node.clone(),
            ready: pod.ready && pod.deletion.is_none(),
            serving: pod.ready,
            terminating: pod.deletion.is_some(),
        };
        self.endpoints.push((at + 20, self.pods.iter().filter(|pod| !pod.gone).map(endpoint).collect()));
    }

    /// A pod of a second revision, not yet ready.
    pub fn creates(&mut self, at: i64) -> PodId {
        let pod = self.add_pod(self.pods[OLD].containers[0].hook.clone(), "second");
        self.tell(pod, at);
        pod
    }

    pub fn turns_ready(&mut self, pod: PodId, at: i64) {
        self.pods[pod].ready = true;
        self.tell(pod, at);
    }

    /// The kubelet begins to stop it at the same time.
    pub fn deletes(&mut self, pod: PodId, at: i64) {
        self.pods[pod].deletion = Some(Deletion { requested: around(at, 500), grace: self.pods[pod].grace });
        self.tell(pod, at);
        self.notice(pod, Notice::Killing, at);
    }

    pub fn notice(&mut self, pod: PodId, notice: Notice, at: i64) {
        let (uid, when) = (self.uid(pod), Some(around(at, 1)));
        self.event(at + 30, Happening::Notice { uid, container: None, notice, when, message: String::new() });
    }

    /// The probe finds the port open 10 ms before, and refused 10 ms after.
    pub fn closes(&mut self, pod: PodId, at: i64) {
        let (uid, open) = (self.uid(pod), (at - 10) * MS);
        self.event(
            at - 10,
            Happening::Listener { uid: uid.clone(), state: ListenerState::Open, sent: open, previous: None },
        );
        let (state, sent) = (ListenerState::Refused, (at + 10) * MS);
        self.event(at + 10, Happening::Listener { uid, state, sent, previous: Some(open) });
    }

    pub fn answers(&mut self, pod: PodId, at: i64, answered: bool) {
        self.event(at, Happening::Answered { uid: self.uid(pod), answered });
    }

    /// Every container that has not yet exited does, and the pod goes.
    pub fn exits(&mut self, pod: PodId, at: i64, code: i32) {
        for container in &mut self.pods[pod].containers {
            container.exit.get_or_insert(exit(at, code));
        }
        self.tell(pod, at + 300);
        self.pods[pod].gone = true;
        self.tell(pod, at + 500);
    }

    /// `OLD` is deleted at 10,000, and closes its listener and exits at these times.
    pub fn stops(&mut self, closed: i64, exited: i64, code: i32) {
        self.deletes(OLD, 10_000);
        self.closes(OLD, closed);
        self.exits(OLD, exited, code);
    }

    fn traffic(&mut self, Kind(name, protocol, connection, route): Kind) -> TrafficId {
        let known = self.run.traffic.iter().position(|traffic| traffic.name == name);
        known.unwrap_or_else(|| {
            self.run.traffic.push(TrafficFacts {
                name: name.into(),
                protocol,
                method: "GET".into(),
                path: "/".into(),
                route,
                dns: None,
                connection,
                rate: (!protocol.is_stream()).then_some(100.0),
                streams: protocol.is_stream().then_some(10),
                across_signal: false,
            });
            self.run.traffic.len() - 1
        }) as TrafficId
    }

    fn peer(&self, kind: Kind, pod: PodId) -> Peer {
        match kind.3 {
            RouteKind::Headless | RouteKind::Endpoints => Peer { dialed: Some(self.address(pod)), ..Peer::default() },
            RouteKind::Url | RouteKind::Ingress | RouteKind::Broker => Peer::default(),
            RouteKind::Service | RouteKind::Nodeport => Peer {
                dialed: Some(([10, 96, 0, 1], 80).into()),
                backend: self.conntrack.then(|| self.address(pod)),
                answered_by: None,
            },
        }
    }

    /// A pooled request reuses a connection of the warm-up, whose id is its pod's.
    pub fn request(&mut self, kind: Kind, pod: PodId, sent: i64, ended: i64, outcome: Outcome) -> &mut Request {
        let reused = kind.2 == Reuse::Pooled && !outcome.is_connect_failure();
        let opened = if reused { 500 * MS } else { sent * MS };
        let id = if reused { pod } else { 1000 + self.records.len() } as u64;
        let established = (!outcome.is_connect_failure()).then_some(opened);
        let request = Request {
            traffic: self.traffic(kind),
            scheduled: sent * MS,
            sent: Some(sent * MS),
            first_byte: matches!(outcome, Outcome::Ok | Outcome::Status | Outcome::Truncated).then_some(ended * MS),
            finished: ended * MS,
            outcome,
            status: (outcome == Outcome::Status).then_some(503),
            maybe_processed: established.is_some(),
            resent: false,
            connection: Some(ConnectionUse { id, opened, established, reused }),
            peer: self.peer(kind, pod),
            detail: None,
        };
        self.records.push(Record::Request(request));
        let Some(Record::Request(request)) = self.records.last_mut() else { unreachable!() };
        request
    }

    pub fn serves(&mut self, kind: Kind, pod: PodId, sent: i64, length: i64) -> &mut Request {
        self.request(kind, pod, sent, sent + length, Outcome::Ok)
    }

    /// The end of a pod's pooled connection.
    pub fn hangs_up(&mut self, kind: Kind, pod: PodId, at: i64, goaway: Option<i64>) {
        let goaways = goaway.map(|at| GoAway { at: at * MS, code: 0, last_stream: 1 }).into_iter().collect();
        let (traffic, peer, end) = (self.traffic(kind), self.peer(kind, pod), ConnectionEnd::Fin);
        let (id, opened, ended) = (pod as u64, 500 * MS, at * MS);
        self.records.push(Record::Connection(Connection {
            traffic,
            id,
            opened,
            ended,
            end,
            requests: 9,
            peer,
            goaways,
        }));
    }

    /// A stream of slot 0, with its opening.
    pub fn stream(&mut self, kind: Kind, pod: PodId, opened: i64, ended: i64, end: StreamEnd) {
        let opening = self.serves(kind, pod, opened - 1, 1).clone();
        self.records.push(Record::Stream(Stream {
            traffic: opening.traffic,
            slot: 0,
            connection: opening.connection.unwrap(),
            peer: opening.peer,
            opened: opened * MS,
            last_heard: (ended - 100).max(opened) * MS,
            ended: ended * MS,
            end,
            code: None,
            messages: 1,
            ids_lost: 0,
            ids_repeated: 0,
            detail: None,
        }));
    }

    pub fn history(&self) -> Vec<Record> {
        let event = |at, what| Record::event(at * MS, what);
        let mut history = vec![
            event(0, Happening::Run(self.run.clone())),
            event(100, Happening::TrafficStarted),
            event(1_000, Happening::WarmedUp { unclean: Vec::new() }),
            event(2_000, Happening::StepStarted { step: 0 }),
            event(END, Happening::StepEnded { step: 0, problem: self.problem.clone() }),
            event(END, Happening::TrafficStopped),
        ];
        history.extend(self.records.iter().cloned());
        let (mut lists, mut listed) = (self.endpoints.clone(), Vec::new());
        lists.sort_by_key(|(at, _)| *at);
        for (at, endpoints) in lists {
            history.push(event(at, Happening::Endpoints(EndpointChange::between(&listed, &endpoints))));
            listed = endpoints;
        }
        history.sort_by_key(Record::time);
        for traffic in 0..self.run.traffic.len() as TrafficId {
            let is_its = |record: &&Record| matches!(record, Record::Request(request) if request.traffic == traffic);
            let count = self.records.iter().filter(is_its).count() as u64;
            history.push(event(END, Happening::Scheduled { traffic, count }));
        }
        history.push(event(END, Happening::Ended(Ending::Complete)));
        history
    }

    pub fn analyse(&self) -> Analysis {
        analyse(&self.history())
    }

    pub fn summary(&self) -> Summary {
        Summary::from(&self.analyse())
    }

    pub fn causes(&self) -> Vec<Cause> {
        self.analyse().findings.iter().map(|finding| finding.cause).collect()
    }
}

/// Known to within 100 ms.
pub fn exit(at: i64, code: i32) -> Exit {
    Exit { code, reason: if code == 0 { "Completed" } else { "Error" }.into(), finished: Some(around(at, 100)) }
}
