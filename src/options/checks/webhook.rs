//! The options of `webhook`.

use super::server::{self, ServiceName};
use super::{Definition, Spec, positional};
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, coerce, names};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "webhook",
    summary: "Wait until every backend of a webhook answers with a certificate that the API server trusts",
    options: &[
        opt("service", Type::Str, "Check the webhooks that call this Service: NAME or NAMESPACE/NAME."),
        opt("configuration", Type::Str, "Check the webhooks of this webhook configuration or CRD."),
        server::MIN_COUNT,
        opt("probe", Type::Str, "How far to go with each backend: an HTTP request, only the TLS handshake, or no connection at all.").choices(&["http", "tls", "none"]),
        opt("end_to_end", Type::Bool, "Make the API server itself call the webhook, by a dry run of an update that changes nothing.").default("true"),
    ],
    positionals: &[positional("service", "SERVICE", "The same as --service")],
    shorthand: None,
    examples: &[
        "webhook metallb-webhook-service -n metallb-system",
        "webhook --configuration cert-manager-webhook --stable-for 5s",
        "webhook --timeout 0    # every webhook in the cluster, once",
    ],
    read,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub subject: WebhookSubject,
    pub min_count: Option<usize>,
    pub probe: Depth,
    pub end_to_end: bool,
}

impl Default for Webhook {
    fn default() -> Self {
        Self { subject: WebhookSubject::All, min_count: None, probe: Depth::Http, end_to_end: true }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum WebhookSubject {
    #[default]
    All,
    Service {
        namespace: Option<String>,
        name: String,
    },
    Configuration(String),
}

/// How far a probe goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Depth {
    None,
    Tls,
    #[default]
    Http,
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.at_most_one_of(&["service", "configuration"])?;
    let service = fields.get("service", server::service_name)?;
    let service = service.map(|ServiceName { namespace, name }| WebhookSubject::Service { namespace, name });
    let configuration = fields.name("configuration", names::subdomain)?.map(WebhookSubject::Configuration);
    Ok(Spec::Webhook(Webhook {
        subject: service.or(configuration).unwrap_or_default(),
        min_count: fields.get("min_count", coerce::count)?,
        end_to_end: fields.get("end_to_end", coerce::boolean)?.unwrap_or(true),
        probe: match fields.choice("probe")? {
            "none" => Depth::None,
            "tls" => Depth::Tls,
            _ => Depth::Http,
        },
    }))
}
