//! The `traffic` section: a list of traffic groups.

mod broker;
mod connection;
mod expect;
mod expect_body;
mod group;
mod grpc;
mod head;
mod payload;
mod route;
mod vars;
mod work;

pub use broker::{AmqpMessage, RedisCommand};
pub use connection::Tls;
pub use expect::Expect;
pub use expect_body::ExpectBody;
pub use group::{Load, Role, TRAFFIC, Traffic, parse_protocol};
pub use grpc::Definition;
pub use head::Head;
pub use payload::{Payload, TransferRates};
pub use route::{DnsCaching, Route};
pub use vars::{Login, Pattern, Source, Syntax, Table, Take, VARS, Variable, Vars, unknown_names};
pub use work::{Channel, Finder, Witness, number_jobs};
#[cfg(test)]
pub use {
    connection::Pool,
    payload::{GrpcCall, HttpRequest, Messages},
};

use super::fields::{Fields, label};
use super::files::Files;
use super::limits;
use super::target::Target;
use super::yaml::{Node, Read};
use crate::model::{Protocol, Reuse};

/// Fresh and pooled connections fail in different ways.
pub fn defaults() -> Vec<Traffic> {
    let http = |name, rate, connection| Traffic { connection, ..Traffic::new(name, Protocol::Http1, Load::Rate(rate)) };
    vec![http("fresh", 100.0, Reuse::Fresh), http("pooled", 25.0, Reuse::Pooled)]
}

pub fn list(items: &[Node], target: &Target, vars: &Vars, files: &Files) -> Read<Vec<Traffic>> {
    let given: Vec<_> = items.iter().filter_map(|item| item.get("name")?.scalar()).collect();
    let (mut all, mut rate, mut streams) = (Vec::<Traffic>::new(), 0.0, 0);
    for item in items {
        let fields = Fields::of(item, &TRAFFIC)?;
        let mut traffic = Traffic::read(fields, target, vars, files)?;
        let is_taken = |name: &str| all.iter().any(|earlier| earlier.name == name);
        traffic.name = match fields.read("name", label)? {
            Some(name) if is_taken(&name) => {
                return Err(fields.mistake("name", format!("two traffic groups are named `{name}`; rename one")));
            }
            Some(name) => name,
            None => std::iter::once(traffic.protocol().to_string())
                .chain((2..).map(|number| format!("{}-{number}", traffic.protocol())))
                .find(|name| !is_taken(name) && !given.contains(&name.as_str()))
                .unwrap_or_default(),
        };
        match traffic.load {
            Load::Rate(more) => rate += more,
            Load::Streams(more) => streams += more,
        }
        if rate > limits::RATE || streams > limits::STREAMS {
            let (rate, streams) = (limits::RATE, limits::STREAMS);
            return Err(item.mistake(format!(
                "all traffic together is over the limit of {rate} requests a second or {streams} streams"
            )));
        }
        all.push(traffic);
        if all.iter().map(|group| group.vars.size()).sum::<usize>() > limits::PAYLOAD_BYTES {
            let limit = limits::in_mib(limits::PAYLOAD_BYTES);
            return Err(item.mistake(format!(
                "the CSV files, counted for each traffic group that uses them, are over the limit of {limit} in all"
            )));
        }
    }
    Ok(all)
}
