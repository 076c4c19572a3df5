//! All that defines a check for its user, one file for each: options, positionals, examples and parser.

mod admission;
pub mod api;
pub mod certificate;
pub mod doctor;
pub mod helm;
pub mod http;
mod manifest;
mod namespace;
pub mod node;
mod objects;
pub mod resource;
pub mod server;
pub mod tcp;
pub mod webhook;

use serde_json::{Map, Value};

use super::Invalid;
use super::fields::Fields;
use super::objects::Objects;
use super::table::{Opt, Type, opt};

pub const CHECKS: &[Definition] = &[
    namespace::DEFINITION,
    webhook::DEFINITION,
    resource::DEFINITION,
    certificate::DEFINITION,
    admission::DEFINITION,
    manifest::DEFINITION,
    helm::DEFINITION,
    http::DEFINITION,
    tcp::DEFINITION,
    node::DEFINITION,
    api::DEFINITION,
    doctor::DEFINITION,
];

/// The validated options of a check.
#[derive(Clone)]
pub enum Spec {
    Namespace(String, State),
    Webhook(webhook::Webhook),
    Resource(Box<resource::Resource>),
    Certificate(certificate::Certificate),
    Admission(Objects),
    Manifest(Objects, State),
    Helm(helm::Helm),
    Http(Box<http::Http>),
    Tcp(tcp::Tcp),
    Node(node::Node),
    Api(Option<api::Version>),
    Doctor(doctor::Doctor),
}

/// The option `state` of `namespace`, `manifest` and `helm`.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    Absent,
}

impl State {
    const fn option(help: &'static str) -> Opt {
        opt("state", Type::Str, help).choices(&["ready", "absent"])
    }

    fn read(fields: &Fields) -> Result<Self, Invalid> {
        Ok(if fields.choice("state")? == "absent" { Self::Absent } else { Self::Ready })
    }
}

pub struct Definition {
    pub name: &'static str,
    pub summary: &'static str,
    /// Each is also a flag, unless it says otherwise.
    pub options: &'static [Opt],
    pub positionals: &'static [Positional],
    pub shorthand: Option<Shorthand>,
    /// Command lines, without the program's name.
    pub examples: &'static [&'static str],
    pub(super) read: fn(&Fields) -> Result<Spec, Invalid>,
}

/// An argument that stands for an option.
pub struct Positional {
    pub option: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
    pub required: bool,
    /// It takes all the arguments that are left.
    pub many: bool,
}

const fn positional(option: &'static str, value_name: &'static str, help: &'static str) -> Positional {
    Positional { option, value_name, help, required: false, many: false }
}

impl Positional {
    const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    const fn many(self) -> Self {
        Self { many: true, ..self }
    }
}

/// Forms that only the command line has, and how they become options.
pub struct Shorthand {
    pub flags: &'static [Opt],
    pub expand: fn(&mut Map<String, Value>) -> Result<(), &'static str>,
}

pub fn named(name: &str) -> Option<&'static Definition> {
    CHECKS.iter().find(|check| check.name == name)
}
