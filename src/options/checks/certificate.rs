//! The options of `certificate`.

use std::time::Duration;

use super::{Definition, Spec, positional, server};
use crate::options::coerce;
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, names};

/// The default of `grace`.
pub const DEFAULT_GRACE: Duration = Duration::from_secs(120);

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "certificate",
    summary: "Wait until cert-manager has issued a certificate",
    options: &[
        opt("name", Type::Str, "The name of the Certificate."),
        opt("ingress", Type::Str, "Check the Certificates of this Ingress's TLS hosts."),
        opt("hostname", Type::Str, "Check only this host of the Ingress."),
        opt("grace", Type::Duration, "How long issuing may take, counted from the cluster's own timestamps and not from the start of the run.").default("120"),
        opt("address", Type::Str, "HOST or HOST:PORT at which the issued certificate must be served."),
    ],
    positionals: &[positional("name", "NAME", "The Certificate")],
    shorthand: None,
    examples: &[
        "certificate shop-tls -n shop",
        "certificate --ingress shop -n shop --address 192.0.2.10 -o json",
    ],
    read,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Certificate {
    pub subject: CertificateSubject,
    pub grace: Duration,
    pub address: Option<(String, u16)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CertificateSubject {
    Named(String),
    Ingress { name: String, hostname: Option<String> },
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["name", "ingress"])?;
    fields.needs("hostname", "ingress")?;
    let hostname = fields.name("hostname", |name| names::host(&name.to_lowercase()))?;
    let name = fields.name("name", names::subdomain)?;
    Ok(Spec::Certificate(Certificate {
        subject: match fields.name("ingress", names::subdomain)? {
            Some(name) => CertificateSubject::Ingress { name, hostname: hostname.map(|h| h.to_lowercase()) },
            None => CertificateSubject::Named(name.unwrap_or_default()),
        },
        grace: fields.get("grace", coerce::duration)?.unwrap_or_default(),
        address: fields.get("address", server::address)?.map(|(host, port)| (host, port.unwrap_or(443))),
    }))
}
