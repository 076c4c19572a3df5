---
- name: Verify
  hosts: server[0]
  become: true
  gather_facts: false
  vars:
    shop_namespace: shop
  tasks:
    - name: The cluster and the shop work
      converge.k8s.kube_converge:
        namespace: "{{ shop_namespace }}"
        fail_after: 1m
        checks:
          - { check: api }
          - { check: resource, kind: Deployment, min_count: 2 }
          - { check: resource, kind: Service, name: web }
          - { check: webhook, service: policy }
