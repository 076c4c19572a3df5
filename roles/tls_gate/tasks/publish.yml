---
- name: Require that kubectl reaches the cluster that the checks saw
  ansible.builtin.raw: "{{ kube_converge_same_cluster }}"
  args:
    executable: /bin/sh
  register: tls_gate_same_cluster
  until: tls_gate_same_cluster is succeeded
  retries: "{{ tls_gate_retries }}"
  delay: "{{ tls_gate_delay }}"
  changed_when: false
  vars:
    kube_converge_kubectl: "{{ tls_gate_kubectl }} {{ tls_gate_kubectl_flags }}"
    kube_converge_seen: "{{ tls_gate_object }}"
    kube_converge_remedy: tls_gate_kubeconfig
  when: not tls_gate_lookup.kubectl.complete

- name: Remove a redirect that does harm, before waiting
  ansible.builtin.include_tasks: regress.yml
  when: tls_gate_own | length > 0

- name: Wait for the certificates of the Ingress
  kube_converge:
    check: certificate
    ingress: "{{ tls_gate_ingress }}"
    address: "{{ tls_gate_address or omit }}"
    grace: "{{ tls_gate_grace }}"
    required: false
    namespace: "{{ tls_gate_namespace }}"
    timeout: "{{ tls_gate_timeout }}"
    fail_after: "{{ omit if tls_gate_fail_after == '' else tls_gate_fail_after }}"
    fail_on: "{{ tls_gate_fail_on or omit }}"
    progress: "{{ omit if tls_gate_progress | bool else false }}"
    kubeconfig: "{{ tls_gate_kubeconfig or omit }}"
    context: "{{ tls_gate_context or omit }}"
  register: tls_gate_result
  # A certificate that never comes is an answer. A cluster that cannot be seen is not.
  failed_when: tls_gate_result is failed or tls_gate_result.checks[0].status == 'unknown'

- name: Read the Ingress as it is now
  ansible.builtin.include_tasks: read.yml

- name: Look at the certificate of the host to publish
  kube_converge:
    check: certificate
    ingress: "{{ tls_gate_ingress }}"
    hostname: "{{ tls_gate_hostname }}"
    address: "{{ tls_gate_address or omit }}"
    grace: "{{ tls_gate_grace }}"
    required: false
    namespace: "{{ tls_gate_namespace }}"
    timeout: 0
    stable_for: 0
    kubeconfig: "{{ tls_gate_kubeconfig or omit }}"
    context: "{{ tls_gate_context or omit }}"
  register: tls_gate_host_result
  failed_when: tls_gate_host_result is failed or tls_gate_host_result.checks[0].status == 'unknown'
  when: tls_gate_hostname is truthy

- name: Begin with no host that has an earlier certificate
  ansible.builtin.set_fact:
    tls_gate_secure_hosts: []

- name: Look at each host, since not all certificates are ready
  ansible.builtin.include_tasks: hosts.yml
  when: not tls_gate_result.redirect

- name: Set the address to publish
  ansible.builtin.set_fact:
    tls_gate_url: "{{ 'https://' ~ tls_gate_host if tls_gate_is_secure else tls_gate_published.url }}"
    tls_gate_stage: "{{ 'ready' if tls_gate_is_secure else tls_gate_published.stage }}"
    tls_gate_redirect: "{{ (tls_gate_result.redirect or tls_gate_keeps_redirect) and tls_gate_plain_hosts | length == 0 }}"
  vars:
    tls_gate_published: "{{ tls_gate_host_result if tls_gate_hostname else tls_gate_result }}"
    # A host that was put first, and has no certificate, does not take the place of one that works.
    tls_gate_host: "{{ tls_gate_published.host if tls_gate_hostname else tls_gate_secure_hosts | first | default('') }}"
    tls_gate_is_secure: "{{ tls_gate_host in tls_gate_secure_hosts }}"

- name: Explain why there is no redirect
  ansible.builtin.debug:
    msg: It would also apply to {{ tls_gate_plain_hosts | join(', ') }}, which spec.tls of the Ingress does not list.
  when: (tls_gate_result.redirect or tls_gate_keeps_redirect) and not tls_gate_redirect

- name: Explain why the redirect stays
  ansible.builtin.debug:
    msg: >-
      Not every certificate is ready, but the site still has a valid one, so the redirect stays for all hosts of the Ingress.
      {% if 'stored' in tls_gate_looks.results | map(attribute='earlier_certificate', default='') %}Which hosts it is
      served for is not verified: set tls_gate_address to an address that answers.
      {% elif tls_gate_hosts | difference(tls_gate_secure_hosts) %}These have none yet:
      {{ tls_gate_hosts | difference(tls_gate_secure_hosts) | sort | join(', ') }}.{% endif %}
  when: tls_gate_redirect and not tls_gate_result.redirect

- name: Redirect to HTTPS
  ansible.builtin.include_tasks: attach.yml
  when: tls_gate_redirect

- name: Stop redirecting to HTTPS
  ansible.builtin.include_tasks: detach.yml
  when: not tls_gate_redirect and tls_gate_own | length > 0
