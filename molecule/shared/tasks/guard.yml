---
- name: Refuse to touch any cluster but the testbed's
  ansible.builtin.assert:
    that: lookup('ansible.builtin.env', 'KUBECONFIG') is search('/testbed-[^/:]+/[^:]+$')
    fail_msg: This scenario creates and deletes CRDs. Run it through scripts/testbed.
    quiet: true
