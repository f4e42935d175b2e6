//! One fault gets one finding. A rule sees one loss, so two rules can each claim a part of what one fault did.

use super::harms::Code;
use super::losses::{Losses, LossesByCause};
use super::stop::{SLACK, Stop};
use super::wrapper;
use crate::analysis::inference::Timeline;
use crate::analysis::terminations::Crash;
use crate::model::Cause::{self, *};
use crate::model::{MILLISECOND, Micros, Outcome, SECOND, is_wrapper};

/// How late a timer can fire.
const LATE: Micros = 120 * MILLISECOND;

/// Whether the harms of the first cause are part of the fault that the second names.
type Test = fn(&Timeline, &Losses, &Losses) -> bool;

/// In order. What is folded away takes no further part.
const FOLDS: &[(Cause, Cause, Test)] = &[
    (Undetermined, SteadyStateErrors, are_the_same_errors),
    (RejectsWhileRouted, SteadyStateErrors, are_fewer_of_the_same_errors),
    (ErrorsWhileDraining, SteadyStateErrors, are_fewer_of_the_same_errors),
    (SignalIgnored, RejectsWhileRouted, went_with_the_upstream),
    (HardStop, SignalIgnored, are_both_the_wrappers),
    (DrainDeadlineShort, ErrorsWhileDraining, are_fewer_of_the_same_errors),
    (ErrorsWhileDraining, DrainDeadlineShort, are_fewer_of_the_same_errors),
    (RejectsWhileRouted, ErrorsWhileDraining, are_the_same_errors),
    (Undetermined, ErrorsWhileDraining, are_the_same_errors),
    (DrainDeadlineShort, HardStop, are_fewer_cuts_of_one_kind),
    (HardStop, DrainDeadlineShort, are_fewer_cuts_of_one_kind),
    (HardStop, DrainDeadlineShort, are_only_holds),
    (KeepaliveRace, HardStop, went_with_the_holds),
    (Crashed, DrainDeadlineShort, is_the_deadlines_exit),
    (Crashed, HardStop, is_the_wrappers_exit),
    (DrainDeadlineShort, Crashed, were_cut_by_an_error_exit),
    (HardStop, Crashed, were_cut_by_an_error_exit),
    (RoutingLag, CapacityGap, trail_the_gap),
    (Undetermined, CapacityGap, trail_the_gap),
    (RoutingLag, SteadyStateErrors, trail_the_gap),
    (Undetermined, SteadyStateErrors, trail_the_gap),
    (HardStop, RoutingLag, were_the_first_to_miss),
    (RejectsWhileRouted, RoutingLag, were_the_first_to_miss),
    (Undetermined, RoutingLag, were_the_first_to_miss),
    (RoutingLag, AcceptQueueDropped, joined_the_queue),
];

pub fn fold(timeline: &Timeline, all: &mut LossesByCause) {
    for (part, whole, test) in FOLDS {
        if all.causes.get(part).zip(all.causes.get(whole)).is_some_and(|(part, whole)| test(timeline, part, whole)) {
            all.fold(*part, *whole);
        }
    }
}

fn stops<'a>(timeline: &'a Timeline, losses: &'a Losses) -> impl Iterator<Item = Stop<'a>> {
    losses.pods.keys().filter_map(|pod| Stop::of(timeline, *pod))
}

fn share_a_pod(one: &Losses, other: &Losses) -> bool {
    one.pods.keys().any(|pod| other.pods.contains_key(pod))
}

fn are_the_same_errors(_: &Timeline, part: &Losses, whole: &Losses) -> bool {
    let answers: u64 = [Outcome::Status, Outcome::Body].iter().filter_map(|it| part.outcomes.get(it)).sum();
    answers == part.all.harms.total() && part.codes.is_subset(&whole.codes)
}

fn are_fewer_of_the_same_errors(timeline: &Timeline, part: &Losses, whole: &Losses) -> bool {
    are_the_same_errors(timeline, part, whole) && part.all.harms.total() <= whole.all.harms.total()
}

/// A server may well drop its streams at once and give its requests a deadline. It cannot do both to its requests.
fn are_fewer_cuts_of_one_kind(_: &Timeline, part: &Losses, whole: &Losses) -> bool {
    let (part, whole) = (part.all.harms, whole.all.harms);
    part.total() <= whole.total() && (part.failed.min(whole.failed) > 0 || part.cut.min(whole.cut) > 0)
}

fn are_only_holds(_: &Timeline, part: &Losses, whole: &Losses) -> bool {
    part.all.harms.total() == part.all.harms.holds_dropped && share_a_pod(part, whole)
}

fn went_with_the_holds(timeline: &Timeline, part: &Losses, _: &Losses) -> bool {
    stops(timeline, part).all(|stop| stop.termination.dropped_holds().is_some())
}

fn all_left_early(timeline: &Timeline, losses: &Losses) -> bool {
    stops(timeline, losses).all(|stop| wrapper::left_early(&stop).is_some())
}

fn are_both_the_wrappers(timeline: &Timeline, part: &Losses, whole: &Losses) -> bool {
    all_left_early(timeline, part) && all_left_early(timeline, whole)
}

/// The proxy in front outlived the application, whose exit then ended the container.
fn went_with_the_upstream(timeline: &Timeline, part: &Losses, whole: &Losses) -> bool {
    whole.codes.iter().all(|code| matches!(code, Code::Http(502 | 504))) && all_left_early(timeline, part)
}

fn only_exited_with_errors(timeline: &Timeline, crashes: &Losses) -> bool {
    stops(timeline, crashes).all(|stop| stop.crash().is_some_and(|(it, crash)| it.serves && crash == Crash::Error))
}

/// Many servers exit with 1 when their time is up. A timeout is a round figure, and the time of a crash is not.
fn is_the_deadlines_exit(timeline: &Timeline, crashes: &Losses, cuts: &Losses) -> bool {
    let is_round = |stop: Stop| {
        let cut = cuts.pods.get(&stop.termination.id).and_then(|entry| entry.ended);
        cut.is_none_or(|(cut, _)| (cut - stop.signal.at + SLACK) % (SECOND / 2) <= SLACK + LATE)
    };
    share_a_pod(crashes, cuts) && only_exited_with_errors(timeline, crashes) && stops(timeline, crashes).all(is_round)
}

/// npm exits with 1 when SIGTERM has ended its child.
fn is_the_wrappers_exit(timeline: &Timeline, crashes: &Losses, cuts: &Losses) -> bool {
    let is_wrapped = |stop: Stop| stop.launch().is_some_and(|it| it.wrappers.iter().any(|name| is_wrapper(name)));
    share_a_pod(crashes, cuts) && only_exited_with_errors(timeline, crashes) && stops(timeline, crashes).all(is_wrapped)
}

fn were_cut_by_an_error_exit(timeline: &Timeline, cuts: &Losses, crashes: &Losses) -> bool {
    cuts.pods.keys().all(|pod| crashes.pods.contains_key(pod)) && only_exited_with_errors(timeline, crashes)
}

/// A pod that is short of CPU leaves a proxy's last quick requests unread as it closes. They were no work in flight,
/// and the sleep that outlasts the routing saves them too.
fn were_the_first_to_miss(timeline: &Timeline, first: &Losses, late: &Losses) -> bool {
    let is_proxied = |id: &_| timeline.facts.traffic(*id).is_some_and(|traffic| !traffic.route.path().ends_at_pod());
    let harms = first.all.harms;
    first.traffic.iter().all(|id| is_proxied(id) && stops(timeline, first).all(|stop| !stop.is_slow(*id)))
        && first.codes.iter().all(|code| matches!(code, Code::Http(502 | 504)))
        && !first.outcomes.contains_key(&Outcome::Body)
        && (harms.failed == harms.total() && harms.failed < late.all.harms.failed)
        && share_a_pod(first, late)
        && first.pods.keys().all(|pod| late.pods.contains_key(pod))
}

/// No connect failed, so these too were taken into the queue, and the sleep that empties it outlasts the routing.
fn joined_the_queue(_: &Timeline, late: &Losses, queued: &Losses) -> bool {
    late.outcomes.keys().all(|outcome| *outcome == Outcome::Reset) && share_a_pod(late, queued)
}

/// Routing that is slow to learn of the first ready pod draws a gap out, whichever pod timing picks for its end.
fn trail_the_gap(_: &Timeline, part: &Losses, gap: &Losses) -> bool {
    let connects: u64 = part.outcomes.iter().filter(|(it, _)| it.is_connect_failure()).map(|(_, count)| count).sum();
    let follows = part.all.sent.zip(gap.all.sent).is_some_and(|((first, _), (_, last))| (first - last).abs() < SECOND);
    let is_gap = gap.outcomes.keys().any(|outcome| outcome.is_connect_failure());
    is_gap && follows && connects == part.all.harms.total() && (part.has_inferred || part.pods.is_empty())
}
