//! The steps in which something else stops the pods: Helm, or whoever an `await` waits for.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::overdue;
use crate::error::{Error, Result};
use crate::scenario::Upgrade;
use crate::stage::kubernetes::api::call::persist;
use crate::stage::kubernetes::install::Installation;
use crate::stage::kubernetes::install::helm::Helm;
use crate::stage::kubernetes::target::Target;
use crate::stage::{Problem, View};

const AWAIT: Duration = Duration::from_secs(600);
/// A script or a controller that stops pods one by one may take this long to go on to the next.
const LULL: Duration = Duration::from_secs(5);

/// With no `upgrade`, it rolls back. `before` is the workload as it is now.
pub async fn helm(
    target: &Target,
    before: &Value,
    upgrade: Option<&Upgrade>,
    limit: Option<Duration>,
) -> Result<Option<Problem>> {
    let (survey, workload) = (&target.survey, &target.survey.workload);
    let Some(Installation::Release(planned)) = &survey.installation else {
        return Err(Error::Input("this step needs a target with `helm`".into()));
    };
    let (helm, began, earlier) = (Helm::new(&survey.connection, &survey.namespace)?, Instant::now(), stopped(target));
    let said = match upgrade {
        Some(upgrade) => helm.upgrade(&upgrade.of(&planned.release), planned, &target.images, limit).await?,
        None => helm.rollback(&planned.release.name, limit).await?,
    };
    if let Err(said) = said {
        return Ok(Some(format!("helm failed: {said}")));
    }
    let after = persist(|| workload.get()).await?;
    if after["spec"]["template"] == before["spec"]["template"] && stopped(target) == earlier {
        return Ok(Some(format!(
            "it changed nothing in the pod template of {workload}, so no pod was replaced. Check that the chart \
             uses the values that you changed"
        )));
    }
    let limit = limit.unwrap_or_else(|| began.elapsed() + allowance(target, before).max(allowance(target, &after)));
    if workload.kind.takes_patches() {
        return Ok(target.await_rest(&[], began + limit, false).await.err().map(|trouble| overdue(trouble, limit)));
    }
    // Its status may not show that a rollout is still to come.
    follow(target, earlier, limit.saturating_sub(began.elapsed())).await
}

pub async fn wait_for_others(target: &Target, limit: Option<Duration>) -> Result<Option<Problem>> {
    // One that is terminating already was stopped while this traffic flowed.
    let earlier = target.feed.view().pods.values().filter(|pod| pod.gone).map(|pod| pod.uid.clone()).collect();
    follow(target, earlier, limit.unwrap_or(AWAIT)).await
}

/// Waits for a stop that is not among the `earlier` ones, and then until all is at rest and stays so.
async fn follow(target: &Target, mut earlier: HashSet<String>, patience: Duration) -> Result<Option<Problem>> {
    let (workload, began) = (&target.survey.workload, Instant::now());
    let next_stop = async |earlier: &HashSet<String>, within| {
        timeout(within, target.feed.until(|view| stops(view).any(|uid| !earlier.contains(uid)))).await.is_ok()
    };
    if !next_stop(&earlier, patience).await {
        return Ok(Some(format!(
            "no pod of {workload} was stopped within {patience:?}. Start the rollout while the step waits, or raise \
             its timeout"
        )));
    }
    let limit = patience.max(began.elapsed() + allowance(target, &persist(|| workload.get()).await?));
    loop {
        if let Err(trouble) = target.await_rest(&[], began + limit, false).await {
            return Ok(Some(overdue(trouble, limit)));
        }
        earlier = stopped(target);
        if !next_stop(&earlier, LULL).await {
            return Ok(None);
        }
        if began.elapsed() > limit {
            return Ok(Some(format!("pods were still being stopped after {limit:?}. Raise the step's timeout")));
        }
    }
}

fn allowance(target: &Target, object: &Value) -> Duration {
    target.allowance(object, target.survey.workload.desired(object), None)
}

fn stopped(target: &Target) -> HashSet<String> {
    stops(&target.feed.view()).cloned().collect()
}

fn stops(view: &View) -> impl Iterator<Item = &String> {
    view.pods.values().filter(|pod| pod.gone || pod.deletion.is_some()).map(|pod| &pod.uid)
}
