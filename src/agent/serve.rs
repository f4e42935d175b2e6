//! The agent's side of the link: it runs the generator and keeps its records until the driver has them.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::message::{FromAgent, Order, ToAgent, Wire};
use super::packets;
use crate::history::{self, Happening, Record};
use crate::model::Clock;
use crate::traffic::{self, Command, Handle};

/// Traffic stops when the driver has been silent for this long.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// The agent waits this long for a driver to come back for its records.
const PATIENCE: Duration = Duration::from_secs(120);
/// The driver comes when the target is ready, which can be slow.
const FIRST_PATIENCE: Duration = Duration::from_secs(3600);
const SOCKET: &str = "agent.sock";

enum Generator {
    Waiting,
    Running { handle: Handle, clock: Clock, abandoned: bool },
    Finished,
}

struct Agent {
    clock: Clock,
    generator: Generator,
    orders: usize,
    /// The batches from number `dropped` on.
    spool: VecDeque<Vec<u8>>,
    dropped: u64,
    heard: Instant,
}

struct Driver {
    wire: Wire<UnixStream>,
    /// The next batch to send, once the driver has said which it has.
    next: Option<u64>,
    told_finished: bool,
}

pub async fn serve(folder: &Path, clock: Clock) -> io::Result<()> {
    let listener = UnixListener::bind(folder.join(SOCKET))?;
    let mut agent = Agent {
        clock,
        generator: Generator::Waiting,
        orders: 0,
        spool: VecDeque::new(),
        dropped: 0,
        heard: Instant::now(),
    };
    let mut driver: Option<Driver> = None;
    loop {
        let sending = matches!(agent.generator, Generator::Running { abandoned: false, .. });
        let patience = if agent.orders == 0 { FIRST_PATIENCE } else { PATIENCE };
        let mut reply = None;
        tokio::select! {
            accepted = listener.accept() => {
                driver = Some(Driver { wire: Wire::new(accepted?.0), next: None, told_finished: false });
            }
            message = next_message(&mut driver) => match (message, &mut driver) {
                (Ok(ToAgent::Bye), _) => return Ok(()),
                (Ok(message), Some(driver)) => reply = agent.hear(message, driver),
                _ => driver = None,
            },
            records = next_records(&mut agent.generator) => match records {
                Some(records) => agent.spool.push_back(history::encode_batch(&records)),
                None => agent.generator = Generator::Finished,
            },
            () = sleep_until(agent.heard + HEARTBEAT), if sending => agent.abandon(),
            () = sleep_until(agent.heard + patience) => return Err(io::Error::other("the driver has gone")),
        }
        if let Some(listening) = &mut driver {
            // A stream that takes nothing must not keep the agent from noticing that the heartbeat has stopped.
            if !matches!(timeout(HEARTBEAT / 2, agent.catch_up(listening, reply)).await, Ok(Ok(()))) {
                driver = None;
            }
        }
    }
}

async fn next_message(driver: &mut Option<Driver>) -> io::Result<ToAgent> {
    match driver {
        Some(driver) => driver.wire.receive().await,
        None => std::future::pending().await,
    }
}

async fn next_records(generator: &mut Generator) -> Option<Vec<Record>> {
    match generator {
        Generator::Running { handle, .. } => handle.records.recv().await,
        _ => std::future::pending().await,
    }
}

impl Agent {
    fn hear(&mut self, message: ToAgent, driver: &mut Driver) -> Option<FromAgent> {
        self.heard = Instant::now();
        match message {
            ToAgent::Hello { batches } => {
                driver.next = Some(batches.max(self.dropped));
                let resolver = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
                Some(FromAgent::Hello {
                    version: env!("CARGO_PKG_VERSION").into(),
                    orders: self.orders,
                    cluster_domain: resolver
                        .split_whitespace()
                        .find_map(|word| word.strip_prefix("svc."))
                        .map(Into::into),
                })
            }
            ToAgent::Ping { sent, batches } => {
                while self.dropped < batches && self.spool.pop_front().is_some() {
                    self.dropped += 1;
                }
                Some(FromAgent::Pong {
                    orders: self.orders,
                    sent,
                    clock: self.clock.now(),
                    wall: jiff::Timestamp::now().as_microsecond(),
                })
            }
            ToAgent::Order { number, order } if number == self.orders => {
                self.orders += 1;
                self.obey(order);
                None
            }
            ToAgent::Order { .. } | ToAgent::Bye => None,
        }
    }

    fn obey(&mut self, order: Order) {
        match (order, &self.generator) {
            (Order::Start { plan, shift }, Generator::Waiting) => {
                let clock = self.clock.shifted(shift);
                self.begin(
                    clock,
                    traffic::spawn(plan, clock)
                        .map_err(|error| format!("the agent could not start its traffic: {error}")),
                );
            }
            (Order::Observe { ports, shift }, Generator::Waiting) => {
                let clock = self.clock.shifted(shift);
                self.begin(
                    clock,
                    packets::spawn(ports, clock).map_err(|error| format!("it could not open a packet socket: {error}")),
                );
            }
            // A generator that takes no more commands is about to close its records.
            (Order::Command(command), Generator::Running { handle, .. }) => drop(handle.commands.send(command)),
            _ => {}
        }
    }

    fn begin(&mut self, clock: Clock, spawned: Result<Handle, String>) {
        self.generator = match spawned {
            Ok(handle) => Generator::Running { handle, clock, abandoned: false },
            Err(reason) => {
                self.spool.push_back(gap(clock, reason));
                Generator::Finished
            }
        };
    }

    fn abandon(&mut self) {
        if let Generator::Running { handle, clock, abandoned } = &mut self.generator {
            *abandoned = true;
            let _ = handle.commands.send(Command::Abort);
            let reason = format!("the agent stopped sending: it had not heard from the driver for {HEARTBEAT:?}");
            crate::output::tell(&reason);
            self.spool.push_back(gap(*clock, reason));
        }
    }

    async fn catch_up(&self, driver: &mut Driver, reply: Option<FromAgent>) -> io::Result<()> {
        if let Some(reply) = reply {
            driver.wire.send(&reply).await?;
        }
        let Some(next) = &mut driver.next else { return Ok(()) };
        while let Some(records) = self.spool.get(next.saturating_sub(self.dropped) as usize) {
            driver.wire.send(&FromAgent::Batch { number: *next, records: records.clone() }).await?;
            *next += 1;
        }
        if matches!(self.generator, Generator::Finished) && !driver.told_finished {
            driver.wire.send(&FromAgent::Finished).await?;
            driver.told_finished = true;
        }
        Ok(())
    }
}

fn gap(clock: Clock, reason: String) -> Vec<u8> {
    history::encode_batch(&[Record::event(clock.now(), Happening::Gap { reason })])
}

pub async fn connect(folder: &Path) -> io::Result<UnixStream> {
    // A container counts as running a moment before its program listens.
    for _ in 0..100 {
        if let Ok(stream) = UnixStream::connect(folder.join(SOCKET)).await {
            return Ok(stream);
        }
        sleep(Duration::from_millis(30)).await;
    }
    UnixStream::connect(folder.join(SOCKET)).await
}

/// Joins standard input and output, which are the API server's exec stream, to the agent.
pub async fn attach(folder: &Path) -> io::Result<()> {
    let (mut from_agent, mut to_agent) = connect(folder).await?.into_split();
    let (mut input, mut output) = (tokio::io::stdin(), tokio::io::stdout());
    tokio::select! {
        copied = tokio::io::copy(&mut input, &mut to_agent) => copied.map(drop),
        copied = tokio::io::copy(&mut from_agent, &mut output) => copied.map(drop),
    }
}
