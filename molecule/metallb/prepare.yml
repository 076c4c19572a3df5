---
- name: Install a stand-in for MetalLB
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install the CRDs and speakers
      ansible.builtin.import_tasks: ../shared/tasks/install.yml
      vars:
        scenario_manifest: "{{ lookup('ansible.builtin.file', 'metallb.yaml') }}"

    - name: Install the controller and its webhook
      ansible.builtin.import_tasks: ../shared/tasks/webhook.yml
      vars:
        webhook_service: metallb-webhook-service
