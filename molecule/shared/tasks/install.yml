---
- name: Check the cluster
  ansible.builtin.import_tasks: guard.yml

- name: Install the scenario's objects
  ansible.builtin.command:
    cmd: kubectl apply --namespace {{ scenario_namespace }} -f -
    stdin: |
      ---
      { apiVersion: v1, kind: Namespace, metadata: { name: {{ scenario_namespace }} } }
      {{ scenario_manifest }}
  changed_when: true
