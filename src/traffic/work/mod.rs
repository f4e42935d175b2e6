//! The generator's part in `work`: it sends jobs to brokers, and asks URLs and brokers what became of them.

mod amqp;
mod asking;
mod broker;
mod redis;

use std::rc::Rc;

pub use asking::Asking;
pub use broker::{Broker, submit};
use futures::future::{join, join_all};

use super::attempt::Attempt;
use super::flow::{Flow, UNRECORDED};
use super::world::World;
use super::{Destination, protocol};
use crate::error::Result;
use crate::history::{Happening, JobEvent, Record, Request};
use crate::model::Outcome;
use crate::scenario::{Channel, Expect};

/// The URLs that name jobs. With several generators, the first alone asks them.
pub struct Lookups(Vec<(Asking, Rc<Flow>)>);

impl Lookups {
    pub fn new(flows: &[Rc<Flow>], destination: &Destination, world: &Rc<World>) -> Result<Self> {
        let mut lookups = Vec::new();
        for flow in flows.iter().filter(|_| world.share.index == 0) {
            for (milestone, witness) in flow.traffic.witnesses() {
                if let Channel::Request(request) = &witness.channel {
                    let asking = Asking::new(flow.id, milestone, flow.traffic.finder(&witness.pattern));
                    lookups.push((asking, Rc::new(Flow::new(UNRECORDED, (**request).clone(), destination, world)?)));
                }
            }
        }
        Ok(Self(lookups))
    }

    pub fn flows(&self) -> impl Iterator<Item = Rc<Flow>> {
        self.0.iter().map(|(_, flow)| flow.clone())
    }

    /// Ends once the deadline has come and everything has been asked a last time.
    pub async fn follow(&self, world: &World, flows: &[Rc<Flow>]) {
        let tell = |event| world.event(Happening::Job(event));
        let urls =
            self.0.iter().map(|(asking, flow)| asking.until(&world.deadline, world.clock, || answer(flow), tell));
        let backlogs = async {
            world.deadline.cancelled().await;
            join_all(flows.iter().filter(|_| world.share.index == 0).map(|flow| broker::tell_backlog(flow))).await
        };
        join(join_all(urls), backlogs).await;
    }
}

async fn answer(flow: &Flow) -> Result<Vec<u8>, String> {
    let mut attempt = Attempt::new(flow, flow.world.now());
    let answer = attempt.within_timeout(async |attempt| protocol::download(attempt, Asking::MOST_BYTES).await).await;
    answer.map_err(|failure| failure.detail.into_owned())
}

/// Records the job that a request carried. A status that the scenario merely expects, such as 429, accepts nothing.
pub fn sent(flow: &Flow, values: &[super::supply::Value], request: &Request) {
    let position = flow.traffic.work.as_ref().and_then(|_| flow.traffic.id_position());
    if let Some(id) = position.and_then(|at| values.get(at)?.text(0).parse().ok()) {
        let accepted = request.outcome == Outcome::Ok && request.status.is_none_or(Expect::is_success);
        let sent = JobEvent::Sent { traffic: flow.id, id, scheduled: request.scheduled, accepted };
        flow.world.record(Record::event(request.finished, Happening::Job(sent)));
    }
}
