---
- name: Install a controller with a webhook
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Create the namespace
      ansible.builtin.import_tasks: ../shared/tasks/install.yml
      vars:
        scenario_manifest: ""

    - name: Install the webhook
      ansible.builtin.import_tasks: ../shared/tasks/webhook.yml
      vars:
        webhook_service: hook
