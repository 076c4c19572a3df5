#!/usr/bin/python
"""Ansible's job runner takes only a module, so under `async` this one runs the binary."""

DOCUMENTATION = r"""
module: kube_converge_job
short_description: Run kube_converge under async, for its own use only
version_added: 0.3.0
author: The kube-converge contributors (!UNKNOWN)
description:
  - Do not call it yourself. Give C(async) to a task of M(converge.k8s.kube_converge).
options:
  binary:
    description: The path of the binary on the host.
    type: path
    required: true
  arguments:
    description: The task's arguments as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Wait in the background
  converge.k8s.kube_converge:
    check: api
  async: 330
  poll: 0
"""

import json

from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "binary": {"type": "path", "required": True},
            "arguments": {"type": "str", "required": True, "no_log": True},
        }
    )
    command = [module.params["binary"], "-"]
    status, stdout, stderr = module.run_command(command, data=module.params["arguments"])
    try:
        result = json.loads(stdout)
    except ValueError:
        module.fail_json(msg=f"kube-converge gave no result (exit status {status}): {stderr}", rc=3)
    for warning in result.pop("warnings"):
        module.warn(warning)
    (module.fail_json if result["failed"] else module.exit_json)(**result)


if __name__ == "__main__":
    main()
