//! Follows the dependencies that a kind's row names. An object works only if they do.

mod ingress;
mod metallb;
mod node;
mod owned;
mod reference;
mod selected;
mod service;
#[cfg(test)]
mod tests;

use futures::future::join_all;

use super::source::{Source, Unread};
use crate::cluster::Fault;
use health::dependency::{Dependency, Role};
use health::verdict::{Status, Verdict};

/// The first dependency that is not ready decides. One that may not be read is unverified.
pub async fn follow(
    source: Source<'_>,
    mut verdict: Verdict,
    dependencies: &[Dependency],
) -> Result<Verdict, Fault> {
    // All at once, so that they share reads.
    let findings = join_all(dependencies.iter().map(|each| Box::pin(examine(source, &verdict, each)))).await;
    for (dependency, finding) in dependencies.iter().zip(findings) {
        match finding {
            Ok(Finding::Nothing) => {}
            Ok(Finding::Replaces(found)) if !found.is_ready() => {
                return Ok(found.with_caveats(verdict.caveats));
            }
            Ok(Finding::Replaces(found)) => verdict = found.with_caveats(verdict.caveats),
            Ok(Finding::Adds(found)) if !found.is_ready() => return Ok(held_by(verdict, found)),
            Ok(Finding::Adds(found)) => {
                if !found.message.is_empty() {
                    verdict.append(&found.message);
                }
                verdict.caveats.extend(found.caveats);
            }
            Err(unread) => verdict.caveats.push(unread.caveat(link(dependency))?),
        }
    }
    Ok(verdict)
}

/// What a dependency says about the object.
enum Finding {
    Nothing,
    /// The verdict on the dependency. Its message names it, and goes after the object's own.
    Adds(Verdict),
    /// The verdict on the object itself, which knows better than its status did.
    Replaces(Verdict),
}

async fn examine(source: Source<'_>, own: &Verdict, dependency: &Dependency) -> Result<Finding, Unread> {
    let may_pass = own.is_ready() || own.lacks_indicator;
    match dependency {
        Dependency::Object(reference) => reference::examine(source, own, reference).await,
        Dependency::Nodes(placement) => node::placement(source, placement).await,
        Dependency::Backend(backend) => service::backend(source, backend).await,
        Dependency::OwnedWorkloads(owner) => owned::workloads(source, owner).await,
        Dependency::IngressIssuer { namespace, ingress, issuer } => {
            ingress::issuer(source, namespace, ingress, issuer).await
        }
        // The others would add nothing to an object that is held already.
        _ if !may_pass => Ok(Finding::Nothing),
        Dependency::Lease { node } => node::lease(source, node).await,
        Dependency::Endpoints(service) => service::endpoints(source, service).await,
        Dependency::Secret { namespace, name, is_issued_by_cert_manager } => {
            ingress::secret(source, namespace, name, *is_issued_by_cert_manager).await
        }
        Dependency::IngressClass { namespace, class } => ingress::class(source, own, namespace, class).await,
        Dependency::HelmRelease => match source {
            Source::Cluster(_) => Ok(Finding::Nothing),
            Source::Saved(_) => Err(Unread::NotSaved("Helm release".to_owned())),
        },
        Dependency::MetalLbState { namespace, written } => metallb::state(source, namespace, *written).await,
    }
}

/// Its word in `details.unverified`.
fn link(dependency: &Dependency) -> &'static str {
    match dependency {
        Dependency::Object(reference) => match reference.role {
            Role::Decides(link) => link,
            Role::DecidesIfPresent | Role::Explains => "dependency",
        },
        Dependency::Nodes(_) => "nodes",
        Dependency::Lease { .. } => "lease",
        Dependency::Endpoints(_) => "endpoints",
        Dependency::Backend(_) => "backends",
        Dependency::Secret { .. } => "secret",
        Dependency::IngressClass { .. } => "address",
        Dependency::IngressIssuer { .. } => "issuer",
        Dependency::OwnedWorkloads(_) => "workloads",
        Dependency::HelmRelease => "release",
        Dependency::MetalLbState { .. } => "configuration",
    }
}

/// The verdict on an object whose dependency is not ready.
fn held_by(mut own: Verdict, cause: Verdict) -> Verdict {
    let may_pass = own.is_ready() || own.lacks_indicator;
    let says_more = cause.reason.is_telling() && (cause.reason.is_fault() || !own.reason.is_fault());
    let (reason, hint) = if may_pass || (own.status != Status::Failed && says_more) {
        (cause.reason, cause.hint)
    } else {
        (own.reason.clone(), own.hint.clone())
    };
    own.append(&cause.message);
    own.details.extend(cause.details);
    Verdict {
        status: own.status.max(cause.status),
        reason,
        hint,
        culprit: cause.culprit,
        lacks_indicator: false,
        holds_only_by_name: false,
        is_consequence: may_pass && cause.is_consequence,
        faults: cause.faults,
        ..own.with_caveats(cause.caveats)
    }
}

/// The same verdict, with the object that it is about named in its message and its caveats.
fn about(target: &str, verdict: Verdict) -> Verdict {
    let caveats = verdict.caveats.iter().map(|caveat| caveat.about(target)).collect();
    Verdict { message: format!("{target}: {}", verdict.message), caveats, ..verdict }
}
