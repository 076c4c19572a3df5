//! One request to the API server: bounded in time and number, with its failure classified.

mod exchange;
mod retry;
mod turns;

use std::cell::{Cell, RefCell};
use std::rc::Weak;
use std::time::Duration;

use http::{Request, Response, header};
use kube::client::Body;
use tokio::time::Instant;

use self::retry::Availability;
use self::turns::Turns;
use super::{Fault, FaultClass, Reply};
use crate::client::{Access, TransportError};
use text::excerpt;

const YOUNGEST_POOL: Duration = Duration::from_secs(1);

pub struct Client {
    pub access: Access,
    /// Makes a connection pool.
    connect: Box<dyn Fn(&Access) -> kube::Client>,
    /// The connection pool, and when it was made.
    pool: RefCell<(kube::Client, Instant)>,
    request_timeout: Duration,
    turns: Turns,
    /// Dry runs hang while a webhook is silent, and must not hold up reads.
    dry_run_turns: Turns,
    availability: Availability,
    blind_until: Cell<Option<Instant>>,
    /// When a piece of a long answer last arrived.
    received_at: Cell<Option<Instant>>,
    /// How long the last reads took to be answered. It falls slowly.
    read_time: Cell<Duration>,
    /// When each request began that is still unanswered, oldest first.
    unanswered: RefCell<Vec<Weak<Instant>>>,
    retries: Cell<u64>,
    round_trip: Cell<Option<Duration>>,
    latest_round_trip: Cell<Duration>,
    saw_audit_id: Cell<bool>,
}

impl Client {
    pub fn new(access: Access, looks_once: bool) -> Self {
        Self::connected_by(Access::client, access, looks_once)
    }

    pub fn connected_by(
        connect: impl Fn(&Access) -> kube::Client + 'static,
        access: Access,
        looks_once: bool,
    ) -> Self {
        Self {
            pool: RefCell::new((connect(&access), Instant::now())),
            connect: Box::new(connect),
            access,
            request_timeout: Duration::from_secs(if looks_once { 5 } else { 35 }),
            turns: Turns::default(),
            dry_run_turns: Turns::default(),
            availability: Availability::default(),
            blind_until: Cell::new(None),
            received_at: Cell::new(None),
            read_time: Cell::default(),
            unanswered: RefCell::default(),
            retries: Cell::new(0),
            round_trip: Cell::new(None),
            latest_round_trip: Cell::default(),
            saw_audit_id: Cell::new(false),
        }
    }

    pub fn retries(&self) -> u64 {
        self.retries.get()
    }

    /// The quickest answer so far, as a measure of how far away the cluster is.
    pub fn round_trip(&self) -> Duration {
        self.round_trip.get().unwrap_or_default()
    }

    /// How long the last answer took, as a measure of how busy the cluster is now.
    pub fn latest_round_trip(&self) -> Duration {
        self.latest_round_trip.get()
    }

    /// Counts a fault that will be tried again.
    pub fn note(&self, fault: Fault) -> Fault {
        tracing::debug!("{}", fault.message);
        self.retries.set(self.retries.get() + 1);
        fault
    }

    pub fn kube(&self) -> kube::Client {
        self.pool.borrow().0.clone()
    }

    /// Leaves behind the idle connections, which may be as dead as the one that was silent.
    pub fn reconnect(&self) {
        if self.pool.borrow().1.elapsed() > YOUNGEST_POOL {
            self.pool.replace(((self.connect)(&self.access), Instant::now()));
        }
    }

    /// Whether requests have met silence or been told to wait since that moment.
    pub fn was_held_up_since(&self, moment: Instant) -> bool {
        self.pool.borrow().1 > moment || self.availability.quiet_until.get() > Some(moment)
    }

    /// When a read last got through after one that met silence.
    pub fn blind_until(&self) -> Option<Instant> {
        self.blind_until.get()
    }

    /// Whether an answer shows that it came from a proxy on the way and never saw the API server.
    pub fn is_from_a_middlebox<B>(&self, response: &Response<B>) -> bool {
        self.saw_audit_id.get() && !response.headers().contains_key("audit-id")
    }

    /// One attempt, with no time limit.
    pub async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Body>, Fault> {
        self.wait_out_retry_after().await;
        let (mut line, began) = (format!("{} {}", request.method(), request.uri()), Instant::now());
        // What follows is a backend's own path and query, which may hold a token.
        line.truncate(line.split_inclusive("/proxy/").next().map_or(0, str::len));
        // Through a proxy subresource, the date is that of a pod.
        let is_proxied = request.uri().path().contains("/proxy/");
        let response =
            self.kube().send(request.map(Body::from)).await.map_err(|error| self.fault_of(&error))?;
        tracing::debug!("{line}: {}", response.status());
        if !is_proxied {
            super::clock::observe(response.headers(), began.elapsed());
        }
        self.latest_round_trip.set(began.elapsed());
        self.round_trip.set(self.round_trip.get().into_iter().chain([began.elapsed()]).min());
        self.saw_audit_id.set(self.saw_audit_id.get() || response.headers().contains_key("audit-id"));
        Ok(response)
    }

    fn fault_of(&self, error: &kube::Error) -> Fault {
        let server = &self.access.server;
        self.note(match TransportError::of(error) {
            TransportError::Network(cause) => {
                Fault::unavailable(format!("cannot reach the API server at {server}: {cause}"))
            }
            TransportError::Untrusted(cause) => Fault::new(
                FaultClass::Untrusted,
                format!("the certificate of the API server at {server} is not trusted: {cause}"),
            ),
            TransportError::Credentials(cause) => Fault::new(
                FaultClass::NoCredentials,
                format!("no credentials for user {}: {cause}", self.access.user),
            ),
        })
    }

    pub fn silence(&self, duration: Duration) -> Fault {
        let (server, seconds) = (&self.access.server, duration.as_secs_f64());
        let silent = || format!("the API server at {server} gave no answer for {seconds:.1} s");
        let message = self.access.held_up_by().unwrap_or_else(silent);
        Fault::new(FaultClass::Silent, message)
    }

    pub fn request(&self, method: http::Method, url: &str) -> Result<Request<Vec<u8>>, Fault> {
        let request = Request::builder().method(method).uri(url).header(header::ACCEPT, "application/json");
        let unsendable =
            |error| Fault::new(FaultClass::Rejected, format!("cannot send the request: {error}"));
        request.body(Vec::new()).map_err(unsendable)
    }

    pub async fn get(&self, url: &str) -> Result<Reply, Fault> {
        self.call(self.request(http::Method::GET, url)?).await
    }

    /// The JSON of a successful answer. `action` is the verb and resource, for messages.
    pub fn decode<'a, T: serde::Deserialize<'a>>(&self, reply: &'a Reply, action: &str) -> Result<T, Fault> {
        if !reply.code.is_success() {
            return Err(self.refusal(reply, action));
        }
        serde_json::from_slice(&reply.body).map_err(|_| self.garbled(action))
    }

    /// The body is left out, since it may hold part of a Secret.
    pub fn garbled(&self, action: &str) -> Fault {
        let server = &self.access.server;
        self.note(Fault::unavailable(format!(
            "the answer of {server} to {action} is cut short or not Kubernetes JSON"
        )))
    }

    /// What an answer that is not a success means.
    pub fn refusal(&self, reply: &Reply, action: &str) -> Fault {
        let (code, user, is_status) = (reply.code, &self.access.user, reply.status().is_some());
        let text = reply.text();
        let text =
            if text.trim_start().starts_with('<') { "an HTML page".to_owned() } else { excerpt(&text, 400) };
        let answered = format!("the API server answered {code} to {action}: {text}");
        self.note(match code.as_u16() {
            401 => Fault::new(
                FaultClass::Unauthorized,
                format!("the API server does not accept the credentials of user {user} to {action} ({code})"),
            ),
            403 if text.contains(" cannot ") => Fault::new(FaultClass::Forbidden, text),
            403 => Fault::new(FaultClass::Forbidden, format!("user {user} may not {action}: {text}")),
            400 | 405 | 422 if is_status => Fault::new(FaultClass::Rejected, answered),
            _ => Fault::unavailable(answered),
        })
    }
}
