//! Connections that are kept for reuse. They are taken in turn, so that each stays warm and every pod is visited.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use super::protocol::Channel;
use super::{Share, pacer};
use crate::model::{Micros, Reuse, micros};
use crate::scenario::{Load, Traffic};

/// Below the keep-alive timeout of common servers (gunicorn's is 2 s), so that no race with that is provoked.
const IDLE: Duration = Duration::from_millis(1500);

/// A dial costs as much as five requests. A generator that dialled for all that is due after a delay would fall
/// further behind with each, so connections beyond the pool's size are opened this far apart, after a first few.
const BETWEEN_DIALS: Micros = 200;
const DIALS_AT_ONCE: Micros = 32;

pub struct Pool {
    size: usize,
    idle: Micros,
    max_age: Micros,
    channels: RefCell<VecDeque<Rc<Channel>>>,
    dialing: Cell<usize>,
    /// The allowance of dials beyond the size has been used up to this time.
    dialed_until: Cell<Micros>,
}

/// The use of a connection by one exchange. One that no pool holds closes with its last lease.
pub struct Lease(Rc<Channel>);

/// A place in the pool, held while its connection is being opened.
pub struct Vacancy<'p>(&'p Pool);

impl Pool {
    pub fn new(traffic: &Traffic, share: Share, pods: usize) -> Self {
        let idle = traffic.pool.idle.unwrap_or(IDLE);
        let size = match (traffic.connection, traffic.pool.size, traffic.load) {
            (Reuse::Fresh, ..) => 0,
            (_, Some(size), _) => size.div_ceil(share.of.into()) as usize,
            (_, None, Load::Streams(streams)) => pacer::slots(streams, share).count(),
            (_, None, Load::Rate(rate)) => {
                // Any more would idle out before their turn came.
                let kept_warm = rate / f64::from(share.of) * idle.as_secs_f64() * 0.7;
                (2 * pods).max(8).min(kept_warm as usize).max(1)
            }
        };
        Self {
            size,
            idle: micros(idle),
            max_age: traffic.pool.max_age.map_or(Micros::MAX, micros),
            channels: RefCell::default(),
            dialing: Cell::new(0),
            dialed_until: Cell::new(Micros::MIN),
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The least busy connection, or none if a new one should be opened: no request waits for a slow answer.
    pub fn take(&self, now: Micros) -> Option<Lease> {
        let mut channels = self.channels.borrow_mut();
        while channels.front().is_some_and(|channel| self.is_spent(channel, now)) {
            channels.pop_front();
        }
        if !self.is_full(&channels) {
            return None;
        }
        let mut best: Option<(usize, usize)> = None;
        for (position, channel) in channels.iter().enumerate() {
            let load = leases(channel);
            if best.is_none_or(|(_, least)| load < least) && channel.room(load) > 0 && !self.is_spent(channel, now) {
                best = Some((position, load));
                if load == 0 {
                    break;
                }
            }
        }
        let channel = channels.remove(best?.0)?;
        channels.push_back(channel.clone());
        Some(Lease(channel))
    }

    /// How many of `wanted` requests may start now. Those that need a new connection wait until no other can start:
    /// by then the answers that have come are read, and a generator that was only busy needs none.
    pub fn room(&self, wanted: usize, now: Micros) -> usize {
        let (channels, mut room) = (self.channels.borrow(), 0);
        if self.size == 0 || !self.is_full(&channels) {
            return wanted;
        }
        for channel in channels.iter() {
            room += if channel.state.is_reusable() { channel.room(leases(channel)) } else { 0 };
            if room >= wanted {
                return wanted;
            }
        }
        if room > 0 { room } else { wanted.min(((now - self.allowance_from(now)) / BETWEEN_DIALS) as usize) }
    }

    fn allowance_from(&self, now: Micros) -> Micros {
        self.dialed_until.get().max(now - DIALS_AT_ONCE * BETWEEN_DIALS)
    }

    pub fn vacancy(&self, now: Micros) -> Vacancy<'_> {
        if self.is_full(&self.channels.borrow()) {
            self.dialed_until.set((self.allowance_from(now) + BETWEEN_DIALS).min(now));
        }
        self.dialing.set(self.dialing.get() + 1);
        Vacancy(self)
    }

    /// Closes what is idle, too old or surplus: a connection left open could keep a server from finishing its drain.
    pub fn sweep(&self, now: Micros) {
        let mut unused = 0;
        self.channels.borrow_mut().retain(|channel| {
            let spent = self.is_spent(channel, now);
            let is_unused = !spent && leases(channel) == 0;
            unused += usize::from(is_unused);
            !(spent || is_unused && unused > self.size)
        });
    }

    pub fn clear(&self) {
        self.channels.take();
    }

    /// Counting the connections that are being opened.
    fn is_full(&self, channels: &VecDeque<Rc<Channel>>) -> bool {
        channels.len() + self.dialing.get() >= self.size
    }

    fn is_spent(&self, channel: &Rc<Channel>, now: Micros) -> bool {
        !channel.state.is_reusable()
            || now - channel.state.usage().opened > self.max_age
            || leases(channel) == 0 && now - channel.state.last_used() > self.idle
    }
}

/// Of a channel that is in a pool.
fn leases(channel: &Rc<Channel>) -> usize {
    Rc::strong_count(channel) - 1
}

impl Vacancy<'_> {
    pub fn fill(self, channel: Channel) -> Lease {
        let channel = Rc::new(channel);
        let mut channels = self.0.channels.borrow_mut();
        let reusable = || channels.iter().filter(|other| other.state.is_reusable());
        let is_needed = reusable().nth(self.0.size.saturating_sub(1)).is_none()
            || !reusable().any(|other| other.room(leases(other)) > 0);
        if self.0.size > 0 && is_needed {
            channels.push_back(channel.clone());
        }
        Lease(channel)
    }
}

impl Drop for Vacancy<'_> {
    fn drop(&mut self) {
        self.0.dialing.set(self.0.dialing.get() - 1);
    }
}

impl Deref for Lease {
    type Target = Channel;

    fn deref(&self) -> &Channel {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.state.end_request();
    }
}
