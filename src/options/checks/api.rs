//! The options of `api`.

use super::{Definition, Spec};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "api",
    summary: "Wait until the API server reports itself ready",
    options: &[],
    positionals: &[],
    shorthand: None,
    examples: &[
        "api --kubeconfig /etc/rancher/k3s/k3s.yaml",
    ],
    read: |_| Ok(Spec::Api),
};
