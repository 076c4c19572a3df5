//! The options of `tcp`.

use super::server::{self, Service};
use super::{Definition, Spec, positional};
use crate::options::Invalid;
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "tcp",
    summary: "Wait until an address, or every backend of a Service, accepts a TCP connection",
    options: &[
        opt("address", Type::Str, "The HOST:PORT to connect to. This needs no cluster.").secret(),
        server::SERVICE,
        opt("port", Type::Str, "The Service's port, by number or name, if it has several. Or the port of an `address` that has none."),
        server::MIN_COUNT,
    ],
    positionals: &[positional("address", "HOST:PORT", "The same as --address")],
    shorthand: None,
    examples: &["tcp 192.0.2.10:6443 --timeout 2m", "tcp --service shop/postgres --port 5432"],
    read,
};

#[derive(Clone)]
pub enum Tcp {
    Address(String, u16),
    Service(Service),
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["address", "service"])?;
    fields.needs("min_count", "service")?;
    let Some((host, own_port)) = fields.get("address", server::address)? else {
        return Ok(Spec::Tcp(Tcp::Service(server::service(fields)?)));
    };
    match (own_port, fields.get("port", server::port_number)?) {
        (Some(_), Some(_)) => Err(fields.invalid("port", "`address` has a port already: give only one")),
        (None, None) if !fields.may_have("port") => {
            Err(fields.invalid("address", "`address` needs a port: HOST:PORT"))
        }
        (own, given) => Ok(Spec::Tcp(Tcp::Address(host, own.or(given).unwrap_or_default()))),
    }
}
