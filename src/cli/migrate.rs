//! `kube-converge migrate`.

use std::path::PathBuf;

use super::lint::{complain, print};
use crate::harness::VALIDATOR;
use playbook::lint::output::json;
use playbook::migrate::{self, output};

pub const EXAMPLES: &str = "\
Examples:
  kube-converge migrate roles/ site.yml
  kube-converge migrate --write roles/ site.yml
  kube-converge migrate -o json .

Exit status: 0 every file was read, 2 a file could not be read or written.";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Playbooks, task files and directories
    #[arg(value_name = "PATH", required = true, value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,

    /// Rewrite the files in place, and print no diff
    #[arg(long)]
    write: bool,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// A unified diff, then the waits that stay
    Text,
    /// One object with `waits` and `errors`
    Json,
}

/// Returns the exit status.
pub fn run(args: &Args) -> u8 {
    if args.write && args.paths.iter().any(|path| path.as_os_str() == "-") {
        complain("`--write` needs files: standard input cannot be rewritten in place");
        return 2;
    }
    let mut migration = migrate::plan(&args.paths, VALIDATOR);
    if args.write {
        migration.write();
    }
    for unreadable in &migration.errors {
        complain(&unreadable.to_string());
    }
    let text = match args.output {
        Format::Json => json(&migration),
        Format::Text if args.write || migration.changes.is_empty() => output::summary(&migration, args.write),
        Format::Text => format!("{}\n{}", output::diff(&migration), output::summary(&migration, false)),
    };
    print(&text, if migration.errors.is_empty() { 0 } else { 2 })
}
