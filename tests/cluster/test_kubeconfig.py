"""Whatever kubectl accepts, we accept with the same meaning: each case is given to both."""

import base64
import copy
import json
import subprocess
import textwrap
from collections.abc import Callable

import pytest

from testbed import NODE_ADDRESS, Identity, Json, authority
from testbed.desk import EXEC_V1, Desk, b64
from testbed.middlemen import Gateway, Proxy


def test_the_marker_is_hidden_from_other_users(desk):
    desk.use_certificate(desk.testbed.ca.issue("bob"))
    assert "Forbidden" in desk.kubectl().stderr
    desk.look(timeout=2).expect("unknown", "Forbidden", "bob")


def wrapped(desk: Desk) -> str:
    lines = textwrap.indent(textwrap.fill(desk.testbed.ca.bundle, 64), " " * 6)
    return desk.text.replace(desk.testbed.ca.bundle, f"|\n{lines}")


def with_anchors(desk: Desk) -> str:
    shared = f"x-shared: &shared\n  server: {desk.testbed.server}\n"
    return shared + desk.text.replace(f"server: {desk.testbed.server}", "<<: *shared")


SAVED_AS: dict[str, Callable[[Desk], str | bytes]] = {
    "yaml": lambda desk: desk.text,
    "json with tabs": lambda desk: json.dumps(desk.config, indent="\t"),
    "crlf": lambda desk: desk.text.replace("\n", "\r\n"),
    "notepad": lambda desk: desk.text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda desk: desk.text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian utf-16": lambda desk: f"\ufeff{desk.text}".encode("utf-16-be"),
    "no last newline": lambda desk: desk.text.rstrip(),
    "trailing blanks": lambda desk: desk.text.replace("\n", "  \n"),
    "comments and markers": lambda desk: f"# café\n---\n{desk.text}...\n",
    "a second document": lambda desk: f"{desk.text}---\ncurrent-context: other\n",
    "a broken second document": lambda desk: f"{desk.text}---\nnotes: [\n",
    "a repeated key": lambda desk: f"current-context: other\n{desk.text}",
    "no kind": lambda desk: desk.text.replace("apiVersion: v1\n", "").replace("kind: Config\n", ""),
    "wrapped base64": wrapped,
    "anchors": with_anchors,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(desk, form):
    desk.write("kube/config", SAVED_AS[form](desk))
    desk.both_succeed()


@pytest.mark.parametrize("unset", ["", None])
def test_unset_and_unknown_fields(desk, unset):
    desk.cluster |= dict.fromkeys(["certificate-authority", "proxy-url", "tls-server-name"], unset)
    desk.cluster |= {"Server": "https://wrong", "extensions": [{"name": "x", "extension": {"a": [1]}}]}
    fields = "client-certificate client-certificate-data client-key-data tokenFile username password as"
    desk.user |= dict.fromkeys(fields.split(), unset) | {"exec": None, "as-user-extra": None}
    desk.config |= {"preferences": {"colors": True}, "colour": "blue"}
    desk.both_succeed()


def test_faults_in_entries_that_are_not_used(desk):
    desk.config["clusters"].append({"name": "old", "cluster": {"certificate-authority": "gone.pem"}})
    desk.config["users"] += [{"name": "old", "user": {"auth-provider": {"name": "gcp"}}}, {"name": "bare"}]
    desk.config["contexts"].append({"name": "old", "context": {"cluster": "gone"}})
    desk.both_succeed()


def test_in_a_list_the_first_file_wins_entry_by_entry(desk):
    later = copy.deepcopy(desk.config)
    later["users"][0]["user"] = {"token": "wrong", "as": "bob"}
    later["contexts"][0]["context"]["namespace"] = "default"
    desk.write("first", {"current-context": "", "users": desk.config["users"]})
    desk.write("empty", "")
    desk.write("second", {"current-context": "main", "contexts": desk.config["contexts"]})
    desk.write("third", later | {"current-context": "wrong"})
    desk.env["KUBECONFIG"] = ":missing:first:empty::second:third:first:"
    assert "first:empty:second:third" in json.dumps(desk.both_succeed())


def test_paths_are_relative_to_the_file_that_names_them(desk):
    desk.write("a/ca.pem", desk.testbed.ca.cert)
    desk.write("keys/my cert.pem", desk.tenant.identity.cert)
    desk.write("b/key.pem", desk.tenant.identity.key)
    del desk.cluster["certificate-authority-data"]
    desk.cluster["certificate-authority"] = "ca.pem"
    desk.sign_in({"client-certificate": "../keys/my cert.pem", "client-key": "./key.pem"})
    desk.write("b/config", {"users": desk.config.pop("users")})
    desk.write("a/config", desk.config)
    desk.env["KUBECONFIG"] = "a/config:b/config"
    desk.both_succeed()


def test_paths_start_from_a_link_not_from_its_target(desk):
    desk.sign_in({"tokenFile": "token"})
    desk.write("kube/token", f"{desk.tenant.token}\r\n")
    (desk.directory / "kube/config").symlink_to(desk.write("elsewhere/config", desk.text))
    desk.both_succeed()


def test_the_default_file_in_the_home_directory(desk):
    path = desk.write(".kube/config", desk.text)
    desk.env = {"HOME": str(desk.directory), "KUBECONFIG": ""}
    assert str(path) in json.dumps(desk.both_succeed())


KEYS = {
    "rsa 2048 pkcs1": "genrsa -traditional 2048",
    "rsa 2048 pkcs8": "genpkey -algorithm RSA",
    "rsa 1024": "genrsa 1024",
    "rsa 3072 with exponent 3": "genrsa -3 3072",
    "p-256 after its parameters": "ecparam -genkey -name prime256v1",
    "p-256 pkcs8": "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256",
    "p-384": "ecparam -genkey -noout -name secp384r1",
    "p-521": "ecparam -genkey -noout -name secp521r1",
    "ed25519": "genpkey -algorithm ED25519",
}


@pytest.mark.parametrize("kind", KEYS)
def test_every_key_type(desk, kind):
    def openssl(*arguments: object, stdin: bytes = b"") -> bytes:
        command = ["openssl", *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

    ca, key = desk.testbed.ca, desk.write("key", openssl(*KEYS[kind].split()))
    request = openssl("req", "-new", "-key", key, "-subj", f"/CN={desk.tenant.name}")
    # With no extensions this is a version 1 certificate, as the usual how-to guides make.
    cert = openssl(
        "x509", "-req", "-CA", ca.cert_file, "-CAkey", ca.key_file, "-set_serial", 7, stdin=request
    )
    desk.use_certificate(Identity(cert, key.read_bytes()))
    desk.both_succeed()


def test_certificate_chain_and_key_in_one_untidy_file(desk):
    parts = [b"Bag Attributes\n", desk.tenant.identity.key, desk.tenant.identity.cert, desk.testbed.ca.cert]
    desk.write("kube/both.pem", b"".join(parts).replace(b"\n", b"\r\n"))
    desk.sign_in({"client-certificate": "both.pem", "client-key": "both.pem"})
    desk.cluster["certificate-authority-data"] = b64(authority().cert + b"# ours\n" + desk.testbed.ca.cert)
    desk.both_succeed()


@pytest.mark.parametrize("server", ["https://[::1]:{}", "https://localhost:{}/", "HTTPS://LOCALHOST:{}"])
def test_server_addresses(desk, server):
    desk.cluster["server"] = server.format(desk.testbed.port)
    desk.both_succeed()


@pytest.mark.parametrize("name", ["kubernetes", NODE_ADDRESS])
def test_tls_server_name(desk, name):
    desk.cluster |= {"server": f"https://127.0.0.9:{desk.testbed.port}", "tls-server-name": name}
    desk.both_succeed()


def test_insecure_skip_tls_verify(desk):
    del desk.cluster["certificate-authority-data"]
    desk.cluster["insecure-skip-tls-verify"] = True
    desk.write("kube/config", desk.text.replace("true", "yes"))
    desk.both_succeed()


def test_the_hosts_trust_store_stands_in_for_a_missing_ca(desk):
    del desk.cluster["certificate-authority-data"]
    desk.env["SSL_CERT_FILE"] = str(desk.testbed.ca.cert_file)
    desk.both_succeed()


@pytest.mark.parametrize(
    "change",
    [
        {"certificate-authority-data": authority().bundle},
        {"certificate-authority-data": ""},
        {"tls-server-name": "other"},
    ],
    ids=["another CA", "no CA", "another name"],
)
def test_an_untrusted_server_fails_long_before_the_deadline(desk, change):
    desk.cluster |= change
    assert "x509" in desk.kubectl().stderr
    result = desk.look(timeout=600)
    assert result["rc"] in (2, 3)
    assert "certificate" in result["msg"]


def test_impersonation(desk):
    desk.sign_in({"token": desk.testbed.token, "as": desk.tenant.name})
    desk.both_succeed()
    desk.user["as"] = "bob"
    desk.write("kube/config", desk.text)
    desk.look(timeout=2).expect("unknown", "Forbidden", "bob")


def oidc_user() -> Json:
    claims = base64.urlsafe_b64encode(b'{"exp": 9999999999}').decode().rstrip("=")
    settings = {
        "idp-issuer-url": f"https://{NODE_ADDRESS}:1",
        "client-id": "c",
        "id-token": f"e30.{claims}.e30",
    }
    return {"auth-provider": {"name": "oidc", "config": settings}}


FAILING_PLUGIN = {"apiVersion": EXEC_V1, "command": "false", "interactiveMode": "Never"}
USERS: dict[str, Json] = {
    "password": {"username": "al ice", "password": "pä:ss"},
    "token file over token": {"token": "inline", "tokenFile": "token"},
    "token for a missing file": {"token": "inline", "tokenFile": "missing"},
    "token over plugin": {"token": "inline", "exec": FAILING_PLUGIN},
    "oidc": oidc_user(),
    "impersonation": {
        "token": "t",
        "as": "zoë",
        "as-uid": "7",
        "as-groups": ["a", "b c"],
        "as-user-extra": {"example.test/Scope%": ["one", "two"]},
    },
}


def same_visitor(desk: Desk, gateway: Gateway, warns=()) -> None:
    theirs = desk.kubectl()
    assert theirs.returncode == 0, theirs.stderr
    expected = set(gateway.visitors)
    gateway.visitors.clear()
    desk.look().expect("ready", warns=warns)
    assert set(gateway.visitors) == expected


@pytest.mark.parametrize("user", USERS)
def test_the_same_headers_below_a_path_prefix(desk, user):
    gateway = Gateway(desk.testbed, "/k8s/clusters/c-1")
    desk.cluster["server"] = f"{gateway.url}/"
    desk.write("kube/token", "from-file\n")
    desk.sign_in(USERS[user])
    same_visitor(desk, gateway)


@pytest.mark.parametrize("server", ["http://{}", "{}", "http://me:p%40ss@{}"])
def test_plain_http_gets_no_token(desk, server):
    gateway = Gateway(desk.testbed, tls=False)
    desk.cluster["server"] = server.format(gateway.address)
    same_visitor(desk, gateway, warns=["http://"])


def same_route(desk: Desk, proxy: Proxy, warns=()) -> set[str]:
    theirs = desk.kubectl()
    assert theirs.returncode == 0, theirs.stderr
    expected, proxy.asked = proxy.asked, set()
    desk.look().expect("ready", warns=warns)
    assert proxy.asked == expected
    return expected


@pytest.mark.parametrize("host", ["kubernetes", "127.0.0.1", "[::1]"])
@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url(desk, scheme, host):
    proxy = Proxy(desk.testbed, scheme, login="me:p@ss")
    address = f"{host}:{desk.testbed.port}"
    desk.cluster |= {"server": f"https://{address}", "proxy-url": f"{scheme}://me:p%40ss@{proxy.address}"}
    desk.env |= {"NO_PROXY": "*", "HTTPS_PROXY": f"http://{NODE_ADDRESS}:1"}
    assert same_route(desk, proxy) == {address}


@pytest.mark.parametrize(
    ("host", "variables", "proxied"),
    [
        (NODE_ADDRESS, {"HTTPS_PROXY": "http://{}"}, True),
        (NODE_ADDRESS, {"https_proxy": "{}", "HTTPS_PROXY": ""}, True),
        (NODE_ADDRESS, {"HTTP_PROXY": "http://{}", "ALL_PROXY": "http://{}"}, False),
        (NODE_ADDRESS, {"HTTPS_PROXY": "http://{}", "no_proxy": "a.test, 10.0.0.0/8"}, False),
        (NODE_ADDRESS, {"HTTPS_PROXY": "http://{}", "NO_PROXY": f"{NODE_ADDRESS}:1,10.*"}, True),
        (NODE_ADDRESS, {"HTTPS_PROXY": "not a %url"}, False),
        ("127.0.0.1", {"HTTPS_PROXY": "http://{}"}, False),
        ("localhost", {"HTTPS_PROXY": "http://{}"}, False),
    ],
)
def test_proxy_variables(desk, host, variables, proxied):
    proxy = Proxy(desk.testbed)
    desk.cluster["server"] = f"https://{host}:{desk.testbed.port}"
    desk.env |= {name: value.format(proxy.address) for name, value in variables.items()}
    warns = ["is ignored"] if "not a %url" in variables.values() else []
    assert bool(same_route(desk, proxy, warns)) == proxied


def test_plain_http_through_a_proxy(desk):
    proxy, gateway = Proxy(desk.testbed, login="me:pass"), Gateway(desk.testbed, tls=False)
    desk.cluster["server"] = gateway.url
    desk.env["http_proxy"] = f"http://me:pass@{proxy.address}"
    assert same_route(desk, proxy, warns=["http://"]) == {gateway.address}


@pytest.mark.parametrize("version", [EXEC_V1, f"{EXEC_V1}beta1"])
def test_a_plugin_is_told_the_same(desk, version):
    note = 'printf "%s\\n" "$@" "$OWN" "$INHERITED" "$KUBERNETES_EXEC_INFO" > told'
    settings = {"args": ["a b", "", "$HOME"], "env": [{"name": "OWN", "value": "1"}]}
    desk.use_plugin(
        f"{note}; {desk.credential(version)}", apiVersion=version, provideClusterInfo=True, **settings
    )
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}
    desk.cluster |= {"tls-server-name": "kubernetes", "extensions": [extension]}
    desk.env |= {"OWN": "0", "INHERITED": "2"}

    def told() -> list[object]:
        *rest, info = (desk.directory / "told").read_text().rstrip().splitlines()
        return [json.loads(info), *rest]

    assert desk.kubectl().returncode == 0
    expected, runs = told(), desk.plugin_runs
    desk.look().expect("ready")
    assert (told(), desk.plugin_runs) == (expected, runs + 1)


def test_a_plugin_on_the_path_issues_a_certificate(desk):
    identity = desk.tenant.identity
    answer = desk.credential(
        clientCertificateData=identity.cert.decode(), clientKeyData=identity.key.decode()
    )
    own_path = [{"name": "PATH", "value": "/usr/bin:/bin"}]
    desk.use_plugin(answer, command="plugin", interactiveMode="IfAvailable", env=own_path)
    desk.env["PATH"] = f"{desk.directory}/kube/bin:/usr/bin:/bin"
    desk.both_succeed()


REFUSED: dict[str, Callable[[Desk], object]] = {
    "no current-context": lambda desk: desk.config.pop("current-context"),
    'no context "gone"': lambda desk: desk.config.update({"current-context": "gone"}),
    'no cluster "gone"': lambda desk: desk.context.update(cluster="gone"),
    "has no server": lambda desk: desk.cluster.pop("server"),
    "valid port": lambda desk: desk.cluster.update(server=f"https://{NODE_ADDRESS}:port"),
    "--raw": lambda desk: desk.cluster.update({"certificate-authority-data": "DATA+OMITTED"}),
    "two users": lambda desk: desk.config["users"].append({"name": "alice", "user": {}}),
    "has both certificate-authority": lambda desk: desk.cluster.update({"certificate-authority": "ca"}),
    "contradicts": lambda desk: desk.cluster.update({"insecure-skip-tls-verify": True}),
    "no PEM certificate": lambda desk: desk.cluster.update({"certificate-authority-data": b64(b"text")}),
    "base64": lambda desk: desk.cluster.update({"certificate-authority-data": "not base64!"}),
    "proxy-url": lambda desk: desk.cluster.update({"proxy-url": f"ftp://{NODE_ADDRESS}"}),
    "needs client-key": lambda desk: desk.sign_in({"client-certificate-data": desk.testbed.ca.bundle}),
    "client-key-data": lambda desk: desk.use_certificate(
        Identity(desk.tenant.identity.cert, authority().key)
    ),
    "does not exist": lambda desk: desk.sign_in({"tokenFile": "gone"}),
    "interactiveMode": lambda desk: desk.use_plugin("", interactiveMode="Always"),
    "apiVersion": lambda desk: desk.use_plugin("", apiVersion=f"{EXEC_V1}alpha1"),
    "not a kubeconfig": lambda desk: desk.config.update(kind="Secret"),
    "kube/config:2:": lambda desk: desk.write("kube/config", "a: 1\nb: c: d\n"),
    "is a directory": lambda desk: desk.env.update(KUBECONFIG="kube"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_kubectl_refuses_is_explained(desk, cause):
    REFUSED[cause](desk)
    assert desk.kubectl().returncode != 0
    result = desk.look(timeout=600)
    assert result["rc"] == 2
    assert cause in result["msg"]
