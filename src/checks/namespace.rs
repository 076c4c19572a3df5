//! `namespace`: it exists and is Active.

use async_trait::async_trait;

use super::Check;
use crate::cluster::{Fault, Look, Projection, Query};
use health::Facts;
use health::object::kinds::NAMESPACE;
use health::verdict::{Verdict, reason};

pub struct Namespace(pub String);

#[async_trait(?Send)]
impl Check for Namespace {
    fn target(&self) -> String {
        self.0.clone()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let projection = Projection::keyed(cx.judge().clone(), |judge, object| {
            Some(judge.readiness(object, Facts::default()))
        });
        let view = cx.view(&Query::all(&NAMESPACE).named(&self.0), &projection).await?;
        Ok(view.first().cloned().unwrap_or_else(|| {
            Verdict::pending(reason::NOT_FOUND, format!("the namespace {} does not exist", self.0))
                .hint("Check its spelling, and that whatever creates it has been applied.")
        }))
    }
}
