# A task named "guilty" must be reported by the rule that this file is named after, and no other task.
---
- command: kubectl apply -f shop.yml
- debug: { msg: applied }
- { name: "guilty, after apply", command: kubectl wait pod -l app=shop --for=condition=Ready }
- { name: "innocent, after another wait", command: kubectl wait pod -l app=db --for=condition=Ready }
---
- kubernetes.core.k8s: { src: shop.yml }
- { name: "guilty, all pods", shell: "{{ kubectl }} -n shop wait --for condition=ready pods --all" }
---
- command: helm upgrade --install shop ./shop
- { name: "guilty, after helm", command: oc wait po --selector=app=shop --for=condition=Ready }
---
- name: guilty, in one script
  shell: |
    kubectl apply -f shop.yml
    kubectl wait --for=condition=Ready pod -lapp=shop
---
- copy: { src: shop.yml, dest: /var/lib/rancher/k3s/server/manifests/ }
- { name: "guilty, k3s applies it later", command: kubectl wait deploy -l app=shop --for=condition=Available }
---
- command: kubectl apply -f shop.yml
- { name: "innocent, retried", command: kubectl wait pod -l app=shop --for=condition=Ready, retries: 9 }
- command: kubectl apply -f shop.yml
- { name: "innocent, deletion", command: kubectl wait pod -l app=old --for=delete }
- command: kubectl apply -f shop.yml
- { name: "innocent, waits for creation", command: kubectl wait pod -l app=shop --for=create --for=condition=Ready }
- command: kubectl apply -f shop.yml
- { name: "innocent, by name", command: kubectl wait deploy/shop --for=condition=Available }
- command: kubectl apply -f shop.yml
- { name: "innocent, apply made them", command: kubectl wait deploy --all --for=condition=Available }
---
- command: kubectl apply -f shop.yml
- command: kubectl rollout status deploy/shop
- { name: "innocent, after the rollout", command: kubectl wait pod -l app=shop --for=condition=Ready }
---
- helm: { name: shop, chart_ref: shop, wait: true }
- { name: "innocent, helm has waited", command: kubectl wait pod -l app=shop --for=condition=Ready }
---
- command: kubectl create namespace shop
- command: kubectl run shop --image=shop -l app=shop
- { name: "innocent, the pod itself was made", command: kubectl wait pod -l app=shop --for=condition=Ready }
---
- name: innocent, retried by the shell
  shell: kubectl apply -f shop.yml; until kubectl wait pod -l app=shop --for=condition=Ready; do :; done
---
- { name: "innocent, nothing was created", command: kubectl wait pod -l app=shop --for=condition=Ready }
