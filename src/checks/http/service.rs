//! `service`: a GET to every backend, as a client in the cluster would send it to the Service.

use std::cell::Cell;

use async_trait::async_trait;
use http::header::{ACCEPT, HeaderValue};
use http::{Method, StatusCode};

use super::get::Get;
use super::response::Outcome;
use crate::backends::{Address, Failure, ProbeError, Routing, pod_proxy};
use crate::checks::Check;
use crate::checks::reach::{self, Attempt, Protocol, Service, Step, Way};
use crate::cluster::{Client, Fault, Look};
use crate::net::{RequestUrl, Url};
use crate::options::checks::http::Http;
use health::verdict::{Caveat, Verdict, reason};
use tls::Trust;

pub struct ByService {
    pub options: Http,
    pub service: Service,
}

#[async_trait(?Send)]
impl Check for ByService {
    fn target(&self) -> String {
        self.service.key.to_string()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        self.service.look(cx, |routing| BackendGet { options: &self.options, url: self.url(routing) }).await
    }
}

impl ByService {
    fn url(&self, routing: &Routing) -> RequestUrl {
        let is_tls = routing.port == 443 || routing.port_name.split('-').any(|word| word == "https");
        let scheme = self.options.scheme.unwrap_or(if is_tls { "https" } else { "http" });
        let alias =
            routing.backends.first().and_then(|only| only.address.as_ref()).filter(|_| routing.is_alias);
        let key = &self.service.key;
        let name =
            alias.map_or_else(|| format!("{}.{}.svc", key.name, key.namespace), |alias| alias.host.clone());
        let port = Some(routing.port).filter(|port| *port != Url::new(scheme, &name, None).port());
        let origin = self
            .options
            .host
            .as_ref()
            .map_or_else(|| Url::new(scheme, &name, port), |host| host.with_scheme(scheme));
        RequestUrl::new(origin, self.options.path.as_deref().unwrap_or("/"))
    }
}

struct BackendGet<'a> {
    options: &'a Http,
    url: RequestUrl,
}

impl Protocol for BackendGet<'_> {
    const ONLY_CONNECTS: bool = false;

    async fn ask(&self, way: Way<'_>, address: &Address, attempt: &Attempt) -> Result<Verdict, ProbeError> {
        let get = Get { options: self.options, start: &self.url, attempt };
        let (first, place) = (&self.url.origin, address.to_string());
        // A server may write its own address or port into a redirect, and not the Service's.
        let is_own = |next: &Url| {
            let is_named = next.has_host(&first.host) || next.has_host(&address.host);
            is_named && next.scheme == first.scheme && [first.port(), address.port].contains(&next.port())
        };
        let (open, way) = match way {
            Way::Direct(stream) => (Cell::new(Some(stream)), None),
            other => (Cell::new(None), Some(other)),
        };
        let fetch = async |url: &RequestUrl| {
            if !is_own(&url.origin) {
                return Ok(get.elsewhere(url).await);
            }
            let url = &RequestUrl { origin: first.clone(), target: url.target.clone() };
            match (&way, open.take()) {
                (Some(Way::Forward(connector)), _) => {
                    let send = async |stream| get.over(stream, url, &place).await;
                    reach::forward(*connector, send, Outcome::lacks_status).await
                }
                (Some(Way::Proxy(client)), _) => proxied(&get, client, address, url).await,
                (_, Some(stream)) => Ok(get.over(stream, url, &place).await),
                (_, None) => Ok(get.at(url, &address.host, address.port).await),
            }
        };
        get.follow(fetch).await
    }

    /// The pod proxy cannot carry the headers. In the other scheme, no request without them is ever served.
    fn knock(&self) -> (&str, &str) {
        match (self.options.has_headers() || self.url.hides_something(), self.url.origin.is_tls()) {
            (false, _) => (self.url.origin.scheme, &self.url.target),
            (true, true) => ("http", "/"),
            (true, false) => ("https", "/"),
        }
    }
}

/// The API server takes `Authorization` and `Host` for its own, logs the URL, and accepts any certificate.
async fn proxied(
    get: &Get<'_>,
    client: &Client,
    address: &Address,
    url: &RequestUrl,
) -> Result<Outcome, ProbeError> {
    if get.options.has_headers() {
        let why = "no port-forward reaches it, and `headers` are not given to the pod proxy";
        return Err(ProbeError::NoRoute(why.to_owned()));
    }
    let prefix = pod_proxy::url(url.origin.scheme, address, "").unwrap_or_default();
    let mut request =
        client.request(Method::GET, &format!("{prefix}{}", url.target)).map_err(ProbeError::Api)?;
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static("*/*"));
    let exchange = async {
        let response = client.send(request.clone()).await.map_err(ProbeError::Api)?;
        // The API server says 503 too, when it gets no status. Only a whole body tells which it was.
        if response.status() == StatusCode::SERVICE_UNAVAILABLE
            && let Err(error) = pod_proxy::send(client, request, async |_| true).await
        {
            return Ok(Outcome::Final(match error {
                ProbeError::Backend(Failure::Handshake(why)) => {
                    Step::no_handshake(reason::TLS_HANDSHAKE_FAILED, &address.to_string(), &why)
                }
                ProbeError::Backend(Failure::Dropped(why)) => get.no_status(url, &why),
                other => return Err(other),
            }));
        }
        Ok(get.judge(response, url).await)
    };
    let outcome = match get.attempt.step(get.attempt.response_limit, get.silence(url), exchange).await {
        Ok(outcome) => outcome?,
        Err(silent) => Outcome::Final(silent),
    };
    Ok(match outcome {
        // It has put its own path before the backend's.
        Outcome::Redirect(status, location) => Outcome::Redirect(
            status,
            location.split_once(&prefix).map_or(&*location, |(_, own)| own).to_owned(),
        ),
        outcome => {
            outcome.amended(|verdict| {
                if verdict.is_ready()
                    && url.origin.is_tls()
                    && !matches!(get.options.trust, Some(Trust::Insecure))
                {
                    verdict.caveats.push(Caveat::unverified("trust", format!(
                    "the certificate at {address} could not be verified: only the pod proxy reaches it"
                )));
                }
            })
        }
    })
}
