use super::{Rule, Severity, Violation};
use crate::lint::{Context, attempt, hint, pipeline::KubectlPipeline};
use crate::{
    Call, Task,
    wait::{Check, Wait},
};

pub const RULE: Rule = Rule {
    name: "endpoints-not-readiness",
    severity: Severity::Error,
    summary: "`get endpoints` is used as a sign of readiness",
    explanation: "\
An Endpoints object exists as soon as its Service does. `kubectl get endpoints`
exits 0 while it lists no address, so the gate opens before any pod serves.

A task that inspects the addresses is fine.",
    faulty: "\
- name: Wait for the webhook
  command: kubectl -n metallb-system get endpoints metallb-webhook-service
  retries: 30",
    fixed: "\
- name: Wait for the webhook
  kube_converge:
    check: webhook
    namespace: metallb-system
    service: metallb-webhook-service",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let pipeline = KubectlPipeline::of(task).filter(|pipeline| pipeline.call.is("get"))?;
    let call = &pipeline.call;
    // The endpoint `kubernetes` is the API server itself, which has just answered.
    let is_about_endpoints = call.is_about("ep endpoint endpoints endpointslice endpointslices")
        && call.name() != Some("kubernetes");
    let is_listing =
        call.name().is_none() && !call.has("selector") && pipeline.is_bare() && !task.is_retried();
    let fails_on_missing_field = call.value("allow-missing-template-keys") == Some("false");
    if !is_about_endpoints || is_listing || fails_on_missing_field {
        return None;
    }
    let is_gate = task.keyword("until").is_some() || (task.is_gate() && !task.scope.is_rescuer);
    let without_addresses = attempt::command_result(Some(0), output_without_addresses(call).as_deref());
    // Without a retry, a result that is only printed was fetched to be printed.
    let is_inspected_later = || match task.is_retried() {
        true => context.is_output_used_later(task),
        false => context.is_used_later(task),
    };
    let is_unfiltered = pipeline.is_bare() || only_finds_the_name(&pipeline);
    if !is_gate || !is_unfiltered || !attempt::passes(task, &without_addresses) || is_inspected_later() {
        return None;
    }
    let check_of = |check, service: &str| {
        hint::check(
            task,
            &Check::new(check).with("service", service).with("namespace", call.value("namespace")),
        )
    };
    // Only Endpoints have the name of their Service.
    let service =
        call.name().filter(|name| !name.contains("webhook") && call.is_about("ep endpoint endpoints"));
    let of_service = |check| service.map(|service| check_of(check, service));
    let fixed = match call.name().filter(|name| name.contains("webhook")) {
        Some(service) => check_of("webhook", service),
        None if call.name().is_some() => hint::nearest(task)?,
        // In a selection, an object with no address would pass.
        None => {
            let addresses = match call.is_about("endpointslice endpointslices") {
                true => "{.endpoints[?(@.conditions.ready==true)].addresses[*]}",
                false => "{.subsets[*].addresses[*].ip}",
            };
            let wait = Wait::read(task)?;
            let name =
                wait.is_filtered.then(|| pipeline.stages().first()?.arguments().find(|word| *word != "-q"));
            hint::check(task, &wait.check.with("name", name.flatten()).with("jsonpath", addresses))
        }
    };
    Some(
        Violation::new(
            task.module_position(),
            "`get endpoints` succeeds while there is no address, so this passes before anything serves",
            "Wait for a backend:",
            &fixed,
        )
        .or("Or have every backend accept a connection:", of_service("tcp"))
        .or("Or have each answer a GET:", of_service("http")),
    )
}

fn output_without_addresses(call: &Call) -> Option<String> {
    match call.value("output") {
        None | Some("wide") => Some(format!("{}   <none>   5s", call.name()?)),
        Some("name") => Some(format!("endpoints/{}", call.name()?)),
        Some(format) if format.starts_with("jsonpath=") && format.contains("addresses") => {
            Some(String::new())
        }
        Some(_) => None,
    }
}

/// `get endpoints | grep webhook-service` says no more than `get endpoints webhook-service`.
fn only_finds_the_name(pipeline: &KubectlPipeline) -> bool {
    let is_name = |word: &str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
            && word != "none"
    };
    matches!(pipeline.stages(), [grep] if grep.is_grep()
        && pipeline.call.prints_table()
        && grep.arguments().all(|word| word == "-q" || is_name(word)))
}
