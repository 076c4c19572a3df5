---
metallb_kubectl_flags: --request-timeout=30s {{ metallb_running.kubectl.flags }}

metallb_workloads:
  - kind: Deployment
    name: "{{ metallb_controller_name }}"
    container: controller
    version: "{{ metallb_controller_version }}"
  - kind: DaemonSet
    name: "{{ metallb_speaker_name }}"
    container: speaker
    version: "{{ metallb_speaker_version }}"

metallb_all_pools: >-
  {{ ([{'name': metallb_pool_name, 'addresses': metallb_addresses}]
      if metallb_addresses and metallb_pool_name not in metallb_pools | map(attribute='name') else [])
     + metallb_pools }}
metallb_advertisement_kind: "{{ 'BGPAdvertisement' if metallb_mode == 'bgp' else 'L2Advertisement' }}"
metallb_wanted_interfaces: >-
  {{ [] if metallb_mode == 'bgp'
     else metallb_interfaces.split(',') | map('trim') | select | list if metallb_interfaces is string
     else metallb_interfaces or [] }}

metallb_definition: "{{ lookup('ansible.builtin.template', 'configuration.yml.j2') }}"
