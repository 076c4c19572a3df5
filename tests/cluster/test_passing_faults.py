"""API faults that heal, at every stage of a run."""

import time

import pytest

from testbed import Webhook, unique
from testbed.fault_proxy import (
    FAULTS,
    REQUEST_FAULTS,
    RETRY_AFTER,
    WATCH_FAULTS,
    FaultProxy,
    is_discovery,
    is_watch,
)
from testbed.objects import widget

pytestmark = pytest.mark.side_by_side(at_once=12)

OUTAGE = 4
RECOVERY = 10


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("stage", ["start", "mid-wait"])
def test_a_fault_that_heals_is_survived(cluster, stage, fault):
    proxy, name = FaultProxy(cluster), unique("late")
    if stage == "start":
        proxy.inject(fault)
    run = proxy.product.start(check="namespace", name=name, timeout=90)
    if stage == "mid-wait":
        run.wait_for("NotFound")
        proxy.wait_for(lambda seen: is_watch(seen.request))
        proxy.inject(fault)
    time.sleep(OUTAGE)
    assert run.running, run.result()

    # The change happens unseen, so the run cannot count on an event for it.
    cluster.namespace(name)
    proxy.heal()
    result = run.result(within=RECOVERY).expect("ready")
    proxy.assert_bounded(result["elapsed"])
    if fault in REQUEST_FAULTS and fault != "unanswered":
        assert result["api_retries"] > 0


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
def test_a_fault_during_discovery_is_survived(cluster, fault):
    proxy, check = FaultProxy(cluster), widget(cluster)
    proxy.inject(fault, only=is_discovery)
    run = proxy.product.start(**check, timeout=90)
    time.sleep(OUTAGE)
    assert run.running, run.result()
    proxy.heal()
    run.result(within=RECOVERY).expect("ready")


@pytest.mark.parametrize("fault", WATCH_FAULTS)
def test_watches_that_never_work_again_are_made_up_for_by_lists(cluster, fault):
    proxy, name = FaultProxy(cluster), unique("late")
    proxy.inject(fault)
    run = proxy.product.start(check="namespace", name=name, timeout=90)
    proxy.wait_for(lambda seen: seen.faulted)
    time.sleep(OUTAGE)
    cluster.namespace(name)
    proxy.assert_bounded(run.result(within=RECOVERY).expect("ready")["elapsed"])


def test_time_in_which_nothing_was_seen_is_not_stable(cluster):
    proxy = FaultProxy(cluster)
    run = proxy.product.start(check="namespace", name="default", stable_for=4, timeout=120).wait_for(
        ": ready "
    )
    proxy.inject("unanswered")
    run.wait_for("gave no answer")
    healed = time.monotonic()
    proxy.heal()
    run.result().expect("ready")
    assert time.monotonic() - healed >= 4


def test_a_webhooks_time_to_answer_begins_after_retry_after(cluster):
    proxy, webhook = FaultProxy(cluster), Webhook(cluster, cluster.namespace()).install()
    assert webhook.call() == "allowed"
    webhook.backends[0].server.change("stall")
    proxy.inject("429")
    run = proxy.product.start(check="admission", definition=webhook.guarded_object()).wait_for(
        "ApiUnavailable"
    )
    proxy.heal()
    run.wait_for("WebhookUnavailable").process.terminate()
    throttled, silent = run.result().check["timeline"][:2]
    assert silent["elapsed"] - throttled["elapsed"] > RETRY_AFTER + 0.5
