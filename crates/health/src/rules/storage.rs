//! Volumes and claims.

use serde_json::Value;

use super::{Area, Row, row};
use crate::object::{Object, quoting, string};
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[
    row(&[""], &["PersistentVolumeClaim"], |object, _| claim(object)).area(Area::Claims),
    row(&[""], &["PersistentVolume"], |object, _| volume(object)),
];

fn claim(object: Object) -> Verdict {
    let volume = string(&object.spec()["volumeName"]);
    match object.phase() {
        "Bound" => unfinished_resize(object)
            .unwrap_or_else(|| Verdict::ready(reason::READY, format!("it is bound to volume {volume}"))),
        "Lost" => Verdict::failed(reason::CLAIM_LOST, format!("it has lost its volume {volume}"))
            .hint("Restore the PersistentVolume, or delete the claim and create it again."),
        _ => {
            let class = match string(&object.spec()["storageClassName"]) {
                "" => "no storage class".to_owned(),
                class => format!("storage class {class}"),
            };
            let message = format!("it is Pending, not bound to a volume ({class})");
            Verdict::pending(reason::CONDITION_NOT_MET, message).for_lack_of_indicator().hint(
                "Check the storage class and its provisioner. \
                 With WaitForFirstConsumer a claim binds only once a pod uses it: wait for that pod instead.",
            )
        }
    }
}

fn unfinished_resize(claim: Object) -> Option<Verdict> {
    let (wanted, actual) =
        (&claim.spec()["resources"]["requests"]["storage"], &claim.status()["capacity"]["storage"]);
    if bytes(actual)? >= bytes(wanted)? {
        return None;
    }
    let [wanted, actual] =
        [wanted, actual].map(|size| size.as_str().map_or_else(|| size.to_string(), str::to_owned));
    let state = string(&claim.status()["allocatedResourceStatuses"]["storage"]);
    let is_infeasible = state.ends_with("Infeasible") || state.ends_with("Failed");
    let (reason, hint) = if is_infeasible {
        (reason::RESIZE_INFEASIBLE, "Ask for a size that the storage can give.")
    } else if claim.true_condition("FileSystemResizePending").is_some() {
        (reason::RESIZE_PENDING, "Its file system grows once a pod mounts it: start or restart that pod.")
    } else {
        (
            reason::RESIZE_PENDING,
            "Check that its storage driver can expand volumes, and that its resizer runs.",
        )
    };
    let mut verdict = Verdict::pending(reason, format!("it asks for {wanted}, and has {actual}"))
        .hint(format!("{hint} To accept the present size, wait for `jsonpath: '{{.status.phase}}=Bound'`."));
    for condition in claim.conditions().filter(|it| it.is_true() && it.name().contains("Resiz")) {
        verdict.append(&condition.describe());
    }
    Some(verdict)
}

/// The value of a quantity such as `30Gi`, `1.5T` or `1e9`.
fn bytes(quantity: &Value) -> Option<f64> {
    let Some(text) = quantity.as_str() else { return quantity.as_f64() };
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let (prefix, base) = suffix.strip_suffix('i').map_or((suffix, 1000_f64), |prefix| (prefix, 1024.0));
    let power = match prefix {
        "m" => -1,
        "" => 0,
        "k" | "K" => 1,
        "M" => 2,
        "G" => 3,
        "T" => 4,
        "P" => 5,
        "E" => 6,
        _ => return None,
    };
    Some((number.parse::<f64>().ok()? * base.powi(power)).round())
}

fn volume(object: Object) -> Verdict {
    let message = string(&object.status()["message"]);
    match object.phase() {
        phase @ ("Available" | "Bound") => Verdict::ready(reason::READY, format!("it is {phase}")),
        "Failed" => Verdict::failed(reason::VOLUME_FAILED, quoting("it could not be reclaimed", message))
            .hint("Clean up the storage behind it, then delete the volume."),
        "Released" => Verdict::pending(reason::CONDITION_NOT_MET, "it is Released: its claim was deleted")
            .hint("Remove spec.claimRef to let another claim bind it."),
        _ => Verdict::pending(reason::CONDITION_NOT_MET, quoting("it is not available yet", message))
            .hint("Check that kube-controller-manager is running."),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::cases;

    #[test]
    fn a_claim_must_be_bound() {
        cases(
            "{apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: local-path}}",
            &[
                ("status: {phase: Bound}", "ready"),
                (
                    "status: {phase: Pending}",
                    "pending ConditionNotMet: it is Pending, not bound to a volume (storage class local-path)",
                ),
                ("{}", "pending"),
                ("status: {phase: Lost}", "failed ClaimLost"),
            ],
        );
    }

    #[test]
    fn a_volume_must_be_free_or_in_use() {
        cases(
            "{apiVersion: v1, kind: PersistentVolume}",
            &[
                ("status: {phase: Available}", "ready"),
                ("status: {phase: Released}", "pending"),
                ("status: {phase: Failed}", "failed VolumeFailed"),
                ("{}", "pending"),
            ],
        );
    }

    #[test]
    fn a_claim_must_be_as_large_as_it_asks() {
        cases(
            "{apiVersion: v1, kind: PersistentVolumeClaim, spec: {resources: {requests: {storage: 30Gi}}},
              status: {phase: Bound, capacity: {storage: 20Gi}}}",
            &[
                ("{}", "pending ResizePending: it asks for 30Gi, and has 20Gi"),
                (
                    "status: {allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}",
                    "pending ResizeInfeasible",
                ),
                ("status: {capacity: {storage: 30G}}", "pending ResizePending"),
                ("status: {capacity: {storage: 30720Mi}}", "ready"),
                ("status: {capacity: {storage: 1Ti}}", "ready"),
                ("spec: {resources: {requests: {storage: 2e10}}}", "ready"),
                ("spec: {resources: {requests: {storage: 1181116006400m}}}", "ready"),
            ],
        );
    }
}
