//! Volumes and claims.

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
        "Bound" => Verdict::ready(reason::READY, format!("it is bound to volume {volume}")),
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
}
