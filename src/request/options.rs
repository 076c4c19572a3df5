//! The one definition of every option. It feeds validation, the command line and `schema`.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Str,
    Bool,
    Int,
    Duration,
    List,
    Path,
    Raw,
}

#[derive(Clone, Copy, Serialize)]
pub struct Opt {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub r#type: Type,
    pub choices: &'static [&'static str],
    pub default: Option<&'static str>,
    pub secret: bool,
    pub help: &'static str,
}

const fn opt(name: &'static str, r#type: Type, help: &'static str) -> Opt {
    Opt { name, aliases: &[], r#type, choices: &[], default: None, secret: false, help }
}

impl Opt {
    const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The first choice is the default.
    const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, default: Some(choices[0]), ..self }
    }

    const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

pub struct CheckOptions {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [Opt],
}

#[rustfmt::skip]
pub const RUN: &[Opt] = &[
    opt("checks", Type::List, "Checks to run concurrently, each a mapping with `check` and its options."),
    opt("timeout", Type::Duration, "One deadline for everything: seconds, or 240s, 5m, 1m30s. 0 looks once.").alias(&["wait_timeout"]).default("300"),
    opt("stable_for", Type::Duration, "How long everything must stay ready, with probes repeated.").default("0"),
    opt("namespace", Type::Str, "The namespace of checks that name none. The default is the context's."),
    opt("kubeconfig", Type::Raw, "The path of a kubeconfig, or its content as a mapping.").secret(),
    opt("context", Type::Str, "The kubeconfig context to use."),
    opt("host", Type::Str, "The URL of the API server."),
    opt("api_key", Type::Str, "A bearer token for the API server.").secret(),
    opt("ca_cert", Type::Path, "The file of CA certificates that verify the API server.").alias(&["ssl_ca_cert"]),
    opt("client_cert", Type::Path, "The client certificate file.").alias(&["cert_file"]),
    opt("client_key", Type::Path, "The client key file.").alias(&["key_file"]),
    opt("validate_certs", Type::Bool, "Whether to verify the API server's certificate.").alias(&["verify_ssl"]),
    opt("proxy", Type::Str, "The URL of a proxy to the API server.").secret(),
];

#[rustfmt::skip]
pub const COMMON: &[Opt] = &[
    Opt { choices: &CHECK_NAMES, ..opt("check", Type::Str, "Which check to run.") },
    opt("id", Type::Str, "A name for the check in the result."),
    opt("namespace", Type::Str, "Each entry of `checks` may name its own."),
    opt("required", Type::Bool, "If false, the check is waited for and then only warns.").default("true"),
];

#[rustfmt::skip]
const OBJECTS: &[Opt] = &[
    opt("definition", Type::Raw, "An object, a list of objects, or YAML text with any number of documents.").secret(),
    opt("src", Type::Path, "A manifest file, or a directory of them, on the host where the check runs."),
];

#[rustfmt::skip]
pub const CHECKS: &[CheckOptions] = &[
    CheckOptions {
        name: "namespace",
        summary: "Wait until a namespace exists and is Active",
        options: &[opt("name", Type::Str, "The namespace.")],
    },
    CheckOptions {
        name: "webhook",
        summary: "Wait until every backend of a webhook answers with a certificate that the API server trusts",
        options: &[
            opt("service", Type::Str, "Check the webhooks that call this Service: NAME or NAMESPACE/NAME."),
            opt("configuration", Type::Str, "Check the webhooks of this webhook configuration or CRD."),
            opt("min_count", Type::Int, "Accept this many verified backends while other pods are not ready."),
            opt("probe", Type::Str, "How far to go with each backend.").choices(&["http", "tls", "none"]),
        ],
    },
    CheckOptions {
        name: "resource",
        summary: "Wait until objects of any kind are ready, present or absent",
        options: &[
            opt("kind", Type::Str, "The kind, spelt as kubectl allows."),
            opt("api_version", Type::Str, "The API version, where the kind alone is ambiguous."),
            opt("name", Type::Str, "The object's name."),
            opt("label_selectors", Type::List, "Label selectors, all of which must match."),
            opt("field_selectors", Type::List, "Field selectors, all of which must match."),
            opt("all_namespaces", Type::Bool, "Look in every namespace.").default("false"),
            opt("state", Type::Str, "The state that every match must be in.").choices(&["ready", "present", "absent"]),
            opt("condition", Type::Raw, "A condition to wait for: Type, Type=Status, or a mapping of type, status and reason.").alias(&["wait_condition"]),
            opt("jsonpath", Type::Str, "A JSONPath that must find something, such as {.status.phase}."),
            opt("value", Type::Str, "What the JSONPath must find."),
            opt("min_count", Type::Int, "How many objects must match.").default("1"),
            opt("return_resources", Type::Bool, "Return the matching objects, without any Secret's data.").default("false"),
        ],
    },
    CheckOptions {
        name: "certificate",
        summary: "Wait until cert-manager has issued a certificate",
        options: &[
            opt("name", Type::Str, "The Certificate's name."),
            opt("ingress", Type::Str, "Check the Certificates of this Ingress's TLS hosts."),
            opt("hostname", Type::Str, "Check only this host of the Ingress."),
            opt("grace", Type::Duration, "How long issuing may take, by the cluster's own timestamps.").default("120"),
            opt("address", Type::Str, "HOST or HOST:PORT at which the issued certificate must be served."),
        ],
    },
    CheckOptions {
        name: "admission",
        summary: "Wait until a server-side dry run of every object is accepted",
        options: OBJECTS,
    },
    CheckOptions {
        name: "manifest",
        summary: "Wait until everything that a manifest declares has converged",
        options: OBJECTS,
    },
    CheckOptions { name: "api", summary: "Wait until the API server reports itself ready", options: &[] },
];

const CHECK_NAMES: [&str; CHECKS.len()] = {
    let mut names = [""; CHECKS.len()];
    let mut index = 0;
    while index < names.len() {
        names[index] = CHECKS[index].name;
        index += 1;
    }
    names
};

/// Every option as JSON, for documentation that must keep in step.
pub fn schema() -> serde_json::Value {
    let checks: serde_json::Map<_, _> = CHECKS
        .iter()
        .map(|c| (c.name.to_owned(), serde_json::json!({"summary": c.summary, "options": c.options})))
        .collect();
    serde_json::json!({"run": RUN, "common": COMMON, "checks": checks})
}
