---
- name: See which parts are installed
  kube_converge:
    checks:
      - { id: configurations, check: resource, kind: ValidatingWebhookConfiguration, state: present, return_resources: true }
      - { id: daemon_sets, check: resource, kind: DaemonSet, state: present, return_resources: true }
      - { id: service, check: resource, kind: Service, name: metallb-webhook-service, state: present }
      - { id: states, check: resource, kind: configurationstates.metallb.io, state: present }
      - { id: pools, check: resource, kind: ipaddresspools.metallb.io, state: present, return_resources: true }
    namespace: "{{ metallb_namespace }}"
    <<: &one_look
      timeout: 0
      stable_for: 0
      kubeconfig: "{{ metallb_kubeconfig or omit }}"
      context: "{{ metallb_context or omit }}"
  check_mode: false
  register: metallb_survey
  until: metallb_survey is not failed
  retries: "{{ metallb_retries }}"
  delay: "{{ metallb_delay }}"
  # What is absent or forbidden is done without. What could not be seen is not.
  failed_when: >-
    metallb_survey.checks | length == 0
    or metallb_survey.checks | selectattr('status', 'eq', 'unknown') | rejectattr('reason', 'eq', 'Forbidden') | list | length > 0

- name: Note the parts by their ids
  ansible.builtin.set_fact:
    metallb_found: "{{ dict(metallb_survey.checks | map(attribute='id') | zip(metallb_survey.checks)) }}"

# The Service's name depends on the version. Early releases of v0.13 named the configuration otherwise, too.
- name: Find the webhook
  vars:
    metallb_configurations: "{{ metallb_found.configurations.details.resources | default([]) }}"
  block:
    - name: Take the configuration that holds the webhooks of MetalLB
      ansible.builtin.set_fact:
        metallb_webhook:
          configuration: >-
            {{ metallb_configurations | selectattr('webhooks.0.name', 'defined')
               | selectattr('webhooks.0.name', 'search', '[.]metallb[.]io$') | map(attribute='metadata.name')
               | reject('search', 'frr-k8s') | first | default('metallb-webhook-configuration') }}
        metallb_frr_configurations: "{{ metallb_configurations | selectattr('metadata.name', 'search', 'frr-k8s') | list }}"

    - name: Prefer the usual Service
      ansible.builtin.set_fact:
        metallb_webhook: { service: metallb-webhook-service }
      when: metallb_found.service.status == 'ready'

    - name: Prefer the usual configuration
      ansible.builtin.set_fact:
        metallb_webhook: { configuration: metallb-webhook-configuration }
      when: "'metallb-webhook-configuration' in metallb_configurations | map(attribute='metadata.name')"

    - name: Prefer the Service that was given
      ansible.builtin.set_fact:
        metallb_webhook: { service: "{{ metallb_webhook_service }}" }
      when: metallb_webhook_service is truthy

# frr-k8s may also be installed on its own, in the namespace that its webhook leads to.
- name: Find frr-k8s
  vars:
    metallb_frr_namespace: "{{ metallb_frr_configurations[0].webhooks[0].clientConfig.service.namespace | default(metallb_namespace) }}"
    metallb_frr_is_forbidden: "{{ 'Forbidden' in metallb_frr_survey.checks | default([]) | map(attribute='reason') }}"
  block:
    - name: See what runs in the namespace of frr-k8s
      kube_converge:
        check: resource
        kind: DaemonSet
        state: present
        return_resources: true
        namespace: "{{ metallb_frr_namespace }}"
        <<: *one_look
      check_mode: false
      register: metallb_frr_survey
      until: metallb_frr_survey is not failed
      retries: "{{ metallb_retries }}"
      delay: "{{ metallb_delay }}"
      failed_when: metallb_frr_survey.rc > 1 and not metallb_frr_is_forbidden
      when: metallb_frr_namespace != metallb_namespace

    - name: Say that frr-k8s cannot be seen
      ansible.builtin.debug:
        msg: "Whether frr-k8s works is not verified: {{ metallb_frr_survey.msg }}"
      when: metallb_frr_is_forbidden

    - name: Begin with no check of frr-k8s
      ansible.builtin.set_fact:
        metallb_frr_checks: []

    - name: Add the DaemonSets of frr-k8s
      ansible.builtin.set_fact:
        metallb_frr_checks: "{{ metallb_frr_checks + [metallb_check] }}"
      vars:
        metallb_check: { check: resource, kind: DaemonSet, name: "{{ metallb_item.name }}", namespace: "{{ metallb_item.namespace }}" }
      loop: >-
        {{ (metallb_found.daemon_sets.details.resources | default([]) + metallb_frr_survey.resources | default([]))
           | map(attribute='metadata') | list }}
      loop_control:
        loop_var: metallb_item
        label: "{{ metallb_item.name }}"
      when: "'frr-k8s' in metallb_item.name or metallb_item.get('labels', {}).get('app.kubernetes.io/component') == 'frr-k8s'"

    - name: Add the webhooks of frr-k8s
      ansible.builtin.set_fact:
        metallb_frr_checks: "{{ metallb_frr_checks + [{'check': 'webhook', 'configuration': metallb_item}] }}"
      loop: "{{ metallb_frr_configurations | map(attribute='metadata.name') | list }}"
      loop_control:
        loop_var: metallb_item
      when: not metallb_frr_is_forbidden
