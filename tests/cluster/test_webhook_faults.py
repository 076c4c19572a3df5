"""API faults on the way to the pod proxy, where any answer could be taken for the webhook's."""

import time

import pytest

from testbed import Webhook
from testbed.fault_proxy import REQUEST_FAULTS, FaultProxy

pytestmark = pytest.mark.side_by_side(at_once=4)

OUTAGE = 2
RECOVERY = 10


@pytest.mark.parametrize("fault", [name for name in REQUEST_FAULTS if name not in ("refused", "truncated")])
@pytest.mark.parametrize("listens", [True, False], ids=["sound", "broken"])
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
    run.result(within=RECOVERY).expect("ready")
