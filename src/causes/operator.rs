//! An operator that is not running, as the cause of a status that stays blank or stale.
//!
//! Nothing in Kubernetes ties a kind to its operator, so its Deployment is found by labels and names.

use std::cmp::Reverse;

use futures::future::join;
use serde_json::Value;

use super::explain::explain;
use super::source::{Digest, Rows, Source};
use super::{Assessment, Subject};
use crate::cluster::Query;
use health::object::kinds::{CRD, DEPLOYMENT, group_of, is_custom_group};
use health::object::{Object, is_blank, string};
use health::verdict::Verdict;
use health::{Facts, Judge};

/// Words of an API group that name no product.
const COMMON_WORDS: &str =
    "io com org net dev sh k8s x-k8s kubernetes apps api core config operator operators toolkit";
/// Words in the name of an operator's Deployment.
const ROLES: [&str; 3] = ["operator", "controller", "manager"];

/// What a custom resource tells of its operator.
#[derive(Clone, Debug, PartialEq)]
pub struct CustomResource {
    api_version: String,
    pub has_no_status: bool,
    /// The managers that have written its status.
    writers: Vec<String>,
}

impl CustomResource {
    pub fn of(object: Object) -> Option<Box<Self>> {
        let writers =
            object.managed_fields().iter().filter(|entry| entry["fieldsV1"]["f:status"].is_object());
        is_custom_group(object.group()).then(|| {
            Box::new(Self {
                api_version: string(&object.0["apiVersion"]).to_owned(),
                has_no_status: is_blank(object.status()),
                writers: writers.map(|entry| string(&entry["manager"]).to_owned()).collect(),
            })
        })
    }
}

/// The Helm release or the application that installed an object.
#[derive(Clone, PartialEq)]
struct Installation(String);

impl Digest for Installation {
    const NEEDS_ONLY_METADATA: bool = true;

    fn of(object: &Value, _: &Judge) -> Option<Self> {
        let label = |key| object["metadata"]["labels"][format!("app.kubernetes.io/{key}")].as_str();
        let release = Object(object).annotation("meta.helm.sh/release-name");
        release
            .or_else(|| ["instance", "part-of", "name"].into_iter().find_map(label))
            .map(|it| Self(it.to_owned()))
    }
}

#[derive(Clone, PartialEq)]
struct Candidate {
    namespace: String,
    name: String,
    installation: Option<Installation>,
    is_scaled_to_zero: bool,
    /// Kept only if it has no available pod.
    unavailable: Option<Box<Assessment>>,
}

impl Digest for Candidate {
    fn of(value: &Value, judge: &Judge) -> Option<Self> {
        let deployment = Object(value);
        Some(Self {
            namespace: deployment.namespace().to_owned(),
            name: deployment.name().to_owned(),
            installation: Installation::of(value, judge),
            is_scaled_to_zero: deployment.spec()["replicas"] == 0,
            unavailable: (deployment.count("availableReplicas") == 0)
                .then(|| Box::new(Assessment::of(value, judge, Facts::default()))),
        })
    }
}

impl Candidate {
    /// How much suggests that it is the operator. None if too little does.
    fn likelihood(
        &self,
        words: &[String],
        writers: &[String],
        crd: Option<&Installation>,
    ) -> Option<impl Ord + use<>> {
        let name = format!("-{}-", self.name);
        let has_role = ROLES.iter().any(|role| name.contains(role));
        let in_name = words.iter().filter(|word| name.contains(&format!("-{word}-"))).count();
        let in_namespace =
            words.iter().any(|word| format!("-{}-", self.namespace).contains(&format!("-{word}-")));
        let writes = writers.contains(&self.name);
        let came_with_crd = crd.is_some() && crd == self.installation.as_ref();
        let is_likely = writes
            || came_with_crd
            || words.contains(&self.name) && in_namespace
            || has_role && (in_name > 0 || in_namespace);
        // Beside `cert-manager` stands `cert-manager-webhook`.
        is_likely.then_some((writes, came_with_crd, has_role, in_name, Reverse(self.name.len())))
    }
}

pub async fn with_operator(
    source: Source<'_>,
    mut verdict: Verdict,
    subject: &Subject,
    custom: &CustomResource,
) -> Verdict {
    let kind = subject.kind.as_str();
    let definition = async {
        let kind = source.kind(&custom.api_version, kind).await.ok()??;
        source.read::<Installation>(&Query::all(&CRD).named(&kind.resource())).await.ok()?.first().cloned()
    };
    let (installation, deployments) =
        join(definition, source.read_widely::<Candidate>(&DEPLOYMENT, &subject.namespace)).await;
    let is_common = |word: &&str| COMMON_WORDS.split(' ').any(|common| common == *word);
    let words = group_of(&custom.api_version).split('.').filter(|word| !is_common(word));
    let words = Vec::from_iter(words.chain([kind]).map(str::to_lowercase));
    let candidates = deployments.iter().flat_map(Rows::iter).filter_map(|candidate| {
        let likelihood = candidate.likelihood(&words, &custom.writers, installation.as_ref())?;
        Some(((likelihood, candidate.unavailable.is_none()), candidate))
    });
    let Some((_, operator)) = candidates.max_by(|(a, _), (b, _)| a.cmp(b)) else {
        return verdict;
    };
    let Candidate { namespace, name, .. } = operator;
    let (state, hint) = match operator.unavailable.as_deref() {
        _ if operator.is_scaled_to_zero => (
            "is scaled to zero".to_owned(),
            format!("Start the operator: `kubectl scale deployment -n {namespace} {name} --replicas 1`."),
        ),
        Some(Assessment { verdict: own, subject: Some(subject), .. }) if !own.is_ready() => {
            let cause = Box::pin(explain(source, own.clone(), subject)).await;
            let state = format!("is not ready: {}: {}", cause.reason, cause.message);
            if cause.reason.is_fault() {
                verdict.reason = cause.reason;
            }
            verdict.culprit = cause.culprit;
            (state, format!("Deployment {namespace}/{name} must run first. {}", cause.hint))
        }
        _ => return verdict,
    };
    verdict.append(&format!("Deployment {namespace}/{name}, which appears to be its operator, {state}"));
    Verdict { lacks_indicator: false, ..verdict.hint(hint) }
}
