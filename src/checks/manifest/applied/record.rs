//! The copy of a manifest that its applier leaves on the object.

use std::io::Read;

use base64::prelude::*;
use flate2::read::GzDecoder;
use serde_json::Value;

use health::object::Object;

pub const KUBECTL: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const K3S: &str = "objectset.rio.cattle.io/applied";

/// More than the API server takes for one object.
const LARGEST: u64 = 4 << 20;

pub struct AppliedCopy {
    pub annotation: &'static str,
    pub manifest: Value,
}

impl AppliedCopy {
    pub fn all(live: &Value) -> impl Iterator<Item = Self> {
        [K3S, KUBECTL].into_iter().filter_map(|annotation| {
            let text = Object(live).annotation(annotation)?;
            let manifest = if text.starts_with('{') {
                serde_json::from_str(text).ok()?
            } else {
                let (packed, mut json) = (BASE64_STANDARD_NO_PAD.decode(text).ok()?, String::new());
                GzDecoder::new(&packed[..]).take(LARGEST).read_to_string(&mut json).ok()?;
                serde_json::from_str(&json).ok()?
            };
            Some(Self { annotation, manifest: as_stored(manifest) })
        })
    }

    /// Whether the recorded text may be the declared one: k3s keeps only the first 64 bytes.
    pub fn may_be_cut(&self, declared: &Value, recorded: &Value) -> bool {
        let start = |value: &Value| Some(value.as_str()?.as_bytes().get(..60)?.to_owned());
        self.annotation == K3S && start(declared).is_some_and(|declared| Some(declared) == start(recorded))
    }
}

/// A Secret's `stringData` becomes `data`, and its base64 loses any line breaks.
pub fn as_stored(mut manifest: Value) -> Value {
    let is_secret = Object(&manifest).kind().eq_ignore_ascii_case("Secret") && manifest["apiVersion"] == "v1";
    let Some(secret) = manifest.as_object_mut().filter(|_| is_secret) else {
        return manifest;
    };
    let [plain, encoded] = ["stringData", "data"].map(|key| secret.remove(key).unwrap_or_default());
    let entries = |map: &Value, stored: fn(&str) -> String| {
        let entries = map.as_object().into_iter().flatten();
        Vec::from_iter(entries.map(|(key, value)| (key.clone(), value.as_str().map(stored).into())))
    };
    let data: serde_json::Map<_, _> = entries(&encoded, |text| text.replace(['\r', '\n'], ""))
        .into_iter()
        .chain(entries(&plain, |text| BASE64_STANDARD.encode(text)))
        .collect();
    if !data.is_empty() {
        secret.insert("data".to_owned(), data.into());
    }
    manifest
}
