//! The driver's side of the link: it measures an agent's clock, passes on commands, and dials again when a stream breaks.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, sleep, timeout};

use super::message::{FromAgent, Order, ToAgent, Wire};
use crate::error::{Error, Result};
use crate::history::{self, Happening, Note, Record};
use crate::model::{Bounds, Clock, Micros};
use crate::traffic::{Command, Handle, Plan};

const BEAT: Duration = Duration::from_millis(500);
/// A stream that has said nothing for this long is taken for broken.
const SILENCE: Duration = Duration::from_secs(5);
const REDIAL_FOR: Duration = Duration::from_secs(45);
const CLOCK_SAMPLES: usize = 24;

pub trait Pipe: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Pipe for T {}

pub type Dial = Box<dyn Fn() -> BoxFuture<'static, Result<Box<dyn Pipe>, Undialable>> + Send>;

#[derive(Debug, thiserror::Error)]
pub enum Undialable {
    #[error("{0}")]
    ForNow(String),
    #[error("{0}")]
    ForGood(String),
}

impl From<io::Error> for Undialable {
    fn from(error: io::Error) -> Self {
        Self::ForNow(error.to_string())
    }
}

pub struct RemoteAgent {
    dial: Dial,
    wire: Wire<Box<dyn Pipe>>,
    clock: Clock,
    index: u16,
    node: Option<String>,
    /// What turns the agent's clock into the run's, and how far that can be wrong.
    shift: Micros,
    uncertainty: Micros,
    /// The wall time of the agent's node at zero on the run's clock.
    pub wall_at_zero: Bounds,
    pub cluster_domain: Option<String>,
    /// The orders from number `obeyed` on.
    orders: VecDeque<Order>,
    obeyed: usize,
    batches: u64,
}

struct Greeting {
    wire: Wire<Box<dyn Pipe>>,
    orders: usize,
    cluster_domain: Option<String>,
}

async fn greet(
    dialing: BoxFuture<'static, Result<Box<dyn Pipe>, Undialable>>,
    batches: u64,
) -> Result<Greeting, Undialable> {
    let greeting = async {
        let mut wire = Wire::new(dialing.await?);
        wire.send(&ToAgent::Hello { batches }).await?;
        match wire.receive().await? {
            FromAgent::Hello { version, orders, cluster_domain } if version == env!("CARGO_PKG_VERSION") => {
                Ok(Greeting { wire, orders, cluster_domain })
            }
            _ => Err(Undialable::ForGood(format!(
                "it is not draingauge {}. Set agent.image to an image of this version",
                env!("CARGO_PKG_VERSION")
            ))),
        }
    };
    timeout(2 * SILENCE, greeting).await.unwrap_or_else(|_| Err(Undialable::ForNow("it does not answer".into())))
}

impl RemoteAgent {
    pub async fn open(dial: Dial, clock: Clock, index: u16, node: Option<String>) -> Result<Self> {
        let broke = |error: &dyn std::fmt::Display| Error::Harness(format!("cannot talk to the agent: {error}"));
        let Greeting { wire, cluster_domain, .. } = greet(dial(), 0).await.map_err(|error| broke(&error))?;
        let mut link = Self {
            dial,
            wire,
            clock,
            index,
            node,
            shift: 0,
            uncertainty: Micros::MAX,
            wall_at_zero: Bounds::exactly(0),
            cluster_domain,
            orders: VecDeque::new(),
            obeyed: 0,
            batches: 0,
        };
        timeout(6 * SILENCE, link.measure_clock())
            .await
            .map_err(|error| broke(&error))?
            .map_err(|error| broke(&error))?;
        Ok(link)
    }

    /// The agent read its clock within each round trip, so the shortest one bounds the offset best.
    async fn measure_clock(&mut self) -> io::Result<()> {
        for _ in 0..CLOCK_SAMPLES {
            self.ping().await?;
            if let FromAgent::Pong { sent, clock, wall, .. } = self.wire.receive().await? {
                let now = self.clock.now();
                let half_trip = (now - sent + 1) / 2;
                if half_trip < self.uncertainty {
                    (self.shift, self.uncertainty) = (sent.midpoint(now) - clock, half_trip);
                    self.wall_at_zero = Bounds { earliest: wall - now, latest: wall - sent };
                }
            }
        }
        Ok(())
    }

    async fn ping(&mut self) -> io::Result<()> {
        self.wire.send(&ToAgent::Ping { sent: self.clock.now(), batches: self.batches }).await
    }

    /// Starts the traffic. An agent that is lost leaves a gap in the records.
    pub fn start(self, plan: Plan) -> Handle {
        let shift = self.shift;
        self.begin(Order::Start { plan, shift })
    }

    pub fn observe(self, ports: Vec<u16>) -> Handle {
        let shift = self.shift;
        self.begin(Order::Observe { ports, shift })
    }

    fn begin(mut self, order: Order) -> Handle {
        let (commands, mut command_queue) = mpsc::unbounded_channel();
        let (record_queue, records) = mpsc::unbounded_channel();
        self.orders.push_back(order);
        tokio::spawn(async move {
            let _ = record_queue.send(self.clock_record());
            if let Err(error) = self.carry(&mut command_queue, &record_queue).await {
                let place = self.node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
                let reason = format!("the agent{place} was lost: {error}");
                let _ = record_queue.send(vec![Record::event(self.clock.now(), Happening::Gap { reason })]);
            }
        });
        Handle { commands, records }
    }

    fn clock_record(&self) -> Vec<Record> {
        let clock = Happening::Clock { agent: self.index, node: self.node.clone(), uncertainty: self.uncertainty };
        vec![Record::event(self.clock.now(), clock)]
    }

    async fn carry(
        &mut self,
        commands: &mut mpsc::UnboundedReceiver<Command>,
        records: &mpsc::UnboundedSender<Vec<Record>>,
    ) -> Result<(), Undialable> {
        let mut obeyed = 0;
        while let Err(broken) = self.converse(obeyed, commands, records).await {
            if matches!(broken, Undialable::ForGood(_)) {
                return Err(broken);
            }
            let deadline = Instant::now() + REDIAL_FOR;
            let greeting = loop {
                match greet((self.dial)(), self.batches).await {
                    Err(Undialable::ForNow(_)) if Instant::now() < deadline && !records.is_closed() => {
                        sleep(BEAT).await
                    }
                    other => break other?,
                }
            };
            (self.wire, obeyed) = (greeting.wire, greeting.orders);
            let note = Note::AgentStreamResumed { error: broken.to_string() };
            let _ = records.send(vec![Record::event(self.clock.now(), Happening::Note(note))]);
        }
        Ok(())
    }

    /// One stream's conversation, until the agent has finished or the driver no longer listens.
    async fn converse(
        &mut self,
        mut sent: usize,
        commands: &mut mpsc::UnboundedReceiver<Command>,
        records: &mpsc::UnboundedSender<Vec<Record>>,
    ) -> Result<(), Undialable> {
        let (mut beat, mut silent_beats) = (interval(BEAT), 0);
        // Beats are counted, not timed, so that a driver that was itself held up does not blame the stream.
        beat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            while let Some(order) = self.orders.get(sent.saturating_sub(self.obeyed)).cloned() {
                self.send(&ToAgent::Order { number: sent, order }).await?;
                sent += 1;
            }
            tokio::select! {
                command = commands.recv() => match command {
                    Some(command) => self.orders.push_back(Order::Command(command)),
                    None => break,
                },
                _ = beat.tick() => {
                    silent_beats += 1;
                    if BEAT * silent_beats > SILENCE {
                        return Err(Undialable::ForNow("it fell silent".into()));
                    }
                    self.send(&ToAgent::Ping { sent: self.clock.now(), batches: self.batches }).await?;
                }
                message = self.wire.receive() => {
                    silent_beats = 0;
                    match message? {
                        FromAgent::Finished => break,
                        message => self.take(message, records)?,
                    }
                }
            }
        }
        // An agent that misses this ends with its Job.
        let _ = self.send(&ToAgent::Bye).await;
        Ok(())
    }

    async fn send(&mut self, message: &ToAgent) -> io::Result<()> {
        timeout(SILENCE, self.wire.send(message)).await?
    }

    fn take(&mut self, message: FromAgent, records: &mpsc::UnboundedSender<Vec<Record>>) -> Result<(), Undialable> {
        let batch = match message {
            FromAgent::Batch { number, records } if number == self.batches => {
                self.batches += 1;
                history::decode_batch(&records).map_err(|error| Undialable::ForGood(error.to_string()))?
            }
            FromAgent::Batch { .. } => return Err(Undialable::ForGood("some of its records are missing".into())),
            FromAgent::Pong { orders, sent, clock, .. } => {
                while self.obeyed < orders && self.orders.pop_front().is_some() {
                    self.obeyed += 1;
                }
                // Clocks of different hosts drift: a reading outside its round trip shows by how much.
                let drift = (sent - (clock + self.shift)).max(clock + self.shift - self.clock.now());
                if drift <= self.uncertainty {
                    return Ok(());
                }
                self.uncertainty = 2 * drift;
                self.clock_record()
            }
            FromAgent::Hello { .. } | FromAgent::Finished => return Ok(()),
        };
        let _ = records.send(batch);
        Ok(())
    }
}
