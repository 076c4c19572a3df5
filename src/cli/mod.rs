//! The command line.

mod check_file;
mod commands;
mod flags;
mod judge;
mod lint;
mod migrate;
mod output;

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgMatches, FromArgMatches};

use crate::engine::Runner;
use crate::options::{Request, checks, table};
use check_file::CheckFile;
use output::Output;

const LOGS_ON_A_TERMINAL: u8 = 10;

/// Whether a lone argument is Ansible's file, and not a command or a misspelt one.
pub fn is_arguments_file(argument: &OsStr) -> bool {
    let text = argument.to_string_lossy();
    let is_file = || Path::new(argument).is_file() && commands::all().find_subcommand(argument).is_none();
    text == "-" || (!text.starts_with('-') && (text.contains('/') || is_file()))
}

pub fn run(arguments: Vec<OsString>) -> u8 {
    let mut command = commands::all();
    if arguments.first().and_then(|program| Path::new(program).file_name())
        == Some("kubectl-converge".as_ref())
    {
        command = command.bin_name("kubectl converge");
    }
    let matches = match command.try_get_matches_from_mut(command_first(arguments)) {
        Ok(matches) => matches,
        Err(error) => return usage(&without_secrets(error)),
    };
    match matches.subcommand() {
        Some(("judge", matches)) => with_arguments(matches, judge::run),
        Some(("lint", matches)) => with_arguments(matches, lint::run),
        Some(("migrate", matches)) => with_arguments(matches, migrate::run),
        Some(("schema", _)) => output::print(&format!("{:#}\n", table::schema())),
        Some(("completions", matches)) => completions(matches),
        Some((name, matches)) => Output::of(matches).converge(|runner| request(runner, name, matches)),
        None => 2,
    }
}

fn with_arguments<A: FromArgMatches>(matches: &ArgMatches, run: fn(&A) -> u8) -> u8 {
    A::from_arg_matches(matches).map_or_else(|error| usage(&error), |arguments| run(&arguments))
}

/// Help and the version come as errors too.
fn usage(error: &clap::Error) -> u8 {
    let _ = error.print();
    if error.use_stderr() { 2 } else { 0 }
}

/// A stray word may be a token, as after `--token=` and a blank. Only what is spelt like a flag or a command is quoted.
fn without_secrets(mut error: clap::Error) -> clap::Error {
    let typed = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => ContextKind::InvalidValue,
    };
    let is_plain =
        |word: &str| word.len() <= 24 && word.chars().all(|c| c.is_ascii_alphabetic() || "-_/".contains(c));
    if error.get(typed).is_some_and(|word| !is_plain(&word.to_string())) {
        error.insert(typed, ContextValue::String("***".to_owned()));
        error.remove(ContextKind::Suggested);
    }
    error
}

/// kubectl takes its flags before the command too: `-n shop resource deploy/web`.
fn command_first(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let spells = |flag: &Arg, word: &str| {
        flag.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long))
            || flag.get_short().is_some_and(|short| word == format!("-{short}"))
    };
    let takes_value = |word: &str| {
        let has_value = |flag: &Arg| flag.get_action().takes_values() && !flag.is_require_equals_set();
        flags::shared().iter().any(|flag| has_value(flag) && spells(flag, word))
    };
    let mut index = 1;
    while let Some(word) =
        arguments.get(index).and_then(|word| word.to_str()).filter(|word| word.starts_with('-'))
    {
        index += if takes_value(word) { 2 } else { 1 };
    }
    if index < arguments.len() {
        arguments[1..=index].rotate_right(1);
    }
    arguments
}

fn request(runner: &mut Runner, command: &str, matches: &ArgMatches) -> Result<Request, String> {
    let with_flags = |mut options| {
        flags::override_run_options(&mut options, matches);
        if std::io::stdout().is_terminal() {
            options.entry("logs").or_insert(LOGS_ON_A_TERMINAL.into());
        }
        options
    };
    let parse = |runner: &mut Runner, options| {
        runner.read(Request::timeout_in(&options), || Request::parse(&options))
    };
    if let Some(check) = checks::named(command) {
        let options = with_flags(flags::check_options(check, matches)?);
        return parse(runner, options).map_err(|invalid| invalid.to_string());
    }
    let path = matches.get_one::<PathBuf>("FILE").ok_or("`run` needs a file")?;
    let file = runner.read(Request::timeout_in(&with_flags(Default::default())), || CheckFile::read(path))?;
    parse(runner, with_flags(file.options())).map_err(|invalid| file.locate(&invalid))
}

fn completions(matches: &ArgMatches) -> u8 {
    let Some(shell) = matches.get_one::<clap_complete::Shell>("SHELL") else {
        return 2;
    };
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut commands::all(), "kube-converge", &mut script);
    output::print(&String::from_utf8_lossy(&script))
}

#[cfg(test)]
pub mod tests {
    use super::*;

    #[test]
    fn flags_may_come_before_the_command() {
        let words = |line: &str| line.split(' ').map(OsString::from).collect::<Vec<_>>();
        assert_eq!(
            command_first(words("k -n api -v --timeout=3 resource po")),
            words("k resource -n api -v --timeout=3 po")
        );
        assert_eq!(command_first(words("k --help")), words("k --help"));
    }

    #[test]
    fn a_refusal_quotes_a_misspelling_but_no_secret() {
        let refusal = |line: &str| {
            without_secrets(commands::all().try_get_matches_from(line.split(' ')).unwrap_err()).to_string()
        };
        for line in [
            "k http http://shop -H Authorization: hunter2",
            "k api --token= hunter2",
            "k http http://shop --token:hunter2",
            "k api -o https://me:hunter2@shop",
            "k me:hunter2@shop",
        ] {
            assert!(
                refusal(line).contains("'***'") && !refusal(line).contains("hunter2"),
                "{}",
                refusal(line)
            );
        }
        assert!(refusal("k api --timout 3").contains("'--timout'"));
        assert!(refusal("k namespce a").contains("'namespce'"));
    }

    #[test]
    fn every_example_in_the_help_is_a_valid_command() {
        commands::all().debug_assert();
        for command in commands::all().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> =
                help.lines().filter_map(|line| Some(&line[line.find("kube-converge ")?..])).collect();
            assert!(!examples.is_empty(), "{} has no example", command.get_name());
            examples.into_iter().for_each(require_valid);
        }
    }

    pub fn require_valid(example: &str) {
        let words = example.split_whitespace().take_while(|word| !["|", ">", "#"].contains(word));
        let matches = commands::all().try_get_matches_from(words.map(|word| word.trim_matches('\'')));
        let matches = matches.unwrap_or_else(|error| panic!("{example}: {error}"));
        let (name, matches) = matches.subcommand().unwrap();
        if let Some(check) = checks::named(name) {
            let mut options = flags::check_options(check, matches).unwrap();
            flags::override_run_options(&mut options, matches);
            crate::options::validate(&options, &|_| false)
                .unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
