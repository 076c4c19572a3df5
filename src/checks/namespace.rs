//! `namespace`: it exists and is Active, or it is gone.

use async_trait::async_trait;

use super::{Check, absence};
use crate::cluster::{Fault, Look, Projection, Query};
use crate::options::checks::State;
use health::Facts;
use health::object::kinds::NAMESPACE;
use health::verdict::{Verdict, reason};

pub struct Namespace {
    pub name: String,
    pub state: State,
}

#[async_trait(?Send)]
impl Check for Namespace {
    fn target(&self) -> String {
        self.name.clone()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let projection = Projection::keyed((cx.judge().clone(), self.state), |(judge, state), object| {
            Some(match state {
                State::Ready => judge.readiness(object, Facts::default()),
                State::Absent => absence::still_present(object),
            })
        });
        let view = cx.view(&Query::all(&NAMESPACE).named(&self.name), &projection).await?;
        let missing = format!("the namespace {} does not exist", self.name);
        Ok(view.first().cloned().unwrap_or_else(|| match self.state {
            State::Ready => Verdict::pending(reason::NOT_FOUND, missing)
                .hint("Check its spelling, and that whatever creates it has been applied."),
            State::Absent => Verdict::ready(reason::ABSENT, missing),
        }))
    }
}
