"""Which webhooks a check covers: by Service, by configuration, or all in the cluster."""

import json

from testbed import Webhook
from testbed.objects import crd
from testbed.processes import eventually


def convert_through(hook: Webhook, **client: object) -> str:
    settings = {"conversionReviewVersions": ["v1"], "clientConfig": hook.client_config() | client}
    conversion = {"strategy": "Webhook", "webhook": settings}
    created = hook.api.apply(
        crd(f"{hook.namespace}.example.com", versions=("v1", "v2"), conversion=conversion)
    )
    return str(created["metadata"]["name"])


def test_finding_no_webhook_is_never_ready(product):
    product.run(check="webhook", timeout=0).expect("pending", "NotRegistered")


def test_all_webhooks_are_checked_and_the_broken_one_is_named(cluster, product, webhook):
    webhook.install()
    other = Webhook(cluster, cluster.namespace(), "other").install(listen=False)
    product.run(**webhook.check, timeout=0).expect("ready", unverified=["service"])
    product.run(check="webhook", timeout=0).expect("pending", "ConnectionRefused", f"{other.namespace}/other")
    run = product.start(check="webhook").wait_for("ConnectionRefused")
    other.backends[0].server.start()
    run.result(within=15).expect("ready", unverified=["service"])


def test_an_ignorable_webhook_counts_only_when_named(cluster, product, webhook):
    webhook.install()
    other = Webhook(cluster, webhook.namespace, "other").install(listen=False)
    other.register(failure_policy="Ignore")
    result = product.run(check="webhook", timeout=30)
    result.expect(
        "ready", warns=["other), which has failurePolicy: Ignore: ConnectionRefused"], unverified=["service"]
    )
    product.run(check="webhook", configuration=other.configuration, timeout=0).expect(
        "pending", "ConnectionRefused"
    )


def test_a_configuration_that_comes_late_is_waited_for(product, webhook):
    check = {"check": "webhook", "configuration": webhook.configuration}
    product.run(**check, timeout=0).expect("pending", "NotRegistered", webhook.configuration)
    run = product.start(**check).wait_for("NotRegistered")
    webhook.install()
    run.result(within=15).expect("ready", unverified=["service"])


def test_a_service_of_the_same_name_elsewhere_is_no_registration(cluster, product, webhook):
    Webhook(cluster, cluster.namespace()).install()
    webhook.create_service()
    webhook.add_backend()
    product.run(**webhook.check, timeout=0).expect("pending", "NotRegistered")


def test_every_registration_of_a_service_must_work(product, webhook):
    webhook.install()
    for fault, reason in [({"path": "/mutate"}, "BadResponse"), ({"ca_bundle": ""}, "CaBundleMissing")]:
        webhook.register(kind="Mutating", **fault)
        product.run(**webhook.check, timeout=0).expect("pending", reason)
        product.run(check="webhook", configuration=webhook.configuration, timeout=0).expect("pending", reason)


def test_a_conversion_webhook_gets_a_review_with_no_objects(product, webhook):
    webhook.create_service()
    server = webhook.add_backend(listen=False).server
    name = convert_through(webhook)
    for check in (webhook.check, {"check": "webhook"}, {"check": "webhook", "configuration": name}):
        product.run(**check, timeout=0).expect("pending", "ConnectionRefused")
    server.start()
    product.run(**webhook.check, timeout=0).expect("ready", unverified=["service"])
    [review] = map(json.loads, {request.body for request in server.requests if request.body})
    assert (review["kind"], review["request"]["objects"]) == ("ConversionReview", [])


def test_a_conversion_webhook_needs_its_bundle(product, webhook):
    webhook.create_service()
    webhook.add_backend()
    name = convert_through(webhook, caBundle=None)
    product.run(**webhook.check, timeout=0).expect("pending", "CaBundleMissing", name)


def guard_the_routes(cluster, webhook, evidence):
    """Makes the webhook judge the pod proxy and port-forward too, as wildcard rules do."""
    configuration = webhook.register()
    [hook] = configuration["webhooks"]
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CONNECT"], "resources": ["pods/*"]}]
    patch = {"webhooks": [hook | {"rules": rules, "objectSelector": {}}]}
    webhook.api.patch(configuration["kind"], webhook.configuration, patch)
    path = webhook.api.path("Pod", f"https:{webhook.backends[0].name}:8443/proxy/")
    eventually(lambda: evidence in cluster.kubectl("get", "--raw", path).stderr, evidence)


def test_a_denial_of_the_pod_proxy_is_not_the_backends_answer(cluster, product, webhook):
    guard = Webhook(cluster, webhook.namespace, "guard").install(behaviour="deny")
    guard_the_routes(cluster, guard, "denied the request")
    webhook.install(listen=False)
    product.run(**webhook.check, timeout=0).expect("pending", "ConnectionRefused")
    product.run(**guard.check, timeout=0).expect("ready", "Answering", unverified=["service"])


def test_a_broken_webhook_that_guards_the_pod_proxy_is_still_named(cluster, product, webhook):
    guard_the_routes(cluster, webhook.install(listen=False), "connection refused")
    product.run(**webhook.check, timeout=0).expect("pending", "ConnectionRefused")
    cluster.product(laptop=True).run(**webhook.check, timeout=0).expect(
        "unknown", None, "failed calling webhook"
    )


def test_the_path_is_cleaned_as_the_api_server_cleans_it(product, webhook):
    webhook.create_service()
    webhook.register(path="/validate/")
    webhook.add_backend()
    assert webhook.call() == "allowed"
    product.run(**webhook.check, timeout=0).expect("ready", unverified=["service"])
