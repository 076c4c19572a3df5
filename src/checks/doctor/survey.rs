//! All objects of a kind: which are unhealthy, and why.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use futures::future::try_join_all;
use jiff::Timestamp;

use super::examined::Examined;
use super::findings::{Findings, Problem};
use crate::causes::{Assessment, confirm_all, with_cause};
use crate::checks::certificate::Certificate;
use crate::checks::helm::Charts;
use crate::checks::{Check, parts};
use crate::cluster::{Fault, Key, Look, Projection, Query, Served, View, clock};
use crate::options::checks::certificate::DEFAULT_GRACE;
use health::Facts;
use health::object::kinds::{CERTIFICATE, Kind};
use health::verdict::{Caveat, Status, Verdict, reason};
use text::count;

/// A baseline compares causes, so they are followed for far more objects than a report shows.
const MOST_EXPLAINED: usize = 1000;

pub struct Survey {
    kind: Kind,
    view: View<Examined>,
}

struct Entry<'a> {
    kind: &'a Kind,
    key: &'a Key,
    examined: &'a Examined,
}

impl Entry<'_> {
    fn target(&self) -> String {
        format!("{} {}", self.kind.name, self.key)
    }
}

impl Survey {
    pub async fn of(cx: &Look<'_>, served: &Served, namespace: Option<&str>) -> Result<Self, Fault> {
        let key = (cx.judge().clone(), served.custom_with_status);
        let projection = Projection::keyed(key, |&(ref judge, custom_with_status), object| {
            Examined::of(object, judge, Facts { custom_with_status, now: clock::now() })
        });
        let query = Query { namespace: namespace.map(str::to_owned), ..Query::all(&served.kind) };
        Ok(Self { kind: served.kind.clone(), view: cx.view(&query, &projection).await? })
    }

    pub fn is_empty(&self) -> bool {
        self.view.first().is_none()
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.view.iter().map(|(key, examined)| Entry { kind: &self.kind, key, examined })
    }
}

/// When each owner made its latest object of a kind that takes the place of the earlier ones.
struct LatestAttempts<'a>(HashMap<(&'a Kind, &'a str), Option<Timestamp>>);

impl<'a> LatestAttempts<'a> {
    fn among(entries: impl Iterator<Item = Entry<'a>>) -> Self {
        let mut latest = HashMap::new();
        for Entry { kind, examined, .. } in entries {
            if let Some(attempt) = examined.attempt.as_ref().filter(|attempt| attempt.supersedes) {
                let created = latest.entry((kind, attempt.owner.as_str())).or_insert(attempt.created);
                *created = attempt.created.max(*created);
            }
        }
        Self(latest)
    }

    fn supersede(&self, Entry { kind, examined, .. }: &Entry) -> bool {
        examined.attempt.as_ref().is_some_and(|attempt| {
            self.0.get(&(*kind, attempt.owner.as_str())).is_some_and(|latest| *latest > attempt.created)
        })
    }
}

pub async fn findings(
    cx: &Look<'_>,
    charts: &Charts,
    surveys: &[Survey],
    noun: &str,
) -> Result<Findings, Fault> {
    let entries = || surveys.iter().flat_map(Survey::entries);
    let in_doubt = entries().filter(|entry| !is_terminating_normally(cx, entry.examined));
    let (in_doubt, assessments): (Vec<_>, Vec<_>) = in_doubt
        .filter_map(|entry| entry.examined.assessment.as_deref().map(|assessment| (entry, assessment)))
        .unzip();
    let mut confirmed = confirm_all(cx, assessments).await?;
    charts.follow(cx, &mut confirmed).await?;

    let mut unexplained = 0..MOST_EXPLAINED;
    let verdicts = try_join_all(in_doubt.iter().zip(&confirmed).map(|(entry, assessment)| {
        let is_explained = !assessment.verdict.is_ready() && unexplained.next().is_some();
        async move {
            match is_explained {
                true => Box::pin(explained(cx, entry, assessment)).await.map(parts::passed_if_idle),
                false => Ok(parts::passed_if_idle(assessment.verdict.clone())),
            }
        }
    }));
    let judged = Vec::from_iter(in_doubt.iter().zip(verdicts.await?));
    let unhealthy = judged.iter().filter(|(_, verdict)| !verdict.is_ready());
    let unhealthy: HashSet<_> = unhealthy.map(|(entry, _)| entry.target()).collect();
    let latest = LatestAttempts::among(entries());

    let (mut problems, mut caveats, mut consequences) = (Vec::new(), Vec::new(), 0);
    for (entry, mut verdict) in judged {
        let target = entry.target();
        caveats.extend(verdict.caveats.drain(..).map(|caveat| caveat.about(&target)));
        match &entry.examined.attempt {
            _ if verdict.is_ready() => {}
            _ if verdict.is_consequence && *entry.kind != CERTIFICATE => consequences += 1,
            // A schedule keeps its failed runs, and always has some under way.
            Some(run) if run.is_scheduled && (latest.supersede(entry) || is_progress(&verdict)) => {}
            Some(attempt) if unhealthy.contains(&attempt.owner) => {}
            Some(attempt) if latest.supersede(entry) => caveats.push(Caveat::Warning(format!(
                "{target}, which {} has followed with a ready one: {}: {}",
                attempt.owner, verdict.reason, verdict.message
            ))),
            _ => problems.push(Problem {
                workload: entry.examined.workload.clone().unwrap_or_else(|| target.clone()),
                count: entry.examined.unready_pods.max(1),
                part: parts::named(target, verdict),
            }),
        }
    }
    let total = entries().count();
    let summary = match (total, consequences) {
        (0, _) => "there are none".to_owned(),
        (_, 0) => format!("{} converged", count(total, noun)),
        _ => format!("of {}, {consequences} only wait for what is reported elsewhere", count(total, noun)),
    };
    let otherwise = Verdict::ready(reason::CONVERGED, summary).detail("objects", total);
    Ok(Findings { problems, otherwise: otherwise.with_caveats(once_each(caveats)) })
}

fn is_progress(verdict: &Verdict) -> bool {
    verdict.status == Status::Pending && !verdict.reason.is_fault()
}

fn is_terminating_normally(cx: &Look, examined: &Examined) -> bool {
    let left = examined.terminates_by.and_then(|at| Duration::try_from(at.duration_since(clock::now())).ok());
    left.inspect(|left| cx.again_in(*left)).is_some()
}

async fn explained(cx: &Look<'_>, entry: &Entry<'_>, assessment: &Assessment) -> Result<Verdict, Fault> {
    if *entry.kind == CERTIFICATE {
        return Certificate::named(&entry.key.namespace, &entry.key.name, DEFAULT_GRACE).look(cx).await;
    }
    let Assessment { verdict, subject, .. } = assessment.clone();
    Ok(match subject {
        Some(subject) => with_cause(cx, verdict, &parts::sharing_pods(*subject)).await,
        None => verdict,
    })
}

/// One missing right leaves the same link of many objects unverified.
fn once_each(caveats: Vec<Caveat>) -> Vec<Caveat> {
    let (mut kept, mut unverified) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for caveat in caveats {
        match caveat {
            Caveat::Unverified { what, warning } => unverified.entry(what).or_default().push(warning),
            warning => kept.push(warning),
        }
    }
    let summed_up = unverified.into_iter().map(|(what, warnings)| match warnings.len() - 1 {
        0 => Caveat::unverified(what, &warnings[0]),
        more => Caveat::unverified(what, format!("{} (and {more} more like it)", warnings[0])),
    });
    summed_up.chain(kept).collect()
}
