//! Starting the agents, and reaching them through the API server's exec stream.

use std::time::Duration;

use futures::FutureExt;
use futures::future::try_join_all;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, AttachParams, AttachedProcess, DynamicObject, ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::Value;
use tokio::io::DuplexStream;
use tokio::time::{Instant, sleep};

use super::agent_job::Duty;
use crate::agent::{Dial, Pipe, RemoteAgent, Undialable};
use crate::error::{Error, Result};
use crate::model::Clock;
use crate::stage::kubernetes::api::call::{POLL, call};
use crate::stage::kubernetes::api::names::{AGENT_LABEL, RUN_LABEL};
use crate::stage::kubernetes::api::pods;
use crate::stage::kubernetes::survey::Survey;
use crate::stage::kubernetes::target::diagnose;

/// Enough to pull the image.
const START: Duration = Duration::from_secs(90);
const BUFFER: usize = 256 << 10;

pub async fn create(client: Client, namespace: String, job: Value) -> Result<()> {
    let job: DynamicObject = serde_json::from_value(job).map_err(|error| Error::Harness(error.to_string()))?;
    let api = Api::namespaced_with(client, &namespace, &ApiResource::erase::<Job>(&()));
    call("create the agent's Job", api.create(&PostParams::default(), &job)).await?;
    Ok(())
}

/// Gives the agents' pods, once all run.
pub async fn await_running(survey: &Survey, duty: Duty, count: usize) -> Result<Vec<Pod>> {
    let ours = ListParams::default().labels(&format!("{RUN_LABEL}={},{AGENT_LABEL}={}", survey.run, duty.label()));
    let (began, mut looked) = (Instant::now(), Instant::now());
    loop {
        let pods = call("list the agent's pods", survey.namespaced::<Pod>().list(&ours)).await?.items;
        if pods.iter().filter(|pod| pods::is_ready(pod)).count() == count {
            return Ok(pods);
        }
        if looked.elapsed() > diagnose::EVERY {
            looked = Instant::now();
            let trouble = diagnose::trouble(survey, &pods, &duty.job_name(&survey.run)).await;
            if trouble.is_final || began.elapsed() > START {
                let (who, advice) = match duty {
                    Duty::Send => ("the agent", "See `agent` in the scenario: its image, network, node and patch"),
                    Duty::Observe => (
                        "an observer of packets",
                        "It needs the host network and NET_RAW. Without them, set `agent.observe: none`",
                    ),
                };
                return Err(Error::Harness(format!("{who} did not start: {}. {advice}", trouble.text)));
            }
        }
        sleep(POLL / 2).await;
    }
}

pub async fn link(survey: &Survey, pods: &[Pod], clock: Clock) -> Result<Vec<RemoteAgent>> {
    let open = |(pod, index): (&Pod, u16)| {
        RemoteAgent::open(dial(survey.namespaced(), pod.name_any()), clock, index, pods::node_of(pod).cloned())
    };
    try_join_all(pods.iter().zip(0..).map(open)).await
}

fn dial(pods: Api<Pod>, name: String) -> Dial {
    Box::new(move || attach(pods.clone(), name.clone()).boxed())
}

async fn attach(pods: Api<Pod>, name: String) -> Result<Box<dyn Pipe>, Undialable> {
    let pipes = AttachParams::default().container("agent").stdin(true).stderr(false);
    let pipes = pipes.max_stdin_buf_size(BUFFER).max_stdout_buf_size(BUFFER);
    let failure = match call("reach the agent", pods.exec(&name, ["draingauge", "agent", "attach"], &pipes)).await {
        Ok(process) => return Ok(Box::new(relay(process))),
        Err(failure) => failure,
    };
    let by_name = ListParams::default().fields(&format!("metadata.name={name}"));
    match call("", pods.list(&by_name)).await.map(|listed| listed.items.into_iter().next()) {
        Ok(None) => Err(Undialable::ForGood("its pod was deleted".into())),
        Ok(Some(pod)) if pods::has_ended(&pod) => Err(Undialable::ForGood("its pod has ended".into())),
        _ => Err(Undialable::ForNow(failure.to_string())),
    }
}

/// An exec stream lasts as long as its process is held, which this does until either end closes.
fn relay(mut process: AttachedProcess) -> DuplexStream {
    let (ours, theirs) = tokio::io::duplex(BUFFER);
    tokio::spawn(async move {
        let (mut from_driver, mut to_driver) = tokio::io::split(theirs);
        if let (Some(mut output), Some(mut input)) = (process.stdout(), process.stdin()) {
            tokio::select! {
                _ = tokio::io::copy(&mut from_driver, &mut input) => {}
                _ = tokio::io::copy(&mut output, &mut to_driver) => {}
            }
        }
    });
    ours
}
