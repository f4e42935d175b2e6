//! A name in DNS, cached as the scenario says and in no other way.

use std::cell::RefCell;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use hickory_resolver::config::{LookupIpStrategy, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::{ResolverBuilder, TokioResolver};
use tokio::sync::Mutex;

use crate::model::Outcome;
use crate::scenario::DnsCaching;
use crate::traffic::failure::Failure;

/// Short enough that one lost datagram is asked again within a connect timeout.
const QUERY_TIMEOUT: Duration = Duration::from_millis(900);

type Found = Result<Rc<[IpAddr]>, Failure>;

pub struct Name {
    name: String,
    caching: DnsCaching,
    resolver: TokioResolver,
    answer: RefCell<Option<(Rc<[IpAddr]>, Instant)>>,
    /// The result of the last lookup and when it came. Connections that waited for it share it.
    lookup: Mutex<Option<(Instant, Found)>>,
}

impl Name {
    pub fn new(name: String, caching: DnsCaching) -> Result<Self, String> {
        // A host with no name server can still have the name in its hosts file.
        let builder = TokioResolver::builder_tokio().unwrap_or_else(|_| with_servers(Vec::new()));
        Self::with_resolver(name, caching, builder)
    }

    fn with_resolver(
        name: String,
        caching: DnsCaching,
        mut builder: ResolverBuilder<TokioRuntimeProvider>,
    ) -> Result<Self, String> {
        let options = builder.options_mut();
        options.cache_size = 0;
        options.ip_strategy = LookupIpStrategy::Ipv4thenIpv6;
        options.timeout = QUERY_TIMEOUT;
        let resolver = builder.build().map_err(|error| format!("DNS cannot be set up: {error}"))?;
        Ok(Self { name, caching, resolver, answer: RefCell::default(), lookup: Mutex::default() })
    }

    pub async fn resolve(&self, timeout: Duration) -> Found {
        let asked = Instant::now();
        if let Some((addresses, expires)) = &*self.answer.borrow()
            && (self.caching != DnsCaching::Ttl || asked < *expires)
        {
            return Ok(addresses.clone());
        }
        let shared = async {
            let mut last = self.lookup.lock().await;
            match &*last {
                Some((came, result)) if *came > asked => result.clone(),
                _ => {
                    let result = self.ask().await;
                    last.insert((Instant::now(), result)).1.clone()
                }
            }
        };
        tokio::time::timeout(timeout, shared).await.unwrap_or_else(|_| Err(failure(&NetError::Timeout)))
    }

    async fn ask(&self) -> Found {
        self.resolver.clear_cache();
        let found = self.resolver.lookup_ip(self.name.as_str()).await.map_err(|error| failure(&error))?;
        // Servers shuffle their answers, which would spoil taking the addresses in turn.
        let mut addresses: Vec<_> = found.iter().collect();
        addresses.sort_unstable();
        let addresses = Rc::<[_]>::from(addresses);
        self.answer.replace(Some((addresses.clone(), found.valid_until())));
        Ok(addresses)
    }

    pub fn connect_failed(&self) {
        if self.caching == DnsCaching::OnFailure {
            self.forget();
        }
    }

    pub fn forget(&self) {
        self.answer.take();
    }
}

fn with_servers(servers: Vec<hickory_resolver::config::NameServerConfig>) -> ResolverBuilder<TokioRuntimeProvider> {
    TokioResolver::builder_with_config(ResolverConfig::from_name_servers(servers), TokioRuntimeProvider::default())
}

fn failure(error: &NetError) -> Failure {
    match error {
        NetError::Timeout => Failure::new(Outcome::Dns, "the lookup was not answered"),
        NetError::Io(error) if Failure::is_shortage(error) => Failure::of_connect(error),
        _ if error.is_no_records_found() => Failure::new(Outcome::Dns, "the name has no address"),
        _ => Failure::new(Outcome::Dns, "the lookup failed"),
    }
}

#[cfg(test)]
#[path = "dns_tests.rs"]
mod tests;
