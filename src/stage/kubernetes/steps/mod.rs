//! The steps that stop pods. Each ends when the target is at rest again, or at its deadline.

mod drain;
mod evict;
mod release;

use std::time::Duration;

use kube::ResourceExt;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use self::drain::Consent;
use self::evict::{PodRef, Stopped};
use super::api::call::persist;
use super::journal::Journal;
use super::target::Target;
use super::target::diagnose::Trouble;
use super::workload::patches;
use crate::error::Result;
use crate::objects::listed;
use crate::scenario::{Action, Pick, Rollout, Step};
use crate::stage::Problem;

/// What a command or a call sets off may reach the API a little after it has returned.
const AFTERMATH: Duration = Duration::from_secs(1);

pub async fn take(step: &Step, target: &Target, journal: &mut Journal) -> Result<Option<Problem>> {
    let workload = &target.survey.workload;
    let object = persist(|| workload.get()).await?;
    let pods = match &step.action {
        Action::Upgrade(upgrade) => return release::helm(target, &object, Some(upgrade), step.timeout).await,
        Action::Rollback => return release::helm(target, &object, None, step.timeout).await,
        Action::Await => return release::wait_for_others(target, step.timeout).await,
        Action::Delete { .. } => 1,
        Action::Evict { pick: Pick::Count(count), .. } => u64::from(*count),
        Action::Scale { replicas } => workload.desired(&object).abs_diff(u64::from(*replicas)),
        Action::Evict { pick: Pick::Pod(_), .. }
        | Action::Drain { .. }
        | Action::Rollout(_)
        | Action::Wait(_)
        | Action::Exec { .. }
        | Action::Http { .. } => workload.desired(&object),
    };
    let limit = step.timeout.unwrap_or_else(|| target.allowance(&object, pods, Some(&step.action)));
    let deadline = Instant::now() + limit;
    let stopped = match &step.action {
        Action::Delete { pick, grace, force } => match choose(target, pick).await? {
            Ok(pods) => Ok(evict::delete(target, &pods, *grace, *force).await?),
            Err(problem) => Err(problem),
        },
        Action::Evict { pick, grace } => match choose(target, pick).await? {
            Ok(pods) => evict::evict(target, &pods, *grace, deadline).await?,
            Err(problem) => Err(problem),
        },
        Action::Drain { node, scope, force, delete_empty_dir_data } => {
            let consent = Consent { force: *force, delete_empty_dir_data: *delete_empty_dir_data };
            drain::drain(target, journal, node.clone(), *scope, consent, deadline).await?
        }
        Action::Rollout(rollout) => roll(target, journal, &object, rollout).await?,
        Action::Scale { replicas } => {
            journal.scale(workload, *replicas).await?;
            Ok(Vec::new())
        }
        Action::Wait(_) | Action::Exec { .. } | Action::Http { .. } => {
            sleep(AFTERMATH).await;
            Ok(Vec::new())
        }
        Action::Upgrade(_) | Action::Rollback | Action::Await => Ok(Vec::new()),
    };
    let trouble = match stopped {
        Ok(stopped) => target.await_rest(&stopped, deadline, false).await.err(),
        Err(problem) => return Ok(Some(problem)),
    };
    Ok(trouble.map(|trouble| overdue(trouble, limit)))
}

fn overdue(trouble: Trouble, limit: Duration) -> Problem {
    match trouble.is_final {
        true => trouble.text,
        false => format!("after {limit:.0?}, {}. If it is only slow, raise the step's timeout", trouble.text),
    }
}

async fn choose(target: &Target, pick: &Pick) -> Result<Result<Vec<PodRef>, Problem>> {
    let survey = &target.survey;
    let mut pods = persist(|| survey.workload.pods(survey.object())).await?;
    pods.retain(|pod| target.feed.view().staying().any(|staying| pod.uid().as_ref() == Some(&staying.uid)));
    pods.sort_by_key(|pod| (pod.creation_timestamp().map(|at| at.0), pod.name_any()));
    let (workload, names) = (&survey.workload, listed(pods.iter().map(ResourceExt::name_any)));
    Ok(match pick {
        Pick::Count(count) if *count as usize <= pods.len() => {
            Ok(pods.iter().take(*count as usize).map(PodRef::from).collect())
        }
        Pick::Count(count) => Err(format!("{workload} has {} pods, not {count}. Lower the step's count", pods.len())),
        Pick::Pod(name) => match pods.iter().find(|pod| pod.name_any() == *name) {
            Some(pod) => Ok(vec![pod.into()]),
            None => Err(format!("{workload} has no pod {name}. It has: {names}")),
        },
    })
}

async fn roll(target: &Target, journal: &mut Journal, object: &Value, rollout: &Rollout) -> Result<Stopped> {
    let survey = &target.survey;
    let mut patch = match rollout {
        Rollout::Restart => survey.workload.kind.restart(),
        Rollout::Image { image, container } => {
            patches::image(object, container.as_ref().unwrap_or(&survey.wiring.hook_container), image)?
        }
        Rollout::Patch(patch) => patch.clone(),
        Rollout::Undo => match survey.workload.revisions(object).await?.into_iter().nth_back(1) {
            Some(previous) => patches::replace_template(previous.template),
            None => {
                return Ok(Err(format!("{} has no earlier revision. Put a rollout before this step", survey.workload)));
            }
        },
    };
    target.images.adapt(&mut patch);
    Ok(match journal.edit(&survey.workload, patch).await? {
        true => Ok(Vec::new()),
        false => {
            Err("it changed nothing in the pods' template, so no pod was replaced. A bare `rollout` restarts them"
                .into())
        }
    })
}
