//! The rule for what a crash took with it.

use super::case::{Case, Diagnosis, found};
use super::stop::{AT_ONCE, SLACK};
use crate::analysis::inference::Symptom;
use crate::analysis::terminations::Crash;
use crate::model::Cause;

pub fn died_in_a_crash(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop?;
    let (container, crash) = stop.crash()?;
    let exit = container.exited?;
    // An error code after SIGTERM is how some servers, and wrappers, leave on purpose: their own conduct decides.
    let is_after = crash != Crash::Error && case.ended >= exit.earliest - AT_ONCE;
    let is_its_doing = match case.symptom {
        // A listener that SIGTERM had closed would have turned these away without any crash.
        Symptom::NotConnected => container.serves && exit.earliest < stop.signal.earliest - SLACK,
        Symptom::Broken | Symptom::Silent => container.serves,
        Symptom::Rejected | Symptom::Gateway => case.loss.is_server_error() && case.ended >= exit.earliest - SLACK,
        Symptom::Other => false,
    };
    found(Cause::Crashed, is_after && is_its_doing)
}
