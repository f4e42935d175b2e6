//! Asks a URL or a command again and again which jobs it names, and tells what is news.

use std::collections::HashMap;

use tokio_util::sync::CancellationToken;

use crate::history::{JobEvent, TrafficId};
use crate::model::{Bounds, Clock, JobId, MILLISECOND, Micros, Milestone};
use crate::scenario::Finder;

const LEAST_PAUSE: Micros = 250 * MILLISECOND;
/// An answer grows with the run. Pauses this many times its length keep the asking from loading anything.
const IDLENESS: Micros = 9;
/// Keeps an event small.
const MOST_IDS: usize = 10_000;

pub struct Asking {
    traffic: TrafficId,
    milestone: Milestone,
    finder: Finder,
}

impl Asking {
    /// Of one answer.
    pub const MOST_BYTES: usize = 256 << 20;

    pub fn new(traffic: TrafficId, milestone: Milestone, finder: Finder) -> Self {
        Self { traffic, milestone, finder }
    }

    /// Asks until the deadline, and once after it. What is still queued matters only then.
    pub async fn until<Answer: Future<Output = Result<Vec<u8>, String>>>(
        &self,
        deadline: &CancellationToken,
        clock: Clock,
        ask: impl Fn() -> Answer,
        tell: impl Fn(JobEvent),
    ) {
        let (traffic, milestone) = (self.traffic, self.milestone);
        if milestone == Milestone::Queued {
            deadline.cancelled().await;
        }
        let (mut told, mut last_answered, mut last_problem) = (HashMap::new(), 0, None);
        loop {
            let (asked, is_last) = (clock.now(), deadline.is_cancelled());
            let problem = match ask().await {
                Ok(answer) => {
                    let when = Bounds { earliest: std::mem::replace(&mut last_answered, asked), latest: clock.now() };
                    self.seen(&self.news(&answer, &mut told), when).for_each(&tell);
                    None
                }
                Err(problem) => Some(problem),
            };
            if is_last || problem != last_problem {
                tell(JobEvent::Asked { traffic, milestone, is_last, problem: problem.clone() });
            }
            if is_last {
                return;
            }
            last_problem = problem;
            let next = clock.now() + LEAST_PAUSE.max(IDLENESS * (clock.now() - asked)).min(20 * LEAST_PAUSE);
            deadline.run_until_cancelled(tokio::time::sleep_until(clock.instant(next))).await;
        }
    }

    pub(super) fn seen(&self, ids: &[JobId], when: Bounds) -> impl Iterator<Item = JobEvent> {
        let (traffic, milestone) = (self.traffic, self.milestone);
        ids.chunks(MOST_IDS).map(move |ids| JobEvent::Seen { traffic, milestone, ids: ids.to_vec(), uid: None, when })
    }

    /// The mentions beyond those of any earlier answer.
    pub(super) fn news(&self, answer: &[u8], told: &mut HashMap<JobId, u32>) -> Vec<JobId> {
        let mut named: HashMap<JobId, u32> = HashMap::new();
        let is_news = |id: &JobId| {
            let (count, known) = (named.entry(*id).or_default(), told.entry(*id).or_default());
            *count += 1;
            *count > std::mem::replace(known, (*known).max(*count))
        };
        self.finder.ids(answer).filter(is_news).collect()
    }
}
