//! A finding's evidence: what happened at the pod that did most harm, in the run's own numbers, and then the total.

use super::figures::{ended, latency, listed, secs, setting, were};
use super::harms::{codes, total};
use super::undetermined::{may_be, seen};
use crate::analysis::{Analysis, Crash, Evidence, Finding, Slowness};
use crate::history::{Exit, Launch, Stray};
use crate::model::{Cause, Server, is_wrapper};

pub fn evidence(finding: &Finding, analysis: &Analysis) -> String {
    let pod = finding.worst.map_or("A pod", |pod| &analysis.pods[pod].name);
    let signal = analysis.run.stop_signal();
    let story = finding.evidence.as_ref().map(|evidence| story(evidence, finding, pod, &signal));
    let is_of_pods =
        !matches!(finding.cause, Cause::CapacityGap | Cause::NodeWithoutEndpoint | Cause::SlowRegistration);
    let inferred =
        (finding.has_inferred && is_of_pods).then(|| "Timing alone ties some or all of this to its pod.".to_string());
    [story, wrapped(finding, &signal), total(finding, analysis, is_of_pods), inferred]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

/// As `npm > sh > node`.
fn tree(launch: &Launch) -> String {
    let server = launch.program.as_deref().unwrap_or("the server");
    launch.wrappers.iter().map(String::as_str).chain([server]).collect::<Vec<_>>().join(" > ")
}

/// Who got the signal, where that was a wrapper and nothing has shown that it did its part.
fn wrapped(finding: &Finding, signal: &str) -> Option<String> {
    let launch = &finding.launch;
    let is_suspect = match finding.evidence.as_ref()? {
        Evidence::WrapperLeft { .. } => true,
        Evidence::SignalIgnored { .. } => launch.wrappers.iter().any(|name| is_wrapper(name)),
        Evidence::HardStop { .. } | Evidence::HoldsDropped { .. } => {
            launch.outlived.is_none() && launch.wrappers.iter().any(|name| is_wrapper(name))
        }
        _ => false,
    };
    let first = launch.wrappers.first().filter(|_| is_suspect)?;
    Some(format!("{signal} went to {first} alone (`{}`).", tree(launch)))
}

fn with_code(code: Option<i32>) -> String {
    code.map(|code| format!(" with code {code}")).unwrap_or_default()
}

fn story(evidence: &Evidence, finding: &Finding, pod: &str, signal: &str) -> String {
    let (launch, codes) = (&finding.launch, codes(&finding.codes));
    let after_signal = |length| format!("{} after {signal}", secs(length));
    let after_deletion = |length| format!("{} after deletion", secs(length));
    match *evidence {
        Evidence::RoutingLag { closed, last_routed } => format!(
            "{pod} closed its listener {}, but new connections reached it until {}.",
            after_deletion(closed),
            secs(last_routed)
        ),
        Evidence::StaleDns { unready, closed, last_dialed } => format!(
            "{pod} left the endpoints {} and closed its listener at {}, but the client still dialed its address at {}.",
            after_deletion(unready),
            secs(closed),
            secs(last_dialed)
        ),
        Evidence::RejectsWhileRouted { from, last_routed } if from > last_routed => {
            format!("Requests reached {pod} until {}, and it answered them with {codes}.", after_deletion(last_routed))
        }
        Evidence::RejectsWhileRouted { from, last_routed } => format!(
            "{pod} answered with {codes} from {}, and requests reached it until {}.",
            after_deletion(from),
            secs(last_routed)
        ),
        Evidence::UpstreamStopped { last_routed } => format!(
            "In {pod}, {} outlived {}, which took no more work after {signal}. Clients, kept-alive ones above all, \
             still reached it {}, and got {codes}.",
            launch.program.as_deref().unwrap_or("a proxy"),
            launch
                .wrappers
                .first()
                .filter(|name| Server::of_header(name).is_some())
                .map_or("the application behind it", String::as_str),
            after_deletion(last_routed)
        ),
        Evidence::KeepaliveRace { closed } => format!(
            "{pod} closed kept-alive connections {}, with no warning, \
             and requests that had just been sent on them got no byte back.",
            after_signal(closed)
        ),
        Evidence::AcceptQueueDropped { closed, longest_wait } => format!(
            "{pod} finished its running requests, but closed its listener {}, \
             which reset connections that had waited in its accept queue for up to {}.",
            after_signal(closed),
            secs(longest_wait)
        ),
        Evidence::HardStop { dropped, oldest, exited, code } => {
            let exit = exited.map(|at| format!(", and exited{} at {}", with_code(code), secs(at))).unwrap_or_default();
            format!("{pod} dropped its running work, up to {} old, {}{exit}.", secs(oldest), after_signal(dropped))
        }
        Evidence::HoldsDropped { dropped, exited, code } => {
            let exit = exited.map(|at| format!(", and exited{} at {}", with_code(code), secs(at))).unwrap_or_default();
            format!("{pod} dropped every request that was held open to it {}{exit}.", after_signal(dropped))
        }
        Evidence::DroppedAndStayed { killed } => format!(
            "{pod} dropped its running work at {signal}, but did not exit: it kept its port until SIGKILL, {}.",
            after_signal(killed)
        ),
        Evidence::WrapperLeft { exited, code } => format!(
            "In {pod}, {} exited{} {}, which ended the container while {} {}.",
            launch.wrappers.first().map_or("a wrapper", String::as_str),
            with_code(code),
            after_signal(exited),
            launch.program.as_deref().unwrap_or("the server"),
            match finding.cause {
                Cause::SignalIgnored => format!("still took connections, as if it had never got {signal}"),
                _ => "was still at work".into(),
            }
        ),
        Evidence::ErrorsWhileDraining { from, exited } => format!(
            "{pod} answered requests that it had taken before {signal}, but with {codes}, the first {}{}.",
            after_signal(from),
            exited.map(|at| format!(", and exited at {}", secs(at))).unwrap_or_default()
        ),
        Evidence::DrainDeadlineShort { cut, grace, grace_left, code } => format!(
            "{pod} let its work run for {} and then cut it{}, with {} of its {} grace period left.",
            after_signal(cut),
            code.filter(|code| *code != 0).map(|code| format!(" and exited with code {code}")).unwrap_or_default(),
            secs(grace_left),
            setting(grace)
        ),
        Evidence::GraceTooShort { killed, grace, hook_time } => format!(
            "{pod} was still finishing work at SIGKILL, {}: its grace period is {}{}.",
            after_signal(killed),
            setting(grace),
            hook_time.map(|time| format!(", and the hook had used {} of it", secs(time))).unwrap_or_default()
        ),
        Evidence::SignalIgnored { killed } => format!(
            "{pod} went on answering new connections for all {} between {signal} and SIGKILL, \
             as if {signal} had never come.",
            secs(killed)
        ),
        Evidence::HookOverrun { ref hook, grace, time_to_drain } => format!(
            "The hook of {pod} (`{hook}`) used all of the {} grace period, which left {} to drain.",
            setting(grace),
            secs(time_to_drain)
        ),
        Evidence::HookFailed { ref hook, failed } => format!(
            "The hook of {pod} (`{hook}`) failed {} and was not retried, so {signal} came at once.",
            after_deletion(failed)
        ),
        Evidence::ExitedBeforeHookEnded { ref hook, exited } => format!(
            "{pod} exited {}, before its hook (`{hook}`) could have ended: the hook must have failed.",
            after_deletion(exited)
        ),
        Evidence::StreamHoldsPod { killed } => format!(
            "{pod} stopped taking connections, but never ended its streams: it waited for them until SIGKILL, {}.",
            after_signal(killed)
        ),
        Evidence::NoCloseFrame { dropped } => {
            format!("{pod} dropped its WebSockets {} with no close frame (1006).", after_signal(dropped))
        }
        Evidence::NoGoaway { last_stream, killed } => format!(
            "{pod} sent no GOAWAY, so its HTTP/2 connections took new streams until {}{}.",
            after_signal(last_stream),
            killed.map(|at| format!(", and kept it running until SIGKILL at {}", secs(at))).unwrap_or_default()
        ),
        Evidence::SidecarExitsFirst { ref first, exited, ref other, other_exited } => format!(
            "In {pod}, the container {first} exited {} while {other} ran on until {}, \
             and the failures fall between the two.",
            after_deletion(exited),
            secs(other_exited)
        ),
        Evidence::Crashed { ref container, crash, code, exited } => {
            let (what, when) = match crash {
                Crash::OutOfMemory => ("was OOM-killed".into(), String::new()),
                Crash::DuringSleep => {
                    (format!("exited with code {code},"), format!(", while its hook slept and before any {signal}"))
                }
                Crash::Fault => (format!("died of a fault (exit code {code})"), String::new()),
                Crash::Error => (format!("exited with code {code},"), format!(", on its way out after {signal}")),
            };
            format!("In {pod}, the container {container} {what} {}{when}.", after_deletion(exited))
        }
        Evidence::ReadyTooEarly { failed_until } => {
            let how = if codes.is_empty() { "failed requests".into() } else { format!("answered with {codes}") };
            format!("{pod} turned ready before it could serve: it {how} for {} more.", secs(failed_until))
        }
        Evidence::UnreadyPublished => {
            "The Service sets publishNotReadyAddresses, so pods got traffic before they were ready or as they stopped."
                .into()
        }
        Evidence::NodeWithoutEndpoint => {
            "The Service's traffic policy is Local, and a node still got traffic while it had no ready pod.".into()
        }
        Evidence::SlowRegistration(outage) => format!(
            "The proxy had no target for {}: it had dropped the old pods, and {} {} after the first new one was ready.",
            secs(outage.length),
            if outage.has_ended { "served again only" } else { "still served nothing" },
            secs(outage.delay)
        ),
        Evidence::CapacityGap { length, lasted_to_the_end, .. } => {
            let length = if lasted_to_the_end { format!("the last {} of the run", secs(length)) } else { secs(length) };
            format!("No endpoint was ready for {length}: the last pod was stopped before another could take its place.")
        }
        Evidence::EvictionBlocked { step, refused, lasted, ref pod, ref reason } => ended(&format!(
            "In step {}, {} refused over {}, and {pod} stayed: {reason}",
            step + 1,
            were(refused, "eviction"),
            secs(lasted)
        )),
        Evidence::EveryPodTurned { at, .. } => format!(
            "Every pod turned to {codes} at one moment, {} into the run, whether it was starting, steady or stopping.",
            secs(at)
        ),
        Evidence::Lapsed { at, ref probe, ref exit, was_restarted, left_no_endpoint, .. } => {
            let exit = exit.as_ref().map(|Exit { code, reason, .. }| match reason.as_str() {
                "OOMKilled" => "was OOM-killed".into(),
                _ => format!("exited with code {code}"),
            });
            let probe = probe.as_ref().map(|message| format!(" The kubelet said: {}", ended(message)));
            let unready = Some(format!("turned unready {} into the run", secs(at)));
            let course = [unready, exit, was_restarted.then(|| "was restarted".into())];
            format!(
                "{pod} {}, though nothing had deleted it.{}{}",
                listed(course.into_iter().flatten(), "and"),
                probe.unwrap_or_default(),
                if left_no_endpoint { " For a time no pod was ready." } else { "" }
            )
        }
        Evidence::SteadyPod { is_before_any_stop } => format!(
            "{pod} failed while it was neither starting nor stopping{}.",
            if is_before_any_stop { ", and before any pod had been deleted" } else { "" }
        ),
        Evidence::StrayEndpoint(Stray { ref pod, ref owner, address, .. }) => format!(
            "The Service also selects {pod} ({address}), which belongs to {} and not to the workload.",
            owner.as_deref().unwrap_or("no controller")
        ),
        Evidence::Slow { slowest, usual, since_deleted: Some(since), .. } if slowest.is_retried => format!(
            "The proxy still tried {pod} {}, and then had to retry, so the request took {}. The limit is {}, and {} is usual.",
            after_deletion(since),
            latency(slowest.length),
            latency(slowest.limit),
            latency(usual)
        ),
        Evidence::Slow { slowest, usual, since_ready, since_deleted, ambiguity } => {
            let Slowness { phase, length, limit, is_connect, .. } = slowest;
            let when = match (since_deleted, since_ready) {
                (Some(since), _) => format!(" in its `{phase}` phase, {}", after_deletion(since)),
                (None, Some(since)) => format!(" in its `{phase}` phase, {} after it turned ready", secs(since)),
                (None, None) if finding.worst.is_some() => format!(" in its `{phase}` phase"),
                (None, None) => " that is not known".into(),
            };
            format!(
                "{pod}{when}{} took {} to answer{}. The limit is {}, and {} is usual.{}",
                if since_deleted.or(since_ready).is_some() { "," } else { "" },
                latency(length),
                if is_connect { ", because its first connect got no reply" } else { "" },
                latency(limit),
                latency(usual),
                ambiguity.map(may_be).unwrap_or_default()
            )
        }
        Evidence::Work(evidence) => super::work::story(evidence, pod, signal),
        Evidence::Undetermined(ambiguity) => seen(ambiguity, pod, signal) + &may_be(ambiguity),
    }
}
