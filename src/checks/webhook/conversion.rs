//! Finds the CRDs that may have a conversion webhook, without downloading their schemas.

use serde_json::Value;

use crate::cluster::{Fault, Look, Projection, Query};
use health::object::items;
use health::object::kinds::CRD;

pub async fn candidates(cx: &Look<'_>) -> Result<Vec<String>, Fault> {
    let projection = Projection::filtering(|crd| may_convert(crd).then_some(())).metadata_only();
    Ok(cx.view(&Query::all(&CRD), &projection).await?.iter().map(|(key, ())| key.name.clone()).collect())
}

/// `managedFields` names each field that was set, unless it has been stripped.
fn may_convert(crd: &Value) -> bool {
    let specs = || items(&crd["metadata"]["managedFields"]).iter().map(|entry| &entry["fieldsV1"]["f:spec"]);
    // The second is its name in apiextensions.k8s.io/v1beta1.
    let sets_webhook = |spec: &Value| {
        ["f:webhook", "f:webhookClientConfig"].iter().any(|field| spec["f:conversion"][field].is_object())
    };
    specs().any(sets_webhook) || !specs().any(|spec| spec["f:group"].is_object())
}
