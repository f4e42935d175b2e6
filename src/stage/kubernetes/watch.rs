//! Watches on the target's pods, endpoints and events, stamped on arrival.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource, ResourceExt};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::convert::{self, WallClock};
use super::survey::Survey;
use super::workload;
use crate::error::{Error, Result};
use crate::history::Happening;
use crate::stage::Feed;

const FIRST_LIST: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_millis(500);

/// They end when this is dropped.
pub struct Watches(JoinSet<()>);

impl Watches {
    /// Returns when `feed` has the present state.
    pub async fn start(survey: &Survey, service: &serde_json::Value, feed: &Feed, wall: WallClock) -> Result<Self> {
        let mut watches = Self(JoinSet::new());
        let all = watcher::Config::default;
        let pods = all().labels(&workload::selector(survey.object())?);
        let slices = all().labels(&format!("kubernetes.io/service-name={}", survey.wiring.service));
        let family = service["spec"]["ipFamilies"][0].as_str().unwrap_or("IPv4").to_owned();
        // Pods come first, so that no endpoint names a pod that the history does not know.
        watches.follow("pods", survey.namespaced(), pods, feed, on_pod(survey, feed.clone(), wall)).await?;
        watches.follow("endpoints", survey.namespaced(), slices, feed, on_slice(survey, family, feed.clone())).await?;
        let events = all().fields("involvedObject.kind=Pod");
        watches.follow("events", survey.namespaced(), events, feed, on_event(feed.clone(), wall)).await?;
        Ok(watches)
    }

    async fn follow<K>(
        &mut self,
        what: &'static str,
        api: Api<K>,
        config: watcher::Config,
        feed: &Feed,
        mut each: impl FnMut(Event<K>) + Send + 'static,
    ) -> Result<()>
    where
        K: Resource + Clone + Debug + Send + serde::de::DeserializeOwned + 'static,
    {
        let (listed, first_list) = oneshot::channel();
        let (mut listed, feed) = (Some(listed), feed.clone());
        self.0.spawn(async move {
            let (mut stream, mut told) = (watcher::watcher(api, config).boxed(), false);
            while let Some(event) = stream.next().await {
                // After a break, what a watch tells has come late; after a new list, some of it never comes.
                let interruption = match &event {
                    Err(error) => Some(crate::error::root_cause(error)),
                    Ok(Event::Init) => Some("it had to list them again".into()),
                    Ok(_) => None,
                };
                if let Some(why) = interruption.filter(|_| listed.is_none() && !told) {
                    feed.tell(Happening::Gap { reason: format!("the watch on {what} was interrupted ({why})") });
                    told = true;
                }
                let Ok(event) = event else {
                    sleep(RETRY).await;
                    continue;
                };
                let is_done = matches!(event, Event::InitDone);
                each(event);
                listed.take_if(|_| is_done).map(|listed| listed.send(()));
            }
        });
        match timeout(FIRST_LIST, first_list).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(Error::Harness(format!("the API server did not list the {what} within {FIRST_LIST:?}"))),
        }
    }
}

fn on_pod(survey: &Survey, feed: Feed, wall: WallClock) -> impl FnMut(Event<core::Pod>) + use<> {
    let (workload, serving) = (survey.workload.clone(), survey.wiring.container.clone());
    let (mut last_seen, mut unlisted) = (HashMap::<String, core::Pod>::new(), HashSet::new());
    let tell = move |pod: &core::Pod, gone: bool| {
        let known = feed.view().pods.get(&pod.uid().unwrap_or_default()).cloned();
        let is_ours = match &known {
            Some(known) => !known.gone,
            None => workload::owns(&workload, pod) && !convert::has_ended(pod),
        };
        if is_ours {
            feed.tell(Happening::Pod(convert::pod(pod, known.as_ref(), gone, &serving, wall, feed.clock.now())));
        }
    };
    move |event| match event {
        Event::Init => unlisted = last_seen.keys().cloned().collect(),
        Event::InitApply(pod) | Event::Apply(pod) => {
            let uid = pod.uid().unwrap_or_default();
            tell(&pod, false);
            unlisted.remove(&uid);
            last_seen.insert(uid, pod);
        }
        Event::Delete(pod) => {
            tell(&pod, true);
            last_seen.remove(&pod.uid().unwrap_or_default());
        }
        Event::InitDone => unlisted.drain().filter_map(|uid| last_seen.remove(&uid)).for_each(|pod| tell(&pod, true)),
    }
}

fn on_slice(survey: &Survey, family: String, feed: Feed) -> impl FnMut(Event<EndpointSlice>) + use<> {
    let (port_name, mut slices) = (survey.wiring.port_name.clone(), BTreeMap::new());
    move |event| {
        let is_listing = matches!(event, Event::Init | Event::InitApply(_));
        match event {
            Event::Init => slices.clear(),
            Event::InitApply(slice) | Event::Apply(slice) if slice.address_type == family => {
                slices.insert(slice.name_any(), convert::endpoints(&slice, port_name.as_deref()));
            }
            Event::Delete(slice) => drop(slices.remove(&slice.name_any())),
            _ => {}
        }
        if !is_listing {
            let mut endpoints: Vec<_> = slices.values().flatten().cloned().collect();
            // An endpoint that moves between slices is in both for a moment.
            endpoints.sort_by_key(|endpoint| (endpoint.address, endpoint.uid.clone(), !endpoint.ready));
            endpoints.dedup_by_key(|endpoint| (endpoint.address, endpoint.uid.clone()));
            feed.list_endpoints(endpoints);
        }
    }
}

fn on_event(feed: Feed, wall: WallClock) -> impl FnMut(Event<core::Event>) {
    move |event| {
        if let Event::Apply(event) = event
            && event.involved_object.uid.as_ref().is_some_and(|uid| feed.view().pods.contains_key(uid))
            && let Some(notice) = convert::notice(&event, wall, feed.clock.now())
        {
            feed.tell(notice);
        }
    }
}
