---
# scripts/demo runs this against a webhook whose pod is Ready some time before its server listens.
- name: Wait for a webhook that comes up late
  hosts: localhost
  gather_facts: false
  roles:
    - kube_converge
  tasks:
    - name: Look once, while the pod is Ready and the Service has an endpoint
      kube_converge:
        check: webhook
        namespace: shop
        service: policy
        timeout: 0
      register: early
      failed_when: early.converged

    - name: Show why the next apply would fail
      ansible.builtin.debug:
        msg:
          cause: "{{ early.msg }}"
          hint: "{{ early.checks[0].hint }}"

    - name: Wait until the webhook really works
      kube_converge:
        namespace: shop
        timeout: 60
        checks:
          - { check: namespace, name: shop }
          - { check: webhook, service: policy }
      register: gate

    - name: Show the pass
      ansible.builtin.debug:
        msg: "{{ gate.msg }}"
