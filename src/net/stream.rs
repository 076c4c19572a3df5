//! Connections of any kind, and how they are shared and ended.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf, Take, copy, sink};
use tokio::time::timeout;

const CLOSE_TIMEOUT: Duration = Duration::from_millis(100);
const BYTES_PER_TURN: u64 = 32 << 10;

/// TCP, a tunnel, a port-forward, or TLS over one of those.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Lets the server finish. Closing over unread data sends a reset, which servers log.
pub async fn close(mut stream: impl Stream) {
    let closing = async {
        stream.shutdown().await?;
        copy(&mut stream, &mut sink()).await
    };
    let _ = timeout(CLOSE_TIMEOUT, closing).await;
}

/// Gives the thread back now and then. hyper skips `100 Continue` for as long as it can read,
/// which would keep every timer from firing.
pub fn yielding(stream: impl Stream) -> impl Stream {
    let (reader, writer) = tokio::io::split(stream);
    tokio::io::join(Yielding(reader.take(BYTES_PER_TURN)), writer)
}

struct Yielding<R>(Take<R>);

impl<R: AsyncRead + Unpin> AsyncRead for Yielding<R> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.0.limit() > 0 {
            return Pin::new(&mut self.0).poll_read(cx, buffer);
        }
        self.0.set_limit(BYTES_PER_TURN);
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
