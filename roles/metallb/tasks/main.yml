---
- name: Require addresses, and peers for BGP
  ansible.builtin.assert:
    that:
      - metallb_addresses | length > 0
      - metallb_mode != 'bgp' or metallb_bgp_peers | length > 0
    fail_msg: Set metallb_addresses, and with metallb_mode bgp also metallb_bgp_peers.
    quiet: true

# During an upgrade the old release is healthy until k3s applies the new file, and would pass below.
- name: Wait for the manifest to be applied
  kube_converge:
    check: manifest
    src: "{{ metallb_manifest }}"
    namespace: "{{ metallb_namespace }}"
    timeout: "{{ metallb_timeout }}"
    kubeconfig: "{{ metallb_kubeconfig or omit }}"
    context: "{{ metallb_context or omit }}"
  when: metallb_manifest is truthy

- name: Wait for the expected version
  kube_converge:
    check: resource
    kind: "{{ metallb_item.kind }}"
    name: "{{ metallb_item.name }}"
    jsonpath: '{.spec.template.spec.containers[?(@.name=="{{ metallb_item.container }}")].image}'
    value: "{{ metallb_image_repository }}/{{ metallb_item.container }}:{{ metallb_item.version }}"
    namespace: "{{ metallb_namespace }}"
    timeout: "{{ metallb_timeout }}"
    kubeconfig: "{{ metallb_kubeconfig or omit }}"
    context: "{{ metallb_context or omit }}"
  loop: "{{ metallb_workloads | selectattr('version') }}"
  loop_control:
    loop_var: metallb_item
    label: "{{ metallb_item.container }}:{{ metallb_item.version }}"

- name: Wait for MetalLB to converge
  kube_converge:
    checks:
      - { check: namespace, name: "{{ metallb_namespace }}" }
      - { check: resource, kind: Deployment, name: "{{ metallb_controller_name }}" }
      - { check: resource, kind: DaemonSet, name: "{{ metallb_speaker_name }}" }
      # A DaemonSet that fits no node is rolled out too, but would announce nothing.
      - check: resource
        id: at least one speaker
        kind: DaemonSet
        name: "{{ metallb_speaker_name }}"
        jsonpath: "{.status.numberAvailable}"
      - { check: webhook, service: "{{ metallb_webhook_service }}" }
    namespace: "{{ metallb_namespace }}"
    timeout: "{{ metallb_timeout }}"
    kubeconfig: "{{ metallb_kubeconfig or omit }}"
    context: "{{ metallb_context or omit }}"

- name: Dry-run the MetalLB configuration
  kube_converge:
    check: admission
    definition: "{{ metallb_definition }}"
    timeout: "{{ metallb_timeout }}"
    kubeconfig: "{{ metallb_kubeconfig or omit }}"
    context: "{{ metallb_context or omit }}"

- name: Apply the MetalLB configuration
  ansible.builtin.raw: >-
    {{ kube_converge_exports }}; printf %s {{ metallb_definition | quote }}
    | {{ metallb_kubectl }} apply -f - --request-timeout=30s {{ metallb_kubectl_flags }}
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
    timeout: "{{ metallb_timeout }}"
    kubeconfig: "{{ metallb_kubeconfig or omit }}"
    context: "{{ metallb_context or omit }}"
  loop: "{{ metallb_definition | from_yaml_all | list }}"
  loop_control:
    loop_var: metallb_item
    label: "{{ metallb_item.kind }}/{{ metallb_item.metadata.name }}"
  when: metallb_apply is not skipped
