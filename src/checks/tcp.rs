//! `tcp`: a connection is accepted.

use async_trait::async_trait;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::Check;
use crate::cluster::{Fault, Look};
use crate::net::{self, Stream};
use crate::options::checks::tcp::Tcp;
use crate::probe::Address;
use crate::probe::client::{self, Addresses, Attempt, PortTest, Reply, Request, Service, Via, Way};
use health::verdict::{Verdict, reason};

/// A server of any other protocol turns a TLS handshake away, and takes it for no command.
const PORT_TEST: PortTest = PortTest { scheme: "https", path: "/", is_all_that_is_asked: true };

pub fn build(options: &Tcp, namespace: &str) -> Box<dyn Check> {
    match options {
        Tcp::Address(host, port) => Box::new(ByAddress {
            address: Address::of_host(host, *port),
            probes: Addresses::without_cluster(),
        }),
        Tcp::Service(service) => Box::new(ByService(Service::new(service, namespace))),
    }
}

fn accepted(address: &Address) -> Verdict {
    Verdict::ready(reason::ANSWERING, format!("{address} accepts a connection"))
}

struct ByAddress {
    address: Address,
    probes: Addresses,
}

#[async_trait(?Send)]
impl Check for ByAddress {
    fn target(&self) -> String {
        self.address.to_string()
    }

    fn needs_cluster(&self) -> bool {
        false
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let connect = async |attempt: &Attempt| {
            let connection = client::dial(attempt, &self.address.host, self.address.port).await;
            connection.map_or_else(|failed| failed, |_| accepted(&self.address))
        };
        self.probes.probe_one(cx, connect).await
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

impl Request for Connect {
    async fn make(&self, via: &Via<'_>, address: &Address) -> Result<Verdict, Fault> {
        let connect = async |way: Way<'_>| {
            match way {
                Way::Direct(stream) => net::close(stream).await,
                Way::Proxy(_) => {}
                // A listener shows only in that the kubelet reports no refusal.
                Way::Forward(connector) => {
                    let listen = async |mut stream: Box<dyn Stream>| {
                        timeout(connector.timeout, stream.read_u8()).await
                    };
                    let has_ended = |heard: &Result<_, _>| matches!(heard, Ok(Err(_)));
                    connector.run(connector.open().await?, listen, has_ended).await.map(drop)?;
                }
            }
            Ok(Reply::Final(accepted(address)))
        };
        Ok(match via.send(address, PORT_TEST, connect).await? {
            Reply::Final(verdict) => verdict,
            Reply::Redirect(..) => accepted(address),
        })
    }
}
