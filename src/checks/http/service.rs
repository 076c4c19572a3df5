//! `service`: a GET to every backend, as a client in the cluster would send it to the Service.

use async_trait::async_trait;
use http::header::{ACCEPT, HeaderValue};
use http::{Method, StatusCode, Uri};

use super::get::{Get, unsendable, url_of};
use crate::checks::Check;
use crate::cluster::{Client, Fault, Key, Look};
use crate::net::{UriExt, url};
use crate::options::checks::http::Http;
use crate::probe::client::{PortTest, Reply, Request, Service, Step, Via, Way};
use crate::probe::{Address, Failure, ProbeError, Routing, pod_proxy};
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
        let (options, service) = (&self.options, &self.service.key);
        self.service.look(cx, |routing| BackendGet { options, service, url: self.url(routing) }).await
    }
}

impl ByService {
    fn url(&self, routing: &Routing) -> Result<Uri, String> {
        let is_tls = routing.port == 443 || routing.port_name.split('-').any(|word| word == "https");
        let scheme = self.options.scheme.unwrap_or(if is_tls { "https" } else { "http" });
        let path = self.options.path.as_deref().unwrap_or("/");
        if let Some(host) = &self.options.host {
            return url::build(scheme, host, path);
        }
        let alias =
            routing.backends.first().and_then(|only| only.address.as_ref()).filter(|_| routing.is_alias);
        let Key { name, namespace } = &self.service.key;
        let host = alias.map_or_else(|| format!("{name}.{namespace}.svc"), |alias| alias.host.clone());
        url_of(scheme, &host, Some(routing.port), path)
    }
}

struct BackendGet<'a> {
    options: &'a Http,
    service: &'a Key,
    url: Result<Uri, String>,
}

impl Request for BackendGet<'_> {
    async fn make(&self, via: &Via<'_>, address: &Address) -> Result<Verdict, Fault> {
        let start = match &self.url {
            Ok(url) => url,
            Err(problem) => return Ok(unsendable(problem)),
        };
        let get = Get { options: self.options, start, attempt: via.attempt };
        let fetch = async |url: &Uri| {
            // A server may write its own address or port into a redirect, and not the Service's.
            let is_named =
                url.has_host(start.hostname()) || url.has_host(&address.host) || self.is_service(url);
            let port = url.port_or_default();
            if is_named
                && url.scheme() == start.scheme()
                && [start.port_or_default(), address.port].contains(&port)
            {
                let url = url::build(start.scheme_name(), start.host_header(), &url.target());
                return send(&get, via, address, url.as_ref().unwrap_or(start)).await;
            }
            if !self.is_service(url) {
                return Ok(get.elsewhere(url).await);
            }
            match address.behind_service_port(port) {
                Some(address) => send(&get, via, &address, url).await,
                None => Ok(Reply::Final(no_such_port(self.service, url))),
            }
        };
        get.follow(fetch).await
    }
}

impl BackendGet<'_> {
    /// By one of the names that the cluster's DNS has for it.
    fn is_service(&self, url: &Uri) -> bool {
        let (host, Key { name, namespace }) = (url.hostname().to_ascii_lowercase() + ".", self.service);
        let full = format!("{name}.{namespace}.svc.");
        full.starts_with(&host) || host.starts_with(&full)
    }
}

fn no_such_port(service: &Key, url: &Uri) -> Verdict {
    let message = format!(
        "it redirects to {}, but the Service {service} has no port {} that leads to it",
        url.origin(),
        url.port_or_default()
    );
    let hint = "Add that port to the Service, fix the redirect, or list its code in `status`.";
    Step::Connection.failed(reason::SERVICE_PORT_MISMATCH, message, hint)
}

async fn send(get: &Get<'_>, via: &Via<'_>, address: &Address, url: &Uri) -> Result<Reply, Fault> {
    let (place, target) = (address.to_string(), url.target());
    // The pod proxy cannot carry the headers. In the other scheme, no request without them is ever served.
    let (scheme, path) = match (get.options.has_headers() || get.start.may_hold_a_secret(), url.is_tls()) {
        (false, _) => (url.scheme_name(), target.as_str()),
        (true, true) => ("http", "/"),
        (true, false) => ("https", "/"),
    };
    let over = async |stream| get.over(stream, url, &place).await;
    let exchange = async |way: Way<'_>| match way {
        Way::Direct(stream) => Ok(over(stream).await),
        Way::Forward(connector) => connector.run(connector.open().await?, over, Reply::lacks_status).await,
        Way::Proxy(client) => proxied(get, client, address, url).await,
    };
    via.send(address, PortTest { scheme, path, is_all_that_is_asked: false }, exchange).await
}

/// The API server takes `Authorization` and `Host` for its own, logs the URL, and accepts any certificate.
async fn proxied(get: &Get<'_>, client: &Client, address: &Address, url: &Uri) -> Result<Reply, ProbeError> {
    if get.options.has_headers() {
        let why = "no port-forward reaches it, and `headers` are not given to the pod proxy";
        return Err(ProbeError::NoRoute(why.to_owned()));
    }
    let prefix = pod_proxy::url(url.scheme_name(), address, "").unwrap_or_default();
    let mut request =
        client.request(Method::GET, &format!("{prefix}{}", url.target())).map_err(ProbeError::Api)?;
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static("*/*"));
    let exchange = async {
        let response = client.send(request.clone()).await.map_err(ProbeError::Api)?;
        // The API server says 503 too, when it gets no status. Only a whole body tells which it was.
        if response.status() == StatusCode::SERVICE_UNAVAILABLE
            && let Err(error) = pod_proxy::send(client, request, async |_| true).await
        {
            return Ok(Reply::Final(match error {
                ProbeError::Backend(Failure::Handshake(why)) => {
                    Step::no_handshake(reason::TLS_HANDSHAKE_FAILED, &address.to_string(), &why)
                }
                ProbeError::Backend(Failure::Dropped(why)) => get.no_status(url, &why),
                other => return Err(other),
            }));
        }
        Ok(get.judge(response, url).await)
    };
    let reply = match get.attempt.step(get.attempt.response_timeout(), get.silence(url), exchange).await {
        Ok(reply) => reply?,
        Err(silent) => Reply::Final(silent),
    };
    // It has put its own path before the backend's.
    if let Reply::Redirect(status, location) = &reply {
        return Ok(Reply::Redirect(
            *status,
            location.split_once(&prefix).map_or(&**location, |(_, own)| own).into(),
        ));
    }
    let needs_trust = url.is_tls() && !matches!(get.options.trust, Some(Trust::Insecure));
    let warning =
        format!("the certificate at {address} could not be verified: only the pod proxy reaches it");
    Ok(reply.with_caveat_if_ready(needs_trust.then(|| Caveat::unverified("trust", warning))))
}
