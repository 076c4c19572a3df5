//! Argo CD and Argo Rollouts.

use serde_json::Value;

use super::{Manages, Row, operated, optional_status, workload};
use crate::freshness::{behind, unobserved};
use crate::object::{Object, integer, is_blank, items, quoting, string};
use crate::rule_builder::{RuleBuilder, pending};
use crate::verdict::{Reason, Verdict, reason};

pub const ARGO: &[&str] = &["argoproj.io"];

pub const ROWS: &[Row] = &[
    operated(ARGO, &["Application"], |object, _| application(object)),
    operated(ARGO, &["ApplicationSet"], |object, _| application_set(object)),
    operated(ARGO, &["AppProject"], optional_status),
    operated(ARGO, &["Rollout"], |object, _| rollout(object)).manages(Manages::ReplicaSets),
    operated(ARGO, &["AnalysisRun", "Experiment"], |object, _| {
        let builder = RuleBuilder::of(object).fails_in("phase", &["Failed", "Error", "Inconclusive"]);
        builder.is("phase", &["Successful"]).verdict()
    }),
];

/// It never fails for good: Argo CD compares again every few minutes, and a new commit may fix it.
fn application(object: Object) -> Verdict {
    let status = object.status();
    let (sync, attempt) = (&status["sync"], &status["operationState"]["syncResult"]);
    // It has no observedGeneration, but keeps the sources and the destination that it compared.
    let compared = &sync["comparedTo"];
    let changed = (is_for_another_source(object, compared).then_some("source"))
        .or(is_for_another_destination(object, compared).then_some("destination"));
    let outdated =
        changed.map(|what| unobserved(format!("the status describes another {what} than the spec")));
    // Its conditions have no status: each is listed while it holds.
    let error = object.conditions().find(|condition| condition.name().ends_with("Error"));
    let error =
        error.map(|error| pending(Reason::quoted(error.name()), quoting(error.name(), &error.message())));
    let unhealthy = items(&status["resources"]).iter().find_map(|resource| {
        let health =
            resource["health"]["status"].as_str().filter(|health| *health == status["health"]["status"])?;
        let claim = format!("{} {} is {health}", string(&resource["kind"]), string(&resource["name"]));
        (health != "Healthy").then(|| pending(None, quoting(claim, string(&resource["health"]["message"]))))
    });
    let requested = object.0["operation"].is_object().then(|| pending(None, "a sync is under way"));
    // The error comes first, as a spec that is refused is never compared.
    let builder = RuleBuilder::of(object).unless(error).unless(outdated);
    let builder = builder.is("health.status", &["Healthy"]).unless(unhealthy);

    // The failed sync of another revision or source is history, once the cluster matches this one.
    let has_moved = |key| !attempt[key].is_null() && !is_blank(&sync[key]) && attempt[key] != sync[key];
    let is_history = sync["status"] == "Synced"
        && (has_moved("revision") || has_moved("revisions") || is_for_another_source(object, attempt));
    let builder =
        if is_history { builder } else { builder.if_set_is("operationState.phase", &["Succeeded"]) };
    builder
        .is("sync.status", &["Synced"])
        .unless(requested)
        .advising("Fix what it reports, or sync it: `argocd app get` shows each resource.")
}

/// Whether a record in the status has a copy of the sources that is not the spec's.
fn is_for_another_source(application: Object, record: &Value) -> bool {
    let spec = application.spec();
    // `sources` wins over `source`, and a hydrator, whose source is derived, over both.
    let key = if is_blank(&spec["sources"]) { "source" } else { "sources" };
    let has_copy = !is_blank(&record["source"]) || !is_blank(&record["sources"]);
    has_copy && spec["sourceHydrator"].is_null() && !is_copied(&spec[key], &record[key])
}

fn is_for_another_destination(application: Object, record: &Value) -> bool {
    let (wanted, copy) = (&application.spec()["destination"], &record["destination"]);
    // Argo CD may fill in the server for a cluster's name, or the name for its server.
    let is_other_cluster =
        ["server", "name"].iter().any(|key| !is_blank(&wanted[key]) && wanted[key] != copy[key]);
    !is_blank(copy) && (is_other_cluster || !is_copied(&wanted["namespace"], &copy["namespace"]))
}

/// Whether the two are the same but for what is empty or false, which either may leave out.
fn is_copied(wanted: &Value, copy: &Value) -> bool {
    let is_unset = |value: &Value| is_blank(value) || *value == false;
    match (wanted, copy) {
        (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
            let mut keys =
                [wanted, copy].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
            keys.all(|key| is_copied(&wanted[key], &copy[key]))
        }
        (Value::Array(wanted), Value::Array(copy)) => {
            wanted.len() == copy.len() && wanted.iter().zip(copy).all(|(a, b)| is_copied(a, b))
        }
        _ => wanted == copy || (is_unset(wanted) && is_unset(copy)),
    }
}

/// RolloutProgressing can be missing during a RollingSync, and can outlive the strategy.
fn application_set(object: Object) -> Verdict {
    let builder = RuleBuilder::of(object).forbids(&["ErrorOccurred"]).requires("ResourcesUpToDate");
    let builder = builder.requires_if_set("ParametersGenerated");
    let strategy = &object.spec()["strategy"];
    if is_blank(strategy) || strategy["type"] == "AllAtOnce" {
        return builder.verdict();
    }
    let mut in_steps =
        items(&object.status()["applicationStatus"]).iter().filter(|it| integer(&it["step"]) > Some(0));
    let unfinished = in_steps.find(|it| it["status"] != "Healthy").map(|it| {
        let claim = format!("Application {} is {}", string(&it["application"]), string(&it["status"]));
        pending(Some(reason::ROLLOUT_IN_PROGRESS), quoting(claim, string(&it["message"])))
    });
    builder.unless(unfinished).forbids(&["RolloutProgressing"]).verdict()
}

fn rollout(object: Object) -> Verdict {
    let status = object.status();
    // With `workloadRef` the template is a Deployment's, which has generations of its own.
    let referenced =
        object.annotation("rollout.argoproj.io/workload-generation").and_then(|at| at.parse().ok());
    if let Some(verdict) = behind("the status", integer(&status["workloadObservedGeneration"]), referenced) {
        return verdict;
    }
    let wanted = workload::replicas(object);
    let builder = RuleBuilder::of(object)
        .fails_on("Progressing", |it| ["ProgressDeadlineExceeded", "RolloutAborted"].contains(&it.reason()))
        // A Service or a template that it lacks may still come.
        .forbids(&["InvalidSpec"]);
    let verdict = if object.phase().is_empty() {
        let has_old = object.count("replicas") > object.count("updatedReplicas");
        let old = has_old.then(|| pending(Some(reason::ROLLOUT_IN_PROGRESS), "old replicas are left"));
        builder.counts("updatedReplicas", wanted).counts("availableReplicas", wanted).unless(old).verdict()
    } else {
        builder.is("phase", &["Healthy"]).verdict()
    };
    match object.phase() {
        "Paused" => verdict.hint("Wait out the pause, or run `kubectl argo rollouts promote`."),
        _ => verdict,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn an_application_must_be_healthy_and_synced() {
        cases(
            "
apiVersion: argoproj.io/v1alpha1
kind: Application
spec: {source: {targetRevision: v2}}
status: {health: {status: Healthy}, sync: {status: Synced, revision: b}, operationState: {phase: Succeeded}}
",
            &[
                ("{}", "ready"),
                ("status: {conditions: [{type: OrphanedResourceWarning}]}", "ready"),
                ("status: {operationState: {phase: Failed, syncResult: {revision: a}}}", "ready"),
                ("status: {operationState: {phase: Failed, syncResult: {revision: b}}}", "pending"),
                (
                    "status: {sync: {status: OutOfSync}}",
                    "pending ConditionNotMet: its sync.status is OutOfSync",
                ),
                ("status: {sync: {comparedTo: {source: {targetRevision: v1}}}}", "pending StaleStatus"),
                (
                    "status: {conditions: [{type: ComparisonError, message: no path}]}",
                    "pending ComparisonError",
                ),
                (
                    "status: {health: {status: Degraded}, resources: [{kind: Pod, name: a, health: {status: Degraded}}]}",
                    "pending ConditionNotMet: its health.status is Degraded; Pod a is Degraded",
                ),
                ("operation: {sync: {}}", "pending"),
                ("status: null", "pending"),
            ],
        );
        statuses(
            "argoproj.io/v1alpha1 ApplicationSet",
            &[
                ("", "ErrorOccurred=False ResourcesUpToDate=True", "ready"),
                ("", "ErrorOccurred=True/RenderError ResourcesUpToDate=False", "pending RenderError"),
            ],
        );
    }

    #[test]
    fn an_application_is_judged_for_its_present_sources() {
        cases(
            "
apiVersion: argoproj.io/v1alpha1
kind: Application
spec: {sources: [{repoURL: r, helm: {values: a}}]}
status:
  health: {status: Healthy}
  sync: {status: Synced, revisions: [b], comparedTo: {source: {repoURL: ''}, sources: [{repoURL: r, helm: {values: a}}]}}
",
            &[
                ("{}", "ready"),
                ("spec: {source: {repoURL: ignored}}", "ready"),
                ("spec: {sources: null, sourceHydrator: {drySource: {repoURL: r}}}", "ready"),
                ("spec: {sources: [{repoURL: r, path: '', helm: {values: a, skipCrds: false, parameters: []}}]}", "ready"),
                ("spec: {sources: [{repoURL: r, helm: {values: b}}]}", "pending StaleStatus"),
                ("spec: {sources: [{repoURL: r}]}", "pending StaleStatus"),
                ("spec: {sources: [{repoURL: r}, {repoURL: s}]}", "pending StaleStatus"),
                ("spec: {sources: null, source: {repoURL: r}}", "pending StaleStatus"),
                ("{spec: {sources: [{repoURL: s}]}, status: {conditions: [{type: InvalidSpecError}]}}", "pending InvalidSpecError"),
                ("status: {operationState: {phase: Failed, syncResult: {revision: '', revisions: [a]}}}", "ready"),
                ("status: {operationState: {phase: Failed, syncResult: {revision: '', revisions: [b]}}}", "pending"),
                ("status: {operationState: {phase: Failed, syncResult: {revisions: [b], sources: [{repoURL: r}]}}}", "ready"),
            ],
        );
    }

    #[test]
    fn a_rollout_goes_by_its_phase() {
        statuses(
            "argoproj.io/v1alpha1 Rollout",
            &[
                ("phase: Healthy, observedGeneration: '2'", "Available=True", "ready"),
                ("phase: Healthy, observedGeneration: '1'", "Available=True", "pending StaleStatus"),
                ("phase: Paused", "Available=True", "pending ConditionNotMet: its phase is Paused"),
                ("phase: Degraded", "InvalidSpec=True/InvalidSpec", "pending InvalidSpec"),
                (
                    "phase: Degraded",
                    "Available=True Progressing=False/RolloutAborted",
                    "failed RolloutAborted",
                ),
                ("replicas: 1, updatedReplicas: 1, availableReplicas: 1", "", "ready"),
                ("replicas: 2, updatedReplicas: 1, availableReplicas: 1", "", "pending RolloutInProgress"),
            ],
        );
    }

    #[test]
    fn an_analysis_must_be_successful() {
        statuses(
            "argoproj.io/v1alpha1 AnalysisRun",
            &[
                ("phase: Successful", "", "ready"),
                ("phase: Running", "", "pending"),
                ("phase: Inconclusive", "", "failed"),
            ],
        );
    }

    #[test]
    fn a_rolling_sync_must_have_taken_every_step() {
        let progressing =
            "[{type: ResourcesUpToDate, status: 'True'}, {type: RolloutProgressing, status: 'True'}]";
        cases(
            "
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
spec: {strategy: {type: RollingSync}}
status: {conditions: [{type: ResourcesUpToDate, status: 'True'}]}
",
            &[
                ("status: {applicationStatus: [{application: a, status: Healthy, step: '1'}]}", "ready"),
                ("status: {applicationStatus: [{application: a, status: Waiting, step: '-1'}]}", "ready"),
                (
                    "status: {applicationStatus: [{application: a, status: Waiting, step: '1'}]}",
                    "pending RolloutInProgress: Application a is Waiting",
                ),
                (&format!("status: {{conditions: {progressing}}}"), "pending"),
                (&format!("{{spec: null, status: {{conditions: {progressing}}}}}"), "ready"),
            ],
        );
    }

    #[test]
    fn an_application_is_judged_for_its_present_destination() {
        cases(
            "
apiVersion: argoproj.io/v1alpha1
kind: Application
spec: {destination: {name: prod, namespace: shop}}
status:
  health: {status: Healthy}
  sync: {status: Synced, comparedTo: {destination: {name: prod, server: 'https://prod', namespace: shop}}}
",
            &[
                ("{}", "ready"),
                (
                    "spec: {destination: {namespace: mall}}",
                    "pending StaleStatus: the status describes another destination",
                ),
                ("spec: {destination: {namespace: null}}", "pending StaleStatus"),
                ("spec: {destination: {name: test}}", "pending StaleStatus"),
            ],
        );
    }
}
