//! Tests that keep the manual in step with the code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use health::object::kinds::is_custom_group;
use health::verdict::reason::{self, Class};
use text::yaml;

use crate::options::table::{COMMON, Opt, RUN};
use crate::{cli, options};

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
    files(&["README.md", "CHANGELOG.md", "docs", "roles"], "md")
}

/// What stands between each `open` and the next `close`.
fn enclosed<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

fn options_table<'a>(options: impl IntoIterator<Item = &'a Opt>) -> String {
    let row = |opt: &Opt| {
        let names = Vec::from_iter(opt.spellings().map(|name| format!("`{name}`"))).join(", ");
        let default = opt.default.filter(|default| *default != "false");
        let default = default.map(|default| format!(" Default: `{default}`.")).unwrap_or_default();
        format!("| {names} | {}{default} |\n", opt.help.replace('|', "\\|"))
    };
    options.into_iter().map(row).fold("| Option | Meaning |\n|---|---|\n".to_owned(), |all, row| all + &row)
}

fn reasons_tables() -> String {
    let mut tables = String::new();
    for (topic, reasons) in reason::MANUAL {
        tables += &format!("\n## {topic}\n\n| Reason | Class | Meaning |\n|---|---|---|\n");
        for (word, class, meaning) in *reasons {
            let class = match class {
                Class::Ready => "ready",
                Class::Progress => "progress",
                Class::Fault => "fault",
            };
            tables += &format!("| <a id=\"{}\"></a>`{word}` | {class} |{meaning} |\n", word.to_lowercase());
        }
    }
    tables
}

fn kinds_table() -> String {
    let mut kinds_by_group = BTreeMap::<_, Vec<_>>::new();
    for row in
        health::rules::all().filter(|row| row.groups.first().is_some_and(|group| is_custom_group(group)))
    {
        let groups = row
            .groups
            .iter()
            .map(|group| format!("`{}{group}`", if group.starts_with('.') { "*" } else { "" }));
        let kinds = if row.kinds.is_empty() { &["any kind"] } else { row.kinds };
        kinds_by_group.entry(Vec::from_iter(groups).join(", ")).or_default().extend(kinds.iter().copied());
    }
    let rows = kinds_by_group.iter().map(|(groups, kinds)| format!("| {groups} | {} |\n", kinds.join(", ")));
    rows.fold("| API group | Kinds |\n|---|---|\n".to_owned(), |all, row| all + &row)
}

fn generated(subject: &str, page: &Path) -> String {
    let is_for_connection = |opt: &&Opt| opt.flag.heading.is_some();
    match subject {
        "options" => options_table(
            options::checks::named(page.file_stem().unwrap().to_str().unwrap()).unwrap().options,
        ),
        "run options" => options_table(RUN.iter().filter(|opt| !is_for_connection(opt))),
        "common options" => {
            options_table(COMMON.iter().filter(|opt| RUN.iter().all(|other| other.name != opt.name)))
        }
        "reasons" => reasons_tables(),
        "kinds" => kinds_table(),
        _ => panic!("{}: nothing generates {subject}", page.display()),
    }
}

/// `scripts/docs` sets `UPDATE_MANUAL`, and the pages are then rewritten.
#[test]
fn the_generated_parts_are_current() {
    const START: &str = "<!-- generated: ";
    const END: &str = "<!-- end generated -->";
    for (path, page) in pages() {
        let mut parts = page.split(START);
        let mut current = parts.next().unwrap().to_owned();
        for part in parts {
            let (subject, rest) = part.split_once(" -->").unwrap();
            let (_, after) = rest.split_once(END).unwrap();
            current +=
                &format!("{START}{subject} -->\n\n{}\n\n{END}{after}", generated(subject, &path).trim());
        }
        if std::env::var_os("UPDATE_MANUAL").is_some() {
            std::fs::write(&path, current).unwrap();
        } else {
            assert!(current == page, "{} is out of date: run scripts/docs", path.display());
        }
    }
}

#[test]
fn every_check_has_a_page_of_the_same_shape() {
    for check in options::checks::CHECKS {
        let page = read(&format!("docs/checks/{}.md", check.name));
        let headings = Vec::from_iter(page.lines().filter_map(|line| line.strip_prefix("## ")));
        assert_eq!(
            headings,
            ["Options", "When it is ready", "Reasons", "Rights", "Limits"],
            "{}",
            check.name
        );
        assert!(page.contains("```yaml"), "{} has no example", check.name);
    }
}

#[test]
fn every_connection_option_is_in_the_manual() {
    let manual = read("docs/connecting.md");
    for opt in RUN.iter().filter(|opt| opt.flag.heading.is_some()) {
        assert!(manual.contains(&format!("`{}`", opt.name)), "{} is missing", opt.name);
    }
}

#[test]
fn each_guide_shows_the_playbook_that_the_tests_run() {
    let examples = files(&["ansible/examples"], "yml");
    for (path, guide) in files(&["docs/guides"], "md") {
        let is_shown = |(_, example): &(PathBuf, String)| guide.contains(example.trim_start_matches("---\n"));
        assert!(examples.iter().any(is_shown), "{} shows no whole example", path.display());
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

/// Those of its headings, as GitHub spells them, and those that it declares.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter_map(|line| line.strip_prefix('#')).map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    });
    headings.chain(enclosed(page, "<a id=\"", "\"").map(str::to_owned)).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked() {
    let (mut broken, mut linked) = (Vec::new(), Vec::new());
    for (path, page) in pages() {
        for link in enclosed(&page, "](", ")").filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor =
                || anchors(&std::fs::read_to_string(&target).unwrap()).iter().any(|each| each == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", path.display()));
            }
            linked.extend(target.canonicalize());
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    for (path, _) in files(&["docs"], "md") {
        assert!(linked.contains(&path.canonicalize().unwrap()), "no page links to {}", path.display());
    }
}
