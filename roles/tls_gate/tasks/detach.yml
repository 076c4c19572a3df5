---
- name: Detach the redirect from the Ingress
  ansible.builtin.raw: >-
    {{ kube_converge_exports }};
    {{ tls_gate_kubectl }} patch ingress {{ tls_gate_ingress | quote }} {{ tls_gate_kubectl_flags }}
    --type=json --patch {{ tls_gate_detach_patch | to_json | quote }}
  args:
    executable: /bin/sh
  register: tls_gate_detach
  until: tls_gate_detach is succeeded
  retries: "{{ tls_gate_retries }}"
  delay: "{{ tls_gate_delay }}"
  changed_when: true

- name: Delete the redirect Middleware
  ansible.builtin.raw: >-
    {{ kube_converge_exports }}; printf %s {{ tls_gate_definition | to_json | quote }}
    | {{ tls_gate_kubectl }} delete -f - --ignore-not-found {{ tls_gate_kubectl_flags }}
  args:
    executable: /bin/sh
  register: tls_gate_delete
  until: tls_gate_delete is succeeded
  retries: "{{ tls_gate_retries }}"
  delay: "{{ tls_gate_delay }}"
  changed_when: "' deleted' in tls_gate_delete.stdout"
