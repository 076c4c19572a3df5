//! The three ways to read objects: list in pages, get by name, and watch.

use std::time::Duration;

use http::{HeaderValue, Method, Request, StatusCode, header};
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep, timeout};

use super::query::{Scope, escape};
use super::snapshot::{Version, version_of};
use super::{Client, Fault, FaultClass, Key, Reply};
use health::object::kinds::Kind;

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const LARGEST_EVENT: usize = 32 << 20;
/// Pages are sized to about this many bytes, so that memory does not grow with the cluster.
const PAGE_BYTES: usize = 4 << 20;
/// Judging a page may take long. After this much of it, the other checks and the deadline get their turn.
const LONGEST_STRETCH: Duration = Duration::from_millis(20);

fn request(client: &Client, url: &str, accept: Option<&'static str>) -> Result<Request<Vec<u8>>, Fault> {
    let mut request = client.request(Method::GET, url)?;
    if let Some(accept) = accept {
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(accept));
    }
    Ok(request)
}

/// Hands over the JSON of each object, which `each` refuses with `None`. Returns the version of the list.
pub async fn list(
    client: &Client,
    scope: &Scope,
    mut each: impl FnMut(&str) -> Option<()>,
) -> Result<Option<Version>, Fault> {
    #[derive(Deserialize)]
    struct Page<'a> {
        kind: String,
        metadata: ListMeta,
        #[serde(borrow)]
        items: Option<Vec<&'a RawValue>>,
    }
    let (url, action) = (scope.url(), format!("list {}", scope.kind.resource()));
    // A page of small Secrets says nothing of the next.
    let (mut limit, most) = match (scope.is_heavy(), scope.metadata_only) {
        (true, _) => (50, 100),
        (false, true) => (500, 2000),
        (false, false) => (250, 1000),
    };
    let mut token = String::new();
    loop {
        let continuation =
            if token.is_empty() { String::new() } else { format!("&continue={}", escape(&token)) };
        let url = format!("{url}limit={limit}{continuation}");
        let reply = client.call(request(client, &url, scope.metadata_only.then_some(METADATA_LIST))?).await?;
        require_served(client, &reply, &scope.kind)?;
        let page: Page = client.decode(&reply, &action)?;
        let items = page.items.unwrap_or_default();
        if !page.kind.ends_with("List") {
            return Err(client.garbled(&action));
        }
        let mut yielded_at = Instant::now();
        for item in &items {
            each(item.get()).ok_or_else(|| client.garbled(&action))?;
            if yielded_at.elapsed() > LONGEST_STRETCH {
                yield_now().await;
                yielded_at = Instant::now();
            }
        }
        match page.metadata.continue_.filter(|next| !next.is_empty()) {
            Some(next) if next == token => return Err(client.garbled(&action)),
            Some(next) => token = next,
            None => return Ok(page.metadata.resource_version.and_then(|version| version.parse().ok())),
        }
        limit = (PAGE_BYTES * items.len() / reply.body.len()).clamp(10, most);
    }
}

/// The object at that path, if it exists.
pub async fn get(client: &Client, scope: &Scope, path: &str) -> Result<Option<Value>, Fault> {
    let action = &format!("get {}", scope.kind.resource());
    let reply = client.call(request(client, path, scope.metadata_only.then_some(METADATA))?).await?;
    // Only the API server's own word that the object or its namespace is missing counts as absence.
    let is_missing = |status: Value| status["details"]["name"].is_string();
    if reply.code == StatusCode::NOT_FOUND && reply.status().is_some_and(is_missing) {
        return Ok(None);
    }
    require_served(client, &reply, &scope.kind)?;
    typed(client.decode(&reply, action)?, &scope.kind).map(Some).ok_or_else(|| client.garbled(action))
}

fn require_served(client: &Client, reply: &Reply, kind: &Kind) -> Result<(), Fault> {
    if reply.code == StatusCode::NOT_FOUND && !kind.is_built_in() && !reply.is_page() {
        let message = format!("the API server does not serve {}", kind.resource());
        return Err(client.note(Fault::new(FaultClass::NotServed, message)));
    }
    Ok(())
}

/// The items of a list lack their type.
pub fn typed(mut object: Value, kind: &Kind) -> Option<Value> {
    object["metadata"]["name"].as_str()?;
    object["apiVersion"] = kind.api_version.as_ref().into();
    object["kind"] = kind.name.as_ref().into();
    Some(object)
}

/// The key and version of an object, without the cost of building the rest.
pub fn identify(json: &str) -> Option<(Key, Option<Version>)> {
    #[derive(Deserialize)]
    struct Item {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        name: String,
        #[serde(default)]
        namespace: String,
        #[serde(default)]
        resource_version: String,
    }
    let Metadata { name, namespace, resource_version } = serde_json::from_str::<Item>(json).ok()?.metadata;
    Some((Key { name, namespace }, resource_version.parse().ok()))
}

pub struct WatchEvent {
    pub version: Version,
    /// None for a bookmark.
    pub object: Option<(Key, Value)>,
    pub is_deletion: bool,
}

/// Why a watch cannot be relied on. Only a list tells whether anything is really wrong.
#[derive(Clone, Copy, PartialEq)]
pub enum WatchError {
    Denied,
    /// The API server no longer has the changes since that version.
    Expired,
    /// The API server is busy or cannot be reached.
    Refused,
    /// It ended before its time.
    Cut,
    Broken,
}

/// Hands over the changes since `version`. A watch can go silent for good with no error, so it is
/// asked to end after `duration`. One that does has brought every change until then.
pub async fn watch(
    client: &Client,
    scope: &Scope,
    version: Version,
    duration: Duration,
    mut each: impl AsyncFnMut(WatchEvent),
) -> Result<(), WatchError> {
    let turn = client.turn_to_watch().await;
    let (started, seconds) = (Instant::now(), duration.as_secs());
    let url = format!(
        "{}watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}",
        scope.url()
    );
    let longest_silence = duration.max(Duration::from_secs(5)) + client.suspicious_silence() / 2;
    let overdue = |_| {
        client.note(client.silence(longest_silence));
        client.reconnect();
        WatchError::Broken
    };
    let request = request(client, &url, scope.metadata_only.then_some(METADATA));
    let response = timeout(longest_silence, async { client.send(request?).await }).await;
    let response = response.map_err(overdue)?.map_err(|_| WatchError::Refused)?;
    let code = response.status();
    if code == StatusCode::TOO_MANY_REQUESTS || code.is_server_error() {
        let asked = client.note_failure(code, response.headers(), turn.as_ref());
        client.note(Fault::unavailable(format!("the API server refused a watch with {code}")));
        drop(turn);
        sleep(asked.unwrap_or_default()).await;
        return Err(WatchError::Refused);
    }
    drop(turn);
    if !code.is_success() {
        return Err(WatchError::of(code.as_u16().into()));
    }
    let (mut body, mut line) = (response.into_body(), Vec::new());
    while let Some(frame) = timeout(longest_silence, body.frame()).await.map_err(overdue)? {
        let data = frame.map_err(|_| WatchError::Cut)?.into_data().unwrap_or_default();
        for piece in data.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if line.ends_with(b"\n") {
                each(event(&std::mem::take(&mut line), &scope.kind)?).await;
            }
        }
        if line.len() > LARGEST_EVENT {
            return Err(WatchError::Broken);
        }
    }
    let has_lasted = started.elapsed() >= duration.mul_f32(0.99);
    if line.is_empty() && has_lasted { Ok(()) } else { Err(WatchError::Cut) }
}

impl WatchError {
    fn of(code: u64) -> Self {
        match code {
            403 | 405 => Self::Denied,
            410 => Self::Expired,
            _ => Self::Broken,
        }
    }
}

fn event(line: &[u8], kind: &Kind) -> Result<WatchEvent, WatchError> {
    #[derive(Deserialize)]
    struct Line {
        r#type: String,
        object: Value,
    }
    let Line { r#type, object } = serde_json::from_slice(line).map_err(|_| WatchError::Broken)?;
    let version = version_of(&object);
    let object = match r#type.as_str() {
        "ADDED" | "MODIFIED" | "DELETED" => Some(typed(object, kind).ok_or(WatchError::Broken)?),
        "BOOKMARK" => None,
        _ => return Err(WatchError::of(object["code"].as_u64().unwrap_or_default())),
    };
    Ok(WatchEvent {
        version: version.ok_or(WatchError::Broken)?,
        object: object.map(|object| (Key::of(&object), object)),
        is_deletion: r#type == "DELETED",
    })
}
