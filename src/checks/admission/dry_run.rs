//! The dry run of one object.

use http::{HeaderValue, Method, header};
use serde_json::Value;

use super::reply;
use crate::cluster::{Client, Fault, Reply, object_path};
use crate::options::objects::Declaration;
use health::object::kinds::Kind;
use health::verdict::{Status, Verdict, reason};

/// Every request that could write carries this.
const DRY_RUN: &str = "dryRun=All&fieldValidation=Strict&fieldManager=kube-converge";

pub struct DryRun<'a> {
    pub client: &'a Client,
    pub object: &'a Declaration,
    pub kind: &'a Kind,
    pub namespace: &'a str,
}

impl DryRun<'_> {
    pub async fn verdict(&self) -> Result<Verdict, Fault> {
        if self.object.name.is_none() {
            return self.attempt(Method::POST, self.body()).await;
        }
        let applied = self.attempt(Method::PATCH, self.body()).await?;
        if applied.reason != reason::INVALID {
            return Ok(applied);
        }
        match self.as_plain_write().await {
            Ok(written) if written.status != Status::Failed => Ok(written),
            Err(fault) if !fault.is_forbidden() => Err(fault),
            _ => Ok(applied),
        }
    }

    /// Server-side apply refuses some objects that `kubectl apply` takes. It keeps fields that the
    /// user's own apply would remove, such as `rollingUpdate` on a change to `Recreate`, and it
    /// refuses an environment variable or a port that is given twice.
    async fn as_plain_write(&self) -> Result<Verdict, Fault> {
        let reply = self.client.get(&self.path()).await?;
        if reply.code == http::StatusCode::NOT_FOUND {
            return self.attempt(Method::POST, self.body()).await;
        }
        let live: Value = self.client.decode(&reply, &format!("get {}", self.kind.resource()))?;
        let mut body = self.body();
        body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        self.attempt(Method::PUT, body).await
    }

    async fn attempt(&self, method: Method, body: Value) -> Result<Verdict, Fault> {
        let verb = match method {
            Method::POST => "create",
            Method::PUT => "update",
            _ => "patch",
        };
        let action = format!("{verb} {}", self.kind.resource());
        let reply = self.send(method, body).await?;
        reply::judge(&reply, self.object).ok_or_else(|| match reply.code.is_success() {
            true => self.client.garbled(&action),
            false => {
                let body = reply::without_secrets(&reply.text(), self.object).into_bytes();
                self.client.refusal(&Reply { body, ..reply }, &action)
            }
        })
    }

    fn path(&self) -> String {
        object_path(self.kind, Some(self.namespace), self.object.name.as_deref())
    }

    /// Without what a saved object carries of its former life.
    fn body(&self) -> Value {
        let mut body = self.object.value();
        if let Some(metadata) = body["metadata"].as_object_mut() {
            metadata.retain(|key, _| {
                !["resourceVersion", "uid", "managedFields", "creationTimestamp", "namespace"]
                    .contains(&key.as_str())
            });
        }
        body
    }

    async fn send(&self, method: Method, body: Value) -> Result<Reply, Fault> {
        let (force, content_type) = match method {
            Method::PATCH => ("&force=true", "application/apply-patch+yaml"),
            _ => ("", "application/json"),
        };
        let path = match method {
            Method::POST => object_path(self.kind, Some(self.namespace), None),
            _ => self.path(),
        };
        let mut request = self.client.request(method, &format!("{path}?{DRY_RUN}{force}"))?;
        request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        *request.body_mut() = body.to_string().into_bytes();
        self.client.call(request).await
    }
}
