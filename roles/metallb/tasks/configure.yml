---
- name: Read the advertisement
  kube_converge:
    check: resource
    api_version: metallb.io/v1beta1
    kind: "{{ metallb_advertisement_kind }}"
    name: "{{ metallb_advertisement_name }}"
    state: present
    return_resources: true
    namespace: "{{ metallb_namespace }}"
    timeout: 0
    stable_for: 0
    kubeconfig: "{{ metallb_kubeconfig or omit }}"
    context: "{{ metallb_context or omit }}"
  check_mode: false
  register: metallb_lookup
  until: metallb_lookup is not failed
  retries: "{{ metallb_retries }}"
  delay: "{{ metallb_delay }}"
  # One that is taken for absent by mistake would lose its pools.
  failed_when: not metallb_lookup.converged and metallb_lookup.checks | map(attribute='reason') | list != ['NotFound']

- name: Note what is there already
  ansible.builtin.set_fact:
    metallb_old: "{{ metallb_lookup.resources[0].spec | default({}) if metallb_lookup.converged else {} }}"
    metallb_old_pools: "{{ metallb_found.pools.details.resources | default([]) | map(attribute='metadata') | list }}"

# An advertisement that names and selects no pool is for them all.
- name: Note which pools the advertisement has
  ansible.builtin.set_fact:
    metallb_old_names: "{{ metallb_old.get('ipAddressPools') or [] }}"
    metallb_old_is_for_all: >-
      {{ metallb_lookup.converged and not metallb_old.get('ipAddressPools') and not metallb_old.get('ipAddressPoolSelectors') }}

- name: Require that no other pool loses an interface
  ansible.builtin.fail:
    msg: >-
      The L2Advertisement {{ metallb_advertisement_name }} also announces {{ metallb_other_pools | join(', ') }},
      which metallb_interfaces would confine to {{ metallb_wanted_interfaces | join(', ') }}.
      Set metallb_advertisement_name to a new name, or list every pool in metallb_pools.
  vars:
    metallb_known_pools: >-
      {{ metallb_old_names if metallb_found.pools.reason == 'Forbidden' else metallb_old_pools | map(attribute='name') | list }}
    # Selectors are taken to match any pool.
    metallb_announced_pools: >-
      {{ metallb_known_pools if metallb_old_is_for_all or metallb_old.get('ipAddressPoolSelectors')
         else metallb_known_pools | intersect(metallb_old_names) }}
    metallb_other_pools: "{{ metallb_announced_pools | difference(metallb_all_pools | map(attribute='name') | list) | sort }}"
  when:
    - metallb_wanted_interfaces | length > 0
    - metallb_other_pools | length > 0
    - not metallb_old.get('interfaces') or metallb_old.interfaces | difference(metallb_wanted_interfaces) | length > 0

- name: Dry-run the MetalLB configuration
  kube_converge:
    check: admission
    definition: "{{ metallb_definition }}"
    <<: &waiting
      timeout: "{{ metallb_timeout }}"
      fail_after: "{{ omit if metallb_fail_after == '' else metallb_fail_after }}"
      fail_on: "{{ metallb_fail_on or omit }}"
      progress: "{{ omit if metallb_progress | bool else false }}"
      kubeconfig: "{{ metallb_kubeconfig or omit }}"
      context: "{{ metallb_context or omit }}"
  check_mode: false

- name: Require that kubectl reaches the cluster that the checks saw
  ansible.builtin.raw: "{{ kube_converge_same_cluster }}"
  args:
    executable: /bin/sh
  register: metallb_same_cluster
  until: metallb_same_cluster is succeeded
  retries: "{{ metallb_retries }}"
  delay: "{{ metallb_delay }}"
  changed_when: false
  vars:
    kube_converge_kubectl: "{{ metallb_kubectl }} {{ metallb_kubectl_flags }}"
    kube_converge_seen: "{{ metallb_running.checks | selectattr('id', 'eq', 'controller') | map(attribute='details.resources.0') | first }}"
    kube_converge_remedy: metallb_kubeconfig
  when: not metallb_running.kubectl.complete

- name: Apply the MetalLB configuration
  ansible.builtin.raw: >-
    {{ kube_converge_exports }}; printf %s {{ metallb_definition | quote }}
    | {{ metallb_kubectl }} apply -f - {{ metallb_kubectl_flags }}
  args:
    executable: /bin/sh
  register: metallb_apply
  until: metallb_apply is succeeded
  retries: "{{ metallb_retries }}"
  delay: "{{ metallb_delay }}"
  changed_when: metallb_apply.stdout is search('(?m) (created|configured)\s*$')

- name: Verify the MetalLB configuration
  kube_converge:
    check: resource
    api_version: "{{ metallb_item.apiVersion }}"
    kind: "{{ metallb_item.kind }}"
    name: "{{ metallb_item.metadata.name }}"
    state: present
    namespace: "{{ metallb_namespace }}"
    <<: *waiting
  loop: "{{ metallb_definition | from_yaml_all | list }}"
  loop_control:
    loop_var: metallb_item
    label: "{{ metallb_item.kind }}/{{ metallb_item.metadata.name }}"
  when: metallb_apply is not skipped
