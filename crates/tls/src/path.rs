//! The search for a path from a server's certificate to a root.

use jiff::Timestamp;

use super::certificate::Certificate;
use super::chain::TrustError::{self, Expired, Undecidable, Untrusted};
use super::policy;
use super::roots::Roots;
use super::signature::SignatureError;

// Go's limits on the work that one chain may cause.
const MAX_SIGNATURE_CHECKS: usize = 100;
const MAX_NAME_COMPARISONS: usize = 250_000;

pub fn find(
    leaf: &Certificate,
    served: &[Certificate],
    roots: &Roots,
    now: Timestamp,
) -> Result<(), TrustError> {
    if roots.certificates.iter().any(|root| root.der == leaf.der) {
        return check_whole(&[leaf]);
    }
    let mut search = Search { served, roots, now, checks: 0, objection: None };
    if search.extend(&[leaf]) {
        return Ok(());
    }
    Err(search.objection.map_or_else(|| unknown_issuer(&[leaf], roots), |(_, why)| why))
}

/// How much a dead end explains. The message is taken from the most telling one.
#[derive(PartialEq, PartialOrd)]
enum Weight {
    UnknownIssuer,
    WrongKey,
    UnfitIntermediate,
    UnfitRoot,
    /// This path might have been good, so no other may condemn the chain.
    Undecided,
}

struct Search<'a> {
    served: &'a [Certificate],
    roots: &'a Roots,
    now: Timestamp,
    checks: usize,
    objection: Option<(Weight, TrustError)>,
}

impl<'a> Search<'a> {
    /// Whether `path`, which starts at the leaf, can be continued to a root.
    fn extend(&mut self, path: &[&'a Certificate]) -> bool {
        let Some(&child) = path.last() else {
            return false;
        };
        let roots = issuers(child, &self.roots.certificates, path);
        if roots.is_empty() {
            self.object(Weight::UnknownIssuer, unknown_issuer(path, self.roots));
        }
        let served = issuers(child, self.served, path).into_iter().map(|ca| (ca, false));
        for (ca, is_root) in roots.into_iter().map(|ca| (ca, true)).chain(served) {
            self.checks += 1;
            if self.checks > MAX_SIGNATURE_CHECKS {
                return false;
            }
            let longer = [path, &[ca]].concat();
            let outcome = check_signature(child, ca, is_root, path.len() == 1).and_then(|()| {
                let weight = if is_root { Weight::UnfitRoot } else { Weight::UnfitIntermediate };
                check_issuer(ca, is_root, path, self.now)
                    .and_then(|()| if is_root { check_whole(&longer) } else { Ok(()) })
                    .map_err(|why| (weight, why))
            });
            match outcome {
                Ok(()) if is_root || self.extend(&longer) => return true,
                Ok(()) => {}
                Err((weight, why)) => self.object(weight, why),
            }
        }
        false
    }

    /// Among equals the later wins, as it comes from further up the chain.
    fn object(&mut self, weight: Weight, why: TrustError) {
        if self.objection.as_ref().is_none_or(|(held, _)| weight >= *held) {
            self.objection = Some((weight, why));
        }
    }
}

/// Those in `pool` that bear the name of the child's issuer. Key identifiers only set the order.
fn issuers<'a>(child: &Certificate, pool: &'a [Certificate], path: &[&Certificate]) -> Vec<&'a Certificate> {
    let mut found: Vec<&Certificate> = Vec::new();
    for ca in pool.iter().filter(|ca| ca.subject.der == child.issuer.der) {
        let is_loop = path.iter().any(|seen| {
            seen.subject.der == ca.subject.der
                && seen.key_info == ca.key_info
                && seen.extensions.names == ca.extensions.names
        });
        if !is_loop && found.iter().all(|other| other.der != ca.der) {
            found.push(ca);
        }
    }
    let wanted = &child.extensions.issuer_key_id;
    found.sort_by_key(|ca| {
        (ca.extensions.key_id != *wanted, ca.extensions.key_id.is_empty() == wanted.is_empty())
    });
    found
}

fn describe(certificate: &Certificate, is_leaf: bool) -> String {
    if is_leaf { "the certificate".to_owned() } else { format!("the CA certificate {}", certificate.subject) }
}

fn unknown_issuer(path: &[&Certificate], roots: &Roots) -> TrustError {
    let origin = match path {
        [leaf] if is_self_signed(leaf) => format!("is self-signed as {}", leaf.subject),
        [leaf] => format!("is signed by {}", leaf.issuer),
        [.., top] => format!("leads to the CA {}", top.issuer),
        [] => "has no issuer".to_owned(),
    };
    let twin = |root: &Certificate| {
        path.last()
            .is_some_and(|top| root.subject.text == top.issuer.text && root.subject.der != top.issuer.der)
    };
    let note = if roots.certificates.iter().any(twin) {
        " (the names look alike, but differ in another field or in encoding)"
    } else {
        ""
    };
    Untrusted(format!("the certificate {origin}, but {}{note}", roots.contents()))
}

pub fn is_self_signed(certificate: &Certificate) -> bool {
    let verifies =
        |&algorithm| certificate.key.verify(algorithm, &certificate.signed, &certificate.signature).is_ok();
    certificate.is_self_issued() && certificate.algorithm.as_ref().map_or(true, verifies)
}

fn check_signature(
    child: &Certificate,
    ca: &Certificate,
    is_root: bool,
    is_leaf: bool,
) -> Result<(), (Weight, TrustError)> {
    let (who, issuer) = (describe(child, is_leaf), &ca.subject);
    let unfit = if is_root { Weight::UnfitRoot } else { Weight::UnfitIntermediate };
    let algorithm = match &child.algorithm {
        Ok(algorithm) => *algorithm,
        Err(name) => {
            return Err((unfit, Untrusted(format!("{who} is signed with {name}, which Kubernetes refuses"))));
        }
    };
    ca.key.verify(algorithm, &child.signed, &child.signature).map_err(|rejection| match rejection {
        SignatureError::Wrong => {
            let place = if is_root { "trusted CA" } else { "served CA certificate" };
            let why = format!(
                "{who} is signed by {issuer}, but the {place} of that name (valid from {}) \
                 has a different key",
                ca.not_before
            );
            (Weight::WrongKey, Untrusted(why))
        }
        SignatureError::Key(key) => {
            (unfit, Untrusted(format!("the CA certificate {issuer} has {key}, which Kubernetes refuses")))
        }
        SignatureError::Unsupported(key) => {
            let why = format!("the CA certificate {issuer} has {key}, which kube-converge cannot verify");
            (Weight::Undecided, Undecidable(why))
        }
    })
}

/// What holds for every certificate, wherever it stands.
pub fn check_alone(certificate: &Certificate, who: &str, now: Timestamp) -> Result<(), TrustError> {
    if let Some(extension) = &certificate.extensions.unhandled {
        Err(Untrusted(format!(
            "{who} has the critical extension {extension}, which Kubernetes cannot handle"
        )))
    } else if now < certificate.not_before {
        Err(Expired(format!("{who} is not valid until {}", certificate.not_before)))
    } else if now > certificate.not_after {
        Err(Expired(format!("{who} expired at {}", certificate.not_after)))
    } else {
        Ok(())
    }
}

/// Whether `ca` may vouch for everything `below` it.
fn check_issuer(
    ca: &Certificate,
    is_root: bool,
    below: &[&Certificate],
    now: Timestamp,
) -> Result<(), TrustError> {
    let (issuer, extensions) = (&ca.subject, &ca.extensions);
    // Before version 3 there was no CA flag, and a root is taken on trust.
    if !extensions.is_ca.unwrap_or(is_root && !ca.is_v3) {
        return Err(Untrusted(format!(
            "the issuer {issuer} is not a CA: its certificate lacks the basic constraint CA:TRUE"
        )));
    }
    let who = describe(ca, false);
    if extensions.forbids_signing {
        return Err(Untrusted(format!("{who} lacks the key usage keyCertSign")));
    }
    check_alone(ca, &who, now)?;
    if let Some(constraints) = &extensions.constraints {
        let mut names = below.iter().flat_map(|certificate| &certificate.extensions.names);
        if names.clone().count() * constraints.len() > MAX_NAME_COMPARISONS {
            return Err(Undecidable(format!("{who} has too many name constraints to verify")));
        }
        if let Some(name) = names.find(|name| !constraints.allow(name)) {
            return Err(Untrusted(format!("{who} has name constraints that do not allow {name}")));
        }
    }
    let intermediates = below.len() - 1;
    match extensions.max_path_length {
        Some(most) if intermediates > most => Err(Untrusted(format!(
            "{who} has a path length limit of {most}, but the chain below it has {intermediates}"
        ))),
        _ => Ok(()),
    }
}

/// What can be judged only once the path has reached a root.
fn check_whole(path: &[&Certificate]) -> Result<(), TrustError> {
    if let Some(index) = path.iter().position(|certificate| certificate.extensions.forbids_serving) {
        let who = describe(path[index], index == 0);
        return Err(Untrusted(format!("{who} has an extended key usage without serverAuth")));
    }
    if !policy::satisfied(path) {
        return Err(Untrusted("the certificate does not meet the policy constraints of its chain".into()));
    }
    Ok(())
}
