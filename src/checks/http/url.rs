//! `url`, and a URL whose host is sought at a given address.

use std::convert::Infallible;

use async_trait::async_trait;
use http::Uri;

use super::get::{Get, unsendable};
use crate::checks::Check;
use crate::cluster::{Fault, Look};
use crate::net::{UriExt, url};
use crate::options::checks::http::Http;
use crate::probe::client::{Addresses, Attempt};
use health::verdict::Verdict;
use text::host_matches;

pub struct ByUrl {
    pub options: Http,
    pub url: Uri,
    pub probes: Addresses,
}

#[async_trait(?Send)]
impl Check for ByUrl {
    fn target(&self) -> String {
        self.url.redacted()
    }

    fn needs_cluster(&self) -> bool {
        false
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        self.probes.probe_one(cx, async |attempt| self.get(attempt).await).await
    }
}

impl ByUrl {
    async fn get(&self, attempt: &Attempt) -> Verdict {
        let Some(host) = &self.options.host else {
            let get = Get { options: &self.options, start: &self.url, attempt };
            let Ok(verdict) = get.follow(async |url| Ok::<_, Infallible>(get.by_name(url).await)).await;
            return verdict;
        };
        let (address, port) = (self.url.hostname().to_owned(), self.url.port_or_default());
        match url::build(self.url.scheme_name(), host, &self.url.target()) {
            Ok(url) => {
                Pinned { url, address, port, other_hosts: Vec::new() }.get(&self.options, attempt).await
            }
            Err(problem) => unsendable(problem),
        }
    }
}

/// A URL that is fetched from this address, whatever DNS says of its host.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Pinned {
    pub url: Uri,
    pub address: String,
    pub port: u16,
    /// A redirect to one of these stays at the address too.
    pub other_hosts: Vec<String>,
}

impl Pinned {
    pub async fn get(&self, options: &Http, attempt: &Attempt) -> Verdict {
        let get = Get { options, start: &self.url, attempt };
        let is_own = |host: &str| {
            self.url.has_host(host) || self.other_hosts.iter().any(|name| host_matches(name, host))
        };
        let fetch = async |url: &Uri| {
            Ok::<_, Infallible>(match url {
                _ if self.url.is_same_origin(url) => get.at(url, &self.address, self.port).await,
                _ if is_own(url.hostname()) => get.at(url, &self.address, url.port_or_default()).await,
                _ => get.elsewhere(url).await,
            })
        };
        let Ok(verdict) = get.follow(fetch).await;
        verdict
    }
}
