---
- name: Require addresses, and peers for BGP
  ansible.builtin.assert:
    that:
      - metallb_all_pools | length > 0
      - metallb_all_pools | rejectattr('addresses') | list | length == 0
      - metallb_mode != 'bgp' or metallb_bgp_peers | length > 0
    fail_msg: Set metallb_addresses or metallb_pools, and with metallb_mode bgp also metallb_bgp_peers.
    quiet: true

- name: Wait for MetalLB
  ansible.builtin.import_tasks: wait.yml

- name: Configure MetalLB
  ansible.builtin.import_tasks: configure.yml
  when: metallb_works

# From v0.15.3 on, MetalLB reports what its webhook cannot know, such as a missing Secret.
- name: Ask MetalLB whether it accepts the configuration
  ansible.builtin.import_tasks: validate.yml
  when:
    - metallb_apply is not skipped
    - metallb_found.states.reason not in ['KindNotServed', 'Forbidden']

- name: Say that MetalLB's own verdict cannot be read
  ansible.builtin.debug:
    msg: "Whether MetalLB accepts the configuration is not verified: {{ metallb_found.states.message }}"
  when: metallb_found.states.reason == 'Forbidden'
