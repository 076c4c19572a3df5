"""A healthy cluster passes although its API server is busy, and no check costs another its answer."""

import itertools
import os
import signal

import pytest

from testbed import rule, unique
from testbed.fault_proxy import FaultProxy
from testbed.helm import Helm, chart
from testbed.network import NODE_ADDRESS, free_port
from testbed.objects import config_map
from testbed.processes import eventually, scratch
from testbed.tcp import Listener, hang, read_request
from testbed.web_server import WebServer

OBJECTS = [config_map(f"settings-{number}") for number in range(100)]

pytestmark = pytest.mark.side_by_side


def test_a_priority_level_that_rejects_lets_a_healthy_cluster_pass(cluster, namespace):
    Helm(cluster, namespace).run("install", "shop", chart(OBJECTS))
    name = unique("limited")
    user = cluster.user(name, [rule("get list watch", "*")])
    cluster.limit_seats(name)
    product = cluster.product(cluster.write_kubeconfig(user, namespace=namespace))
    results = [
        product.run(check="manifest", definition=OBJECTS, timeout=60).expect("ready"),
        product.run(check="helm", name="shop", timeout=0).expect("ready"),
        doctor := product.run(check="doctor", namespace=namespace),
    ]
    # Other tests leave things behind that are not healthy.
    assert "unknown" not in [check["status"] for check in doctor["checks"]], doctor
    assert sum(result["api_retries"] for result in results) > 0


@pytest.mark.parametrize("fault", ["503", "reset"])
def test_one_look_repeats_only_the_requests_that_failed(cluster, api, fault):
    for each in OBJECTS[:40]:
        api.create(each)
    proxy, numbers = FaultProxy(cluster), itertools.count()
    proxy.inject(fault, only=lambda _: next(numbers) % 10 == 0)
    check = {"check": "manifest", "definition": OBJECTS[:40], "namespace": api.namespace}
    assert proxy.product.run(**check, timeout=0).expect("ready")["api_retries"] >= 5
    served = [seen.request.target for seen in proxy.seen if not seen.faulted]
    assert max(map(served.count, served)) == 2


def test_silent_optional_probes_do_not_starve_a_required_one(cluster, product):
    server = WebServer(cluster).started({"/silent": hang})
    silent = [{"check": "http", "url": f"{server.url}/silent?{n}", "required": False} for n in range(60)]
    result = product.run(checks=[*silent, {"check": "http", "url": server.url}], timeout=4)
    assert (result["rc"], result["checks"][-1]["status"]) == (0, "ready"), result["msg"]


def test_an_api_server_that_never_stops_saying_continue_does_not_outlast_the_deadline(cluster):
    def without_end(client):
        read_request(client.makefile("rb"))
        while True:
            client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n" * 10_000)

    server = Listener(NODE_ADDRESS, free_port(), without_end)
    cluster.defer(server.stop)
    server.start()
    product = cluster.product(cluster.write_kubeconfig({}, server=f"http://{NODE_ADDRESS}:{server.port}"))
    result = product.run(check="namespace", name="default", timeout=2).expect("unknown")
    assert result["elapsed"] < 3.5


@pytest.mark.parametrize("ending", ["deadline", "signal"])
def test_a_run_that_is_stuck_still_ends_with_a_result(cluster, ending):
    # Its first line of trace blocks for good, in a pipe that is full.
    os.mkfifo(log := scratch("log"))
    pipe = os.open(log, os.O_RDWR | os.O_NONBLOCK)
    cluster.defer(lambda: os.close(pipe))
    os.write(pipe, bytes(1 << 20))
    proxy = FaultProxy(cluster)
    product = cluster.product(proxy.kubeconfig, env={"KUBE_CONVERGE_LOG": str(log)})
    run = product.start(check="namespace", name="default", timeout=2 if ending == "deadline" else 300)
    if ending == "signal":
        eventually(lambda: proxy.seen, "the first request")
        run.process.send_signal(signal.SIGTERM)
        assert "interrupted by SIGTERM" in run.result(within=10)["msg"]
    else:
        assert run.result().expect("unknown", "NotChecked", "still working")["elapsed"] < 4
