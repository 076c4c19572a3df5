//! Lets the objects that a verdict leads to have their say, in a cluster or among saved objects.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Assessment, confirm_all, patiently, with_cause};
use crate::cluster::{Fault, FaultClass, Look, Projection, Query, clock};
use health::Facts;
use health::dependency::{Dependency, Reference, Role, is_superseded};
use health::object::Object;
use health::object::kinds::NODE;
use health::placement::Taint;
use health::verdict::{Status, Verdict, reason};
use text::some_of;

const TAINTS: &str = "the nodes' taints";

/// What became of looking for an object.
enum LeadState {
    Seen(Box<Verdict>),
    /// It is left from an older spec, and about to be replaced.
    Superseded,
    Absent,
    Unseen(String),
}

/// The first lead that is not ready decides.
pub async fn follow(
    cx: &Look<'_>,
    mut verdict: Verdict,
    dependencies: &[Dependency],
) -> Result<Verdict, Fault> {
    verdict.leads.extend_from_slice(dependencies);
    for lead in std::mem::take(&mut verdict.leads) {
        let is_decided;
        (verdict, is_decided) = match lead {
            Dependency::Object(reference) => weigh(verdict, &reference, look_for(cx, &reference).await?),
            Dependency::HelmRelease { .. } => (verdict, false),
            Dependency::Nodes(placement) => {
                let projection =
                    Projection::keyed(placement, |placement, node| placement.barred_by(Object(node)));
                match cx.view(&Query::all(&NODE), &projection).await {
                    Ok(nodes) => (kept_off(verdict, nodes.values()), false),
                    Err(fault) => (unverified(verdict, "nodes", TAINTS, &excuse(fault)?), false),
                }
            }
        };
        if is_decided {
            break;
        }
    }
    Ok(verdict)
}

/// Follows the leads of saved objects, which have one verdict each.
pub fn follow_saved(verdicts: &mut [&mut Verdict], objects: impl Iterator<Item = Value>) {
    let leads = Vec::from_iter(verdicts.iter().flat_map(|verdict| verdict.leads.clone()));
    if leads.is_empty() {
        return;
    }
    let is_led_to = |(object, _): &(Value, _)| leads.iter().any(|lead| lead.is_to(Object(object)));
    let saved =
        Vec::from_iter(objects.zip(verdicts.iter().map(|verdict| (**verdict).clone())).filter(is_led_to));
    for verdict in verdicts.iter_mut().filter(|verdict| !verdict.leads.is_empty()) {
        **verdict = among(&saved, verdict.clone());
    }
}

fn among(saved: &[(Value, Verdict)], mut verdict: Verdict) -> Verdict {
    const MISSING: &str = "not among the saved objects";
    for lead in std::mem::take(&mut verdict.leads) {
        let found = Vec::from_iter(saved.iter().filter(|(object, _)| lead.is_to(Object(object))));
        let is_decided;
        (verdict, is_decided) = match (&lead, found.first()) {
            (Dependency::Object(to), None) => weigh(verdict, to, LeadState::Unseen(MISSING.to_owned())),
            (Dependency::Object(to), Some((object, _))) if is_superseded(object, &to.made_for) => {
                weigh(verdict, to, LeadState::Superseded)
            }
            (Dependency::Object(to), Some((_, led))) => {
                weigh(verdict, to, LeadState::Seen(among(saved, led.clone()).into()))
            }
            (Dependency::HelmRelease { .. }, _) => (verdict, false),
            (Dependency::Nodes(_), None) => (unverified(verdict, "nodes", TAINTS, MISSING), false),
            (Dependency::Nodes(placement), Some(_)) => {
                let nodes =
                    Vec::from_iter(found.iter().filter_map(|(node, _)| placement.barred_by(Object(node))));
                (kept_off(verdict, &nodes), false)
            }
        };
        if is_decided {
            break;
        }
    }
    verdict
}

async fn look_for(cx: &Look<'_>, reference: &Reference) -> Result<LeadState, Fault> {
    let query = Query::within(&reference.kind, &reference.namespace).named(&reference.name);
    let projection =
        Projection::keyed((cx.judge().clone(), reference.made_for.clone()), |(judge, made_for), object| {
            let facts = Facts { now: clock::now(), ..Facts::default() };
            Some((!is_superseded(object, made_for)).then(|| Assessment::of(object, judge, facts)))
        });
    let view = match cx.view(&query, &projection).await {
        Ok(view) => view,
        Err(fault) if fault.class == FaultClass::NotServed => return Ok(LeadState::Absent),
        Err(fault) => return excuse(fault).map(LeadState::Unseen),
    };
    let assessment = match view.first() {
        Some(Some(assessment)) => Box::pin(confirm_all(cx, [assessment])).await?.remove(0),
        Some(None) => return Ok(LeadState::Superseded),
        None => return Ok(LeadState::Absent),
    };
    let bare = &assessment.verdict;
    Ok(LeadState::Seen(Box::new(match assessment.subject.as_ref().filter(|_| !bare.is_ready()) {
        Some(subject) => patiently(cx, bare, Box::pin(with_cause(cx, bare.clone(), subject))).await?,
        None => bare.clone(),
    })))
}

/// A missing right leaves a lead unverified. Any other fault is waited out.
fn excuse(fault: Fault) -> Result<String, Fault> {
    if fault.is_forbidden() { Ok(fault.message) } else { Err(fault) }
}

fn unverified(verdict: Verdict, link: &'static str, what: &str, excuse: &str) -> Verdict {
    verdict.unverified(link, format!("{what} went unverified: {excuse}"))
}

/// The verdict with what a lead adds to it, and whether that settles it.
fn weigh(mut own: Verdict, reference: &Reference, state_of_lead: LeadState) -> (Verdict, bool) {
    let target = format!("{} {}", reference.kind.name, reference.name);
    let awaited = |reason, state: &str| {
        Verdict::pending(reason, state).hint("Check that the controller which creates it is running.")
    };
    let led = match (state_of_lead, reference.role) {
        (LeadState::Seen(led), _) if !led.is_ready() => *led,
        (LeadState::Seen(led), Role::Decides(_)) => {
            own.append(&format!("{target}: {}", led.message));
            return (own, false);
        }
        (LeadState::Superseded, _) => awaited(reason::STALE_STATUS, "it was made for another version"),
        (LeadState::Absent, Role::Decides(_)) => awaited(reason::NOT_FOUND, "it does not exist"),
        (LeadState::Unseen(excuse), Role::Decides(link)) => {
            return (unverified(own, link, &target, &excuse), false);
        }
        _ => return (own, false),
    };
    own.append(&format!("{target}: {}", led.message));
    let status = if reference.role == Role::Explains { own.status } else { own.status.max(led.status) };
    let is_better = own.is_ready() || (own.status != Status::Failed && led.reason.is_telling());
    let (reason, hint) = if is_better { (led.reason, led.hint) } else { (own.reason, own.hint) };
    (Verdict { status, reason, hint, message: own.message, lacks_indicator: false, ..led }, true)
}

/// Says which taints keep a DaemonSet that runs no pod off the nodes that it selects.
fn kept_off<'a>(verdict: Verdict, nodes: impl IntoIterator<Item = &'a Vec<Taint>>) -> Verdict {
    let nodes = Vec::from_iter(nodes);
    if nodes.is_empty() {
        return verdict;
    }
    if nodes.iter().any(|taints| taints.is_empty()) {
        return Verdict::pending(
            reason::ROLLOUT_IN_PROGRESS,
            "a node is meant to run it, but has no pod yet",
        )
        .hint("Allow more time, or check that kube-controller-manager is running.");
    }
    let taints: BTreeSet<String> = nodes.iter().copied().flatten().map(Taint::to_string).collect();
    let message =
        format!("it runs no pod: it is kept off every node that it selects by taint {}", some_of(taints, 5));
    // Start-up taints go by themselves. Any other may well be meant to keep it off.
    if nodes.iter().any(|taints| taints.iter().all(Taint::is_for_start_up)) {
        Verdict::pending(reason::UNSCHEDULABLE, message)
            .hint("Check the network plugin or cloud controller that removes the taint, or tolerate it.")
    } else {
        Verdict::ready(reason::READY, &message).warning(message)
    }
}
