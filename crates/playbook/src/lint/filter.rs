//! What `grep`, `wc` and their like make of the little that kubectl prints when it has nothing to show.

use super::awk;
use crate::{is_one_of, jinja::search, shell::Command};

/// The exit status and output of a command, as far as they are known. The output is one line at most.
pub type Exit = (Option<u8>, Option<String>);

const UNKNOWN: Exit = (None, None);

pub fn run(filter: &Command, input: Option<&str>) -> Exit {
    if is_one_of(filter.program(), "awk gawk mawk") {
        return awk::run(filter, input);
    }
    let (rc, stdout) = input.map_or(UNKNOWN, |input| on_known_input(filter, input));
    let always_succeeds = is_one_of(filter.program(), "cat tee wc head tail sort uniq cut tr sed column");
    (rc.or(always_succeeds.then_some(0)), stdout)
}

fn on_known_input(filter: &Command, input: &str) -> Exit {
    let prints = |text: &str| (Some(0), Some(text.to_owned()));
    let has = |words| filter.arguments().any(|word| is_one_of(word, words));
    let has_only = |words| filter.arguments().all(|word| is_one_of(word, words));
    let is_bare = filter.arguments().next().is_none();
    match filter.program() {
        _ if filter.is_grep() => grep(filter, input).unwrap_or(UNKNOWN),
        "cat" | "tee" | "sort" | "head" => prints(input),
        "uniq" if is_bare => prints(input),
        "tr" if input.parse::<u8>().is_ok() => prints(input),
        "xargs" if input.parse::<u8>().is_ok() && has_only("-r -n echo") => prints(input),
        "jq" if input.starts_with('{') => jq_on_no_items(filter),
        "tail" if has("+2 -n+2") => prints(""),
        "sed" if has("1d") => prints(""),
        "wc" if input.is_empty() => prints("0"),
        "wc" if filter.has_flag('l', "lines") => prints("1"),
        _ if !input.is_empty() => UNKNOWN,
        "xargs" if is_bare || has("-r") => prints(""),
        "jq" | "yq" if filter.has_flag('e', "exit-status") => UNKNOWN,
        "yq" => (Some(0), None),
        name if is_one_of(name, "sed cut uniq tail tr jq base64 column") => prints(""),
        _ => UNKNOWN,
    }
}

fn grep(grep: &Command, line: &str) -> Option<Exit> {
    let is_kept = !line.is_empty() && matches(grep, line)? != grep.has_flag('v', "invert-match");
    let stdout = match is_kept {
        _ if grep.has_flag('q', "quiet") => Some(""),
        _ if grep.has_flag('c', "count") => Some(if is_kept { "1" } else { "0" }),
        false => Some(""),
        true => (!grep.has_flag('o', "only-matching")).then_some(line),
    };
    Some((Some((!is_kept).into()), stdout.map(str::to_owned)))
}

fn matches(grep: &Command, line: &str) -> Option<bool> {
    let cased =
        |text: &str| if grep.has_flag('i', "ignore-case") { text.to_lowercase() } else { text.to_owned() };
    let is_extended = grep.program() == "egrep" || grep.has_flag('E', "extended-regexp");
    let patterns: Vec<_> = grep.arguments().filter(|word| !word.starts_with('-')).collect();
    let pattern = match (is_extended, patterns.join("|"), patterns.join("\\|")) {
        (true, pattern, _) => pattern,
        // Without `-E`, these stand for themselves.
        (false, _, pattern) if pattern.replace("\\|", "").contains(['|', '(']) => return None,
        (false, _, pattern) => pattern.replace("\\|", "|"),
    };
    let is_stricter = grep.has_flag('w', "word-regexp") || grep.has_flag('x', "line-regexp");
    search(&cased(line), &cased(&pattern)).filter(|found| !(patterns.is_empty() || (*found && is_stricter)))
}

fn jq_on_no_items(jq: &Command) -> Exit {
    let program = jq.arguments().find(|word| word.contains(".items"));
    let program = program.filter(|_| !jq.has_flag('e', "exit-status")).unwrap_or_default().trim();
    let stdout = match program {
        _ if program.starts_with(".items[]") => Some(""),
        _ if program.ends_with("length") => Some("0"),
        _ => None,
    };
    (stdout.map(|_| 0), stdout.map(str::to_owned))
}
