//! Namespaces, and what holds one that is being deleted.

use super::{Area, Row, Stage, row};
use crate::object::{Object, strings};
use crate::verdict::{Verdict, reason};
use text::some_of;

pub const ROWS: &[Row] = &[row(&[""], &["Namespace"], |object, _| namespace(object))
    .stage(Stage::Foundation)
    .area(Area::Namespaces)];

pub fn namespace(object: Object) -> Verdict {
    if object.is_deleted() || object.phase() == "Terminating" {
        terminating(object)
    } else if object.phase() == "Active" {
        Verdict::ready(reason::READY, "it is Active")
    } else {
        Verdict::pending(reason::CONDITION_NOT_MET, "it is not Active")
            .hint("Create it in a cluster, which sets its phase.")
    }
}

fn terminating(object: Object) -> Verdict {
    // Every condition of a namespace names an obstacle.
    let obstacles = object.conditions().filter(|c| c.is_true());
    let mut holds: Vec<String> =
        obstacles.map(|c| if c.message().is_empty() { c.describe() } else { c.message() }).collect();
    let finalizers: Vec<&str> =
        strings(&object.metadata()["finalizers"]).chain(strings(&object.spec()["finalizers"])).collect();
    // `kubernetes` only stands for the content, which the conditions describe better.
    let named: Vec<&str> =
        finalizers.iter().copied().filter(|f| *f != "kubernetes" || holds.is_empty()).collect();
    if !named.is_empty() {
        holds.push(format!("held by finalizer {}", some_of(named, 5)));
    }

    let mut message = "it is being deleted".to_owned();
    if let Some(since) = object.metadata()["deletionTimestamp"].as_str() {
        message += &format!(" since {since}");
    }
    if !holds.is_empty() {
        message += &format!(": {}", holds.join("; "));
    }
    let hint = if object.true_condition("NamespaceDeletionDiscoveryFailure").is_some() {
        "Fix or delete the unavailable APIService: \
         no namespace can be deleted until every API group answers."
    } else if object.true_condition("NamespaceFinalizersRemaining").is_some()
        || finalizers.iter().any(|f| *f != "kubernetes")
    {
        "Start the controller that owns the finalizer, \
         or remove the finalizer if that controller is gone for good."
    } else {
        "Allow more time: Kubernetes deletes its content first."
    };
    Verdict::pending(reason::TERMINATING, message).hint(hint).detail("finalizers", finalizers)
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge};

    const NAMESPACE: &str =
        "{apiVersion: v1, kind: Namespace, spec: {finalizers: [kubernetes]}, status: {phase: Active}}";

    #[test]
    fn only_an_active_namespace_is_ready() {
        cases(
            NAMESPACE,
            &[
                ("{}", "ready"),
                (
                    "status: {phase: Terminating}",
                    "pending Terminating: it is being deleted: held by finalizer kubernetes",
                ),
                ("status: null", "pending"),
            ],
        );
    }

    #[test]
    fn a_terminating_one_says_what_holds_it() {
        let stuck = "
metadata: {deletionTimestamp: '2026-03-01T11:00:00Z', finalizers: [example.com/audit]}
status:
  phase: Terminating
  conditions:
  - {type: NamespaceDeletionDiscoveryFailure, status: 'False', message: All resources successfully discovered}
  - {type: NamespaceFinalizersRemaining, status: 'True', message: example.com/hold in 1 resource instances}
";
        assert_eq!(
            judge(NAMESPACE, stuck).message,
            "it is being deleted since 2026-03-01T11:00:00Z: \
             example.com/hold in 1 resource instances; held by finalizer example.com/audit"
        );
    }
}
