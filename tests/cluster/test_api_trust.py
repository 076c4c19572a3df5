"""An API server presents a certificate, and we must trust it exactly when kubectl does.

The verifier is the webhook check's, which test_trust.py takes through every shape. So these are one shape
for each way in which it can end, and the handshakes, which the pod proxy judges there.
"""

import pytest

from certificates import shapes
from certificates.setups import NAMESPACE
from certificates.shapes import BUILDS, CHANGED_IN_GO, REFUSED, UNVERIFIED
from testbed.desk import b64
from testbed.middlemen import Gateway

HOST = f"shape.{NAMESPACE}.svc"
ONE_OF_EACH_REFUSAL = [
    next(iter(table))
    for table in (shapes.UNTRUSTED, shapes.UNUSABLE_BUNDLE, shapes.MISNAMED, shapes.OUT_OF_DATE)
]

pytestmark = pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1_1 is deprecated")


@pytest.fixture
def gateway(cluster, desk, shape):
    """Stands before the API server with that shape, and is the server in the desk's kubeconfig."""
    setup, gateway = BUILDS[shape](HOST), Gateway(cluster)
    gateway.listener.tls = setup.server.server_context()
    desk.cluster |= {
        "server": gateway.url,
        "tls-server-name": HOST,
        "certificate-authority-data": b64(setup.bundle),
    }
    return gateway


@pytest.mark.usefixtures("gateway")
@pytest.mark.parametrize("shape", ["plain", "self-signed CA as leaf", "p521 leaf", "rsa1024 leaf"])
def test_both_trust(desk):
    desk.look(timeout=0).expect("ready")
    assert desk.kubectl("--raw=/version").returncode == 0


@pytest.mark.parametrize("shape", [*ONE_OF_EACH_REFUSAL, *shapes.NO_HANDSHAKE])
def test_both_refuse_and_the_token_stays_here(cluster, desk, gateway, shape):
    ours, (_, _, words) = desk.look(timeout=0), REFUSED[shape]
    assert not gateway.visitors
    if shape in shapes.UNUSABLE_BUNDLE:
        assert ours["rc"] == 2
        assert words in ours["msg"]
    else:
        ours.expect("unknown", "ApiUnavailable", words)
        assert "fatal alert" not in ours["msg"]
    theirs = desk.kubectl("--raw=/version").stderr
    refused = any(cause in theirs for cause in ("x509:", "tls:", "root certificates"))
    assert refused or (shape in CHANGED_IN_GO and cluster.minor_version < 34), theirs


@pytest.mark.parametrize("shape", ["CBC cipher suites alone", "p224 root with sha256"])
def test_what_we_cannot_judge_is_named_and_gets_no_token(desk, gateway, shape):
    desk.look(timeout=0).expect("unknown", "ApiUnavailable", UNVERIFIED[shape][1])
    assert not gateway.visitors
    assert desk.kubectl("--raw=/version").returncode == 0
