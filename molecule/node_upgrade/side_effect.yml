---
- name: An upgrade that breaks a node stops there, and says why
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: ../shared/tasks/guard.yml

    - name: The kubelet does not come back
      ansible.builtin.import_tasks: tasks/expect_stop.yml
      vars:
        fault: { kubelet_flags: --no-such-flag }
        cause: KubeletNotResponding.*connection refused

    - name: A DaemonSet's pod crashes
      ansible.builtin.import_tasks: tasks/expect_stop.yml
      vars:
        fault: { breaks_agent: true }
        cause: (Error|CrashLoopBackOff).*of DaemonSet agent.*code 3
