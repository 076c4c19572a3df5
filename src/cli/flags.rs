//! Flags, made from the table of options under kubectl's names, and turned back into options.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, ValueHint, value_parser};
use serde_json::{Map, Value};

use crate::options::checks::{Definition, Positional};
use crate::options::table::{Opt, RUN, Type};

fn flagged(options: &'static [Opt]) -> impl Iterator<Item = &'static Opt> {
    options.iter().filter(|opt| opt.flag.exists)
}

fn flag(opt: &Opt) -> Arg {
    let own_name = opt.name.replace('_', "-");
    let flag = match opt.flag.long {
        Some(long) => Arg::new(opt.name).long(long).alias(own_name),
        None => Arg::new(opt.name).long(own_name),
    };
    let help = opt.flag.help.unwrap_or(opt.help.trim_end_matches('.'));
    let default =
        opt.default.filter(|default| *default != "false").map(|default| format!(" [default: {default}]"));
    let flag = flag.short(opt.flag.short).required(opt.flag.required).help_heading(opt.flag.heading);
    let flag = flag.help(format!("{help}{}", default.unwrap_or_default()));
    match (opt.flag.repeated, opt.r#type) {
        (Some(value_name), _) => {
            // A list in YAML begins with a dash.
            flag.action(ArgAction::Append)
                .value_name(value_name)
                .allow_hyphen_values(value_name.contains("YAML"))
        }
        (_, Type::Bool) => switch(flag),
        (_, Type::Path) => flag.value_name("FILE").value_hint(ValueHint::FilePath),
        (_, Type::Duration) => flag.value_name("DURATION"),
        (_, Type::Int) => flag.value_name("N"),
        _ if opt.choices.is_empty() => flag.value_name(opt.name.to_uppercase()),
        _ => flag.value_name(opt.name.to_uppercase()).value_parser(opt.choices.to_vec()),
    }
}

/// `--flag` or `--flag=false`, as kubectl has it.
fn switch(flag: Arg) -> Arg {
    flag.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
}

/// The flags of every command that looks at a cluster.
pub fn shared() -> Vec<Arg> {
    let run = flagged(RUN).map(flag);
    let insecure = switch(Arg::new("validate_certs"))
        .long("insecure-skip-tls-verify")
        .help("Do not verify the API server's certificate")
        .help_heading("Connection")
        .value_parser(value_parser!(bool));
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

/// Its flag has the option's own name.
fn positional_id(positional: &Positional) -> String {
    format!("positional {}", positional.option)
}

fn own_options(check: &Definition) -> impl Iterator<Item = &'static Opt> {
    flagged(check.options).chain(check.shorthand.iter().flat_map(|shorthand| shorthand.flags))
}

pub fn of_check(check: &Definition) -> Vec<Arg> {
    let positionals = check.positionals.iter().map(|positional| {
        let argument = Arg::new(positional_id(positional)).value_name(positional.value_name);
        let argument = if positional.many { argument.action(ArgAction::Append) } else { argument };
        // clap does not ask for an argument while one that conflicts with it is given.
        argument.help(positional.help).required(positional.required).conflicts_with(positional.option)
    });
    positionals.chain(own_options(check).map(flag)).collect()
}

fn given(matches: &ArgMatches, id: &str) -> Option<Value> {
    let mut values: Vec<Value> = matches.get_many::<String>(id)?.map(|text| text.as_str().into()).collect();
    if values.len() == 1 { values.pop() } else { Some(values.into()) }
}

pub fn check_options(check: &Definition, matches: &ArgMatches) -> Result<Map<String, Value>, String> {
    let flags = own_options(check).map(|opt| (opt.name, given(matches, opt.name)));
    let positionals =
        check.positionals.iter().map(|each| (each.option, given(matches, &positional_id(each))));
    let all = flags.chain(positionals).chain([("check", Some(check.name.into()))]);
    let mut options = all.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
    if let Some(shorthand) = &check.shorthand {
        (shorthand.expand)(&mut options)?;
    }
    Ok(options)
}

/// A flag wins over a file, however the file spells the option.
pub fn override_run_options(options: &mut Map<String, Value>, matches: &ArgMatches) {
    for opt in RUN {
        let value = match opt.name {
            "validate_certs" => matches.get_one::<bool>(opt.name).map(|insecure| (!insecure).into()),
            // As in kubectl, one flag is one item, whatever commas it holds.
            name if opt.flag.exists && opt.r#type == Type::List => {
                matches.get_many::<String>(name).map(|items| items.cloned().collect())
            }
            name if opt.flag.exists => given(matches, name),
            _ => None,
        };
        if let Some(value) = value {
            options.retain(|key, _| !opt.aliases.contains(&key.as_str()));
            options.insert(opt.name.to_owned(), value);
        }
    }
}
