---
- name: Wait for the cluster to converge
  kube_converge:
    checks: "{{ kube_converge_checks }}"
    namespace: "{{ kube_converge_namespace | default(omit) }}"
    timeout: "{{ kube_converge_timeout | default(omit) }}"
    stable_for: "{{ kube_converge_stable_for | default(omit) }}"
    fail_after: "{{ kube_converge_fail_after | default(omit) }}"
    fail_on: "{{ kube_converge_fail_on | default(omit) }}"
    progress: "{{ kube_converge_progress | default(omit) }}"
    strict: "{{ kube_converge_strict | default(omit) }}"
    logs: "{{ kube_converge_logs | default(omit) }}"
    health_rules: "{{ kube_converge_health_rules | default(omit) }}"
    kubeconfig: "{{ kube_converge_kubeconfig | default(omit) }}"
    context: "{{ kube_converge_context | default(omit) }}"
  register: kube_converge_result
  # An empty list is not the same as none: the module refuses it, as it would prove nothing.
  # No filter is used, since loading Ansible's filters would slow every play that has the role.
  when: kube_converge_checks is defined and kube_converge_checks is not none
