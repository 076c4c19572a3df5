//! Objects and the state to wait for, as a `resource` check that asks for no more than the task did.

use serde_json::Value;

use super::{Check, Wait, check::one_or_all};
use crate::{is_one_of, jinja::is_templated};
use health::object::kinds::{self, Kind, Spelling};
use health::object::one_or_many;

#[derive(Default)]
pub struct Objects<'a> {
    pub api_version: Option<&'a str>,
    pub kinds: Vec<&'a str>,
    pub names: Vec<&'a str>,
    pub namespace: Option<&'a str>,
    pub all_namespaces: bool,
    pub labels: Value,
    pub fields: Value,
}

#[derive(Default)]
pub enum Goal {
    /// The rule of the kind. It also stands for a goal that could not be read.
    #[default]
    Ready,
    /// At least so many objects exist.
    Present(u64),
    Absent,
    /// Every object passes these tests.
    Tests(Vec<super::Setting>),
}

impl Goal {
    pub fn jsonpath(path: &str, value: Value) -> Goal {
        Goal::Tests(vec![("jsonpath", path.into()), ("value", value)])
    }

    fn is_about_deletion(&self) -> bool {
        let Goal::Tests(tests) = self else { return false };
        let mut texts = tests.iter().map(|(_, value)| value.to_string());
        texts.any(|text| {
            ["deletionTimestamp", "Terminating", "Deleting"].iter().any(|mark| text.contains(mark))
        })
    }

    /// The module does not pass a path that finds `false` or `0`, even as text. Base64 is neither.
    pub fn nonempty(path: &str, objects: &Objects) -> Option<Goal> {
        let last = path.trim_end_matches('}').rsplit('.').next()?;
        let is_text = match path.starts_with("{.data.") {
            true => objects.are(&kinds::SECRET),
            false => is_one_of(last, "ip hostname host name phase podIP clusterIP url ingress caBundle"),
        };
        is_text.then(|| Goal::jsonpath(path, Value::Null))
    }
}

impl Objects<'_> {
    fn built_in(&self) -> impl Iterator<Item = &'static Kind> {
        self.kinds.iter().filter_map(|kind| Spelling::new(kind, self.api_version).built_in())
    }

    pub fn are(&self, kind: &Kind) -> bool {
        self.built_in().any(|own| own == kind)
    }

    pub fn are_workloads(&self) -> bool {
        [kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET].iter().any(|kind| self.are(kind))
    }

    pub fn are_endpoints(&self) -> bool {
        self.are(&kinds::ENDPOINT_SLICE)
            || self.kinds.iter().any(|kind| is_one_of(&kind.to_lowercase(), "ep endpoint endpoints"))
    }

    /// None for a kind that only the cluster knows.
    pub fn are_namespaced(&self) -> Option<bool> {
        self.built_in().next().map(|kind| kind.namespaced)
    }

    pub fn have_unknown_kind(&self) -> bool {
        self.kinds.iter().any(|kind| is_templated(kind))
    }

    pub fn are_selected(&self) -> bool {
        !self.labels.is_null() || !self.fields.is_null()
    }

    fn field_terms(&self) -> Vec<&str> {
        let lists = one_or_many(&self.fields);
        let lists = lists.iter().filter_map(Value::as_str);
        lists.flat_map(|list| list.split(if is_templated(list) { '\n' } else { ',' })).collect()
    }

    fn are_selected_by_status(&self) -> bool {
        self.field_terms().iter().any(|term| term.contains("status."))
    }
}

impl Wait {
    /// `goal` is None if it could not be read.
    pub(super) fn set_resource(&mut self, mut objects: Objects, goal: Option<Goal>) {
        let goal = goal.filter(|goal| self.is_worth_keeping(goal, &objects));
        if goal.is_none() && objects.are_selected_by_status() {
            // Such a selector would hide the objects that are not ready.
            let terms = objects.field_terms().into_iter().filter(|term| !term.contains("status."));
            objects.fields = one_or_all(terms);
        }
        if !objects.names.is_empty() && (objects.are_selected() || objects.all_namespaces) {
            self.doubt("It has both a name and a selection, which the module combines in another way.");
        }
        if goal.as_ref().is_some_and(Goal::is_about_deletion) {
            self.doubt("It looks at an object that is being deleted, which the module never passes.");
        }
        // By name, the module holds a DaemonSet that has no node to run on. In a selection it does not.
        if let (Some(Goal::Ready), true) = (&goal, objects.are(&kinds::DAEMON_SET)) {
            match objects.names[..] {
                [] => {}
                [name] => {
                    (objects.fields, objects.names) = (format!("metadata.name={name}").into(), Vec::new())
                }
                _ => self.doubt("The module would hold a DaemonSet that has no node to run on."),
            }
        }
        self.check = check(objects, goal.unwrap_or_default());
    }

    /// An exact copy of a wait that proves nothing would only hide its fault from the linter.
    fn is_worth_keeping(&mut self, goal: &Goal, objects: &Objects) -> bool {
        self.doubt(match goal {
            Goal::Absent if objects.are_selected_by_status() => {
                "It waits until no object has a bad status, which also holds before there is any object."
            }
            Goal::Present(_) if objects.are_endpoints() => {
                "It passes while there is no ready address, and a check that needs one is stricter."
            }
            _ => return true,
        });
        false
    }
}

fn check(objects: Objects, goal: Goal) -> Check {
    if let (Goal::Present(_), true, [name]) = (&goal, objects.are(&kinds::NAMESPACE), &objects.names[..]) {
        return Check::new("namespace").with("name", *name);
    }
    // Under `ready`, a workload must also finish its rollout,
    // and an operator's passing failure may end the wait.
    let has_stricter_rule =
        objects.are_workloads() || objects.are(&kinds::REPLICA_SET) || objects.built_in().next().is_none();
    let check = Check::new("resource")
        .with("api_version", objects.api_version)
        .with("kind", if objects.kinds.is_empty() { "KIND".into() } else { one_or_all(objects.kinds) })
        .with("name", one_or_all(objects.names))
        .with("namespace", objects.namespace.filter(|_| !objects.all_namespaces))
        .with("all_namespaces", objects.all_namespaces.then_some(true))
        .with("label_selectors", objects.labels)
        .with("field_selectors", objects.fields);
    match goal {
        Goal::Ready => check,
        Goal::Present(count) => {
            check.with("state", "present").with("min_count", (count > 1).then_some(count))
        }
        Goal::Absent => check.with("state", "absent"),
        Goal::Tests(tests) => {
            let check = check.with("state", has_stricter_rule.then_some("present"));
            tests.into_iter().fold(check, |check, (option, value)| check.with(option, value))
        }
    }
}
