"""What a container's log and termination message show."""

import json

from testbed.containers import busybox
from testbed.workloads import workload


def test_a_log_keeps_its_cause_and_loses_the_pod_s_secrets(api, product):
    api.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"a": "marlin"}}
    )
    variables = [
        {"name": "DB_PASSWORD", "value": "swordfish"},
        {"name": "PIN", "valueFrom": {"secretKeyRef": {"name": "db", "key": "a"}}},
    ]
    script = 'echo "db-0.db refused $DB_PASSWORD and $PIN"; echo "::error::no"; exit 3'
    spec = busybox(script, env=variables, terminationMessagePolicy="FallbackToLogsOnError")
    api.create(workload("Job", pod_spec=spec, backoffLimit=0))

    result = product.run(check="resource", kind="Job", name="web", logs=5).expect("failed")
    assert result["logs"] == ["db-0.db refused [hidden] and [hidden]", "\\::error::no"]
    assert "swordfish" not in json.dumps(result)
    assert "marlin" not in json.dumps(result)

    [pod] = api.items("Pod")
    command = f"`kubectl logs -n {api.namespace} {pod['metadata']['name']} -c app`"
    assert command in product.run(check="resource", kind="Job", name="web")["hint"]
