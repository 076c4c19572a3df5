"""An application that is wired wrongly is held with its cause, while a real Traefik does not serve it."""

from testbed.containers import busybox
from testbed.objects import ingress, service
from testbed.traefik import Traefik
from testbed.workloads import workload

# By the name of the Ingress: its objects, the reason, and words of the message.
FAULTS = {
    "typo": (
        [service("typo", app="wbe"), ingress("typo", "typo")],
        "NoEndpoints",
        "has app=web, not app=wbe",
    ),
    "other": (
        [service("other", app="billing"), ingress("other", "other")],
        "NoEndpoints",
        "Ingress other sends",
    ),
    "named": (
        [service("named", target="www"), ingress("named", "named")],
        "ServicePortMismatch",
        "named www",
    ),
    "missing": ([ingress("missing", "shpo")], "ServiceNotFound", "Service shpo does not exist"),
    "port": ([ingress("port", "shop", port=8080)], "ServicePortMismatch", "has no port 8080"),
    "class": ([ingress("class", "shop", ingressClassName="nginx")], "IngressClassNotFound", "nginx"),
}


def test_each_wiring_fault_is_held_and_the_healthy_application_passes(cluster, namespace, api, product):
    def check(objects, **options):
        return product.start(check="manifest", definition=[web, *objects], **options)

    settings = {"providers.kubernetesIngress.ingressEndpoint.ip": cluster.address}
    traefik = Traefik(cluster, namespace, settings, cluster.sandbox.in_network)
    server = busybox(
        "mkdir /www; echo well > /www/index.html; httpd -f -h /www -p 8080",
        ports=[{"name": "http", "containerPort": 8080}],
        readinessProbe={"tcpSocket": {"port": 8080}, "periodSeconds": 1},
    )
    web = workload("Deployment", pod_spec=server)
    healthy = [service("shop", target="http"), ingress("shop", "shop")]
    by_design = [service("etcd-metrics", app="etcd", clusterIP="None")]
    insecure = [ingress("tls", "shop", tls=[{"secretName": "shop-tls"}])]
    faulty = [each for objects, _, _ in FAULTS.values() for each in objects]
    for each in [web, *faulty, *insecure, *by_design, *healthy]:
        api.apply(each)

    traefik.until_http_answers("shop.example.com", 200)
    check(healthy).result().expect("ready")
    check(healthy + by_design).result().expect("ready", warns=["matches no pod"])
    # Each Service's slices are written on their own, and those of `named` may come after those of `shop`.
    api.wait_all(
        "EndpointSlice",
        lambda slices: any(it["conditions"]["ready"] for each in slices for it in each["endpoints"] or []),
        labelSelector="kubernetes.io/service-name=named",
    )
    for name, (objects, reason, words) in FAULTS.items():
        traefik.until_http_answers(f"{name}.example.com", 404)
        check(objects, timeout=0).result().expect("pending", reason, words)

    run = check(insecure).wait_for("SecretNotFound")
    api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop-tls"}})
    run.result().expect("ready")

    run = product.start(check="resource", kind="Ingress", name="typo").wait_for("NoEndpoints")
    api.apply(service("typo"))
    run.result().expect("ready")
    traefik.until_http_answers("typo.example.com", 200)
