//! Keeps requests open across a pod's stop signal, with no slow path, to see whether the server finishes them.
//!
//! A hold can keep a pod from exiting, so there are at most two rounds: a short one across the signal, and a patient one
//! for a pod that has shown that it goes on serving when nothing holds it.

mod connection;
mod http1;
mod http2;
mod line;
mod unread;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures::future::{LocalBoxFuture, join_all};
use tokio_util::sync::CancellationToken;

use self::line::{Line, Sample};
use super::flow::Flow;
use super::world::World;
use super::{HoldOrder, Probe};
use crate::history::{Happening, Hold, HoldRound, Unheld};
use crate::model::{MILLISECOND, Micros, SECOND, duration};

/// How long before the signal a round begins, so that unread responses have time to fill the server's buffers.
const PREPARATION: Micros = 2 * SECOND;
/// How long before it the unfinished requests are sent. Many servers give up on an old one.
const LEAD: Micros = 300 * MILLISECOND;
/// With less time than this, no hold would be settled when the signal came.
const LEAST_LEAD: Micros = 150 * MILLISECOND;
/// How long holds stand once the pod has begun to stop. It is clear of the round numbers that timers are set to.
const WAIT: Micros = 700 * MILLISECOND;
/// How long after the signal was due they stand, if nothing shows that it has come.
const OVERDUE: Micros = 800 * MILLISECOND;
/// Time for a server that waited for the holds to stop accepting.
const REACTION: Micros = 150 * MILLISECOND;
/// Time for one that looks once a second whether it is idle.
const PAUSE: Micros = 1050 * MILLISECOND;
const PATIENCE: Micros = 5 * SECOND;
const POLL: Duration = Duration::from_millis(10);

/// What the holds of a round share.
struct Round<'a> {
    line: &'a Line,
    sample: Sample,
    /// When the unfinished requests are sent.
    begin: Micros,
    release: CancellationToken,
}

/// Gives nothing if it could not be placed.
type Holder<'a> = LocalBoxFuture<'a, Option<Hold>>;

struct Pod<'a> {
    world: &'a World,
    probe: &'a Probe,
    has_closed: &'a Cell<bool>,
}

/// `has_closed` turns true when the pod's port refuses connections.
pub async fn across_signal(flow: Rc<Flow>, probe: Probe, order: HoldOrder, has_closed: Rc<Cell<bool>>) {
    let pod = Pod { world: &flow.world, probe: &probe, has_closed: &has_closed };
    let (world, HoldOrder { unrouted, signal, kill, .. }) = (pod.world, order);
    let record = |round| world.event(Happening::Held { uid: probe.uid.clone(), round });
    let start = unrouted.max(signal - PREPARATION);
    if !pod.is_up_when(|| world.now() >= start && !world.routable().contains(&probe.address)).await {
        return record(Err(Unheld::StoppedWhileRouted));
    }
    let lines = Line::candidates(&flow, probe.address);
    if world.now() <= signal - LEAST_LEAD {
        let round = pod.round(&lines, Some(signal), signal + (kill - signal) / 4).await;
        let is_over = round.as_ref().is_ok_and(|round| !round.served_after);
        let resume = round.as_ref().map_or(0, |round| round.released + PAUSE);
        record(round);
        if is_over || !pod.is_up_when(|| world.now() >= resume).await {
            return;
        }
    }
    let deadline = signal.midpoint(kill);
    if world.now() + LEAD + WAIT < deadline {
        // With a token that is fresh.
        let lines = Line::candidates(&flow, probe.address);
        record(pod.round(&lines, None, deadline).await);
    }
}

impl Pod<'_> {
    fn is_up(&self) -> bool {
        !self.has_closed.get() && !self.world.stopping.is_cancelled() && self.world.gone_at(&self.probe.uid).is_none()
    }

    async fn is_up_when(&self, is_time: impl Fn() -> bool) -> bool {
        while self.is_up() && !is_time() {
            tokio::time::sleep(POLL).await;
        }
        self.is_up()
    }

    /// With no `signal` to aim at, the holds stand until the pod stops. None stands past the `deadline`.
    async fn round(&self, lines: &[Line], signal: Option<Micros>, deadline: Micros) -> Result<HoldRound, Unheld> {
        let world = self.world;
        let was_signalled = world.is_signalled(&self.probe.uid);
        let (line, sample) = Line::first_to_answer(lines).await.ok_or(Unheld::Unanswered)?;
        let begin = signal.map_or(0, |signal| signal - LEAD).max(world.now());
        let round = Round { line, sample, begin, release: CancellationToken::new() };
        let holders = if line.is_http2() { http2::holders(&round) } else { http1::holders(&round) };

        let give_up = signal.map_or(begin + PATIENCE, |signal| signal + OVERDUE);
        let has_signal = || !was_signalled && world.is_signalled(&self.probe.uid);
        let stand = async {
            if !self.is_up_when(|| has_signal() || world.now() >= give_up).await || has_signal() {
                tokio::time::sleep(duration(WAIT)).await;
            }
        };
        // Holds that take a server's last worker must not keep it from its other clients for long.
        let is_crowding = async {
            world.sleep_until(begin + LEAD).await;
            if signal.is_some() || line.answers(sample).await || !self.is_up() {
                std::future::pending::<()>().await;
            }
        };
        let mut holding = std::pin::pin!(join_all(holders));
        let ended_early = tokio::select! {
            holds = &mut holding => Some(holds),
            () = stand => None,
            () = is_crowding => None,
            () = world.sleep_until(deadline) => None,
        };
        let released = world.now();
        round.release.cancel();
        let holds = match ended_early {
            Some(holds) => holds,
            None => holding.await,
        };
        let asked = world.now() + REACTION;
        let served_after = self.is_up_when(|| world.now() >= asked).await && line.answers(sample).await;
        Ok(HoldRound { holds: holds.into_iter().flatten().collect(), released, served_after })
    }
}
