//! The workload under test, as the watches and its controller show it.

pub mod convert;
pub mod diagnose;
pub mod job_log;
pub mod logs;
pub mod output;
mod strays;
pub mod watch;

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use self::diagnose::Trouble;
use super::api::call::POLL;
use super::api::pods;
use super::install::images::Images;
use super::survey::Survey;
use super::workload;
use crate::scenario::Action;
use crate::stage::{Feed, View};

/// How much longer the first pods may take while their image is being pulled.
const PULLING: Duration = Duration::from_secs(300);

pub struct Target {
    pub survey: Survey,
    pub feed: Feed,
    pub images: Images,
    pub agent_nodes: Vec<String>,
    pub ready_timeout: Option<Duration>,
}

impl Target {
    pub fn start_allowance(&self, object: &Value) -> Duration {
        self.ready_timeout.unwrap_or_else(|| workload::start_allowance(object))
    }

    /// Time enough for `pods` to stop and be replaced, one after another.
    pub fn allowance(&self, object: &Value, pods: u64, action: Option<&Action>) -> Duration {
        let graces = self.feed.view().staying().map(|pod| crate::model::duration(pod.grace)).max();
        let grace = graces.unwrap_or_default().max(workload::grace(object));
        time_to_replace(pods, self.start_allowance(object), grace, action)
    }

    /// Waits until the pods in `stopped` have gone, none is terminating, and all that are wanted are ready and routed.
    pub async fn await_rest(&self, stopped: &[String], deadline: Instant, may_pull: bool) -> Result<(), Trouble> {
        let (workload, mut looked, mut extended) = (&self.survey.workload, Instant::now(), deadline);
        loop {
            // The watches cost nothing to ask, so the API server is asked only once they are content.
            let is_quiet = || pods_are_at_rest(&self.feed.view(), stopped, self.survey.wiring.service.is_some());
            let is_complete = |object: Value| {
                workload.kind.is_rolled_out(&object)
                    && self.feed.view().staying().count() as u64 == workload.desired(&object)
            };
            if is_quiet() && workload.get().await.is_ok_and(is_complete) && is_quiet() {
                return Ok(());
            }
            let is_late = Instant::now() >= extended;
            let is_starting = may_pull || self.feed.view().staying().any(|pod| !pod.ready);
            if is_late || (is_starting && looked.elapsed() > diagnose::EVERY) {
                looked = Instant::now();
                let trouble = self.trouble().await;
                if may_pull && trouble.is_pulling && Instant::now() < deadline + PULLING {
                    extended = extended.max(Instant::now() + self.start_allowance(self.survey.object()));
                } else if trouble.is_final || is_late {
                    return Err(trouble);
                }
            }
            sleep(POLL).await;
        }
    }

    async fn trouble(&self) -> Trouble {
        let (survey, workload) = (&self.survey, &self.survey.workload);
        match workload.pods(survey.object()).await {
            Ok(mut pods) => {
                pods.retain(|pod| !pods::has_ended(pod));
                diagnose::trouble(survey, &pods, &workload.id.name).await
            }
            Err(error) => Trouble { text: error.to_string(), ..Trouble::default() },
        }
    }
}

fn time_to_replace(pods: u64, start: Duration, own_grace: Duration, action: Option<&Action>) -> Duration {
    let grace = own_grace.max(action.and_then(Action::grace).unwrap_or_default());
    (start + grace + Duration::from_secs(5)) * u32::try_from(pods.max(1)).unwrap_or(u32::MAX)
}

fn pods_are_at_rest(view: &View, stopped: &[String], has_service: bool) -> bool {
    let routed: std::collections::HashSet<_> =
        view.endpoints.iter().filter(|endpoint| endpoint.ready).filter_map(|endpoint| endpoint.uid.as_ref()).collect();
    stopped.iter().all(|uid| view.pods.get(uid).is_none_or(|pod| pod.gone))
        && view.terminating().next().is_none()
        && view.staying().all(|pod| pod.ready && (!has_service || routed.contains(&pod.uid)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::Pick;

    #[test]
    fn each_pod_is_allowed_the_longer_of_its_own_grace_and_the_steps() {
        let seconds = Duration::from_secs;
        for (grace, expected) in [(None, 90), (Some(seconds(1)), 90), (Some(seconds(120)), 310)] {
            let pick = || Pick::Count(2);
            for action in [Action::Delete { pick: pick(), grace, force: false }, Action::Evict { pick: pick(), grace }]
            {
                assert_eq!(time_to_replace(2, seconds(30), seconds(10), Some(&action)), seconds(expected));
            }
        }
    }
}
