"""What scripts/package builds, and the ways to install it. scripts/check-install covers `cargo install`."""

import json
import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from testbed import ROOT, Json
from testbed.playbook import command, play

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
COLLECTION = f"converge-k8s-{VERSION}.tar.gz"


@pytest.fixture(scope="module")
def dist(tmp_path_factory) -> Path:
    output: Path = tmp_path_factory.mktemp("dist")
    command(ROOT / "scripts/package", "--debug", "--output", output, env={"CARGO_NET_OFFLINE": "true"})
    return output


def install(source: str | Path, into: Path) -> dict[str, str]:
    """Installs the collection, and returns an environment in which only it can be found."""
    env = {"ANSIBLE_COLLECTIONS_PATH": str(into), "ANSIBLE_ROLES_PATH": str(into / "none")}
    command("ansible-galaxy", "collection", "install", "--offline", source, env=env)
    return env


def main_job(module: str, webhook_check: Json, kubeconfig: Json) -> Json:
    """A play's keywords, for a task that gets its kubeconfig from module_defaults."""
    task = {"name": "gate", module: {"checks": [{"check": "namespace", "name": "default"}, webhook_check]}}
    return {"tasks": [task], "module_defaults": {module: {"kubeconfig": kubeconfig}}}


def test_checksums_cover_every_file(dist):
    listed = re.findall("(.*): OK", command("sha256sum", "--check", "SHA256SUMS", cwd=dist))
    assert sorted(listed) == [
        COLLECTION,
        f"kube-converge-roles-{VERSION}.tar.gz",
        f"kube-converge-{os.uname().machine}",
    ]
    assert len(list(dist.iterdir())) == len(listed) + 1


def test_the_collection_from_its_archive(dist, tmp_path, webhook, kubeconfig):
    env = install(dist / COLLECTION, tmp_path)
    job = main_job("converge.k8s.kube_converge", webhook.install().check, kubeconfig)
    python = {"ansible_python_interpreter": sys.executable, "ansible_async_dir": str(tmp_path)}
    job["tasks"].append(job["tasks"][0] | {"async": 60, "poll": 1, "vars": python})
    assert play(**job, roles=[], env=env).ok().of("gate")["converged"]

    documented = json.loads(command("ansible-doc", "--json", "converge.k8s.kube_converge", env=env))
    assert all(documented["converge.k8s.kube_converge"][part] for part in ("doc", "examples", "return"))
    assert "metallb_addresses" in command("ansible-doc", "--type=role", "converge.k8s.metallb", env=env)


def test_the_collection_s_roles_find_each_other_and_the_module(dist, tmp_path, cluster):
    variables = {"metallb_addresses": ["192.0.2.0/28"], "metallb_namespace": "absent", "metallb_timeout": 0}
    env = install(dist / COLLECTION, tmp_path) | {"KUBECONFIG": str(cluster.kubeconfig)}
    assert "NotFound" in play(roles=["converge.k8s.metallb"], vars=variables, env=env).failure["msg"]


def test_the_collection_from_git_with_a_binary_on_the_path(tmp_path, binary, webhook, kubeconfig):
    repository = tmp_path / "repository"
    for name in ("meta", "plugins", "roles"):
        shutil.copytree(ROOT / name, repository / name, symlinks=True)
    for name in ("galaxy.yml", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    git = "git init -q . && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test"
    command("sh", "-c", git, cwd=repository)
    env = install(f"git+file://{repository}", tmp_path / "collections")
    job = main_job("converge.k8s.kube_converge", webhook.install().check, kubeconfig)
    job["roles"] = ["converge.k8s.kube_converge"]

    path = [each for each in os.get_exec_path() if not shutil.which("kube-converge", path=each)]
    assert "cargo install" in play(**job, env=env | {"PATH": ":".join(path)}).failure["msg"]
    shutil.copy(binary, tmp_path / "kube-converge")
    play(**job, env=env | {"PATH": ":".join([str(tmp_path), *path])}).ok()


def test_the_role_alone(dist, tmp_path, webhook, kubeconfig):
    command("tar", "-xzf", dist / f"kube-converge-roles-{VERSION}.tar.gz", "-C", tmp_path, "kube_converge")
    job = main_job("kube_converge", webhook.install().check, kubeconfig)
    assert play(**job, env={"ANSIBLE_ROLES_PATH": str(tmp_path)}).ok().of("gate")["converged"]


def test_galaxy_importer_accepts_the_collection(dist, tmp_path):
    # Its own run of ansible-lint, which only warns, is replaced by the next test.
    (tmp_path / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    env = {"GALAXY_IMPORTER_CONFIG": str(tmp_path / "importer.cfg")}
    log = command(sys.executable, "-m", "galaxy_importer.main", dist / COLLECTION, env=env, cwd=tmp_path)
    # The ignore files hold the exception for the Apache licence.
    assert not re.search("^(ERROR|WARNING)(?!: Ignore files)", log, re.MULTILINE), log
    contents = json.loads((tmp_path / "importer_result.json").read_text())["contents"]
    found = {(each["content_type"], each["name"]) for each in contents}
    assert found >= {
        ("module", "kube_converge"),
        ("role", "kube_converge"),
        ("role", "metallb"),
        ("role", "tls_gate"),
    }


def test_the_collection_passes_the_production_profile(dist, tmp_path):
    env = install(dist / COLLECTION, tmp_path)
    installed = tmp_path / "ansible_collections/converge/k8s"
    command("ansible-lint", "--offline", "--strict", "--profile=production", env=env, cwd=installed)


def test_the_collection_has_the_version_of_the_crate():
    assert yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"] == VERSION


def test_the_workflows_are_valid():
    command("actionlint", *(ROOT / ".github/workflows").iterdir())
