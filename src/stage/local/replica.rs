//! One replica's lifecycle, told as a pod's.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rustix::process::Signal;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::advice::{early_exit, never_printed, never_ready};
use super::launch::Launcher;
use super::probe::Prober;
use super::processes;
use super::reaper::Order;
use super::reaper_client::ReaperClient;
use super::stop::{Handler, Progress, Stop, signal_named};
use super::tail::Tail;
use crate::error::{Error, Result};
use crate::history::{Container, Deletion, Disruption, Endpoint, Exit, Happening, Notice, Pod};
use crate::model::{Bounds, Hook, MomentKind, Source, duration, micros};
use crate::scenario::Local;
use crate::stage::{Feed, Log, Milestones};

pub const CONTAINER: &str = "app";
const PROBE_EVERY: Duration = Duration::from_millis(25);
/// A worker that does not say when it is ready is taken to be after this long.
const UNANNOUNCED_START: Duration = Duration::from_secs(1);
/// A pod outlasts its container, which lets the probe of its port see the listener closed.
const LINGER: Duration = Duration::from_millis(100);

/// What all the replicas of a run have in common.
pub struct Shared {
    target: Local,
    feed: Feed,
    launcher: Launcher,
    prober: Prober,
    signal: Signal,
    has_port: bool,
    milestones: Option<Milestones>,
}

impl Shared {
    pub fn new(
        target: Local,
        feed: Feed,
        launcher: Launcher,
        has_port: bool,
        milestones: Option<Milestones>,
    ) -> Result<Self> {
        let signal = signal_named(&target.stop_signal).ok_or_else(|| {
            Error::Input(format!("SIG{} is no stop signal: use TERM, INT, QUIT or the like", target.stop_signal))
        })?;
        Ok(Self { target, feed, launcher, prober: Prober::new()?, signal, has_port, milestones })
    }
}

#[derive(Debug, Clone)]
enum State {
    Starting,
    Ready,
    Ended(Result<()>),
}

#[derive(Clone)]
pub struct Replica {
    pub name: String,
    deletions: mpsc::UnboundedSender<(Disruption, Duration)>,
    state: watch::Receiver<State>,
}

impl Replica {
    /// The future is the replica's lifecycle. When it ends, at `closing` at the latest, no process of the replica is left.
    pub fn start(
        shared: Arc<Shared>,
        name: String,
        port: u16,
        revision: u32,
        log: Log,
        closing: CancellationToken,
    ) -> Result<(Self, impl Future<Output = ()> + use<>)> {
        let Shared { target, feed, launcher, .. } = &*shared;
        let (mut client, carrier) = ReaperClient::open(launcher.reaper(), &target.directory, &log, feed.clock)?;
        client.order(Order::Start(launcher.program(target, &target.command, &name, port)));
        let container =
            Container { name: CONTAINER.into(), serves: true, hook: target.pre_stop.clone(), ..Container::default() };
        let pod = Pod {
            uid: name.clone(),
            name: name.clone(),
            ips: vec![Ipv4Addr::LOCALHOST.into()],
            own_port: Some(port),
            revision: revision.to_string(),
            grace: micros(target.grace),
            containers: vec![container],
            ..Pod::default()
        };
        let (deletions, deleted) = mpsc::unbounded_channel();
        let (states, state) = watch::channel(State::Starting);
        let output =
            log.writer().map_err(|error| Error::Harness(format!("cannot read the output of {name}: {error}")))?;
        let lifecycle = Lifecycle {
            shared,
            announced: CancellationToken::new(),
            name: name.clone(),
            address: (Ipv4Addr::LOCALHOST, port).into(),
            log,
        };
        let live = async move {
            lifecycle.shared.feed.tell(Happening::Pod(pod));
            let mut tail =
                Tail::new(output, lifecycle.shared.feed.clock, |line: &str, when| lifecycle.hear(line, when));
            let outcome = tokio::select! {
                outcome = lifecycle.run(&mut client, deleted, &states) => outcome,
                () = tail.follow() => return,
                () = closing.cancelled() => return,
            };
            tail.finish();
            drop(states.send_replace(State::Ended(outcome)));
        };
        Ok((Self { name, deletions, state }, futures::future::join(live, carrier).map(drop)))
    }

    /// If the replica has crashed, `gone` tells.
    pub fn delete(&self, how: Disruption, grace: Duration) {
        let _ = self.deletions.send((how, grace));
    }

    pub async fn ready(&self) -> Result<()> {
        self.until(|state| !matches!(state, State::Starting)).await
    }

    pub async fn gone(&self) -> Result<()> {
        self.until(|state| matches!(state, State::Ended(_))).await
    }

    async fn until(&self, holds: impl FnMut(&State) -> bool) -> Result<()> {
        match self.state.clone().wait_for(holds).await.as_deref() {
            Ok(State::Ended(outcome)) => outcome.clone(),
            Ok(_) => Ok(()),
            Err(_) => Err(Error::Interrupted),
        }
    }
}

struct Lifecycle {
    shared: Arc<Shared>,
    name: String,
    address: SocketAddr,
    log: Log,
    /// Cancelled when the replica prints that it is ready.
    announced: CancellationToken,
}

impl Lifecycle {
    fn hear(&self, line: &str, when: Bounds) {
        let Shared { target, milestones, .. } = &*self.shared;
        self.log.sift(when.latest, line);
        milestones.iter().for_each(|milestones| milestones.read(&self.name, line, when));
        if target.ready_log.as_ref().is_some_and(|text| console::strip_ansi_codes(line).contains(text)) {
            self.announced.cancel();
        }
    }

    async fn run(
        &self,
        client: &mut ReaperClient,
        mut deleted: mpsc::UnboundedReceiver<(Disruption, Duration)>,
        states: &watch::Sender<State>,
    ) -> Result<()> {
        self.start_up(client).await?;
        self.find_server(client).await;
        self.change_pod(|pod| pod.ready = true);
        self.set_endpoint(Some(false));
        states.send_replace(State::Ready);
        let outcome = tokio::select! {
            biased;
            exit = client.exit() => Err(exit.map_or_else(|error| error, |exit| self.crashed(exit))),
            Some((how, grace)) = deleted.recv() => self.terminate(client, how, grace).await,
        };
        if let Err(error) = &outcome {
            // No request need have failed, but the run no longer measures what it set out to.
            self.shared.feed.tell(Happening::Gap { reason: error.to_string() });
            sleep(self.shared.target.routing_lag).await;
        }
        self.set_endpoint(None);
        self.change_pod(|pod| pod.gone = true);
        outcome.map_err(|error| match error {
            Error::Input(problem) => Error::Input(format!("{problem}.\n{}", self.log.last_output())),
            other => other,
        })
    }

    async fn find_server(&self, client: &ReaperClient) {
        let (Some(main), port) = (client.main, self.address.port()) else { return };
        if let Ok((launch, path)) = tokio::task::spawn_blocking(move || processes::launch(main, port)).await {
            client.order(Order::Watch(path));
            self.change_pod(|pod| pod.containers.iter_mut().for_each(|container| container.launch = launch.clone()));
        }
    }

    async fn start_up(&self, client: &mut ReaperClient) -> Result<()> {
        let Shared { target, prober, .. } = &*self.shared;
        let deadline = Instant::now() + target.ready_timeout;
        let probing = async {
            if let Some(text) = &target.ready_log {
                return timeout_at(deadline, self.announced.cancelled()).await.map_err(|_| never_printed(target, text));
            }
            if !self.shared.has_port && target.ready.is_none() {
                return sleep(UNANNOUNCED_START).map(Ok).await;
            }
            loop {
                match prober.probe(self.address, target.ready.as_deref()).await {
                    Err(_) if Instant::now() < deadline => sleep(PROBE_EVERY).await,
                    answer => return answer.map_err(|unready| never_ready(target, self.address, &unready)),
                }
            }
        };
        let problem = tokio::select! {
            biased;
            exit = client.exit() => early_exit(target, exit.map(|exit| self.exited(exit))?),
            answer = probing => match answer {
                Ok(()) => return Ok(()),
                Err(problem) => problem,
            },
        };
        Err(Error::Input(format!("{problem}\n{}", self.log.last_output())))
    }

    async fn terminate(&self, client: &mut ReaperClient, how: Disruption, grace: Duration) -> Result<()> {
        let Shared { target, feed, signal, .. } = &*self.shared;
        let sent = feed.clock.now();
        let requested = Bounds::exactly(sent);
        feed.tell(Happening::Disrupted { uid: self.name.clone(), how, sent });
        self.change_pod(|pod| pod.deletion = Some(Deletion { requested, grace: micros(grace) }));
        self.notice(Notice::Killing, requested, format!("Stopping container {CONTAINER}"));
        self.observed(MomentKind::Deleted, requested);
        self.observed(MomentKind::Stopping, requested);
        let stopping = async {
            let tell = |progress| match progress {
                Progress::Signalled(when) => self.observed(MomentKind::Signal, when),
                Progress::HookFailed(reason) => {
                    let message = format!("The preStop hook failed: {reason}");
                    self.notice(Notice::FailedPreStopHook, Bounds::exactly(feed.clock.now()), message);
                }
            };
            self.exited(Stop { clock: feed.clock, grace, signal: *signal }.run(client, self.handler(), tell).await?);
            self.change_pod(|pod| {
                for Container { launch, .. } in &mut pod.containers {
                    (launch.outlived, launch.died_of_signal) = (client.outlived, client.died_of_signal);
                }
            });
            sleep(LINGER).await;
            Ok(())
        };
        let unrouting = sleep(target.routing_lag).map(|()| self.set_endpoint(Some(true)));
        tokio::join!(stopping, unrouting).0
    }

    fn handler(&self) -> Handler<'_> {
        let Shared { target, launcher, prober, .. } = &*self.shared;
        match &target.pre_stop {
            Hook::None => Handler::None,
            Hook::Sleep(length) => Handler::Outside(sleep(duration(*length)).map(|()| None).boxed()),
            Hook::Exec(command) => Handler::Exec(launcher.program(target, command, &self.name, self.address.port())),
            Hook::HttpGet(handler) => Handler::Outside(prober.call_hook(self.address, handler).boxed()),
        }
    }

    fn crashed(&self, exit: Exit) -> Error {
        let (name, code) = (&self.name, self.exited(exit));
        Error::Input(format!("{name} exited with {code} though nothing had stopped it"))
    }

    /// Records an exit and returns its code.
    fn exited(&self, exit: Exit) -> i32 {
        exit.finished.into_iter().for_each(|when| self.observed(MomentKind::Exited, when));
        self.change_pod(|pod| {
            pod.ready = false;
            pod.containers.iter_mut().for_each(|container| container.exit = Some(exit.clone()));
        });
        exit.code
    }

    fn observed(&self, moment: MomentKind, when: Bounds) {
        let (uid, container) = (self.name.clone(), CONTAINER.to_owned());
        self.shared.feed.tell(Happening::Observed { uid, container, moment, when, source: Source::Process });
    }

    fn notice(&self, notice: Notice, when: Bounds, message: String) {
        let (uid, container) = (self.name.clone(), Some(CONTAINER.to_owned()));
        self.shared.feed.tell(Happening::Notice { uid, container, notice, when: Some(when), message });
    }

    fn change_pod(&self, change: impl FnOnce(&mut Pod)) {
        let pod = self.shared.feed.view().pods.get(&self.name).cloned();
        if let Some(mut pod) = pod {
            change(&mut pod);
            self.shared.feed.tell(Happening::Pod(pod));
        }
    }

    /// With `None`, the endpoint leaves the list.
    fn set_endpoint(&self, terminating: Option<bool>) {
        let (mut endpoints, serving) = {
            let view = self.shared.feed.view();
            (view.endpoints.clone(), view.pods.get(&self.name).is_some_and(|pod| pod.ready))
        };
        endpoints.retain(|endpoint| endpoint.address != self.address);
        endpoints.extend(terminating.filter(|_| self.shared.has_port).map(|terminating| Endpoint {
            uid: Some(self.name.clone()),
            address: self.address,
            node: None,
            ready: !terminating,
            serving,
            terminating,
        }));
        self.shared.feed.list_endpoints(endpoints);
    }
}
