---
all:
  hosts:
    # The roles run on this host, which stands for one without Python.
    node:
      ansible_connection: local
      ansible_python_interpreter: /no/python/here
  vars:
    metallb_kubectl: kubectl
    metallb_namespace: "{{ scenario_namespace }}"
    tls_gate_kubectl: kubectl
    tls_gate_namespace: "{{ scenario_namespace }}"
