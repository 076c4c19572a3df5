---
- name: A bad pool must fail in the dry run
  hosts: node
  gather_facts: false
  tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: ../shared/tasks/guard.yml

    - name: Expect a failure
      block:
        - name: Configure a range that does not parse
          ansible.builtin.import_role:
            name: metallb
          vars:
            metallb_addresses: 192.0.2.80-192.0.2.900

        - name: Report the false pass
          ansible.builtin.fail:
            msg: The role passed.
      rescue:
        - name: The webhook's own words are given, and nothing was applied
          ansible.builtin.assert:
            that:
              - ansible_failed_result.msg is search('Denied.*invalid pool.*192.0.2.900')
              - metallb_apply is undefined
