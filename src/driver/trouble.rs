//! Whether a traffic group's requests hang, or are being sent where no pod answers.

use super::backlog::Backlog;
use crate::history::{Request, is_pinned};
use crate::model::{MILLISECOND, Micros, Outcome, SECOND};
use crate::scenario::{Load, Traffic};

/// How much longer than the warm-up's slowest success a request may take, with its record's way to the driver.
const LEEWAY: Micros = 600 * MILLISECOND;
/// Routing has settled once this long, and this many requests, have gone by with no trouble.
const CALM: Micros = 2 * SECOND;
const CALM_REQUESTS: Micros = 20;

#[derive(Debug, Clone)]
pub struct Trouble {
    /// With a rate.
    backlog: Option<Backlog>,
    slowest: Micros,
    /// When the last request was sent that found no pod, or none for a long time.
    last: Option<Micros>,
}

impl Trouble {
    pub fn new(traffic: &Traffic) -> Self {
        let backlog = if let Load::Rate(rate) = traffic.load { Some(Backlog::new(rate)) } else { None };
        Self { backlog, slowest: 0, last: None }
    }

    pub fn count(&mut self, request: &Request, is_warm: bool) {
        if request.connection.is_some_and(|connection| is_pinned(connection.id)) {
            return;
        }
        self.backlog.iter_mut().for_each(|backlog| backlog.end(request.scheduled));
        let (length, outcome) = (request.finished - request.began(), request.outcome);
        if outcome == Outcome::Ok && !is_warm {
            self.slowest = self.slowest.max(length);
        }
        let is_stalled = outcome == Outcome::Ok && self.backlog.is_some() && length > self.patience();
        let is_unanswered = request.peer.answered_by.is_none()
            && match outcome {
                Outcome::Status => matches!(request.status, Some(14 | 502..=504)),
                _ => {
                    outcome.is_connect_failure()
                        || matches!(outcome, Outcome::Timeout | Outcome::Reset | Outcome::Closed)
                }
            };
        if is_stalled || is_unanswered {
            self.last = self.last.max(Some(request.began()));
        }
    }

    fn patience(&self) -> Micros {
        self.slowest + LEEWAY
    }

    /// When the last request was due that has by now been open for too long. `started` is when the schedule began.
    pub fn last_hanging(&self, started: Micros, now: Micros) -> Option<Micros> {
        self.backlog.as_ref()?.last_open(started, now - self.patience())
    }

    pub fn has_had_any(&self, started: Micros, now: Micros) -> bool {
        self.last.or(self.last_hanging(started, now)).is_some()
    }

    /// Whether the requests since `rested`, when the last pod had gone, and since the last trouble, show it to be over.
    pub fn is_over(&self, started: Micros, rested: Micros, now: Micros) -> bool {
        let calm = self.backlog.as_ref().map_or(CALM, |backlog| CALM.max(CALM_REQUESTS * backlog.period()));
        let last = self.last.max(self.last_hanging(started, now));
        now - self.patience() >= last.map_or(rested, |last| rested.max(last + calm))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Protocol;

    /// Ten a second until `now`. `fate` gives each one's outcome and length by its time, all in milliseconds.
    fn after(now: Micros, fate: impl Fn(Micros) -> (Outcome, Micros)) -> Trouble {
        let mut trouble = Trouble::new(&Traffic::new("front", Protocol::Http1, Load::Rate(10.0)));
        for (at, (outcome, length)) in (0..now).step_by(100).map(|at| (at, fate(at))) {
            let request = Request::unsent(0, at * MILLISECOND);
            let request = Request { outcome, status: Some(502), finished: (at + length) * MILLISECOND, ..request };
            if at + length <= now {
                trouble.count(&request, at > 3_000);
            }
        }
        trouble
    }

    #[test]
    fn requests_that_hang_show_before_they_time_out_and_slow_ones_do_not() {
        let half_hang = |at| if at % 200 == 0 { (Outcome::Ok, 1) } else { (Outcome::Timeout, 30_000) };
        assert!(after(1_000, half_hang).last_hanging(0, SECOND).is_some());
        assert_eq!(after(3_000, |_| (Outcome::Ok, 2_000)).last_hanging(0, 3 * SECOND), None);
    }

    #[test]
    fn trouble_is_over_only_after_a_calm_whether_requests_fail_hang_or_are_retried() {
        for bad in [(Outcome::Status, 1), (Outcome::Timeout, 30_000), (Outcome::Ok, 1_000)] {
            let fate = |at| if (5_000..=15_000).contains(&at) && at % 300 == 0 { bad } else { (Outcome::Ok, 1) };
            let is_over = |now| after(now, fate).is_over(0, 6 * SECOND, now * MILLISECOND);
            assert_eq!([10_000, 17_000, 18_000].map(is_over), [false, false, true], "{bad:?}");
        }
        assert!(after(7_000, |_| (Outcome::Ok, 1)).is_over(0, 6 * SECOND, 7 * SECOND));
    }
}
