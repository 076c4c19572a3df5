//! Wait until a Kubernetes cluster really works.

#![warn(missing_docs)]

mod causes;
mod checks;
mod cli;
mod client;
mod cluster;
mod engine;
pub mod harness;
#[cfg(test)]
mod manual;
mod module;
mod net;
mod options;
mod probe;
mod report;
mod trace;

/// The program's entry point. It is public for the binary's sake and is not a stable API.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    match &arguments[..] {
        [_, file] if cli::is_arguments_file(file) => module::run(file.as_ref()),
        _ => cli::run(arguments),
    }
    .into()
}
