//! TCP to whichever address of a name answers first.

use std::io::{Error, ErrorKind, Result};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};
use tokio::net::{TcpSocket, TcpStream};

use super::resolve::resolve;

/// How long one address may stay silent before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// Connects to a name or an IP address. A name that cannot be resolved is `ErrorKind::NotFound`.
pub async fn dial(host: &str, port: u16) -> Result<TcpStream> {
    let mut addresses = resolve(host.trim_matches(['[', ']'])).await?;
    addresses.iter_mut().for_each(|address| address.set_port(port));
    let stream = first_to_connect(addresses).await?;
    // Redialling a closed local port in the ephemeral range can connect a socket to itself.
    if stream.local_addr().is_ok_and(|local| stream.peer_addr().is_ok_and(|peer| peer == local)) {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Finds a port open without the server's knowledge, as load balancers do: the last packet of TCP's
/// handshake is held back, and a reset goes in its place. So the server has nothing to accept or log.
pub async fn dial_half_open(address: SocketAddr) -> Result<()> {
    let socket = if address.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
    socket.set_zero_linger()?;
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_quickack(false)?;
    socket.connect(address).await.map(drop)
}

/// False for an IP address that this host cannot send to. No packet is sent.
pub fn has_route_to(host: &str) -> bool {
    host.parse::<IpAddr>().map_or(true, |ip| {
        let any = if ip.is_ipv6() { "[::]:0" } else { "0.0.0.0:0" };
        UdpSocket::bind(any).and_then(|socket| socket.connect((ip, 9))).is_ok()
    })
}

async fn first_to_connect(addresses: Vec<SocketAddr>) -> Result<TcpStream> {
    let mut waiting = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut failure: Option<Error> = None;
    loop {
        attempts.extend(waiting.next().map(TcpStream::connect));
        tokio::select! {
            outcome = attempts.next() => match outcome {
                Some(Ok(stream)) => return Ok(stream),
                // A refusal says more than the missing route of another address family.
                Some(Err(error)) if failure.is_none() || error.kind() == ErrorKind::ConnectionRefused => {
                    failure = Some(error);
                }
                Some(Err(_)) => {}
                None => return Err(failure.unwrap_or_else(|| ErrorKind::AddrNotAvailable.into())),
            },
            () = tokio::time::sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[tokio::test]
    async fn localhost_needs_no_resolver() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = dial("LocalHost.", listener.local_addr().unwrap().port()).await.unwrap();
        assert!(stream.nodelay().unwrap());
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_half_open_dial_finds_the_port_and_is_never_accepted() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        dial_half_open(address).await.unwrap();
        let whole = TcpStream::connect(address).await.unwrap();
        assert_eq!(listener.accept().await.unwrap().1, whole.local_addr().unwrap());
        drop(listener);
        assert_eq!(dial_half_open(address).await.unwrap_err().kind(), ErrorKind::ConnectionRefused);
    }

    #[tokio::test]
    async fn a_refused_address_gives_way_to_the_next() {
        let closed = tokio::net::TcpSocket::new_v4().unwrap();
        closed.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (closed, open) = (closed.local_addr().unwrap(), listener.local_addr().unwrap());
        assert_eq!(first_to_connect(vec![closed, open]).await.unwrap().peer_addr().unwrap(), open);
        assert_eq!(first_to_connect(vec![closed]).await.unwrap_err().kind(), ErrorKind::ConnectionRefused);
    }
}
