//! A Secret is ready when it exists, unless a controller has yet to fill it.

use super::{Row, row};
use crate::object::{Object, is_blank};
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[row(&[""], &["Secret"], |object, _| secret(object))];

fn secret(object: Object) -> Verdict {
    if object.0["type"] != "kubernetes.io/service-account-token" {
        return Verdict::ready(reason::READY, "it exists, and reports no readiness of its own");
    }
    if is_blank(&object.0["data"]["token"]) {
        let account = object.annotation("kubernetes.io/service-account.name").unwrap_or_default();
        return Verdict::pending(reason::CONDITION_NOT_MET, "it holds no token yet").hint(format!(
            "Check that ServiceAccount {account} exists, and that kube-controller-manager runs."
        ));
    }
    Verdict::ready(reason::READY, "it holds a token")
}

#[cfg(test)]
mod tests {
    use crate::testing::cases;

    #[test]
    fn a_token_secret_must_be_filled() {
        cases(
            "{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token}",
            &[
                ("data: {token: YQ==}", "ready"),
                ("{}", "pending ConditionNotMet: it holds no token yet"),
                ("type: Opaque", "ready"),
            ],
        );
    }
}
