//! What is worth knowing beside a verdict.

use super::figures::{counted, latency, listed, secs, setting, were};
use crate::analysis::{Analysis, PodId, Remark};
use crate::history::{Note, Run, Stray, TrafficId};
use crate::model::LEAST_AFTER_SIGNAL;

pub fn remark(remark: &Remark, analysis: &Analysis) -> String {
    let name = |pod: &PodId| &analysis.pods[*pod].name;
    let groups =
        |traffic: &[TrafficId]| listed(traffic.iter().map(|id| format!("`{}`", analysis.run.traffic_name(*id))), "and");
    match remark {
        Remark::Stalled { count, traffic, longest } => format!(
            "{} of {} stalled, for up to {}, and then succeeded. The gate `stalls == 0` fails such a run, and names the cause.",
            counted(*count, "request"),
            groups(traffic),
            latency(*longest)
        ),
        Remark::Resent { count, traffic } => format!(
            "{} resent in {}, since the server had provably not begun the work. A client that does not resend loses such requests.",
            were(*count, "request"),
            groups(traffic)
        ),
        Remark::Stray(Stray { pod, .. }) => {
            format!("The Service also sends traffic to {pod}, which is not one of the workload's pods.")
        }
        Remark::Route(remark) => super::routes::remark(remark, &analysis.run),
        Remark::Noted(note) => of_note(note, &analysis.run),
        Remark::NeverSucceeded { traffic, statuses, is_grpc } => {
            let groups = groups(traffic);
            let (kind, flag) = if *is_grpc { ("gRPC status", "--grpc") } else { ("status", "--path") };
            format!(
                "In the warm-up, {groups} got nothing but {kind} {}, which then counted as served. \
                 Name a call that succeeds, with `{flag}`, to test more of the application.",
                listed(statuses, "and")
            )
        }
        Remark::LagWasSet(lag) => format!("The routing lag of {} was set, not measured.", setting(*lag)),
        Remark::LagWasAdded(lag) => format!(
            "Clients went on dialling each stopping pod for {}, as routing that lags does (`routingLag`).",
            setting(lag.length())
        ),
        Remark::HookUsedAllGrace { pod, grace } => format!(
            "The hook of {} used all of its {} grace period. Nothing was lost, but work that needs over {} more would be killed.",
            name(pod),
            setting(*grace),
            setting(LEAST_AFTER_SIGNAL)
        ),
        Remark::SlowRouting(lag) => format!(
            "Routing took {} to leave a pod, though kube-proxy can sync every second. \
             If the cluster was short of CPU, that is its figure and not the workload's.",
            secs(*lag)
        ),
        Remark::GraceShortened { pod, from, to } => format!(
            "A second delete cut the grace period of {} from {} to {}. A kubelet can ignore that.",
            name(pod),
            setting(*from),
            setting(*to)
        ),
        Remark::Restarted(pod) => format!("A container of {} was restarted during the run.", name(pod)),
        Remark::ReopenedOnStoppingPod(count) => {
            format!("{} reconnected to a pod that was terminating too.", counted(*count, "stream"))
        }
        Remark::EventIds { lost, repeated } => {
            format!("Across reconnects, {} never came and {repeated} came twice.", counted(*lost, "server-sent event"))
        }
    }
}

fn of_note(note: &Note, run: &Run) -> String {
    let name = |traffic: &u16| run.traffic_name(*traffic);
    match note {
        Note::UnframedBodies { .. } => {
            "Some responses have neither a length nor chunks, so only the close of the connection marks their end."
                .into()
        }
        Note::NotServing { traffic, count } => {
            format!("Stopping pods answered {count} of the health checks of `{}` with NOT_SERVING.", name(traffic))
        }
        Note::ConntrackMissedSome => "Conntrack did not announce some connections, so refused ones may not name their \
                                      pod. Check that net.netfilter.nf_conntrack_events is not 0 on the agent's node."
            .into(),
        Note::ResetAfterResponses => "Connections were opened too fast for source ports to rest between them, so the \
                                      generator ended them with a reset after the response. The server may log that."
            .into(),
        Note::FewDescriptors { allowed, needed } => format!(
            "The generator may open {allowed} files and this traffic needs about {needed}. \
             Raise the hard limit (ulimit -Hn), or spread the traffic with agent.replicas."
        ),
        Note::AgentStreamResumed { error } => format!("The stream to the agent broke ({error}) and was resumed."),
        Note::LogUnreadable { error } => format!("A pod's log is missing: {error}."),
        Note::LogWithheld { container, secret } => format!(
            "The log of the container {container} was not kept: it could hold values of the Secret {secret}, which the run does not read."
        ),
        Note::Server(server) => format!("The server calls itself {server}."),
        Note::SignalNotLogged { pod } => format!("The log of {pod} ended without the text of signalLog."),
        Note::HooksLeftOut { objects } => {
            format!("Left out, since `helm install` would not run them: {}.", objects.join(", "))
        }
        Note::Sentence(text) => text.clone(),
    }
}
