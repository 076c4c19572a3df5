---
# While cert-manager works on a host that was added, the others are still served with the earlier certificate.
- name: See which hosts have a valid certificate
  kube_converge:
    check: certificate
    ingress: "{{ tls_gate_ingress }}"
    hostname: "{{ tls_gate_item or omit }}"
    address: "{{ tls_gate_https_address or omit }}"
    grace: "{{ tls_gate_grace }}"
    namespace: "{{ tls_gate_namespace }}"
    timeout: 0
    stable_for: 0
    kubeconfig: "{{ tls_gate_kubeconfig or omit }}"
    context: "{{ tls_gate_context or omit }}"
  check_mode: false
  loop: "{{ tls_gate_hosts or [''] }}"
  loop_control:
    loop_var: tls_gate_item
  register: tls_gate_looks
  until: tls_gate_looks.rc < 3
  retries: "{{ tls_gate_retries }}"
  delay: "{{ tls_gate_delay }}"
  failed_when: tls_gate_looks.rc > 1

# The status does not say which hosts a stored certificate is for. It keeps HTTPS as it is, but never turns it on.
- name: Note the hosts that have one
  ansible.builtin.set_fact:
    tls_gate_secure_hosts: >-
      {{ (tls_gate_looks.results | selectattr('converged') | list
          + tls_gate_looks.results | selectattr('earlier_certificate', 'defined')
            | selectattr('earlier_certificate', 'in', ['served', 'stored'] if tls_gate_own else ['served']) | list)
         | map(attribute='tls_gate_item') | list }}
