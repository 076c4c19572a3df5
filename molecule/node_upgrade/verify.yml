---
- name: Every node was upgraded, and no call failed
  hosts: nodes
  gather_facts: false
  tasks:
    - name: Read the node
      ansible.builtin.command: kubectl get node {{ inventory_hostname }} --output json
      register: node
      changed_when: false

    - name: Read what the client on it has logged
      ansible.builtin.command: kubectl get --raw /api/v1/nodes/{{ inventory_hostname }}/proxy/logs/calls
      register: calls
      changed_when: false

    - name: Compare
      ansible.builtin.assert:
        that:
          - (node.stdout | from_json).status.nodeInfo.kubeletVersion == target_version
          - not (node.stdout | from_json).spec.unschedulable | default(false)
          - calls.stdout_lines | length > 20
          - calls.stdout_lines | unique == ['answered']
