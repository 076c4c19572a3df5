use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::checks::resource::condition;
use super::checks::webhook::WebhookSubject;
use super::*;
use health::predicate::WantedCondition;

fn options(text: &str) -> Map<String, Value> {
    let value = text::yaml::documents(text).unwrap().remove(0).value;
    value.as_object().unwrap().clone()
}

fn refusal(text: &str) -> String {
    Request::parse(&options(text)).err().unwrap_or_else(|| panic!("accepted {text}")).to_string()
}

fn lint(text: &str) -> Result<(), String> {
    let is_template = |value: &Value| value.as_str().is_some_and(|text| text.contains("{{"));
    validate(&options(text), &is_template).map_err(|invalid| invalid.to_string())
}

#[test]
fn strings_are_coerced_and_ansibles_own_keys_ignored() {
    let text = "{check: webhook, service: a/b, min_count: '2', required: 'no', wait_timeout: '1m', id: null, _ansible_debug: false}";
    let request = Request::parse(&options(text)).unwrap();
    assert_eq!(request.timeout, Duration::from_secs(60));
    assert!(request.single && !request.checks[0].required);
    let Spec::Webhook(webhook) = &request.checks[0].spec else { panic!("not a webhook") };
    assert_eq!(webhook.min_count, Some(2));
    assert_eq!(webhook.subject, WebhookSubject::Service { namespace: Some("a".into()), name: "b".into() });
}

#[test]
fn a_refusal_names_the_option_and_the_way_out() {
    let cases = [
        ("{check: api, timout: 3}", "unknown option `timout`; did you mean `timeout`?"),
        ("{check: webhok}", "did you mean `webhook`?"),
        ("{chek: api}", "did you mean `check`?"),
        ("{checks: []}", "`checks` is empty"),
        ("{timeout: 3}", "`check` or `checks` is required"),
        ("{check: api, checks: [{check: api}]}", "exclude each other"),
        ("{checks: [{check: api}, {check: namespace}]}", "checks[1]: `name` is required"),
        ("{checks: [{check: api, stable_for: 3}]}", "it belongs to the whole run"),
        ("{checks: [{check: api}], required: false}", "it belongs to an item of `checks`"),
        ("{checks: [{check: api, id: a}, {check: api, id: a}]}", "another check has the `id` a"),
        ("{checks: [api]}", "checks[0]: must be a mapping"),
        ("{check: namespace, name: Shop}", "`name` must be a name of at most 63 lower-case"),
        ("{check: webhook, service: ''}", "`service` must be"),
        ("{check: resource, kind: pod, name: ''}", "`name` must be"),
        ("{check: resource, kind: pod, label_selectors: ['']}", "`label_selectors` must be"),
        ("{check: resource, kind: pod, name: []}", "`name` must be one value or a list of at least one"),
        ("{check: resource, kind: 'pod,'}", "`kind` must be"),
        ("{check: resource, kind: pod, expression: ''}", "`expression` is not valid: it is empty"),
        ("{check: resource, kind: pod, state: absent, min_ready: 1}", "`state: absent` excludes"),
        ("{check: resource, kind: pod, min_count: 0}", "1 or more"),
        ("{check: resource, kind: pod, value: x}", "`value` needs `jsonpath`"),
        ("{check: resource, kind: pod, state: absent, condition: Ready}", "`state: absent` excludes"),
        ("{check: api, timeout: 1, wait_timeout: 2}", "are the same option"),
        ("{check: api, fail_after: soon}", "`fail_after` must be a duration"),
        ("{check: api, fail_on: CrashLoopBackoff}", "did you mean `CrashLoopBackOff`?"),
        ("{check: api, fail_on: CrashLoop}", "did you mean `CrashLoopBackOff`?"),
        ("{check: api, fail_on: [Evicted, image-pull-backoff]}", "did you mean `ImagePullBackOff`?"),
        ("{checks: [{check: api, fail_on: Unschedulabel}]}", "checks[0]: `fail_on` has the unknown reason"),
        ("{check: api, fail_on: 'it broke'}", "`fail_on` must be a list of reasons"),
        ("{checks: [{check: api, progress: false}]}", "it belongs to the whole run"),
        ("{check: api, timeout: 1, stable_for: 2}", "could never converge"),
        ("{check: api, health_rules: [{apiVersion: apps/v1, kind: deploy}]}", "spelt as in an object"),
        (
            "{check: api, health_rules: [{apiVersion: apps/v1, kind: Deployment.apps}]}",
            "spelt as in an object",
        ),
        ("{check: manifest, definition: '# nothing'}", "definition is empty"),
        ("{check: manifest, definition: [{kind: Pod}]}", "item 1: the object has no `apiVersion`"),
    ];
    for (text, expected) in cases {
        assert!(refusal(text).contains(expected), "{text}: {}", refusal(text));
    }
}

#[test]
fn fail_on_takes_the_words_of_operators_and_an_entry_overrides_the_run() {
    let text = "{fail_after: 1m, fail_on: 'UpgradeFailed, Errored,Failing,NotReady,Terminated',
        checks: [{check: api}, {check: api, fail_after: 0}, {check: api, fail_after: '', fail_on: [Evicted]}]}";
    let checks = Request::parse(&options(text)).unwrap().checks;
    let limits =
        checks.iter().map(|check| (check.fail_early.after.unwrap().as_secs(), check.fail_early.on.len()));
    assert_eq!(Vec::from_iter(limits), [(60, 5), (0, 5), (60, 1)]);
}

#[test]
fn doctor_looks_once_unless_asked_to_wait() {
    let timeout = |text| Request::parse(&options(text)).unwrap().timeout.as_secs();
    assert_eq!([timeout("{check: doctor}"), timeout("{check: doctor, fail_after: 2m}")], [0, 300]);
}

#[test]
fn an_entry_with_kind_is_a_resource_check_in_the_namespace_of_the_run() {
    let is_everywhere = |text| {
        let Spec::Resource(resource) = Request::parse(&options(text)).unwrap().checks.remove(0).spec else {
            panic!("not a resource check");
        };
        resource.all_namespaces
    };
    assert!(!is_everywhere("{checks: [{kind: Pod}]}"));
    assert!(!is_everywhere("{checks: [{kind: Pod}], namespace: shop}"));
    assert!(is_everywhere("{checks: [{kind: Pod, all_namespaces: true}], namespace: shop}"));
}

#[test]
fn a_refusal_quotes_no_secret() {
    for text in [
        "{check: api, api_key: [hunter2]}",
        "{check: api, kubeconfig: [hunter2]}",
        "{check: admission, definition: 'data: {password: hunter2'}",
        "{check: admission, definition: hunter2}",
        "{check: api, password:hunter2}",
        "{check: api, api_key=hunter2}",
        "{check: api, api_key hunter2}",
        "{checks: [{check: api, api_key:'hunter2'}]}",
        "{check: api, api_key: abc,hunter2}",
        "{check: api api_key:hunter2}",
        "check: api\nnamespace: shop\n  api_key:hunter2",
        "{check: api, health_rules: [{token:hunter2}]}",
        "{check: api, health_rules: 'https://me:hunter2@git.test/rules.yaml'}",
        "{check: manifest, src: YXBpVmVyc2lvbjhunter2}",
        "{check: http, ingress: 'https://shop.test/?sig=hunter2'}",
        "{check: http, service: web, scheme: 'https://shop.test/?sig=hunter2'}",
        "{check: tcp, service: 'me:hunter2@db:5432'}",
        "check: helm\nname: |\n  db:\n    root: hunter2",
    ] {
        assert!(!refusal(text).contains("hunter2"), "{}", refusal(text));
    }
}

#[test]
fn a_condition_has_three_forms() {
    let ready =
        |status: &str| Ok(WantedCondition { r#type: "Ready".into(), status: status.into(), reason: None });
    assert_eq!(condition(&json!("Ready")), ready("True"));
    assert_eq!(condition(&json!("Ready=false")), ready("False"));
    assert_eq!(condition(&json!({"type": "Ready", "status": true})), ready("True"));
    assert!(condition(&json!({"type": "Ready", "stauts": "False"})).is_err());
}

#[test]
fn lists_in_a_definition_are_flattened() {
    let pod = json!({"metadata": {"name": "a"}});
    let definition = json!([{"apiVersion": "v1", "kind": "PodList", "items": [pod, pod]}, null]);
    let objects = objects::Objects::from_definition(&definition).unwrap();
    assert_eq!(objects.items.iter().map(|o| o.kind.kind.as_str()).collect::<Vec<_>>(), ["Pod", "Pod"]);
}

#[test]
fn a_manifest_is_kept_whole_up_to_the_limits() {
    let object = |spec: &str| format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {spec}}}");
    let deepest = object(&format!("{}1{}", "[".repeat(126), "]".repeat(126)));
    let kept = objects::Objects::from_definition(&deepest.as_str().into()).unwrap();
    assert_eq!(kept.items[0].value(), Value::Object(options(&deepest)));

    let many = |count| Value::from(vec![Value::Object(options(&object("1"))); count]);
    assert_eq!(objects::Objects::from_definition(&many(20_000)).unwrap().items.len(), 20_000);
    let refusal = objects::Objects::from_definition(&many(20_001)).err();
    assert_eq!(refusal.as_deref(), Some("definition: more than 20000 objects"));
}

#[test]
fn templates_pass_validation_and_their_neighbours_do_not() {
    for text in [
        "{checks: '{{ all }}', timeout: '{{ t }}', stable_for: 900}",
        "{check: '{{ c }}', kind: pod}",
        "{checks: ['{{ one }}', {check: namespace, name: '{{ n }}'}]}",
        "{check: webhook, service: '{{ s | default(omit) }}', configuration: c}",
        "{check: resource, kind: '{{ k }}', label_selectors: ['app={{ a }}']}",
        "{check: manifest, src: /no/such/file}",
        "{check: admission, definition: {kind: '{{ k }}'}}",
    ] {
        assert_eq!(lint(text), Ok(()), "{text}");
    }
    assert!(lint("{check: '{{ c }}', knid: pod}").unwrap_err().contains("`kind`"));
    assert!(lint("{checks: ['{{ one }}', {check: namespace}]}").unwrap_err().contains("checks[1]"));
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[-0-9.a-z/=!,(){}\\[\\]:$~ é]{0,12}".prop_map(Value::from),
        "[-+0-9.]{1,22}(ms|s|m|h|d)?".prop_map(Value::from),
    ];
    scalar.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("type|kind|items|check|metadata", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_of_any_option_is_taken_or_refused_by_name(value in any_value()) {
        for check in CHECKS {
            for opt in check.options.iter().chain(RUN).chain(COMMON) {
                let mut given = options(match check.name {
                    "namespace" | "helm" => "{name: a}",
                    "http" | "tcp" => "{service: a}",
                    "resource" => "{kind: pod, jsonpath: .a}",
                    "certificate" => "{ingress: a}",
                    "admission" | "manifest" => "{src: a}",
                    _ => "{id: a}",
                });
                given.insert("check".into(), check.name.into());
                given.insert(opt.name.into(), value.clone());
                if let Err(refusal) = validate(&given, &|_| false) {
                    prop_assert!(refusal.to_string().contains(opt.name), "{}: {refusal}", opt.name);
                }
            }
        }
    }

    #[test]
    fn a_duration_in_units_is_its_seconds(minutes in 0u64..5000, seconds in 0u64..5000) {
        let expected = Duration::from_secs(minutes * 60 + seconds);
        prop_assert_eq!(coerce::duration(&format!("{minutes}m{seconds}s").into()), Ok(expected));
    }
}
