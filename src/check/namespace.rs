//! `namespace`: it exists and is Active.

use async_trait::async_trait;
use jiff::Timestamp;

use super::Check;
use crate::cluster::{Fault, Lens, Look, Query};
use crate::health::{self, KindFacts};
use crate::kinds::NAMESPACE;
use crate::verdict::Verdict;

pub struct Namespace(pub String);

#[async_trait(?Send)]
impl Check for Namespace {
    fn target(&self) -> String {
        self.0.clone()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let lens = Lens::new("namespace", |object| {
            health::readiness(object, KindFacts::default(), Timestamp::now())
        });
        let view = cx.view(&Query::all(&NAMESPACE).named(&self.0), &lens).await?;
        Ok(view.first().cloned().unwrap_or_else(|| {
            Verdict::pending("NotFound", format!("the namespace {} does not exist", self.0))
                .hint("Check its spelling, and that whatever creates it has been applied.")
        }))
    }
}
