"""The guide to deploying, with the real Helm and containers that really crash."""

import json

from testbed.containers import busybox
from testbed.helm import Helm, chart
from testbed.playbook import start_example
from testbed.workloads import workload


def test_a_bad_upgrade_is_rolled_back_long_before_the_timeout(cluster, api, namespace):
    def deploy(script: str):
        shop = chart([workload("Deployment", pod_spec=busybox(script))])
        variables = {"chart": shop, "release_namespace": namespace, "give_up_after": "10s"}
        return start_example("deploy.yml", cluster.kubeconfig, **variables).finish()

    deploy("sleep 1000000").ok()
    outcome = deploy("exit 3")
    assert "Revision 2 did not converge" in outcome.failure["msg"]
    failed = outcome.of("Wait for the new revision")["checks"][0]
    assert (failed["status"], failed["reason"]) == ("failed", "CrashLoopBackOff")
    assert "exited with code 3" in failed["message"]
    assert outcome.of("Wait for the rollback")["converged"]

    history = json.loads(Helm(cluster, namespace).run("history", "shop", "--output=json"))
    assert history[-1]["description"] == "Rollback to 1"
    container = api.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]
    assert container["command"][-1] == "sleep 1000000"
