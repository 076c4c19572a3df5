---
- name: Upgrade node-2 with the fault, and then node-3
  ansible.builtin.command:
    argv:
      - ansible-playbook
      - --inventory={{ lookup('ansible.builtin.env', 'NODE_INVENTORY') }}
      - --limit=node-2,node-3
      - --extra-vars={{ fault | to_json }}
      - --extra-vars=give_up_after=8s
      - converge.yml
  environment:
    ANSIBLE_FORCE_COLOR: "false"
  register: upgrade
  changed_when: true
  failed_when: upgrade.rc != 2

- name: The gate after the restart named the cause, and node-3 was left alone
  ansible.builtin.assert:
    that:
      - last_task is match('Wait until the node works')
      - last_task.split('fatal:') | last is search(cause)
      - "'[node-3' not in upgrade.stdout"
    fail_msg: "{{ upgrade.stdout }}"
  vars:
    last_task: "{{ upgrade.stdout.split('TASK [') | last }}"

- name: Repair node-2
  ansible.builtin.command: "{{ hostvars['node-2'].restart_kubelet }} --version={{ hostvars['node-2'].target_version }}"
  changed_when: true
