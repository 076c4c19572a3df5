//! Which nodes a DaemonSet's pods, or a pod's replacement, may run on.

use serde_json::{Value, json};

use crate::object::{Object, integer, items, string, strings};

/// What the DaemonSet controller tolerates by itself.
const BUILT_IN: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    node_name: Value,
    selector: Value,
    affinity: Value,
    tolerations: Vec<Value>,
}

/// A taint that keeps pods off its node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taint {
    key: String,
    value: String,
    effect: String,
}

impl Placement {
    pub fn of(daemon_set: Object) -> Self {
        let pod = &daemon_set.spec()["template"]["spec"];
        let on_host = (pod["hostNetwork"] == true).then_some(("network-unavailable", "NoSchedule"));
        let built_in = BUILT_IN.into_iter().chain(on_host).map(|(key, effect)| {
            json!({"key": format!("node.kubernetes.io/{key}"), "operator": "Exists", "effect": effect})
        });
        let mut placement = Self { node_name: pod["nodeName"].clone(), ..Self::of_replacement(pod) };
        placement.tolerations.extend(built_in);
        placement
    }

    /// By a pod's spec, whose `nodeName` tells only where the scheduler has put this one.
    pub fn of_replacement(pod: &Value) -> Self {
        let required = &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        Self {
            node_name: Value::Null,
            selector: pod["nodeSelector"].clone(),
            affinity: required["nodeSelectorTerms"].clone(),
            tolerations: items(&pod["tolerations"]).to_vec(),
        }
    }

    /// The taints that keep the pods off a node, or `None` if they are not meant for it.
    pub fn barred_by(&self, node: Object) -> Option<Vec<Taint>> {
        let labels = &node.metadata()["labels"];
        let fits = |term: &Value| {
            items(&term["matchExpressions"]).iter().all(|test| meets(&labels[string(&test["key"])], test))
                && items(&term["matchFields"]).iter().all(|test| meets(&node.metadata()["name"], test))
        };
        let is_meant =
            self.selector.as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
                && ["", node.name()].contains(&string(&self.node_name))
                && (self.affinity.is_null() || items(&self.affinity).iter().any(fits));
        let is_tolerated =
            |taint: &Taint| self.tolerations.iter().any(|toleration| taint.yields_to(toleration));
        is_meant.then(|| Taint::on(node).filter(|taint| !is_tolerated(taint)).collect())
    }
}

fn meets(label: &Value, test: &Value) -> bool {
    let is_listed = strings(&test["values"]).any(|value| label == value);
    let numbers = integer(label).zip(integer(&test["values"][0]));
    match string(&test["operator"]) {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => !label.is_null(),
        "DoesNotExist" => label.is_null(),
        "Gt" => numbers.is_some_and(|(label, bound)| label > bound),
        _ => numbers.is_some_and(|(label, bound)| label < bound),
    }
}

impl Taint {
    pub fn on(node: Object<'_>) -> impl Iterator<Item = Self> {
        let taints =
            items(&node.spec()["taints"]).iter().filter(|taint| taint["effect"] != "PreferNoSchedule");
        taints.map(|taint| {
            let [key, value, effect] =
                ["key", "value", "effect"].map(|field| string(&taint[field]).to_owned());
            Self { key, value, effect }
        })
    }

    /// Whether a controller will remove it once the node is set up: the cloud provider, the network plugin,
    /// a storage driver, an autoscaler or Cluster API.
    pub fn is_for_start_up(&self) -> bool {
        let endings = ["uninitialized", "not-ready", "network-unavailable", "unregistered"];
        let starts =
            ["startup-taint.cluster-autoscaler.", "ignore-taint.cluster-autoscaler.", "readiness.k8s.io/"];
        endings.iter().any(|end| self.key.ends_with(end))
            || starts.iter().any(|start| self.key.starts_with(start))
    }

    fn yields_to(&self, toleration: &Value) -> bool {
        let allows = |field: &str, own: &str| ["", own].contains(&string(&toleration[field]));
        allows("key", &self.key)
            && allows("effect", &self.effect)
            && (toleration["operator"] == "Exists" || string(&toleration["value"]) == self.value)
    }
}

impl std::fmt::Display for Taint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn only_untolerated_taints_of_a_selected_node_bar_the_pods() {
        let node = object(
            "
metadata: {name: a, labels: {gpu: '2'}}
spec:
  taints:
    - {key: dedicated, value: db, effect: NoSchedule}
    - {key: busy, effect: PreferNoSchedule}
    - {key: node.kubernetes.io/unschedulable, effect: NoSchedule}
",
        );
        let affinity = |test: &str| {
            let terms = format!("{{nodeSelectorTerms: [{{matchExpressions: [{test}]}}]}}");
            format!("affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}}}")
        };
        let barred = Some("dedicated=db:NoSchedule");
        for (pod, expected) in [
            ("nodeSelector: {gpu: '2'}", barred),
            ("nodeSelector: {gpu: '1'}", None),
            ("nodeName: b", None),
            (&affinity("{key: gpu, operator: Gt, values: ['1']}"), barred),
            (&affinity("{key: gpu, operator: DoesNotExist}"), None),
            ("tolerations: [{key: dedicated, value: web}]", barred),
            ("tolerations: [{key: dedicated, operator: Exists, effect: NoExecute}]", barred),
            ("tolerations: [{key: dedicated, value: db}]", Some("")),
            ("tolerations: [{operator: Exists}]", Some("")),
        ] {
            let daemon_set = object(&format!("spec: {{template: {{spec: {{{pod}}}}}}}"));
            let taints = Placement::of(Object(&daemon_set)).barred_by(Object(&node));
            let taints = taints.map(|taints| String::from_iter(taints.iter().map(Taint::to_string)));
            assert_eq!(taints.as_deref(), expected, "{pod}");
        }
    }
}
