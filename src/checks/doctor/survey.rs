//! All objects of a kind: which are unwell, and why.

use futures::future::try_join_all;
use serde_json::Value;

use crate::causes::{Assessment, confirm_all, with_cause};
use crate::checks::certificate::Certificate;
use crate::checks::{Check, parts};
use crate::cluster::{Fault, Key, Look, Projection, Query, Served, View, clock};
use crate::options::checks::certificate::DEFAULT_GRACE;
use health::object::kinds::{CERTIFICATE, Kind, SERVICE, group_of, is_custom_group};
use health::object::{Object, string};
use health::rules::{self, Leads};
use health::verdict::{Part, Status, Verdict, reason};
use health::{Facts, Judge};
use text::count;

/// Following each one's cause costs requests.
const MOST_EXPLAINED: usize = 25;

pub struct Survey {
    kind: Kind,
    view: View<Seen>,
}

#[derive(Clone, PartialEq)]
enum Seen {
    Well,
    InDoubt(Box<Assessment>),
    /// Its owner answers for it, and may have gone on without it.
    Aside(Box<Verdict>),
}

impl Survey {
    pub async fn of(cx: &Look<'_>, served: &Served, namespace: Option<&str>) -> Result<Self, Fault> {
        let key = (cx.judge().clone(), served.custom_with_status);
        let projection = Projection::keyed(key, |&(ref judge, custom_with_status), object| {
            examine(object, judge, Facts { custom_with_status, now: clock::now() })
        });
        let query = Query { namespace: namespace.map(str::to_owned), ..Query::all(&served.kind) };
        Ok(Self { kind: served.kind.clone(), view: cx.view(&query, &projection).await? })
    }

    pub fn is_empty(&self) -> bool {
        self.view.first().is_none()
    }
}

/// None for an object that its owner's verdict covers.
fn examine(value: &Value, judge: &Judge, facts: Facts) -> Option<Seen> {
    let object = Object(value);
    let owner =
        object.controller().map(|owner| (group_of(string(&owner["apiVersion"])), string(&owner["kind"])));
    let leads_here = |(group, kind)| match rules::of(group, kind).leads {
        Leads::Pods => object.is("", "Pod"),
        Leads::ReplicaSets => object.is("apps", "ReplicaSet"),
        _ => false,
    };
    if owner.is_some_and(leads_here) {
        return None;
    }
    let assessment = Assessment::of(value, judge, facts);
    let is_operated = is_custom_group(object.group()) && !object.is(CERTIFICATE.group(), &CERTIFICATE.name);
    match owner {
        // A schedule always has runs under way and keeps failed ones, whatever came after them.
        Some(("batch", "CronJob")) => {
            (assessment.verdict.status == Status::Failed).then(|| Seen::Aside(Box::new(assessment.verdict)))
        }
        _ if assessment.verdict.is_ready() && !assessment.is_provisional => Some(Seen::Well),
        // Operators keep their failed attempts too, such as CertificateRequests.
        Some((group, _)) if is_operated && is_custom_group(group) && !assessment.verdict.is_ready() => {
            Some(Seen::Aside(Box::new(assessment.verdict)))
        }
        _ => Some(Seen::InDoubt(Box::new(assessment))),
    }
}

pub async fn conclude(cx: &Look<'_>, surveys: &[Survey], noun: &str) -> Result<Verdict, Fault> {
    let objects =
        || surveys.iter().flat_map(|each| each.view.iter().map(|(key, seen)| (&each.kind, key, seen)));
    let (mut in_doubt, mut assessments, mut aside) = (Vec::new(), Vec::new(), Vec::new());
    for (kind, key, seen) in objects() {
        match seen {
            Seen::Well => {}
            Seen::Aside(verdict) => aside.push(only_warning(target(kind, key), verdict)),
            Seen::InDoubt(assessment) => {
                in_doubt.push((kind, key));
                assessments.push(&**assessment);
            }
        }
    }
    let confirmed = confirm_all(cx, assessments).await?;
    let mut unwell: Vec<_> =
        in_doubt.into_iter().zip(&confirmed).filter(|(_, each)| !each.verdict.is_ready()).collect();
    unwell.sort_by_key(|(_, each)| each.verdict.lacks_indicator);
    let parts =
        try_join_all(unwell.into_iter().enumerate().map(async |(index, ((kind, key), assessment))| {
            let verdict = if index < MOST_EXPLAINED {
                explained(cx, kind, key, assessment).await?
            } else {
                assessment.verdict.clone()
            };
            // A LoadBalancer is there to get an address. Other kinds may never give a sign.
            Ok::<_, Fault>(match verdict.lacks_indicator && *kind != SERVICE {
                true => only_warning(target(kind, key), &verdict),
                false => Part { target: target(kind, key), verdict },
            })
        }));
    let total = objects().count();
    let summary =
        if total == 0 { "there are none".to_owned() } else { format!("{} converged", count(total, noun)) };
    let all_well = Verdict::ready(reason::CONVERGED, summary).detail("objects", total);
    Ok(parts::combine([parts.await?, aside].concat(), all_well))
}

async fn explained(cx: &Look<'_>, kind: &Kind, key: &Key, assessment: &Assessment) -> Result<Verdict, Fault> {
    if *kind == CERTIFICATE {
        return Certificate::named(&key.namespace, &key.name, DEFAULT_GRACE).look(cx).await;
    }
    let verdict = assessment.verdict.clone();
    Ok(match &assessment.subject {
        Some(subject) => with_cause(cx, verdict, subject).await,
        None => verdict,
    })
}

fn target(kind: &Kind, key: &Key) -> String {
    format!("{} {key}", kind.name)
}

fn only_warning(target: String, verdict: &Verdict) -> Part {
    let warning = format!("{target}: {}: {}", verdict.reason, verdict.message);
    Part { target, verdict: Verdict::ready(reason::CONVERGED, "").warning(warning) }
}
