//! What the holds at a pod prove. One that is finished proves a drain. One that is cut proves little, since servers
//! that drain cut some kinds.

use super::coverage::LONG;
use super::termination::{Crash, Fate, Termination};
use crate::history::{Hold, HoldEnd, HoldRound, Unheld};
use crate::model::{MILLISECOND, Micros, MomentKind, SECOND};

/// How long a process that is stopping hard can take from closing its sockets to exiting.
const TIME_TO_EXIT: Micros = 2 * SECOND;
/// How far apart the holds of one hard stop can end.
const TOGETHER: Micros = 500 * MILLISECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holding {
    /// The pod finished a request that was open when it began to stop.
    Finished,
    /// It dropped them all, the last at this time, and exited.
    Dropped {
        at: Micros,
    },
    Untold(Untold),
}

/// Why the holds tell neither.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Untold {
    Unheld(Unheld),
    /// None was still open when the pod stopped.
    NoneStood,
    /// The pod had not begun to stop when they had to be released.
    StillServing,
    /// The pod waited, and then answered with this status.
    Rejected(u16),
    /// It cut only what some servers that drain cut too.
    NothingOwed,
    /// It finished none, and did not exit as it dropped them either.
    Unfinished,
}

/// The last round that the pod took up decides.
pub fn judge(rounds: &[Result<HoldRound, Unheld>], stop: &Termination) -> Option<Holding> {
    Some(match rounds.iter().rfind(|round| round.is_ok()).or(rounds.first())? {
        Ok(round) => of_round(round, stop).unwrap_or_else(Holding::Untold),
        Err(why) => Holding::Untold(Untold::Unheld(*why)),
    })
}

/// How long after the stop signal a hold was still open: the most by which holds can have delayed the exit.
pub fn held(rounds: &[Result<HoldRound, Unheld>], stop: &Termination) -> Option<Micros> {
    let last = rounds.iter().flatten().flat_map(|round| &round.holds).map(|hold| hold.ended).max()?;
    Some((last - stop.at(MomentKind::Signal)?).max(0))
}

fn of_round(round: &HoldRound, stop: &Termination) -> Result<Holding, Untold> {
    let stood = |hold: &&Hold| hold.end != HoldEnd::Early && hold.ended - hold.placed >= LONG;
    let holds: Vec<_> = round.holds.iter().filter(stood).collect();
    let last = holds.iter().map(|hold| hold.ended).max().ok_or(Untold::NoneStood)?;
    // A hook can begin the drain itself.
    let began = [MomentKind::Signal, MomentKind::ListenerClosed].into_iter().filter_map(|kind| stop.at(kind)).min();
    if round.served_after {
        return Err(if last < round.released + LONG && holds.iter().all(is_dropped) {
            Untold::NoneStood
        } else {
            Untold::StillServing
        });
    }
    let rejection =
        holds.iter().find_map(|hold| if let HoldEnd::Rejected(status) = hold.end { Some(status) } else { None });
    // A proxy in the pod keeps holds open for an application that has gone.
    let is_a_proxys = |status: &u16| matches!(status, 502 | 504) || stop.containers.len() > 1;
    if rejection.filter(is_a_proxys).is_none() && holds.iter().any(|hold| hold.end == HoldEnd::Finished) {
        let was_across = began.is_some_and(|began| began + LONG <= round.released);
        return if was_across { Ok(Holding::Finished) } else { Err(Untold::StillServing) };
    }
    if let Some(status) = rejection {
        return Err(Untold::Rejected(status));
    }
    if !holds.iter().all(is_dropped) || last > round.released || !exited_at(last, stop) {
        return Err(Untold::Unfinished);
    }
    let was_owed = |hold: &&Hold| hold.ended >= last - TOGETHER && hold.owed_from.is_some_and(|from| from < hold.ended);
    if holds.iter().any(was_owed) || stop.died_unhandled {
        Ok(Holding::Dropped { at: last })
    } else {
        Err(Untold::NothingOwed)
    }
}

fn is_dropped(hold: &&Hold) -> bool {
    hold.end == HoldEnd::Dropped
}

/// A kill and a crash have findings of their own. An error code is also how some servers leave on purpose.
fn exited_at(dropped: Micros, stop: &Termination) -> bool {
    stop.serving().is_some_and(|container| {
        matches!(container.fate, Fate::Stopped | Fate::HookOrCrash | Fate::Crashed(Crash::Error))
            && container.exited.is_some_and(|exit| exit.earliest <= dropped + TIME_TO_EXIT)
    })
}
