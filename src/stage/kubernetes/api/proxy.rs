//! Which proxy leads to the API server, by kubectl's rules. kube's own rules differ: they refuse a NO_PROXY with a
//! comma to spare, and do not let a domain stand for its subdomains.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use crate::error::{Error, Result};

/// `named` is the kubeconfig's `proxy-url`, and `variable` reads the environment.
pub fn choose(server: &Uri, named: Option<&str>, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>> {
    let either_case = |name: &str| {
        [name.to_owned(), name.to_lowercase()].iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
    };
    let (name, port) = if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let (host, port) = (server.host().unwrap_or_default().to_lowercase(), server.port_u16().unwrap_or(port));
    let is_direct = host == "localhost"
        || address(&host).is_some_and(|address| address.is_loopback())
        || either_case("NO_PROXY").is_some_and(|list| list.split(',').any(|entry| exempts(entry, &host, port)));
    let (source, proxy) = match (named.filter(|named| !named.is_empty()), either_case(name)) {
        (Some(named), _) => ("the kubeconfig's proxy-url", named.to_owned()),
        (None, Some(proxy)) if !is_direct => (name, proxy),
        (None, _) => return Ok(None),
    };
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    match proxy.parse::<Uri>() {
        Ok(proxy) if matches!(proxy.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")) => Ok(Some(proxy)),
        // It is not quoted, since it can hold a password.
        _ => Err(Error::Input(format!(
            "{source} is not a proxy's URL. Write it as http://HOST:PORT or socks5://HOST:PORT"
        ))),
    }
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn exempts(entry: &str, host: &str, port: u16) -> bool {
    let entry = entry.trim().to_lowercase();
    if let Ok(network) = entry.parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':').filter(|_| address(&entry).is_none()) {
        Some((name, only)) if only.parse() == Ok(port) => name,
        Some(_) => return false,
        None => &entry,
    };
    match (address(name), name.trim_start_matches('*')) {
        (Some(named), _) => address(host) == Some(named),
        (None, "") => name == "*",
        (None, suffix) if suffix.starts_with('.') => host.ends_with(suffix),
        (None, domain) => host == domain || host.ends_with(&format!(".{domain}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, named: Option<&str>, environment: &[(&str, &str)]) -> Result<Option<String>> {
        let variable = |name: &str| environment.iter().find(|(key, _)| *key == name).map(|(_, it)| (*it).to_owned());
        Ok(choose(&server.parse().unwrap(), named, variable)?.map(|proxy| proxy.to_string()))
    }

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        let is_direct = |server: &str, list: &str| {
            chosen(server, None, &[("https_proxy", "proxy.test:3128"), ("NO_PROXY", list)]).unwrap().is_none()
        };
        for list in
            ["*", "api.corp.test", "corp.test", ".corp.test", "*.corp.test", ",a, CORP.test:443,", "<local>,test"]
        {
            assert!(is_direct("https://api.corp.test", list), "{list}");
        }
        for list in ["", ",", "orp.test", ".api.corp.test", "corp.test:6443", "10.0.0.0/8"] {
            assert!(!is_direct("https://api.corp.test", list), "{list}");
        }
        for list in ["10.0.0.0/8", "10.1.2.3", "10.1.2.3:6443"] {
            assert!(is_direct("https://10.1.2.3:6443", list) && !is_direct("https://11.1.2.3:6443", list), "{list}");
        }
        assert!(
            is_direct("https://[fd00::1]:6443", "fd00::1") && is_direct("https://[fd00::1]:6443", "[fd00::1]:6443")
        );
        assert!(is_direct("https://127.0.0.2:6443", "") && is_direct("https://localhost:6443", ""));
    }

    #[test]
    fn the_kubeconfigs_proxy_comes_first_and_has_no_exemptions() {
        let environment = [("HTTPS_PROXY", "proxy.test:3128"), ("NO_PROXY", "127.0.0.1")];
        let through = |server, named| chosen(server, named, &environment).unwrap();
        assert_eq!(
            through("https://127.0.0.1", Some("socks5://tunnel.test:1080")).unwrap(),
            "socks5://tunnel.test:1080/"
        );
        assert_eq!(through("https://api.test", None).unwrap(), "http://proxy.test:3128/");
        assert_eq!(through("http://api.test", None), None);
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_named_without_its_password() {
        let error = chosen("https://api.test", None, &[("HTTPS_PROXY", "ftp://me:hunter2@proxy.test")]).unwrap_err();
        assert!(error.to_string().starts_with("HTTPS_PROXY") && !error.to_string().contains("hunter2"));
    }
}
