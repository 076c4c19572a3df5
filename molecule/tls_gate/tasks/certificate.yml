---
- name: Check the cluster
  ansible.builtin.import_tasks: ../../shared/tasks/guard.yml

- name: Write the Certificate's status, as cert-manager would
  ansible.builtin.command: >-
    kubectl patch certificate shop-tls --namespace {{ scenario_namespace }} --subresource=status --type=merge
    --patch {{ {'status': certificate_status} | to_json | quote }}
  changed_when: true
