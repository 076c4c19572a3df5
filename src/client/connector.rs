//! One connection to the API server: TCP, a proxy if there is one, then TLS.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;

use super::TransportError;
use crate::net::{Proxy, Stream, UriExt, connect_tls, dial, yielding};

pub struct Endpoint {
    pub server: Uri,
    proxy: Option<Proxy>,
    /// The name that the server's certificate must have.
    name: String,
}

impl Endpoint {
    pub fn new(server: Uri, proxy: Option<Proxy>, tls_server_name: Option<&str>) -> Result<Self, String> {
        let name = tls_server_name.unwrap_or(server.hostname()).to_owned();
        tls::server_name(&name).map_err(|error| error.to_string())?;
        Ok(Self { server, proxy, name })
    }

    /// The host that is dialled.
    pub fn first_hop(&self) -> &str {
        self.proxy.as_ref().map_or(&self.server, |proxy| &proxy.url).hostname()
    }

    pub fn forwarding_proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref().filter(|proxy| proxy.forwards_to(&self.server))
    }

    pub async fn connect(
        self: Arc<Self>,
        config: Arc<ClientConfig>,
    ) -> Result<PooledConnection, TransportError> {
        let failed = |error: io::Error| TransportError::behind(&error);
        let mut stream = match &self.proxy {
            Some(proxy) => {
                // kubectl, too, holds the proxy to the cluster's CA.
                let opened = proxy.open(&self.server, &config).await;
                opened.map_err(|error| failed(error).at(&format!("proxy {}", proxy.url.origin())))?
            }
            None => {
                Box::new(dial(self.server.hostname(), self.server.port_or_default()).await.map_err(failed)?)
            }
        };
        if self.server.is_tls() {
            stream = Box::new(connect_tls(&config, &self.name, stream).await.map_err(failed)?);
        }
        let forwarded = self.forwarding_proxy().is_some();
        Ok(PooledConnection { io: TokioIo::new(Box::new(yielding(stream))), forwarded })
    }
}

/// A connection in the shape that hyper's pool wants.
pub struct PooledConnection {
    io: TokioIo<Box<dyn Stream>>,
    forwarded: bool,
}

impl Connection for PooledConnection {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.forwarded)
    }
}

impl Read for PooledConnection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(cx, buffer)
    }
}

impl Write for PooledConnection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
