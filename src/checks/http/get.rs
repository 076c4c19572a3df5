//! One GET with its redirects, and who may see its headers.

use std::sync::Arc;

use http::header::{ACCEPT, AUTHORIZATION, CONNECTION, HOST, USER_AGENT};
use http::{HeaderValue, Request, Uri};
use rustls::ClientConfig;

use super::response;
use crate::net::{self, Proxy, Stream, UriExt, url};
use crate::options::checks::http::Http;
use crate::probe::client::{self, Attempt, Reply, Step};
use health::verdict::{Caveat, Verdict, reason};
use text::{bracketed, count};
use tls::{self, Roots, Trust};

const MOST_REDIRECTS: usize = 5;

pub struct Get<'a> {
    pub options: &'a Http,
    pub start: &'a Uri,
    pub attempt: &'a Attempt,
}

impl Get<'_> {
    /// Follows redirects. `fetch` makes each request, by whatever way leads to its URL.
    pub async fn follow<E>(&self, fetch: impl AsyncFn(&Uri) -> Result<Reply, E>) -> Result<Verdict, E> {
        let (mut url, mut redirects) = (self.start.clone(), 0);
        let mut last_status = None;
        let mut verdict = loop {
            let (status, location) = match fetch(&url).await? {
                Reply::Final(verdict) => break verdict,
                Reply::Redirect(status, location) => (status, location),
            };
            last_status = Some(status.as_u16());
            let problem = match url::join(&url, &location) {
                Ok(next) if redirects < MOST_REDIRECTS => {
                    (url, redirects) = (next, redirects + 1);
                    continue;
                }
                Ok(_) => "still a redirect".to_owned(),
                Err(problem) => format!("with a Location that {problem}"),
            };
            let message = format!("the status of {} is {status}, {problem}", self.shown(&url));
            break Step::Status.failed(
                reason::BAD_RESPONSE,
                message,
                "Fix the redirect, or list its code in `status`.",
            );
        };
        if redirects > 0 {
            verdict.message += &format!(" (after {})", count(redirects, "redirect"));
        }
        if verdict.is_ready() && url.is_tls() && matches!(self.options.trust, Some(Trust::Insecure)) {
            verdict.append("any certificate is accepted");
        }
        verdict.details.entry("status").or_insert(last_status.into());
        Ok(verdict.detail("url", self.shown(&url)).detail("redirects", redirects))
    }

    /// By DNS, and through the environment's proxy if that applies, as `uri` and curl do.
    pub async fn by_name(&self, url: &Uri) -> Reply {
        let named =
            Proxy::from_variables(url, |name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let Ok(Some(proxy)) = &named else {
            let reply = self.at(url, url.hostname(), url.port_or_default()).await;
            return reply.amended(|verdict| verdict.caveats.extend(named.err().map(Caveat::Warning)));
        };
        let fetch = async {
            let stream = client::through_proxy(self.attempt, proxy, url, &self.tls_config()?).await?;
            let mut request = self.request(url)?;
            if proxy.forwards_to(url) {
                *request.uri_mut() = url.clone();
                request.headers_mut().extend(proxy.headers());
            }
            let reply = self.send(stream, url, request, &url.address()).await.unwrap_or_else(Reply::Final);
            Ok(reply.amended(|verdict| {
                verdict.message += &format!(" (through the proxy {})", proxy.url.origin())
            }))
        };
        fetch.await.unwrap_or_else(Reply::Final)
    }

    /// Where an Ingress or a Service redirects to. A login page says 200 for a site that is down.
    pub async fn elsewhere(&self, url: &Uri) -> Reply {
        self.by_name(url).await.amended(|verdict| {
            if verdict.is_ready() && self.options.expected.contains.is_none() {
                let warning = format!(
                    "the site could not be verified: the answer came from another host, {}. \
                     Give `contains`, or the redirect's code as `status`",
                    url.hostname()
                );
                verdict.caveats.push(Caveat::unverified("site", warning));
            } else if verdict.reason == reason::NAME_NOT_RESOLVED {
                let hint =
                    "The server redirects there: check that name, or list the redirect's code in `status`.";
                hint.clone_into(&mut verdict.hint);
            }
        })
    }

    /// Straight to that address, whatever the URL's host.
    pub async fn at(&self, url: &Uri, host: &str, port: u16) -> Reply {
        match client::dial(self.attempt, host, port).await {
            Ok(stream) => self.over(stream, url, &format!("{}:{port}", bracketed(host))).await,
            Err(verdict) => Reply::Final(verdict),
        }
    }

    /// `address` is where the stream leads, for messages.
    pub async fn over(&self, stream: Box<dyn Stream>, url: &Uri, address: &str) -> Reply {
        async { self.send(stream, url, self.request(url)?, address).await }.await.unwrap_or_else(Reply::Final)
    }

    async fn send(
        &self,
        mut stream: Box<dyn Stream>,
        url: &Uri,
        request: Request<Vec<u8>>,
        address: &str,
    ) -> Result<Reply, Verdict> {
        if url.is_tls() {
            stream =
                client::secure(self.attempt, stream, &self.tls_config()?, url.hostname(), address).await?;
        }
        let exchange = net::exchange(stream, request, async |response| self.judge(response, url).await);
        let reply = self.attempt.step(self.attempt.response_timeout(), self.silence(url), exchange).await?;
        reply.map_err(|error| self.no_status(url, &net::describe(&error)))
    }

    pub async fn judge(&self, response: http::Response<impl response::AnyBody>, url: &Uri) -> Reply {
        let (expected, place) = (&self.options.expected, self.shown(url));
        if (expected.contains.is_some() || expected.returns_content) && expected.accepts(response.status()) {
            let message = format!("the body of {place} does not end, and what was asked for has not come");
            let stalled = Step::Text.failed(reason::BACKEND_TIMEOUT, message, "Read the server's log.");
            self.attempt.note(stalled.detail("status", response.status().as_u16()));
        }
        response::judge(response, expected, &place, !self.has_secrets()).await
    }

    pub fn silence(&self, url: &Uri) -> Verdict {
        Verdict { reason: reason::BACKEND_TIMEOUT, ..self.no_status(url, "no answer") }
    }

    pub fn no_status(&self, url: &Uri, cause: &str) -> Verdict {
        let message = format!("{} takes the connection, but sends no status: {cause}", self.shown(url));
        let scheme = url.scheme_name();
        Step::Status.failed(
            reason::BAD_RESPONSE,
            message,
            &format!("Check that this port speaks {scheme}, and read the server's log."),
        )
    }

    fn request(&self, url: &Uri) -> Result<Request<Vec<u8>>, Verdict> {
        let mut request = Request::get(url.target())
            .header(HOST, url.host_header())
            .header(USER_AGENT, net::USER_AGENT)
            .header(ACCEPT, HeaderValue::from_static("*/*"))
            .header(CONNECTION, HeaderValue::from_static("close"))
            .body(Vec::new())
            .map_err(unsendable)?;
        if may_see_headers(self.start, url) {
            let login = self.options.login.as_ref().map(net::basic_authorization);
            request
                .headers_mut()
                .extend(login.as_deref().and_then(net::secret_header).map(|login| (AUTHORIZATION, login)));
            request.headers_mut().extend(self.options.headers.clone());
        }
        Ok(request)
    }

    /// It is new for each connection: a resumed session would show no certificate.
    fn tls_config(&self) -> Result<Arc<ClientConfig>, Verdict> {
        let trust = self.options.trust.clone().unwrap_or_else(|| Trust::Roots(Roots::system()));
        tls::client_config(trust, None).map_err(unsendable)
    }

    fn has_secrets(&self) -> bool {
        !self.options.headers.is_empty() || self.options.login.is_some() || self.start.may_hold_a_secret()
    }

    /// A server that was given secrets may put them into the path that it redirects to.
    fn shown(&self, url: &Uri) -> String {
        if self.has_secrets() && url.target() != self.start.target() {
            format!("{}/...", url.origin())
        } else {
            url.redacted()
        }
    }
}

/// The port is left out where it is the scheme's own.
pub fn url_of(scheme: &str, host: &str, port: Option<u16>, path: &str) -> Result<Uri, String> {
    let url = url::build(scheme, &bracketed(host), path)?;
    match port.filter(|port| *port != url.port_or_default()) {
        Some(port) => url::build(scheme, &format!("{}:{port}", url.host_header()), path),
        None => Ok(url),
    }
}

pub fn unsendable(cause: impl std::fmt::Display) -> Verdict {
    Step::Status.failed(
        reason::BAD_RESPONSE,
        format!("the request cannot be sent: {cause}"),
        "Check the URL.",
    )
}

/// Only the server that they were meant for, also after its redirect from HTTP to HTTPS.
fn may_see_headers(meant: &Uri, next: &Uri) -> bool {
    meant.is_same_origin(next) || (meant.has_host(next.hostname()) && !meant.is_tls() && next.is_tls())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_stay_with_their_server() {
        for (meant, next, allowed) in [
            ("http://shop", "http://SHOP:80", true),
            ("http://shop:8080", "https://shop:8443", true),
            ("https://shop", "http://shop:443", false),
            ("https://shop", "https://shop:8443", false),
            ("http://shop", "https://www.shop", false),
        ] {
            let origin = |text| url::parse_request(text).unwrap().0;
            assert_eq!(may_see_headers(&origin(meant), &origin(next)), allowed, "{meant} to {next}");
        }
    }
}
