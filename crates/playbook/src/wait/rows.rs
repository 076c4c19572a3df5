//! Tells a filter that picks some objects from one that only tests the state of each.

use crate::{
    is_one_of,
    jinja::{Expr, is_templated},
    shell::Command,
};

pub const GOOD_STATES: &str = "running ready true completed succeeded bound available active healthy synced";
pub const BAD_STATES: &str = "pending containercreating crashloopbackoff crashloop imagepullbackoff \
    errimagepull podinitializing init error failed notready false unknown degraded unhealthy";

/// Headings, states that are neither good nor bad, and the words of regular expressions and Jinja tests.
const OTHER_WORDS: &str = "name namespace status no resources found none terminating evicted complete \
    schedulingdisabled digit space search match equalto eq ne";

/// Whether a pattern holds anything but states and counts.
fn names_objects(pattern: &str) -> bool {
    let pattern = pattern.to_lowercase();
    let without_escapes =
        pattern.split('\\').enumerate().map(|(at, part)| part.get(at.min(1)..).unwrap_or(part));
    let mut words = without_escapes.flat_map(|part| part.split(|c: char| !c.is_alphabetic()));
    let is_known = |word| [GOOD_STATES, BAD_STATES, OTHER_WORDS].iter().any(|list| is_one_of(word, list));
    let is_address =
        pattern.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && b".-".contains(&pair[1]))
            && !pattern.contains('[');
    is_templated(&pattern) || is_address || words.any(|word| !word.is_empty() && !is_known(word))
}

/// Whether a string or a regular expression in a program of awk, jq or JSONPath names objects.
pub fn program_picks_objects(program: &str) -> bool {
    let inside = |text: &str, mark| text.split(mark).skip(1).step_by(2).any(names_objects);
    let unquoted: String = program.split('"').step_by(2).collect();
    is_templated(program) || inside(program, '"') || inside(&unquoted, '\'') || inside(&unquoted, '/')
}

pub fn stage_picks_objects(stage: &Command) -> bool {
    match stage.program() {
        _ if stage.is_grep() => stage.arguments().any(|word| !word.starts_with('-') && names_objects(word)),
        "awk" | "gawk" | "mawk" | "sed" | "jq" | "yq" => {
            stage.arguments().any(|word| is_one_of(word, "-v --arg --argjson") || program_picks_objects(word))
        }
        "tail" => !stage.arguments().any(|word| word.contains('+')),
        program => !is_one_of(program, "wc cut tr sort uniq cat tee column xargs"),
    }
}

/// Whether a condition chooses among objects by their names, labels or nodes.
pub fn until_picks_objects(parts: &[Expr]) -> bool {
    parts.iter().flat_map(Expr::parts).any(|part| match part {
        Expr::Filter(_, name, arguments) if name != "map" => arguments.iter().any(|argument| {
            let text = argument.as_text().unwrap_or_default();
            let is_hidden_query = name == "json_query" && text.is_empty();
            is_hidden_query || text.contains("metadata.") || text.contains("nodeName")
        }),
        _ => false,
    })
}

/// Whether a condition looks for a name in what kubectl has printed.
pub fn until_names_objects(parts: &[Expr]) -> bool {
    let searches =
        |name: &str| is_one_of(name, "find count search match select reject contains regex_search");
    let any_name = |arguments: &[Expr]| arguments.iter().any(|text| text.as_text().is_none_or(names_objects));
    parts.iter().flat_map(Expr::parts).any(|part| match part {
        Expr::Binary(needle, "in", _) => any_name(std::slice::from_ref(needle)),
        Expr::Call(callee, arguments) => {
            callee.as_field().is_some_and(|(_, name)| searches(name)) && any_name(arguments)
        }
        Expr::Test(_, name, arguments) | Expr::Filter(_, name, arguments) => {
            searches(name) && any_name(arguments)
        }
        _ => false,
    })
}
