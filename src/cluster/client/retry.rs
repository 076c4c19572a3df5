//! A busy API server fails a few requests all the time. Each is repeated by itself, so that no check
//! sees it. One that fails them all is down: that is reported, and tried again at a slower pace.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, header};
use tokio::time::{Instant, sleep, sleep_until};

use super::Client;
use super::turns::{Turn, Turns};
use crate::cluster::{Fault, FaultClass, Reply};

const MOST_ATTEMPTS: u32 = 8;
/// This many attempts have failed, and no other request was served meanwhile: the server is down.
const MOST_ATTEMPTS_UNSERVED: u32 = 4;
const FIRST_DELAY: Duration = Duration::from_millis(10);
const LONGEST_DELAY: Duration = Duration::from_millis(100);
/// Of all the delays of one request together.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A failure that took longer is reported, since a few more of them could outlast the run.
const SLOW_FAILURE: Duration = Duration::from_secs(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// `Retry-After` holds all requests, and not only the one, after this many failures in a row or this long unserved.
const FAILURES_TO_HOLD_ALL: u32 = 3;
const UNSERVED_TO_HOLD_ALL: Duration = Duration::from_secs(1);

/// How the API server has been treating requests.
#[derive(Default)]
pub struct Availability {
    served_at: Cell<Option<Instant>>,
    failures_in_a_row: Cell<u32>,
    is_down: Cell<bool>,
    /// Set by `Retry-After`.
    pub quiet_until: Cell<Option<Instant>>,
    /// The most that retries have delayed a request which was then served.
    longest_delay: Cell<Duration>,
    /// The last failure of each request that is being repeated.
    retrying: RefCell<Vec<Weak<Fault>>>,
}

type Tagged = (Reply, Option<HeaderValue>);

impl Client {
    /// The whole answer, whatever its status code. The request must be safe to repeat.
    pub async fn call(&self, request: Request<Vec<u8>>) -> Result<Reply, Fault> {
        Ok(self.call_with_tag(request).await?.0)
    }

    /// With its ETag.
    pub async fn call_with_tag(&self, request: Request<Vec<u8>>) -> Result<Tagged, Fault> {
        let turns = if request.method().is_safe() { &self.turns } else { &self.dry_run_turns };
        self.with_retries(request, Some(turns)).await
    }

    pub async fn call_out_of_turn(&self, request: Request<Vec<u8>>) -> Result<Reply, Fault> {
        Ok(self.with_retries(request, None).await?.0)
    }

    async fn with_retries(&self, request: Request<Vec<u8>>, turns: Option<&Turns>) -> Result<Tagged, Fault> {
        let availability = &self.availability;
        let (mut attempts, mut unserved, mut waited) = (0, 0, Duration::ZERO);
        let mut last_failure: Option<(Instant, Rc<Fault>)> = None;
        loop {
            let turn = match turns {
                Some(turns) => Some(turns.take().await),
                None => None,
            };
            self.wait_out_retry_after().await;
            let began = Instant::now();
            // Unboxed, its state would be part of every future that may make a request, and there are thousands.
            let outcome = Box::pin(self.exchange(request.clone(), turn.as_ref())).await;
            let asked = match &outcome {
                Ok((reply, headers)) if is_transient(&request, reply.code) => {
                    self.note_failure(reply.code, headers, turn.as_ref())
                }
                Err(fault) if fault.class == FaultClass::Unavailable => None,
                Ok(_) => {
                    self.note_served(turn.as_ref());
                    let delayed_by = waited + self.latest_round_trip() * attempts;
                    availability.longest_delay.update(|longest| longest.max(delayed_by));
                    return outcome.map(tagged);
                }
                Err(_) => return outcome.map(tagged),
            };
            drop(turn);

            let others_are_served = last_failure.take().is_some_and(|(at, _)| self.has_served_since(at));
            unserved = if others_are_served { 1 } else { unserved + 1 };
            let delay = asked.unwrap_or_default().max(LONGEST_DELAY.min(FIRST_DELAY * (1 << attempts)));
            attempts += 1;
            waited += delay;
            availability.is_down.set(availability.is_down.get() || unserved == MOST_ATTEMPTS_UNSERVED);
            let is_too_slow = waited > LONGEST_WAIT || began.elapsed() > SLOW_FAILURE;
            if availability.is_down.get() || attempts == MOST_ATTEMPTS || is_too_slow {
                asked.inspect(|delay| self.hold_all(*delay));
                return outcome.map(tagged);
            }
            let fault = Rc::new(match outcome {
                Ok((reply, _)) => self.refusal(&reply, &format!("a request for {}", request.uri().path())),
                Err(fault) => fault,
            });
            availability.retrying.borrow_mut().retain(|fault| fault.strong_count() > 0);
            availability.retrying.borrow_mut().push(Rc::downgrade(&fault));
            last_failure = Some((Instant::now(), fault));
            sleep(delay).await;
        }
    }

    /// Why a request is being repeated, if any is.
    pub fn retrying(&self) -> Option<Rc<Fault>> {
        self.availability.retrying.borrow().iter().rev().find_map(Weak::upgrade)
    }

    /// What to allow for a request that fails and is repeated.
    pub fn time_to_retry(&self) -> Duration {
        self.availability.longest_delay.get().min(SLOW_FAILURE).max(self.round_trip()) * 2
    }

    pub fn has_served_since(&self, moment: Instant) -> bool {
        self.availability.served_at.get() >= Some(moment)
    }

    /// A watch takes a turn only to open, and only while the API server is short of seats.
    pub async fn turn_to_watch(&self) -> Option<Turn<'_>> {
        if self.turns.is_lowered() { Some(self.turns.take().await) } else { None }
    }

    fn note_served(&self, turn: Option<&Turn>) {
        self.availability.served_at.set(Some(Instant::now()));
        self.availability.failures_in_a_row.set(0);
        self.availability.is_down.set(false);
        turn.inspect(|turn| turn.note_success());
    }

    /// Returns how long the answer asks to wait.
    pub fn note_failure(
        &self,
        code: StatusCode,
        headers: &HeaderMap,
        turn: Option<&Turn>,
    ) -> Option<Duration> {
        let Availability { served_at, failures_in_a_row, .. } = &self.availability;
        failures_in_a_row.update(|failures| failures + 1);
        if let Some(turn) = turn.filter(|_| code == StatusCode::TOO_MANY_REQUESTS) {
            turn.note_too_many();
        }
        let asked = retry_after(headers)?;
        let is_unserved = served_at.get().is_none_or(|at| at.elapsed() > UNSERVED_TO_HOLD_ALL);
        if is_unserved || failures_in_a_row.get() >= FAILURES_TO_HOLD_ALL {
            self.hold_all(asked);
        }
        Some(asked)
    }

    pub fn honour_retry_after<B>(&self, response: &Response<B>) {
        if let Some(delay) = retry_after(response.headers()).filter(|_| !response.status().is_success()) {
            self.hold_all(delay);
        }
    }

    fn hold_all(&self, delay: Duration) {
        self.availability.quiet_until.update(|until| until.max(Some(Instant::now() + delay)));
    }

    pub async fn wait_out_retry_after(&self) {
        while let Some(until) = self.availability.quiet_until.get().filter(|until| *until > Instant::now()) {
            sleep_until(until).await;
        }
    }
}

fn tagged((reply, mut headers): (Reply, HeaderMap)) -> Tagged {
    (reply, headers.remove(header::ETAG))
}

/// A 500 is the very answer of /readyz, and of a dry run whose webhook fails. Through a proxy, any code is the pod's.
fn is_transient<B>(request: &Request<B>, code: StatusCode) -> bool {
    let path = request.uri().path();
    match code.as_u16() {
        _ if path.contains("/proxy/") => false,
        429 | 502..=504 => true,
        500 => request.method().is_safe() && path.starts_with("/api"),
        _ => false,
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let asked = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(asked).ok()?;
        date.duration_since(jiff::Timestamp::now()).try_into().ok()
    };
    let delay = asked.parse().map(Duration::from_secs).ok().or_else(until_date)?;
    Some(delay.min(LONGEST_RETRY_AFTER))
}
