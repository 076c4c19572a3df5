//! The safe HTTP probe: two requests that reach a webhook's server but name no object.
//!
//! A made-up object of a real kind would run them despite `dryRun`, and `{}` can panic them.

use http::{Request, StatusCode, header};
use serde_json::json;

use crate::probe::{BackendReply, Failure, ProbeError};
use text::excerpt;

const PATH: &str = "Make the path in the webhook's clientConfig one that the server handles.";

/// One path on a webhook's server.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Call {
    pub path: String,
    pub is_conversion: bool,
    /// `v1` or `v1beta1`.
    pub review_version: String,
}

/// Why a server's answers at one path are no proof that it serves the webhook there.
pub enum Objection {
    WrongPath(Failure),
    /// OPA has a policy there, which has no result for our review.
    UndefinedPolicy,
}

fn is_unavailable(reply: &BackendReply) -> bool {
    matches!(reply.code.as_u16(), 502..=504)
}

fn is_wrong_path(reply: &BackendReply) -> bool {
    matches!(reply.code.as_u16(), 300..=399 | 404 | 405)
        || reply.body.starts_with("no controller registered for")
}

impl Call {
    pub fn request(uri: &str, body: Vec<u8>) -> Result<Request<Vec<u8>>, ProbeError> {
        let request = Request::post(uri)
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "application/json")
            .header(header::CONTENT_LENGTH, body.len());
        request
            .body(body)
            .map_err(|error| ProbeError::NoRoute(format!("the path cannot be requested: {error}")))
    }

    /// Returns the first answer, by which the server can be recognised.
    pub async fn make(
        &self,
        post: impl AsyncFn(Vec<u8>) -> Result<BackendReply, ProbeError>,
    ) -> Result<(BackendReply, Option<Objection>), ProbeError> {
        let first = post(Vec::new()).await?;
        // A server that needs a review says 400 to an empty body, or like OPA 404.
        let wants_review = first.code == StatusCode::NOT_FOUND
            || (first.code == StatusCode::BAD_REQUEST && !is_wrong_path(&first));
        let last = if wants_review { post(self.review()).await? } else { first.clone() };
        let objection = if is_unavailable(&last) {
            return Err(self.bad_response(&last, None).into());
        } else if !is_wrong_path(&first) || !is_wrong_path(&last) {
            None
        } else if last.body.contains("document undefined") {
            Some(Objection::UndefinedPolicy)
        } else {
            Some(Objection::WrongPath(self.bad_response(&last, Some(PATH))))
        };
        Ok((first, objection))
    }

    fn bad_response(&self, reply: &BackendReply, hint: Option<&'static str>) -> Failure {
        let body = Some(excerpt(&reply.body, 120)).filter(|body| !body.is_empty() && !body.starts_with('<'));
        let body = body.map(|body| format!(": {body}")).unwrap_or_default();
        Failure::BadResponse { does: format!("answers {} at {}{body}", reply.code, self.path), hint }
    }

    fn review(&self) -> Vec<u8> {
        const UID: &str = "00000000-0000-4000-8000-000000000000";
        let kind = json!({"group": "probe.invalid", "version": "v1", "kind": "Probe"});
        let resource = json!({"group": "probe.invalid", "version": "v1", "resource": "probes"});
        let review = if self.is_conversion {
            json!({
                "apiVersion": format!("apiextensions.k8s.io/{}", self.review_version),
                "kind": "ConversionReview",
                "request": {"uid": UID, "desiredAPIVersion": "probe.invalid/v1", "objects": []},
            })
        } else {
            json!({
                "apiVersion": format!("admission.k8s.io/{}", self.review_version),
                "kind": "AdmissionReview",
                "request": {
                    "uid": UID, "operation": "CONNECT", "dryRun": true, "object": null, "oldObject": null,
                    "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
                    "userInfo": {"username": "kube-converge"},
                },
            })
        };
        review.to_string().into_bytes()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn passes(to_empty: (u16, &str), to_review: u16) -> bool {
        let call = Call { path: "/".into(), is_conversion: false, review_version: "v1".into() };
        let post = async |body: Vec<u8>| {
            let (code, body) = if body.is_empty() { to_empty } else { (to_review, "") };
            Ok(BackendReply { code: code.try_into().unwrap(), body: body.to_owned() })
        };
        matches!(call.make(post).now_or_never().unwrap(), Ok((_, None)))
    }

    #[test]
    fn the_review_follows_only_a_400_or_404() {
        assert!([200, 401, 417, 500].iter().all(|code| passes((*code, ""), 503)));
        assert!([301, 405, 502, 503, 504].iter().all(|code| !passes((*code, ""), 200)));
        assert!(passes((400, ""), 404) && passes((400, ""), 500));
        assert!(passes((404, ""), 200) && !passes((404, ""), 404));
        assert!(!passes((400, ""), 503) && !passes((404, ""), 503));
        assert!(!passes((400, "no controller registered for: /x"), 200));
    }
}
