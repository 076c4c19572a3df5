//! What an option is, and those of a run. They feed validation, the command line and `schema`.

use serde::Serialize;

use super::checks::CHECKS;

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
    #[serde(skip)]
    pub flag: Flag,
}

/// How an option's flag differs from `--its-name VALUE`.
#[derive(Clone, Copy)]
pub struct Flag {
    pub exists: bool,
    /// kubectl's name for it. Our own still works.
    pub long: Option<&'static str>,
    pub short: Option<char>,
    pub help: Option<&'static str>,
    /// What each value is called, if the flag may be given many times.
    pub repeated: Option<&'static str>,
    pub required: bool,
    pub heading: Option<&'static str>,
}

pub const fn opt(name: &'static str, r#type: Type, help: &'static str) -> Opt {
    let flag = Flag {
        exists: true,
        long: None,
        short: None,
        help: None,
        repeated: None,
        required: false,
        heading: None,
    };
    Opt { name, aliases: &[], r#type, choices: &[], default: None, secret: false, help, flag }
}

impl Opt {
    pub const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The first choice is the default.
    pub const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, default: Some(choices[0]), ..self }
    }

    pub const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub const fn no_flag(self) -> Self {
        Self { flag: Flag { exists: false, ..self.flag }, ..self }
    }

    pub const fn long(self, long: &'static str) -> Self {
        Self { flag: Flag { long: Some(long), ..self.flag }, ..self }
    }

    pub const fn short(self, short: char) -> Self {
        Self { flag: Flag { short: Some(short), ..self.flag }, ..self }
    }

    pub const fn flag_help(self, help: &'static str) -> Self {
        Self { flag: Flag { help: Some(help), ..self.flag }, ..self }
    }

    pub const fn repeated(self, value_name: &'static str) -> Self {
        Self { flag: Flag { repeated: Some(value_name), ..self.flag }, ..self }
    }

    pub const fn required_flag(self) -> Self {
        Self { flag: Flag { required: true, ..self.flag }, ..self }
    }

    /// Whether an error may quote its value. One connection option may hold another's secret by mistake.
    pub fn is_quotable(&self) -> bool {
        !self.secret && self.flag.heading != Some(CONNECTION)
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

const CONNECTION: &str = "Connection";

const fn connection(name: &'static str, r#type: Type, help: &'static str) -> Opt {
    let opt = opt(name, r#type, help);
    Opt { flag: Flag { heading: Some(CONNECTION), ..opt.flag }, ..opt }
}

pub const DEFAULT_TIMEOUT: &str = "300";

#[rustfmt::skip]
pub const RUN: &[Opt] = &[
    opt("checks", Type::List, "Checks to run concurrently, each a mapping with `check` and its options.").no_flag(),
    opt("timeout", Type::Duration, "One deadline for everything: seconds, or 240s, 5m, 1m30s. 0 looks once.").alias(&["wait_timeout"]).default(DEFAULT_TIMEOUT),
    opt("stable_for", Type::Duration, "How long everything must stay ready, with probes repeated.").default("0"),
    opt("fail_after", Type::Duration, "Fail a check that has shown a fault, as opposed to progress, for this long without a break. By default a fault is waited out."),
    opt("fail_on", Type::List, "Only these reasons count as faults. Without `fail_after`, they fail the check at once.")
        .repeated("REASON").flag_help("Only this reason counts as a fault, and without --fail-after it fails at once; may be repeated"),
    opt("progress", Type::Bool, "Whether to print what the run is waiting for.").default("true"),
    opt("namespace", Type::Str, "The namespace of checks that name none. The default is the context's.")
        .short('n').flag_help("The namespace; the default is the context's"),
    opt("strict", Type::Bool, "Hold a check that would pass with a warning, or with something unverified.").default("false"),
    opt("logs", Type::Int, "How many of its last log lines to return for a container at fault, up to 200. Logs may hold secrets.").default("0")
        .flag_help("How many log lines to show of a container at fault; 10 on a terminal"),
    opt("health_rules", Type::Raw, "Rules by kind that replace the built-in ones, shaped as Flux's healthCheckExprs: a list, YAML text or a file.")
        .repeated("FILE|YAML").flag_help("Rules by kind that replace the built-in ones: Flux's healthCheckExprs, or a Kustomization"),
    connection("kubeconfig", Type::Raw, "The path of a kubeconfig, or its content as a mapping.").secret().flag_help("The kubeconfig file"),
    connection("context", Type::Str, "The kubeconfig context to use."),
    connection("host", Type::Str, "The URL of the API server.").long("server").short('s'),
    connection("api_key", Type::Str, "A bearer token for the API server.").secret().long("token"),
    connection("ca_cert", Type::Path, "The file of CA certificates that verify the API server.").alias(&["ssl_ca_cert"]).long("certificate-authority"),
    connection("client_cert", Type::Path, "The client certificate file.").alias(&["cert_file"]).long("client-certificate"),
    connection("client_key", Type::Path, "The client key file.").alias(&["key_file"]),
    connection("validate_certs", Type::Bool, "Whether to verify the API server's certificate.").alias(&["verify_ssl"]).no_flag(),
    connection("proxy", Type::Str, "The URL of a proxy to the API server.").secret(),
    connection("no_proxy", Type::Str, "Hosts, domains and CIDR ranges, joined by commas, at which the API server is reached without a proxy."),
    connection("proxy_headers", Type::Raw, "For the proxy to the API server: a mapping with `proxy_basic_auth`, `basic_auth` or `user_agent`.").secret()
        .repeated("KEY=VALUE").flag_help("For the proxy: proxy_basic_auth=USER:PASSWORD, basic_auth=USER:PASSWORD or user_agent=TEXT"),
    connection("username", Type::Str, "The user name for basic authentication to the API server."),
    connection("password", Type::Str, "The password for basic authentication to the API server.").secret(),
    connection("impersonate_user", Type::Str, "The user or service account to act as.").long("as"),
    connection("impersonate_groups", Type::List, "The groups to act as, beside `impersonate_user`.")
        .long("as-group").repeated("GROUP").flag_help("A group to act as, beside --as; may be repeated"),
    connection("persist_config", Type::Bool, "Accepted as in kubernetes.core, and does nothing: no kubeconfig is ever written."),
];

#[rustfmt::skip]
pub const COMMON: &[Opt] = &[
    Opt { choices: &CHECK_NAMES, ..opt("check", Type::Str, "Which check to run.") },
    opt("id", Type::Str, "A name for the check in the result."),
    opt("namespace", Type::Str, "Each entry of `checks` may name its own."),
    opt("required", Type::Bool, "If false, the check is waited for and then only warns.").default("true"),
];

/// What only an entry of `checks` takes.
#[rustfmt::skip]
pub const ENTRY: &[Opt] = &[
    opt("timeout", Type::Duration, "An entry of `checks` may have its own, no longer than the run's.").alias(&["wait_timeout"]),
    opt("fail_after", Type::Duration, "An entry of `checks` may have its own, in place of the run's."),
    opt("fail_on", Type::List, "An entry of `checks` may have its own, in place of the run's."),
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
    serde_json::json!({"run": RUN, "common": ([COMMON, ENTRY].concat()), "checks": checks})
}
