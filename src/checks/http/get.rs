//! One GET with its redirects, and who may see its headers.

use std::sync::Arc;

use http::header::{ACCEPT, AUTHORIZATION, CONNECTION, HOST, USER_AGENT};
use http::{HeaderValue, Request};
use rustls::ClientConfig;

use super::response::{self, Outcome};
use crate::checks::reach::{self, Attempt, Step};
use crate::net::{self, Proxy, RequestUrl, Stream, Url};
use crate::options::checks::http::Http;
use health::verdict::{Caveat, Verdict, reason};
use text::{bracketed, count};
use tls::{self, Roots, Trust};

const MOST_REDIRECTS: usize = 5;

pub struct Get<'a> {
    pub options: &'a Http,
    pub start: &'a RequestUrl,
    pub attempt: &'a Attempt,
}

impl Get<'_> {
    /// Follows redirects. `fetch` makes each request, by whatever way leads to its URL.
    pub async fn follow<E>(
        &self,
        fetch: impl AsyncFn(&RequestUrl) -> Result<Outcome, E>,
    ) -> Result<Verdict, E> {
        let (mut url, mut redirects) = (self.start.clone(), 0);
        let mut last_status = None;
        let mut verdict = loop {
            let (status, location) = match fetch(&url).await? {
                Outcome::Final(verdict) => break verdict,
                Outcome::Redirect(status, location) => (status, location),
            };
            last_status = Some(status.as_u16());
            let problem = match url.join(&location) {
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
                "Mend the redirect, or list its code in status.",
            );
        };
        if redirects > 0 {
            verdict.message += &format!(" (after {})", count(redirects, "redirect"));
        }
        if verdict.is_ready() && url.origin.is_tls() && matches!(self.options.trust, Some(Trust::Insecure)) {
            verdict.append("any certificate is accepted");
        }
        verdict.details.entry("status").or_insert(last_status.into());
        Ok(verdict.detail("url", self.shown(&url)).detail("redirects", redirects))
    }

    /// By DNS, and through the environment's proxy if that applies, as `uri` and curl do.
    pub async fn by_name(&self, url: &RequestUrl) -> Outcome {
        let server = &url.origin;
        let named =
            Proxy::from_variables(server, |name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let Ok(Some(proxy)) = &named else {
            let outcome = self.at(url, &server.host, server.port()).await;
            return outcome.amended(|verdict| verdict.caveats.extend(named.err().map(Caveat::Warning)));
        };
        let fetch = async {
            let stream = reach::through_proxy(self.attempt, proxy, server, &self.tls_config()?).await?;
            let mut request = self.request(url)?;
            if proxy.forwards_to(server) {
                *request.uri_mut() = format!("{server}{}", url.target).parse().map_err(unsendable)?;
                request.headers_mut().extend(proxy.headers());
            }
            let outcome =
                self.send(stream, url, request, &server.address()).await.unwrap_or_else(Outcome::Final);
            Ok(outcome.amended(|verdict| verdict.message += &format!(" (through the proxy {})", proxy.url)))
        };
        fetch.await.unwrap_or_else(Outcome::Final)
    }

    /// Where an Ingress or a Service redirects to. A login page says 200 for a site that is down.
    pub async fn elsewhere(&self, url: &RequestUrl) -> Outcome {
        self.by_name(url).await.amended(|verdict| {
            if verdict.is_ready() && self.options.expected.contains.is_none() {
                verdict.caveats.push(Caveat::Warning(format!(
                    "the answer came from another host, {}: give `contains`, or the redirect's code as `status`",
                    url.origin.host
                )));
            } else if verdict.reason == reason::NAME_NOT_RESOLVED {
                let hint = "The server redirects there: check that name, or list the redirect's code in status.";
                hint.clone_into(&mut verdict.hint);
            }
        })
    }

    /// Straight to that address, whatever the URL's host.
    pub async fn at(&self, url: &RequestUrl, host: &str, port: u16) -> Outcome {
        match reach::dial(self.attempt, host, port).await {
            Ok(stream) => self.over(stream, url, &format!("{}:{port}", bracketed(host))).await,
            Err(verdict) => Outcome::Final(verdict),
        }
    }

    /// `address` is where the stream leads, for messages.
    pub async fn over(&self, stream: Box<dyn Stream>, url: &RequestUrl, address: &str) -> Outcome {
        async { self.send(stream, url, self.request(url)?, address).await }
            .await
            .unwrap_or_else(Outcome::Final)
    }

    async fn send(
        &self,
        mut stream: Box<dyn Stream>,
        url: &RequestUrl,
        request: Request<Vec<u8>>,
        address: &str,
    ) -> Result<Outcome, Verdict> {
        if url.origin.is_tls() {
            stream =
                reach::secure(self.attempt, stream, &self.tls_config()?, &url.origin.host, address).await?;
        }
        let exchange = net::exchange(stream, request, async |response| self.judge(response, url).await);
        let outcome = self.attempt.step(self.attempt.response_limit, self.silence(url), exchange).await?;
        outcome.map_err(|error| self.no_status(url, &net::describe(&error)))
    }

    pub async fn judge(
        &self,
        response: http::Response<impl hyper::body::Body<Data = bytes::Bytes> + Unpin>,
        url: &RequestUrl,
    ) -> Outcome {
        let (expected, place) = (&self.options.expected, self.shown(url));
        if expected.contains.is_some() && expected.accepts(response.status()) {
            let message = format!("the text has not come, and the body of {place} does not end");
            let stalled = Step::Text.failed(reason::BACKEND_TIMEOUT, message, "Read the server's log.");
            self.attempt.expect(stalled.detail("status", response.status().as_u16()));
        }
        response::judge(response, expected, &place, !self.has_secrets()).await
    }

    pub fn silence(&self, url: &RequestUrl) -> Verdict {
        Verdict { reason: reason::BACKEND_TIMEOUT, ..self.no_status(url, "no answer") }
    }

    pub fn no_status(&self, url: &RequestUrl, cause: &str) -> Verdict {
        let message = format!("{} takes the connection, but sends no status: {cause}", self.shown(url));
        let scheme = url.origin.scheme;
        Step::Status.failed(
            reason::BAD_RESPONSE,
            message,
            &format!("Check that this port speaks {scheme}, and read the server's log."),
        )
    }

    fn request(&self, url: &RequestUrl) -> Result<Request<Vec<u8>>, Verdict> {
        let mut request = Request::get(&url.target)
            .header(HOST, url.origin.authority())
            .header(USER_AGENT, net::USER_AGENT)
            .header(ACCEPT, HeaderValue::from_static("*/*"))
            .header(CONNECTION, HeaderValue::from_static("close"))
            .body(Vec::new())
            .map_err(unsendable)?;
        if may_see_headers(&self.start.origin, &url.origin) {
            let login = self.start.origin.login.as_ref().map(net::basic_authorization);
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
        !self.options.headers.is_empty() || self.start.origin.login.is_some() || self.start.hides_something()
    }

    /// A server that was given secrets may put them into the path that it redirects to.
    fn shown(&self, url: &RequestUrl) -> String {
        if self.has_secrets() && url.target != self.start.target {
            format!("{}/...", url.origin)
        } else {
            url.to_string()
        }
    }
}

fn unsendable(cause: impl std::fmt::Display) -> Verdict {
    Step::Status.failed(
        reason::BAD_RESPONSE,
        format!("the request cannot be sent: {cause}"),
        "Check the URL.",
    )
}

/// Only the server that they were meant for, also after its redirect from HTTP to HTTPS.
fn may_see_headers(meant: &Url, next: &Url) -> bool {
    meant.is_same_origin(next) || (meant.has_host(&next.host) && !meant.is_tls() && next.is_tls())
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
            let origin = |text| RequestUrl::parse(text).unwrap().origin;
            assert_eq!(may_see_headers(&origin(meant), &origin(next)), allowed, "{meant} to {next}");
        }
    }
}
