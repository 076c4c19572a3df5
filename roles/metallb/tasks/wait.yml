---
# During an upgrade the old release is healthy until k3s applies the new file, and would pass below.
- name: Wait for the manifest to be applied
  kube_converge:
    check: manifest
    src: "{{ metallb_manifest }}"
    <<: &waiting
      namespace: "{{ metallb_namespace }}"
      timeout: "{{ metallb_timeout }}"
      fail_after: "{{ omit if metallb_fail_after == '' else metallb_fail_after }}"
      fail_on: "{{ metallb_fail_on or omit }}"
      progress: "{{ omit if metallb_progress | bool else false }}"
      kubeconfig: "{{ metallb_kubeconfig or omit }}"
      context: "{{ metallb_context or omit }}"
  register: metallb_applied
  # In check mode, the task that writes the file has not done so.
  failed_when: metallb_applied is failed and not (ansible_check_mode and metallb_applied.rc == 2)
  when: metallb_manifest is truthy

- name: Wait for the expected version
  kube_converge:
    check: resource
    kind: "{{ metallb_item.kind }}"
    name: "{{ metallb_item.name }}"
    jsonpath: '{.spec.template.spec.containers[?(@.name=="{{ metallb_item.container }}")].image}'
    value: "{{ metallb_image_repository }}/{{ metallb_item.container }}:{{ metallb_item.version }}"
    <<: *waiting
  register: metallb_versions
  loop: "{{ metallb_workloads | selectattr('version') }}"
  loop_control:
    loop_var: metallb_item
    label: "{{ metallb_item.container }}:{{ metallb_item.version }}"

# Once these run, the rest of the installation is there to be found.
- name: Wait for the controller and the speakers
  kube_converge:
    checks:
      - { check: namespace, name: "{{ metallb_namespace }}" }
      - { id: controller, check: resource, kind: Deployment, name: "{{ metallb_controller_name }}", return_resources: true }
      - { id: at least one speaker, check: resource, kind: DaemonSet, name: "{{ metallb_speaker_name }}" }
    <<: *waiting
  vars:
    kube_converge_for_kubectl: true
  register: metallb_running

- name: Find the other parts
  # An import from here would prefer a file of this name beside the user's playbook.
  ansible.builtin.include_tasks: survey.yml

- name: Wait for MetalLB to converge
  kube_converge:
    checks:
      - { check: resource, kind: Deployment, name: "{{ metallb_controller_name }}" }
      - { check: resource, kind: DaemonSet, name: "{{ metallb_speaker_name }}" }
      - check: webhook
        service: "{{ metallb_webhook.service | default(omit) }}"
        configuration: "{{ metallb_webhook.configuration | default(omit) }}"
    <<: *waiting
  register: metallb_converged
  when: metallb_running.converged

- name: Wait for frr-k8s
  kube_converge:
    checks: "{{ metallb_frr_checks }}"
    <<: *waiting
  when: metallb_frr_checks | length > 0

# Only in check mode does the play get here if a wait did not converge.
- name: Note whether MetalLB works
  ansible.builtin.set_fact:
    metallb_works: "{{ false not in metallb_waits | map(attribute='converged', default=true) }}"
  vars:
    metallb_waits: "{{ [metallb_applied, metallb_running, metallb_converged] + metallb_versions.results | default([]) }}"
