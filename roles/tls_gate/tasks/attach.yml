---
# Traefik drops a route whose Middleware does not exist, so the Middleware comes first.
- name: Dry-run the redirect Middleware
  kube_converge:
    check: admission
    definition: "{{ tls_gate_definition }}"
    timeout: "{{ tls_gate_timeout }}"
    fail_after: "{{ omit if tls_gate_fail_after == '' else tls_gate_fail_after }}"
    fail_on: "{{ tls_gate_fail_on or omit }}"
    progress: "{{ omit if tls_gate_progress | bool else false }}"
    kubeconfig: "{{ tls_gate_kubeconfig or omit }}"
    context: "{{ tls_gate_context or omit }}"

- name: Apply the redirect Middleware
  ansible.builtin.raw: >-
    {{ kube_converge_exports }}; printf %s {{ tls_gate_definition | to_json | quote }}
    | {{ tls_gate_kubectl }} apply -f - {{ tls_gate_kubectl_flags }}
  args:
    executable: /bin/sh
  register: tls_gate_apply
  until: tls_gate_apply is succeeded
  retries: "{{ tls_gate_retries }}"
  delay: "{{ tls_gate_delay }}"
  changed_when: tls_gate_apply.stdout is search('(?m) (created|configured)\s*$')

- name: Attach the redirect, if the site survives it
  ansible.builtin.include_tasks: try.yml
  when: tls_gate_apply is not skipped and tls_gate_own != [tls_gate_reference]
