//! The Operator Lifecycle Manager. A Subscription is only as ready as the operator that it installs.

use super::{Row, operated, optional_status};
use crate::dependency::{Dependency, Reference, Role};
use crate::object::kinds::{DEPLOYMENT, Kind};
use crate::object::{Object, items, string};
use crate::rule_builder::{RuleBuilder, pending};
use crate::verdict::{Reason, Verdict};

const GROUP: &[&str] = &["operators.coreos.com"];
const VERSION: &str = "operators.coreos.com/v1alpha1";
const PLAN: Kind = Kind::new(VERSION, "InstallPlan", "installplans", true);
const CSV: Kind = Kind::new(VERSION, "ClusterServiceVersion", "clusterserviceversions", true);

const APPROVE: &str = "Approve the InstallPlan: set its spec.approved to true.";
const RESOLVE: &str =
    "Check its package, channel and CatalogSource, and that the namespace has one OperatorGroup.";

pub const ROWS: &[Row] = &[
    operated(GROUP, &["CatalogSource"], |object, _| {
        RuleBuilder::of(object).is("connectionState.lastObservedState", &["READY"]).forbids_errors().verdict()
    }),
    operated(GROUP, &["Subscription"], |object, _| subscription(object)).depends_on(plan_and_operator),
    operated(GROUP, &["InstallPlan"], |object, _| plan(object)),
    operated(GROUP, &["ClusterServiceVersion"], |object, _| service_version(object)).depends_on(deployments),
    operated(GROUP, &["OperatorGroup", "OperatorCondition", "OLMConfig"], optional_status),
];

/// How far a Subscription has come.
struct Progress<'a> {
    installed: &'a str,
    current: &'a str,
    awaits_approval: bool,
}

impl<'a> Progress<'a> {
    fn of(subscription: Object<'a>) -> Self {
        let pending_plan = subscription.true_condition("InstallPlanPending");
        Self {
            installed: string(&subscription.status()["installedCSV"]),
            current: string(&subscription.status()["currentCSV"]),
            awaits_approval: pending_plan.is_some_and(|plan| plan.reason() == "RequiresApproval"),
        }
    }

    /// Manual approval is how a version is pinned.
    fn is_pinned(&self) -> bool {
        !self.installed.is_empty() && self.awaits_approval
    }
}

fn subscription(object: Object) -> Verdict {
    let progress = Progress::of(object);
    let Progress { installed, current, awaits_approval } = progress;
    // A plan is tried once. Resolving and unpacking are tried again as catalogs change.
    let builder = RuleBuilder::of(object)
        .fails_on("InstallPlanFailed", |failed| failed.is_true())
        .forbids(&["ResolutionFailed", "BundleUnpackFailed"]);
    let is_installed = !installed.is_empty() && ["", installed].contains(&current);
    let mut verdict = if progress.is_pinned() {
        builder.verdict().warning(format!("an InstallPlan for {current} waits for approval"))
    } else if is_installed {
        builder.if_set_is("state", &["AtLatestKnown"]).verdict()
    } else {
        let what = if current.is_empty() { "its operator" } else { current };
        let builder =
            builder.forbids(&["InstallPlanPending", "CatalogSourcesUnhealthy", "InstallPlanMissing"]);
        let verdict =
            builder.unless(Some(pending(None, format!("{what} is not installed yet")))).advising(RESOLVE);
        if awaits_approval { verdict.hint(APPROVE) } else { verdict }
    };
    if verdict.is_ready() {
        verdict.message = format!("it has installed {installed}");
    }
    verdict
}

fn plan_and_operator(object: Object) -> Vec<Dependency> {
    let (status, progress) = (object.status(), Progress::of(object));
    let plan = status["installPlanRef"]["name"].as_str().or(status["installplan"]["name"].as_str());
    let plan = plan.filter(|_| !progress.is_pinned()).map(|name| (PLAN, name, Role::DecidesIfPresent));
    let operator = match subscription(object).is_ready() {
        true => (CSV, progress.installed, Role::Decides("csv")),
        false => (CSV, progress.current, Role::DecidesIfPresent),
    };
    let named = plan.into_iter().chain([operator]).filter(|(_, name, _)| !name.is_empty());
    named.map(|(kind, name, role)| Dependency::Object(Reference::beside(object, kind, name, role))).collect()
}

fn plan(object: Object) -> Verdict {
    if object.phase() == "RequiresApproval" {
        // It is how OLM offers an upgrade, and no trouble.
        return pending(Reason::quoted(object.phase()), "it waits for approval")
            .for_lack_of_indicator()
            .hint(APPROVE);
    }
    let has_failed = object.phase() == "Failed";
    let builder =
        RuleBuilder::of(object).fails_on("Installed", |_| has_failed).fails_in("phase", &["Failed"]);
    builder.requires_if_set("Installed").is("phase", &["Complete"]).verdict()
}

fn service_version(object: Object) -> Verdict {
    // OLM takes most Failed ones back to Pending once their cause has gone.
    let is_final = ["InstallComponentFailedNoRetry", "InvalidInstallStrategy"];
    let failures: &[&str] =
        if is_final.contains(&string(&object.status()["reason"])) { &["Failed"] } else { &[] };
    RuleBuilder::of(object).fails_in("phase", failures).is("phase", &["Succeeded"]).verdict()
}

fn deployments(object: Object) -> Vec<Dependency> {
    if object.phase() == "Succeeded" {
        return Vec::new();
    }
    let deployments = items(&object.spec()["install"]["spec"]["deployments"]).iter();
    let names = deployments.map(|deployment| string(&deployment["name"]));
    names
        .map(|name| Dependency::Object(Reference::beside(object, DEPLOYMENT, name, Role::Explains)))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::statuses;

    #[test]
    fn a_subscription_must_have_installed_its_operator() {
        let installed = "state: AtLatestKnown, currentCSV: a.v1, installedCSV: a.v1";
        let upgrading = "state: UpgradePending, currentCSV: a.v2, installedCSV: a.v1";
        statuses(
            "operators.coreos.com/v1alpha1 Subscription",
            &[
                (installed, "CatalogSourcesUnhealthy=True InstallPlanMissing=True", "ready"),
                (installed, "InstallPlanFailed=True/InstallComponentFailed", "failed InstallComponentFailed"),
                (upgrading, "InstallPlanPending=True/RequiresApproval", "ready Ready: it has installed a.v1"),
                (upgrading, "", "pending ConditionNotMet: a.v2 is not installed yet"),
                ("currentCSV: a.v1", "InstallPlanPending=True/RequiresApproval", "pending RequiresApproval"),
                ("", "ResolutionFailed=True/ConstraintsNotSatisfiable", "pending ConstraintsNotSatisfiable"),
                ("", "CatalogSourcesUnhealthy=False", "pending"),
            ],
        );
    }

    #[test]
    fn a_plan_is_tried_once_and_an_operator_again() {
        statuses(
            "operators.coreos.com/v1alpha1 InstallPlan",
            &[
                ("phase: Complete", "Installed=True", "ready"),
                ("phase: Installing", "Installed=False/InstallCheckFailed", "pending InstallCheckFailed"),
                ("phase: Failed", "Installed=False/InstallComponentFailed", "failed InstallComponentFailed"),
            ],
        );
        statuses(
            "operators.coreos.com/v1alpha1 ClusterServiceVersion",
            &[
                ("phase: Succeeded, conditions: [{phase: Failed}]", "", "ready"),
                ("phase: Failed, reason: NoOperatorGroup", "", "pending NoOperatorGroup"),
                ("phase: Failed, reason: InvalidInstallStrategy", "", "failed InvalidInstallStrategy"),
            ],
        );
        statuses(
            "operators.coreos.com/v1alpha1 CatalogSource",
            &[
                ("connectionState: {lastObservedState: READY}", "", "ready"),
                ("connectionState: {lastObservedState: TRANSIENT_FAILURE}", "", "pending"),
            ],
        );
    }
}
