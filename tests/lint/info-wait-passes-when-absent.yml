# A task named "guilty" must be reported by the rule that this file is named after, and no other task.
---
- name: guilty, plain
  kubernetes.core.k8s_info: { kind: Deployment, name: a, wait: true, wait_condition: { type: Available } }
- name: guilty, pairs
  k8s_info: kind=Pod label_selectors=app=b wait=yes
- name: guilty, retried on success
  k8s_info: { kind: Certificate, name: c, wait: yes }
  register: c
  until: c is succeeded
- name: innocent, retried on the resources
  k8s_info: { kind: Deployment, name: d, wait: true }
  register: d
  until: d.resources | length > 0
- { k8s_info: { kind: Deployment, name: seen }, register: seen, until: seen.resources | length > 0 }
- name: innocent, seen just before
  k8s_info: { kind: Deployment, name: seen, wait: true }
- name: innocent, fails when empty
  k8s_info: { kind: Deployment, name: e, wait: true }
  register: e
  failed_when: e.resources | length == 0
- name: innocent, asserted
  k8s_info: { kind: Deployment, name: f, wait: true }
  register: f
- assert: { that: f.resources }
- name: innocent, required next
  k8s_info: { kind: Deployment, name: g, wait: true }
- command: kubectl rollout status deploy/g
- { name: "innocent, no wait", k8s_info: { kind: Deployment, name: h, wait: false } }
- { name: "innocent, a variable decides", k8s_info: { kind: Deployment, name: i, wait: "{{ w }}" } }
- { name: "innocent, all nodes", k8s_info: { kind: Node, wait: true } }
- { name: "innocent, best effort", k8s_info: { kind: Job, name: j, wait: true }, ignore_errors: true }
---
- k8s:
    definition: { kind: Deployment, metadata: { name: web, namespace: shop } }
- { name: "innocent, just created", k8s_info: { kind: Deployment, name: web, namespace: shop, wait: true } }
- { name: "guilty, another was created", k8s_info: { kind: Deployment, name: db, namespace: shop, wait: true } }
- { name: "guilty, another namespace", k8s_info: { kind: Deployment, name: web, namespace: blog, wait: true } }
---
- helm: { name: web, chart_ref: web, release_namespace: shop }
- { name: "guilty, the chart may not hold it", k8s_info: { kind: Deployment, name: web, namespace: shop, wait: true } }
---
- command: kubectl apply -f web.yml
- { name: "guilty, the file may not hold it", k8s_info: { kind: Deployment, name: web, wait: true } }
---
- template: { src: web.j2, dest: /var/lib/rancher/k3s/server/manifests/web.yaml }
- { name: "guilty, k3s may never apply it", k8s_info: { kind: Deployment, name: web, wait: true } }
---
- k8s: { template: operator.yml.j2 }
- k8s: { definition: { kind: Database, metadata: { name: db, namespace: shop } } }
- { name: "guilty, the operator may never create it", k8s_info: { kind: Deployment, name: db, namespace: shop, wait: true } }
---
- k8s:
    definition: |
      kind: Service
      metadata: { name: db, namespace: shop }
      ---
      kind: Deployment
      metadata: { name: web, namespace: shop }
- { name: "innocent, created from text", k8s_info: { kind: Deployment, name: web, namespace: shop, wait: true } }
- { name: "guilty, not in the text", k8s_info: { kind: Deployment, name: db, namespace: shop, wait: true } }
