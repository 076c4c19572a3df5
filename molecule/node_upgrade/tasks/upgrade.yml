---
- name: Leave the node in a state that its agent cannot work with
  ansible.builtin.file:
    path: "{{ run_directory }}/incompatible"
    state: touch
    mode: "0644"
  when: breaks_agent | default(false)

# The flag --version changes only what the kubelet reports.
- name: Restart the kubelet as the new version
  ansible.builtin.command: "{{ restart_kubelet }} --version={{ target_version }} {{ kubelet_flags | default('') }}"
  changed_when: true
