---
- name: Wait for it
  hosts: node
  gather_facts: false
  roles:
    - role: kube_converge
      kube_converge_namespace: "{{ scenario_namespace }}"
      kube_converge_timeout: 90
      kube_converge_checks:
        - { check: namespace, name: "{{ scenario_namespace }}" }
        - { check: resource, kind: Deployment, name: controller }
        - { check: webhook, service: hook }
  tasks:
    - name: The role ran every check
      ansible.builtin.assert:
        that: kube_converge_result.checks | map(attribute='status') | list == ['ready', 'ready', 'ready']
