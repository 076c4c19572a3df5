---
- name: Publish the site
  hosts: node
  gather_facts: false
  pre_tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: ../shared/tasks/guard.yml
  roles:
    - role: tls_gate
      tls_gate_ingress: shop
  tasks:
    - name: HTTPS is published
      ansible.builtin.assert:
        that: tls_gate_url == 'https://shop.example.com'
