//! Watches on the target's pods, endpoints and events, stamped on arrival.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::ResourceExt;
use kube::runtime::watcher::{self, Event};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::convert::{self, Earlier, WallClock};
use super::strays;
use crate::error::{Error, Result};
use crate::history::Happening;
use crate::redact;
use crate::stage::Feed;
use crate::stage::kubernetes::api::pods;
use crate::stage::kubernetes::survey::Survey;
use crate::stage::kubernetes::workload::{self, WorkloadApi};

const FIRST_LIST: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Watched {
    Pods,
    Endpoints,
    Events,
}

impl Watched {
    fn gap(self, why: &str) -> Happening {
        Happening::Gap { reason: format!("the watch on {self} was interrupted ({why})") }
    }
}

/// They end when this is dropped.
pub struct Watches(JoinSet<()>);

impl Watches {
    /// Returns when `feed` has the present state.
    pub async fn start(survey: &Survey, service: &serde_json::Value, feed: &Feed, wall: WallClock) -> Result<Self> {
        let mut watches = Self(JoinSet::new());
        let all = watcher::Config::default;
        let pods = all().labels(&workload::selector(survey.object()));

        let family = service["spec"]["ipFamilies"][0].as_str().unwrap_or("IPv4").to_owned();
        // Pods come first, so that no endpoint names a pod that the history does not know.
        let (on_pod, on_slice) = (on_pod(survey, feed.clone(), wall), on_slice(survey, family, feed.clone()));
        let pods = traced(watcher::watcher(survey.namespaced(), pods), survey.workload.clone());
        watches.follow(Watched::Pods, pods, feed, on_pod).await?;
        if let Some(service) = &survey.wiring.service {
            let slices = all().labels(&format!("kubernetes.io/service-name={service}"));
            watches.follow(Watched::Endpoints, watcher::watcher(survey.namespaced(), slices), feed, on_slice).await?;
        }
        let events = watcher::watcher(survey.namespaced(), all().fields("involvedObject.kind=Pod"));
        watches.follow(Watched::Events, events, feed, on_event(feed.clone(), wall)).await?;
        watches.0.spawn(strays::name_all(survey.workload.clone(), feed.clone()));
        Ok(watches)
    }

    async fn follow<K: Send>(
        &mut self,
        what: Watched,
        stream: impl Stream<Item = watcher::Result<Event<K>>> + Send + 'static,
        feed: &Feed,
        mut each: impl FnMut(Event<K>) + Send + 'static,
    ) -> Result<()> {
        let (listed, first_list) = oneshot::channel();
        let (mut listed, feed) = (Some(listed), feed.clone());
        self.0.spawn(async move {
            let (mut stream, mut told) = (stream.boxed(), false);
            while let Some(event) = stream.next().await {
                // After a break, what a watch tells has come late; after a new list, some of it never comes.
                let interruption = match &event {
                    // A quiet watch on events gets no bookmarks, and so expires whenever etcd compacts. Events outlive
                    // that, so the new list shows whether any was missed.
                    Err(watcher::Error::WatchError(status)) if status.code == 410 && what == Watched::Events => None,
                    Err(error) => Some(crate::error::root_cause(error)),
                    Ok(Event::Init) if what != Watched::Events => Some("it had to list them again".into()),
                    Ok(_) => None,
                };
                if let Some(why) = interruption.filter(|_| listed.is_none() && !told) {
                    feed.tell(what.gap(&why));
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

/// Each pod comes only once the workload can tell whether it owns it. If that fails, its next change tries again.
fn traced(
    pods: impl Stream<Item = watcher::Result<Event<core::Pod>>>,
    workload: WorkloadApi,
) -> impl Stream<Item = watcher::Result<Event<core::Pod>>> {
    pods.then(move |event| {
        let workload = workload.clone();
        async move {
            if let Ok(Event::Apply(pod) | Event::InitApply(pod)) = &event {
                let _ = workload.trace(pod).await;
            }
            event
        }
    })
}

fn on_pod(survey: &Survey, feed: Feed, wall: WallClock) -> impl FnMut(Event<core::Pod>) + use<> {
    let (workload, serving) = (survey.workload.clone(), survey.wiring.container.clone());
    let (mut last_seen, mut unlisted) = (HashMap::<String, core::Pod>::new(), HashSet::new());
    let mut undeleted = HashMap::new();
    let mut tell = move |pod: &core::Pod, gone: bool| {
        let uid = pod.uid().unwrap_or_default();
        let known = feed.view().pods.get(&uid).cloned();
        match &known {
            Some(known) if !known.gone => {}
            None if workload.owns(pod) && !pods::has_ended(pod) => redact::learn_object(&serde_json::json!(pod.spec)),
            _ => return,
        }
        let earlier = Earlier { told: known.as_ref(), undeleted: undeleted.get(&uid) };
        let state = convert::pod(pod, earlier, gone, &serving, wall, feed.clock.now());
        if state.gone {
            undeleted.remove(&uid);
        } else if state.deletion.is_none() {
            undeleted.insert(uid, pod.clone());
        }
        feed.tell(Happening::Pod(state));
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
    let (mut seen, mut has_listed) = (HashSet::new(), false);
    move |change| {
        let (event, is_listed) = match change {
            Event::Apply(event) => (event, false),
            Event::InitApply(event) => (event, true),
            Event::InitDone => return has_listed = true,
            Event::Init | Event::Delete(_) => return,
        };
        if event.involved_object.uid.as_ref().is_some_and(|uid| feed.view().pods.contains_key(uid))
            && let Some(notice) = convert::notice(&event, wall, feed.clock.now())
            && seen.insert(event.name_any())
            && has_listed
        {
            feed.tell(notice);
            if is_listed && event.reason.as_deref() != Some("Unhealthy") {
                feed.tell(Watched::Events.gap("it expired, and a pod stopped meanwhile"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::history::{Pod, Record};
    use crate::model::{Bounds, Clock};

    fn killing(name: &str, pod: &str) -> core::Event {
        let event = json!({"metadata": {"name": name}, "involvedObject": {"uid": pod}, "reason": "Killing"});
        serde_json::from_value(event).unwrap()
    }

    /// How many notices and gaps are told by a watch that sees one stop, and then has to list again.
    fn told(missed: Option<core::Event>) -> (usize, usize) {
        let (feed, mut records) = Feed::new(Clock::start());
        feed.tell(Happening::Pod(Pod { uid: "ours".into(), ..Pod::default() }));
        let (old, seen) = (|| Event::InitApply(killing("old", "ours")), || killing("seen", "ours"));
        let changes =
            [Event::Init, old(), Event::InitDone, Event::Apply(seen()), Event::Init, old(), Event::InitApply(seen())];
        let changes = changes.into_iter().chain(missed.map(Event::InitApply)).chain([Event::InitDone]);
        changes.for_each(on_event(feed, WallClock { at_zero: Bounds::exactly(0) }));
        std::iter::from_fn(|| records.try_recv().ok()).fold((0, 0), |(notices, gaps), record| match record {
            Record::Event(event) if matches!(event.what, Happening::Notice { .. }) => (notices + 1, gaps),
            Record::Event(event) if matches!(event.what, Happening::Gap { .. }) => (notices, gaps + 1),
            _ => (notices, gaps),
        })
    }

    #[test]
    fn a_new_list_of_events_is_a_gap_only_if_it_holds_a_stop_that_was_missed() {
        assert_eq!(told(None), (1, 0));
        assert_eq!(told(Some(killing("missed", "theirs"))), (1, 0));
        assert_eq!(told(Some(killing("missed", "ours"))), (2, 1));
    }
}
