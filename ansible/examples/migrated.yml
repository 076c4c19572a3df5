---
- name: Deploy the shop
  hosts: localhost
  gather_facts: false
  vars:
    shop_namespace: shop
  tasks:
    - name: Create the Deployment
      kubernetes.core.k8s:
        namespace: "{{ shop_namespace }}"
        definition:
          apiVersion: apps/v1
          kind: Deployment
          metadata: { name: web }
          spec:
            selector: { matchLabels: { app: web } }
            template:
              metadata: { labels: { app: web } }
              spec:
                containers: [{ name: web, image: "nginx:1.29" }]

    - name: Wait for the rollout
      converge.k8s.kube_converge:
        check: resource
        kind: deployment
        name: web
        namespace: "{{ shop_namespace }}"
        timeout: 2m
