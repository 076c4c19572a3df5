//! Tests that keep the manual in step with the code.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cli;
use crate::options;
use crate::options::checks::CHECKS;
use crate::options::table::{COMMON, RUN};
use text::yaml;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

fn files(directories: &[&str], extension: &str) -> Vec<(PathBuf, String)> {
    let entries = directories.iter().flat_map(|directory| ignore::Walk::new(root().join(directory)));
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == extension));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    files(&["README.md", "docs", "roles"], "md")
}

/// What stands between each `open` and the next `close`.
fn enclosed<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

#[test]
fn every_reason_has_its_cause_and_remedy() {
    let manual = read("docs/reasons.md");
    let rows = manual.lines().filter(|row| row.starts_with("| `") && !row.contains("| |"));
    let documented: Vec<_> = rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`')).collect();
    let missing: Vec<_> = health::verdict::reason::KNOWN
        .iter()
        .map(|(word, _)| word)
        .filter(|word| !documented.contains(word))
        .collect();
    assert!(missing.is_empty(), "missing from docs/reasons.md: {missing:?}");
}

#[test]
fn every_option_is_in_the_manual() {
    let manual = read("docs/checks.md");
    for opt in CHECKS.iter().flat_map(|check| check.options).chain(RUN).chain(COMMON) {
        assert!(manual.contains(&format!("`{}`", opt.name)), "{} is missing", opt.name);
    }
}

/// The options of each task of ours, wherever it stands in an example.
fn module_options(value: &Value, found: &mut Vec<Value>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| module_options(item, found)),
        Value::Object(map) if map.contains_key("checks") || map.contains_key("check") => {
            found.push(value.clone())
        }
        Value::Object(map) => {
            for (key, inner) in map.iter().filter(|(key, _)| *key != "module_defaults") {
                match key.as_str() {
                    "kube_converge" | "converge.k8s.kube_converge" => found.push(inner.clone()),
                    _ => module_options(inner, found),
                }
            }
        }
        _ => {}
    }
}

#[test]
fn the_module_accepts_every_example() {
    let mut found = Vec::new();
    for (path, page) in pages() {
        let inline = enclosed(&page, "`{ check:", "`").map(|rest| format!("{{ check:{rest}"));
        for example in enclosed(&page, "```yaml\n", "```").map(str::to_owned).chain(inline) {
            let documents =
                yaml::documents(&example).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            documents.iter().for_each(|document| module_options(&document.value, &mut found));
        }
    }
    assert!(found.len() > 20);
    let is_template = |value: &Value| value.as_str().is_some_and(|text| text.contains("{{"));
    for options in found {
        options::validate(options.as_object().unwrap(), &is_template)
            .unwrap_or_else(|error| panic!("{options}: {error}"));
    }
}

#[test]
fn the_command_line_accepts_every_example() {
    let pages = pages();
    let lines = pages.iter().flat_map(|(_, page)| enclosed(page, "```sh\n", "```")).flat_map(str::lines);
    let examples: Vec<_> =
        lines.flat_map(|line| line.split(" | ")).filter(|line| line.starts_with("kube-converge ")).collect();
    assert!(examples.len() > 10);
    examples.into_iter().for_each(cli::tests::require_valid);
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked() {
    for (path, page) in pages() {
        for link in enclosed(&page, "](", ")").filter(|link| !link.contains("://")) {
            let file = link.split('#').next().unwrap();
            assert!(path.with_file_name(file).exists(), "{}: {link}", path.display());
        }
        let name = path.strip_prefix(root()).unwrap();
        assert!(
            !name.starts_with("docs") || read("README.md").contains(name.to_str().unwrap()),
            "{}",
            name.display()
        );
    }
}
