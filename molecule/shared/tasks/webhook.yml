---
- name: Serve the webhook on every pod address
  ansible.builtin.command:
    argv:
      - "{{ ansible_playbook_python }}"
      - "{{ playbook_dir }}/../shared/webhook.py"
      - "{{ webhook_service }}.{{ scenario_namespace }}.svc"
      - "{{ lookup('ansible.builtin.env', 'KUBECONFIG') }}.{{ scenario_namespace }}"
  environment:
    PYTHONPATH: "{{ playbook_dir }}/../../tests"
  register: webhook_server
  changed_when: true

- name: Register the webhook
  ansible.builtin.import_tasks: install.yml
  vars:
    scenario_manifest: "{{ lookup('ansible.builtin.template', playbook_dir ~ '/../shared/templates/webhook.yaml.j2') }}"
    webhook: "{{ webhook_server.stdout | from_json }}"
