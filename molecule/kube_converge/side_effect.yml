---
- name: Break the webhook while its pod stays Ready
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: ../shared/tasks/guard.yml

    - name: Empty the caBundle
      ansible.builtin.command: >-
        kubectl patch validatingwebhookconfiguration {{ scenario_namespace }} --type=json
        --patch '[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]'
      changed_when: true

- name: The role must fail, and say why
  hosts: node
  gather_facts: false
  tasks:
    - name: Expect a failure
      block:
        - name: Wait for the broken webhook
          ansible.builtin.import_role:
            name: kube_converge
          vars:
            kube_converge_timeout: 5
            kube_converge_checks:
              - { check: webhook, namespace: "{{ scenario_namespace }}", service: hook }

        - name: Report the false pass
          ansible.builtin.fail:
            msg: The role passed.
      rescue:
        - name: The cause is named
          ansible.builtin.assert:
            that: "'CaBundleMissing' in ansible_failed_result.msg"
