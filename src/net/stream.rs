//! Connections of any kind, and how they are shared and ended.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf, copy, sink};
use tokio::time::timeout;

const CLOSE_TIMEOUT: Duration = Duration::from_millis(100);
const BYTES_PER_TURN: usize = 32 << 10;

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
    tokio::io::join(Yielding { reader, read: 0 }, writer)
}

struct Yielding<R> {
    reader: R,
    read: usize,
}

impl<R: AsyncRead + Unpin> AsyncRead for Yielding<R> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.read >= BYTES_PER_TURN {
            self.read = 0;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.reader).poll_read(cx, buffer))?;
        self.read += buffer.filled().len() - before;
        Poll::Ready(Ok(()))
    }
}
