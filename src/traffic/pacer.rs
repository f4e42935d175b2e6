//! Decides when everything is sent. A request's time depends on its number alone, never on an earlier answer.

use std::rc::Rc;

use super::flow::Flow;
use super::protocol::{self, Memory};
use super::world::World;
use super::{Share, attempt};
use crate::model::{MILLISECOND, Micros, Protocol, SECOND};
use crate::scenario::{Load, Role};

/// Above this many a second, requests leave in small groups, which costs far less than waking for each.
const GROUPED_RATE: f64 = 2_000.0;
const LARGEST_GROUP: f64 = 32.0;
const LONGEST_GATHERING: Micros = 750;
const SHORTEST_SLEEP: Micros = 100;
/// How many requests of one traffic group start before everything else gets a turn.
const BURST: usize = 16;
/// A slot whose exchanges end at once must not spin.
const SHORTEST_CYCLE: Micros = 100 * MILLISECOND;

/// Runs until it is dropped.
pub async fn run(world: &Rc<World>, flows: &[Rc<Flow>], start: Micros) {
    let mut schedules = Vec::new();
    for flow in flows {
        match flow.traffic.load {
            Load::Rate(rate) => schedules.push((flow, Schedule::new(start, rate, world.share))),
            Load::Streams(streams) => {
                for slot in slots(streams, world.share) {
                    let first = start + ramp(flow.traffic.protocol(), streams) * i64::from(slot) / i64::from(streams);
                    world.work.spawn_local(keep_slot_busy(flow.clone(), slot, first));
                }
            }
        }
    }
    let (alarm, gathering) = (Alarm::new(), gathering(schedules.iter().map(|(_, it)| it.own_rate()).sum()));
    loop {
        let (now, mut has_taken) = (world.now(), false);
        for (flow, schedule) in &mut schedules {
            for scheduled in std::iter::from_fn(|| schedule.take_due(now - attempt::TOO_LATE - 1)).take(BURST) {
                has_taken = true;
                attempt::admit(flow, scheduled, now);
            }
            let room = flow.pool.room(schedule.count_due(now).min(BURST), now);
            for scheduled in std::iter::from_fn(|| schedule.take_due(now)).take(room) {
                has_taken = true;
                if attempt::admit(flow, scheduled, now) {
                    let flow = flow.clone();
                    // Boxed, because tokio copies a task several times as it starts and ends.
                    world.work.spawn_local(async move { Box::pin(protocol::request(&flow, scheduled)).await });
                }
            }
        }
        match schedules.iter().map(|(_, schedule)| schedule.next()).min() {
            Some(next) if next <= now && has_taken => tokio::task::yield_now().await,
            Some(next) if next <= now => alarm.sleep_until(world, now + SHORTEST_SLEEP).await,
            Some(next) => alarm.sleep_until(world, next.max(now + gathering)).await,
            None => std::future::pending().await,
        }
    }
}

/// The least time from one group of requests to the next.
fn gathering(rate: f64) -> Micros {
    let to_fill = (LARGEST_GROUP * SECOND as f64 / rate) as Micros;
    if rate > GROUPED_RATE { to_fill.min(LONGEST_GATHERING) } else { SHORTEST_SLEEP }
}

pub fn slots(streams: u32, share: Share) -> impl Iterator<Item = u32> {
    (u32::from(share.index)..streams).step_by(share.of.into())
}

/// Exchanges that end by themselves start far apart, so that whenever a pod stops some are half done.
fn ramp(protocol: Protocol, streams: u32) -> Micros {
    let least = match protocol {
        Protocol::Websocket | Protocol::Tcp | Protocol::Redis | Protocol::Amqp => SECOND / 2,
        Protocol::Http1 | Protocol::Http2 | Protocol::Grpc | Protocol::GrpcStream | Protocol::Sse => 3 * SECOND,
    };
    least.max(i64::from(streams) * MILLISECOND)
}

async fn keep_slot_busy(flow: Rc<Flow>, slot: u32, mut scheduled: Micros) {
    let world = &flow.world;
    let mut memory = Memory::default();
    while world.stopping.run_until_cancelled(world.sleep_until(scheduled)).await.is_some() {
        // A late slot goes on at once. Put back in the queue of an overloaded generator, it would be late again.
        if !attempt::admit(&flow, scheduled, world.now()) {
            scheduled = world.now();
        }
        let began = world.now();
        let ended_well = protocol::occupy(&flow, slot, scheduled, &mut memory).await;
        // A stream that ends while a pod stops may have been ended for that reason.
        if ended_well && flow.traffic.role == Role::AcrossSignal && !world.was_terminating(world.now(), world.now()) {
            flow.group.lasted(world.now() - began);
        }
        scheduled = world.now().max(scheduled + SHORTEST_CYCLE);
    }
}

/// One generator's part of an even sequence of times.
struct Schedule {
    start: Micros,
    rate: f64,
    number: u64,
    step: u64,
}

impl Schedule {
    fn new(start: Micros, rate: f64, share: Share) -> Self {
        Self { start, rate, number: share.index.into(), step: share.of.into() }
    }

    fn next(&self) -> Micros {
        self.start.saturating_add((self.number as f64 * SECOND as f64 / self.rate) as Micros)
    }

    fn own_rate(&self) -> f64 {
        self.rate / self.step as f64
    }

    /// It can be one too many.
    fn count_due(&self, now: Micros) -> usize {
        let overdue = now.saturating_sub(self.next());
        if overdue < 0 { 0 } else { ((overdue + 1) as f64 * self.own_rate() / SECOND as f64) as usize + 1 }
    }

    fn take_due(&mut self, now: Micros) -> Option<Micros> {
        let due = Some(self.next()).filter(|next| *next <= now)?;
        self.number += self.step;
        Some(due)
    }
}

/// tokio's timer rounds up to the millisecond, which is as wide as the races being measured.
#[cfg(target_os = "linux")]
struct Alarm(Option<tokio::io::unix::AsyncFd<std::os::fd::OwnedFd>>);

#[cfg(target_os = "linux")]
impl Alarm {
    #[expect(deprecated, reason = "the danger is a descriptor that changes or closes, which an OwnedFd cannot")]
    fn new() -> Self {
        use rustix::time::{TimerfdClockId, TimerfdFlags, timerfd_create};
        let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC);
        Self(timer.ok().and_then(|timer| tokio::io::unix::AsyncFd::new(timer).ok()))
    }

    async fn sleep_until(&self, world: &World, at: Micros) {
        use rustix::time::{Itimerspec, TimerfdTimerFlags, Timespec, timerfd_settime};
        // Zero would disarm the timer.
        let wait = (at - world.now()).max(1);
        let setting = Itimerspec {
            it_interval: Timespec::default(),
            it_value: Timespec { tv_sec: wait / SECOND, tv_nsec: wait % SECOND * 1_000 },
        };
        if let Some(timer) = &self.0
            && timerfd_settime(timer, TimerfdTimerFlags::empty(), &setting).is_ok()
            && let Ok(mut rung) = timer.readable().await
        {
            // Setting the timer again empties it, so it need not be read.
            rung.clear_ready();
        } else {
            world.sleep_until(at).await;
        }
    }
}

#[cfg(not(target_os = "linux"))]
struct Alarm;

#[cfg(not(target_os = "linux"))]
impl Alarm {
    fn new() -> Self {
        Self
    }

    async fn sleep_until(&self, world: &World, at: Micros) {
        world.sleep_until(at).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(rate: f64, share: Share, until: Micros) -> Vec<Micros> {
        let mut schedule = Schedule::new(0, rate, share);
        std::iter::from_fn(|| schedule.take_due(until)).collect()
    }

    #[test]
    fn a_rate_that_does_not_divide_a_second_does_not_drift() {
        let times = times(3.0, Share::WHOLE, 3_600 * SECOND);
        assert_eq!((times.len(), times[10_800]), (10_801, 3_600 * SECOND));
    }

    #[test]
    fn shares_add_up_to_the_whole() {
        let shares = || (0..3).map(|index| Share { index, of: 3 });
        let mut merged: Vec<_> = shares().flat_map(|share| times(70.0, share, SECOND)).collect();
        merged.sort_unstable();
        assert_eq!(merged, times(70.0, Share::WHOLE, SECOND));
        let slots: Vec<Vec<_>> = shares().map(|share| slots(4, share).collect()).collect();
        assert_eq!(slots, [vec![0, 3], vec![1], vec![2]]);
    }
}
