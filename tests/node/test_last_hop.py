"""The hop from the API server to a webhook's pods, through a real kube-proxy and container runtime."""

import pytest

from testbed import rule, unique
from testbed.containers import busybox, pod
from testbed.pod_webhook import PodWebhook

READ = rule("list watch", "*")
FORWARD = rule("create get", "pods/portforward")


def new_webhook(cluster, sample=False):
    hook = PodWebhook(cluster, cluster.namespace())
    if sample:
        hook.guard_an_object()
    return hook


def run(hook, laptop=False, rights=None, **options):
    kubeconfig = rights and hook.cluster.write_kubeconfig(hook.cluster.user(unique("gate"), rights))
    return hook.cluster.product(kubeconfig, laptop).run(**hook.check, **{"timeout": 90} | options)


@pytest.mark.side_by_side
@pytest.mark.parametrize("laptop", [False, True], ids=["node", "laptop"])
def test_a_create_works_straight_after_a_cold_start_and_a_rolling_restart(cluster, laptop):
    hook = new_webhook(cluster).deploy()
    for _ in range(2):
        run(hook, laptop).expect("ready", unverified=["service"] if laptop else [])
        assert hook.create() == "created"
        hook.restart()


@pytest.mark.side_by_side
@pytest.mark.parametrize("laptop", [False, True], ids=["node", "laptop"])
def test_a_check_leaves_no_error_in_the_servers_log(cluster, laptop):
    hook = new_webhook(cluster).deploy()
    [name] = hook.listening()
    run(hook, laptop).expect("ready", unverified=["service"] if laptop else [])
    assert hook.log(name) == "listening\n"


@pytest.mark.side_by_side
def test_a_server_on_localhost_is_not_taken_for_healthy_through_a_port_forward(cluster):
    hook = new_webhook(cluster).deploy(bind="127.0.0.1")
    hook.listening()
    assert "failed calling webhook" in hook.create()
    run(hook, rights=[READ, FORWARD], timeout=0).expect("pending", "ConnectionRefused")
    run(hook, laptop=True, rights=[READ, FORWARD]).expect("ready", unverified=["connection", "service"])


@pytest.mark.side_by_side
def test_a_server_on_its_pods_address_is_healthy_though_a_port_forward_is_refused(cluster):
    hook = new_webhook(cluster, sample=True).deploy(bind="$(POD_IP)")
    hook.listening()
    run(hook, laptop=True, probe="tls", end_to_end=False).expect(
        "ready", unverified=["service", "tls", "trust"]
    )
    run(hook, laptop=True, rights=[READ, FORWARD, rule("patch", "configmaps")]).expect("ready", "Answering")


@pytest.mark.side_by_side
@pytest.mark.parametrize(("bind", "status"), [("0.0.0.0", "pending"), ("::", "ready")])
def test_a_service_is_reached_by_its_first_family(cluster, bind, status):
    families = {"ipFamilyPolicy": "RequireDualStack", "ipFamilies": ["IPv6", "IPv4"]}
    hook = new_webhook(cluster).deploy(bind=bind, **families)
    hook.listening()
    for laptop in (False, True):
        if status == "ready":
            # Whether a port-forward finds an IPv6 localhost, and so the certificate, is up to the runtime.
            result = run(hook, laptop)
            assert (result["converged"], "http" in result["backends"][0]["verified"]) == (True, True)
        else:
            cluster.product(laptop=laptop).start(**hook.check).wait_for("ConnectionRefused")
    assert (hook.create() == "created") == (status == "ready")


def test_a_stopped_kube_proxy_is_found_from_the_node_and_by_a_dry_run(cluster):
    replaced, halved, new = (new_webhook(cluster, sample=True) for _ in range(3))
    run(replaced.deploy()).expect("ready")
    run(halved.deploy(replicas=2)).expect("ready")
    with cluster.kube_proxy.paused():
        new.deploy()
        for hook, count in ((replaced, 1), (halved, 2)):
            hook.register(timeout=2)
            hook.api.delete("Pod", hook.listening(count)[0])
        new.register(timeout=2)
        waiting = [cluster.product().start(**hook.check, timeout=180) for hook in (replaced, halved, new)]
        for each in waiting:
            each.wait_for("ServiceNotRouted")
        for hook in (replaced, new):
            assert "failed calling webhook" in hook.create()
            run(hook, laptop=True, timeout=0).expect("pending", None, "own call fails")
            run(hook, laptop=True, end_to_end=False).expect("ready", unverified=["service"])
        assert all(each.running for each in waiting)
    for each, hook in zip(waiting, (replaced, halved, new), strict=True):
        each.result().expect("ready")
        assert hook.create() == "created"


def test_admission_names_a_missing_service_account_and_no_webhook(cluster, api, product):
    with cluster.controllers.paused():
        api.delete("ServiceAccount", "default")
        api.wait_gone("ServiceAccount", "default")
        result = product.run(check="admission", definition=pod("web", busybox()), timeout=6)
    result.expect("pending", "NotFound", "service account")
    assert "WebhookUnavailable" not in [change["reason"] for change in result.check["timeline"]]


@pytest.mark.side_by_side
def test_a_pod_that_lacks_its_certificates_secret_is_explained(cluster):
    hook = new_webhook(cluster).install(replicas=0)
    spec = busybox(volumeMounts=[{"name": "tls", "mountPath": "/tls"}])
    spec["volumes"] = [{"name": "tls", "secret": {"secretName": "hook-tls"}}]
    hook.api.create(pod("hook", spec, labels=hook.labels))
    hook.api.wait_all("Event", bool, fieldSelector="reason=FailedMount")
    run(hook, timeout=0).expect("pending", "BackendNotReady", 'secret "hook-tls" not found')
