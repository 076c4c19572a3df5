//! What an object's own status cannot show, and may overrule it.

use std::borrow::Cow;

use futures::future::try_join_all;

use super::explain::explain;
use super::live_pods::count_pods;
use super::source::Source;
use super::unreported::expect_readiness;
use super::{Assessment, Subject, links};
use crate::cluster::{Fault, Look};
use health::dependency::Dependency;
use health::verdict::{Verdict, reason};

/// The assessments that count, of objects that are among others: in a manifest, a selection or a whole cluster.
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

/// The assessments that count, of objects that the user has asked for by name.
pub async fn confirm_named<'a>(
    cx: &Look<'_>,
    assessments: impl IntoIterator<Item = &'a Assessment>,
) -> Result<Vec<Cow<'a, Assessment>>, Fault> {
    let mut all: Vec<_> = assessments.into_iter().map(Cow::Borrowed).collect();
    let provisional = all.iter_mut().filter(|assessment| assessment.is_provisional);
    try_join_all(provisional.map(async |each| {
        let verdict = confirm(Source::Cluster(cx), each).await?;
        *each = Cow::Owned(Assessment { verdict, subject: each.subject.clone(), is_provisional: false });
        Ok::<_, Fault>(())
    }))
    .await?;
    Ok(all)
}

/// Lets dependencies overrule a verdict that did not come from an [`Assessment`].
pub async fn follow(cx: &Look<'_>, verdict: Verdict, dependencies: &[Dependency]) -> Result<Verdict, Fault> {
    Box::pin(links::follow(Source::Cluster(cx), verdict, dependencies)).await
}

pub(super) async fn confirm(source: Source<'_>, assessment: &Assessment) -> Result<Verdict, Fault> {
    let verdict = assessment.verdict.clone();
    match assessment.subject.as_ref().filter(|_| assessment.is_provisional) {
        Some(subject) => Box::pin(overrule(source, verdict, subject)).await,
        None => Ok(verdict),
    }
}

/// The verdict on an object that another depends on, with its cause.
pub(super) async fn conclude(source: Source<'_>, assessment: &Assessment) -> Result<Verdict, Fault> {
    let verdict = confirm(source, assessment).await?.among_others();
    match assessment.subject.as_ref().filter(|_| !verdict.is_ready()) {
        Some(subject) => {
            source.until_explained(&verdict, Box::pin(explain(source, verdict.clone(), subject))).await
        }
        None => Ok(verdict),
    }
}

async fn overrule(source: Source<'_>, mut verdict: Verdict, subject: &Subject) -> Result<Verdict, Fault> {
    // What a status from an older spec depends on is beside the point.
    let is_outdated = verdict.reason == reason::STALE_STATUS && !verdict.lacks_indicator;
    if let Some(unreported) = &subject.unreported {
        verdict = expect_readiness(source, verdict, subject, unreported).await?;
    }
    if !is_outdated && verdict.reason != reason::TERMINATING {
        let was_ready = verdict.is_ready();
        verdict = links::follow(source, verdict, &subject.dependencies).await?;
        if was_ready && !verdict.is_ready() && !verdict.holds_only_by_name {
            verdict.hint += &format!(
                " To judge the {} by itself alone, give its kind a rule in `health_rules`.",
                subject.kind
            );
        }
    }
    // Saved objects may hold only some of a workload's pods, and from another moment.
    if let Source::Cluster(_) = source {
        verdict = count_pods(source, verdict, subject).await?;
    }
    Ok(match &subject.young {
        Some(young) => young.apply(source, verdict),
        None => verdict,
    })
}
