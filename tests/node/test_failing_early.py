"""Crashes as a real kubelet reports them: waited out by default, and one fault for `fail_after`."""

import pytest

from testbed.containers import busybox
from testbed.workloads import workload

pytestmark = pytest.mark.side_by_side

WEB = {"check": "resource", "kind": "Deployment", "name": "web"}


def test_an_application_that_crashes_twice_and_then_starts_passes(api, product):
    script = "echo >>/state/runs; test $(wc -l </state/runs) -gt 2 && sleep 1000000"
    spec = busybox(script, volumeMounts=[{"name": "state", "mountPath": "/state"}])
    api.create(workload("Deployment", pod_spec=spec | {"volumes": [{"name": "state", "emptyDir": {}}]}))
    result = product.run(**WEB, timeout=100).expect("ready")
    assert "CrashLoopBackOff" in [change["reason"] for change in result.check["timeline"]]
    assert api.items("Pod")[0]["status"]["containerStatuses"][0]["restartCount"] == 2


def test_the_brief_runs_of_a_crash_loop_do_not_keep_fail_after_from_ending_it(api, product):
    never_ready = {"exec": {"command": ["false"]}, "periodSeconds": 1}
    api.create(workload("Deployment", pod_spec=busybox("sleep 3; exit 1", readinessProbe=never_ready)))
    result = product.run(**WEB, fail_after=8, timeout=100)
    result.expect("failed", "CrashLoopBackOff", "exited with code 1", "the 8 s of `fail_after`")
    timeline = result.check["timeline"]
    crashed = next(each["elapsed"] for each in timeline if each["reason"] in ("Error", "CrashLoopBackOff"))
    assert 8 <= timeline[-1]["elapsed"] - crashed < 14, timeline
