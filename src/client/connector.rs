//! One connection to the API server: TCP, a proxy if there is one, then TLS.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;

use super::TransportError;
use crate::net::{Proxy, Stream, Url, dial};

pub struct Endpoint {
    pub server: Url,
    proxy: Option<Proxy>,
    /// The name that the server's certificate must have.
    name: String,
}

impl Endpoint {
    pub fn new(server: Url, proxy: Option<Proxy>, tls_server_name: Option<&str>) -> Result<Self, String> {
        let name = tls_server_name.unwrap_or(&server.host).to_owned();
        tls::server_name(&name).map_err(|error| error.to_string())?;
        Ok(Self { server, proxy, name })
    }

    /// The host that is dialled.
    pub fn first_hop(&self) -> &str {
        &self.proxy.as_ref().map_or(&self.server, |proxy| &proxy.url).host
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
                opened.map_err(|error| failed(error).at(&format!("proxy {}", proxy.url)))?
            }
            None => Box::new(dial(&self.server.host, self.server.port()).await.map_err(failed)?),
        };
        if self.server.is_tls() {
            stream = Box::new(tls::connect(&config, &self.name, stream).await.map_err(failed)?);
        }
        Ok(PooledConnection { io: TokioIo::new(stream), forwarded: self.forwarding_proxy().is_some() })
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
