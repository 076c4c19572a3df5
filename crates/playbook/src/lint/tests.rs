use std::{fs, path::Path};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Map, Value};

use super::*;

/// The module's own validation is tested with the command line.
fn knows_no_timout(options: &Map<String, Value>, _: &dyn Fn(&Value) -> bool) -> Result<(), String> {
    if options.contains_key("timout") { Err("unknown option".to_owned()) } else { Ok(()) }
}

fn lint_files(files: &[(&str, &[u8])], targets: &[&str]) -> LintReport {
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let paths: Vec<_> = targets.iter().map(|name| dir.path().join(name)).collect();
    lint(&paths, rules::ALL, knows_no_timout)
}

fn lint_text(text: &str) -> LintReport {
    let report = lint_files(&[("play.yml", text.as_bytes())], &["play.yml"]);
    assert!(report.errors.is_empty(), "{}", report.errors[0]);
    report
}

/// Each document of a rule's fixture is a case of its own.
fn cases(rule: &Rule) -> Vec<String> {
    let path = format!("{}/../../tests/lint/{}.yml", env!("CARGO_MANIFEST_DIR"), rule.name);
    let text = fs::read_to_string(path).unwrap();
    text.split("\n---\n").skip(1).map(str::to_owned).collect()
}

fn file_names(paths: impl Iterator<Item = impl AsRef<Path>>) -> Vec<String> {
    let name = |path: &Path| path.file_name().unwrap().to_string_lossy().into_owned();
    paths.map(|path| name(path.as_ref())).collect()
}

const BARE: &[u8] = b"- name: Bare\n  command: kubectl -n shop\n";

/// `tests/ansible/test_lint_assumptions.py` runs the same table with the real kubectl and shell.
#[test]
fn pipelines_end_as_they_really_do() {
    let table =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/lint/pipelines.json")).unwrap();
    for (command, exits) in serde_json::from_str::<serde_json::Map<_, _>>(&table).unwrap() {
        let playbook = Playbook::parse(&format!("- shell: {}", Value::from(command.as_str()))).unwrap();
        let pipeline = pipeline::KubectlPipeline::of(&playbook.tasks[0]).unwrap();
        for (case, scenario) in
            [("no pods", pipeline::Scenario::NothingMatches), ("refused", pipeline::Scenario::CallFails)]
        {
            let (rc, stdout): (u8, String) = serde_json::from_value(exits[case].clone()).unwrap();
            assert_eq!(
                pipeline.result(scenario),
                attempt::command_result(Some(rc), Some(&stdout)),
                "{command}: {case}"
            );
        }
    }
}

#[test]
fn every_rule_is_in_the_manual() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/lint.md")).unwrap();
    for rule in rules::ALL {
        let row = format!("| `{}` | {} |", rule.name, rule.severity.as_str());
        assert!(manual.contains(&row), "{row}");
    }
}

#[test]
fn a_broken_task_file_is_reported_and_the_rest_still_linted() {
    let template = b"{% if a %}\n- name: {{ a }}\n{% endif %}";
    let files: &[(&str, &[u8])] = &[
        ("role/tasks/a.yml", b"- name: a\n  command: b: c\n"),
        ("role/tasks/b.yml", BARE),
        ("role/tasks/binary.yml", b"\0\x01\x02"),
        ("role/tasks/dashless.yml", b"name: a\ncommand: b"),
        ("role/tasks/empty.yml", b""),
        ("role/templates/t.yml", b"- name: {{ a }}\n  command: b: c"),
        ("role/vars/main.yml", b"command: kubectl -n shop"),
        ("deploy/t.yaml", template),
        ("list.yml", b"- { name: a, command: kubectl -n shop, colour: red }"),
        ("site.yaml", b"- hosts: all\n  tasks:\n  - a\n b"),
        ("vault.yml", b"$ANSIBLE_VAULT;1.1;AES256\n3030"),
    ];
    let named: Vec<&str> = files.iter().map(|(name, _)| *name).collect();
    for targets in [&[""], named.as_slice()] {
        let report = lint_files(files, targets);
        let broken = file_names(report.errors.iter().map(|error| &error.path));
        assert_eq!(broken, ["a.yml", "binary.yml", "dashless.yml", "site.yaml"]);
        assert!(report.errors[0].to_string().contains("a.yml:2:13: "));
        assert_eq!(file_names(report.findings.iter().map(|f| &f.path)), ["b.yml"]);
        assert_eq!(report.exit_status(), 2);
    }
    assert_eq!(lint_files(&[], &["missing.yml"]).exit_status(), 2);
    let pasted = ("a.yml", &b"```yaml\n- command: >\n    {{ kubectl }} -n a\n```"[..]);
    assert_eq!(lint_files(&[pasted], &["a.yml"]).exit_status(), 2);
}

#[test]
fn ignored_files_are_linted_only_when_named_and_each_file_once() {
    let files = [(".gitignore", &b"vendor/\n"[..]), ("vendor/a.yml", BARE), ("b.yml", BARE)];
    let linted = |targets| file_names(lint_files(&files, targets).findings.iter().map(|f| &f.path));
    assert_eq!(linted(&["", "b.yml"]), ["b.yml"]);
    assert_eq!(linted(&["vendor/a.yml"]), ["a.yml"]);
}

#[test]
fn a_result_may_be_used_by_another_file_of_the_role() {
    let lookup = ("r/tasks/a.yml", &b"- command: kubectl get secret a\n  register: found"[..]);
    let status = |other| lint_files(&[lookup, other], &["r/tasks/a.yml"]).exit_status();
    assert_eq!(status(("r/templates/b.j2", b"{{ found.stdout }}")), 0);
    assert_eq!(status(("r/tasks/b.yml", b"- { shell: a, register: found, until: found.rc }")), 1);
}

#[test]
fn positions_survive_windows_files() {
    let text = "\u{feff}---\r\n# é\r\n- name: é\r\n  command: >-\r\n    kubectl\r\n    -n shop\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let finding = &lint_files(&[("a.yml", bytes)], &[""]).findings[0];
        assert_eq!((finding.task_line, finding.line, finding.column), (3, 4, 3));
    }
}

fn sarif(report: &LintReport) -> String {
    output::sarif(report, &rules::ALL[..1])
}

fn rendered(text: &str, format: fn(&LintReport) -> String) -> String {
    let mut report = lint_text(text);
    report.findings.iter_mut().for_each(|finding| finding.path = "my, play.yml".into());
    format(&report)
}

#[test]
fn output_formats() {
    let task = str::from_utf8(BARE).unwrap();
    let text = rendered(task, output::text);
    let formats = [output::json, output::github].map(|format| rendered(task, format));
    insta::assert_snapshot!(format!("{}\n{}", anstream::adapter::strip_str(&text), formats.join("\n")));
    let sarif: Value = serde_json::from_str(&rendered(task, sarif)).unwrap();
    let run = &sarif["runs"][0];
    let location = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(run["results"][0]["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    assert_eq!(location["artifactLocation"]["uri"], "my%2C%20play.yml");
    assert_eq!(location["region"]["startLine"], 2);
}

#[test]
fn no_output_holds_a_credential_or_an_escape_sequence() {
    let info = "- k8s_info: { kind: Secret }\n  register: r\n  until: r.resources[0].data";
    for task in [
        "- name: \"a\\e[2J\\u009b\"\n  command: kubectl -n \u{202e}a --token s3cret",
        "- name: With PGPASS=s3cret\n  shell: |\n    sshpass -p \\\n      s3cret true; kubectl -n a",
        "- { environment: { DB_PASS: s3cret }, command: kubectl -n a }",
        "- kube_converge: { check: api, timout: 1, password:s3cret }",
        "- kube_converge: { check: resource, kind: Secret, jsonpath: .data.a, value: s3cret, timout: 1 }",
        "- command: kubectl get ns a --server https://me:s3cret@a",
        "- k8s_info: { kind: Pod, kubeconfig: { a: s3cret } }\n  register: r\n  until: r.resources[0].a == 1",
        &format!("{info}.licence == 's3cret'"),
        "- { command: kubectl -n s3cret, no_log: true }",
        &format!("{info}.password == 's3cret'"),
        &format!("{info}.a == 's3cret'\n  no_log: true"),
    ] {
        for format in [output::text, output::json, output::github, sarif] {
            let report = lint_text(task);
            assert_eq!(report.findings.len(), 1, "{task}");
            let output = format(&report);
            for banned in ["s3cret", "\x1b[2J", "\u{9b}", "\u{202e}"] {
                assert!(!output.contains(banned), "{output}");
            }
        }
    }
}

#[test]
fn noqa_covers_its_own_task_in_any_layout() {
    for (text, lines) in [
        ("[{command: kubectl -n a},\n {command: kubectl -n b}, # noqa\n]", vec![1]),
        ("-\n  # noqa\n  command: kubectl -n a\n- command: kubectl -n b", vec![4]),
        ("# noqa\n- &a\n  command: kubectl -n a\n  # noqa\n-\n  command: kubectl -n b", vec![6]),
    ] {
        assert_eq!(Vec::from_iter(lint_text(text).findings.iter().map(|f| f.line)), lines, "{text}");
    }
}

#[test]
fn the_mark_stands_under_the_key() {
    let text = rendered("- {name: PW=abcdef a, tags: [x, -], command: kubectl -n shop}", output::text);
    let text = anstream::adapter::strip_str(&text).to_string();
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[0].starts_with("my, play.yml:1:37: "), "{text}");
    assert_eq!(lines[1], "1 | - {name: PW=*** a, tags: [x, -], command: kubectl -n shop}");
    assert_eq!(lines[2], "  |                                  ^^^^^^^");
}

#[test]
fn hints_offer_the_check_that_fits() {
    let wait = "- command: kubectl wait pod --all --for=condition=A";
    let info = "- k8s_info: { kind: sts, name: db, namespace: shop }\n  register: r\n  until:";
    for (tasks, offer) in [
        ("- command: kubectl get deploy/a deploy/b -n no", "kind: deploy; name: [a, b]; namespace: \"no\""),
        ("- command: kubectl --context prod get ns a", "check: namespace; name: a; context: prod"),
        ("- shell: KUBECONFIG=/a kubectl get ep db", "check: tcp; service: db; kubeconfig: /a"),
        (
            "- k8s_info: { kind: Pod, kubeconfig: '{{ k }}', field_selectors: [spec.nodeName=a], wait: true }",
            "kind: Pod; all_namespaces: true; field_selectors: [spec.nodeName=a]; kubeconfig: \"{{ k }}\"",
        ),
        (
            "- command: kubectl get po --field-selector status.phase!=Running,spec.nodeName=a\n  \
             register: r\n  until: not r.stdout",
            "kind: po; field_selectors: spec.nodeName=a",
        ),
        ("- command: kubectl get endpoints db", "check: tcp; service: db"),
        ("- command: kubectl get endpoints web -n shop", "check: http; service: web; namespace: shop"),
        ("- command: kubectl get deploy,sts a", "kind: [deploy, sts]; name: a"),
        (&format!("- command: kubectl apply -f a\n{wait}"), "kind: pod; condition: A"),
        (
            &format!("- command: helm upgrade -i -f v.yml web ./c -n shop\n{wait}"),
            "check: helm; name: web; namespace: shop",
        ),
        (&format!("- helm: {{ name: web, chart_ref: c }}\n{wait}"), "check: helm; name: web"),
        (
            &format!("{info} r.resources[0].status.readyReplicas == r.resources[0].spec.replicas"),
            "expression: \"status.readyReplicas == spec.replicas\"",
        ),
    ] {
        let hints: String = lint_text(tasks).findings.into_iter().map(|finding| finding.hint).collect();
        assert!(hints.replace("\n    ", "; ").contains(offer), "{hints}");
    }
}

#[test]
fn a_hint_that_would_drop_a_filter_gives_no_task() {
    let counted = |pipeline: &str| {
        format!("- shell: kubectl get {pipeline} | wc -l\n  register: r\n  until: r.stdout == '0'")
    };
    for (task, offers_task) in [
        (counted("pods -n shop --no-headers | grep -v Running"), true),
        (counted("pods --no-headers | awk '$3 != \"Running\"'"), true),
        (counted("pods -n shop | grep web | grep -v Running"), false),
        (counted("pods | awk '/web/ && $3 != \"Running\"'"), false),
        (counted("pods --no-headers | grep -Ev 'Running|canary'"), false),
        (counted("nodes | grep {{ inventory_hostname }} | grep NotReady"), false),
        (
            "- shell: kubectl get nodes | grep {{ inventory_hostname }} | grep Ready\n  retries: 9"
                .to_owned(),
            false,
        ),
    ] {
        let [finding] = &lint_text(&task).findings[..] else { panic!("{task}") };
        assert_eq!(finding.hint.contains("kube_converge:"), offers_task, "{task}\n{}", finding.hint);
    }
}

#[test]
fn a_fault_that_depends_on_what_exists_already_is_a_warning() {
    use rules::Severity::{Error, Warning};
    let wait = "- k8s_info: { kind: Deployment, name: db, namespace: shop, wait: true }";
    let template = "- k8s: { template: operator.yml.j2 }";
    let custom = "- k8s: { definition: { kind: Database, metadata: { name: db, namespace: shop } } }";
    let create = |version, kind| {
        format!("- k8s: {{ definition: {{ apiVersion: {version}, kind: {kind}, metadata: {{ name: a }} }} }}")
    };
    let (other, helm) =
        (create("a.io/v1", "Pool"), "- helm: { name: a, chart_ref: a, release_namespace: shop }");
    for (tasks, severity) in [
        (wait.to_owned(), Warning),
        (format!("{template}\n{wait}"), Warning),
        (format!("{template}\n{custom}\n{wait}"), Error),
        (format!("{template}\n{other}\n{wait}"), Error),
        (format!("{}\n{wait}", create("autoscaling/v2", "HorizontalPodAutoscaler")), Warning),
        (format!("- command: kubectl create quota a\n{wait}"), Warning),
        (format!("{helm}\n{other}\n{wait}"), Warning),
        (format!("- command: kubectl apply -f a.yml\n{other}\n{wait}"), Warning),
        (format!("{helm}\n{custom}\n{wait}"), Error),
    ] {
        assert_eq!(
            Vec::from_iter(lint_text(&tasks).findings.iter().map(|f| f.severity)),
            [severity],
            "{tasks}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn damaged_task_files_never_panic(
        rule in 0..rules::ALL.len(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, "[-{}%|'\"\\[\\]()$`#:\\\\ é\n\r]{0,2}"), 1..4),
    ) {
        let mut chars: Vec<char> = cases(rules::ALL[rule])[0].chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(chars.len());
            chars.splice(at..chars.len().min(at + removed), inserted.chars());
        }
        let text = String::from_iter(chars);
        let report = lint_files(&[("a.yml", text.as_bytes())], &["a.yml"]);
        prop_assert!(report.findings.iter().all(|finding| finding.line >= finding.task_line));
        let rewritten = crate::migrate::rewrite_text(&text);
        prop_assert_eq!(crate::migrate::rewrite_text(&rewritten), rewritten);
        prop_assert!(output::text(&report).ends_with(".\n"));
    }
}
