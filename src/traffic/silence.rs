//! Finds the streams that went silent with their pod. A pod's network can vanish without a FIN, and a stream left
//! hanging by that must not pass for one that the client closed at the end of the run.

use std::cell::Cell;

use super::net::UNACKNOWLEDGED;
use super::stream::{Ending, OpenStream};
use crate::model::{MILLISECOND, Micros, SECOND, micros};

/// How long a stream to a pod that is gone may be quiet. After a forced delete the process has two seconds more.
const QUIET_AFTER_GONE: Micros = 3 * SECOND;
/// How long the end of a run waits for a stream whose pod is gone and still talks.
const LINGER: Micros = 10 * SECOND;
/// A server is in the habit of talking once it has done so this often, for this long.
const HABIT: (u32, Micros) = (5, SECOND);
/// How many of its longest pauses such a server may miss.
const MISSED_PAUSES: Micros = 5;
const POLL: Micros = 50 * MILLISECOND;

/// When a stream's server has spoken.
pub struct Rhythm {
    opened: Micros,
    last: Cell<Micros>,
    times: Cell<u32>,
    longest_pause: Cell<Micros>,
}

impl Rhythm {
    pub fn new(opened: Micros) -> Self {
        Self { opened, last: Cell::new(opened), times: Cell::new(0), longest_pause: Cell::new(0) }
    }

    pub fn heard(&self, now: Micros) {
        let pause = now - self.last.replace(now);
        self.longest_pause.update(|longest| longest.max(pause));
        self.times.update(|times| times.saturating_add(1));
    }

    pub fn last(&self) -> Micros {
        self.last.get()
    }

    /// The longest pause of a server that is in the habit of talking.
    fn usual_pause(&self) -> Option<Micros> {
        (self.times.get() >= HABIT.0 && self.last() - self.opened >= HABIT.1).then(|| self.longest_pause.get())
    }
}

/// Ends with the run, or with the stream's pod.
pub async fn outlive(stream: &OpenStream<'_>) -> Ending {
    let world = &stream.flow.world;
    let owner = stream.opening.state.pod().and_then(|pod| world.owner(pod));
    // One that was gone before the connection was made is an earlier holder of the address.
    match owner.filter(|uid| world.gone_at(uid).is_none_or(|gone| gone > stream.opening.connection.opened)) {
        Some(uid) => outlive_pod(stream, &uid).await,
        None => {
            world.stopping.cancelled().await;
            confirm(stream).await
        }
    }
}

async fn outlive_pod(stream: &OpenStream<'_>, uid: &str) -> Ending {
    let world = &stream.flow.world;
    world.stopping.run_until_cancelled(world.until_gone(uid)).await;
    let Some(gone) = world.gone_at(uid) else { return Ending::CLIENT };
    loop {
        let quiet_since = gone.max(stream.rhythm.last());
        world.sleep_until(quiet_since + QUIET_AFTER_GONE).await;
        if stream.rhythm.last() <= quiet_since {
            return Ending::silence("the pod is gone and the stream was never closed");
        }
        if world.stopping.is_cancelled() && world.now() > gone + LINGER {
            return Ending::CLIENT;
        }
    }
}

/// At the end of a run, waits for a sign that a stream to an unknown pod has outlived the pods that went.
async fn confirm(stream: &OpenStream<'_>) -> Ending {
    let (world, rhythm) = (&stream.flow.world, &stream.rhythm);
    let Some(gone) = world.last_gone().filter(|gone| *gone > stream.opening.connection.opened) else {
        return Ending::CLIENT;
    };
    let asked = world.now();
    stream.ping.notify_one();
    let quiet = || Ending::silence("the server fell silent as a pod stopped");
    // It can only have gone silent with a pod if one stopped before its next word was due.
    let pause = rhythm.usual_pause().filter(|pause| world.was_terminating(rhythm.last(), rhythm.last() + pause));
    // TCP tells of the peer, which behind a proxy is not the pod.
    let (deadline, ending) = match pause {
        _ if stream.flow.is_proxied() && stream.answers_pings.get() => (asked + QUIET_AFTER_GONE, quiet()),
        Some(pause) if stream.flow.is_proxied() && rhythm.last() + MISSED_PAUSES * pause <= asked + LINGER => {
            (rhythm.last() + QUIET_AFTER_GONE.max(MISSED_PAUSES * pause), quiet())
        }
        _ => {
            // A message that is sent to a dead peer starts the count again.
            let restart = stream.flow.template.interval.map_or(0, |interval| micros(interval.min(UNACKNOWLEDGED)));
            (gone + micros(UNACKNOWLEDGED) + restart + SECOND, Ending::CLIENT)
        }
    };
    loop {
        if rhythm.last() >= asked {
            return Ending::CLIENT;
        }
        if world.now() >= deadline {
            return ending;
        }
        world.sleep_until(world.now() + POLL).await;
    }
}
