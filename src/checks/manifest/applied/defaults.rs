//! What the API server fills in, and what it leaves out.

use serde_json::Value;

use super::diff::{Deviation, Difference};
use super::spelling::{is_same_image, is_user_map};
use health::object::string;

/// Whether every default of this built-in kind is known here.
pub fn are_known(kind: &str) -> bool {
    const KINDS: &str = "Deployment DaemonSet StatefulSet ReplicaSet Job CronJob Service Ingress NetworkPolicy \
        ConfigMap Secret ServiceAccount Namespace PersistentVolumeClaim PodDisruptionBudget \
        Role RoleBinding ClusterRole ClusterRoleBinding";
    KINDS.split(' ').any(|known| known == kind)
}

/// Whether storing the declared object would be enough to bring about this difference.
pub fn explain(difference: &Difference) -> bool {
    let &Difference { parent, key, declared, live, .. } = difference;
    match difference.change {
        Deviation::Extra if difference.is_item => match key {
            "tolerations" => string(&live["key"]).starts_with("node.kubernetes.io/"),
            _ => matches!(key, "policyTypes" | "clusterIPs" | "ipFamilies"),
        },
        Deviation::Extra if difference.is_mentioned && live == "" => true,
        Deviation::Changed if key == "caBundle" && declared == "Cg==" => true,
        _ if difference.is_item || is_user_map(parent) && (declared.is_string() || live.is_string()) => false,
        Deviation::Extra => is_zero(live) && !keeps_zero(parent, key) || is_default(parent, key, live),
        Deviation::Missing => is_zero(declared) && !keeps_zero(parent, key),
        Deviation::Changed if key == "image" && live.is_string() => {
            is_same_image(string(declared), string(live))
        }
        Deviation::Changed => is_zero(declared) && !keeps_zero(parent, key) && is_default(parent, key, live),
        Deviation::Reordered => false,
    }
}

pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

/// The fields in which `0`, `false` or an empty value says something else than nothing, and so is stored.
fn keeps_zero(parent: &str, key: &str) -> bool {
    const KEYS: &str = "replicas parallelism completions backoffLimit ttlSecondsAfterFinished \
        revisionHistoryLimit successfulJobsHistoryLimit failedJobsHistoryLimit terminationGracePeriodSeconds \
        maxSurge maxUnavailable minAvailable tolerationSeconds defaultMode runAsUser runAsGroup fsGroup \
        runAsNonRoot privileged allowPrivilegeEscalation readOnlyRootFilesystem automountServiceAccountToken \
        enableServiceLinks allocateLoadBalancerNodePorts storageClassName hostUsers startingDeadlineSeconds \
        backoffLimitPerIndex stabilizationWindowSeconds minimum";
    KEYS.split(' ').any(|known| known == key)
        || matches!(
            (parent, key),
            ("from" | "to", "namespaceSelector" | "podSelector") | ("subresources", "status")
        )
}

fn is_default(parent: &str, key: &str, value: &Value) -> bool {
    let defaults = match (parent, key) {
        // These follow from other fields, or are allocated.
        ("rbd" | "iscsi" | "azureDisk" | "scaleIO", _)
        | ("names", "listKind" | "singular")
        | (_, "targetPort" | "hostPort" | "nodePort" | "healthCheckNodePort")
        | (_, "clusterIP" | "volumeName" | "podReplacementPolicy" | "caBundle") => return true,
        ("volumeClaimTemplates", "kind") => "PersistentVolumeClaim",
        ("volumeClaimTemplates" | "fieldRef", "apiVersion") => "v1",
        ("status", "phase") => "Pending",
        ("subjects" | "roleRef", "apiGroup") => "rbac.authorization.k8s.io",
        ("httpGet", "path") => "/",
        ("service", "port") => "443",
        ("conversion", "strategy") => "None",
        ("rules", "scope") => "*",
        ("clientIP", "timeoutSeconds") => "10800",
        ("webhooks", "timeoutSeconds") => "10",
        (_, "timeoutSeconds" | "successThreshold" | "replicas" | "parallelism" | "completions") => "1",
        (_, "periodSeconds" | "revisionHistoryLimit") => "10",
        (_, "failureThreshold" | "successfulJobsHistoryLimit") => "3",
        (_, "failedJobsHistoryLimit") => "1",
        (_, "backoffLimit") => "6 2147483647",
        (_, "progressDeadlineSeconds") => "600",
        (_, "terminationGracePeriodSeconds") => "30",
        (_, "expirationSeconds") => "3600",
        (_, "defaultMode") => "420",
        (_, "divisor") => "0",
        ("rollingUpdate", "maxSurge") => "25% 0",
        ("rollingUpdate", "maxUnavailable") => "25% 1",
        (_, "type") => "RollingUpdate ClusterIP Opaque",
        (_, "protocol") => "TCP",
        (_, "scheme") => "HTTP",
        (_, "dnsPolicy") => "ClusterFirst",
        (_, "restartPolicy") => "Always",
        (_, "schedulerName") => "default-scheduler",
        (_, "imagePullPolicy" | "pullPolicy") => "Always IfNotPresent",
        (_, "terminationMessagePath") => "/dev/termination-log",
        (_, "terminationMessagePolicy") => "File",
        (_, "podManagementPolicy") => "OrderedReady",
        (_, "whenDeleted" | "whenScaled") => "Retain",
        (_, "volumeMode") => "Filesystem",
        (_, "completionMode") => "NonIndexed",
        (_, "concurrencyPolicy") => "Allow",
        ("onPodConditions", "status") => "True",
        (_, "sessionAffinity") => "None",
        (_, "internalTrafficPolicy" | "externalTrafficPolicy") => "Cluster",
        (_, "ipFamilyPolicy") => "SingleStack",
        (_, "enableServiceLinks" | "allocateLoadBalancerNodePorts") => "true",
        (_, "failurePolicy") => "Fail",
        (_, "matchPolicy") => "Equivalent",
        (_, "reinvocationPolicy") => "Never",
        _ => return false,
    };
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    defaults.split(' ').any(|default| default == text)
}
