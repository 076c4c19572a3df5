//! Why a query may have found nothing: a namespace that does not exist, or a misspelt name.

use crate::cluster::{Look, Projection, Query, View};
use health::object::kinds::{Kind, NAMESPACE};
use health::verdict::Verdict;
use text::nearest;

const MOST_CANDIDATES: usize = 5000;

pub async fn with_suggestion(cx: &Look<'_>, mut verdict: Verdict, query: &Query) -> Verdict {
    let Some(namespace) = query.namespace.as_deref().filter(|_| query.kind.namespaced) else {
        return verdict;
    };
    let names = Projection::new(|_| ()).metadata_only();
    if cx
        .view(&Query::all(&NAMESPACE).named(namespace), &names)
        .await
        .is_ok_and(|found| found.first().is_none())
    {
        verdict.message += &format!("; there is no namespace {namespace}");
    } else if let Some(name) = &query.name
        && is_cheap_to_list(&query.kind)
        && cx.may_suggest_for(name)
    {
        let others = cx.view(&Query::within(&query.kind, namespace), &names).await;
        let others =
            others.iter().flat_map(View::iter).map(|(key, ())| key.name.as_str()).take(MOST_CANDIDATES);
        if let Some(near) = nearest(name, others).filter(|near| near != name) {
            verdict.message += &format!("; did you mean {near}?");
        }
    }
    verdict
}

fn is_cheap_to_list(kind: &Kind) -> bool {
    !matches!(&*kind.name, "Pod" | "Secret" | "ConfigMap" | "Event")
}
