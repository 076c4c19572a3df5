//! What surrounds a call of kubectl: the rest of its script, and the cluster that it reaches.

use super::Wait;
use crate::{
    Call, Task,
    jinja::{Piece, is_templated, mask, words},
    shell::{Command, Word},
};

const K3S_KUBECONFIG: &str = "/etc/rancher/k3s/k3s.yaml";

/// `commands` is the call's own command and those after it in its pipeline.
pub fn read(task: &Task, call: &Call, commands: &[Command], wait: &mut Wait) {
    check_script(task, commands, wait);
    read_cluster(task, call, &commands[0], wait);
    wait.allow_options(task, "cmd argv executable warn");
    if task.action.as_ref().is_some_and(|action| action.has_inline_options) {
        wait.doubt("The module has nothing like `creates`, `removes` or `chdir`.");
    }
    for word in &commands[0].words {
        if has_shell_variable(word) {
            wait.doubt("It uses a variable of the shell, which the module would not expand.");
        }
        if is_templated(&word.text) && words(&word.text).any(|word| word == "quote") {
            wait.doubt(
                "It quotes a value for the shell, and the module would take the quotes as part of it.",
            );
        }
    }
}

fn check_script(task: &Task, commands: &[Command], wait: &mut Wait) {
    let Some(script) = task.script() else { return };
    let own = &commands[0];
    let only_prepares = |command: &Command| match command.program() {
        "set" => true,
        "export" => command.arguments().all(|word| word.starts_with("KUBECONFIG=")),
        _ => false,
    };
    let is_alone = script.pipelines.last().is_some_and(|last| {
        let (own_pipeline, earlier) = (&last.commands, &script.pipelines[..script.pipelines.len() - 1]);
        own_pipeline.len() == commands.len()
            && std::ptr::eq(&own_pipeline[0], own)
            && !(last.is_negated || last.is_fallback || script.has_control_flow)
            && script.substituted.is_empty()
            && earlier.iter().flat_map(|pipeline| &pipeline.commands).all(only_prepares)
    });
    // `command` hands a pipe or a redirection to kubectl as an argument.
    let has_stray_operator = own
        .words
        .iter()
        .any(|word| word.text.starts_with(['|', '>', '<', '&', ';', '#']) || word.text.starts_with("2>"));
    if wait.is_filtered {
        wait.doubt(
            "It picks some of the objects with a filter, which only `name` or `label_selectors` could do.",
        );
    } else if commands.len() > 1 {
        wait.doubt("A pipeline decides its result.");
    }
    if !is_alone || has_stray_operator || own.output_file.as_deref().is_some_and(|file| file != "/dev/null") {
        wait.doubt("Its command does more than run kubectl once.");
    }
    let wrappers = &own.words[..own.words.len() - own.argv().len()];
    if script.is_wrapped || wrappers.iter().any(|word| !word.text.starts_with("KUBECONFIG=")) {
        wait.doubt("It runs kubectl as another user, in another shell, or with settings of its own.");
    }
}

fn read_cluster(task: &Task, call: &Call, command: &Command, wait: &mut Wait) {
    let words =
        task.script().into_iter().flat_map(|script| script.commands()).flat_map(|command| &command.words);
    let exported = words.filter(|word| word.text.starts_with("KUBECONFIG=")).last();
    let mut kubeconfig = call.value("kubeconfig").or(exported.map(|word| &word.text["KUBECONFIG=".len()..]));
    let is_named = kubeconfig.is_some()
        || task.inherited("environment").any(|variables| variables.get("KUBECONFIG").is_some());
    match command.argv()[0].basename() {
        "kubectl" | "oc" => {}
        "k3s" if is_named => {}
        "k3s" => {
            kubeconfig = Some(K3S_KUBECONFIG);
            wait.doubt(
                "`k3s kubectl` has a kubeconfig of its own, unless the host's environment names another.",
            );
        }
        _ if command.argv()[0].is_dynamic => {
            wait.doubt("A variable stands for kubectl, and may hide `--kubeconfig`.")
        }
        _ => wait.doubt("This kubectl has a kubeconfig of its own."),
    }
    let is_absolute =
        |path: &str| path.starts_with(['/', '~']) || path.starts_with("{{") || path.starts_with("$HOME/");
    if kubeconfig.is_some_and(|path| !is_absolute(path)) || exported.is_some_and(has_shell_variable) {
        wait.doubt("The path of its kubeconfig depends on the shell or on its directory.");
    }
    let given =
        [("kubeconfig", kubeconfig), ("context", call.value("context")), ("host", call.value("server"))];
    wait.cluster = given.into_iter().filter_map(|(option, value)| Some((option, value?.into()))).collect();
}

/// The module expands `$HOME` at the start of a path, and nothing else.
fn has_shell_variable(word: &Word) -> bool {
    let path = ["KUBECONFIG=", "--kubeconfig="].iter().find_map(|start| word.text.strip_prefix(start));
    let text = path.unwrap_or(&word.text);
    let pieces = mask(text.strip_prefix("$HOME/").unwrap_or(text));
    pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains('$')))
}
