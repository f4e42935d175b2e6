//! Names the pods behind the Service that the workload does not own.

use std::collections::HashSet;

use kube::ResourceExt;
use kube::api::ListParams;

use crate::history::{Happening, Stray};
use crate::stage::kubernetes::api::call::call;
use crate::stage::kubernetes::workload::WorkloadApi;
use crate::stage::{Feed, View};

/// The watch on pods can be behind that on endpoints, so an unknown pod is read before it is called a stray.
pub async fn name_all(workload: WorkloadApi, feed: Feed) {
    let mut asked = HashSet::new();
    loop {
        let unknown = |view: &View| {
            let mut ready = view.endpoints.iter().filter(|it| it.ready).filter_map(|it| Some((it.uid.as_ref()?, it)));
            let (uid, endpoint) = ready.find(|(uid, _)| !view.pods.contains_key(*uid) && !asked.contains(*uid))?;
            Some((uid.clone(), endpoint.address))
        };
        feed.until(|view| unknown(view).is_some()).await;
        let Some((uid, address)) = unknown(&feed.view()) else { continue };
        asked.insert(uid.clone());
        let at_address = ListParams::default().fields(&format!("status.podIP={}", address.ip()));
        let found = call("find the pod behind an endpoint", workload.pod_api.list(&at_address)).await;
        if let Some(pod) = found.into_iter().flatten().find(|pod| pod.uid().as_ref() == Some(&uid))
            && workload.trace(&pod).await.is_ok()
            && !workload.owns(&pod)
        {
            let owner = pod.owner_references().first().map(|owner| format!("{} {}", owner.kind, owner.name));
            feed.tell(Happening::Stray(Stray { uid, pod: pod.name_any(), address, owner }));
        }
    }
}
