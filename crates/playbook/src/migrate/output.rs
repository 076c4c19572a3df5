//! A migration as a diff, and as a list of the waits that stay.

use similar::TextDiff;

use super::{Change, Found, MODULE, Migration};
use crate::wait::conceal_line;
use text::{count, excerpt, printable};

/// A unified diff, for `patch -p0`.
pub fn diff(migration: &Migration) -> String {
    migration.changes.iter().map(diff_of).collect()
}

fn diff_of(change: &Change) -> String {
    let path = printable(&change.path.to_string_lossy());
    let lines = TextDiff::from_lines(&change.before, &change.after);
    let with_context = |radius| lines.unified_diff().context_radius(radius).header(&path, &path).to_string();
    let shown = |line: &str| {
        let (mark, rest) = line.split_at_checked(1).unwrap_or_default();
        let text = rest.trim_end_matches(['\r', '\n']);
        let parts: Vec<_> = conceal_line(text).split('\t').map(printable).collect();
        format!("{mark}{}{}", parts.join("\t"), &rest[text.len()..])
    };
    // A diff that hides something no longer applies, so leave out the context if that is enough.
    let hides_nothing = |diff: &String| diff.split_inclusive('\n').all(|line| shown(line) == line);
    let diff = [3, 1].into_iter().map(with_context).find(hides_nothing).unwrap_or_else(|| with_context(0));
    diff.split_inclusive('\n').map(shown).collect()
}

/// The waits that stay, the counts, and what to do next.
pub fn summary(migration: &Migration, is_written: bool) -> String {
    let left: String = migration.waits.iter().filter(|wait| !wait.rewritten).map(describe).collect();
    let rewritten = migration.waits.iter().filter(|wait| wait.rewritten).count();
    let found = count(migration.waits.len(), "wait");
    let files = count(migration.changes.len(), "file");
    let counts = match (rewritten, is_written) {
        (0, _) => return format!("{left}Found {found}. There is nothing to rewrite.\n"),
        (_, true) => format!("Found {found}, and rewrote {rewritten} in {files}."),
        (_, false) => {
            format!("Found {found}, and can rewrite {rewritten} in {files}. To do so, add `--write`.")
        }
    };
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "{left}{counts}\nThe new tasks use {MODULE}. Install its collection with:\n  \
         ansible-galaxy collection install converge-k8s-{version}.tar.gz\n"
    )
}

fn describe(wait: &Found) -> String {
    let heading = format!("{}:{}: not rewritten: {}", wait.path, wait.task_line, excerpt(&wait.task, 100));
    let why = wait.why.iter().map(|why| format!("  {why}"));
    let nearest = wait.nearest.iter().map(|check| format!("  The nearest check is {check}"));
    let lines = [heading].into_iter().chain(why).chain(nearest);
    lines.map(|line| printable(&line) + "\n").collect::<String>() + "\n"
}
