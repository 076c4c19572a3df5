"""What real appliers have applied is never doubted, and any one edit of it is."""

import base64
import copy
import gzip
import hashlib
import json
from pathlib import Path

import pytest
import yaml

from testbed import Webhook, rule, unique
from testbed.helm import Helm, chart
from testbed.objects import config_map, crd
from testbed.processes import eventually, scratch
from testbed.tcp import response
from testbed.workloads import IMAGE, NEW_IMAGE, image_of, workload

EDITABLE, RESPELT = yaml.safe_load_all(Path(__file__).with_name("applied.yaml").read_text())
OPEN_MAPS = ["labels", "annotations", "data", "nodeSelector", "limits"]
READ = rule("list watch", "*")
APPLIERS = [
    "kubectl apply",
    "kubectl apply --server-side",
    "helm --server-side=true",
    "helm --server-side=false",
]
IDLE = ["scaled to zero"]
MIRRORED = IMAGE.replace("registry.example.com", "mirror.example.com/cache")


@pytest.fixture(scope="module", autouse=True)
def routes(shared_cluster):
    """A custom kind with a default inside an atomic list, as Gateway API's routes have."""
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    backend = anything | {"properties": {"weight": {"type": "integer", "default": 1}}}
    spec = anything | {"properties": {"backends": {"type": "array", "items": backend}}}
    definition = crd("applied.example.com", "Route")
    definition["spec"]["versions"][0]["schema"] = {
        "openAPIV3Schema": anything | {"properties": {"spec": spec}}
    }
    with shared_cluster.scope():
        yield shared_cluster.api.create(definition)


class Site:
    """A namespace, with one way to apply manifests there."""

    def __init__(self, cluster, applier):
        self.cluster, self.namespace, self.applier = cluster, cluster.namespace(), applier.split()
        self.api = cluster.api.within(self.namespace)
        self.admin = cluster.product(cluster.write_kubeconfig(namespace=self.namespace))

    def user(self, *rules):
        user = self.cluster.user(unique("reader"), rules)
        return self.cluster.product(self.cluster.write_kubeconfig(user, namespace=self.namespace))

    def kubectl(self, *arguments, objects=()):
        done = self.cluster.kubectl("-n", self.namespace, *arguments, stdin=yaml.safe_dump_all(objects))
        assert done.returncode == 0, done.stderr

    def apply(self, *objects):
        if self.applier[0] == "helm":
            Helm(self.cluster, self.namespace).run("upgrade", "-i", "shop", chart(objects), *self.applier[1:])
        else:
            self.kubectl(*self.applier[1:], "-f", "-", objects=objects)


def looks(product, definitions):
    """The result of a check of each definition, by its name."""
    checks = [{"check": "manifest", "id": name, "definition": each} for name, each in definitions.items()]
    result = product.run(checks=checks, timeout=0)
    assert "hunter2" not in json.dumps(result)
    assert "aHVudGVyMg" not in json.dumps(result)
    return {each["id"]: each for each in result["checks"]}


def look(product, *objects, **options):
    return product.run(check="manifest", definition=objects, timeout=0, **options)


def idle(image=IMAGE, **spec):
    """A Deployment that needs no pod."""
    return (
        workload("Deployment", pod_spec={"containers": [{"name": "app", "image": image}]}, replicas=0) | spec
    )


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def edits(original):
    """Each value changed, each field and item removed, each list reversed, each open map extended."""

    def edited(path, change):
        parent = whole = copy.deepcopy(original)
        for key in path[:-1]:
            parent = parent[key]
        change(parent, path[-1])
        return whole

    def changed(value):
        return not value if isinstance(value, bool) else value + (1 if not isinstance(value, str) else "AAAA")

    identity = [("apiVersion",), ("kind",), ("metadata",), ("metadata", "name")]
    required = [("spec",), ("spec", "template")] + [("spec", "selector")] * (original["kind"] == "Deployment")
    for path in (path for path in places(original) if path not in identity):
        name, value = f"{original['kind']} {'.'.join(map(str, path))}", original
        for key in path:
            value = value[key]
        if path not in required:
            yield f"{name} removed", edited(path, lambda parent, key: parent.pop(key))
        if path[-1] in OPEN_MAPS or (original["kind"] == "Route" and isinstance(value, dict)):
            yield f"{name} extended", edited(path, lambda parent, key: parent[key].update(added="AAAA"))
        elif not isinstance(value, list | dict):
            yield (
                f"{name} changed",
                edited(path, lambda parent, key: parent.__setitem__(key, changed(parent[key]))),
            )
        elif isinstance(value, list) and len(value) > 1:
            yield f"{name} reversed", edited(path, lambda parent, key: parent[key].reverse())


@pytest.mark.side_by_side(at_once=2)
@pytest.mark.parametrize("applier", [*APPLIERS, "kubectl create"])
def test_what_was_applied_passes_and_any_one_edit_does_not(cluster, applier):
    site = Site(cluster, applier)
    site.apply(*EDITABLE, *RESPELT)
    applied = {f"{each['kind']} {each['metadata']['name']}": each for each in EDITABLE + RESPELT}
    edited = dict(edit for each in EDITABLE for edit in edits(each))
    # This user may read no Helm release, and make no dry run.
    kinds = "deployments statefulsets daemonsets jobs cronjobs pods configmaps services roles rolebindings"
    by_name = rule("get", "secrets") | {"resourceNames": ["login", "plain"]}
    reader = site.user(rule("list watch", f"{kinds} routes networkpolicies resourcequotas"), by_name)

    for product in (site.admin, reader):
        found = looks(product, applied)
        assert {
            name: each["message"] for name, each in found.items() if each["reason"] == "NotAppliedYet"
        } == {}
        unverified = [
            name for name, each in found.items() if "applied" in each["details"].get("unverified", [])
        ]
        assert unverified in ([], ["Route web"] if product is reader else [])

    def unnoticed(product, edited):
        return {
            name: each for name, each in looks(product, edited).items() if each["reason"] != "NotAppliedYet"
        }

    assert list(unnoticed(site.admin, edited)) == []
    # Without a dry run, a field that a custom resource no longer declares may be a default.
    for name, check in unnoticed(reader, edited).items():
        assert name.split()[::2] == ["Route", "removed"]
        assert "applied" in check["details"]["unverified"]


@pytest.mark.side_by_side(at_once=2)
@pytest.mark.parametrize("applier", APPLIERS)
def test_an_upgrade_is_waited_for_field_by_field(cluster, applier):
    site = Site(cluster, applier)
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
    site.apply(secret | {"stringData": {"password": "hunter2", "old": "hunter2"}})
    changed = secret | {"stringData": {"password": "hunter3", "old": "hunter2"}}
    result = look(site.admin, changed).expect("pending", "NotAppliedYet", "data.password")
    assert "hunter" not in json.dumps(result)

    shorter = secret | {"stringData": {"password": "hunter2"}}
    run = site.admin.start(check="manifest", definition=shorter).wait_for("still has data.old")
    site.apply(shorter)
    # Helm records the revision before it writes the Secret, and a pass in between has a warning.
    assert run.result()["converged"]
    look(site.admin, shorter).expect("ready")


@pytest.mark.side_by_side(at_once=2)
@pytest.mark.parametrize("applier", APPLIERS)
def test_what_others_write_later_casts_no_doubt(cluster, applier):
    site = Site(cluster, applier)
    cluster.kubelet.manage(site.namespace)
    one = workload("Deployment", replicas=1)
    site.apply(one)
    site.kubectl("scale", "deployment/web", "--replicas=2")
    site.kubectl("label", "deployment/web", "added=later")
    site.kubectl("rollout", "restart", "deployment/web")
    result = site.admin.run(check="manifest", definition=one)
    unverified = ["applied"] if applier == "kubectl apply --server-side" else []
    result.expect("ready", warns=["has set spec.replicas"] if unverified else [], unverified=unverified)
    if not unverified:
        three = workload("Deployment", replicas=3)
        look(site.admin, three).expect("pending", "NotAppliedYet", "spec.replicas to 3", "has 2")

    site.kubectl("set", "image", "deployment/web", f"app={NEW_IMAGE}")
    result = site.admin.run(check="manifest", definition=one)
    result.expect("ready", warns=["containers[app].image"], unverified=unverified)


def test_an_autoscaler_that_has_come_back_hides_no_edit(cluster):
    site = Site(cluster, "kubectl apply --server-side")
    one = workload("Deployment", replicas=1)
    site.apply(one | {"metadata": {"name": "web", "labels": {"old": "1"}}})
    for replicas in (2, 1):
        site.kubectl("scale", "deployment/web", f"--replicas={replicas}")
    look(site.admin, one).expect("pending", "NotAppliedYet", "labels.old")


def test_a_controller_may_fill_an_empty_object_and_drop_empty_values(cluster):
    site = Site(cluster, "kubectl apply --server-side")
    account, secret = (config_map("empty") | {"kind": kind} for kind in ("ServiceAccount", "Secret"))
    route = config_map("web") | {"apiVersion": "applied.example.com/v1", "kind": "Route"}
    declared = route | {"spec": {"host": "shop", "suspend": False}}
    site.apply(account, secret, declared)
    filled = account | {"imagePullSecrets": [{"name": "registry"}]}
    site.kubectl("apply", "--server-side", "--field-manager=controller", "-f", "-", objects=[filled])
    site.api.patch("Secret", "empty", {"stringData": {"tls.key": "hunter2"}})
    stored = site.api.get("Route", "web") | {"spec": {"host": "shop"}}
    stored["metadata"]["finalizers"] = ["example.com/controller"]
    site.api.request("PUT", site.api.path("Route", "web"), stored)
    found = looks(site.admin, {"account": account, "secret": secret, "route": declared})
    site.api.patch("Route", "web", {"metadata": {"finalizers": None}})
    assert {name: (each["status"], each["details"].get("unverified")) for name, each in found.items()} == {
        "account": ("ready", ["applied"]),
        "secret": ("ready", None),
        "route": ("ready", None),
    }


def test_a_reader_tells_a_default_from_a_removed_field_by_the_schema(cluster):
    site = Site(cluster, "kubectl create")
    route = config_map("web") | {"apiVersion": "applied.example.com/v1", "kind": "Route"}
    declared = route | {"spec": {"host": "shop", "backends": [{"name": "web"}]}}
    site.apply(declared)
    reader = site.user(READ)
    look(reader, declared).expect("ready")
    del declared["spec"]["host"]
    look(reader, declared).expect("pending", "NotAppliedYet", "spec.host")


def test_a_password_that_looks_like_a_number_or_a_limit_is_not_quoted(cluster):
    site = Site(cluster, "kubectl apply")
    route = config_map("web") | {"apiVersion": "applied.example.com/v1", "kind": "Route"}
    site.apply(route | {"spec": {"default": {"dsn": "hunter2"}, "password": 314159}})
    for spec in (
        {"default": {"dsn": "new"}, "password": 314159},
        {"default": {"dsn": "hunter2"}, "password": 1},
    ):
        result = look(site.admin, route | {"spec": spec}).expect("pending", "NotAppliedYet")
        assert ("hunter2" in json.dumps(result), "314159" in json.dumps(result)) == (False, False)


def mirror(site, operations):
    """Installs a policy that moves images, and returns its server."""

    def moved(request):
        review = json.loads(request.body)
        image = image_of(review["request"]["object"]["spec"]["template"])
        value = image.replace("registry.example.com", "mirror.example.com/cache")
        patch = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": value}]
        answer = {"uid": review["request"]["uid"], "allowed": True, "patchType": "JSONPatch"}
        answer["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
        return response(200, json.dumps(review | {"request": None, "response": answer}).encode())

    webhook = Webhook(site.cluster, site.namespace)
    webhook.create_service()
    server = webhook.add_backend(behaviour=moved).server
    configuration = webhook.register("Mutating")
    rules = [
        {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"], "operations": operations}
    ]
    webhooks = [configuration["webhooks"][0] | {"rules": rules, "objectSelector": {}}]
    site.api.patch("MutatingWebhookConfiguration", webhook.configuration, {"webhooks": webhooks})
    dry_run = ["create", "-n", site.namespace, "--dry-run=server", "-o", "json", "-f", "-"]
    eventually(
        lambda: MIRRORED in site.cluster.kubectl(*dry_run, stdin=json.dumps(idle())).stdout, "the policy"
    )
    return server


@pytest.mark.parametrize("operations", [["CREATE", "UPDATE"], ["CREATE"]])
def test_a_policy_may_move_images_to_a_mirror(cluster, operations):
    site = Site(cluster, "kubectl apply --server-side")
    reader = site.user(READ)
    mirror(site, operations)
    site.apply(idle())
    for product in (site.admin, reader):
        unverified = [] if product is site.admin and "UPDATE" in operations else ["applied"]
        product.run(check="manifest", definition=idle()).expect("ready", warns=IDLE, unverified=unverified)
        look(product, idle(NEW_IMAGE)).expect("pending", "NotAppliedYet", NEW_IMAGE, MIRRORED)
    site.kubectl("delete", "deployment/web")
    site.kubectl("apply", "-f", "-", objects=[idle()])
    reader.run(check="manifest", definition=idle()).expect("ready", warns=IDLE)


def test_with_no_policy_another_registry_is_an_edit(cluster):
    site = Site(cluster, "kubectl apply --server-side")
    site.apply(idle())
    for product in (site.admin, site.user(READ)):
        [problem] = look(product, idle(MIRRORED)).expect("pending", "NotAppliedYet")["problems"]
        assert (problem["details"]["declared_image"], problem["details"]["live_image"]) == (MIRRORED, IMAGE)


def test_a_dry_run_changes_nothing_and_is_not_repeated(cluster):
    site = Site(cluster, "kubectl apply --server-side")
    old, new = (config_map("settings") | {"data": {"level": level}} for level in "12")
    site.apply(old)
    run = site.admin.start(check="manifest", definition=[new, config_map("late")]).wait_for("NotAppliedYet")
    site.api.create(config_map("late"))
    site.kubectl("label", "configmap/settings", "unrelated=change")
    assert site.api.get("ConfigMap", "settings")["data"] == old["data"]
    site.apply(new)
    run.result().expect("ready")
    assert run.trace.count("dryRun=All") == 1


def test_an_injected_ca_bundle_and_aggregated_rules_cast_no_doubt(cluster):
    site = Site(cluster, "kubectl apply --server-side")
    definition = crd("bundle.example.com", versions=["v1", "v2"])
    client = {"caBundle": "Cg==", "service": {"namespace": site.namespace, "name": "hook"}}
    conversion = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
    definition["spec"]["conversion"] = {"strategy": "Webhook", "webhook": conversion}
    selectors = [{"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": []}
    role |= {"metadata": {"name": site.namespace}, "aggregationRule": {"clusterRoleSelectors": selectors}}
    site.apply(definition, role)
    injected = {"conversion": {"webhook": {"clientConfig": {"caBundle": cluster.ca.bundle}}}}
    site.api.patch("CustomResourceDefinition", definition["metadata"]["name"], {"spec": injected})
    site.api.patch("ClusterRole", site.namespace, {"rules": [rule("get", "pods")]})
    reader = site.user(READ)
    assert look(reader, role).expect("ready")["warnings"] == []
    reader.start(check="manifest", definition=definition).wait_for("ServiceNotFound")


def test_a_patch_removes_nothing_and_is_not_held_to_it(cluster):
    """This is how kubernetes.core.k8s writes, unless it is told to `apply`."""
    site = Site(cluster, "kubectl apply")

    def patch(definition):
        path = f"{site.api.path('ConfigMap', 'settings')}?fieldManager=OpenAPI-Generator"
        site.api.request("PATCH", path, definition, "application/strategic-merge-patch+json")

    site.apply(config_map("settings") | {"data": {"theirs": "1"}})
    ours = config_map("settings") | {"data": {"level": "1", "old": "1"}}
    patch(ours)
    assert look(site.admin, ours).expect("ready")["warnings"] == []
    ours["data"] = {"level": "2"}
    look(site.admin, ours).expect("pending", "NotAppliedYet", "data.level")
    patch(ours)
    look(site.admin, ours).expect("ready", warns=["data.old"], unverified=["applied"])


def test_k3s_vouches_by_its_record_and_its_checksum(cluster):
    """k3s itself is absent: this writes what its deploy controller does."""
    site = Site(cluster, "k3s")
    cluster.api.create(crd("k3s.cattle.io", "Addon"))
    addons, reader = cluster.api.within("kube-system"), site.user(READ)
    long = "x" * 64
    settings = config_map("settings") | {"data": {"short": "1", "long": long + "1"}}
    record = json.dumps(settings | {"data": {"short": "1", "long": long}}).encode()
    annotations = {
        "objectset.rio.cattle.io/applied": base64.b64encode(gzip.compress(record)).decode().rstrip("=")
    }
    stored = config_map("settings", annotations=annotations) | {
        "data": {"short": "mutated", "long": long + "1"}
    }
    site.api.request("POST", f"{site.api.path('ConfigMap')}?fieldManager=deploy@node-1", stored)
    look(reader, settings).expect("ready")
    look(reader, settings | {"data": {"short": "1"}}).expect("pending", "NotAppliedYet", "data.long")
    settings["data"]["long"] = long + "2"
    look(reader, settings).expect("pending", "NotAppliedYet", "data.long")

    file = scratch("shop").with_suffix(".v2.yaml")
    file.write_text(json.dumps(settings))
    name, checksum = file.name.partition(".")[0], hashlib.sha256(file.read_bytes()).hexdigest()
    addon = {"apiVersion": "k3s.cattle.io/v1", "kind": "Addon", "metadata": {"name": name}}
    addon = addons.create(addon | {"spec": {"source": str(file), "checksum": checksum}})
    reader.run(check="manifest", src=file, timeout=0).expect("ready")

    file.write_text(json.dumps(settings | {"data": stored["data"] | {"short": "1"}}))
    about = {"kind": "Addon", "namespace": "kube-system", "name": name, "uid": addon["metadata"]["uid"]}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "involvedObject": about}
    addons.create(event | {"type": "Warning", "reason": "ApplyManifestFailed", "message": "denied by policy"})
    run = reader.start(check="manifest", src=file).wait_for("another checksum").wait_for("denied by policy")
    addons.patch("Addon", name, {"spec": {"checksum": hashlib.sha256(file.read_bytes()).hexdigest()}})
    run.result().expect("ready")
