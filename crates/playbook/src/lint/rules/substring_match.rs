use super::{Rule, Severity, Violation};
use crate::lint::{Context, hint, pipeline::KubectlPipeline};
use crate::{
    Task, is_one_of,
    jinja::Expr,
    shell::{Command, Script},
};
use text::yaml::Position;

pub const RULE: Rule = Rule {
    name: "substring-match",
    severity: Severity::Error,
    summary: "A substring test also matches the bad case",
    explanation: "\
`'Ready' in stdout` and `grep Ready` also match NotReady. `'0' in stdout` also
matches a count of 10.

Exact comparisons are fine, and so are delimited ones such as `' Ready '`,
`grep -w` and `in stdout_lines`.",
    faulty: "\
- name: Wait for the node
  command: kubectl get node worker-1
  register: node
  until: \"'Ready' in node.stdout\"
  retries: 30",
    fixed: "\
- name: Wait for the node
  kube_converge: { check: resource, kind: Node, name: worker-1 }",
    check,
};

/// A good state, and the bad one that contains it.
const TRAPS: [(&str, &str); 4] =
    [("Ready", "NotReady"), ("ready", "notready"), ("healthy", "unhealthy"), ("available", "unavailable")];

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let keywords = ["until", "failed_when", "that", "when"];
    let in_keyword = |keyword| in_conditions(context, task, keyword);
    keywords.into_iter().find_map(in_keyword).or_else(|| in_grep(context, task))
}

fn in_conditions(context: &Context, task: &Task, keyword: &str) -> Option<Violation> {
    // An inherited `when` would be reported for every task of its block.
    if keyword == "when" && (task.keyword("when").is_none() || task.module() == "debug") {
        return None;
    }
    let conditions = task.conditions(keyword);
    let parts = || conditions.iter().flat_map(Expr::parts);
    parts().filter_map(substring_test).find_map(|(needle, variable)| {
        let source = context.playbook.registrar(variable, task)?;
        let position = task.position_of(keyword);
        if may_be_number(needle) && prints_count(source) {
            let wanted = needle.as_text().unwrap_or("expected | int");
            return Some(Violation::new(
                position,
                "a number is looked for inside a count, so 0 also matches 10",
                "Compare the whole count:",
                &format!("{keyword}: {variable}.stdout != '' and {variable}.stdout | int == {wanted}"),
            ));
        }
        let needle = needle.as_text()?;
        let pipeline = KubectlPipeline::of(source).or_else(|| KubectlPipeline::at_end(source))?;
        let (_, bad) = TRAPS.into_iter().find(|(good, _)| *good == needle)?;
        let is_excluded = parts().filter_map(Expr::as_text).any(|text| names(text, bad));
        (may_print_both(&pipeline, needle) && !is_excluded).then(|| violation(position, needle, bad, source))
    })
}

fn in_grep(context: &Context, task: &Task) -> Option<Violation> {
    let pipeline = KubectlPipeline::of(task).filter(|pipeline| pipeline.call.is("get"))?;
    let is_loose = |stage: &Command| {
        let pattern = stage.arguments().find(|word| !word.starts_with('-')).unwrap_or_default();
        let ignores_case = stage.has_flag('i', "ignore-case");
        match stage.program() {
            "awk" => pattern.starts_with("/Ready/") && !pattern.contains("NotReady"),
            _ => {
                stage.is_grep()
                    && (pattern == "Ready" || (ignores_case && pattern.eq_ignore_ascii_case("ready")))
                    && !is_whole_word(stage)
            }
        }
    };
    let mut words = pipeline.stages().iter().filter(|s| !is_loose(s)).flat_map(Command::arguments);
    let is_narrowed =
        words.any(|word| names(word, "ready")) || task.jinja().iter().any(|source| source.contains("Ready"));
    let decides = || task.is_retried() || task.is_gate() || context.is_output_used_later(task);
    let lists_nodes = pipeline.call.is_about_nodes() && pipeline.call.prints_table();
    (lists_nodes && pipeline.stages().iter().any(is_loose) && !is_narrowed && decides())
        .then(|| violation(task.module_position(), "Ready", "NotReady", task))
}

fn violation(position: Position, good: &str, bad: &str, source: &Task) -> Violation {
    let message = format!("`{good}` also matches `{bad}`");
    Violation::new(position, message, "Match the whole word, as `grep -w` does.", "")
        .or("Or write:", hint::nearest(source))
}

fn names(text: &str, word: &str) -> bool {
    text.to_lowercase().contains(&word.to_lowercase())
}

fn is_whole_word(grep: &Command) -> bool {
    grep.has_flag('w', "word-regexp") || grep.has_flag('x', "line-regexp")
}

/// The needle and the variable of `'x' in r.stdout`, `r.stdout.find('x')` and their like.
fn substring_test(part: &Expr) -> Option<(&Expr, &str)> {
    let (needle, haystack) = match part {
        Expr::Binary(needle, "in", haystack) => (&**needle, &**haystack),
        Expr::Test(haystack, name, arguments) | Expr::Filter(haystack, name, arguments)
            if is_one_of(name, "search regex regex_search regex_findall contains") =>
        {
            (arguments.first()?, &**haystack)
        }
        Expr::Filter(lines, name, arguments) if is_one_of(name, "select reject") => {
            return match arguments.as_slice() {
                [test, needle] if test.as_text() == Some("search") => {
                    Some((needle, owner(lines, "stdout_lines")?))
                }
                _ => None,
            };
        }
        Expr::Call(callee, arguments) => match callee.as_field()? {
            (haystack, "find" | "count") => (arguments.first()?, haystack),
            _ => return None,
        },
        _ => return None,
    };
    Some((needle, stdout_owner(haystack)?))
}

fn stdout_owner(text: &Expr) -> Option<&str> {
    match text {
        Expr::Filter(inner, name, _) if is_one_of(name, "trim lower string default d") => stdout_owner(inner),
        Expr::Call(callee, _) => match callee.as_field()? {
            (inner, "strip" | "lower") => stdout_owner(inner),
            _ => None,
        },
        Expr::Filter(lines, name, _) if is_one_of(name, "first last") => owner(lines, "stdout_lines"),
        Expr::Index(lines, index) if index.as_text().is_none() => owner(lines, "stdout_lines"),
        _ => owner(text, "stdout"),
    }
}

/// The `r` of `r.field`.
fn owner<'a>(expr: &'a Expr, field: &str) -> Option<&'a str> {
    expr.as_field().filter(|(_, name)| *name == field)?.0.as_name()
}

fn may_be_number(needle: &Expr) -> bool {
    needle.as_text().is_none_or(|text| text.parse::<u32>().is_ok())
}

fn prints_count(task: &Task) -> bool {
    let counts = |command: &Command| match command.program() {
        "wc" => true,
        "jq" => command.arguments().any(|program| program.ends_with("length")),
        _ => command.is_grep() && command.has_flag('c', "count"),
    };
    let steps = task.script().map(Script::steps).unwrap_or_default();
    let last = steps.iter().rfind(|step| !step.is_fallback);
    let fields = ["eplicas}", "numberReady}", "numberAvailable}", "numberUnavailable}"];
    let mut formats = task.calls.iter().filter_map(|call| call.value("output"));
    last.is_some_and(|step| step.commands.iter().any(counts))
        || formats.any(|format| fields.iter().any(|field| format.ends_with(field)))
}

fn may_print_both(pipeline: &KubectlPipeline, good: &str) -> bool {
    let narrows = |stage: &Command| {
        let is_loose = stage.is_grep() && !is_whole_word(stage) && stage.arguments().any(|w| w == good);
        !is_loose && stage.arguments().any(|word| names(word, good))
    };
    // A JSONPath that picks true conditions prints only their exact names.
    let picks_true = pipeline.call.value("output").is_some_and(|format| format.contains("True"));
    let is_read = pipeline.call.is("get") || pipeline.call.is("describe");
    is_read && !pipeline.call.has("raw") && !picks_true && !pipeline.stages().iter().any(narrows)
}
