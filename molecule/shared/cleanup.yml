---
- name: Remove what the scenario made
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: tasks/guard.yml

    - name: Delete the objects
      ansible.builtin.command: kubectl delete {{ item }} --ignore-not-found --wait=false
      loop:
        - validatingwebhookconfigurations,customresourcedefinitions --selector molecule=fixture
        - namespace {{ scenario_namespace }}
      changed_when: true

    - name: Stop the webhook
      ansible.builtin.file:
        path: "{{ lookup('ansible.builtin.env', 'KUBECONFIG') }}.{{ scenario_namespace }}"
        state: absent
