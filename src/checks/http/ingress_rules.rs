//! What to ask an Ingress for: its hosts and paths, at its addresses.

use serde_json::Value;

use super::get::{unsendable, url_of};
use super::url::Pinned;
use crate::net::UriExt;
use crate::options::checks::http::{Http, IngressSite};
use health::dependency::Dependency;
use health::object::{Object, items, string, strings};
use health::rules::network::ingress_backends;
use health::verdict::{Verdict, reason};
use text::{host_matches, some_of};

#[derive(Clone, Debug, PartialEq)]
pub struct Ingress {
    addresses: Vec<String>,
    /// Each rule's host, which is empty if it takes any, with a path that it routes.
    rules: Vec<(String, String)>,
    /// Empty for an entry that lists no host.
    tls_hosts: Vec<String>,
    /// The backend Services and TLS Secrets of the hosts that are checked.
    pub dependencies: Vec<Dependency>,
}

impl Ingress {
    /// `only` is the one host to check, if not all.
    pub fn of(only: Option<&str>, value: &Value) -> Self {
        let spec = Object(value).spec();
        let rule = |rule: &Value| (string(&rule["host"]).to_owned(), routed_path(rule).to_owned());
        let mut rules: Vec<_> = items(&spec["rules"]).iter().map(rule).collect();
        rules.extend(spec["defaultBackend"].is_object().then(|| (String::new(), "/".to_owned())));
        let hosts_of = |entry: &'_ Value| match items(&entry["hosts"]) {
            [] => vec![String::new()],
            _ => strings(&entry["hosts"]).map(str::to_owned).collect(),
        };
        Self {
            addresses: Object(value).load_balancer_addresses().map(str::to_owned).collect(),
            rules,
            tls_hosts: items(&spec["tls"]).iter().flat_map(hosts_of).collect(),
            dependencies: ingress_backends(Object(&narrowed(value, only))),
        }
    }

    /// The hosts to ask for. An empty one stands for the address itself.
    fn hosts(&self, hostname: Option<&str>) -> Result<Vec<String>, Verdict> {
        let named = || self.rules.iter().map(|(host, _)| host).filter(|host| !host.is_empty());
        if let Some(host) = hostname {
            // The controller might answer for it from some other Ingress.
            return self.rule_for(host).map(|_| vec![host.to_owned()]).ok_or_else(|| {
                let message = format!("the Ingress has no rule for {host}, only for {}", some_of(named(), 5));
                Verdict::pending(reason::NOT_FOUND, message).hint("Correct `hostname`, or add a rule for it.")
            });
        }
        let is_exact = |host: &&String| !host.is_empty() && !host.starts_with('*');
        let mut hosts: Vec<_> = named().filter(is_exact).cloned().collect();
        if hosts.is_empty() {
            hosts = named().map(|wildcard| wildcard.replacen('*', "www", 1)).collect();
        }
        if hosts.is_empty() {
            hosts.push(self.tls_hosts.iter().find(is_exact).cloned().unwrap_or_default());
        }
        hosts.sort();
        hosts.dedup();
        Ok(hosts)
    }

    fn rule_for(&self, host: &str) -> Option<&(String, String)> {
        let fitting = self.rules.iter().filter(|(name, _)| name.is_empty() || host_matches(name, host));
        fitting.min_by_key(|(name, path)| (name != host, name.is_empty(), path != "/"))
    }

    pub fn targets(&self, site: &IngressSite, options: &Http) -> Result<Vec<Pinned>, Verdict> {
        if self.addresses.is_empty() {
            return Err(Verdict::pending(
                reason::CONDITION_NOT_MET,
                "no address has been assigned to the Ingress",
            )
            .hint(
                "Check that an ingress controller serves its class, and that the controller has an address.",
            ));
        }
        let mut targets = Vec::new();
        for host in self.hosts(only_host(site, options))? {
            let has_tls = self.tls_hosts.iter().any(|name| name.is_empty() || host_matches(name, &host));
            let scheme = options.scheme.unwrap_or(if has_tls { "https" } else { "http" });
            let routed = self.rule_for(&host).map_or("/", |(_, path)| path);
            for address in &self.addresses {
                let (host, path) = (
                    if host.is_empty() { address } else { &host },
                    options.path.as_deref().unwrap_or(routed),
                );
                let url = url_of(scheme, host, site.port, path).map_err(unsendable)?;
                targets.push(Pinned {
                    address: address.clone(),
                    port: url.port_or_default(),
                    url,
                    other_hosts: self.rules.iter().map(|(host, _)| host.clone()).collect(),
                });
            }
        }
        Ok(targets)
    }
}

pub fn only_host<'a>(site: &'a IngressSite, options: &'a Http) -> Option<&'a str> {
    site.hostname.as_deref().or_else(|| options.host.as_ref()?.split(':').next())
}

/// Without the rules and TLS entries that are for other hosts.
fn narrowed(ingress: &Value, host: Option<&str>) -> Value {
    let mut ingress = ingress.clone();
    let fits = |name: &str| name.is_empty() || host.is_none_or(|host| host_matches(name, host));
    if let Some(Value::Array(rules)) = ingress.pointer_mut("/spec/rules") {
        rules.retain(|rule| fits(string(&rule["host"])));
    }
    if let Some(Value::Array(entries)) = ingress.pointer_mut("/spec/tls") {
        entries.retain(|entry| items(&entry["hosts"]).is_empty() || strings(&entry["hosts"]).any(fits));
    }
    ingress
}

/// The root, unless the rule routes only other paths. A regular expression names none.
fn routed_path(rule: &Value) -> &str {
    let paths = items(&rule["http"]["paths"]).iter().map(|entry| string(&entry["path"]));
    let plain = paths.filter(|path| !path.contains(['(', '*', '$', '[', '{', '+', '?']));
    plain.min_by_key(|path| path.len() > 1).filter(|path| !path.is_empty()).unwrap_or("/")
}
