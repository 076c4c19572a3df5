//! What extends the API: CustomResourceDefinitions and APIServices.

use super::{Area, Row, Stage, row};
use crate::conventional;
use crate::object::{Object, string};
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[
    row(&["apiextensions.k8s.io"], &["CustomResourceDefinition"], |object, _| definition(object))
        .stage(Stage::Foundation)
        .area(Area::Crds),
    row(&["apiregistration.k8s.io"], &["APIService"], |object, _| api_service(object))
        .stage(Stage::Extensions)
        .area(Area::ApiServices),
];

fn definition(object: Object) -> Verdict {
    if let Some(names) = object.condition("NamesAccepted").filter(|c| c.status() == "False") {
        return Verdict::pending(names.reason_or(reason::CONDITION_NOT_MET), names.describe()).hint(
            "Another CRD of this group uses one of its names: rename one of them, or delete the other.",
        );
    }
    conventional::by(object, "Established")
}

fn api_service(object: Object) -> Verdict {
    let verdict = conventional::by(object, "Available");
    let service = &object.spec()["service"];
    if verdict.is_ready() || !service.is_object() {
        return verdict;
    }
    let (namespace, name) = (string(&service["namespace"]), string(&service["name"]));
    verdict.hint(format!(
        "Check the pods behind Service {namespace}/{name}, or delete the APIService if its server was removed."
    ))
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge, says};

    #[test]
    fn a_definition_must_be_established_under_its_names() {
        cases(
            "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, status: {conditions: null}}",
            &[
                ("status: {conditions: [{type: Established, status: 'True'}]}", "ready"),
                (
                    "status: {conditions: [{type: Established, status: 'False', reason: Installing}]}",
                    "pending Installing",
                ),
                (
                    "status: {conditions: [{type: NamesAccepted, status: 'False', reason: KindConflict}]}",
                    "pending KindConflict",
                ),
                ("{}", "pending ConditionNotMet"),
            ],
        );
    }

    #[test]
    fn an_api_service_must_be_available() {
        let metrics = "
apiVersion: apiregistration.k8s.io/v1
kind: APIService
spec: {service: {namespace: kube-system, name: metrics-server}}
";
        cases(
            metrics,
            &[("status: {conditions: [{type: Available, status: 'True'}]}", "ready"), ("{}", "pending")],
        );
        let down = judge(
            metrics,
            "status: {conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]}",
        );
        says(&down, "pending MissingEndpoints");
        assert!(down.hint.contains("kube-system/metrics-server"));
    }
}
