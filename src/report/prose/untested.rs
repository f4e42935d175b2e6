//! What a run did not test, and what would test it.

use super::doubts::numbered;
use crate::analysis::{Analysis, Holding, Untested, Untold};
use crate::history::{Run, Unheld};
use crate::model::Coverage;
use crate::report::summary;

const SLOW_PATH: &str = "Add traffic to a slow path, with `--slow-path` or `acrossSignal: true`.";

pub fn untested(untested: Untested, run: &Run) -> summary::Untested {
    let signal = run.stop_signal();
    let lack = |coverage| match coverage {
        Coverage::Routing => "no new connection reached a pod as it was deleted".into(),
        Coverage::InFlight => format!("none of 100 ms or more was running at {signal}"),
        Coverage::Keepalive => "no pooled connection was open to a pod when it stopped".into(),
        Coverage::Streams => "none was open to a pod when it stopped".into(),
    };
    let (coverage, why): (_, String) = match untested {
        Untested::NoTermination(it) => (it, "no pod terminated".into()),
        Untested::NoPodKnown(it) => (it, "no request's pod is known".into()),
        Untested::NoSuchTraffic(it) | Untested::NeverMet(it) => (it, lack(it)),
        Untested::Held(untold) => (Coverage::InFlight, held(untold, &signal)),
        Untested::AsPid1 => {
            let text = format!(
                "As a container's PID 1: the program died of {signal}, which PID 1 cannot. There, with no handler of its \
                 own, it may run on until SIGKILL. Check it with `--pid1`."
            );
            return summary::Untested { coverage: None, text };
        }
        Untested::Work(work) => {
            return summary::Untested { coverage: None, text: super::work_doubts::untested(work, run) };
        }
        Untested::NewRelease { step } => {
            let text = format!(
                "The new release's shutdown: step {} shipped it, but only older pods were stopped. Add a `rollout` after it.",
                numbered(step, run)
            );
            return summary::Untested { coverage: None, text };
        }
    };
    let subject = match coverage {
        Coverage::Routing => "Routing",
        Coverage::InFlight => "Requests in flight",
        Coverage::Keepalive => "Keep-alive",
        Coverage::Streams => "Streams",
    };
    let text = format!("{subject}: {why}. {}", change(untested));
    summary::Untested { coverage: Some(coverage), text: text.trim_end().into() }
}

/// What came of the requests that were held open at one pod.
pub fn holding(holding: Holding, signal: &str) -> String {
    match holding {
        Holding::Finished => format!("finished after {signal}"),
        Holding::Dropped { .. } => "dropped as the server exited".into(),
        Holding::Untold(untold) => held(untold, signal),
    }
}

fn held(untold: Untold, signal: &str) -> String {
    match untold {
        Untold::Unheld(Unheld::StoppedWhileRouted) => "each pod stopped before a request could be held open".into(),
        Untold::Unheld(Unheld::Unanswered) => {
            "none could be held open, since the pod did not promptly answer at its own address".into()
        }
        Untold::NoneStood => format!("the server answered or closed each request held open, before {signal}"),
        Untold::StillServing => "the server was still serving when the requests held open had to be released".into(),
        Untold::Rejected(status) => format!("a request held open across {signal} was answered with status {status}"),
        Untold::NothingOwed => "the server cut only half-sent or pipelined requests, as some do that drain".into(),
        Untold::Unfinished => "the server finished no request held open, but did not stop hard either".into(),
    }
}

/// For coverage that the scenario requires.
pub fn how_to_cover(coverage: Coverage, analysis: &Analysis) -> &'static str {
    let is_of_it = |untested: &&Untested| match **untested {
        Untested::NeverMet(it) => it == coverage,
        Untested::Held(_) => coverage == Coverage::InFlight,
        Untested::NoTermination(_)
        | Untested::NoPodKnown(_)
        | Untested::NoSuchTraffic(_)
        | Untested::AsPid1
        | Untested::NewRelease { .. }
        | Untested::Work(_) => false,
    };
    change(analysis.untested.iter().find(is_of_it).copied().unwrap_or(Untested::NoSuchTraffic(coverage)))
}

fn change(untested: Untested) -> &'static str {
    match untested {
        Untested::NoTermination(_)
        | Untested::NoPodKnown(_)
        | Untested::AsPid1
        | Untested::NewRelease { .. }
        | Untested::Work(_) => "",
        Untested::NoSuchTraffic(Coverage::Routing) => "Add traffic with `connection: fresh`.",
        Untested::NoSuchTraffic(Coverage::InFlight) => SLOW_PATH,
        Untested::NoSuchTraffic(Coverage::Keepalive) => "Add traffic with `connection: pooled`.",
        Untested::NoSuchTraffic(Coverage::Streams) => {
            "If the service has any, add `websocket`, `sse`, `grpc-stream` or `tcp` traffic."
        }
        Untested::NeverMet(Coverage::Routing) => "Raise the rate of the fresh connections.",
        Untested::NeverMet(Coverage::InFlight) => {
            "The slow requests must take a second or more, and have `acrossSignal: true` to outlast a hook."
        }
        Untested::NeverMet(Coverage::Keepalive) => {
            "Either the server keeps none alive that long, or `pool.size` is too small to reach every pod."
        }
        Untested::NeverMet(Coverage::Streams) => {
            "The streams must stay open for a second or more, and have `acrossSignal: true` to outlast a hook."
        }
        Untested::Held(Untold::Unheld(Unheld::StoppedWhileRouted)) => {
            "That takes a preStop sleep beyond the routing lag."
        }
        Untested::Held(_) => SLOW_PATH,
    }
}
