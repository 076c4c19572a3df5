//! What a task of `k8s_info` waits for.

use serde_json::Value;

use super::{
    Wait,
    fields::tests_of,
    resource::{Goal, Objects},
    rows,
    until::{self, Length, Until},
};
use crate::{Task, as_bool, is_one_of, jinja::is_templated};
use health::object::kinds::{self, Spelling, group_of, is_custom_group};

const DEFAULT_WAIT_TIMEOUT: u32 = 120;

const OWN_OPTIONS: &str = "api_version api version kind name namespace label_selectors field_selectors \
    wait wait_condition wait_sleep wait_timeout hidden_fields";

/// The module takes these under the same names.
pub const CONNECTION_OPTIONS: &str = "kubeconfig context host api_key username password validate_certs \
    verify_ssl ca_cert ssl_ca_cert client_cert cert_file client_key key_file proxy no_proxy proxy_headers \
    persist_config impersonate_user impersonate_groups";

pub fn read(task: &Task, wait: &mut Wait) {
    wait.allow_options(task, &format!("{OWN_OPTIONS} {CONNECTION_OPTIONS}"));
    let given = |option| Some((option, task.option(option)?.clone()));
    wait.cluster = CONNECTION_OPTIONS.split(' ').filter_map(given).collect();
    let objects = objects(task, wait);
    let until = Until::of(task);
    wait.is_filtered = objects.names.is_empty() && rows::until_picks_objects(&until.parts);
    let goal = goal(task, &until, &objects).map_err(|doubt| wait.doubt(doubt)).ok();
    let passes_on_nothing =
        until.parts.iter().all(|part| until::defined(part).is_some()) || matches!(goal, Some(Goal::Absent));
    if goal.is_some()
        && passes_on_nothing
        && objects.api_version.is_some_and(|version| version.rsplit('/').next().is_some_and(is_prerelease))
    {
        wait.doubt("Its alpha or beta `api_version` may no longer be served. Only `k8s_info` forgives that.");
    }
    let nearest_goal =
        || Some(Goal::Tests(vec![("condition", condition(task.option("wait_condition")?).ok()?)]));
    let goal = goal.or_else(nearest_goal);
    wait.set_resource(objects, goal);
    let attempt = match task.switch("wait") {
        Some(false) => 0.into(),
        _ => task.option("wait_timeout").cloned().unwrap_or(DEFAULT_WAIT_TIMEOUT.into()),
    };
    wait.set_timeout(task, attempt);
}

fn is_prerelease(version: &str) -> bool {
    version.contains("alpha") || version.contains("beta")
}

fn objects<'a>(task: &'a Task, wait: &mut Wait) -> Objects<'a> {
    let mut text = |option| {
        let text = task.option_text(option);
        if text.is_none() && task.option(option).is_some() {
            wait.doubt(format!("Its `{option}` is not text."));
        }
        text
    };
    let (kind, name, namespace) = (text("kind"), text("name"), text("namespace"));
    let api_version = text("api_version").or(text("api")).or(text("version"));
    let selectors =
        |option| task.option(option).filter(|all| all.as_array().is_none_or(|all| !all.is_empty()));
    let mut objects = Objects {
        api_version: api_version_of(kind.unwrap_or_default(), api_version, wait),
        kinds: kind.into_iter().collect(),
        names: name.into_iter().collect(),
        namespace,
        all_namespaces: false,
        labels: selectors("label_selectors").cloned().unwrap_or_default(),
        fields: selectors("field_selectors").cloned().unwrap_or_default(),
    };
    match (name, namespace, objects.are_namespaced()) {
        (None, None, None | Some(true)) => objects.all_namespaces = true,
        (Some(_), None, Some(true)) => {
            wait.doubt("It has a name and no `namespace`, so it never finds the object.")
        }
        _ => {}
    }
    if kind.is_none_or(|kind| kind.ends_with("List")) {
        wait.doubt("It does not name a kind of object.");
    }
    objects
}

/// `k8s_info` takes `v1`, its default, for version 1 of any group.
/// It reports ok on a version that is not served.
fn api_version_of<'a>(kind: &str, given: Option<&'a str>, wait: &mut Wait) -> Option<&'a str> {
    let version = given.unwrap_or("v1");
    let is_core = is_one_of(&kind.to_lowercase(), "endpoints replicationcontroller resourcequota limitrange");
    let is_stable = version.ends_with("/v1") || version.ends_with("/v2");
    match Spelling::new(kind, None).built_in() {
        Some(kind) if kind.api_version == version => given,
        Some(_) if version == "v1" => None,
        None if version == "v1" && is_core => given,
        None if is_stable && !is_templated(version) => given,
        // A kind and a version that come from variables belong together.
        _ if is_custom_group(group_of(version)) || (is_templated(kind) && is_templated(version)) => given,
        _ => {
            wait.doubt("Its `api_version` may not be that of its kind. Only `k8s_info` forgives that.");
            None
        }
    }
}

fn goal(task: &Task, until: &Until, objects: &Objects) -> Result<Goal, &'static str> {
    let waits = task.switch("wait").ok_or("A variable decides whether it waits.")?;
    let condition = task.option("wait_condition").map(condition).transpose()?;
    let of_until = goal_of_until(until, objects)?;
    match (waits, condition, of_until) {
        (false, Some(_), _) => Err(
            "It has `wait_condition` without `wait: true`, so the play has never had to meet the condition.",
        ),
        (false, None, None) => {
            Err("It is retried only until the call succeeds, which it also does on no object.")
        }
        (false, None, Some(goal)) => Ok(goal),
        (true, Some(condition), None | Some(Goal::Present(1))) => {
            Ok(Goal::Tests(vec![("condition", condition)]))
        }
        (true, None, None | Some(Goal::Present(1))) => goal_of_kind(objects),
        (true, None, Some(goal @ Goal::Tests(_))) if matches!(goal_of_kind(objects)?, Goal::Present(_)) => {
            Ok(goal)
        }
        (true, _, Some(_)) => Err("It waits for one thing with `wait`, and for another with `until`."),
    }
}

/// Of most kinds, `k8s_info` asks only that the object exists.
fn goal_of_kind(objects: &Objects) -> Result<Goal, &'static str> {
    if objects.have_unknown_kind()
        || objects.kinds.iter().any(|kind| kind.to_lowercase().starts_with("clusteroperator"))
    {
        return Err("What `wait` requires depends on the kind, and the module's rule may be stricter.");
    }
    Ok(if objects.are_workloads() || objects.are(&kinds::POD) { Goal::Ready } else { Goal::Present(1) })
}

fn condition(given: &Value) -> Result<Value, &'static str> {
    let kind = given["type"].as_str().ok_or("Its `wait_condition` has no `type` that can be read.")?;
    let status = &given["status"];
    Ok(match as_bool(status) {
        _ if !given["reason"].is_null() => given.clone(),
        _ if status.is_null() => kind.into(),
        Some(true) => kind.into(),
        Some(false) => format!("{kind}=False").into(),
        None => given.clone(),
    })
}

/// None if the `until` asks for nothing but a call that succeeds.
fn goal_of_until(until: &Until, objects: &Objects) -> Result<Option<Goal>, &'static str> {
    let is_one = !objects.names.is_empty();
    let (mut lengths, mut tests) = (Vec::new(), Vec::new());
    for part in &until.parts {
        match until::length(part) {
            _ if until::defined(part).is_some_and(|list| until.is_field(list, "resources")) => {}
            (list, Length::Exactly(1)) if is_one && until.is_field(list, "resources") => {
                lengths.push(Length::AtLeast(1));
            }
            (list, length) if until.is_field(list, "resources") => lengths.push(length),
            _ => tests.push(part),
        }
    }
    lengths.dedup();
    Ok(Some(match (&lengths[..], tests.is_empty()) {
        ([], true) => return Ok(None),
        ([Length::Exactly(0)], true) => Goal::Absent,
        ([Length::AtLeast(count)], true) => Goal::Present(*count),
        ([Length::Exactly(_)], true) => {
            return Err("It waits for an exact count, and `min_count` is only a least one.");
        }
        ([] | [Length::AtLeast(1)], false) => match (tests_of(until, &tests), is_one) {
            (Some(goal), true) => goal,
            (Some(_), false) => {
                return Err("Its `until` tests only the first match, and the module tests every one.");
            }
            (None, _) => return Err(until::UNREADABLE),
        },
        _ => return Err(until::UNREADABLE),
    }))
}
