//! Why an HTTP-01 challenge is not answered. The Challenge itself only reports a 404 or a 503.

use serde_json::Value;

use super::objects::ingress_class;
use crate::causes::{Assessment, Subject, with_cause};
use crate::cluster::{Look, Projection, Query, clock};
use health::Facts;
use health::object::Object;
use health::object::kinds::{INGRESS, INGRESS_CLASS, Kind, POD};

/// A clause for the message, and the hint that goes with it.
pub type Cause = (String, String);

/// `solver` is the Challenge's `solver.http01`, and `site_class` the class of the Ingress that asked for it.
pub async fn cause(
    cx: &Look<'_>,
    challenge: &Subject,
    solver: &Value,
    site_class: Option<&str>,
) -> Option<Cause> {
    let (pod, class) =
        futures::join!(stuck_pod(cx, challenge), wrong_class(cx, challenge, solver, site_class));
    pod.or(class)
}

fn solvers(kind: &Kind, challenge: &Subject) -> Query {
    Query::within(kind, &challenge.namespace).labelled("acme.cert-manager.io/http01-solver=true")
}

async fn stuck_pod(cx: &Look<'_>, challenge: &Subject) -> Option<Cause> {
    let projection = Projection::keyed(cx.judge().clone(), |judge, pod| {
        let assessment = Assessment::of(pod, judge, Facts { now: clock::now(), ..Facts::default() });
        (!assessment.verdict.is_ready()).then(|| (assessment.verdict, Subject::of(pod)))
    });
    let pods = cx.view(&solvers(&POD, challenge), &projection).await.ok()?;
    let (verdict, pod) = pods.values().find(|(_, pod)| challenge.owns(pod))?;
    let verdict = with_cause(cx, verdict.clone(), pod).await;
    Some((
        format!("its solver pod {} is not ready: {}: {}", pod.name, verdict.reason, verdict.message),
        verdict.hint,
    ))
}

async fn wrong_class(
    cx: &Look<'_>,
    challenge: &Subject,
    solver: &Value,
    site_class: Option<&str>,
) -> Option<Cause> {
    let class = match ["ingressClassName", "class"].iter().find_map(|key| solver["ingress"][key].as_str()) {
        Some(class) => class.to_owned(),
        None => {
            let projection =
                Projection::new(|ingress| (Subject::of(ingress), ingress_class(Object(ingress))));
            let ingresses = cx.view(&solvers(&INGRESS, challenge), &projection).await.ok()?;
            ingresses.values().find(|(ingress, _)| challenge.owns(ingress))?.1.clone()?
        }
    };
    if site_class == Some(&class) {
        return None;
    }
    let classes =
        cx.view(&Query::all(&INGRESS_CLASS).named(&class), &Projection::new(|_| ()).metadata_only()).await;
    let fault = match classes.is_ok_and(|classes| classes.first().is_none()) {
        true => "which does not exist".to_owned(),
        false => format!("while the Ingress has {}", site_class?),
    };
    let hint = "In the issuer's HTTP-01 solver, set ingressClassName to the class that serves this host.";
    Some((format!("its solver uses the ingress class {class}, {fault}"), hint.to_owned()))
}
