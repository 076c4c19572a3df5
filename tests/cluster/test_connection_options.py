"""The options of kubernetes.core for impersonation, basic authentication and proxies."""

import json

import pytest

from testbed import NODE_ADDRESS, rule, unique
from testbed.desk import MARKER, Desk, b64
from testbed.middlemen import Gateway, Proxy

LOGIN = "me:pass:word"
BASIC = f"Basic {b64(LOGIN.encode())}"


def with_flags(desk: Desk, *flags: str) -> dict[str, object]:
    desk.save()
    finished = desk.product().cli("resource", "cm/marker", "--timeout=0", "-o", "json", *flags)
    return dict(json.loads(finished.stdout))


def group_that_may_read(desk: Desk, group: str) -> None:
    api, name = desk.testbed.api.within(desk.tenant.namespace), unique("group")
    common = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
    api.create(common | {"kind": "Role", "rules": [rule("get list watch", "configmaps")]})
    subjects = [{"kind": "Group", "name": group}]
    api.create(
        common | {"kind": "RoleBinding", "roleRef": {"kind": "Role", "name": name}, "subjects": subjects}
    )


def test_an_administrator_acts_with_anothers_rights(desk):
    desk.sign_in({"token": desk.testbed.token})
    desk.look(impersonate_user=desk.tenant.name, persist_config="yes").expect("ready")
    desk.look(impersonate_user="bob", timeout=0).expect("unknown", "Forbidden", '"bob"')
    assert with_flags(desk, "--as", "bob")["rc"] == 3
    assert (desk.directory / "kube/config").read_text() == desk.text


@pytest.mark.parametrize("groups", [["other", "readers"], "other,readers", "['other', 'readers']"])
def test_groups_come_as_ansible_gives_a_list(desk, groups):
    desk.sign_in({"token": desk.testbed.token})
    desk.env["K8S_AUTH_IMPERSONATE_GROUPS"] = "overridden"
    group_that_may_read(desk, "readers")
    desk.look(impersonate_user="bob", impersonate_groups=groups).expect("ready")


def test_a_group_flag_keeps_its_commas(desk):
    desk.sign_in({"token": desk.testbed.token})
    group_that_may_read(desk, "cn=readers,ou=shop")
    assert with_flags(desk, "--as=bob", "--as-group=cn=readers,ou=shop", "--timeout=30")["converged"]
    assert with_flags(desk, "--as=bob", "--as-group=cn=readers,ou=shop", "--as-group=other")["converged"]


def test_groups_need_a_user(desk):
    result = desk.look(impersonate_groups=["readers"])
    assert result["rc"] == 2
    assert "impersonate_user" in result["msg"]


def test_basic_authentication_needs_no_kubeconfig(desk):
    gateway = Gateway(desk.testbed)
    gateway.admits = lambda visitor: visitor.authorization == BASIC
    desk.env = {}
    options = {"host": gateway.url, "ca_cert": desk.testbed.ca.cert_file, "namespace": desk.tenant.namespace}
    desk.look(**options, username="me", password="pass:word").expect("ready")
    desk.look(**options, username="me", password="other", timeout=0).expect(
        "unknown", "Unauthorized", "user me"
    )


def test_a_username_alone_is_ignored_with_a_warning(desk):
    desk.look(username="me").expect("ready", warns=["only together"])


@pytest.mark.parametrize(("hosts", "is_proxied"), [(f"localhost,{NODE_ADDRESS}/8", False), (".test", True)])
def test_no_proxy(desk, hosts, is_proxied):
    proxy = Proxy(desk.testbed)
    desk.look(proxy=proxy.url, no_proxy=hosts).expect("ready")
    assert bool(proxy.asked) == is_proxied


@pytest.mark.parametrize("way", ["option", "variables", "flags"])
def test_proxy_headers_reach_the_proxy_and_not_the_server(desk, way):
    proxy, gateway = Proxy(desk.testbed, login=LOGIN), Gateway(desk.testbed)
    desk.cluster |= {"server": gateway.url, "proxy-url": proxy.url}
    headers = {"proxy_basic_auth": LOGIN, "basic_auth": LOGIN, "user_agent": "gate/1.0"}
    if way == "flags":
        assert with_flags(desk, *(f"--proxy-headers={key}={value}" for key, value in headers.items()))[
            "converged"
        ]
    elif way == "variables":
        desk.env |= {f"K8S_AUTH_PROXY_HEADERS_{key.upper()}": value for key, value in headers.items()}
        desk.look().expect("ready")
    else:
        desk.look(proxy_headers=headers).expect("ready")
    assert (proxy.headers["authorization"], proxy.headers["user-agent"]) == (BASIC, "gate/1.0")
    assert {visitor.authorization for visitor in gateway.visitors} == {f"Bearer {desk.tenant.token}"}


def test_an_unknown_proxy_header_is_refused(desk):
    result = desk.product().run(**MARKER, proxy_headers={"X-Other": "1"})
    assert result["rc"] == 2
    assert "proxy_basic_auth" in result["msg"]
