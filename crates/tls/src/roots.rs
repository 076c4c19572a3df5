//! The certificates that are trusted outright.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use super::certificate::Certificate;
use super::pem;

/// The first of these that can be read counts.
const SYSTEM_FILES: [&str; 6] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// Every file in all of these counts.
const SYSTEM_DIRECTORIES: &str = "/etc/ssl/certs:/etc/pki/tls/certs";

#[derive(Clone, Debug)]
pub struct Roots {
    pub(super) certificates: Arc<[Certificate]>,
    /// Why the first certificate that had to be left out was.
    left_out: Option<String>,
    is_system: bool,
}

impl Roots {
    /// Like Go's `AppendCertsFromPEM`: what is not a readable certificate is left out.
    pub fn from_pem(pem: &[u8]) -> Self {
        Self::from_blocks(pem::blocks(pem))
    }

    /// This host's trust store, read on first use. Empty if there is none.
    pub fn system() -> Self {
        static SYSTEM: OnceLock<Roots> = OnceLock::new();
        let blocks = || system_files().flat_map(|content| pem::blocks(&content));
        SYSTEM.get_or_init(|| Self { is_system: true, left_out: None, ..Self::from_blocks(blocks()) }).clone()
    }

    pub fn is_empty(&self) -> bool {
        self.certificates.is_empty()
    }

    /// Why there is nothing to trust, as words that follow "the bundle". `None` if there is.
    pub fn why_empty(&self) -> Option<String> {
        self.is_empty().then(|| match &self.left_out {
            Some(why) => format!("holds no certificate that Kubernetes can use: the first {why}"),
            None => "holds no PEM certificate: no well-formed PEM block is labelled CERTIFICATE".to_owned(),
        })
    }

    fn from_blocks(blocks: impl IntoIterator<Item = pem::Block>) -> Self {
        let mut seen = HashSet::new();
        let mut left_out = None;
        let certificates = blocks
            .into_iter()
            .filter(|block| {
                block.label == "CERTIFICATE" && !block.has_headers && seen.insert(block.der.clone())
            })
            .filter_map(|block| {
                Certificate::parse(&block.der).map_err(|why| _ = left_out.get_or_insert(why)).ok()
            })
            .collect();
        Self { certificates, left_out, is_system: false }
    }

    /// A clause that says what is trusted, to follow the name of an issuer that is not.
    pub(super) fn contents(&self) -> String {
        let subjects = self.certificates.iter().map(|certificate| certificate.subject.to_string());
        let held = match (self.is_system, self.is_empty()) {
            (true, true) => "this host has no trust store".to_owned(),
            (true, false) => "this host's trust store does not hold that CA".to_owned(),
            (false, true) => "the CA bundle holds no usable PEM certificate".to_owned(),
            (false, false) => format!("the CA bundle holds only {}", text::some_of(subjects, 3)),
        };
        match &self.left_out {
            Some(why) => format!("{held} (one is ignored because it {why})"),
            None => held,
        }
    }
}

fn system_files() -> impl Iterator<Item = Vec<u8>> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let bundle = match variable("SSL_CERT_FILE") {
        Some(file) => fs::read(file).ok(),
        None => SYSTEM_FILES.iter().find_map(|file| fs::read(file).ok()),
    };
    let directories = variable("SSL_CERT_DIR").unwrap_or_else(|| SYSTEM_DIRECTORIES.into());
    let files: Vec<PathBuf> = env::split_paths(&directories)
        .flat_map(|directory| fs::read_dir(directory).into_iter().flatten().flatten())
        .map(|entry| entry.path())
        .filter(|path| !is_alias(path) && path.is_file())
        .collect();
    bundle.into_iter().chain(files.into_iter().filter_map(|file| fs::read(file).ok()))
}

/// A link to a file in the same directory, which is read anyway.
fn is_alias(path: &Path) -> bool {
    fs::read_link(path).is_ok_and(|target| target.components().count() == 1)
}
