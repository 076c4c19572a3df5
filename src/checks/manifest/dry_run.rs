//! Asks the API server which differences it would bring about again: those do not show that another manifest was applied.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use http::{HeaderValue, Method, header};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::applied::{self, Discrepancy, Indication};
use super::declared::Found;
use super::policies::{self, Mutates};
use super::schema;
use crate::cluster::{Look, object_path};
use health::object::kinds::Kind;

/// A field that the server does not know is dropped, as it was when the manifest was applied.
const DRY_RUN: &str = "dryRun=All&fieldValidation=Ignore&fieldManager=kube-converge";
const MOST_UNDER_WAY: usize = 8;
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);

pub struct DryRuns {
    /// By the object's path, with the differences that were tried. Each runs webhooks, so none is repeated.
    answers: RefCell<HashMap<String, Tried>>,
    /// When to try again an object that got no answer, or a collection that the user may not patch.
    paused: RefCell<HashMap<String, Instant>>,
    turns: Semaphore,
}

type Tried = (Vec<u64>, Option<Restored>);

/// The fingerprints of the differences that came back.
type Restored = Rc<HashSet<u64>>;

impl Default for DryRuns {
    fn default() -> Self {
        Self {
            answers: RefCell::default(),
            paused: RefCell::default(),
            turns: Semaphore::new(MOST_UNDER_WAY),
        }
    }
}

fn is_open(discrepancy: &Discrepancy) -> bool {
    matches!(
        discrepancy.indication,
        Indication::Differs | Indication::MovedImage | Indication::PerhapsDefault
    )
}

impl DryRuns {
    pub async fn settle(
        &self,
        cx: &Look<'_>,
        found: &Found<'_>,
        mut discrepancies: Vec<Discrepancy>,
    ) -> Vec<Discrepancy> {
        let is_decided =
            discrepancies.iter().any(|discrepancy| discrepancy.indication == Indication::NotApplied);
        let Some(kind) = found.kind().filter(|_| !is_decided && discrepancies.iter().any(is_open)) else {
            return discrepancies;
        };
        let restored = self
            .restored(cx, kind, found, &Vec::from_iter(discrepancies.iter().filter(|each| is_open(each))))
            .await;
        if let Some(restored) = &restored {
            discrepancies.retain(|discrepancy| !restored.contains(&discrepancy.fingerprint));
        }
        let knows_defaults =
            restored.is_some() || schema::remove_defaults(cx, kind, &mut discrepancies).await;
        let turns_on_policies = |discrepancy: &Discrepancy| match discrepancy.indication {
            Indication::PerhapsDefault => knows_defaults,
            indication => indication == Indication::MovedImage,
        };
        let is_edit = discrepancies.iter().any(turns_on_policies)
            && match restored {
                Some(_) => policies::webhooks(cx, kind).await != Some(Mutates::OnlyNewObjects),
                None => policies::are_none(cx, kind).await,
            };
        for discrepancy in discrepancies.iter_mut().filter(|discrepancy| is_open(discrepancy)) {
            let is_proven = if turns_on_policies(discrepancy) { is_edit } else { restored.is_some() };
            if is_proven {
                discrepancy.indication = Indication::NotApplied;
            }
        }
        discrepancies
    }

    /// None if the dry run was refused, or could not be made.
    async fn restored(
        &self,
        cx: &Look<'_>,
        kind: &Kind,
        found: &Found<'_>,
        open: &[&Discrepancy],
    ) -> Option<Restored> {
        let (namespace, name) = (Some(&*found.declared.namespace), &*found.declared.name);
        let (path, collection) =
            (object_path(kind, namespace, Some(name)), object_path(kind, namespace, None));
        let tried = Vec::from_iter(open.iter().map(|discrepancy| discrepancy.fingerprint));
        if let Some((_, answer)) = self.answers.borrow().get(&path).filter(|(earlier, _)| *earlier == tried) {
            return answer.clone();
        }
        let _turn = self.turns.acquire().await;
        let resumes_at =
            [&path, &collection].iter().filter_map(|key| self.paused.borrow().get(*key).copied()).max();
        if let Some(at) = resumes_at.filter(|at| *at > Instant::now()) {
            cx.again_in(at - Instant::now());
            return None;
        }

        let mut patch = Vec::from_iter(open.iter().map(|discrepancy| &*discrepancy.patch));
        patch.dedup_by(|a, b| std::ptr::eq(*a, *b));
        let mut request = cx.client().request(Method::PATCH, &format!("{path}?{DRY_RUN}")).ok()?;
        request
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json-patch+json"));
        *request.body_mut() = serde_json::to_vec(&patch).ok()?;
        let reply = cx.client().call(request).await.ok();
        let result = reply.as_ref().and_then(|reply| serde_json::from_slice::<Value>(&reply.body).ok());
        let answer = match (reply.map(|reply| reply.code.as_u16()), result) {
            (Some(200), Some(result)) if result["metadata"]["name"] == name => {
                Some(Rc::new(applied::fingerprints(found.declared.object.value(), &result)))
            }
            (Some(400 | 405 | 413 | 415 | 422), _) => None,
            // A restarting API server denies everyone for a moment, and a webhook may come up.
            (code, result) => {
                let lacks_right = code == Some(403)
                    && result.is_some_and(|it| it["message"].to_string().contains("cannot patch"));
                let pause = SHORTEST_PAUSE.max(cx.run_age());
                self.paused
                    .borrow_mut()
                    .insert(if lacks_right { collection } else { path }, Instant::now() + pause);
                cx.again_in(pause);
                return None;
            }
        };
        self.answers.borrow_mut().insert(path, (tried, answer.clone()));
        answer
    }
}
