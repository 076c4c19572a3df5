"""A wait that `migrate` has rewritten passes and fails where the original does."""

import json
import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from testbed import ROOT, free_port
from testbed.objects import config_map
from testbed.playbook import LOCAL, command, play, staged
from testbed.workloads import IMAGE, NEW_IMAGE, image_of, pod, pods_with, set_image, workload

CORE = os.environ["KUBERNETES_CORE"]
HOST = LOCAL | {"ansible_python_interpreter": sys.executable}


@pytest.fixture
def env(cluster, tmp_path):
    """Both collections, and the testbed's cluster."""
    (tmp_path / "ansible_collections/converge").mkdir(parents=True)
    (tmp_path / "ansible_collections/converge/k8s").symlink_to(staged())
    return {
        "ANSIBLE_COLLECTIONS_PATH": f"{tmp_path}:{CORE}",
        "PYTHONPATH": f"{CORE}/python",
        "KUBECONFIG": str(cluster.kubeconfig),
    }


@pytest.fixture
def port(tmp_path):
    """A web server with a healthy site and a broken one."""
    for name, text in {"healthy/page": "Welcome", "healthy/healthz": "ok", "broken/page": "Sorry"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


def healthy(cluster, port):
    api = cluster.api.within(cluster.namespace())
    cluster.kubelet.manage(api.namespace, lambda each: "Ready" if image_of(each) == IMAGE else "NotReady")
    on_no_node = {"containers": [{"name": "app", "image": IMAGE}], "nodeSelector": {"gpu": "yes"}}
    api.create(workload("DaemonSet", "agent", pod_spec=on_no_node))
    api.create(config_map("new"))
    api.create(config_map("new") | {"kind": "Secret", "data": {"token": "YQ=="}})
    api.create(pod("one", app="one"))
    for name in ("web", "rolling"):
        api.create(workload("Deployment", name))
        api.wait("Deployment", name, lambda each: each["status"].get("availableReplicas"))
    set_image(api, "Deployment", "rolling")
    pods_with(api, NEW_IMAGE)
    return {
        "ns": api.namespace,
        "seconds": 20,
        "wanted_namespace": api.namespace,
        "other_config": str(cluster.kubeconfig),
        "old_version": "removed.example.com/v1",
        "old_kind": "Gadget",
        "site": f"http://127.0.0.1:{port}/healthy",
        "open_port": port,
    }


def broken(cluster, port):
    api = cluster.api.within(cluster.namespace())
    cluster.kubelet.manage(api.namespace, lambda _: "ImagePullBackOff")
    for each in (workload("Deployment"), workload("Deployment", "rolling"), workload("DaemonSet", "agent")):
        api.create(each)
    api.create(config_map("old"))
    api.create(pod("one", app="one"))
    pods_with(api, count=4)
    return {
        "ns": api.namespace,
        "seconds": 1,
        "wanted_namespace": "missing",
        "other_config": str(cluster.write_kubeconfig(server=f"https://127.0.0.1:{free_port()}")),
        "old_version": "v1",
        "old_kind": "ConfigMap",
        "site": f"http://127.0.0.1:{port}/broken",
        "open_port": free_port(),
    }


def test_each_rewritten_wait_ends_as_its_original_does(cluster, binary, env, port, tmp_path):
    original, rewritten = ROOT / "tests/lint/waits.yml", tmp_path / "waits.yml"
    shutil.copy(original, rewritten)
    names = [task["name"] for task in yaml.safe_load(original.read_text())]
    waits = json.loads(command(binary, "migrate", "--write", "-o", "json", rewritten))["waits"]
    assert [wait["task"] for wait in waits if wait["rewritten"]] == names, waits
    command(binary, "lint", rewritten)

    hosts = {state.__name__: HOST | state(cluster, port) for state in (healthy, broken)}
    settings = {"roles": [], "ignore_errors": True, "strategy": "free", "vars": {"config": env["KUBECONFIG"]}}
    with ThreadPoolExecutor() as pool:
        before, after = pool.map(
            lambda file: play(file.read_text(), hosts=hosts, env=env, **settings).ok(), (original, rewritten)
        )

    for outcome in (before, after):
        assert len(outcome.results) == len(names) * len(hosts), outcome.output
        failures = {host: outcome.output.count(f"fatal: [{host}]") for host in hosts}
        assert failures == {"healthy": 0, "broken": len(names)}, outcome.output
    assert all(each["checks"] for each in after.results), "a task was refused, and did not wait"


def test_the_diff_applies_and_a_second_run_finds_nothing(binary, tmp_path):
    for name in ("patched.yml", "written.yml"):
        (tmp_path / name).write_bytes((ROOT / "tests/lint/waits.yml").read_bytes().replace(b"\n", b"\r\n"))
    command("sh", "-c", '"$0" migrate patched.yml | git apply -p0 --unidiff-zero', binary, cwd=tmp_path)
    assert command(binary, "migrate", "--write", "written.yml", cwd=tmp_path).count("ansible-galaxy") == 1
    assert (tmp_path / "patched.yml").read_bytes() == (tmp_path / "written.yml").read_bytes()
    assert command(binary, "migrate", tmp_path) == "Found 0 waits. There is nothing to rewrite.\n"


def test_k8s_info_has_the_faults_that_the_linter_reports(cluster, env):
    unreachable = str(cluster.write_kubeconfig(server=f"https://127.0.0.1:{free_port()}"))
    retry = {"register": "r", "retries": 3, "delay": 0}
    never = {"kind": "Namespace", "name": "default", "wait_condition": {"type": "Never"}}
    tasks = [
        {"name": "no wait", "kubernetes.core.k8s_info": never},
        {"name": "absent", "kubernetes.core.k8s_info": {"kind": "Namespace", "name": "missing"}}
        | retry
        | {"until": "r is succeeded"},
        {"name": "failed call", "kubernetes.core.k8s_info": {"kind": "Namespace", "kubeconfig": unreachable}}
        | retry
        | {"until": "r.resources | length > 0"},
    ]
    outcome = play(tasks, hosts={"node": HOST}, env=env, roles=[])
    assert outcome.of("absent")["attempts"] == 1
    assert outcome.failure["task"] == "failed call"
    assert "RETRYING" not in outcome.output


def test_the_playbook_of_the_guide(cluster, namespace, env):
    example = ROOT / "ansible/examples/migrated.yml"
    assert example.read_text().split("\n", 2)[2] in (ROOT / "docs/guides/migrate.md").read_text()
    cluster.kubelet.manage(namespace)
    assert "ok=2" in command("ansible-playbook", example, "-e", f"shop_namespace={namespace}", env=env)
