//! Which Certificate stands behind which host.

use jiff::Timestamp;

use super::objects::{Certificate, Ingress, IssuerRef};
use crate::causes::Subject;
use text::{host_matches, some_of};

/// A host, and the Certificate that it needs.
#[derive(Debug, Default)]
pub struct Site<'a> {
    /// What belongs in a URL. A wildcard does not.
    pub host: Option<String>,
    /// The name that the Certificate has, or will have.
    pub name: String,
    pub certificate: Option<&'a Certificate>,
    /// Hosts of the Ingress that the Certificate does not list.
    pub unlisted: Vec<String>,
    pub issuer: Option<IssuerRef>,
    /// When the Ingress asked for it.
    pub requested_at: Option<Timestamp>,
    /// The Ingress that asked for it.
    pub ingress: Option<Subject>,
    pub ingress_class: Option<String>,
    /// Why no Certificate will come.
    pub obstacle: Option<Obstacle>,
}

#[derive(Debug)]
pub enum Obstacle {
    NotConfigured(String),
    NoSuchHost(String),
}

impl<'a> Site<'a> {
    pub fn named(name: &str, certificate: Option<&'a Certificate>) -> Self {
        Self {
            host: certificate.and_then(|c| c.names().find(|name| !is_wildcard(name))).map(str::to_owned),
            name: name.to_owned(),
            certificate,
            issuer: certificate.and_then(Certificate::issuer),
            ..Self::default()
        }
    }

    /// One site per TLS entry, or the one of `hostname`. There is always at least one.
    pub fn of_ingress(
        ingress: &Ingress,
        hostname: Option<&str>,
        certificates: &[&'a Certificate],
    ) -> Vec<Self> {
        let site = |(secret, hosts): &(String, Vec<String>)| {
            Self::of_entry(ingress, secret, hosts, hostname, certificates)
        };
        let sites: Vec<Self> = match hostname {
            None => ingress.tls.iter().map(site).collect(),
            Some(host) => {
                let entry = |fits: fn(&str, &str) -> bool| {
                    ingress.tls.iter().find(|(_, names)| names.iter().any(|name| fits(name, host)))
                };
                entry(str::eq_ignore_ascii_case)
                    .or_else(|| entry(host_matches))
                    .map(site)
                    .into_iter()
                    .collect()
            }
        };
        if !sites.is_empty() {
            return sites;
        }
        let tls_hosts = some_of(ingress.tls.iter().flat_map(|(_, hosts)| hosts), 5);
        let obstacle = match (&ingress.request, hostname) {
            (Err(why), _) => Obstacle::NotConfigured(format!("the Ingress {why}")),
            (_, Some(host)) if !tls_hosts.is_empty() => {
                Obstacle::NoSuchHost(format!("the Ingress has no TLS entry for {host}, only for {tls_hosts}"))
            }
            _ => Obstacle::NotConfigured("the Ingress lists no host under spec.tls".to_owned()),
        };
        let host = hostname
            .or_else(|| ingress.rule_hosts.iter().map(String::as_str).find(|host| !is_wildcard(host)));
        vec![Self { host: host.map(str::to_owned), obstacle: Some(obstacle), ..Self::default() }]
    }

    fn of_entry(
        ingress: &Ingress,
        secret: &str,
        hosts: &[String],
        hostname: Option<&str>,
        certificates: &[&'a Certificate],
    ) -> Self {
        // ingress-shim names a Certificate after its Secret; one written by hand may have any name.
        let writers = certificates.iter().copied().filter(|certificate| certificate.secret() == secret);
        let certificate = writers.min_by_key(|certificate| certificate.object().name() != secret);
        let is_listed =
            |host: &str| certificate.is_none_or(|c| c.names().any(|name| host_matches(name, host)));
        let routed = ingress.rule_hosts.iter().map(String::as_str).filter(|host| !is_wildcard(host));
        let wanted: Vec<&str> = match hostname {
            Some(host) => vec![host],
            // An entry without hosts stands for a host of the rules, if possible one that it is good for.
            None if hosts.is_empty() => Vec::from_iter(routed.clone().min_by_key(|host| !is_listed(host))),
            None => hosts.iter().map(String::as_str).collect(),
        };
        let unlisted: Vec<String> =
            wanted.iter().filter(|host| !is_listed(host)).map(|&host| host.to_owned()).collect();

        let routed = routed.filter(|host| wanted.iter().any(|name| host_matches(name, host)));
        let host = wanted.iter().copied().chain(routed).find(|host| !is_wildcard(host));
        let obstacle = match &ingress.request {
            _ if certificate.is_some() => None,
            Err(why) => Some(format!("the Ingress {why}")),
            Ok(_) if secret.is_empty() || hosts.is_empty() => Some(
                "a TLS entry of the Ingress lacks hosts or a secretName, so cert-manager skips it".to_owned(),
            ),
            Ok(_) => None,
        };
        Self {
            host: host.map(str::to_owned),
            name: certificate.map_or(secret, |certificate| certificate.object().name()).to_owned(),
            certificate,
            unlisted,
            issuer: certificate
                .and_then(Certificate::issuer)
                .or_else(|| ingress.request.clone().ok().flatten()),
            requested_at: ingress.requested_at,
            ingress: Some(ingress.subject.clone()),
            ingress_class: ingress.class.clone(),
            obstacle: obstacle.map(Obstacle::NotConfigured),
        }
    }
}

fn is_wildcard(name: &str) -> bool {
    name.starts_with('*')
}
