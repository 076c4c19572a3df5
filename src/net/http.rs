//! One HTTP/1.1 exchange over a connection that is already open.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::{HeaderValue, Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::Builder;
use hyper_util::rt::TokioIo;
use tokio::sync::Semaphore;

use super::{Login, Stream, yielding};

pub const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("kube-converge/", env!("CARGO_PKG_VERSION")));
/// hyper's own limit is 100, which a reply with many cookies exceeds.
pub const MOST_HEADERS: usize = 1000;
/// Such as `100 Continue` and `103 Early Hints`.
const MOST_INTERIM_REPLIES: u32 = 100;

/// Sends `request`, which needs its own `Host`, and gives the response to `read`.
/// The caller sets the time limit.
pub async fn exchange<T>(
    stream: impl Stream,
    mut request: Request<Vec<u8>>,
    read: impl AsyncFnOnce(Response<Incoming>) -> T,
) -> io::Result<T> {
    let interim_replies = Arc::new(Semaphore::new(0));
    let counter = Arc::clone(&interim_replies);
    hyper::ext::on_informational(&mut request, move |_| counter.add_permits(1));

    let mut builder = Builder::new();
    // As Go and curl write them: not every small server ignores the case of a name.
    builder.title_case_headers(true).max_headers(MOST_HEADERS);
    let (mut sender, connection) =
        builder.handshake(TokioIo::new(yielding(stream))).await.map_err(io::Error::other)?;
    let response = async {
        let response = sender.send_request(request.map(Full::<Bytes>::from)).await;
        Ok(read(response.map_err(io::Error::other)?).await)
    };
    // The connection has to be driven, but its end is only news through the response.
    let drive = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        response = response => response,
        _ = interim_replies.acquire_many(MOST_INTERIM_REPLIES) => {
            Err(io::Error::other("it sends interim replies, such as 100 Continue, without end"))
        }
        never = drive => never,
    }
}

pub fn basic_authorization((user, password): &Login) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

pub fn secret_header(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(text.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}
