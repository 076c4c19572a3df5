//! Kinds of object, and the table of those that every supported API server has.

use std::borrow::Cow;

/// A kind as the API serves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    /// `v1` or `apps/v1`.
    pub api_version: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
    pub namespaced: bool,
}

impl Kind {
    pub const fn new(
        api_version: &'static str,
        name: &'static str,
        plural: &'static str,
        namespaced: bool,
    ) -> Self {
        Self {
            api_version: Cow::Borrowed(api_version),
            name: Cow::Borrowed(name),
            plural: Cow::Borrowed(plural),
            namespaced,
        }
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// `pods` or `deployments.apps`.
    pub fn resource(&self) -> String {
        match self.group() {
            "" => self.plural.to_string(),
            group => format!("{}.{group}", self.plural),
        }
    }

    pub fn is_custom(&self) -> bool {
        is_custom_group(self.group())
    }

    pub fn is_built_in(&self) -> bool {
        BUILT_IN.iter().any(|(kind, _)| kind == self)
    }
}

/// Whether a group is not one of Kubernetes' own. Some add-ons also use `k8s.io`.
pub fn is_custom_group(group: &str) -> bool {
    const OWN: &str = "admissionregistration apiextensions apiregistration authentication authorization \
        certificates coordination discovery events flowcontrol.apiserver internal.apiserver networking node \
        rbac.authorization resource scheduling storage storagemigration";
    let is_own = |group| OWN.split_whitespace().any(|own| own == group);
    group.contains('.') && !group.strip_suffix(".k8s.io").is_some_and(is_own)
}

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// A kind as a user spelt it: `deploy`, `Pod`, `certificates.cert-manager.io`, `deployments.v1.apps`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spelling {
    pub kind: String,
    pub api_version: Option<String>,
}

impl Spelling {
    pub fn new(kind: &str, api_version: Option<&str>) -> Self {
        Self { kind: kind.to_owned(), api_version: api_version.map(str::to_owned) }
    }

    /// The name, and what follows its first dot.
    pub fn parts(&self) -> (&str, Option<&str>) {
        self.kind.split_once('.').map_or((&self.kind, None), |(name, rest)| (name, Some(rest)))
    }

    /// Whether this spelling leaves room for a kind of that API version.
    pub fn allows(&self, api_version: &str) -> bool {
        let group = group_of(api_version);
        let version = api_version.rsplit('/').next().unwrap_or_default();
        let qualifier_fits = self.parts().1.map(str::to_lowercase).is_none_or(|qualifier| {
            // kubectl also takes the first labels of a group: `sc.storage`.
            group == qualifier
                || group.starts_with(&format!("{qualifier}."))
                || qualifier == format!("{version}.{group}")
        });
        qualifier_fits && self.api_version.as_deref().is_none_or(|wanted| wanted == api_version)
    }

    /// Whether this is the kind's own name or its plural, as against a short name.
    pub fn names(&self, kind: &Kind) -> bool {
        let name = self.parts().0;
        name.eq_ignore_ascii_case(&kind.name) || name.eq_ignore_ascii_case(&kind.plural)
    }

    /// The kind that this means without asking the cluster, if it is a built-in one.
    pub fn built_in(&self) -> Option<&'static Kind> {
        let name = self.parts().0;
        let fits = |(kind, short): &&(Kind, &[&str])| {
            (self.names(kind) || short.iter().any(|short| name.eq_ignore_ascii_case(short)))
                && self.allows(&kind.api_version)
        };
        BUILT_IN.iter().find(fits).map(|(kind, _)| kind)
    }
}

impl std::fmt::Display for Spelling {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.api_version {
            Some(api_version) => write!(f, "{} ({api_version})", self.kind),
            None => f.write_str(&self.kind),
        }
    }
}

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub const API_SERVICE: Kind = Kind::new("apiregistration.k8s.io/v1", "APIService", "apiservices", false);
pub const CERTIFICATE: Kind = Kind::new("cert-manager.io/v1", "Certificate", "certificates", true);
pub const CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims", true);
pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap", "configmaps", true);
pub const CRD: Kind =
    Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", false);
pub const DAEMON_SET: Kind = Kind::new("apps/v1", "DaemonSet", "daemonsets", true);
pub const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment", "deployments", true);
pub const DISRUPTION_BUDGET: Kind =
    Kind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", true);
pub const ENDPOINT_SLICE: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", true);
pub const EVENT: Kind = Kind::new("v1", "Event", "events", true);
pub const HELM_CHART: Kind = Kind::new("helm.cattle.io/v1", "HelmChart", "helmcharts", true);
pub const HELM_CHART_CONFIG: Kind =
    Kind::new("helm.cattle.io/v1", "HelmChartConfig", "helmchartconfigs", true);
pub const INGRESS: Kind = Kind::new("networking.k8s.io/v1", "Ingress", "ingresses", true);
pub const INGRESS_CLASS: Kind = Kind::new("networking.k8s.io/v1", "IngressClass", "ingressclasses", false);
pub const JOB: Kind = Kind::new("batch/v1", "Job", "jobs", true);
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases", true);
pub const MUTATING_WEBHOOKS: Kind =
    Kind::new(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", false);
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace", "namespaces", false);
pub const NODE: Kind = Kind::new("v1", "Node", "nodes", false);
pub const POD: Kind = Kind::new("v1", "Pod", "pods", true);
pub const REPLICA_SET: Kind = Kind::new("apps/v1", "ReplicaSet", "replicasets", true);
pub const SECRET: Kind = Kind::new("v1", "Secret", "secrets", true);
pub const SERVICE: Kind = Kind::new("v1", "Service", "services", true);
pub const STATEFUL_SET: Kind = Kind::new("apps/v1", "StatefulSet", "statefulsets", true);
pub const STORAGE_CLASS: Kind = Kind::new("storage.k8s.io/v1", "StorageClass", "storageclasses", false);
pub const VALIDATING_WEBHOOKS: Kind =
    Kind::new(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", false);
pub const VOLUME: Kind = Kind::new("v1", "PersistentVolume", "persistentvolumes", false);
pub const VOLUME_ATTACHMENT: Kind =
    Kind::new("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", false);

/// Kinds, with their short names, that need no discovery.
pub static BUILT_IN: &[(Kind, &[&str])] = &[
    (API_SERVICE, &[]),
    (CRD, &["crd", "crds"]),
    (DAEMON_SET, &["ds"]),
    (DEPLOYMENT, &["deploy"]),
    (ENDPOINT_SLICE, &[]),
    (EVENT, &["ev"]),
    (INGRESS, &["ing"]),
    (JOB, &[]),
    (MUTATING_WEBHOOKS, &[]),
    (NAMESPACE, &["ns"]),
    (NODE, &["no"]),
    (POD, &["po"]),
    (REPLICA_SET, &["rs"]),
    (SERVICE, &["svc"]),
    (STATEFUL_SET, &["sts"]),
    (VALIDATING_WEBHOOKS, &[]),
    (CONFIG_MAP, &["cm"]),
    (VOLUME, &["pv"]),
    (CLAIM, &["pvc"]),
    (SECRET, &[]),
    (Kind::new("v1", "ServiceAccount", "serviceaccounts", true), &["sa"]),
    (Kind::new("batch/v1", "CronJob", "cronjobs", true), &["cj"]),
    (Kind::new(RBAC, "ClusterRole", "clusterroles", false), &[]),
    (Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings", false), &[]),
    (Kind::new(RBAC, "Role", "roles", true), &[]),
    (Kind::new(RBAC, "RoleBinding", "rolebindings", true), &[]),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectl_spellings_find_built_in_kinds() {
        for kind in ["deploy", "Deployment", "deployments", "deployment.apps", "deployments.v1.apps"] {
            assert_eq!(Spelling::new(kind, None).built_in(), Some(&DEPLOYMENT), "{kind}");
        }
        assert_eq!(Spelling::new("ing.networking", None).built_in(), Some(&INGRESS));
    }

    #[test]
    fn another_group_is_another_kind() {
        assert_eq!(Spelling::new("services.serving.knative.dev", None).built_in(), None);
        assert_eq!(Spelling::new("Service", Some("serving.knative.dev/v1")).built_in(), None);
    }
}
