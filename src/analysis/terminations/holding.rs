//! What the holds at a pod prove. One that is finished proves a drain. One that is cut proves little, since servers
//! that drain cut some kinds.

use super::coverage::LONG;
use super::termination::{Crash, Fate, Holding, Termination, Untold};
use crate::analysis::events::PodFacts;
use crate::history::{Hold, HoldEnd, HoldKind, HoldRound, LogLine, SignalDeath, Unheld};
use crate::model::{MILLISECOND, Micros, Moment, MomentKind, Source};

/// How much earlier than its estimate a stop can have begun.
const EARLY: Micros = 250 * MILLISECOND;
/// A server that drains and then raises the signal again takes longer than this.
const AT_ONCE: Micros = 80 * MILLISECOND;
/// How far apart the closings of one process's death can be seen.
const TOGETHER: Micros = 15 * MILLISECOND;
/// A JVM exits with this after its shutdown hooks, whether or not it has any.
const AFTER_HOOKS: i32 = 143;

/// The last round that the pod took up decides.
pub fn judge(pod: &PodFacts, stop: &Termination) -> Option<Holding> {
    Some(match pod.holds.iter().rfind(|round| round.is_ok()).or(pod.holds.first())? {
        Ok(round) => of_round(round, stop, &pod.log).unwrap_or_else(Holding::Untold),
        Err(why) => Holding::Untold(Untold::Unheld(*why)),
    })
}

/// How long after the stop signal a hold was still open.
pub fn held(rounds: &[Result<HoldRound, Unheld>], stop: &Termination) -> Option<Micros> {
    let last = rounds.iter().flatten().flat_map(|round| &round.holds).map(|hold| hold.ended).max()?;
    Some((last - stop.at(MomentKind::Signal)?).max(0))
}

fn of_round(round: &HoldRound, stop: &Termination, log: &[LogLine]) -> Result<Holding, Untold> {
    let stood = |hold: &&Hold| hold.end != HoldEnd::Early && hold.ended - hold.placed >= LONG;
    let holds: Vec<_> = round.holds.iter().filter(stood).collect();
    let last = holds.iter().map(|hold| hold.ended).max().ok_or(Untold::NoneStood)?;
    // A hook can begin the drain itself.
    let signs = || [MomentKind::Signal, MomentKind::ListenerClosed].into_iter().filter_map(|kind| stop.at(kind));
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
        let was_across = signs().any(|began| began + LONG <= round.released);
        return if was_across { Ok(Holding::Finished) } else { Err(Untold::StillServing) };
    }
    if let Some(status) = rejection {
        return Err(Untold::Rejected(status));
    }
    // A server that took holds after its signal had not begun to stop then.
    let began = signs().filter(|at| holds.iter().any(|hold| hold.placed < *at)).min().ok_or(Untold::NoneStood)?;
    // Timeouts and limits end holds too, and those say nothing of the stop.
    let at_the_stop = || holds.iter().filter(|hold| hold.ended >= began - EARLY);
    let first = at_the_stop().map(|hold| hold.ended).min().ok_or(Untold::NoneStood)?;
    // Several header holds are for a server with few workers, and the rest wait unread until its listener closes.
    let has_queue = holds.iter().filter(|hold| hold.kind == HoldKind::Headers).count() > 1;
    if !(has_queue || holds.iter().all(is_dropped)) || first > round.released || !left_by_itself(stop) {
        return Err(Untold::Unfinished);
    }
    let owed = || at_the_stop().filter(|hold| hold.owed_from.is_some_and(|from| from < began.min(hold.ended)));
    // Servlet containers write a small response after its handler has returned, and drain only their handlers. They
    // then close their sockets one by one, where a death closes all at once.
    let is_hard = if stop.died_of_signal.is_none() && stop.serving().is_some_and(|it| it.exit_code == Some(AFTER_HOOKS))
    {
        let is_timed = stop.moments.get(&MomentKind::Exited).is_some_and(|exit| exit.source == Source::Process);
        owed().any(|hold| hold.kind == HoldKind::Body)
            || (died_at(first, stop) && !spoke_after(first, &holds, stop, log) && (is_timed || owed().next().is_some()))
    } else {
        owed().next().is_some() || ran_no_shutdown(stop)
    };
    if is_hard { Ok(Holding::Dropped { at: first }) } else { Err(Untold::NothingOwed) }
}

/// Whether the listener's close and the exit can both have come at this time.
fn died_at(at: Micros, stop: &Termination) -> bool {
    let can_have = |moment: &Moment| (moment.earliest - TOGETHER..=moment.latest + TOGETHER).contains(&at);
    [MomentKind::ListenerClosed, MomentKind::Exited].iter().all(|kind| stop.moments.get(kind).is_some_and(can_have))
}

/// Whether the server printed after its holds had ended, and so outlived them. A line is dated a little late, so this
/// is trusted only of a server that had been quiet while they stood.
fn spoke_after(ended: Micros, holds: &[&Hold], stop: &Termination, log: &[LogLine]) -> bool {
    let (Some(serving), Some(signal)) = (stop.serving(), stop.moments.get(&MomentKind::Signal)) else { return false };
    let lines = || log.iter().filter(|line| line.container == serving.name).map(|line| line.at);
    let was_quiet = !lines().any(|at| at < signal.earliest && holds.iter().any(|hold| hold.placed <= at));
    was_quiet && lines().any(|at| at > ended)
}

fn ran_no_shutdown(stop: &Termination) -> bool {
    stop.died_of_signal.is_some_and(|death| match death {
        SignalDeath::Unhandled => true,
        SignalDeath::Raised => stop.drain_time.is_some_and(|time| time <= AT_ONCE),
    })
}

fn is_dropped(hold: &&Hold) -> bool {
    hold.end == HoldEnd::Dropped
}

/// A kill and a crash have findings of their own. An error code is also how some servers leave on purpose.
fn left_by_itself(stop: &Termination) -> bool {
    stop.serving().is_some_and(|it| matches!(it.fate, Fate::Stopped | Fate::HookOrCrash | Fate::Crashed(Crash::Error)))
}
