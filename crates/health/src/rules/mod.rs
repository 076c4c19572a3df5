//! The one table of kinds. Every check reads a kind's row here, so one object has one verdict.

mod argo;
mod autoscaler;
pub mod certificate;
mod databases;
mod extension;
mod flux;
mod gateway;
mod infrastructure;
mod job;
mod k3s;
pub mod namespace;
pub mod network;
mod network_addons;
mod node;
mod olm;
mod openshift;
mod platform;
pub mod pod;
mod secret;
mod storage;
mod storage_addons;
mod workflows;
mod workload;

use crate::conventional;
use crate::dependency::{Dependency, Owner};
use crate::facts::Facts;
use crate::object::Object;
use crate::object::kinds::is_custom_group;
use crate::rule_builder::RuleBuilder;
use crate::verdict::{Verdict, reason};

const FAMILIES: &[&[Row]] = &[
    workload::ROWS,
    job::ROWS,
    pod::ROWS,
    namespace::ROWS,
    node::ROWS,
    network::ROWS,
    storage::ROWS,
    extension::ROWS,
    certificate::ROWS,
    autoscaler::ROWS,
    secret::ROWS,
    gateway::ROWS,
    k3s::ROWS,
    flux::ROWS,
    argo::ROWS,
    workflows::ROWS,
    olm::ROWS,
    openshift::ROWS,
    network_addons::ROWS,
    databases::ROWS,
    storage_addons::ROWS,
    infrastructure::ROWS,
    platform::ROWS,
];

/// Applied once the object is known not to be deleted, and its status not to be stale.
type Rule = fn(Object, Facts) -> Verdict;

type Dependencies = fn(Object) -> Vec<Dependency>;

/// All that is known of some kinds.
pub struct Row {
    /// One that starts with a dot stands for every group that ends so.
    pub groups: &'static [&'static str],
    /// None stands for every kind that no earlier row has.
    pub kinds: &'static [&'static str],
    pub rule: Rule,
    pub stage: Stage,
    pub manages: Manages,
    /// The other objects that must work for this one to work, in the order in which they are asked.
    pub dependencies: Dependencies,
    /// Where `doctor` reports it.
    pub area: Option<Area>,
}

/// The order in which things depend on each other, so that a root cause comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Foundation,
    Configuration,
    Certificates,
    Workloads,
    /// What sends traffic to workloads.
    Traffic,
    /// What extends the API, and runs on workloads.
    Extensions,
    /// What an operator makes of a custom resource.
    Operated,
}

/// What an object of this kind runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manages {
    Nothing,
    /// Those that `spec.selector` matches.
    Pods,
    /// Those that `spec.selector` matches, and then their pods.
    ReplicaSets,
}

/// A part of the cluster that `doctor` reports on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Api,
    Nodes,
    ApiServices,
    Crds,
    Webhooks,
    Claims,
    Workloads,
    Services,
    Certificates,
    CustomResources,
    Releases,
    Namespaces,
}

impl Area {
    /// A fault in an earlier one tends to cause faults in the later ones.
    pub const ROOT_CAUSES_FIRST: &[Self] = &[
        Self::Api,
        Self::Nodes,
        Self::ApiServices,
        Self::Crds,
        Self::Webhooks,
        Self::Claims,
        Self::Workloads,
        Self::Services,
        Self::Certificates,
        Self::CustomResources,
        Self::Releases,
        Self::Namespaces,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

const fn row(groups: &'static [&'static str], kinds: &'static [&'static str], rule: Rule) -> Row {
    Row {
        groups,
        kinds,
        rule,
        stage: Stage::Configuration,
        manages: Manages::Nothing,
        dependencies: |_| Vec::new(),
        area: None,
    }
}

const fn operated(groups: &'static [&'static str], kinds: &'static [&'static str], rule: Rule) -> Row {
    row(groups, kinds, rule).stage(Stage::Operated)
}

/// The rule of a kind that gets no status, or only when there is something to tell.
fn optional_status(object: Object, facts: Facts) -> Verdict {
    conventional::conventional(object, Facts { custom_with_status: false, ..facts })
}

fn requires_ready(object: Object, _: Facts) -> Verdict {
    RuleBuilder::of(object).requires("Ready").verdict()
}

/// The verdict on what runs nothing, because its spec says so.
fn idle(state: &str) -> Verdict {
    Verdict::ready(reason::READY, format!("it is {state}"))
        .warning(format!("it is {state}, so it runs no pod"))
}

impl Row {
    fn covers(&self, group: &str, kind: &str) -> bool {
        let fits = |own: &&str| *own == group || (own.starts_with('.') && group.ends_with(own));
        (self.kinds.is_empty() || self.kinds.contains(&kind)) && self.groups.iter().any(fits)
    }

    const fn stage(self, stage: Stage) -> Self {
        Self { stage, ..self }
    }

    const fn manages(self, manages: Manages) -> Self {
        Self { manages, ..self }
    }

    const fn depends_on(self, dependencies: Dependencies) -> Self {
        Self { dependencies, ..self }
    }

    const fn area(self, area: Area) -> Self {
        Self { area: Some(area), ..self }
    }
}

/// Whether its controller has nothing to do for it, and so leaves its observedGeneration behind for good.
pub fn is_static(object: Object) -> bool {
    flux::is_oci_repository(object) || infrastructure::is_stopped_machine(object)
}

pub fn all() -> impl Iterator<Item = &'static Row> {
    FAMILIES.iter().copied().flatten()
}

/// A kind with no row of its own goes by convention.
pub fn of(group: &str, kind: &str) -> &'static Row {
    const BUILT_IN: &Row = &row(&[], &[], conventional::built_in);
    const CUSTOM: &Row = &operated(&[], &[], |object, facts| {
        infrastructure::crossplane_resource(object)
            .unwrap_or_else(|| conventional::conventional(object, facts))
    })
    .depends_on(|object| vec![Dependency::OwnedWorkloads(Owner::of(object))]);
    own(group, kind).unwrap_or_else(|| if is_custom_group(group) { CUSTOM } else { BUILT_IN })
}

pub fn own(group: &str, kind: &str) -> Option<&'static Row> {
    all().find(|row| row.covers(group, kind))
}
