//! The codes that count as success.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::Protocol;
use crate::model::suggest::{folded, quoted};
use crate::scenario::fields::scalar;
use crate::scenario::yaml::{Node, Read};

/// HTTP statuses, gRPC statuses, or WebSocket close codes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expect {
    pub codes: Vec<RangeInclusive<u16>>,
    /// Whether the codes are a guess, to be narrowed to what the warm-up saw.
    pub narrows: bool,
}

impl Expect {
    pub fn allows(&self, code: u16) -> bool {
        self.codes.iter().any(|range| range.contains(&code))
    }

    /// Whether a status says that the request was served: gRPC's OK, 2xx or 304. A change among these is no loss.
    pub fn is_success(status: u16) -> bool {
        matches!(status, 0 | 200..=299 | 304)
    }

    /// Keeps the successes, and of the other codes those that were `seen`.
    pub fn narrowed(&self, seen: &[u16]) -> Self {
        let kept = self.codes.iter().cloned().flatten().filter(|code| Self::is_success(*code) || seen.contains(code));
        let mut codes: Vec<RangeInclusive<u16>> = Vec::new();
        for code in kept {
            match codes.last_mut() {
                Some(last) if last.end() + 1 == code => *last = *last.start()..=code,
                _ => codes.push(code..=code),
            }
        }
        Self { codes, narrows: false }
    }
}

const GRPC_STATUSES: [&str; 17] = [
    "ok",
    "cancelled",
    "unknown",
    "invalidargument",
    "deadlineexceeded",
    "notfound",
    "alreadyexists",
    "permissiondenied",
    "resourceexhausted",
    "failedprecondition",
    "aborted",
    "outofrange",
    "unimplemented",
    "internal",
    "unavailable",
    "dataloss",
    "unauthenticated",
];

pub fn read(node: &Node, protocol: Protocol) -> Read<Expect> {
    let (known, kind) = match protocol {
        Protocol::Grpc | Protocol::GrpcStream => {
            (0..=16, "a gRPC status; write `OK`, `NOT_FOUND` or a number up to 16")
        }
        Protocol::Websocket => (1000..=4999, "a WebSocket close code; write `1000` or `4000-4999`"),
        Protocol::Http1 | Protocol::Http2 | Protocol::Sse | Protocol::Tcp | Protocol::Redis | Protocol::Amqp => {
            (100..=599, "an HTTP status; write `200`, `2xx` or `200-204`")
        }
    };
    let mut ranges = Vec::new();
    for item in node.items() {
        for typed in scalar(item)?.split(',') {
            let range = codes(&typed.trim().to_lowercase())
                .filter(|range| !range.is_empty() && known.contains(range.start()) && known.contains(range.end()));
            ranges.push(range.ok_or_else(|| item.mistake(format!("{} is not {kind}", quoted(typed.trim()))))?);
        }
    }
    if ranges.is_empty() {
        return Err(node.mistake("with no code expected, nothing could succeed; name one, or leave `expect` out"));
    }
    Ok(Expect { codes: ranges, narrows: false })
}

fn codes(typed: &str) -> Option<RangeInclusive<u16>> {
    if let Some(status) = (0..).zip(GRPC_STATUSES).find(|(_, name)| *name == folded(typed)).map(|(status, _)| status) {
        return Some(status..=status);
    }
    let (low, high) = typed.split_once('-').or(typed.split_once("..")).unwrap_or((typed, typed));
    let is_class = |code: &str| !code.trim().trim_end_matches('x').contains('x');
    (is_class(low) && is_class(high)).then_some(())?;
    Some(low.trim().replace('x', "0").parse().ok()?..=high.trim().replace('x', "9").parse().ok()?)
}

pub fn write(expect: &Expect) -> Value {
    let codes = |(low, high): (u16, u16)| if low == high { json!(low) } else { json!(format!("{low}-{high}")) };
    expect.codes.iter().cloned().map(|range| codes(range.into_inner())).collect()
}
