//! Which files a `src` stands for, and what to write instead of one that is no manifest.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ring::digest::{SHA256, digest};

use crate::client::is_unquotable;
use crate::options::coerce;
use text::printable;
use text::yaml;

/// A larger file is refused when it is read.
const LARGEST: u64 = 64 << 20;
pub const TEMPLATE_ADVICE: &str =
    "give it as `template` in Ansible, which renders it, or give the rendered file";

/// A manifest file, by what k3s knows of it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    pub path: PathBuf,
    pub real_path: PathBuf,
    pub sha256: String,
}

impl File {
    /// None for standard input and pipes, which can be read only once.
    pub fn at(path: &Path) -> Option<Self> {
        let is_regular =
            path != Path::new("-") && path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST);
        let real_path = path.canonicalize().ok().filter(|_| is_regular)?;
        let hash = digest(&SHA256, &std::fs::read(path).ok()?);
        let sha256 = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        Some(Self { path: path.to_owned(), real_path, sha256 })
    }
}

/// What is wrong with a `src` that is no path. It may hold a password, so it is never quoted.
pub fn refusal(src: &str) -> Option<&'static str> {
    let src = src.trim();
    if src.starts_with("git@")
        || src.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphanumeric))
    {
        return Some(
            "`src` is a URL, and nothing is downloaded: write \
             `definition: \"{{ lookup('url', URL, split_lines=false) }}\"`, or fetch the file first with get_url; \
             on the command line, `curl -fsSL URL | kube-converge manifest -f -`",
        );
    }
    let is_text = src.contains(['\n', '\r'])
        || src.starts_with(['{', '['])
        || [": ", "\":", "\\n"].iter().any(|sign| src.contains(sign))
        || src.split('/').any(|name| name.len() > 255);
    let refusal = if is_text {
        Some("`src` must be a path, but holds what looks like YAML or JSON text: give that as `definition`")
    } else {
        is_unquotable(src).then_some("`src` is no file, and is not shown, as it may be a secret")
    };
    refusal.filter(|_| !coerce::path(&src.into()).is_ok_and(|path| path.exists()))
}

/// The path itself, or the manifests below a directory, as k3s takes them.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, String> {
    let files = if path.is_dir() { manifests_below(path)? } else { vec![path.to_owned()] };
    files.iter().try_for_each(|file| refuse_recipe(file))?;
    Ok(files)
}

fn manifests_below(directory: &Path) -> Result<Vec<PathBuf>, String> {
    refuse_recipe(&directory.join("Kustomization"))?;
    let mut files = Vec::new();
    for entry in WalkBuilder::new(directory).standard_filters(false).follow_links(true).build() {
        match entry {
            Ok(entry) if !entry.path().is_dir() => files.push(entry.into_path()),
            // A link that leads nowhere, or round in a circle, holds no manifest.
            Err(error) if error.io_error().is_some_and(|io| io.kind() != std::io::ErrorKind::NotFound) => {
                return Err(printable(&error.to_string()));
            }
            _ => {}
        }
    }
    let skipped: HashSet<OsString> = files
        .iter()
        .filter(|file| has_extension(file, &["skip"]))
        .filter_map(|file| Some(file.file_stem()?.into()))
        .collect();
    let template = files.iter().find(|file| is_template(file)).cloned();
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default();
        has_extension(file, &["yaml", "yml", "json"])
            && !name.as_encoded_bytes().starts_with(b".")
            && !skipped.contains(name)
    });
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(if files.is_empty() { Vec::from_iter(template) } else { files })
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub fn is_template(file: &Path) -> bool {
    has_extension(file, &["j2", "jinja", "jinja2"])
}

pub fn has_jinja(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// Refuses the file from which kustomize or Helm would make a manifest.
fn refuse_recipe(file: &Path) -> Result<(), String> {
    let directory = file.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let directory = printable(&directory.to_string_lossy());
    // Flux keeps objects of its own in files of the same name, and those have names.
    let is_recipe = || {
        let documents = yaml::read(file).and_then(|text| yaml::documents(&text)).unwrap_or_default();
        documents.iter().any(|document| {
            document.value["metadata"]["name"].is_null()
                || document.value["apiVersion"]
                    .as_str()
                    .is_some_and(|it| it.starts_with("kustomize.config.k8s.io/"))
        })
    };
    match file.file_name().and_then(|name| name.to_str()) {
        Some("kustomization.yaml" | "kustomization.yml" | "Kustomization") if is_recipe() => Err(format!(
            "{directory} is a kustomize directory, which must be built first: write \
             `definition: \"{{{{ lookup('kubernetes.core.kustomize', dir='{directory}') }}}}\"`; \
             on the command line, `kubectl kustomize {directory} | kube-converge manifest -f -`"
        )),
        Some("Chart.yaml") if is_recipe() => Err(format!(
            "{directory} is a Helm chart: wait for its release with `check: helm`, or give the output of `helm template`"
        )),
        _ => Ok(()),
    }
}
