---
# A state does not say which configuration it is about, so MetalLB gets a moment to change its mind.
- name: Wait for MetalLB to accept the configuration
  kube_converge:
    jsonpath: "{.status.result}"
    value: Valid
    stable_for: "{{ metallb_settle_time if metallb_apply is changed else 0 }}"
    timeout: "{{ 3 * metallb_settle_time | int }}"
    <<: &states
      check: resource
      kind: configurationstates.metallb.io
      namespace: "{{ metallb_namespace }}"
      progress: "{{ omit if metallb_progress | bool else false }}"
      kubeconfig: "{{ metallb_kubeconfig or omit }}"
      context: "{{ metallb_context or omit }}"
  register: metallb_accepted
  failed_when: metallb_accepted.rc > 1

- name: Find out why MetalLB has not accepted it
  when: not metallb_accepted.converged
  block:
    - name: Read MetalLB's objections
      kube_converge:
        state: present
        return_resources: true
        timeout: 0
        stable_for: 0
        <<: *states
      register: metallb_states
      failed_when: metallb_states.rc > 1

    - name: Fail on a configuration that MetalLB reports invalid
      ansible.builtin.fail:
        msg: >-
          MetalLB reports its configuration invalid, and keeps to the last valid one.
          {% for state in metallb_invalid %}{{ state.metadata.name }}: {{ state.status.errorSummary | default('no reason given') }}.
          {% endfor %}Fix that, and run the role again.
      vars:
        metallb_invalid: >-
          {{ metallb_states.resources | default([]) | selectattr('status.result', 'defined')
             | selectattr('status.result', 'eq', 'Invalid') | list }}
      when: metallb_invalid | length > 0

    - name: Wait for the parts of MetalLB that have not answered yet
      kube_converge:
        jsonpath: "{.status.result}"
        value: Valid
        timeout: "{{ metallb_timeout }}"
        <<: *states
      when: metallb_states.converged

    - name: Say that MetalLB has not confirmed the configuration
      ansible.builtin.debug:
        msg: "Whether MetalLB accepts the configuration is not verified: {{ metallb_states.msg }}"
      when: not metallb_states.converged
