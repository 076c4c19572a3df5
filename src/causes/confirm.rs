//! What an object's own status cannot show, and may overrule it.

use std::borrow::Cow;

use futures::future::try_join_all;

use super::dependencies::follow;
use super::live_pods::count_pods;
use super::{Assessment, Subject};
use crate::cluster::{Fault, Look, clock};
use health::verdict::Verdict;

/// The assessment that counts. Every check passes an object's through here before it relies on it.
pub async fn confirm<'a>(cx: &Look<'_>, assessment: &'a Assessment) -> Result<Cow<'a, Assessment>, Fault> {
    let Some(subject) = assessment.subject.as_ref().filter(|_| assessment.is_provisional) else {
        return Ok(Cow::Borrowed(assessment));
    };
    let verdict = Box::pin(overrule(cx, assessment.verdict.clone(), subject)).await?;
    Ok(Cow::Owned(Assessment { verdict, subject: Some(subject.clone()), is_provisional: false }))
}

/// For objects that are among others: in a manifest, a selection or a whole cluster.
pub async fn confirm_all<'a>(
    cx: &Look<'_>,
    assessments: impl IntoIterator<Item = &'a Assessment>,
) -> Result<Vec<Cow<'a, Assessment>>, Fault> {
    let mut all = confirm_named(cx, assessments).await?;
    for each in all.iter_mut().filter(|each| each.verdict.holds_only_by_name) {
        each.to_mut().verdict = each.verdict.clone().among_others();
    }
    Ok(all)
}

/// For objects that the user has asked for by name.
pub async fn confirm_named<'a>(
    cx: &Look<'_>,
    assessments: impl IntoIterator<Item = &'a Assessment>,
) -> Result<Vec<Cow<'a, Assessment>>, Fault> {
    let mut all: Vec<_> = assessments.into_iter().map(Cow::Borrowed).collect();
    let provisional = all.iter_mut().filter(|assessment| assessment.is_provisional);
    try_join_all(provisional.map(async |each| {
        *each = Cow::Owned(confirm(cx, each).await?.into_owned());
        Ok::<_, Fault>(())
    }))
    .await?;
    Ok(all)
}

async fn overrule(cx: &Look<'_>, verdict: Verdict, subject: &Subject) -> Result<Verdict, Fault> {
    let verdict = follow(cx, verdict, &[]).await?;
    let verdict = count_pods(cx, verdict, subject).await?;
    Ok(on_crash_window(cx, verdict, subject))
}

/// A digest is made once for each change of its object, so the clock is applied here.
fn on_crash_window(cx: &Look, verdict: Verdict, subject: &Subject) -> Verdict {
    let now = clock::now();
    match subject.crash_window.as_ref().filter(|_| verdict.is_ready()).and_then(|each| each.at(now)) {
        Some((pending, left)) => {
            cx.again_in(left);
            pending
        }
        None => verdict,
    }
}
