//! Asking a proxy for a connection to the server.
//!
//! hyper-util has both handshakes, but its errors drop the proxy's answer, which is the cause.

use std::io::{Error, Result};
use std::net::IpAddr;

use http::Uri;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::{Proxy, UriExt};

const LONGEST_REPLY: usize = 16 << 10;

pub async fn open(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    proxy: &Proxy,
    server: &Uri,
) -> Result<()> {
    if proxy.url.scheme_name().starts_with("socks") {
        socks5(stream, proxy, server).await
    } else {
        connect(stream, proxy, server).await
    }
}

async fn connect(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    proxy: &Proxy,
    server: &Uri,
) -> Result<()> {
    let address = server.address();
    let mut request = format!("CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n").into_bytes();
    for (name, value) in &proxy.headers() {
        let words = name.as_str().split('-').map(|word| word[..1].to_uppercase() + &word[1..]);
        request.extend(
            [words.collect::<Vec<_>>().join("-").as_bytes(), b": ".as_slice(), value.as_bytes(), b"\r\n"]
                .concat(),
        );
    }
    request.extend(b"\r\n");
    stream.write_all(&request).await?;
    stream.flush().await?;

    // Byte by byte, so that nothing of the tunnel itself is consumed.
    let mut reply = Vec::new();
    while !reply.ends_with(b"\n\r\n") && !reply.ends_with(b"\n\n") && reply.len() < LONGEST_REPLY {
        reply.push(stream.read_u8().await?);
    }
    let status = reply.strip_prefix(b"HTTP/").and_then(|rest| rest.split(u8::is_ascii_whitespace).nth(1));
    match status.and_then(|code| http::StatusCode::from_bytes(code).ok()) {
        Some(status) if status.is_success() => Ok(()),
        Some(status) => Err(Error::other(format!("it answered {status}"))),
        None => Err(Error::other("it does not speak HTTP")),
    }
}

/// RFC 1928. As in Go, the proxy resolves the name.
async fn socks5(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    proxy: &Proxy,
    server: &Uri,
) -> Result<()> {
    let methods: &[u8] = if proxy.login.is_some() { &[5, 2, 0, 2] } else { &[5, 1, 0] };
    match (exchange(stream, methods).await?, &proxy.login) {
        ([5, 0], _) => {}
        ([5, 2], Some((user, password))) => {
            let [_, status] =
                exchange(stream, &[vec![1], counted(user)?, counted(password)?].concat()).await?;
            if status != 0 {
                return Err(Error::other("it refused the user name or password"));
            }
        }
        ([5, _], _) => return Err(Error::other("it wants a user name and password")),
        _ => return Err(Error::other("it does not speak SOCKS5")),
    }

    let (kind, address) = match server.ip() {
        Some(IpAddr::V4(ip)) => (1, ip.octets().to_vec()),
        Some(IpAddr::V6(ip)) => (4, ip.octets().to_vec()),
        None => (3, counted(server.hostname())?),
    };
    let request = [&[5, 1, 0, kind], &address[..], &server.port_or_default().to_be_bytes()].concat();
    let [_, status, _, bound_kind] = exchange(stream, &request).await?;
    if status != 0 {
        let cause = match status {
            2 => "not allowed",
            3 => "network unreachable",
            4 => "host unreachable",
            5 => "connection refused",
            6 => "timed out",
            _ => "failure",
        };
        return Err(Error::other(format!("it answered: {cause}")));
    }
    let bound_length = match bound_kind {
        1 => 4,
        4 => 16,
        _ => stream.read_u8().await?.into(),
    };
    stream.read_exact(&mut vec![0; bound_length + 2]).await.map(drop)
}

async fn exchange<const N: usize>(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    message: &[u8],
) -> Result<[u8; N]> {
    stream.write_all(message).await?;
    let mut reply = [0; N];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}

fn counted(text: &str) -> Result<Vec<u8>> {
    let length =
        u8::try_from(text.len()).map_err(|_| Error::other("a name or password is too long for SOCKS5"))?;
    Ok([&[length], text.as_bytes()].concat())
}
