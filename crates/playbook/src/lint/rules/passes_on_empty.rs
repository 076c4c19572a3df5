use super::{Rule, Severity, Violation};
use crate::creation::Target;
use crate::lint::{
    Context,
    attempt::{command_result, ends_retries, info_result, nothing_found, passes},
    hint,
    pipeline::{KubectlPipeline, Scenario},
};
use crate::{
    Call, Task, is_one_of,
    jinja::{Expr, Value, words},
    shell::Command,
    wait::{BAD_STATES, GOOD_STATES},
};

pub const RULE: Rule = Rule {
    name: "passes-on-empty",
    severity: Severity::Error,
    summary: "A wait for \"no bad lines\" holds when there are no lines at all",
    explanation: "\
Counting the pods that are not Running gives 0 when all is well. It also gives
0 before any pod exists, with a wrong namespace or label, and when kubectl
fails. Require that something was found as well.

Waits for a deletion, and waits for the API to answer, are fine. It is
only a warning if the objects may have been there before the play.",
    faulty: "\
- name: Wait for the pods
  shell: kubectl -n shop get pods --no-headers | grep -v Running | wc -l
  register: pending
  until: pending.stdout == '0'
  retries: 30",
    fixed: "\
- name: Wait for the pods
  kube_converge: { check: resource, kind: Pod, namespace: shop }",
    check,
};

const NOTHING_MATCHES: &str = "when nothing matches";
const ADVICE: &str = "Require at least one match, and that every match is ready:";
const ADVICE_ON_FILTER: &str = "Require at least one match, and that every match is ready. \
    The `resource` check does, if `name` or `label_selectors` can take the place of the filter.";

fn check(context: &Context, task: &Task) -> Option<Violation> {
    if task.calls.is_empty() && !task.is_info() {
        return None;
    }
    if KubectlPipeline::of(task).is_some_and(|pipeline| ignores_selection(context, task, &pipeline)) {
        let message =
            "`awk` succeeds whichever lines it selects, so this wait also ends when nothing matches";
        return Some(violation(task, message.to_owned()));
    }
    let cause = match task.is_info() {
        true => info_cause(context, task)?,
        false => retry_cause(context, task).or_else(|| script_cause(task))?,
    };
    if is_about_removal(task) || is_asserted_later(context, task) {
        return None;
    }
    let object = task.calls.first().map_or_else(|| Target::in_options(task), Target::in_call);
    // A failed call may end the retries and still fail the task, which is no false pass.
    let passes_on_failure = cause != NOTHING_MATCHES
        && KubectlPipeline::of(task)
            .is_none_or(|pipeline| passes(task, &pipeline.result(Scenario::CallFails)));
    let is_certain = passes_on_failure || context.is_still_to_come(task, &object);
    let message = format!("this waits until nothing is unhealthy, which also holds {cause}");
    Some(violation(task, message).or_release(context, task).certain_if(is_certain))
}

fn violation(task: &Task, message: String) -> Violation {
    match hint::nearest(task) {
        Some(check) => Violation::new(task.position_of("until"), message, ADVICE, &check),
        None => Violation::new(task.position_of("until"), message, ADVICE_ON_FILTER, ""),
    }
}

/// A retry on the success of an `awk` that selects lines, which nothing then reads.
/// Without pipefail, `pipe-hides-exit-code` speaks.
fn ignores_selection(context: &Context, task: &Task, pipeline: &KubectlPipeline) -> bool {
    let is_selection = |program: &str| {
        program.starts_with('/') || ["==", "!=", "~", "!/"].iter().any(|test| program.contains(test))
    };
    pipeline
        .stages()
        .last()
        .is_some_and(|last| last.program().ends_with("awk") && last.arguments().any(is_selection))
        && pipeline.call.is("get")
        && pipeline.has_pipefail
        && task.is_retried()
        && !(pipeline.fails_on_output() || pipeline.writes_file() || context.is_used_later(task))
        && passes(task, &command_result(Some(0), None))
        && passes(task, &pipeline.result(Scenario::NothingMatches))
}

fn info_cause(context: &Context, task: &Task) -> Option<&'static str> {
    let object = Target::in_options(task);
    if object.always_exists()
        || ends_retries(task, &info_result(Value::Opaque)) == Ok(Some(true))
        || context.has_seen(task, &object)
    {
        return None;
    }
    let selects_bad = task.option("field_selectors").is_some_and(|s| selects_bad(&s.to_string()));
    let holds = task.is_retried() && ends_retries(task, &nothing_found()) == Ok(Some(true));
    (holds && (selects_bad || until_looks_for_bad(task))).then_some(NOTHING_MATCHES)
}

fn retry_cause(context: &Context, task: &Task) -> Option<&'static str> {
    let pipeline = KubectlPipeline::of(task).filter(|_| task.is_retried())?;
    if !keeps_bad_lines(&pipeline) && !until_looks_for_bad(task) {
        return None;
    }
    // `until: r.rc == 0` waits for the API, unless the lines decide the status.
    let anything = command_result(Some(0), None);
    if !pipeline.fails_on_output() && ends_retries(task, &anything) == Ok(Some(true)) {
        return None;
    }
    let is_populated = context.recent(task).take(2).any(|earlier| waits_for_any(earlier, &pipeline.call));
    cause(&pipeline, is_populated, |result| ends_retries(task, result) == Ok(Some(true)))
}

fn script_cause(task: &Task) -> Option<&'static str> {
    let (pipeline, ends_on_success) =
        KubectlPipeline::of_condition(task).filter(|(q, _)| keeps_bad_lines(q))?;
    cause(&pipeline, false, |result| result.field("failed") == Value::Bool(!ends_on_success))
}

/// Whether `task` waits for the list that `call` gets to have items, in whatever state.
fn waits_for_any(task: &Task, call: &Call) -> bool {
    let is_same = |own: &Call| {
        own.resource() == call.resource()
            && ["namespace", "selector"].iter().all(|flag| own.value(flag) == call.value(flag))
    };
    let mut texts = task.node.descendants().filter_map(|node| node.text());
    let names_state = texts.any(|text| {
        Some(text) != task.name() && ["Running", "Ready"].iter().any(|state| text.contains(state))
    });
    KubectlPipeline::of(task).is_some_and(|pipeline| {
        is_same(&pipeline.call)
            && task.is_retried()
            && !names_state
            && ends_retries(task, &pipeline.result(Scenario::NothingMatches)) == Ok(Some(false))
    })
}

fn cause(
    pipeline: &KubectlPipeline,
    is_populated: bool,
    ends_wait: impl Fn(&Value) -> bool,
) -> Option<&'static str> {
    let call = &pipeline.call;
    // A named object is never an empty list, and a cluster that answers has nodes.
    let can_be_empty = call.name().is_none() && !Target::in_call(call).always_exists();
    let on_empty = can_be_empty && !is_populated && ends_wait(&pipeline.result(Scenario::NothingMatches));
    match (on_empty, ends_wait(&pipeline.result(Scenario::CallFails))) {
        _ if !call.is("get") || call.has("raw") => None,
        (true, true) => Some("when nothing matches and when kubectl fails"),
        (true, false) => Some(NOTHING_MATCHES),
        (false, true) => Some("when kubectl fails"),
        (false, false) => None,
    }
}

fn names_any(text: &str, states: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.any(|word| is_one_of(word, states))
}

/// A state such as Running, or a count such as 1/1.
fn names_good(text: &str) -> bool {
    names_any(text, GOOD_STATES) || ["1/1", "2/2", "/\\1"].iter().any(|all| text.contains(all))
}

fn names_bad(text: &str) -> bool {
    let is_count = |(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_digit() || c == '.');
    names_any(text, BAD_STATES) || text.match_indices("0/").any(is_count)
}

/// For a field selector, a JSONPath, or a program of awk or jq.
fn selects_bad(filter: &str) -> bool {
    let is_negated = ["!=", "!~", "!/", "! /", "| not", "|not"].iter().any(|not| filter.contains(not));
    match is_negated {
        // Whatever has not Succeeded is still there: such a wait is for pods to go.
        true => names_good(&filter.replace("Succeeded", "")),
        false => names_bad(filter),
    }
}

fn keeps_bad_lines(pipeline: &KubectlPipeline) -> bool {
    let stage_keeps_bad = |stage: &Command| match stage.is_grep() {
        true if stage.has_flag('v', "invert-match") => stage.arguments().any(names_good),
        true => stage.arguments().any(names_bad),
        false => stage.arguments().any(selects_bad),
    };
    let filters = pipeline.call.values("output").filter(|format| format.contains("?("));
    pipeline.call.values("field-selector").chain(filters).any(selects_bad)
        || pipeline.stages().iter().any(stage_keeps_bad)
}

/// For a condition that holds on no output: it names a bad state, or sets a good one aside.
fn until_looks_for_bad(task: &Task) -> bool {
    let own = hint::result_name(task);
    let sets_aside = |part: &Expr| match part {
        Expr::Filter(_, name, arguments) => {
            is_one_of(name, "reject rejectattr difference")
                || arguments.iter().any(|argument| matches!(argument.as_text(), Some("ne" | "!=")))
        }
        Expr::Binary(left, "==", right) => left.reads(own) && right.reads(own),
        _ => false,
    };
    task.conditions("until").iter().any(|condition| {
        let texts = || condition.parts().filter_map(Expr::as_text);
        // Field names are lower-case; the states that kubectl prints are not.
        let mut states = texts().filter(|text| !is_one_of(text, "failed succeeded"));
        states.any(selects_bad) || (condition.parts().any(sets_aside) && texts().any(names_good))
    })
}

fn is_about_removal(task: &Task) -> bool {
    let name = task.name().unwrap_or_default().to_lowercase();
    let stems = "delet terminat remov gone disappear drain evict clean uninstall";
    let mut goal = words(&name).take_while(|word| !is_one_of(word, "after before"));
    goal.any(|word| stems.split(' ').any(|stem| word.starts_with(stem)))
}

/// A later `assert` on the same result may require that something was found.
fn is_asserted_later(context: &Context, task: &Task) -> bool {
    let mut readers = context.playbook.readers_of(task);
    task.is_info() && readers.any(|reader| is_one_of(reader.module(), "assert fail"))
}
