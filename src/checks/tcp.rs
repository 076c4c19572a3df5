//! `tcp`: a connection is accepted.

use async_trait::async_trait;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::Check;
use super::reach::{self, Attempt, Attempts, Protocol, Service, Way};
use crate::backends::{Address, ProbeError, close};
use crate::cluster::{Fault, Look};
use crate::net::Stream;
use crate::options::checks::tcp::Tcp;
use health::verdict::{Verdict, reason};
use text::bracketed;

pub fn build(options: &Tcp, namespace: &str) -> Box<dyn Check> {
    match options {
        Tcp::Address(host, port) => {
            Box::new(ByAddress { host: host.clone(), port: *port, attempts: Attempts::default() })
        }
        Tcp::Service(service, port) => Box::new(ByService(Service::new(service, port, namespace))),
    }
}

fn accepted(address: impl std::fmt::Display) -> Verdict {
    Verdict::ready(reason::ANSWERING, format!("{address} accepts a connection"))
}

struct ByAddress {
    host: String,
    port: u16,
    attempts: Attempts,
}

#[async_trait(?Send)]
impl Check for ByAddress {
    fn target(&self) -> String {
        format!("{}:{}", bracketed(&self.host), self.port)
    }

    fn needs_cluster(&self) -> bool {
        false
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let connect = async |attempt: &Attempt| {
            let connection = reach::dial(attempt, &self.host, self.port).await;
            connection.map_or_else(|failed| failed, |_| accepted(self.target()))
        };
        self.attempts.run_one(cx, connect).await
    }
}

struct ByService(Service);

#[async_trait(?Send)]
impl Check for ByService {
    fn target(&self) -> String {
        self.0.key.to_string()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        self.0.look(cx, |_| Connect).await
    }
}

struct Connect;

impl Protocol for Connect {
    const ONLY_CONNECTS: bool = true;

    async fn ask(&self, way: Way<'_>, address: &Address, _: &Attempt) -> Result<Verdict, ProbeError> {
        match way {
            Way::Direct(stream) => close(stream).await,
            Way::Proxy(_) => {}
            // The only sign of a listener is that the kubelet reports no refusal.
            Way::Forward(connector) => {
                let listen =
                    async |mut stream: Box<dyn Stream>| timeout(connector.patience, stream.read_u8()).await;
                reach::forward(connector, listen, |heard| matches!(heard, Ok(Err(_)))).await.map(drop)?;
            }
        }
        Ok(accepted(address))
    }

    /// A server of any other protocol turns a TLS handshake away, and takes it for no command.
    fn knock(&self) -> (&str, &str) {
        ("https", "/")
    }
}
