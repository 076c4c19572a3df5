---
metallb_definition: "{{ lookup('ansible.builtin.template', 'configuration.yml.j2') }}"

metallb_kubectl_flags: >-
  {{ '--kubeconfig ' ~ metallb_kubeconfig | quote | regex_replace("^'~/", "~/'") if metallb_kubeconfig else '' }}
  {{ '--context ' ~ metallb_context | quote if metallb_context else '' }}

metallb_workloads:
  - kind: Deployment
    name: "{{ metallb_controller_name }}"
    container: controller
    version: "{{ metallb_controller_version }}"
  - kind: DaemonSet
    name: "{{ metallb_speaker_name }}"
    container: speaker
    version: "{{ metallb_speaker_version }}"
