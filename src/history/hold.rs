//! What became of the requests that were held open at a stopping pod.

use serde::{Deserialize, Serialize};

use crate::model::Micros;

/// Holds that stood together, and were released together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HoldRound {
    pub holds: Vec<Hold>,
    /// When the client went on with those that still stood. If none did, when the last had ended.
    pub released: Micros,
    /// Whether the pod answered a new connection afterwards, as one does that has not begun to stop.
    pub served_after: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub kind: HoldKind,
    pub placed: Micros,
    /// From when it was work that every draining server waits for. Some kinds never are.
    pub owed_from: Option<Micros>,
    pub ended: Micros,
    pub end: HoldEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HoldKind {
    /// HTTP/1.1: all of a request but its last blank line.
    Headers,
    /// A request whose body has not ended.
    Body,
    /// Responses that the client does not read: behind TCP's receive window, or HTTP/2's.
    Response,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HoldEnd {
    /// The server saw it through after its release.
    Finished,
    /// After its release it got this status, which a plain request had not.
    Rejected(u16),
    /// The server closed or reset it, or sent an error that nothing had asked for.
    Dropped,
    /// The server answered it well without waiting for the rest.
    Early,
    /// Nothing followed its release.
    Silent,
}

/// Why a pod got no hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unheld {
    /// It had stopped before routing left it. A hold can occupy a worker, so none is placed while clients may need it.
    StoppedWhileRouted,
    /// A plain request to its own address was not answered in time.
    Unanswered,
}
