//! The rule for a container that ended because a wrapper left, while the server under it still ran.

use super::case::{Case, Diagnosis};
use super::stop::{AT_ONCE, Stop};
use crate::analysis::inference::Symptom;
use crate::analysis::terminations::LONG;
use crate::model::{Cause, is_script_runner};

/// The cause of all that such an exit did, its error code too.
pub fn left_early(stop: &Stop) -> Option<Cause> {
    let (launch, exit) = (stop.launch()?, stop.exited?);
    stop.serving.signal.filter(|_| stop.kill().is_none() && !launch.wrappers.is_empty())?;
    let closed = stop.closed.unwrap_or(exit);
    let went_on_listening = closed.at > stop.signal.at + AT_ONCE / 2 && closed.latest >= exit.earliest - LONG;
    // Where no process can be seen, a script runner's error with the port still open shows the same.
    let gave_up = went_on_listening
        && launch.wrappers.iter().any(|name| is_script_runner(name))
        && stop.serving.exit_code.is_some_and(|code| code != 0);
    let cause = if went_on_listening { Cause::SignalIgnored } else { Cause::HardStop };
    launch.outlived.unwrap_or(gave_up).then_some(cause)
}

pub fn died_with_its_wrapper(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop.filter(|_| case.symptom == Symptom::Broken)?;
    stop.exited.filter(|exit| case.ended >= exit.earliest - LONG)?;
    left_early(&stop).map(Diagnosis::Found)
}
