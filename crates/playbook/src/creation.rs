//! What a task puts into the cluster.

use serde_json::Value;

use crate::{Call, Task, action::DEFINITION_OPTIONS, is_one_of, jinja::is_templated, shell::Command};
use health::object::kinds::{Spelling, group_of, is_custom_group};
use health::object::one_or_many;

/// An object that a task names. A missing part is unknown.
#[derive(Clone, Copy, Default)]
pub struct Target<'a> {
    pub api_version: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub name: Option<&'a str>,
    pub namespace: Option<&'a str>,
    /// The first label selector.
    pub selector: Option<&'a str>,
}

impl<'a> Target<'a> {
    /// From the `kind`, `name` and `namespace` options of a task.
    pub fn in_options(task: &'a Task) -> Self {
        Target {
            api_version: task.option_text("api_version"),
            kind: task.option_text("kind"),
            name: task.option_text("name"),
            namespace: task.option_text("namespace"),
            selector: task.option("label_selectors").and_then(|all| all.as_str().or(all[0].as_str())),
        }
    }

    pub fn in_call(call: &'a Call) -> Self {
        Target {
            api_version: None,
            kind: call.resource(),
            name: call.name(),
            namespace: call.value("namespace"),
            selector: call.value("selector"),
        }
    }

    fn defined_by(definition: &'a Value, outer: Target<'a>) -> Self {
        let metadata = &definition["metadata"];
        Target {
            api_version: definition["apiVersion"].as_str().or(outer.api_version),
            kind: definition["kind"].as_str().or(outer.kind),
            name: metadata["name"].as_str().or(outer.name),
            namespace: metadata["namespace"].as_str().or(outer.namespace),
            selector: None,
        }
    }

    /// Whether a controller may start pods for it, as for any custom resource.
    pub fn may_run_pods(&self) -> bool {
        let inert = "namespace ns pod secret configmap cm service svc serviceaccount sa ingress \
            role rolebinding clusterrole clusterrolebinding persistentvolumeclaim storageclass \
            persistentvolume networkpolicy customresourcedefinition certificate issuer \
            clusterissuer token route httproute ingressroute servicemonitor podmonitor prometheusrule \
            ipaddresspool l2advertisement";
        self.kind.is_none_or(|kind| !is_one_of(&kind.to_lowercase(), inert))
    }

    /// Whether it is known to be a custom resource, which an operator acts on later.
    pub fn is_custom(&self) -> bool {
        let is_custom = |kind| match self.api_version.filter(|version| !is_templated(version)) {
            Some(version) => is_custom_group(group_of(version)),
            None => Spelling::new(kind, None).built_in().is_none(),
        };
        self.kind.is_some_and(|kind| !is_templated(kind) && is_custom(kind)) && self.may_run_pods()
    }

    pub fn may_share_namespace(&self, other: &Target) -> bool {
        may_equal(self.namespace, other.namespace)
    }

    /// Whether this is surely `other`, or one of the objects that `other` stands for.
    pub fn is(&self, other: &Target) -> bool {
        let is_same_kind = self.kind.is_some() && may_equal(self.kind, other.kind);
        let is_named_alike = match other.name {
            Some(_) => self.name == other.name,
            None => self.kind == other.kind && self.selector.is_none_or(|own| Some(own) == other.selector),
        };
        is_same_kind && is_named_alike && self.may_share_namespace(other)
    }

    pub fn is_node(&self) -> bool {
        self.kind.is_some_and(|kind| is_one_of(&kind.to_lowercase(), "no node nodes"))
    }

    /// A cluster that answers has nodes, its own namespaces and Service,
    /// and OpenShift's settings, which are all named `cluster`.
    pub fn always_exists(&self) -> bool {
        let kind = self.kind.and_then(|kind| Spelling::new(kind, None).built_in());
        match (kind.map(|kind| &*kind.name), self.name, self.namespace) {
            (Some("Namespace"), Some(name), _)
                if is_one_of(name, "default kube-system kube-public kube-node-lease") =>
            {
                true
            }
            (Some("Service"), Some("kubernetes"), Some("default")) | (_, Some("cluster"), None) => true,
            (Some("Node"), None, _) => self.selector.is_none(),
            _ => false,
        }
    }

    pub fn may_be(&self, other: &Target) -> bool {
        let is_same = may_equal(self.kind, other.kind) && may_equal(self.name, other.name);
        let is_its_pod = other.kind.is_some_and(|kind| kind.eq_ignore_ascii_case("pod"));
        self.may_share_namespace(other) && (is_same || (is_its_pod && self.may_run_pods()))
    }
}

/// `deploy` and `deployments` both stand for `Deployment`.
fn may_equal(a: Option<&str>, b: Option<&str>) -> bool {
    let (Some(a), Some(b)) = (a, b) else {
        return true;
    };
    let singular = |text: &str| text.to_lowercase().trim_end_matches('s').replace("deployment", "deploy");
    is_templated(a) || is_templated(b) || singular(a) == singular(b)
}

pub struct Creation<'a> {
    pub object: Target<'a>,
    /// Even the object itself appears later, as with a file that k3s applies.
    pub is_deferred: bool,
    /// The task also waits for what it made.
    pub waits: bool,
    /// The name of the Helm release that holds the object.
    pub release: Option<&'a str>,
}

impl<'a> Creation<'a> {
    fn of(object: Target<'a>) -> Self {
        Creation { object, is_deferred: false, waits: false, release: None }
    }

    /// `helm install NAME CHART` or `helm upgrade NAME CHART`.
    fn by_helm(helm: &'a Command) -> Option<Self> {
        let switches = "-i --install --wait --wait-for-jobs --atomic --create-namespace --debug --force \
            --reuse-values --reset-values --dependency-update --devel --skip-crds --cleanup-on-fail";
        let (mut operands, mut namespace) = (Vec::new(), None);
        let mut words = helm.arguments();
        while let Some(word) = words.next() {
            match word.split_once('=') {
                _ if is_one_of(word, switches) => {}
                _ if !word.starts_with('-') => operands.push(word),
                Some(("-n" | "--namespace", value)) => namespace = Some(value),
                None if is_one_of(word, "-n --namespace") => namespace = words.next(),
                None => drop(words.next()),
                Some(_) => {}
            }
        }
        let installs = helm.program().contains("helm")
            && helm.arguments().any(|word| is_one_of(word, "install upgrade"));
        installs.then(|| Creation {
            waits: helm.arguments().any(|word| word.starts_with("--wait") || word == "--atomic"),
            release: operands.get(1).copied().filter(|_| operands.len() == 3),
            ..Self::of(Target { namespace, ..Target::default() })
        })
    }

    pub fn by_call(call: &'a Call) -> Option<Self> {
        let mut object = Target::in_call(call);
        match call.verb.as_deref()? {
            _ if call.has("dry-run") => return None,
            "run" => (object.kind, object.name) = (Some("Pod"), call.resource()),
            "create" if call.is_about("secret service") => object.name = None,
            // Without a file, kubectl creates only kinds that are built in.
            "create" => object.api_version = Some("v1"),
            "apply" | "replace" => {}
            _ => return None,
        }
        Some(Self::of(object))
    }
}

pub fn creations(task: &Task) -> Vec<Creation<'_>> {
    let is_removal = task.option_text("state").or(task.option_text("release_state")) == Some("absent");
    let unknown = |namespace| Target { namespace, ..Target::default() };
    let waiting = |object| Creation {
        waits: task.switch("wait") != Some(false) || task.switch("atomic") != Some(false),
        ..Creation::of(object)
    };
    match task.module() {
        _ if is_removal => Vec::new(),
        "k8s" => {
            let outer = Target::in_options(task);
            let definition =
                DEFINITION_OPTIONS.split(' ').find_map(|key| task.option(key)).unwrap_or(&Value::Null);
            let all = one_or_many(definition);
            all.iter().map(|one| waiting(Target::defined_by(one, outer))).collect()
        }
        "helm" => {
            let namespace = task.option_text("release_namespace").or(task.option_text("namespace"));
            let release = task.option_text("release_name").or(task.option_text("name"));
            vec![Creation { release, ..waiting(unknown(namespace)) }]
        }
        "kube" => vec![waiting(unknown(task.option_text("namespace")))],
        "copy" | "template" | "get_url" => {
            let is_applied = task.option_text("dest").is_some_and(|d| d.contains("server/manifests"));
            let deferred = Creation { is_deferred: true, ..Creation::of(Target::default()) };
            is_applied.then_some(deferred).into_iter().collect()
        }
        _ => {
            let commands = task.script().into_iter().flat_map(|script| script.commands());
            let by_helm = commands.filter_map(Creation::by_helm);
            by_helm.chain(task.calls.iter().filter_map(Creation::by_call)).collect()
        }
    }
}
