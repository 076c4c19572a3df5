//! `url`, and a URL whose host is sought at a given address.

use std::convert::Infallible;

use async_trait::async_trait;

use super::get::Get;
use crate::checks::Check;
use crate::checks::reach::{Attempt, Attempts};
use crate::cluster::{Fault, Look};
use crate::net::{RequestUrl, Url};
use crate::options::checks::http::Http;
use health::verdict::Verdict;
use text::host_matches;

pub struct ByUrl {
    pub options: Http,
    pub url: RequestUrl,
    pub attempts: Attempts,
}

#[async_trait(?Send)]
impl Check for ByUrl {
    fn target(&self) -> String {
        self.url.to_string()
    }

    fn needs_cluster(&self) -> bool {
        false
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        self.attempts.run_one(cx, async |attempt| self.get(attempt).await).await
    }
}

impl ByUrl {
    async fn get(&self, attempt: &Attempt) -> Verdict {
        let server = &self.url.origin;
        if let Some(host) = &self.options.host {
            let mut origin = host.with_scheme(server.scheme);
            origin.login.clone_from(&server.login);
            let url = RequestUrl { origin, target: self.url.target.clone() };
            let pinned =
                Pinned { url, address: server.host.clone(), port: server.port(), other_hosts: Vec::new() };
            return pinned.get(&self.options, attempt).await;
        }
        let get = Get { options: &self.options, start: &self.url, attempt };
        let Ok(verdict) = get.follow(async |url| Ok::<_, Infallible>(get.by_name(url).await)).await;
        verdict
    }
}

/// A URL that is fetched from this address, whatever DNS says of its host.
pub struct Pinned {
    pub url: RequestUrl,
    pub address: String,
    pub port: u16,
    /// A redirect to one of these stays at the address too.
    pub other_hosts: Vec<String>,
}

impl Pinned {
    pub async fn get(&self, options: &Http, attempt: &Attempt) -> Verdict {
        let get = Get { options, start: &self.url, attempt };
        let first = &self.url.origin;
        let is_own = |next: &Url| {
            first.has_host(&next.host) || self.other_hosts.iter().any(|name| host_matches(name, &next.host))
        };
        let fetch = async |url: &RequestUrl| {
            Ok::<_, Infallible>(match &url.origin {
                next if first.is_same_origin(next) => get.at(url, &self.address, self.port).await,
                next if is_own(next) => get.at(url, &self.address, next.port()).await,
                _ => get.elsewhere(url).await,
            })
        };
        let Ok(verdict) = get.follow(fetch).await;
        verdict
    }
}
