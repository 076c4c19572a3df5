"""API faults on the way to the pod proxy, where any answer could be taken for the webhook's."""

import json
import time

import pytest

from testbed import Webhook
from testbed.fault_proxy import REQUEST_FAULTS, FaultProxy
from testbed.tcp import response

pytestmark = pytest.mark.side_by_side(at_once=4)

OUTAGE = 2
RECOVERY = 10


@pytest.mark.parametrize("fault", [name for name in REQUEST_FAULTS if name not in ("refused", "truncated")])
@pytest.mark.parametrize("listens", [True, False], ids=["healthy", "broken"])
def test_a_fault_is_not_the_backends_answer(cluster, listens, fault):
    proxy, webhook = FaultProxy(cluster), Webhook(cluster, cluster.namespace()).install(listen=listens)
    proxy.inject(fault, only=lambda request: "/proxy/" in request.target)
    run = proxy.product.start(**webhook.check, timeout=90)
    proxy.wait_for(lambda seen: seen.faulted)
    time.sleep(OUTAGE)
    assert "BadResponse" not in run.trace
    proxy.heal()
    if not listens:
        run.wait_for("ConnectionRefused")
        webhook.backends[0].server.start()
    run.result(within=RECOVERY).expect("ready", unverified=["service"])


@pytest.mark.parametrize("laptop", [False, True], ids=["node", "laptop"])
@pytest.mark.parametrize("code", [401, 500, 503])
def test_a_backend_that_words_its_errors_as_the_api_server_does_is_no_api_fault(cluster, code, laptop):
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "no", "code": code}
    webhook = Webhook(cluster, cluster.namespace())
    webhook.install(behaviour=lambda _: response(code, json.dumps(status).encode()))
    run = cluster.product(laptop=laptop).start(**webhook.check, timeout=60)
    if code == 503:
        run.wait_for("BadResponse: pod")
        webhook.backends[0].server.change("allow")
    assert run.result().expect("ready", unverified=["service"])["backends"][0]["http_via"] == "pod proxy"
