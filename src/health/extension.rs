//! What extends the API: CustomResourceDefinitions and APIServices.

use super::conventional;
use super::object::{Object, string};
use crate::verdict::Verdict;

pub fn definition(object: Object) -> Verdict {
    if let Some(names) = object
        .condition("NamesAccepted")
        .filter(|c| c.status() == "False")
    {
        return Verdict::pending(names.reason_or("ConditionNotMet"), names.describe())
            .hint("Another CRD of this group uses one of its names: rename one of them, or delete the other.");
    }
    conventional::by(object, "Established")
}

pub fn api_service(object: Object) -> Verdict {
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
