---
- name: Read the Ingress
  ansible.builtin.import_tasks: read.yml

- name: Publish the site
  ansible.builtin.include_tasks: publish.yml
  when: tls_gate_lookup.converged

- name: Publish nothing in check mode, if the Ingress has not been created
  ansible.builtin.set_fact:
    tls_gate_url: null
    tls_gate_stage: issuing
    tls_gate_redirect: false
  when: not tls_gate_lookup.converged
