//! Why a wait cannot be replaced although its check is exact: its keywords, readers, variables and defaults.

use serde_json::Value;

use super::variables::Variables;
use crate::{
    Call, Task, as_bool, is_one_of,
    jinja::{Expr, is_templated, words},
    keywords::short_module_name,
    project::{Project, TaskFile},
    wait::{CONNECTION_OPTIONS, Wait, is_zero_duration},
};
use health::object::one_or_many;

pub fn check(task: &Task, file: &TaskFile, project: &Project, wait: &mut Wait) {
    check_keywords(task, wait);
    if is_result_used(task, file, project) {
        wait.doubt("Its registered result may be used later, and the module's result has other keys.");
        if wait.check.is("http") {
            wait.check.settings.push(("return_content", true.into()));
        } else if task.is_info() && wait.check.is("resource") {
            wait.check.settings.push(("return_resources", true.into()));
        }
    }
    if wait.doubts.is_empty() && has_other_defaults(task, file, project, wait) {
        wait.doubt("Some `module_defaults` may apply to only one of this task and the module.");
    }
    if wait.doubts.is_empty() {
        check_variables(&Variables { task, file, project }, wait);
    }
}

fn check_variables(variables: &Variables, wait: &mut Wait) {
    if let Some(call) = variables.task.calls.first() {
        if may_hold_arguments(call, variables) {
            wait.doubt("A variable may hold further arguments of kubectl.");
        }
        let limits = variables.values_in(call.value("timeout").unwrap_or_default());
        let is_zero =
            |limit: &Value| limit.as_f64() == Some(0.0) || limit.as_str().is_some_and(is_zero_duration);
        if call.is("rollout") && limits.iter().any(is_zero) {
            wait.doubt("Its `--timeout` may be 0, with which it waits for ever and the module looks once.");
        }
        if may_set_k8s_auth(variables) {
            wait.doubt("An `environment` may set `K8S_AUTH_` variables, which only the module would follow.");
        }
    }
    // Without these the module refuses the task, or has another default.
    let needed = "api_version kind name namespace address port value contains timeout";
    for (option, value) in wait.options().iter().filter(|(option, _)| is_one_of(option, needed)) {
        if one_or_many(value).iter().flat_map(|one| variables.values(one)).any(|value| value == "") {
            wait.doubt(format!("Its `{option}` may be empty or unset."));
        }
    }
}

fn may_hold_arguments(call: &Call, variables: &Variables) -> bool {
    let is_several = |value: &Value| {
        value.as_str().is_some_and(|text| text.starts_with('-') || text.trim().contains(char::is_whitespace))
    };
    let operands = || call.operands.iter().map(|word| word.text.as_str());
    let arguments = operands().chain(call.flags.iter().filter_map(|flag| flag.value.as_deref()));
    let is_unclear = |operand: &str| {
        variables.values(&operand.into()).iter().any(|value| match value.as_str() {
            Some(text) => text.contains('/') && !operand.contains('/'),
            None => value.is_null() && !is_called_one_name(operand),
        })
    };
    arguments.flat_map(|text| variables.values_in(text)).any(|value| is_several(&value))
        || operands().any(is_unclear)
}

/// `{{ pod_name }}` or `{{ item }}`, but not `{{ pods }}` or `{{ extra }}`.
fn is_called_one_name(operand: &str) -> bool {
    let singular = "name hostname nodename fqdn id item kind type node host pod deployment daemonset \
        statefulset job service secret crd namespace ns";
    let variable = operand.split('|').next().unwrap_or_default().replace('_', " ").to_lowercase();
    words(&variable).filter(|word| *word != "short").last().is_some_and(|word| is_one_of(word, singular))
}

/// kubectl ignores these variables.
fn may_set_k8s_auth(variables: &Variables) -> bool {
    let Variables { task, file, project } = variables;
    let own = task.inherited("environment").map(|node| node.to_json());
    let given = own.chain(from_callers("environment", task, file, project)).filter(|value| !value.is_null());
    let given = Vec::from_iter(given);
    let mut values = given.iter().flat_map(one_or_many).flat_map(|one| variables.values(one));
    values.any(|value| match value.as_object() {
        Some(all) => all.keys().any(|name| name.starts_with("K8S_AUTH_") || is_templated(name)),
        None => value != "",
    })
}

/// The values of a keyword that other files may hand down to the task.
fn from_callers(keyword: &str, task: &Task, file: &TaskFile, project: &Project) -> Vec<Value> {
    let has_play = task.scope.parents.first().is_some_and(|outermost| outermost.get("hosts").is_some());
    if has_play { Vec::new() } else { project.handed_down(keyword, file.path) }
}

fn check_keywords(task: &Task, wait: &mut Wait) {
    if task.keyword("failed_when").is_some() {
        wait.doubt("Its `failed_when` decides whether it fails.");
    }
    if task.may_be_on("ignore_errors") {
        wait.doubt("With `ignore_errors` it may be meant to fail, and the module may take longer to do so.");
    }
    if ["async", "poll"].iter().any(|key| task.keyword(key).is_some())
        || task.inherited("timeout").next().is_some()
    {
        wait.doubt("Its `async` or `timeout` keyword limits each attempt, and would limit the whole wait.");
    }
    let changed_when = task.keyword("changed_when").map(|node| as_bool(&node.to_json()));
    let changes = task.script().is_some() && changed_when.is_none();
    if changed_when == Some(None) || (changes && task.inherited("notify").next().is_some()) {
        wait.doubt("It matters whether it reports a change, and the module never does.");
    }
    let Some(action) = &task.action else { return };
    let mut values = [action.key.as_str(), "args"]
        .into_iter()
        .filter_map(|key| task.node.get(key))
        .flat_map(|node| node.descendants());
    let is_lost = |text: &str| {
        let has_comment =
            task.script().is_some() && text.split_whitespace().any(|word| word.starts_with('#'));
        has_comment || text.contains("{#") || (text.contains("{%") && task.script().is_some())
    };
    if values.any(|node| node.tag().is_some() || node.text().is_some_and(is_lost)) {
        wait.doubt("Its arguments hold a YAML tag, a comment or a Jinja statement, which would be lost.");
    }
}

fn is_result_used(task: &Task, file: &TaskFile, project: &Project) -> bool {
    let playbook = &file.playbook;
    let rescue_reads =
        || playbook.tasks.iter().flat_map(Task::jinja).any(|source| source.contains("ansible_failed_result"));
    if task.scope.is_rescued && rescue_reads() {
        return true;
    }
    let Some(name) = task.register() else {
        return task.keyword("register").is_some();
    };
    task.reads_on_entry(name)
        || playbook.is_read_by_scopes(name)
        || playbook.readers_of(task).any(|reader| reads_more_than_outcome(reader, name))
        || project.reads(name, file.path)
}

/// Every module's result tells whether it succeeded or was skipped.
fn reads_more_than_outcome(reader: &Task, name: &str) -> bool {
    reader.jinja().into_iter().any(|source| {
        let expr = Expr::parse(source);
        let is_outcome = |part: &&Expr| {
            matches!(part, Expr::Test(input, test, _)
                if input.as_name() == Some(name) && is_one_of(test, "succeeded success failed skipped defined"))
        };
        words(source).filter(|word| *word == name).count() > expr.parts().filter(is_outcome).count()
    })
}

/// Whether defaults may give the module another cluster or other options than the task had.
fn has_other_defaults(task: &Task, file: &TaskFile, project: &Project, wait: &Wait) -> bool {
    let own: Vec<Value> = task.inherited("module_defaults").map(|node| node.to_json()).collect();
    let elsewhere = from_callers("module_defaults", task, file, project);
    let uses_cluster = !wait.check.is("http") && !wait.check.is("tcp");
    let names_kubeconfig = wait.cluster.iter().any(|(option, _)| *option == "kubeconfig");
    let differs = |key: &str, options: &Value, is_own: bool| {
        let short = short_module_name(key.trim_start_matches("group/"));
        let only_connects =
            options.as_object().is_some_and(|all| all.keys().all(|key| is_one_of(key, CONNECTION_OPTIONS)));
        match short {
            _ if key.starts_with("group/converge.k8s.") || short == "kube_converge" => true,
            // Those of its own file are among its options.
            _ if short == task.module() => !is_own,
            "k8s" if key.starts_with("group/") && task.is_info() => {
                !only_connects || !wait.cluster.is_empty()
            }
            "k8s" | "helm" | "okd" | "k8s_info" => uses_cluster && !names_kubeconfig,
            _ => is_templated(key),
        }
    };
    let all = own.iter().map(|defaults| (defaults, true));
    let mut all = all
        .chain(elsewhere.iter().filter(|defaults| !own.contains(defaults)).map(|defaults| (defaults, false)));
    all.any(|(defaults, is_own)| {
        one_or_many(defaults).iter().any(|mapping| match mapping.as_object() {
            Some(by_module) => by_module.iter().any(|(key, options)| differs(key, options, is_own)),
            None => !mapping.is_null(),
        })
    })
}
