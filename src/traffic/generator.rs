//! The generator's thread: starts the traffic, obeys commands and hands over records.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, LocalOptions, LocalRuntime};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;
use tokio::time::MissedTickBehavior;

use super::flow::Flow;
use super::net::Sockets;
use super::work::Lookups;
use super::world::World;
use super::{Command, Handle, Plan, Probe, Share, across, hold, late, login, pacer, preflight, probe};
use crate::error::{Error, Result};
use crate::history::{EndpointChange, Happening, JobEvent, Note, Record};
use crate::model::{Clock, MILLISECOND, Micros, micros};
use crate::scenario::Role;

const TICK: Duration = Duration::from_millis(50);
/// A tick this late means that the generator was not running.
const STALL: Micros = 250 * MILLISECOND;
/// Descriptors for the runtime, probes and requests in flight.
const SPARE_DESCRIPTORS: u64 = 256;
/// Programs on the local stage inherit the limit, and some size their tables by it.
const MOST_DESCRIPTORS: u64 = 1 << 20;

/// Starts a generator on a thread of its own.
pub fn spawn(plan: Plan, clock: Clock) -> Result<Handle> {
    let (commands, command_queue) = mpsc::unbounded_channel();
    let (record_queue, records) = mpsc::unbounded_channel();
    let (prepared, preparation) = std::sync::mpsc::channel();
    let thread = move || match Generator::new(plan, clock, record_queue) {
        Ok((generator, runtime)) => {
            let _ = prepared.send(Ok(()));
            generator.run(runtime, command_queue);
        }
        Err(error) => drop(prepared.send(Err(error))),
    };
    std::thread::Builder::new().name("traffic".to_owned()).spawn(thread).map_err(cannot_start)?;
    preparation.recv().map_err(cannot_start)??;
    Ok(Handle { commands, records })
}

fn cannot_start(error: impl std::fmt::Display) -> Error {
    Error::Harness(format!("cannot start the traffic generator: {error}"))
}

struct Generator {
    world: Rc<World>,
    flows: Rc<[Rc<Flow>]>,
    lookups: Lookups,
    records: mpsc::UnboundedSender<Vec<Record>>,
}

impl Generator {
    fn new(plan: Plan, clock: Clock, records: mpsc::UnboundedSender<Vec<Record>>) -> Result<(Self, LocalRuntime)> {
        if plan.share.index >= plan.share.of {
            return Err(cannot_start(format_args!("there is no share {} of {}", plan.share.index, plan.share.of)));
        }
        let runtime =
            Builder::new_current_thread().enable_all().build_local(LocalOptions::default()).map_err(cannot_start)?;
        let _inside = runtime.enter();
        let world = Rc::new(World::new(clock, plan.share, Sockets::new(plan.conntrack)?));
        world.change_endpoints(EndpointChange::between(&[], &plan.endpoints));
        let flows = (0..)
            .zip(plan.traffic)
            .map(|(id, traffic)| Flow::new(id, traffic, &plan.destination, &world).map(Rc::new))
            .collect::<Result<Rc<[_]>>>()?;
        raise_descriptor_limit(&world, flows.iter().map(|flow| flow.standing_connections() as u64).sum());
        let lookups = Lookups::new(&flows, &plan.destination, &world)?;
        Ok((Self { world, flows, lookups, records }, runtime))
    }

    fn run(self, runtime: LocalRuntime, commands: mpsc::UnboundedReceiver<Command>) {
        runtime.block_on(self.serve(commands));
        let handle = runtime.handle().clone();
        drop(runtime);
        for flow in self.flows.iter() {
            flow.pool.clear();
            if let count @ 1.. = flow.group.not_serving.get() {
                self.world.event(Happening::Note(Note::NotServing { traffic: flow.id, count }));
            }
            self.world.event(Happening::Scheduled { traffic: flow.id, count: flow.group.scheduled.get() });
        }
        self.hand_over();
        // An AMQP connection asks for the runtime as it is dropped.
        let _inside = handle.enter();
        drop(self);
    }

    async fn serve(&self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let world = &self.world;
        let (start, awaited_start) = oneshot::channel();
        let mut start = Some(start);
        world.work.spawn_local(send_traffic(
            world.clone(),
            self.flows.clone(),
            self.lookups.flows().collect(),
            awaited_start,
        ));
        world.work.close();
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut last_tick = world.now();
        let mut finished = std::pin::pin!(self.finish());
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick() => {
                    let since = std::mem::replace(&mut last_tick, world.now());
                    if last_tick - since > micros(TICK) + STALL {
                        world.event(Happening::Stall { since });
                    }
                    self.flows.iter().for_each(|flow| flow.pool.sweep(last_tick));
                    self.hand_over();
                }
                command = commands.recv() => match command {
                    Some(Command::Start { at }) => drop(start.take().map(|start| start.send(at))),
                    Some(Command::Endpoints(change)) => world.change_endpoints(change),
                    Some(Command::Measure) => world.measuring.set(true),
                    Some(Command::Expect { traffic, statuses }) => {
                        self.flows.get(usize::from(traffic)).inspect(|flow| flow.group.narrow(&statuses));
                    }
                    Some(Command::Deleted { uid }) => world.set_deleted(uid),
                    Some(Command::Signalled { uid }) => world.set_signalled(uid),
                    Some(Command::Probe(pod)) => self.attend(pod),
                    Some(Command::Gone { uid }) => world.set_gone(uid),
                    Some(Command::Stop) => world.stopping.cancel(),
                    Some(Command::Deadline) => world.deadline.cancel(),
                    Some(Command::Abort) | None => return,
                },
                () = self.records.closed() => return,
                () = &mut finished => return,
            }
        }
    }

    /// Ends once it has been stopped, nothing is in flight, and any jobs have been waited for.
    async fn finish(&self) {
        let world = &self.world;
        let sent = async {
            world.stopping.cancelled().await;
            world.work.wait().await
        };
        if self.flows.iter().all(|flow| flow.traffic.work.is_none()) {
            return sent.await;
        }
        let told = async {
            sent.await;
            world.event(Happening::Job(JobEvent::AllSent));
        };
        tokio::join!(told, self.lookups.follow(world, &self.flows));
    }

    /// Starts all that is sent to a terminating pod's own address.
    fn attend(&self, pod: Probe) {
        let (world, has_closed) = (&self.world, Rc::<Cell<bool>>::default());
        for flow in self.flows.iter().filter(|flow| flow.traffic.role == Role::AcrossSignal) {
            world.work.spawn_local(across::keep_open(flow.clone(), pod.clone()));
        }
        for flow in late::flows(&self.flows) {
            world.work.spawn_local(late::dial(flow.clone(), pod.clone()));
            spawn_local(late::try_after_signal(flow, pod.clone()));
        }
        if let Some(order) = pod.hold
            && let Some(flow) = self.flows.get(usize::from(order.traffic))
        {
            world.work.spawn_local(hold::across_signal(flow.clone(), pod.clone(), order, has_closed.clone()));
        }
        spawn_local(probe::watch(world.clone(), self.flows.clone(), pod, has_closed));
    }

    fn hand_over(&self) {
        let batch = self.world.take_records();
        if !batch.is_empty() {
            // With nobody listening, `serve` is about to return.
            let _ = self.records.send(batch);
        }
    }
}

async fn send_traffic(
    world: Rc<World>,
    flows: Rc<[Rc<Flow>]>,
    lookups: Vec<Rc<Flow>>,
    start: oneshot::Receiver<Micros>,
) {
    let traffic = async {
        futures::future::join_all(flows.iter().map(|flow| preflight::await_route(flow))).await;
        login::start(&[&flows[..], &lookups].concat()).await;
        let start = if world.share == Share::WHOLE {
            world.now()
        } else {
            world.event(Happening::AwaitingStart);
            let Ok(start) = start.await else { return };
            start
        };
        world.record(Record::event(start, Happening::TrafficStarted));
        pacer::run(&world, &flows, start).await;
    };
    world.stopping.run_until_cancelled(traffic).await;
}

fn raise_descriptor_limit(world: &World, connections: u64) {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(MOST_DESCRIPTORS);
    if limit.current.is_some_and(|current| current < wanted) {
        // A refusal leaves the old limit, which is judged below.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
    let needed = connections + SPARE_DESCRIPTORS;
    if let Some(allowed) = getrlimit(Resource::Nofile).current.filter(|allowed| *allowed < needed) {
        world.note(Note::FewDescriptors { allowed, needed });
    }
}
