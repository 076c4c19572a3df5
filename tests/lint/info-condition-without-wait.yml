# A task named "guilty" must be reported by the rule that this file is named after, and no other task.
---
- { name: "guilty, no wait", k8s_info: { kind: Node, wait_condition: { type: Ready } } }
- { name: "guilty, only a timeout", kubernetes.core.k8s_info: { kind: Node, wait_condition: { type: Ready }, wait_timeout: 60 } }
- { name: "guilty, turned off", k8s_info: { kind: Node, wait: false, wait_condition: { type: Ready } } }
- name: guilty, retried only until it exists
  k8s_info: { kind: Pod, name: a, namespace: shop, wait_condition: { type: Ready } }
  register: a
  until: a.resources | default([]) | length > 0
- name: innocent, until tests the status
  k8s_info: { kind: Pod, name: b, namespace: shop, wait_condition: { type: Ready } }
  register: b
  until: b.resources[0].status.phase | default('') == 'Running'
- { name: "innocent, it waits", k8s_info: { kind: Node, wait: yes, wait_condition: { type: Ready } } }
- { name: "innocent, a variable decides", k8s_info: { kind: Node, wait: "{{ w }}", wait_condition: { type: Ready } } }
- { name: "innocent, no condition", k8s_info: { kind: Node } }
---
- module_defaults: { k8s_info: { wait: true } }
  block:
    - { name: "innocent, by default", k8s_info: { kind: Node, wait_condition: { type: Ready } } }
