---
- name: Configure MetalLB
  hosts: node
  gather_facts: false
  pre_tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: ../shared/tasks/guard.yml
  roles:
    - role: metallb
      metallb_addresses: [192.0.2.80-192.0.2.90, 198.51.100.0/28]
      metallb_interfaces: [eth1]
      metallb_controller_version: v1
