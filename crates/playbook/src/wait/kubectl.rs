//! What `kubectl wait`, `rollout status` or `get` waits for.

use serde_json::Value;

use super::{
    Check, Wait, command, is_zero_duration,
    resource::{Goal, Objects},
    rows,
    until::{self, Length, Until, without},
};
use crate::{
    Call, Task, is_one_of,
    jinja::{Expr, Piece, mask},
    shell::Command,
};
use health::object::kinds;

const DEFAULT_WAIT_TIMEOUT: &str = "30s";
/// `rollout status` waits for ever, which the module never does.
const INSTEAD_OF_NO_TIMEOUT: &str = "1h";

const FLAGS_WITH_VALUES: &str = "namespace kubeconfig context selector field-selector output request-timeout";
const SWITCHES: &str = "all all-namespaces no-headers";

fn waits(call: &Call) -> bool {
    call.is("wait") || (call.is("rollout") && call.operands.first().is_some_and(|word| word.text == "status"))
}

pub fn is_wait(task: &Task) -> bool {
    let loops = task.script().is_some_and(|script| {
        script.pipelines.iter().any(|pipeline| matches!(pipeline.keyword, Some("while" | "until")))
            && script.commands().any(|command| command.program() == "sleep")
    });
    let only_gets = !task.calls.is_empty() && task.calls.iter().all(|call| call.is("get"));
    task.calls.iter().any(waits) || (only_gets && (task.is_retried() || loops))
}

/// `{% if a %} kubectl wait ... {% endif %}`, in which no call can be recognised.
pub fn is_wait_in_template(task: &Task) -> bool {
    let commands = task.script().into_iter().flat_map(|script| script.commands());
    let mut statements = commands.flat_map(|command| &command.words).filter(|word| word.has_control);
    let waits = |text: &str| {
        text.contains("kubectl") && (text.contains(" wait ") || text.contains(" rollout status "))
    };
    task.calls.is_empty() && statements.any(|word| waits(&word.text))
}

/// The call that matters most, with its command and those that its output passes through.
fn main_call(task: &Task) -> Option<(Call, &[Command])> {
    let script = task.script()?;
    let pipelines = script.pipelines.iter().chain(&script.substituted);
    let tails =
        pipelines.flat_map(|pipeline| (0..pipeline.commands.len()).map(|at| &pipeline.commands[at..]));
    let calls = tails.filter_map(|tail| Some((Call::recognise(&tail[0])?, tail)));
    calls.min_by_key(|(call, _)| (!waits(call), !call.is("get")))
}

pub fn read(task: &Task, wait: &mut Wait) -> Option<()> {
    let (call, commands) = main_call(task)?;
    let (until, objects) = (Until::of(task), objects(&call));
    wait.is_filtered = objects.names.is_empty()
        && (commands[1..].iter().any(rows::stage_picks_objects)
            || call
                .value("output")
                .is_some_and(|format| format.contains("?(") && rows::program_picks_objects(format))
            || rows::until_picks_objects(&until.parts)
            || (call.is("get") && rows::until_names_objects(&until.parts)));
    command::read(task, &call, commands, wait);
    check_arguments(&call, wait);
    // A list is a success even if it is empty.
    let is_bare_list = objects.names.is_empty() && until.parts.is_empty() && commands.len() == 1;
    if call.is("get") && (call.has("raw") || (is_bare_list && task.is_retried() && !objects.are_endpoints()))
    {
        read_api_probe(task, &call, &until, wait);
        return Some(());
    }
    let goal = match call.verb.as_deref() {
        Some("get") if commands.len() > 1 => None,
        Some("get") => goal_of_get(&call, &until, &objects).map_err(|doubt| wait.doubt(doubt)).ok(),
        _ if !until.parts.is_empty() => {
            wait.doubt(until::UNREADABLE);
            None
        }
        Some("wait") => goal_of_wait(&call, &objects).map_err(|doubt| wait.doubt(doubt)).ok(),
        _ => goal_of_rollout(&objects).map_err(|doubt| wait.doubt(doubt)).ok(),
    };
    wait.set_resource(objects, goal);
    let attempt = match (call.verb.as_deref(), call.value("timeout")) {
        (Some("wait"), given) => given.unwrap_or(DEFAULT_WAIT_TIMEOUT),
        (Some("rollout"), given) if given.is_none_or(is_zero_duration) => {
            wait.timeout = INSTEAD_OF_NO_TIMEOUT.into();
            return Some(());
        }
        (_, given) => given.unwrap_or("0"),
    };
    wait.set_kubectl_timeout(task, attempt);
    Some(())
}

fn objects(call: &Call) -> Objects<'_> {
    let (kinds, names) = call.targets();
    Objects {
        api_version: None,
        kinds,
        names,
        namespace: call.value("namespace"),
        all_namespaces: call.has("all-namespaces"),
        labels: call.value("selector").into(),
        fields: call.value("field-selector").into(),
    }
}

fn check_arguments(call: &Call, wait: &mut Wait) {
    for flag in &call.flags {
        let is_known = match (flag.name.as_str(), flag.value.as_deref()) {
            ("watch", None | Some("true")) => call.is("rollout"),
            ("for" | "timeout", Some(_)) => waits(call),
            ("raw", Some(_)) => true,
            (name, Some(_)) => is_one_of(name, FLAGS_WITH_VALUES),
            (name, None) => is_one_of(name, SWITCHES),
        };
        if !is_known {
            wait.doubt(format!("The module has nothing like the flag `--{}`.", flag.name));
        }
    }
    if call.has_hidden_arguments || call.operands.iter().any(|word| may_be_several(&word.text)) {
        wait.doubt("A variable may hold further arguments of kubectl.");
    }
    let (kinds, names) = call.targets();
    if (kinds.len() > 1 && !names.is_empty()) || kinds.contains(&"all") {
        wait.doubt("It names objects of several kinds, each of which needs a check of its own.");
    }
}

/// Whether the Jinja in an operand may give several words, or hides where the kind ends.
fn may_be_several(operand: &str) -> bool {
    mask(operand).iter().any(|piece| match piece {
        Piece::Expression(source) => ["/", "join", "stdout"].iter().any(|mark| source.contains(mark)),
        _ => false,
    })
}

fn read_api_probe(task: &Task, call: &Call, until: &Until, wait: &mut Wait) {
    wait.check = Check::new("api");
    wait.set_timeout(task, 0.into());
    if call.value("raw") != Some("/readyz") {
        wait.doubt("It waits for any answer of the API server, and the `api` check needs `/readyz` to pass.");
    } else if !until.parts.is_empty() {
        wait.doubt(until::UNREADABLE);
    }
}

fn goal_of_wait(call: &Call, objects: &Objects) -> Result<Goal, &'static str> {
    const UNREADABLE: &str = "Its `--for` says something that no option of the module says exactly.";
    if objects.names.is_empty() && !objects.are_selected() && !call.has("all") {
        return Err("It does not say outright which objects it waits for.");
    }
    let [goal] = Vec::from_iter(call.values("for"))[..] else {
        return Err("It needs exactly one `--for`: versions of kubectl differ on what several mean.");
    };
    match goal.split_once('=') {
        None if goal == "create" => Ok(Goal::Present(1)),
        None if goal == "delete" && (objects.are(&kinds::POD) || objects.have_unknown_kind()) => Err(
            "It passes once the old pods are gone, and `state: absent` would also wait for their replacements.",
        ),
        None if goal == "delete" => Ok(Goal::Absent),
        Some(("condition", condition)) => Ok(Goal::Tests(vec![("condition", condition.into())])),
        Some(("jsonpath", test)) => match test.find("}=").map(|end| (&test[..=end], &test[end + 2..])) {
            Some((path, value)) if finds_one(path) && !value.is_empty() && !value.contains(['"', '\'']) => {
                Ok(Goal::jsonpath(path, value.into()))
            }
            None if finds_one(test) => Goal::nonempty(test, objects).ok_or(UNREADABLE),
            _ => Err(UNREADABLE),
        },
        _ => Err(UNREADABLE),
    }
}

/// Whether a template of JSONPath is one path to one value.
/// Only conditions are known to be unique by their type.
fn finds_one(path: &str) -> bool {
    let inner = path.strip_prefix("{.").and_then(|rest| rest.strip_suffix('}'));
    inner.is_some_and(|inner| {
        !inner.contains(['{', '}', '*', ':', ','])
            && !inner.contains("..")
            && !inner.replace("conditions[?(@.type", "").contains('?')
    })
}

fn goal_of_rollout(objects: &Objects) -> Result<Goal, &'static str> {
    match objects.are_workloads() && objects.kinds.len() == 1 {
        true => Ok(Goal::Ready),
        false => Err("It is not known to be the rollout of a Deployment, a StatefulSet or a DaemonSet."),
    }
}

fn goal_of_get(call: &Call, until: &Until, objects: &Objects) -> Result<Goal, &'static str> {
    let path = call.value("output").and_then(|format| format.strip_prefix("jsonpath="));
    let is_output =
        |expr: &Expr| until.is_field(until::without_empty_default(without(expr, "trim")), "stdout");
    let parts = until.parts.iter().filter(|part| !until::defined(part).is_some_and(is_output));
    let goal =
        match (Vec::from_iter(parts).as_slice(), &objects.names[..], path.filter(|path| finds_one(path))) {
            // An index that is out of range makes kubectl fail.
            ([], [_, ..], _) if !call.value("output").is_some_and(|format| format.contains(['[', ' '])) => {
                Some(Goal::Present(1))
            }
            ([test], [_], Some(path)) => match (test, until::length(test)) {
                (_, (text, Length::AtLeast(1))) if is_output(text) => Goal::nonempty(path, objects),
                (Expr::Binary(left, "==", right), _) if is_output(left) => {
                    until.text_value(right).map(|value: Value| Goal::jsonpath(path, value))
                }
                _ => None,
            },
            _ => None,
        };
    goal.ok_or(until::UNREADABLE)
}
