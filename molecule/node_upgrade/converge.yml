---
- name: Run the playbook of the guide
  ansible.builtin.import_playbook: ../../ansible/examples/upgrade_nodes.yml
