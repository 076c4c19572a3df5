---
- name: Upgrade the nodes, one at a time
  hosts: nodes
  serial: 1
  gather_facts: false
  vars:
    node: "{{ inventory_hostname }}"
    give_up_after: 2m
  module_defaults:
    converge.k8s.kube_converge:
      timeout: 10m
      fail_after: "{{ give_up_after }}"
  tasks:
    - name: Record what is already unhealthy
      converge.k8s.kube_converge:
        check: doctor
        timeout: 0
        required: false
      delegate_to: localhost
      register: before

    - name: Wait until the node can be drained
      converge.k8s.kube_converge:
        check: node
        name: "{{ node }}"
        state: drainable
      delegate_to: localhost

    - name: Drain the node
      ansible.builtin.command: kubectl drain {{ node }} --ignore-daemonsets --delete-emptydir-data --timeout=10m
      delegate_to: localhost
      changed_when: true

    - name: Wait until its pods and volumes have left
      converge.k8s.kube_converge:
        check: node
        name: "{{ node }}"
        state: drained
      delegate_to: localhost

    - name: Install the new version and restart the kubelet
      ansible.builtin.include_tasks: "{{ upgrade_tasks }}"

    - name: Wait until the node works with the new version
      converge.k8s.kube_converge:
        check: node
        name: "{{ node }}"
        version: "{{ target_version }}"
      delegate_to: localhost

    - name: Uncordon the node
      ansible.builtin.command: kubectl uncordon {{ node }}
      delegate_to: localhost
      changed_when: true

    - name: Wait until nothing is unhealthy that was healthy before
      converge.k8s.kube_converge:
        check: doctor
        baseline: "{{ before }}"
      delegate_to: localhost
