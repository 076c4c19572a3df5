---
# The metal_lb_* fallbacks and the object names are those of timothystewart6/k3s-ansible, so its
# inventories work as they are and the objects that it made are taken over.
metallb_addresses: "{{ metal_lb_ip_range | default([]) }}"
metallb_pools: []
metallb_mode: "{{ metal_lb_mode | default('layer2') }}"
metallb_interfaces: "{{ metal_lb_interfaces | default([]) }}"
metallb_bgp_peers: >-
  {{ [{'name': 'default', 'myASN': metal_lb_bgp_my_asn, 'peerASN': metal_lb_bgp_peer_asn,
       'peerAddress': metal_lb_bgp_peer_address}] if metal_lb_bgp_peer_address is defined else [] }}
metallb_pool_name: first-pool
metallb_advertisement_name: default

metallb_namespace: metallb-system
metallb_controller_name: controller
metallb_speaker_name: speaker
metallb_webhook_service: ""

metallb_manifest: ""
metallb_controller_version: "{{ metal_lb_controller_tag_version | default('') }}"
metallb_speaker_version: "{{ metal_lb_speaker_tag_version | default(metallb_controller_version) }}"
metallb_image_repository: quay.io/metallb

metallb_kubectl: "{{ k3s_kubectl_binary | default('k3s kubectl') }}"
metallb_kubeconfig: ""
metallb_context: ""
metallb_timeout: "{{ metal_lb_available_timeout | default(240) }}"
metallb_fail_after: ""
metallb_fail_on: []
metallb_progress: true
metallb_settle_time: 5
metallb_retries: 5
metallb_delay: 3
