//! Chooses the address for each new connection.

use std::cell::Cell;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::dns::Name;
use crate::model::Outcome;
use crate::scenario::{DnsCaching, Route};
use crate::traffic::Destination;
use crate::traffic::failure::Failure;
use crate::traffic::world::World;

pub struct Router {
    way: Way,
    turn: Cell<usize>,
}

enum Way {
    Fixed(Vec<SocketAddr>),
    Endpoints,
    /// The port is the endpoints' latest, since DNS gives none.
    Headless(Box<Name>, Cell<u16>),
    Named(Box<Name>, u16),
}

impl Router {
    pub fn new(route: &Route, destination: &Destination, world: &World) -> Result<Self, String> {
        let way = match route {
            Route::Service => destination.cluster_ip.map_or(Way::Endpoints, |address| Way::Fixed(vec![address])),
            Route::Endpoints => Way::Endpoints,
            Route::Nodeport if destination.node_ports.is_empty() => {
                return Err("the Service has no node port: make it of type NodePort, or take another route".to_owned());
            }
            Route::Nodeport => Way::Fixed(destination.node_ports.clone()),
            Route::Headless(caching) => {
                let absolute = format!("{}.", destination.host.trim_end_matches('.'));
                let port = world.routable().first().map_or(destination.port, SocketAddr::port);
                Way::Headless(Box::new(Name::new(absolute, *caching)?), Cell::new(port))
            }
            Route::Ingress => {
                return Err(
                    "`route: ingress` is for a traffic group. A login takes its group's route, or a `url`".to_owned()
                );
            }
            Route::Url { host, port, .. } | Route::Broker { host, port } => {
                match host.trim_matches(['[', ']']).parse::<IpAddr>() {
                    Ok(ip) => Way::Fixed(vec![SocketAddr::new(ip, *port)]),
                    Err(_) => Way::Named(Box::new(Name::new(host.clone(), DnsCaching::Ttl)?), *port),
                }
            }
        };
        Ok(Self { way, turn: Cell::new(world.share.index.into()) })
    }

    pub fn to(address: SocketAddr) -> Self {
        Self { way: Way::Fixed(vec![address]), turn: Cell::new(0) }
    }

    pub async fn pick(&self, world: &World, lookup_timeout: Duration) -> Result<SocketAddr, Failure> {
        // The lookups are boxed, so that other routes do not carry room for one.
        let picked = match &self.way {
            Way::Fixed(addresses) => self.in_turn(addresses),
            Way::Endpoints => self.in_turn(&world.routable()),
            Way::Named(name, port) => {
                self.in_turn(&Box::pin(name.resolve(lookup_timeout)).await?).map(|ip| SocketAddr::new(ip, *port))
            }
            Way::Headless(name, port) => self.in_turn(&Box::pin(name.resolve(lookup_timeout)).await?).map(|ip| {
                if let Some(endpoint) = world.routable().iter().find(|endpoint| endpoint.ip() == ip) {
                    port.set(endpoint.port());
                }
                SocketAddr::new(ip, port.get())
            }),
        };
        // kube-proxy rejects a connection to a Service with no endpoint.
        picked.ok_or_else(|| Failure::new(Outcome::Refused, "the Service has no endpoint to send to"))
    }

    fn in_turn<T: Copy>(&self, choices: &[T]) -> Option<T> {
        let turn = self.turn.replace(self.turn.get().wrapping_add(1));
        choices.get(turn.checked_rem(choices.len())?).copied()
    }

    pub fn failed(&self, failure: &Failure) {
        if let Way::Headless(name, _) = &self.way
            && failure.outcome.is_connect_failure()
        {
            name.connect_failed();
        }
    }

    /// Drops a cached answer.
    pub fn forget(&self) {
        if let Way::Headless(name, _) = &self.way {
            name.forget();
        }
    }

    /// Whether something other than the generator has to learn of the pods before the route works.
    pub fn can_lag(&self) -> bool {
        !matches!(self.way, Way::Endpoints)
    }

    /// How many addresses lead to the same pods.
    pub fn entrances(&self) -> usize {
        if let Way::Fixed(addresses) = &self.way { addresses.len() } else { 1 }
    }
}
