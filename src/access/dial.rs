//! Name resolution and TCP, safe in a static binary and in an empty chroot.

use std::collections::BTreeMap;
use std::io::{Error, ErrorKind, Result};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::stream::{FuturesUnordered, StreamExt};
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::os;

/// How long one address may stay silent before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
/// Long enough that an answer which came too late for one attempt serves the next.
const ANSWER_LIFETIME: Duration = Duration::from_secs(5);

type Answer = std::result::Result<Vec<SocketAddr>, String>;
type Lookup = watch::Receiver<Option<(Instant, Answer)>>;

static LOOKUPS: Mutex<BTreeMap<String, Lookup>> = Mutex::new(BTreeMap::new());

/// Connects to a name or an IP address. A name that cannot be resolved is `ErrorKind::NotFound`.
pub async fn dial(host: &str, port: u16) -> Result<TcpStream> {
    let mut addresses = resolve(host.trim_matches(['[', ']'])).await?;
    addresses.iter_mut().for_each(|address| address.set_port(port));
    let stream = first_to_connect(addresses).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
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

async fn resolve(host: &str) -> Result<Vec<SocketAddr>> {
    if let Ok(ip) = host.parse::<IpAddr>() {
        return Ok(vec![(ip, 0).into()]);
    }
    // There may be no /etc/hosts to say so.
    if host.trim_end_matches('.').eq_ignore_ascii_case("localhost") {
        return Ok(vec![(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()]);
    }
    let mut lookup = lookup(host)?;
    let answer = lookup.wait_for(Option::is_some).await.ok().and_then(|answer| answer.clone());
    let answer = answer.map_or_else(|| Err("the look-up ended".into()), |(_, answer)| answer);
    answer.map_err(|cause| Error::new(ErrorKind::NotFound, format!("cannot resolve {host}: {cause}")))
}

/// One look-up at a time for each name, however many attempts give up on it.
fn lookup(host: &str) -> Result<Lookup> {
    let mut lookups = LOOKUPS.lock().unwrap_or_else(PoisonError::into_inner);
    lookups.retain(|_, lookup| match &*lookup.borrow() {
        Some((at, answer)) => answer.is_ok() && at.elapsed() < ANSWER_LIFETIME,
        None => true,
    });
    if let Some(lookup) = lookups.get(host) {
        return Ok(lookup.clone());
    }
    let (sender, lookup) = watch::channel(None);
    let name = host.to_owned();
    // Not `spawn_blocking`: the runtime waits for those threads when it is dropped.
    std::thread::Builder::new().spawn(move || {
        let hosts = std::fs::read("/etc/hosts").unwrap_or_default();
        let listed = listed_in(&String::from_utf8_lossy(&hosts), &name);
        let answer = if listed.is_empty() { ask_libc(&name) } else { Ok(listed) };
        sender.send_replace(Some((Instant::now(), answer)));
    })?;
    lookups.insert(host.to_owned(), lookup.clone());
    Ok(lookup)
}

pub fn is_resolving(host: &str) -> bool {
    let lookups = LOOKUPS.lock().unwrap_or_else(PoisonError::into_inner);
    lookups.get(host).is_some_and(|lookup| lookup.borrow().is_none())
}

/// glibc stops at the first matching line unless /etc/host.conf says otherwise. Go takes all.
fn listed_in(hosts: &str, host: &str) -> Vec<SocketAddr> {
    let address = |line: &str| {
        let mut words = line.split('#').next()?.split_whitespace();
        let ip: IpAddr = words.next()?.parse().ok()?;
        words.any(|name| name.eq_ignore_ascii_case(host.trim_end_matches('.'))).then_some((ip, 0).into())
    };
    hosts.lines().filter_map(address).collect()
}

fn ask_libc(host: &str) -> Answer {
    os::use_built_in_resolver_if_static();
    let cause = |error: Error| error.to_string().rsplit(": ").next().unwrap_or_default().to_lowercase();
    (host, 0).to_socket_addrs().map(Iterator::collect).map_err(cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_hosts_file_counts() {
        let hosts = "::2 api\r\n10.0.0.1\tnode API # x\n#10.0.0.2 api\n10.0.0.3 x # api\nbad api";
        let listed = listed_in(hosts, "api.");
        assert_eq!(listed, ["[::2]:0", "10.0.0.1:0"].map(|text| text.parse().unwrap()));
    }

    #[tokio::test]
    async fn localhost_needs_no_resolver() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = dial("LocalHost.", listener.local_addr().unwrap().port()).await.unwrap();
        assert!(stream.nodelay().unwrap());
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
