---
- name: Verify with the module that the role provides
  hosts: node
  gather_facts: false
  roles: [kube_converge]
  tasks:
    - name: The webhook answers without any more waiting
      kube_converge: { check: webhook, namespace: "{{ scenario_namespace }}", service: hook, timeout: 0 }
      register: webhook

    - name: The role itself did nothing
      ansible.builtin.assert:
        that:
          - kube_converge_result is skipped
          - webhook.converged
