---
- name: Verify the configuration with kubectl
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: ../shared/tasks/guard.yml

    - name: Read the objects
      ansible.builtin.command: >-
        kubectl get ipaddresspool/first-pool l2advertisement/default --namespace {{ scenario_namespace }} -o json
      register: objects
      changed_when: false

    - name: They hold what was asked for
      ansible.builtin.assert:
        that: (objects.stdout | from_json)['items'] | map(attribute='spec') | list == expected
      vars:
        expected:
          - { addresses: [192.0.2.80-192.0.2.90, 198.51.100.0/28] }
          - { ipAddressPools: [first-pool], interfaces: [eth1] }
