---
- name: See whether the certificates are still there
  kube_converge:
    check: certificate
    ingress: "{{ tls_gate_ingress }}"
    address: "{{ tls_gate_address or omit }}"
    grace: "{{ tls_gate_grace }}"
    namespace: "{{ tls_gate_namespace }}"
    timeout: 0
    stable_for: 0
    kubeconfig: "{{ tls_gate_kubeconfig or omit }}"
    context: "{{ tls_gate_context or omit }}"
  check_mode: false
  register: tls_gate_first_look
  failed_when: false

- name: Look at each host, since not all of them are
  ansible.builtin.include_tasks: hosts.yml
  when: tls_gate_first_look.rc == 1

# Traefik may have dropped the route, as after an upgrade that changed its naming.
- name: See whether Traefik still accepts the redirect
  kube_converge:
    checks: >-
      {{ tls_gate_requests | selectattr('id', 'eq', 'https') | map('combine', tls_gate_no_route) | list
         + tls_gate_requests | selectattr('id', 'eq', 'http') | map('combine', {'status': 302}) | list }}
    timeout: 0
    stable_for: 0
  check_mode: false
  register: tls_gate_offline
  failed_when: false
  when: tls_gate_requests | length > 0

- name: Stop redirecting to HTTPS at once
  ansible.builtin.include_tasks: detach.yml
  when: >-
    (tls_gate_first_look.rc == 1 and tls_gate_secure_hosts | length == 0)
    or tls_gate_offline.checks | default([]) | selectattr('status', 'eq', 'ready') | map(attribute='id') | list == ['https']
