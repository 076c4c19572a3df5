//! One connection to the API server: TCP, a proxy if there is one, then TLS.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use super::url::Url;
use super::{Trouble, dial, tunnel};

pub struct Route {
    pub server: Url,
    proxy: Option<Url>,
    /// The name that the server's certificate must have.
    name: ServerName<'static>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Route {
    pub fn new(server: Url, proxy: Option<Url>, tls_server_name: Option<&str>) -> Result<Self, String> {
        let name = server_name(tls_server_name.unwrap_or(&server.host)).map_err(|error| error.to_string())?;
        Ok(Self { server, proxy, name })
    }

    /// The host that is dialled.
    pub fn first_hop(&self) -> &str {
        &self.proxy.as_ref().unwrap_or(&self.server).host
    }

    /// Plain HTTP is handed to an HTTP proxy request by request, with no tunnel.
    pub fn forwarding_proxy(&self) -> Option<&Url> {
        self.proxy.as_ref().filter(|proxy| !self.server.is_tls() && proxy.scheme.starts_with("http"))
    }

    pub async fn connect(self: Arc<Self>, tls: Arc<ClientConfig>) -> Result<Wire, Trouble> {
        let trouble = |error: io::Error| Trouble::behind(&error);
        let mut stream = match &self.proxy {
            Some(proxy) => {
                let opened = self.through(proxy, &tls).await;
                opened.map_err(|error| trouble(error).at(&format!("proxy {proxy}")))?
            }
            None => Box::new(dial(&self.server.host, self.server.port()).await.map_err(trouble)?),
        };
        if self.server.is_tls() {
            stream =
                Box::new(TlsConnector::from(tls).connect(self.name.clone(), stream).await.map_err(trouble)?);
        }
        Ok(Wire { io: TokioIo::new(stream), forwarded: self.forwarding_proxy().is_some() })
    }

    async fn through(&self, proxy: &Url, tls: &Arc<ClientConfig>) -> io::Result<Box<dyn Stream>> {
        let mut stream: Box<dyn Stream> = Box::new(dial(&proxy.host, proxy.port()).await?);
        if proxy.is_tls() {
            // kubectl, too, holds the proxy to the cluster's CA.
            stream =
                Box::new(TlsConnector::from(tls.clone()).connect(server_name(&proxy.host)?, stream).await?);
        }
        if self.forwarding_proxy().is_none() {
            tunnel::open(&mut stream, proxy, &self.server).await?;
        }
        Ok(stream)
    }
}

fn server_name(name: &str) -> io::Result<ServerName<'static>> {
    ServerName::try_from(name.trim_matches(['[', ']']).to_owned())
        .map_err(|_| io::Error::other(format!("{name:?} is neither a host name nor an IP address")))
}

/// A connection in the shape that hyper's pool wants.
pub struct Wire {
    io: TokioIo<Box<dyn Stream>>,
    forwarded: bool,
}

impl Connection for Wire {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.forwarded)
    }
}

impl Read for Wire {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(cx, buffer)
    }
}

impl Write for Wire {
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
