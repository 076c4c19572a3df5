#!/usr/bin/python
# WANT_JSON
"""The manual of kube_converge. As a module it runs only under `async`, to start the binary."""

import json
import os
import sys

DOCUMENTATION = r"""
module: kube_converge
short_description: Wait until a Kubernetes cluster really works
version_added: 0.1.0
author: The kube-converge contributors
description:
  - Runs checks concurrently under one deadline, and passes when all required ones are ready at the same time.
  - Give a list of O(checks), or one O(check) with its options.
  - Finding nothing is never a pass, and a failure names its cause. Transient API errors are retried inside, so a task needs no C(until).
  - Never changes the cluster, and behaves the same in check mode.
notes:
  - The host needs neither kubectl nor Python, except that C(async) needs Python.
  - The binary is uploaded once per host and user. The variable C(kube_converge_cache_dir) says where to keep it, and C(kube_converge_binary) names your own build on the controller.
  - Without O(kubeconfig), the module tries E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG), C(~/.kube/config), the files of k3s, RKE2 and kubeadm, and then the pod's service account.
attributes:
  check_mode:
    description: Runs as usual in check mode.
    support: full
  diff_mode:
    description: Changes nothing, so has nothing to show.
    support: none
  async:
    description: Can run in the background.
    support: full
# scripts/module-doc writes the rest from `kube-converge schema`.
options: {}
"""

EXAMPLES = r"""
- name: MetalLB has converged
  converge.k8s.kube_converge:
    namespace: metallb-system
    timeout: 240
    checks:
      - { check: namespace, name: metallb-system }
      - { check: resource, kind: Deployment, name: controller }
      - { check: webhook, service: metallb-webhook-service }

- name: The API server and three nodes have been ready for ten seconds
  converge.k8s.kube_converge:
    stable_for: 10s
    checks:
      - { check: api }
      - { check: resource, kind: Node, min_count: 3 }

- name: Everything that k3s was given to apply has converged
  converge.k8s.kube_converge:
    check: manifest
    src: /var/lib/rancher/k3s/server/manifests/cert-manager.yaml
  become: true

- name: The issuer would be accepted
  converge.k8s.kube_converge:
    check: admission
    definition: "{{ lookup('ansible.builtin.template', 'issuer.yml.j2') }}"

- name: Learn which address to publish, without failing
  converge.k8s.kube_converge:
    check: certificate
    namespace: shop
    name: shop-tls
    required: false
  register: tls
"""

RETURN = r"""
converged:
  description: Whether all required checks were ready at the same time.
  returned: always
  type: bool
rc:
  description: 0 converged, 1 not converged, 2 bad arguments or configuration, 3 the cluster could not be observed.
  returned: always
  type: int
msg:
  description: The outcome. On failure, the check, object, reason and evidence.
  returned: always
  type: str
  sample: "webhook tekton/proxy: ForeignBackend: the Service also selects pod operator-7d9 (Deployment operator), which refuses port 8443"
elapsed:
  description: Seconds that the run took.
  returned: when the checks ran
  type: float
api_retries:
  description: How many requests were repeated after a transient error.
  returned: when the checks ran
  type: int
warnings:
  description: What could not be verified, and optional checks that are not ready. Ansible prints them.
  returned: when there are any
  type: list
  elements: str
checks:
  description: One entry for each check, in the order given. With a single O(check), the keys of its C(details) also stand at the top level.
  returned: always
  type: list
  elements: dict
  contains:
    id:
      description: The check's O(id).
      type: str
    check:
      description: Which check it is.
      type: str
    target:
      description: What it looked at.
      type: str
    status:
      description: V(pending) means that waiting may help, V(failed) that it will not, and V(unknown) that the cluster could not be observed.
      type: str
      choices: [ready, pending, failed, unknown]
    reason:
      description: The cause in one word.
      type: str
      sample: ConnectionRefused
    message:
      description: The evidence.
      type: str
    hint:
      description: What to do next.
      type: str
    elapsed:
      description: Seconds until the check reached this state.
      type: float
    details:
      description: What was verified; the keys depend on the check.
      type: dict
stage:
  description: How far the certificate is.
  returned: for a single certificate check
  type: str
  choices: [ready, issuing, unavailable]
url:
  description: The address to publish, or null while the certificate is being issued.
  returned: for a single certificate check
  type: str
  sample: https://shop.example.com
redirect:
  description: Whether it is safe to redirect to HTTPS.
  returned: for a single certificate check
  type: bool
resources:
  description: The matching objects, without any Secret's data.
  returned: for a single resource check with O(return_resources)
  type: list
  elements: dict
"""

if __name__ == "__main__":
    with open(sys.argv[1]) as arguments:
        binary = json.load(arguments)["_ansible_kube_converge_binary"]
    os.execv(binary, [binary, sys.argv[1]])
