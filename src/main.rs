//! The `kube-converge` binary: an Ansible module and a command line.

fn main() -> std::process::ExitCode {
    kube_converge::main()
}
