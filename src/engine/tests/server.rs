//! An API server that plays a fixed history of changes, over a network with chosen flaws.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http::{Request, Response};
use http_body_util::StreamBody;
use hyper::body::Frame;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::Random;
use health::object::selector::Selector;

/// Times are seconds into the run.
#[derive(Clone, Debug)]
pub struct Change {
    pub at: f64,
    pub resource: &'static str,
    pub object: Value,
    pub exists: bool,
}

#[derive(Debug, Default)]
pub struct Server {
    /// In order of time. The index of each is its version.
    pub changes: Vec<Change>,
    /// Each request takes between half of this and one and a half.
    pub round_trip: f64,
    pub watch_lag: f64,
    /// A watch that is open at any moment of this goes silent for good.
    pub watches_die: Range<f64>,
    /// Requests get a 503, and watches are cut.
    pub outage: Range<f64>,
    /// Every watch is cut after this long.
    pub watches_last: Option<f64>,
    pub loss: Loss,
    /// Reads beyond this many at a time get a 429.
    pub seats: Option<usize>,
    pub denies: Denies,
    /// These are never answered.
    pub hangs: Denies,
    pub seconds_per_item: f64,
    pub readyz_takes: f64,
    /// When the kind Widget gains a status subresource.
    pub widget_status_from: f64,
}

/// This share of all requests is answered with the code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Loss {
    pub rate: f64,
    pub code: u16,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub at: f64,
    pub verb: &'static str,
    /// Or the path, if it has none.
    pub resource: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub metadata_only: bool,
    /// When its answer began, and how many objects that held.
    pub answered: Option<(f64, usize)>,
    has_seat: bool,
    query: HashMap<String, String>,
}

impl Call {
    fn of<B>(request: &Request<B>, at: f64) -> Self {
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let pairs =
            request.uri().query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let query: HashMap<_, _> = pairs.map(|(key, value)| (key.to_owned(), decode(value))).collect();
        let path = request.uri().path();
        let segments = Vec::from_iter(path.split_once("/v1/").map_or(path, |(_, rest)| rest).split('/'));
        let (namespace, resource, name) = match segments[..] {
            ["", ..] => (None, path, None),
            ["namespaces", namespace, resource, ref name @ ..] => {
                (Some(namespace), resource, name.first().copied())
            }
            _ => (None, segments[0], segments.get(1).copied()),
        };
        let selected = query.get("fieldSelector").and_then(|fields| fields.strip_prefix("metadata.name="));
        Self {
            at,
            verb: match name {
                _ if query.contains_key("watch") => "watch",
                None if !resource.starts_with('/') => "list",
                _ => "get",
            },
            resource: resource.to_owned(),
            namespace: namespace.map(str::to_owned),
            name: name.or(selected).map(str::to_owned),
            metadata_only: request.headers()["accept"].to_str().unwrap().contains("PartialObjectMetadata"),
            answered: None,
            has_seat: false,
            query,
        }
    }

    pub fn is_about(&self, app: &str) -> bool {
        self.name.as_deref() == Some(app) || self.query.get("labelSelector") == Some(&format!("app={app}"))
    }

    fn covers(&self, change: &Change) -> bool {
        let metadata = &change.object["metadata"];
        let labels = self.query.get("labelSelector").map(|text| Selector::parse(text).unwrap());
        change.resource == self.resource
            && self.namespace.as_ref().is_none_or(|namespace| metadata["namespace"] == *namespace)
            && self.name.as_ref().is_none_or(|name| metadata["name"] == *name)
            && labels.is_none_or(|labels| labels.matches(&metadata["labels"]))
    }
}

type Pieces = BoxStream<'static, Result<Frame<Bytes>, Infallible>>;

/// A server at work, and what it has been asked.
pub struct Running {
    pub server: Server,
    pub calls: Mutex<Vec<Call>>,
    began: Instant,
}

impl Running {
    pub fn start(server: Server) -> Arc<Self> {
        Arc::new(Self { server, calls: Mutex::default(), began: Instant::now() })
    }

    pub fn client(self: &Arc<Self>) -> kube::Client {
        let running = Arc::clone(self);
        let service = tower::service_fn(move |request: Request<kube::client::Body>| {
            Arc::clone(&running).answer(Call::of(&request, running.now()))
        });
        kube::Client::new(service, "default")
    }

    fn now(&self) -> f64 {
        self.began.elapsed().as_secs_f64()
    }

    async fn answer(self: Arc<Self>, call: Call) -> Result<Response<StreamBody<Pieces>>, Infallible> {
        let (index, has_seat) = {
            let mut calls = self.calls.lock().unwrap();
            let seated = calls.iter().filter(|call| call.has_seat && call.answered.is_none());
            let has_seat = self.server.seats.is_none_or(|seats| seated.count() < seats);
            calls.push(Call { has_seat: has_seat && call.verb != "watch", ..call.clone() });
            (calls.len() - 1, has_seat)
        };
        if self.server.hangs.is_some_and(|hangs| hangs(&call)) {
            return std::future::pending().await;
        }
        let is_lost = Random(!index as u64).within(0.0..1.0) < self.server.loss.rate;
        let mut random = Random(index as u64);
        let mut one_way = || Duration::from_secs_f64(self.server.round_trip * random.within(0.25..0.75));
        sleep(one_way()).await;
        let status =
            |code: u16, details| (code, json!({"kind": "Status", "message": "no", "details": details}));
        let (code, body) = match (call.verb, call.resource.as_str()) {
            _ if self.server.outage.contains(&self.now()) => status(503, json!({})),
            _ if is_lost => status(self.server.loss.code, json!({})),
            _ if !has_seat => status(429, json!({})),
            _ if self.server.denies.is_some_and(|denies| denies(&call)) => status(403, json!({})),
            ("watch", _) => {
                let (events, delay) = (self.events(&call), one_way());
                sleep(delay).await;
                return Ok(Response::new(self.paced(events, delay.as_secs_f64() + self.server.watch_lag)));
            }
            ("list", _) => {
                let version = self.server.changes.partition_point(|change| change.at <= self.now());
                (
                    200,
                    json!({"kind": "List", "metadata": {"resourceVersion": version.to_string()}, "items": self.items(&call)}),
                )
            }
            (_, "/version") => (200, json!({"gitVersion": "v1.34.3"})),
            (_, "/livez") => (200, json!("ok")),
            (_, "/readyz") => {
                sleep(Duration::from_secs_f64(self.server.readyz_takes)).await;
                (200, json!("ok"))
            }
            (_, "/apis/example.com/v1") => (200, self.widget_kinds()),
            _ => self
                .items(&call)
                .pop()
                .map_or(status(404, json!({"name": call.name})), |object| (200, object)),
        };
        sleep(one_way()).await;
        let items = body["items"].as_array().map_or(1, Vec::len);
        self.calls.lock().unwrap()[index].answered = Some((self.now(), items));
        let text = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
        let pieces = text.as_bytes().chunks(text.len() / items.max(1) + 1).zip(0..).map(|(piece, number)| {
            (self.now() + f64::from(number) * self.server.seconds_per_item, piece.to_vec())
        });
        let response = Response::builder().status(code);
        let response = if code == 429 { response.header("retry-after", 1) } else { response };
        Ok(response.body(self.paced(pieces.collect(), 0.0)).unwrap())
    }

    fn widget_kinds(&self) -> Value {
        let names = ["widgets", "widgets/status"]
            .into_iter()
            .take(1 + usize::from(self.now() >= self.server.widget_status_from));
        let resource = |name| json!({"name": name, "singularName": "", "kind": "Widget", "namespaced": true, "verbs": []});
        json!({"groupVersion": "example.com/v1", "resources": Value::from_iter(names.map(resource))})
    }

    /// The changes that a call covers, each with the object as it would be sent.
    fn history(&self, call: &Call) -> Vec<(usize, &Change, Value)> {
        let covered = (1..).zip(&self.server.changes).filter(|(_, change)| call.covers(change));
        Vec::from_iter(covered.map(|(version, change): (usize, _)| {
            let mut object = change.object.clone();
            object["metadata"]["resourceVersion"] = version.to_string().into();
            (
                version,
                change,
                if call.metadata_only { json!({"metadata": object["metadata"]}) } else { object },
            )
        }))
    }

    fn items(&self, call: &Call) -> Vec<Value> {
        let past = self.history(call).into_iter().filter(|(_, change, _)| change.at <= self.now());
        let latest = BTreeMap::from_iter(past.map(|(_, change, object)| {
            (
                ["namespace", "name"].map(|key| object["metadata"][key].to_string()),
                change.exists.then_some(object),
            )
        }));
        latest.into_values().flatten().collect()
    }

    /// The lines of a watch with their times. The last is empty, and its end.
    fn events(&self, call: &Call) -> Vec<(f64, Vec<u8>)> {
        let (now, Server { watches_die, outage, .. }) = (self.now(), &self.server);
        let asked: f64 = call.query["timeoutSeconds"].parse().unwrap();
        let mut end = now + asked.min(self.server.watches_last.unwrap_or(asked));
        if (now..end).contains(&outage.start) && !outage.is_empty() {
            end = outage.start;
        }
        let dies = watches_die.start < end && now < watches_die.end;
        let (last, end) = if dies {
            (if now < watches_die.start { watches_die.start } else { -1.0 }, 1e6)
        } else {
            (end, end)
        };
        let since: usize = call.query["resourceVersion"].parse().unwrap();
        let due = self
            .history(call)
            .into_iter()
            .filter(|(version, change, _)| *version > since && change.at <= last);
        let lines = due.map(|(_, change, object)| {
            let line = json!({"type": if change.exists { "MODIFIED" } else { "DELETED" }, "object": object});
            (change.at.max(now), format!("{line}\n").into_bytes())
        });
        lines.chain([(end, Vec::new())]).collect()
    }

    fn paced(&self, pieces: Vec<(f64, Vec<u8>)>, delay: f64) -> StreamBody<Pieces> {
        let began = self.began;
        let frames = stream::iter(pieces).then(move |(at, piece)| async move {
            sleep_until(began + Duration::from_secs_f64(at + delay)).await;
            Ok(Frame::data(piece.into()))
        });
        StreamBody::new(frames.boxed())
    }
}

pub type Denies = Option<fn(&Call) -> bool>;
