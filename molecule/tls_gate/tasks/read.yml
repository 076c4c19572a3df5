---
- name: Check the cluster
  ansible.builtin.import_tasks: ../../shared/tasks/guard.yml

- name: Read the Ingress and any Middleware
  ansible.builtin.command: kubectl get ingresses,middlewares --namespace {{ scenario_namespace }} -o json
  register: objects
  changed_when: false

- name: Name what was read
  ansible.builtin.set_fact:
    annotations: "{{ (objects.stdout | from_json)['items'][0].metadata.annotations }}"
    middlewares: "{{ (objects.stdout | from_json)['items'][1:] }}"
