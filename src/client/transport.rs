//! The service under `kube::Client`: it completes a request and sends it once.

use std::sync::{Arc, Mutex, PoisonError};

use futures::FutureExt;
use futures::future::BoxFuture;
use http::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use http::{Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::ClientConfig;
use tower::BoxError;

use super::TransportError;
use super::connector::{Endpoint, PooledConnection};
use super::credentials::Credentials;
use super::profile::Impersonation;
use crate::net::{self, Proxy, UriExt};

const NOT_IN_A_HEADER_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Transport {
    pub endpoint: Arc<Endpoint>,
    pub credentials: Credentials,
    headers: HeaderMap,
}

type Pool = hyper_util::client::legacy::Client<Connector, Body>;

/// A pool, and the TLS settings of its connections.
type Connections = Mutex<Option<(Arc<ClientConfig>, Pool)>>;

impl Transport {
    pub fn new(endpoint: Endpoint, credentials: Credentials, mut headers: HeaderMap) -> Self {
        headers.extend(endpoint.forwarding_proxy().map(Proxy::headers).unwrap_or_default());
        Self { endpoint: Arc::new(endpoint), credentials, headers }
    }

    pub fn client(self: &Arc<Self>, namespace: &str) -> kube::Client {
        let (transport, connections) = (self.clone(), Arc::new(Connections::default()));
        let service = tower::service_fn(move |request| {
            let (transport, connections) = (transport.clone(), connections.clone());
            async move { transport.send(&connections, request).await }
        });
        kube::Client::new(service, namespace)
    }

    async fn send(
        &self,
        connections: &Connections,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, BoxError> {
        let authentication = self.credentials.current().await.map_err(TransportError::Credentials)?;
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("{}{path}", self.endpoint.server.base()).parse()?;
        request.headers_mut().extend(self.headers.clone());
        request
            .headers_mut()
            .extend(authentication.authorization.clone().map(|value| (AUTHORIZATION, value)));
        let response = self.pool(connections, &authentication.tls).request(request).await?;
        self.credentials.answered(&authentication, response.status() != StatusCode::UNAUTHORIZED);
        Ok(response)
    }

    /// A new client certificate needs new connections.
    fn pool(&self, connections: &Connections, tls: &Arc<ClientConfig>) -> Pool {
        let mut connections = connections.lock().unwrap_or_else(PoisonError::into_inner);
        connections.take_if(|(used, _)| !Arc::ptr_eq(used, tls));
        let (_, pool) = connections.get_or_insert_with(|| {
            let connector = Connector { endpoint: self.endpoint.clone(), tls: tls.clone() };
            let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
            // The pod proxy passes on a backend's headers.
            builder.pool_timer(TokioTimer::new()).http1_max_headers(net::MOST_HEADERS);
            (tls.clone(), builder.build(connector))
        });
        pool.clone()
    }
}

#[derive(Clone)]
struct Connector {
    endpoint: Arc<Endpoint>,
    tls: Arc<ClientConfig>,
}

impl tower::Service<Uri> for Connector {
    type Response = PooledConnection;
    type Error = TransportError;
    type Future = BoxFuture<'static, Result<PooledConnection, TransportError>>;

    fn poll_ready(&mut self, _: &mut std::task::Context) -> std::task::Poll<Result<(), TransportError>> {
        Ok(()).into()
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        self.endpoint.clone().connect(self.tls.clone()).boxed()
    }
}

/// The headers that every request carries.
pub fn fixed_headers(acting: &Impersonation) -> Result<HeaderMap, String> {
    if acting.user.is_none()
        && (acting.uid.is_some() || !acting.groups.is_empty() || !acting.extra.is_empty())
    {
        return Err(
            "groups, as-uid and as-user-extra need `as` or impersonate_user, the user to act as".into()
        );
    }
    let named = |name: &'static str| move |value| (name.to_owned(), value);
    let extra = acting
        .extra
        .iter()
        .map(|(key, value)| (format!("extra-{}", utf8_percent_encode(key, NOT_IN_A_HEADER_NAME)), value));
    let fields = (acting.user.iter().map(named("user")))
        .chain(acting.uid.iter().map(named("uid")))
        .chain(acting.groups.iter().map(named("group")))
        .chain(extra);

    let mut headers = HeaderMap::new();
    headers.insert(USER_AGENT, net::USER_AGENT);
    for (field, value) in fields {
        let header = HeaderName::try_from(format!("impersonate-{field}"))
            .ok()
            .zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        (header.and_then(|(name, value)| headers.try_append(name, value).ok()))
            .ok_or_else(|| format!("the {field} to impersonate cannot be sent in a header"))?;
    }
    Ok(headers)
}
