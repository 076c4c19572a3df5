---
# Only what answers now can show later that the redirect broke it.
- name: See where the site answers
  kube_converge:
    checks: "{{ tls_gate_requests | map('combine', {'status': tls_gate_routed}) | list }}"
    timeout: "{{ tls_gate_settle_time }}"
    progress: "{{ omit if tls_gate_progress | bool else false }}"
    stable_for: 0
  register: tls_gate_before
  failed_when: tls_gate_before.rc == 2
  when: tls_gate_requests | length > 0

- name: See whether a 404 is the site's own
  kube_converge:
    checks: "{{ tls_gate_requests | map('combine', tls_gate_no_route) | list }}"
    timeout: 0
    stable_for: 0
  register: tls_gate_whose
  failed_when: tls_gate_whose.rc == 2
  when: 404 in tls_gate_before.checks | default([]) | map(attribute='details.status', default=0)

- name: Attach the redirect to the Ingress
  ansible.builtin.raw: >-
    {{ kube_converge_exports }};
    {{ tls_gate_kubectl }} patch ingress {{ tls_gate_ingress | quote }} {{ tls_gate_kubectl_flags }}
    --type=json --patch {{ tls_gate_attach_patch | to_json | quote }}
  args:
    executable: /bin/sh
  register: tls_gate_attach
  until: tls_gate_attach is succeeded
  retries: "{{ tls_gate_retries }}"
  delay: "{{ tls_gate_delay }}"
  changed_when: true

- name: Say that the redirect is not verified
  ansible.builtin.debug:
    msg: >-
      The redirect is attached, but whether Traefik accepts it is not verified:
      {{ tls_gate_before.msg | default('no address is known, so set tls_gate_address') }}
  when: tls_gate_attach is changed and tls_gate_expected | length == 0

- name: Verify the redirect, or take it off again
  when: tls_gate_attach is changed and tls_gate_expected | length > 0
  block:
    # Traefik takes a moment to act on the annotation, and until then all looks well.
    - name: Check that the site still answers
      kube_converge:
        checks: "{{ tls_gate_expected }}"
        stable_for: "{{ tls_gate_settle_time }}"
        timeout: "{{ 3 * tls_gate_settle_time | int }}"
        progress: "{{ omit if tls_gate_progress | bool else false }}"

    - name: Check that the 404 has not become Traefik's
      kube_converge:
        checks: "{{ [tls_gate_requests[0] | combine(tls_gate_no_route)] }}"
        timeout: 0
        stable_for: 0
      register: tls_gate_dropped
      failed_when: tls_gate_dropped.rc != 1
      when: tls_gate_own_404 | length > 0
  rescue:
    - name: Read the Ingress with the redirect
      ansible.builtin.include_tasks: read.yml

    - name: Take the redirect off again
      ansible.builtin.include_tasks: detach.yml
      when: tls_gate_own | length > 0

    - name: Wait for the site to come back
      kube_converge:
        checks: "{{ tls_gate_expected | map('combine', {'status': tls_gate_answers}) | list }}"
        timeout: "{{ 3 * tls_gate_settle_time | int }}"
        progress: "{{ omit if tls_gate_progress | bool else false }}"
        stable_for: 0
      register: tls_gate_back
      failed_when: false

    - name: Note that there is no redirect
      ansible.builtin.set_fact:
        tls_gate_redirect: false

    - name: Fail on a redirect that Traefik refuses
      ansible.builtin.fail:
        msg: >-
          With the redirect {{ tls_gate_reference }} the site did not answer as it should, so it was taken off again,
          and the site {{ 'answers' if tls_gate_back.converged else 'still does not answer' }}.
          If Traefik has safeNaming, set tls_gate_reference to {{ tls_gate_safe_reference }}.
          If it has crossProviderNamespaces, add {{ tls_gate_namespace }} to that list.
          Seen with the redirect: {{ "Traefik's 404 in place of the site's own" if ansible_failed_result.converged else ansible_failed_result.msg }}
