//! Evidence that is too young to prove anything. Its verdict is pending until it has aged.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::source::Source;
use crate::cluster::clock;
use health::object::kinds::is_custom_group;
use health::object::{Condition, Object, is_blank, items, time};
use health::rules::pod::container::{Container, containers};
use health::verdict::{Status, Verdict, reason};
use text::count;

// Timestamps are cut to the second, so each wait is up to a second shorter than its constant.
/// How long a container with no readiness probe must run. A kubelet notices an exit a second or two late.
const FIRST_RUN: SignedDuration = SignedDuration::from_secs(6);
/// How long an operator gets to react to an edit.
const AFTER_EDIT: SignedDuration = SignedDuration::from_secs(5);
/// Traefik serves a route up to two seconds after it has accepted it.
const AFTER_ACCEPTANCE: SignedDuration = SignedDuration::from_secs(4);
/// A run that lasted longer was no failure to start, and outliving it would hold a healthy cluster up.
const SHORT_RUN: SignedDuration = SignedDuration::from_secs(60);
/// By how much a container must outlive a failed run, besides a quarter of its length.
const OUTLIVE_BY: SignedDuration = SignedDuration::from_secs(4);
/// No container is young for longer than this.
pub const LONGEST_YOUTH: SignedDuration = SignedDuration::from_secs(80);

#[derive(Clone, Debug, PartialEq)]
pub struct Young {
    since: Timestamp,
    length: SignedDuration,
    /// The verdict meanwhile.
    pending: Verdict,
    doubts: Doubts,
}

/// Which verdicts young evidence replaces.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Doubts {
    Pass,
    PassOrFailure,
    /// The status is known to be older than the spec, so `fail_on` must not act on it either.
    PassOrAnyFault,
}

impl Young {
    /// Of the containers of a pod, the one that is young for longest.
    pub fn container(pod: Object, now: Timestamp) -> Option<Box<Self>> {
        if !pod.is("", "Pod") || pod.phase() != "Running" {
            return None;
        }
        let young = containers(pod).filter_map(|container| {
            let started = time(&container.status["state"]["running"]["startedAt"])?;
            after_crash(container, started, now).or_else(|| unprobed(pod, container, started, now))
        });
        young.max_by_key(|young| young.length - now.duration_since(young.since)).map(Box::new)
    }

    /// The status of a custom resource.
    pub fn status(object: Object, now: Timestamp) -> Option<Box<Self>> {
        if !is_custom_group(object.group()) || object.is_deleted() || is_blank(object.status()) {
            return None;
        }
        let is_route = object.group() == "gateway.networking.k8s.io" && object.kind().ends_with("Route");
        if is_route { just_accepted(object, now) } else { just_edited(object, now) }.map(Box::new)
    }

    /// A write that some other object's status must get the time to reflect.
    pub fn write(since: Timestamp, pending: Verdict) -> Self {
        Self { since, length: AFTER_EDIT, pending, doubts: Doubts::Pass }
    }

    /// The verdict that counts now.
    pub fn apply(&self, source: Source, verdict: Verdict) -> Verdict {
        let may_pass = verdict.is_ready() || verdict.lacks_indicator;
        let is_in_doubt = may_pass
            || match self.doubts {
                Doubts::Pass => false,
                Doubts::PassOrFailure => verdict.status == Status::Failed,
                Doubts::PassOrAnyFault => verdict.status == Status::Failed || verdict.reason.is_fault(),
            };
        let Some(mut pending) = is_in_doubt.then(|| self.pending(source)).flatten() else {
            return verdict;
        };
        if !verdict.is_ready() {
            pending.append(&format!("by that status, {}", verdict.message));
        }
        pending
    }

    /// None once it has aged. Until then the check is set to look again at that moment.
    pub fn pending(&self, source: Source) -> Option<Verdict> {
        source.again_in(self.time_left(clock::now(), source.run_age())?);
        Some(self.pending.clone())
    }

    fn time_left(&self, now: Timestamp, run_age: Option<Duration>) -> Option<Duration> {
        let age = match now.duration_since(self.since) {
            // The writer's clock is ahead, so only our own watching tells an age.
            age if age < SignedDuration::from_secs(-1) => run_age?.try_into().ok()?,
            age => age,
        };
        Duration::try_from(self.length - age).ok().filter(|left| !left.is_zero())
    }
}

fn is_within(length: SignedDuration, since: Timestamp, now: Timestamp) -> bool {
    now.duration_since(since) < length
}

/// A container is Ready between its crashes, so it counts only once it has outlived a short run that failed.
fn after_crash(container: Container, started: Timestamp, now: Timestamp) -> Option<Young> {
    let last = container.last_run();
    let lasted =
        time(&last["finishedAt"])?.duration_since(time(&last["startedAt"])?).max(SignedDuration::ZERO);
    let restarts = container.restarts().max(1);
    // A server that keeps ending with code 0 is as useless as one that fails.
    let has_failed = last["exitCode"] != 0 || restarts > 1;
    let length = lasted + lasted / 4 + OUTLIVE_BY;
    if !has_failed || lasted > SHORT_RUN || !is_within(length, started, now) {
        return None;
    }
    let message = format!(
        "container {} is running after {}, but its last run ended after {} s and {}",
        container.name(),
        count(restarts, "restart"),
        lasted.as_secs(),
        container.exit(last)
    );
    let mut pending = Verdict::pending(reason::CRASH_LOOP_BACK_OFF, message)
        .hint("It counts as ready once it has outlived that run.")
        .detail("container", container.name());
    pending.culprit = Some(container.culprit(true));
    Some(Young { since: started, length, pending, doubts: Doubts::Pass })
}

/// With no readiness probe, a container is Ready from its first instant.
fn unprobed(pod: Object, container: Container, started: Timestamp, now: Timestamp) -> Option<Young> {
    let mut specs = items(&pod.spec()["containers"]).iter().chain(items(&pod.spec()["initContainers"]));
    let has_probe = specs.any(|spec| spec["name"] == container.name() && spec["readinessProbe"].is_object());
    if has_probe || !is_within(FIRST_RUN, started, now) {
        return None;
    }
    let message = format!("container {} has only just started, and has no readiness probe", container.name());
    let pending = Verdict::pending(reason::JUST_STARTED, message)
        .hint("It counts as ready once it has run for about five seconds, or at once with a readiness probe.")
        .detail("container", container.name());
    Some(Young { since: started, length: FIRST_RUN, pending, doubts: Doubts::Pass })
}

/// Without `observedGeneration`, nothing tells whether the operator has seen an edit. The times of
/// `managedFields` are only a hint: an edit that changes no status leaves the status older for ever.
fn just_edited(object: Object, now: Timestamp) -> Option<Young> {
    if object.generation()? <= 1 || has_observed_generation(object.status()) {
        return None;
    }
    let edited = once_per_generation(object, object.last_written(is_edit_of_spec)?);
    // A heartbeat moves the time of the status, but not that of a transition.
    let has_reacted = object.conditions().any(|condition| condition.since() > Some(edited));
    if has_reacted || !is_within(AFTER_EDIT, edited, now) {
        return None;
    }
    let pending = Verdict::pending(
        reason::JUST_CHANGED,
        "it was edited a moment ago, and its status may describe the spec before that",
    )
    .hint("Its status counts once its operator has had about five seconds to react.");
    let is_older = object.last_written(has_status).is_some_and(|written| written < edited);
    let doubts = if is_older { Doubts::PassOrAnyFault } else { Doubts::PassOrFailure };
    Some(Young { since: edited, length: AFTER_EDIT, pending, doubts })
}

fn just_accepted(route: Object, now: Timestamp) -> Option<Young> {
    let conditions = items(&route.status()["parents"]).iter().flat_map(|parent| items(&parent["conditions"]));
    let transitions = conditions.filter_map(|condition| Condition(condition).since());
    // An edit of an accepted route brings no transition.
    let edited =
        route.generation().filter(|generation| *generation > 1).and(route.last_written(is_edit_of_spec));
    let accepted = transitions.chain(edited.map(|edited| once_per_generation(route, edited))).max()?;
    is_within(AFTER_ACCEPTANCE, accepted, now).then(|| Young {
        since: accepted,
        length: AFTER_ACCEPTANCE,
        pending: Verdict::pending(
            reason::JUST_CHANGED,
            "it was accepted a moment ago, and may not be served yet",
        )
        .hint("It counts as ready a few seconds later. An `http` check shows when it is served."),
        doubts: Doubts::Pass,
    })
}

fn has_observed_generation(status: &Value) -> bool {
    match status {
        Value::Object(fields) => {
            fields.contains_key("observedGeneration") || fields.values().any(has_observed_generation)
        }
        Value::Array(values) => values.iter().any(has_observed_generation),
        _ => false,
    }
}

fn has_status(fields: &Value) -> bool {
    fields["f:status"].as_object().is_some_and(|status| status.keys().any(|key| key != "."))
}

/// A manager that has the status too is the operator of a kind with no status subresource.
fn is_edit_of_spec(fields: &Value) -> bool {
    let mut keys = fields.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.any(|key| key != "f:metadata" && key != "f:status") && !has_status(fields)
}

/// The first time that was seen for this generation. A label moves the time of its manager too, and one
/// that keeps changing must not prolong the wait.
fn once_per_generation(object: Object, time: Timestamp) -> Timestamp {
    thread_local! {
        static FIRST_SEEN: RefCell<HashMap<(String, Option<i64>), Timestamp>> = RefCell::default();
    }
    let key = (object.uid().to_owned(), object.generation());
    if key.0.is_empty() { time } else { FIRST_SEEN.with_borrow_mut(|seen| *seen.entry(key).or_insert(time)) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::testing::{now, object, patched, says};

    fn ago(seconds: i64) -> Timestamp {
        now() - SignedDuration::from_secs(seconds)
    }

    /// The reason, and for how many more seconds.
    fn held(young: Option<Box<Young>>) -> Option<String> {
        let young = young?;
        let left = young.time_left(now(), Some(Duration::from_secs(1)))?;
        Some(format!("{} {}", young.pending.reason, left.as_secs()))
    }

    fn pod(running: i64, spec: &str, history: &str) -> Option<Box<Young>> {
        let pod = object(&format!(
            "{{apiVersion: v1, kind: Pod, spec: {{containers: [{{name: app, {spec}}}]}},
              status: {{phase: Running, containerStatuses:
                [{{name: app, state: {{running: {{startedAt: '{}'}}}}, {history}}}]}}}}",
            ago(running)
        ));
        Young::container(Object(&pod), now())
    }

    fn restarted(running: i64, lasted: i64, code: u8, restarts: u8) -> Option<Box<Young>> {
        let (first, ended) = (ago(running + 10 + lasted), ago(running + 10));
        let last = format!("{{exitCode: {code}, startedAt: '{first}', finishedAt: '{ended}'}}");
        pod(
            running,
            "readinessProbe: {}",
            &format!("restartCount: {restarts}, lastState: {{terminated: {last}}}"),
        )
    }

    #[test]
    fn a_container_with_no_readiness_probe_must_run_for_some_seconds() {
        assert_eq!(held(pod(2, "", "")).unwrap(), "JustStarted 4");
        assert_eq!(pod(6, "", ""), None);
        assert_eq!(pod(0, "readinessProbe: {}", ""), None);
    }

    #[test]
    fn a_clock_that_is_ahead_does_not_prolong_the_wait() {
        let young = pod(-3600, "", "").unwrap();
        let left = |seconds| young.time_left(now(), Some(Duration::from_secs(seconds)));
        assert_eq!([left(1), left(6)], [Some(Duration::from_secs(5)), None]);
    }

    #[test]
    fn a_short_failed_run_must_be_outlived() {
        says(
            &restarted(2, 4, 1, 3).unwrap().pending,
            "pending CrashLoopBackOff: container app is running after 3 restarts, \
             but its last run ended after 4 s and exited with code 1",
        );
        assert_eq!(held(restarted(2, 4, 0, 3)).unwrap(), "CrashLoopBackOff 7");
        assert_eq!(restarted(9, 4, 1, 3), None);
    }

    #[test]
    fn a_long_run_or_one_clean_exit_is_no_crash_loop() {
        assert_eq!(restarted(2, 3600, 255, 1), None);
        assert_eq!(restarted(2, 4, 0, 1), None);
    }

    /// `writes` are the field that each manager has, and how many seconds ago it wrote.
    fn widget(writes: &[(&str, i64)], patch: &str) -> Option<Box<Young>> {
        let mut widget = patched(
            "{apiVersion: example.com/v1, kind: Widget, metadata: {generation: 2}, status: {phase: Running}}",
            patch,
        );
        let entry = |(field, age): &(&str, i64)| {
            object(&format!("{{time: '{}', fieldsV1: {{'f:{field}': {{'f:a': {{}}}}}}}}", ago(*age)))
        };
        widget["metadata"]["managedFields"] = writes.iter().map(entry).collect();
        Young::status(Object(&widget), now())
    }

    #[test]
    fn a_status_must_outlast_an_edit() {
        let edited = [("spec", 2), ("status", 60)];
        assert_eq!(held(widget(&edited, "{}")).unwrap(), "JustChanged 3");
        assert_eq!(widget(&edited, "{}").unwrap().doubts, Doubts::PassOrAnyFault);
        let heartbeat = widget(&[("spec", 2), ("status", 0)], "{}");
        assert_eq!(heartbeat.unwrap().doubts, Doubts::PassOrFailure);

        assert_eq!(widget(&[("spec", 5), ("status", 60)], "{}"), None);
        assert_eq!(widget(&[("spec", 90), ("status", 60), ("metadata", 0)], "{}"), None);
        for patch in [
            "metadata: {generation: 1}",
            "status: {observedGeneration: 2}",
            "status: {conditions: [{type: Ready, observedGeneration: 2}]}",
            &format!("status: {{conditions: [{{type: Ready, lastTransitionTime: '{}'}}]}}", ago(1)),
        ] {
            assert_eq!(widget(&edited, patch), None, "{patch}");
        }
    }

    #[test]
    fn a_label_that_keeps_changing_does_not_prolong_the_wait() {
        assert_eq!(held(widget(&[("spec", 3)], "metadata: {uid: w}")).unwrap(), "JustChanged 2");
        assert_eq!(held(widget(&[("spec", 0)], "metadata: {uid: w}")).unwrap(), "JustChanged 2");
        assert_eq!(
            held(widget(&[("spec", 0)], "metadata: {uid: w, generation: 3}")).unwrap(),
            "JustChanged 5"
        );
    }

    #[test]
    fn a_route_must_have_been_accepted_for_some_seconds() {
        let route = |accepted, edited| {
            let condition = format!("{{type: Accepted, lastTransitionTime: '{}'}}", ago(accepted));
            let patch = format!(
                "{{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute,
                  status: {{parents: [{{conditions: [{condition}]}}]}}}}"
            );
            held(widget(&[("spec", edited)], &patch))
        };
        assert_eq!(route(1, 60).unwrap(), "JustChanged 3");
        assert_eq!(route(60, 2).unwrap(), "JustChanged 2");
        assert_eq!(route(4, 60), None);
    }
}
