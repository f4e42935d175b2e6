//! A traffic group's one connection to its broker.
//!
//! The broker is not what is tested. A job that it does not acknowledge is `unsent`, and never the target's loss.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::rc::Rc;

use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{Asking, amqp, redis};
use crate::history::{Happening, JobEvent};
use crate::model::{Bounds, Micros, Milestone};
use crate::scenario::{Payload, Witness};
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;

/// Never the broker's own words, which can repeat the job or the password.
pub type Problem = String;

/// The last try to connect, and when it ended. Jobs that waited for it share it.
#[derive(Default)]
pub struct Broker(Mutex<Option<(Micros, Connected)>>);

type Connected = Result<Rc<Producer>, Problem>;

enum Producer {
    Redis(redis::Producer),
    Amqp(amqp::Producer),
}

/// What a queue holds.
#[derive(Default)]
pub struct Backlog {
    /// The messages that could be read.
    pub listed: Vec<u8>,
    pub unlisted: u64,
}

impl Broker {
    async fn producer(&self, flow: &Flow) -> Result<Rc<Producer>, Problem> {
        let wanted = flow.world.now();
        let mut last = self.0.lock().await;
        match &*last {
            Some((_, Ok(producer))) if producer.is_open() => return Ok(producer.clone()),
            Some((ended, Err(problem))) if *ended > wanted => return Err(problem.clone()),
            _ => {}
        }
        let opened = timeout(flow.traffic.connect_timeout, Producer::open(flow)).await;
        let producer = opened.unwrap_or_else(|_| Err("the broker did not answer the connect".into())).map(Rc::new);
        *last = Some((flow.world.now(), producer.clone()));
        producer
    }
}

impl Producer {
    async fn open(flow: &Flow) -> Result<Self, Problem> {
        let picked = flow.router.pick(&flow.world, flow.traffic.connect_timeout).await;
        let address: SocketAddr = picked.map_err(|failure| format!("the broker's name: {}", failure.detail))?;
        match &flow.traffic.payload {
            Payload::Redis(command) => redis::Producer::open(flow, command, address).await.map(Self::Redis),
            Payload::Amqp(message) => amqp::Producer::open(flow, message, address).await.map(Self::Amqp),
            Payload::Http1(..)
            | Payload::Http2(..)
            | Payload::Grpc(_)
            | Payload::GrpcStream(..)
            | Payload::Websocket(..)
            | Payload::Sse(_)
            | Payload::Tcp(_) => Err("the protocol has no broker".into()),
        }
    }

    fn is_open(&self) -> bool {
        match self {
            Self::Redis(producer) => producer.is_open(),
            Self::Amqp(producer) => producer.is_open(),
        }
    }
}

/// Succeeds when the broker has acknowledged the job.
pub async fn submit(attempt: &mut Attempt<'_>) -> Result<(), Failure> {
    let (flow, template) = (attempt.flow, attempt.template());
    let submit = async {
        match &*flow.broker.producer(flow).await? {
            Producer::Redis(producer) => producer.submit(&template.values).await,
            Producer::Amqp(producer) => producer.submit(&template.values, template.bytes.to_vec()).await,
        }
    };
    // The attempt's own timeout would be charged to the target.
    let answer = timeout(flow.traffic.timeout.mul_f64(0.95), submit).await;
    answer.unwrap_or_else(|_| Err("the broker did not acknowledge it".into())).map_err(Failure::unsent)?;
    attempt.record.maybe_processed = true;
    Ok(())
}

/// Records what the queue still holds, unless the scenario has its own way to tell.
pub async fn tell_backlog(flow: &Flow) {
    if !flow.traffic.protocol().is_broker() || flow.traffic.work.as_ref().is_none_or(|work| work.queued.is_some()) {
        return;
    }
    let (world, traffic, milestone) = (&flow.world, flow.id, Milestone::Queued);
    let ask = async {
        match &*flow.broker.producer(flow).await? {
            Producer::Redis(producer) => producer.backlog().await,
            Producer::Amqp(producer) => producer.backlog().await.map(Some),
        }
    };
    let tell = |event| world.event(Happening::Job(event));
    let problem = match timeout(Witness::PATIENCE, ask).await {
        Ok(Ok(None)) => return,
        Ok(Ok(Some(Backlog { listed, unlisted }))) => {
            let asking = Asking::new(traffic, milestone, flow.traffic.finder("{{id}}"));
            asking.seen(&asking.news(&listed, &mut HashMap::new()), Bounds::exactly(world.now())).for_each(tell);
            tell(JobEvent::Backlog { traffic, count: unlisted });
            None
        }
        Ok(Err(problem)) => Some(problem),
        Err(_) => Some("the broker did not answer".into()),
    };
    tell(JobEvent::Asked { traffic, milestone, is_last: true, problem });
}
