//! From a survey to a target at rest with agents beside it.

mod agent_job;
mod agent_observers;
mod agent_patch;
mod agents;
mod settle;

use std::net::SocketAddr;

use kube::ResourceExt;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use self::agent_job::{Duty, Pods};
use self::agent_observers::Observers;
use super::api::pods;
use super::ingress;
use super::install::load;
use super::journal::Journal;
use super::survey::Survey;
use super::target::Target;
use super::target::convert::WallClock;
use super::target::job_log::JobLog;
use super::target::logs::SignalLog;
use super::target::output::Output;
use super::target::watch::Watches;
use crate::agent::{self, RemoteAgent};
use crate::error::Result;
use crate::history::{Happening, Note, ServiceFacts, StageFacts};
use crate::model::{Bounds, MILLISECOND, Micros};
use crate::objects::{self, items, pod_spec};
use crate::scenario::{AgentNetwork, Cluster, Scenario, Traffic};
use crate::stage::{Feed, Milestones};
use crate::traffic::{Destination, Handle, Plan, Share};
use crate::{lint, output};

/// kind's nodes share one clock. Elsewhere only an agent's node can be measured, and the rest are taken to be this near.
const NODE_SKEW: Micros = 250 * MILLISECOND;

pub struct Prepared {
    pub target: Target,
    /// As the API server has it, with its addresses.
    service: Value,
    links: Vec<RemoteAgent>,
    observers: Observers,
    _watches: Watches,
    _job_log: Option<AbortOnDropHandle<()>>,
    _output: Option<AbortOnDropHandle<()>>,
    _signal_log: Option<AbortOnDropHandle<()>>,
}

pub async fn prepare(
    survey: Survey,
    scenario: &Scenario,
    wanted: &Cluster,
    journal: &mut Journal,
    feed: &Feed,
    announce: bool,
) -> Result<Prepared> {
    let announce = |line: &str| {
        if announce {
            output::tell(line);
        }
    };
    let images = load::load(scenario, wanted, &survey.connection, announce).await?;
    announce(&format!("Preparing {} in {} on {}", survey.workload, survey.namespace, survey.connection.context));
    let ours = Pods::new(&survey, scenario, &images.own, journal.open().await?.as_owner()).await;
    let job = ours.job(Duty::Send);
    if survey.observes(scenario) {
        let (client, namespace) = (survey.connection.client.clone(), survey.namespace.clone());
        journal.see_through(agents::create(client, namespace, ours.job(Duty::Observe))).await??;
    }
    let observers = if survey.observes(scenario) { ours.count(Duty::Observe) } else { 0 };

    // What happens before the target is at rest is no part of the history.
    let (unrecorded, _) = Feed::new(feed.clock);
    let ready_timeout = wanted.ready_timeout;
    let mut target = Target { survey, feed: unrecorded, images, agent_nodes: Vec::new(), ready_timeout };
    let service = settle::settle(&target, wanted, journal, job).await?;

    let pods = agents::await_running(&target.survey, Duty::Send, scenario.agent.replicas.unwrap_or(1).into()).await?;
    target.agent_nodes = pods.iter().filter_map(pods::node_of).cloned().collect();
    let links = agents::link(&target.survey, &pods, feed.clock).await?;
    let observers = Observers::link(&target.survey, observers, &pods, feed.clock).await?;
    let skew = if target.survey.connection.is_kind() { 0 } else { NODE_SKEW };
    let measured = links.iter().map(|link| link.wall_at_zero).min_by_key(|bounds| bounds.latest - bounds.earliest);
    let wall = WallClock { at_zero: measured.unwrap_or(Bounds::exactly(0)).widened(skew) };

    target.feed = feed.clone();
    let watches = Watches::start(&target.survey, &service, feed, wall).await?;
    let output = scenario.logs.unwrap_or(target.survey.connection.is_kind()).then(|| {
        let (pods, objects) = (target.survey.namespaced(), target.survey.objects.as_slice().into());
        AbortOnDropHandle::new(tokio::spawn(Output { pods, objects, feed: feed.clone(), wall }.follow_all()))
    });
    let job_log = Milestones::of(&scenario.traffic, feed).map(|milestones| {
        let log = JobLog { pods: target.survey.namespaced(), milestones, feed: feed.clone(), wall };
        AbortOnDropHandle::new(tokio::spawn(log.follow_all()))
    });
    let signal_log = wanted.signal_log.clone().map(|text| {
        let (pods, container) = (target.survey.namespaced(), target.survey.wiring.hook_container.clone());
        AbortOnDropHandle::new(tokio::spawn(SignalLog { pods, container, text, feed: feed.clone(), wall }.follow_all()))
    });
    let mut objects = target.survey.objects.clone();
    objects.retain(|object| object != target.survey.object());
    objects.push(target.survey.workload.get().await?);
    for warning in lint::warnings_for(&objects, &target.survey.workload.id) {
        feed.tell(Happening::Warning(warning));
    }
    if !wanted.left_out().is_empty() {
        feed.tell(Happening::Note(Note::HooksLeftOut { objects: wanted.left_out().to_vec() }));
    }
    Ok(Prepared {
        target,
        service,
        links,
        observers,
        _watches: watches,
        _job_log: job_log,
        _output: output,
        _signal_log: signal_log,
    })
}

impl Prepared {
    pub fn facts(&self) -> StageFacts {
        let (survey, spec) = (&self.target.survey, &self.service["spec"]);
        StageFacts::Kubernetes {
            context: survey.connection.context.clone(),
            version: survey.connection.version.clone(),
            namespace: survey.namespace.clone(),
            workload: survey.workload.id.clone(),
            service: survey.wiring.service.clone().map(|name| ServiceFacts {
                name,
                publishes_unready: spec["publishNotReadyAddresses"] == true,
                external_local: spec["externalTrafficPolicy"] == "Local",
                internal_local: spec["internalTrafficPolicy"] == "Local",
            }),
            has_sleep_action: survey.connection.has_sleep_action(),
            own_grace: Some(objects::grace(pod_spec(survey.object()))),
            own_handlers: objects::containers(pod_spec(survey.object()))
                .filter_map(|it| Some((objects::text(&it["name"]).into(), objects::handler_kind(it)?.into())))
                .collect(),
        }
    }

    pub async fn start_traffic(&mut self, traffic: &[Traffic]) -> Result<Handle> {
        let survey = &self.target.survey;
        let (mut traffic, learnt) =
            ingress::resolve(&survey.connection.client, survey.backend(), traffic, survey.owns_namespace).await?;
        learnt.into_iter().for_each(|what| self.target.feed.tell(Happening::Proxied(what)));
        self.observers.mark(&mut traffic);
        let (destination, of) = (self.destination(), u16::try_from(self.links.len()).unwrap_or(u16::MAX));
        let endpoints = self.target.feed.view().endpoints.clone();
        let plan = |index| Plan {
            traffic: traffic.clone(),
            destination: destination.clone(),
            endpoints: endpoints.clone(),
            conntrack: self.target.survey.agent_network == AgentNetwork::Host,
            share: Share { index, of },
        };
        let agents = self.links.drain(..).zip(0..).map(|(link, index)| link.start(plan(index)));
        let agents = agent::merge(agents.collect(), self.target.feed.clock);
        Ok(std::mem::take(&mut self.observers).watch(agents, &traffic, &endpoints, self.target.feed.clock))
    }

    fn destination(&self) -> Destination {
        let (survey, spec) = (&self.target.survey, &self.service["spec"]);
        let port = survey.wiring.port;
        let domain = self.links.iter().find_map(|link| link.cluster_domain.as_deref()).unwrap_or("cluster.local");
        let node_port = items(&spec["ports"]).iter().find(|known| known["port"] == port && known["protocol"] == "TCP");
        let node_port = node_port.and_then(|port| u16::try_from(port["nodePort"].as_u64()?).ok());
        // Under a Local policy, a balancer's health checks would have left out the nodes that have no pod.
        let view = self.target.feed.view();
        let takes_traffic = |node: String| {
            spec["externalTrafficPolicy"] != "Local" || view.staying().any(|pod| pod.node.as_ref() == Some(&node))
        };
        let nodes = survey.connection.nodes.iter().filter(|node| takes_traffic(node.name_any()));
        let node_ports = nodes.filter_map(|node| {
            let addresses = node.status.as_ref()?.addresses.as_ref()?;
            let address = addresses.iter().find(|address| address.type_ == "InternalIP")?.address.parse().ok()?;
            Some(SocketAddr::new(address, node_port?))
        });
        Destination {
            host: format!("{}.{}.svc.{domain}", survey.wiring.service.as_deref().unwrap_or("worker"), survey.namespace),
            port,
            cluster_ip: spec["clusterIP"].as_str().and_then(|ip| Some(SocketAddr::new(ip.parse().ok()?, port))),
            node_ports: node_ports.collect(),
        }
    }
}
