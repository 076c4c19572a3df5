"""The module beside the real kubernetes.core: shared defaults, `template`, and files on the controller."""

import json
import os
import sys

import pytest

from testbed import Json, free_port
from testbed.playbook import LOCAL, command, play, staged
from testbed.sshd import SshHost

GROUP = "group/kubernetes.core.k8s"
CORE = os.environ["KUBERNETES_CORE"]
DEFAULT = {"check": "namespace", "name": "default", "timeout": 0}
# Python 3.13 refuses the testbed's certificates, which have no key identifiers.
LENIENT = {"validate_certs": False}


def beside_core(tasks: list[Json], *arguments: str, env: dict[str, str] | None = None, **keywords):
    return play(
        tasks,
        *arguments,
        hosts={"node": LOCAL | {"ansible_python_interpreter": sys.executable}},
        env={"ANSIBLE_COLLECTIONS_PATH": CORE, **(env or {})},
        environment={"PYTHONPATH": f"{CORE}/python"},
        **keywords,
    )


def attempt(name: str, /, **options: object) -> Json:
    return {"name": name, "kube_converge": options, "ignore_errors": True}


def test_we_gate_the_cluster_that_k8s_info_reads(cluster, kubeconfig):
    elsewhere = f"https://127.0.0.1:{free_port()}"
    other = str(cluster.write_kubeconfig(server=elsewhere))
    token = {"host": cluster.server, "api_key": "{{ token }}", "ssl_ca_cert": str(cluster.ca.cert_file)}
    shared = {"kubeconfig": "{{ right }}", "context": "{{ omit }}"}
    tasks = [
        {"name": "theirs", "kubernetes.core.k8s_info": {"kind": "Namespace", "name": "default"} | LENIENT},
        attempt("shared", **DEFAULT),
        attempt("empty", **DEFAULT, kubeconfig="", context=None),
        attempt("one more option", **DEFAULT, verify_ssl=False),
        attempt("own", **DEFAULT, kubeconfig=other),
        {"module_defaults": {GROUP: token}, "block": [attempt("inner", **DEFAULT)]},
        attempt("own beside a host", **DEFAULT, kubeconfig=other) | {"module_defaults": {GROUP: token}},
        attempt("whole", **DEFAULT) | {"module_defaults": {GROUP: "{{ {'kubeconfig': inline} }}"}},
        attempt("short name", **DEFAULT) | {"module_defaults": {GROUP: {}, "group/k8s": shared}},
    ]
    variables = {"right": str(cluster.kubeconfig), "token": cluster.token, "inline": kubeconfig}
    outcome = beside_core(
        tasks, "-vvv", vars=variables, module_defaults={GROUP: shared}, env={"KUBECONFIG": other}
    ).ok()
    assert len(outcome.of("theirs")["resources"]) == 1
    for name in ("shared", "empty", "one more option", "inner", "whole", "short name"):
        assert (outcome.of(name)["server"], outcome.of(name)["converged"]) == (cluster.server, True), name
    for name in ("own", "own beside a host"):
        assert outcome.of(name)["server"] == elsewhere
    assert cluster.token not in outcome.output


def test_the_defaults_of_single_modules_and_of_helm(cluster, kubeconfig):
    right, wrong = (
        str(cluster.kubeconfig),
        str(cluster.write_kubeconfig(server=f"https://127.0.0.1:{free_port()}")),
    )
    k8s, helm = "kubernetes.core.k8s", "group/kubernetes.core.helm"
    two = {k8s: {"kubeconfig": right}, helm: {"kubeconfig_path": wrong}}
    contexts = {
        k8s: {"kubeconfig": kubeconfig, "context": "a"},
        helm: {"kubeconfig": kubeconfig, "kube_context": "b"},
    }
    passing = {
        "k8s alone": {k8s: {"kubeconfig": right, "namespace": "other"}},
        "ungrouped": {"kubernetes.core.k8s_json_patch": {"kubeconfig": right}},
        "helm": {helm: {"kubeconfig_path": kubeconfig, "kube_context": "test"}},
        "helm alone": {"kubernetes.core.helm": {"kubeconfig": right, "release_namespace": "other"}},
        "completed": {
            GROUP: {"kubeconfig": kubeconfig | {"current-context": "none"}},
            k8s: {"context": "test"},
        },
        "current context": {
            k8s: {"kubeconfig": kubeconfig},
            helm: {"kubeconfig": kubeconfig, "kube_context": "test"},
        },
        "a registry": {
            k8s: {"kubeconfig": right},
            "kubernetes.core.helm_registry_auth": {"host": "registry.test"},
        },
    }
    refused = {
        "two": (two, [k8s, helm, right, wrong]),
        "overridden": ({GROUP: {"kubeconfig": wrong}, k8s: {"kubeconfig": right}}, [GROUP, right, wrong]),
        "contexts": (contexts, ["inline kubeconfig with the context a", "the context b"]),
    }
    tasks = [
        *(attempt(name, **DEFAULT) | {"module_defaults": given} for name, given in passing.items()),
        *(attempt(name, **DEFAULT) | {"module_defaults": given} for name, (given, _) in refused.items()),
        attempt("undefined", **DEFAULT) | {"module_defaults": {k8s: {"kubeconfig": "{{ item.path }}"}}},
        attempt("own kubeconfig", **DEFAULT, kubeconfig=right) | {"module_defaults": two},
        attempt("own context", **DEFAULT, context="test") | {"module_defaults": contexts},
    ]
    outcome = beside_core(tasks, env={"KUBECONFIG": wrong}).ok()
    for name in (*passing, "own kubeconfig", "own context"):
        assert outcome.of(name).get("converged"), outcome.of(name)
    assert "'item' is undefined" in outcome.of("undefined")["msg"]
    for name, (_, words) in refused.items():
        result = outcome.of(name)
        assert (result["rc"], [each for each in words if each not in result["msg"]]) == (2, []), result
        assert cluster.token not in result["msg"]


def test_a_pasted_k8s_info_task_and_the_other_shared_options(cluster):
    pasted = {"api_version": "v1", "kind": "Namespace", "name": "default", "wait": True, "wait_sleep": 1}
    nobody = {"kubeconfig": str(cluster.kubeconfig), "impersonate_user": "nobody", "persist_config": True}
    tasks = [
        {"name": "theirs", "kubernetes.core.k8s_info": pasted | LENIENT},
        attempt("ours", **pasted),
        attempt("nobody", **DEFAULT) | {"module_defaults": {GROUP: nobody}},
        attempt("doctor", check="doctor", timeout=0),
        attempt("url", check="manifest", src="https://example.com/shop.yml"),
    ]
    outcome = beside_core(tasks, module_defaults={GROUP: {"kubeconfig": str(cluster.kubeconfig)}}).ok()
    ours, theirs = (outcome.of(name)["resources"] for name in ("ours", "theirs"))
    assert [each["metadata"]["uid"] for each in ours] == [theirs[0]["metadata"]["uid"]]
    assert outcome.of("nobody")["checks"][0]["reason"] == "Forbidden"
    assert outcome.of("doctor")["checks"][0]["check"] == "doctor"
    assert (outcome.of("url")["rc"], "definition" in outcome.of("url")["msg"]) == (2, True)


def test_our_own_action_group(tmp_path, kubeconfig):
    (tmp_path / "ansible_collections/converge").mkdir(parents=True)
    (tmp_path / "ansible_collections/converge/k8s").symlink_to(staged())
    defaults = {"group/converge.k8s.k8s": {"kubeconfig": kubeconfig}, GROUP: {"kubeconfig": "/not/this"}}
    env = {"ANSIBLE_COLLECTIONS_PATH": f"{tmp_path}:{CORE}"}
    as_in_the_roles = DEFAULT | {"kubeconfig": "{{ omit }}"}
    tasks = [
        {"converge.k8s.kube_converge": DEFAULT},
        {"converge.k8s.kube_converge": as_in_the_roles},
        {"kube_converge": DEFAULT},
        {
            "kube_converge": as_in_the_roles,
            "module_defaults": {"group/converge.k8s.k8s": {}, "kube_converge": {"kubeconfig": kubeconfig}},
        },
    ]
    play(tasks, module_defaults=defaults, env=env).ok()


def config_map(name: str) -> str:
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"


@pytest.fixture
def role(tmp_path):
    """Writes the files of a role, and returns the keywords of a play that runs its tasks."""

    def write(tasks: list[Json], files: dict[str, str]) -> Json:
        for name, text in (files | {"tasks/main.yml": json.dumps(tasks)}).items():
            (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "shop" / name).write_text(text)
        return {"roles": ["kube_converge", str(tmp_path / "shop")]}

    return write


def test_the_templates_that_k8s_applied_are_the_ones_that_we_check(role, cluster, namespace):
    files = {
        "templates/a.j2": config_map("{{ prefix }}-a") + "---\n" + config_map("{{ prefix }}-b"),
        "templates/marks.j2": config_map("'[[ prefix ]]-c'") + "data: {left: '{{ alone }}'}\n",
        "templates/includes.j2": "{% include 'a.j2' %}",
        "templates/undefined.j2": config_map("{{ nowhere }}"),
        "templates/empty.j2": "{% if false %}a{% endif %}",
        "files/plain.yml": config_map("shop-a"),
    }
    marks = {"path": "marks.j2", "variable_start_string": "[[", "variable_end_string": "]]"}
    both = {"template": ["a.j2", marks], "namespace": namespace}
    manifest = {"check": "manifest", "namespace": namespace, "timeout": 0}
    tasks = [
        attempt("before", **manifest | both),
        {"kubernetes.core.k8s": both | LENIENT},
        attempt("after", checks=[{"check": "manifest", **both}, {"check": "admission", **both}]),
        attempt("includes", **manifest, template="includes.j2"),
        attempt("in files", **manifest, src="plain.yml"),
        attempt("undefined", **manifest, template="undefined.j2"),
        attempt("empty", **manifest, template="empty.j2"),
        attempt("absent", **manifest, template="absent.j2"),
        attempt("as src", **manifest, src="a.j2"),
        attempt("twice", **manifest, template="a.j2", src="plain.yml"),
        attempt("misspelt", **manifest, template={"path": "a.j2", "trim": True}),
    ]
    defaults = {GROUP: {"kubeconfig": str(cluster.kubeconfig)}}
    outcome = beside_core([], **role(tasks, files), vars={"prefix": "shop"}, module_defaults=defaults).ok()
    assert (outcome.of("before")["rc"], outcome.of("before")["problem_count"]) == (1, 3)
    assert [outcome.of(name)["rc"] for name in ("after", "includes", "in files")] == [0, 0, 0]
    refusals = {
        "undefined": "'nowhere' is undefined",
        "empty": "declares no objects",
        "absent": "no file absent.j2",
        "as src": "write `template: a.j2`",
        "twice": "exclude each other",
        "misspelt": "no key trim",
    }
    for name, words in refusals.items():
        assert outcome.of(name)["rc"] == 2
        assert words in outcome.of(name)["msg"]


def test_a_kubeconfig_in_a_vault_among_the_role_s_files(role, cluster, tmp_path):
    # The playbook's directory has a file of this name too, which kubernetes.core passes over.
    keywords = role([attempt("gate", **DEFAULT)], {"files/hosts.yml": cluster.kubeconfig.read_text()})
    (tmp_path / "password").write_text("password")
    vault = f"--vault-password-file={tmp_path}/password"
    command("ansible-vault", "encrypt", vault, tmp_path / "shop/files/hosts.yml")
    outcome = beside_core([], vault, **keywords, module_defaults={GROUP: {"kubeconfig": "hosts.yml"}})
    assert outcome.ok().of("gate")["converged"]


def test_a_src_that_the_host_cannot_read_says_what_to_write(role, cluster, kubeconfig):
    host = SshHost()
    cluster.defer(host.stop)
    names = ("shop.yml", "nowhere.yml")
    tasks = [attempt(name, check="manifest", src=name, kubeconfig=kubeconfig) for name in names]
    outcome = play(**role(tasks, {"files/shop.yml": config_map("a")}), hosts={"node": host.variables()}).ok()
    for words in ("only on the controller", "lookup('ansible.builtin.file', 'shop.yml')"):
        assert words in outcome.of("shop.yml")["msg"]
    assert "only on the controller" not in outcome.of("nowhere.yml")["msg"]
