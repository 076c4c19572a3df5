//! `kube-converge migrate`.

use std::path::PathBuf;

use super::lint::{complain, print};
use crate::harness::VALIDATOR;
use playbook::lint::output::json;
use playbook::migrate::{self, output};

pub const EXAMPLES: &str = "\
Examples:
  kube-converge migrate roles/ site.yml
  kube-converge migrate --write roles/ site.yml
  kube-converge migrate -o json .

Exit status: 0 every file was read, 2 a file could not be read or written.";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Playbooks, task files and directories
    #[arg(value_name = "PATH", required = true, value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,

    /// Rewrite the files in place, and print no diff
    #[arg(long)]
    write: bool,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// A unified diff, then the waits that stay
    Text,
    /// One object with `waits` and `errors`
    Json,
}

/// Returns the exit status.
pub fn run(args: &Args) -> u8 {
    if args.write && args.paths.iter().any(|path| path.as_os_str() == "-") {
        complain("`--write` needs files: standard input cannot be rewritten in place");
        return 2;
    }
    let mut migration = migrate::plan(&args.paths, VALIDATOR);
    if args.write {
        migration.write();
    }
    for unreadable in &migration.errors {
        complain(&unreadable.to_string());
    }
    let text = match args.output {
        Format::Json => json(&migration),
        Format::Text if args.write || migration.changes.is_empty() => output::summary(&migration, args.write),
        Format::Text => format!("{}\n{}", output::diff(&migration), output::summary(&migration, false)),
    };
    print(&text, if migration.errors.is_empty() { 0 } else { 2 })
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use playbook::Playbook;
    use playbook::migrate::{MODULE, Migration};
    use serde_json::Value;
    use tempfile::TempDir;

    use super::*;

    const ROLLOUT: &str = "- command: kubectl rollout status deploy/web --timeout 2m\n";

    /// Plans the migration of the first file.
    fn planned(files: &[(&str, &[u8])]) -> (TempDir, Migration) {
        let directory = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let migration = migrate::plan(&[directory.path().join(files[0].0)], VALIDATOR);
        assert!(migration.errors.is_empty(), "{}", migration.errors[0]);
        (directory, migration)
    }

    fn plan_of(text: &str) -> Migration {
        planned(&[("play.yml", text.as_bytes())]).1
    }

    /// Each document of a fixture, and what its first comment expects.
    fn cases(name: &str) -> Vec<(String, String)> {
        let text = fs::read_to_string(format!("{}/tests/lint/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let case = |case: &str| {
            let (expected, tasks) = case.split_once('\n').unwrap();
            (expected.strip_prefix("# ").unwrap().to_owned(), tasks.to_owned())
        };
        text.split("\n---\n").skip(1).map(case).collect()
    }

    #[test]
    fn each_shape_becomes_its_exact_check() {
        let mut mistakes = Vec::new();
        for (expected, tasks) in cases("migrate-rewritten.yml") {
            let migration = plan_of(&tasks);
            let first_task = |text: &str| Playbook::parse(text).unwrap().tasks[0].node.to_json();
            let options = migration.changes.first().map_or(Value::Null, |change| {
                assert!(plan_of(&change.after).waits.is_empty(), "{}", change.after);
                first_task(&change.after)[MODULE].take()
            });
            if options != first_task(&format!("- {expected}")) {
                mistakes.push(format!("{tasks}\n{options}\n{:?}", migration.waits));
            }
        }
        assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
    }

    #[test]
    fn a_wait_in_doubt_stays_and_says_why() {
        let mut mistakes = Vec::new();
        for (expected, tasks) in cases("migrate-left.yml") {
            let migration = plan_of(&tasks);
            let said = output::summary(&migration, false);
            if !migration.changes.is_empty()
                || !said.contains(&expected)
                || !said.contains("The nearest check")
            {
                mistakes.push(format!("{expected}\n{tasks}\n{said}"));
            }
        }
        assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
    }

    #[test]
    fn other_tasks_are_no_waits() {
        let tasks = "
- command: kubectl get ns a
- { command: kubectl apply -f a, retries: 3 }
- k8s_info: { kind: Pod }
- pause: { seconds: 3 }
- { uri: { url: 'http://a', method: POST }, retries: 3 }
- wait_for: { path: /a }";
        assert!(plan_of(tasks).waits.is_empty());
    }

    #[test]
    fn only_the_wait_changes() {
        let before = "\
# é
-   retries: 6   # a minute
    name: 'Wait'  # noqa: name
    k8s_info:  # the widget
        kind: \"Pod\"   # quoted
        # in the shop
        namespace: '{{ item }}'
        wait_sleep: 1  # often
    register: r
    until:
    - r.resources | length > 1
    delay: 10

    loop: [a,  b]
# end
-   local_action: wait_for port=22";
        let after = "\
# é
    # a minute
-   name: 'Wait'  # noqa: name
    converge.k8s.kube_converge:  # the widget
        check: resource
        kind: \"Pod\"   # quoted
        # in the shop
        namespace: '{{ item }}'
        # often
        state: present
        min_count: 2
        timeout: 60
    register: r

    loop: [a,  b]
# end
-   converge.k8s.kube_converge:
      check: tcp
      address: 127.0.0.1
      port: \"22\"
      timeout: 300
    delegate_to: localhost";
        for (start, newline, end) in
            [("", "\n", ""), ("", "\n", "\n"), ("\u{feff}", "\r\n", "\r\n"), ("", "\r", "")]
        {
            let saved = |text: &str| format!("{start}{}{end}", text.replace('\n', newline));
            assert_eq!(plan_of(&saved(before)).changes[0].after, saved(after));
        }
    }

    #[test]
    fn another_file_may_read_the_result_or_set_defaults() {
        let task = format!("{ROLLOUT}  register: found");
        for (path, other, is_rewritten) in [
            ("roles/b/templates/a.j2", "{{ found.stdout }}", false),
            ("roles/b/templates/app.conf", "{{ found.stdout }}", false),
            ("roles/b/templates/list.yml", "- a: b\n{% if found.stdout %}{% endif %}", false),
            ("roles/b/files/a.sh", "echo ${#list} found", true),
            ("group_vars/all", "a: '{{ found.stdout }}'", false),
            ("vars/a.json", r#"["{{ found.stdout }}"]"#, false),
            ("hosts.ini", "[all:vars]\na={{ found.stdout }}", false),
            ("site.yml", "- { command: a, register: found, when: b }\n- debug: { var: found }", false),
            ("site.yml", "- { command: a, register: found, tags: b }\n- debug: { var: found }", false),
            (
                "site.yml",
                "- when: b\n  block: [{ command: a, register: found }, debug: { var: found }]",
                true,
            ),
            ("site.yml", "- { hosts: a, roles: [a], environment: { K8S_AUTH_CONTEXT: b } }", false),
            ("site.yml", "- { hosts: a, roles: [{ role: a, environment: { K8S_AUTH_CONTEXT: b } }] }", false),
            ("site.yml", "- include_role: { name: a, apply: { environment: '{{ unknown }}' } }", false),
            ("site.yml", "- { hosts: a, roles: [a], environment: { KUBECONFIG: /b } }", true),
            ("site.yml", "- { hosts: a, tasks: [ping: ], environment: { K8S_AUTH_CONTEXT: b } }", true),
            ("site.yml", "- hosts: a\n  tasks:\n  - { fail: , when: found.stdout }", false),
            ("site.yml", "- debug: { msg: \"{{ hostvars.a['found'] }}\" }", false),
            ("site.yml", "- debug: { var: found }\n- { command: a, register: found }", false),
            ("site.yml", "- { command: a, register: found }\n- debug: { var: found }", true),
            ("site.yml", "- debug: { msg: \"{{ a.found }} found\" }", true),
            (
                "site.yml",
                "- hosts: a\n  roles: [a]\n  module_defaults: { group/kubernetes.core.k8s: { context: b } }",
                false,
            ),
        ] {
            let files = [("roles/a/tasks/main.yml", task.as_bytes()), (path, other.as_bytes())];
            assert_eq!(planned(&files).1.waits[0].rewritten, is_rewritten, "{other}");
        }
    }

    #[test]
    fn another_file_may_show_what_a_variable_holds() {
        let by_name = "- command: kubectl wait pod {{ pod }} --for=condition=Ready --namespace={{ ns }}";
        let by_plural = "- command: kubectl wait pod {{ pods }} --for=condition=Ready";
        let with_environment = &format!("{ROLLOUT}  environment: '{{{{ settings | d({{}}) }}}}'");
        for (task, path, other, is_rewritten) in [
            (by_name, "roles/a/defaults/main.yml", "{ pod: a, ns: shop }", true),
            (by_name, "roles/a/defaults/main.yml", "ns: ''", false),
            (by_name, "group_vars/all", "{ pod: '{{ pod }}{{ b.c }}', b: { c: ' -A' } }", false),
            (by_name, "hosts.yml", "all: { hosts: { a: { ns: shop --context b } } }", false),
            (by_name, "hosts.ini", "[all:vars]\npod = a b", false),
            (by_name, "hosts", "[all]\na ns=shop pod='a b'", false),
            (by_name, "hosts", "[all]\na ns=shop pod=a", true),
            (by_name, "site.yml", "- set_fact: { pod: \"{{ all | join(' ') }}\" }", false),
            (by_name, "site.yml", "- { hosts: a, roles: [{ role: a, pod: a b }] }", false),
            (by_plural, "vars/a.json", r#"{"pods": "a"}"#, true),
            (with_environment, "group_vars/all", "settings: { K8S_AUTH_CONTEXT: b }", false),
            (with_environment, "group_vars/all", "settings: { https_proxy: b }", true),
        ] {
            let files = [("roles/a/tasks/main.yml", task.as_bytes()), (path, other.as_bytes())];
            assert_eq!(planned(&files).1.waits[0].rewritten, is_rewritten, "{other}");
        }
    }

    #[test]
    fn a_file_keeps_its_mode_and_its_links() {
        let (directory, _) = planned(&[("a.yml", ROLLOUT.as_bytes())]);
        let (file, link) = (directory.path().join("a.yml"), directory.path().join("b.yml"));
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        let mut migration = migrate::plan(std::slice::from_ref(&link), VALIDATOR);
        assert_eq!(fs::read_to_string(&file).unwrap(), ROLLOUT);
        migration.write();
        assert!(fs::read_to_string(&file).unwrap().contains(MODULE) && link.is_symlink());
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_file_that_cannot_be_written_is_reported() {
        let (directory, mut migration) = planned(&[("a.yml", ROLLOUT.as_bytes())]);
        drop(directory);
        migration.write();
        assert!(
            migration.errors[0].to_string().contains("cannot be written") && !migration.waits[0].rewritten
        );
    }

    #[test]
    fn utf16_is_left_as_it_is() {
        let bytes = Vec::from_iter(format!("\u{feff}{ROLLOUT}").encode_utf16().flat_map(u16::to_le_bytes));
        let migration = planned(&[("a.yml", &bytes)]).1;
        assert!(migration.changes.is_empty() && output::summary(&migration, false).contains("not UTF-8"));
    }

    #[test]
    fn the_diff_shows_the_path_of_a_kubeconfig() {
        let diff = output::diff(&plan_of(&ROLLOUT.replace("2m", "2m --kubeconfig /etc/admin.conf")));
        assert!(diff.contains("\n+    kubeconfig: /etc/admin.conf\n"), "{diff}");
    }

    #[test]
    fn no_output_holds_a_credential() {
        for tasks in [
            &format!("- set_fact: {{ password: s3cret }}\n{ROLLOUT}"),
            "- command: kubectl wait pod/a --for=condition=Ready --token s3cret",
            "- k8s_info: { kind: Pod, wait: true, api_key: s3cret }",
            "- { uri: { url: 'http://me:s3cret@a', headers: { A: s3cret }, force: true }, retries: 3 }",
            "- { command: kubectl wait pod/s3cret --for=delete, no_log: true }",
        ] {
            let migration = plan_of(tasks);
            let said =
                [output::diff(&migration), output::summary(&migration, false), json(&migration)].concat();
            assert!(migration.waits.len() == 1 && !said.contains("s3cret"), "{said}");
        }
    }
}
