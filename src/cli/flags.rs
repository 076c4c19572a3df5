//! Flags, made from the table of options under kubectl's names, and turned back into options.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, ValueHint, value_parser};
use serde_json::{Map, Value};

use crate::request::options::{CHECKS, CheckOptions, Opt, RUN, Type};

/// Where kubectl has a name for an option: the option, the long flag and the short one.
const KUBECTL_NAMES: &[(&str, &str, Option<char>)] = &[
    ("namespace", "namespace", Some('n')),
    ("label_selectors", "selector", Some('l')),
    ("field_selectors", "field-selector", None),
    ("all_namespaces", "all-namespaces", Some('A')),
    ("src", "filename", Some('f')),
    ("host", "server", Some('s')),
    ("api_key", "token", None),
    ("ca_cert", "certificate-authority", None),
    ("client_cert", "client-certificate", None),
];

/// Options that are positional, or have another form or none on a command line.
const NOT_FLAGS: [&str; 5] = ["checks", "definition", "kind", "name", "validate_certs"];

fn flagged(options: &'static [Opt]) -> impl Iterator<Item = &'static Opt> {
    options.iter().filter(|opt| !NOT_FLAGS.contains(&opt.name))
}

fn flag(opt: &Opt) -> Arg {
    let own_name = opt.name.replace('_', "-");
    let flag = match KUBECTL_NAMES.iter().find(|(name, ..)| *name == opt.name) {
        Some((_, long, short)) if *long == own_name => Arg::new(opt.name).long(long).short(*short),
        Some((_, long, short)) => Arg::new(opt.name).long(long).short(*short).alias(own_name),
        None => Arg::new(opt.name).long(own_name),
    };
    let help = match opt.name {
        "kubeconfig" => "The kubeconfig file",
        "src" => "A manifest file, a directory of them, or - for standard input",
        "condition" => "A condition to wait for: Type or Type=Status",
        "namespace" => "The namespace; the default is the context's",
        _ => opt.help.trim_end_matches('.'),
    };
    let default =
        opt.default.filter(|_| opt.r#type != Type::Bool).map(|default| format!(" [default: {default}]"));
    let flag = flag.help(format!("{help}{}", default.unwrap_or_default()));
    match opt.r#type {
        Type::Bool => flag.action(ArgAction::SetTrue),
        Type::List => flag.action(ArgAction::Append).value_name("SELECTOR"),
        Type::Path if opt.name == "src" => flag.action(ArgAction::Append).value_name("PATH").required(true),
        Type::Path => flag.value_name("FILE").value_hint(ValueHint::FilePath),
        Type::Duration => flag.value_name("DURATION"),
        Type::Int => flag.value_name("N"),
        _ if opt.choices.is_empty() => flag.value_name(opt.name.to_uppercase()),
        _ => flag.value_name(opt.name.to_uppercase()).value_parser(opt.choices.to_vec()),
    }
}

/// The flags of every command that looks at a cluster.
pub fn shared() -> Vec<Arg> {
    let run = flagged(RUN).map(|opt| match opt.name {
        "timeout" | "stable_for" | "namespace" => flag(opt),
        _ => flag(opt).help_heading("Connection"),
    });
    let insecure = Arg::new("insecure")
        .long("insecure-skip-tls-verify")
        .help("Do not verify the API server's certificate")
        .help_heading("Connection")
        .value_name("BOOL")
        .value_parser(value_parser!(bool))
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true");
    let output = [
        Arg::new("output")
            .long("output")
            .short('o')
            .value_name("FORMAT")
            .value_parser(["text", "json", "junit"])
            .default_value("text")
            .help("How to print the result"),
        Arg::new("junit")
            .long("junit")
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .help("Also write a JUnit report to this file"),
        Arg::new("verbose")
            .long("verbose")
            .short('v')
            .action(ArgAction::Count)
            .help("Trace requests and changes of reason on standard error"),
    ];
    run.chain([insecure]).chain(output.map(|flag| flag.help_heading("Output"))).collect()
}

pub fn of_check(check: &CheckOptions) -> Vec<Arg> {
    let name = Arg::new("name").value_name("NAME");
    let mut flags = match check.name {
        "namespace" => vec![name.required(true).help("The namespace")],
        "webhook" => vec![name.value_name("SERVICE").conflicts_with("service").help("The same as --service")],
        "certificate" => vec![name.help("The Certificate")],
        "resource" => vec![
            Arg::new("kind")
                .value_name("KIND[/NAME]")
                .required(true)
                .help("The kind, spelt as kubectl allows"),
            name.help("The object; without one, every match"),
            Arg::new("for")
                .long("for")
                .value_name("STATE")
                .conflicts_with_all(["state", "condition", "jsonpath"])
                .help("As in kubectl wait: create, delete, condition=TYPE or jsonpath={PATH}=VALUE"),
        ],
        _ => Vec::new(),
    };
    flags.extend(flagged(check.options).map(flag));
    flags
}

fn given(matches: &ArgMatches, opt: &Opt) -> Option<Value> {
    if opt.r#type == Type::Bool {
        return matches.get_flag(opt.name).then_some(Value::Bool(true));
    }
    let mut values: Vec<Value> =
        matches.get_many::<String>(opt.name)?.map(|text| text.as_str().into()).collect();
    if values.len() == 1 { values.pop() } else { Some(values.into()) }
}

pub fn check_options(check: &str, matches: &ArgMatches) -> Result<Map<String, Value>, String> {
    let own = CHECKS.iter().filter(|options| options.name == check).flat_map(|check| flagged(check.options));
    let mut options: Map<_, _> =
        own.filter_map(|opt| Some((opt.name.to_owned(), given(matches, opt)?))).collect();
    let mut set = |name: &str, value: &str| options.insert(name.to_owned(), value.into());
    let word = |id| matches.try_get_one::<String>(id).ok().flatten().map(String::as_str);
    set("check", check);
    if let Some(name) = word("name") {
        set(if check == "webhook" { "service" } else { "name" }, name);
    }
    if let Some(kind) = word("kind") {
        let (kind, name) = kind.split_once('/').map_or((kind, None), |(kind, name)| (kind, Some(name)));
        set("kind", kind);
        if name.and_then(|name| set("name", name)).is_some() {
            return Err("give one object, as KIND/NAME or KIND NAME; `run` takes several".to_owned());
        }
    }
    if let Some(state) = word("for") {
        match (state, state.split_once('=')) {
            ("create", _) => set("state", "present"),
            ("delete", _) => set("state", "absent"),
            (_, Some((name @ ("condition" | "jsonpath"), value))) => set(name, value),
            _ => {
                return Err("--for takes create, delete, condition=TYPE or jsonpath={PATH}=VALUE".to_owned());
            }
        };
    }
    Ok(options)
}

/// A flag wins over a file, however the file spells the option.
pub fn override_run_options(options: &mut Map<String, Value>, matches: &ArgMatches) {
    for opt in RUN {
        let value = match opt.name {
            "validate_certs" => matches.get_one::<bool>("insecure").map(|insecure| (!insecure).into()),
            name if NOT_FLAGS.contains(&name) => None,
            _ => given(matches, opt),
        };
        if let Some(value) = value {
            options.retain(|key, _| !opt.aliases.contains(&key.as_str()));
            options.insert(opt.name.to_owned(), value);
        }
    }
}
