"""A Service's address with a stale rule, and the worst of luck in which connections meet it."""

import contextlib
import itertools
import socket

import pytest

from testbed import Webhook
from testbed.middlemen import splice
from testbed.network import local_address
from testbed.tcp import Listener
from testbed.web_server import WebServer


@pytest.fixture
def route(cluster, webhook):
    """Stands in for kube-proxy. `works` tells by its number whether a connection reaches the server."""

    def listen(service, serve):
        stack.enter_context(local_address(service["spec"]["clusterIP"]))
        listener = Listener(service["spec"]["clusterIP"], 443, serve)
        listener.start()
        stack.callback(listener.stop)
        return listener

    def start(server, works, hook=webhook):
        numbers = itertools.count(1)

        def forward(client):
            if works(next(numbers)):
                with socket.create_connection((server.address, server.port)) as backend:
                    splice(client, backend)

        return listen(hook.api.get("Service", hook.service), forward)

    with contextlib.ExitStack() as stack:
        listen(cluster.api.get("Service", "kubernetes"), lambda _: None)
        yield start


def settled(webhook, product):
    assert product.run(**webhook.check, probe="none")["converged"]
    return webhook.backends[0].server


@pytest.mark.parametrize(("last_to_fail", "status"), [(10, "pending"), (1000, "ready")])
def test_a_real_call_excuses_only_an_address_that_never_works(webhook, product, route, last_to_fail, status):
    webhook.guard_an_object()
    route(settled(webhook.install(), product), lambda number: number > last_to_fail)
    result = product.run(**webhook.check, timeout=0).expect(status)
    assert ("some connections" in result["msg"]) == (status == "pending")


def test_an_address_is_tried_more_often_after_the_endpoints_changed(webhook, product, route):
    webhook.install(state="NotReady")
    route(webhook.backends[0].server, lambda number: number % 20)
    run = product.start(**webhook.check).wait_for("BackendNotReady")
    webhook.set_state(webhook.backends[0], "Ready")
    run.wait_for("ServiceNotRouted")


@pytest.mark.parametrize(("replicas", "connections"), [(1, 10), (2, 18)])
def test_a_stale_rule_is_found_unless_luck_is_under_one_in_a_thousand(
    webhook, product, route, replicas, connections
):
    assert (replicas / (replicas + 1)) ** connections < 0.001
    route(settled(webhook.install(replicas), product), lambda number: number % connections)
    product.run(**webhook.check, timeout=0).expect("pending", "ServiceNotRouted")


def test_a_quiet_service_costs_few_connections_beside_one_in_doubt(webhook, product, route):
    front = route(settled(webhook.install(), product), lambda _: True)
    product.run(**webhook.check).expect("ready")
    assert front.connections == 10

    other = Webhook(webhook.cluster, webhook.namespace, "other").install()
    doubted = route(other.backends[0].server, lambda _: True, other)
    product.run(check="webhook").expect("ready")
    # It is probed again to confirm the pass.
    assert front.connections in (20, 30)
    assert doubted.connections % 25 == 0


def test_http_does_not_try_until_it_is_lucky(cluster, webhook, product, route):
    webhook.create_service()
    server = webhook.add_backend(listen=False).server
    is_stale = True
    route(
        WebServer(cluster, server.address, server.port).started(),
        lambda number: not is_stale or number % 20 != 1,
    )
    check = {"check": "http", "service": webhook.service, "scheme": "http"}
    product.run(**check, timeout=5).expect("pending", "ServiceNotRouted")
    is_stale = False
    product.run(**check).expect("ready")
