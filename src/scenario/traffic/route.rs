//! The route that a traffic group takes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{Display, EnumIter, EnumString};

use crate::model::suggest::{advice, folded, names, quoted};
use crate::model::{Protocol, RouteKind};
use crate::scenario::fields::{Fields, choice, flag, scalar};
use crate::scenario::files::{Files, SECRET};
use crate::scenario::http;
use crate::scenario::keys::Shape::{self, Any, Choice, Flag, Map, Words};
use crate::scenario::keys::{Key, Section, public, secret};
use crate::scenario::secret::Secret;
use crate::scenario::store::{Store, present};
use crate::scenario::target::Target;
use crate::scenario::yaml::{Node, Read};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    Service,
    Headless(DnsCaching),
    Endpoints,
    Nodeport,
    /// Its login is a part of the payload.
    Broker {
        host: String,
        port: u16,
    },
    /// An `https` or `wss` URL has set the group's `tls`.
    Url {
        host: String,
        port: u16,
        /// The whole URL, if it came from a variable or a file.
        source: Option<Secret>,
        /// The user's word that it leads to the target's Service.
        reaches_target: bool,
    },
    /// The stage finds its URL.
    Ingress,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum DnsCaching {
    Ttl,
    Once,
    OnFailure,
}

const SHAPE: Shape = Any(&[Words(&["service", "headless", "endpoints", "nodeport", "ingress"]), Map(&ROUTE)]);

const REACHES_TARGET: Key =
    public("reachesTarget", Flag, "Your word that the URL leads to the target's Service. Default: false.");

/// Its share of a traffic group's keys.
pub const KEYS: &[Key] = &[
    public("route", SHAPE, "service (the default), headless, endpoints, nodeport, ingress, or {url: ...}."),
    secret("url", SECRET, "Short for route: {url: ...}."),
    REACHES_TARGET,
    public("dns", Choice(names::<DnsCaching>), "When a headless route resolves its name again. Default: ttl."),
];

static ROUTE: Section = Section {
    name: "`route`",
    keys: &[
        secret("url", SECRET, "The URL of an Ingress or load balancer."),
        REACHES_TARGET,
        public("headless", Choice(names::<DnsCaching>), "The headless route, with when it resolves its name again."),
    ],
};

impl Route {
    pub fn kind(&self) -> RouteKind {
        match self {
            Self::Service => RouteKind::Service,
            Self::Headless(_) => RouteKind::Headless,
            Self::Endpoints => RouteKind::Endpoints,
            Self::Nodeport => RouteKind::Nodeport,
            Self::Broker { .. } => RouteKind::Broker,
            Self::Url { .. } => RouteKind::Url,
            Self::Ingress => RouteKind::Ingress,
        }
    }

    pub fn is_proxied(&self) -> bool {
        !self.kind().path().ends_at_pod() && self.kind() != RouteKind::Broker
    }
}

/// A route, with what its URL says about the rest of the group.
pub struct Way {
    pub route: Route,
    pub protocol: Option<Protocol>,
    pub path: Option<Secret>,
    pub is_secure: bool,
}

impl From<Route> for Way {
    fn from(route: Route) -> Self {
        Self { route, protocol: None, path: None, is_secure: false }
    }
}

pub fn read(traffic: Fields, target: &Target, files: &Files) -> Read<Way> {
    traffic.at_most_one(&["route", "url"])?;
    let dns = traffic.read("dns", caching)?;
    let mut is_claimed = traffic.read("reachesTarget", flag)?;
    let mut way = match (traffic.get("route"), traffic.get("url")) {
        (Some(node), _) if node.scalar().is_none() => {
            let fields = Fields::of(node, &ROUTE)?;
            fields.at_most_one(&["url", "headless"])?;
            is_claimed = is_claimed.or(fields.read("reachesTarget", flag)?);
            match fields.read("headless", caching)? {
                Some(caching) => {
                    traffic.refuse(&["dns"], "repeats what the route says; leave it out")?;
                    Route::Headless(caching).into()
                }
                None => url(fields.require("url", "`{url: https://shop.example/}`")?, files)?,
            }
        }
        (Some(node), _) => match scalar(node)? {
            typed if typed.contains("://") => url(node, files)?,
            typed => named(typed, dns).map_err(|why| node.mistake(why))?.into(),
        },
        (_, Some(node)) => url(node, files)?,
        _ => Route::Service.into(),
    };
    if !matches!(way.route, Route::Headless(_)) {
        traffic.refuse(&["dns"], "is for `route: headless`; leave it out")?;
    }
    if let Route::Url { reaches_target, .. } = &mut way.route {
        *reaches_target = is_claimed == Some(true);
    } else if is_claimed.is_some() {
        return Err(traffic.mistake("reachesTarget", "`reachesTarget` is for a `url`; leave it out"));
    }
    match (target, &way.route) {
        (Target::Local(_), Route::Headless(_) | Route::Nodeport) => {
            Err(traffic.mistake("route", "the local stage has no DNS and no nodes; use `service` or `endpoints`"))
        }
        (Target::Local(_), Route::Ingress) => {
            Err(traffic.mistake("route", "the local stage has no Ingress; use `service`"))
        }
        (Target::None, Route::Url { .. }) | (Target::Local(_) | Target::Cluster(_), _) => Ok(way),
        (Target::None, _) => {
            Err(traffic.mistake("route", "this traffic has nowhere to go; add a `target`, or `route: {url: ...}`"))
        }
    }
}

fn caching(node: &Node) -> Read<DnsCaching> {
    choice(node, "a way of caching DNS")
}

fn named(typed: &str, dns: Option<DnsCaching>) -> Result<Route, String> {
    match folded(typed).as_str() {
        "service" | "clusterip" => Ok(Route::Service),
        "headless" => Ok(Route::Headless(dns.unwrap_or(DnsCaching::Ttl))),
        "endpoints" => Ok(Route::Endpoints),
        "nodeport" => Ok(Route::Nodeport),
        "ingress" | "httproute" | "gateway" => Ok(Route::Ingress),
        "url" | "loadbalancer" => Err("give the address, as `route: {url: https://shop.example/}`".into()),
        _ => {
            let routes = ["service", "headless", "endpoints", "nodeport", "ingress", "{url: ...}"];
            Err(format!("{} is not a route; {}", quoted(typed), advice(typed, &routes)))
        }
    }
}

fn url(node: &Node, files: &Files) -> Read<Way> {
    let (url, typed) = http::url(node, files, &["http", "https", "ws", "wss", "grpc", "grpcs", "tcp"])?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(node.mistake("a user and password in the URL are not sent; give an `Authorization` header"));
    }
    let is_secure = matches!(url.scheme(), "https" | "wss" | "grpcs");
    let port = url.port_or_known_default().or(is_secure.then_some(443)).filter(|port| *port != 0);
    let port = port.ok_or_else(|| node.mistake("this URL needs a port, as `tcp://db.example:5432`"))?;
    let protocol = match url.scheme() {
        "ws" | "wss" => Some(Protocol::Websocket),
        "grpc" | "grpcs" => Some(Protocol::Grpc),
        "tcp" => Some(Protocol::Tcp),
        _ => None,
    };
    let path = url.query().map_or_else(|| url.path().to_owned(), |query| format!("{}?{query}", url.path()));
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    Ok(Way {
        route: Route::Url { host, port, source: (!typed.is_typed()).then(|| typed.clone()), reaches_target: false },
        protocol,
        path: (path.len() > 1).then(|| typed.with_bytes(http::encoded_path(&path))),
        is_secure,
    })
}

/// `scheme` is that of a URL.
pub fn write(route: &Route, scheme: &str, store: &mut Store) -> Value {
    match route {
        Route::Service => "service".into(),
        Route::Headless(caching) => json!({"headless": caching.to_string()}),
        Route::Endpoints => "endpoints".into(),
        Route::Broker { .. } => Value::Null,
        Route::Nodeport => "nodeport".into(),
        Route::Ingress => "ingress".into(),
        Route::Url { host, port, source, reaches_target } => {
            let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
            let url =
                source.as_ref().map_or_else(|| format!("{scheme}://{host}:{port}").into(), |source| store.url(source));
            present(json!({"url": url, "reachesTarget": reaches_target.then_some(true)}))
        }
    }
}
