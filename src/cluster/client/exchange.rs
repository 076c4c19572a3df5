//! A request and its whole answer. Silence may be a slow server, a full line or a dead connection,
//! so the request is repeated on a new connection while the first is still waited for.

use std::rc::{Rc, Weak};
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Request, Response, header};
use kube::client::Body;
use tokio::time::{Instant, sleep_until, timeout};

use super::Client;
use super::turns::Turn;
use crate::cluster::{Fault, Reply};

const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(3);
/// An answer that takes longer than this to arrive fills the line, and may hold others up.
const LONG_ANSWER: Duration = Duration::from_millis(300);
const LONGEST_HOLD_UP: Duration = Duration::from_secs(30);

impl Client {
    /// Whether a long answer is arriving.
    pub fn is_receiving(&self) -> bool {
        self.received_at.get().is_some_and(|at| at.elapsed() < SUSPICIOUS_SILENCE / 2)
    }

    /// Whether requests are under way, and none has taken much longer than the last reads did.
    pub fn is_answering(&self) -> bool {
        let oldest = self.unanswered.borrow().iter().find_map(Weak::upgrade);
        oldest.is_some_and(|began| began.elapsed() < self.read_time.get() * 2)
    }

    /// Whether it has had an answer, and waits for none.
    pub fn is_idle(&self) -> bool {
        !self.read_time.get().is_zero() && self.unanswered.borrow().iter().all(|it| it.strong_count() == 0)
    }

    /// How long a silence must last to suggest a dead connection.
    pub fn suspicious_silence(&self) -> Duration {
        (self.read_time.get() * 2).clamp(SUSPICIOUS_SILENCE, SUSPICIOUS_SILENCE * 4)
    }

    pub(super) async fn exchange(
        &self,
        mut request: Request<Vec<u8>>,
        turn: Option<&Turn<'_>>,
    ) -> Result<(Reply, HeaderMap), Fault> {
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        let (began, silence) = (Rc::new(Instant::now()), self.suspicious_silence());
        self.unanswered.borrow_mut().retain(|began| began.strong_count() > 0);
        self.unanswered.borrow_mut().push(Rc::downgrade(&began));
        let first = async {
            let response = self.send(request.clone()).await?;
            if request.method().is_safe() {
                self.read_time.set(began.elapsed().max(self.read_time.get().mul_f32(0.8)));
            }
            Ok(response)
        };
        let response = tokio::select! {
            biased;
            response = first => response,
            response = self.overtake(&request, silence) => response,
        }?;
        let (headers, answered_at) = (response.headers().clone(), Instant::now());
        let progress = || {
            turn.inspect(|turn| turn.note_activity());
            if answered_at.elapsed() > LONG_ANSWER {
                self.received_at.set(Some(Instant::now()));
            }
        };
        let reply = Reply::read(response, progress).await.map_err(|cause| {
            self.reconnect();
            self.note(Fault::unavailable(format!("the API server's answer {cause}")))
        })?;
        Ok((reply, headers))
    }

    /// Repeats a request after each `silence`, until its time is up.
    async fn overtake(&self, request: &Request<Vec<u8>>, silence: Duration) -> Result<Response<Body>, Fault> {
        let began = Instant::now();
        let quiet_since = || self.received_at.get().unwrap_or(began).clamp(began, began + LONGEST_HOLD_UP);
        while quiet_since().elapsed() < silence {
            sleep_until(quiet_since() + silence).await;
        }
        let repeat = async {
            loop {
                self.note(self.silence(silence));
                self.reconnect();
                if let Ok(response) = timeout(silence, self.send(request.clone())).await {
                    if request.method().is_safe() {
                        self.blind_until.set(Some(Instant::now()));
                    }
                    return response;
                }
            }
        };
        let rest = self.request_timeout.saturating_sub(silence).max(silence / 2);
        timeout(rest, repeat).await.map_err(|_| self.note(self.silence(silence + rest)))?
    }
}
