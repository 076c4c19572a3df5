---
- name: Read the Ingress
  kube_converge:
    check: resource
    api_version: networking.k8s.io/v1
    kind: Ingress
    name: "{{ tls_gate_ingress }}"
    state: present
    return_resources: true
    namespace: "{{ tls_gate_namespace }}"
    timeout: "{{ tls_gate_timeout }}"
    fail_after: "{{ omit if tls_gate_fail_after == '' else tls_gate_fail_after }}"
    fail_on: "{{ tls_gate_fail_on or omit }}"
    progress: "{{ omit if tls_gate_progress | bool else false }}"
    kubeconfig: "{{ tls_gate_kubeconfig or omit }}"
    context: "{{ tls_gate_context or omit }}"
  vars:
    kube_converge_for_kubectl: true
  register: tls_gate_lookup
