# The comment above each case gives the options that `migrate` must write for its first task.
---
# { check: resource, kind: pod, namespace: shop, label_selectors: app=web, condition: Ready, timeout: 30s }
- command: kubectl -n shop wait pod -l app=web --for condition=Ready
---
# { check: resource, kind: deploy, name: [a, b], state: present, condition: Available, context: prod, kubeconfig: /k, timeout: 5m }
- command: k3s kubectl --kubeconfig /k --context=prod wait deploy/a deploy/b --for=condition=Available --timeout=5m
---
# { check: resource, kind: pods, all_namespaces: true, condition: Ready, timeout: 2850 }
- command: kubectl wait pods --all -A --for=condition=Ready --timeout=1m30s
  register: r
  until: r.rc == 0
  retries: 30
  delay: 2
---
# { check: resource, kind: pvc, name: "{{ item }}", jsonpath: "{.status.phase}", value: Bound, kubeconfig: "{{ k }}", timeout: "{{ t }}s" }
- shell: KUBECONFIG={{ k }} {{ bin }}/kubectl wait pvc/{{ item }} --for=jsonpath='{.status.phase}'=Bound --timeout={{ t }}s >/dev/null
---
# { check: resource, kind: ns, name: old, state: absent, timeout: 30s }
- command: { argv: [oc, wait, ns/old, --for=delete] }
---
# { check: resource, kind: deploy, name: web, timeout: 1h }
- command: kubectl rollout status deploy/web
  register: r
- { debug: { msg: done }, when: r is not skipped }
---
# { check: resource, kind: ds, field_selectors: metadata.name=gpu, timeout: 9s }
- command: kubectl rollout status ds gpu -w --timeout 9s
---
# { check: namespace, name: shop, timeout: 15 }
- command: kubectl get namespace shop
  register: r
  until: r is succeeded
---
# { check: resource, kind: secret, name: a, state: present, timeout: "{{ n | int * 5 }}" }
- command: kubectl get secret a
  retries: "{{ n }}"
---
# { check: resource, kind: pod, name: a, jsonpath: "{.status.phase}", value: Running, timeout: 60 }
- command: kubectl get pod a -o jsonpath={.status.phase}
  register: r
  until: r.stdout == 'Running'
  retries: 30
  delay: 2
---
# { check: resource, kind: svc, name: a, jsonpath: "{.status.loadBalancer.ingress[0].ip}", timeout: 60 }
- command: kubectl get svc a -o jsonpath='{.status.loadBalancer.ingress[0].ip}'
  register: r
  until: r.stdout | length > 0
  retries: 30
  delay: 2
---
# { check: api, timeout: 60 }
- command: kubectl get --raw /readyz
  retries: 30
  delay: 2
---
# { check: resource, kind: Deployment, name: web, namespace: shop, timeout: 120 }
- k8s_info: { kind: Deployment, name: web, namespace: shop, api_version: v1, wait: true }
---
# { check: resource, kind: Service, name: a, namespace: shop, state: present, kubeconfig: /k, timeout: 9 }
- k8s_info: { kind: Service, name: a, namespace: shop, wait: yes, wait_timeout: 9, kubeconfig: /k }
---
# { check: resource, kind: Node, condition: DiskPressure=False, timeout: 120 }
- k8s_info: { kind: Node, wait: true, wait_condition: { type: DiskPressure, status: false } }
---
# { check: resource, api_version: a.example/v1, kind: A, all_namespaces: true, state: absent, timeout: 60 }
- k8s_info: { api_version: a.example/v1, kind: A }
  register: r
  until: r.resources == []
  retries: 30
  delay: 2
---
# { check: resource, kind: Pod, name: a, namespace: shop, jsonpath: "{.status.phase}", value: [Running, "{{ a.b }}"], timeout: 60 }
- k8s_info: { kind: Pod, name: a, namespace: shop }
  register: r
  until: r.resources and r.resources[0].status is defined and r.resources[0].status.phase in ['Running', a.b]
  retries: 30
  delay: 2
---
# { check: resource, kind: Deployment, name: web, namespace: shop, state: present, expression: "status.?readyReplicas.orValue(0) == spec.replicas", timeout: 60 }
- k8s_info: { kind: Deployment, name: web, namespace: shop }
  register: r
  until: r.resources[0].status.readyReplicas | default(0) == r.resources[0].spec.replicas
  retries: 30
  delay: 2
---
# { check: resource, kind: Pod, name: a, namespace: shop, condition: Ready, timeout: 60 }
- k8s_info: { kind: Pod, name: a, namespace: shop }
  register: r
  until: r.resources[0].status.conditions | selectattr('type', 'eq', 'Ready') | map(attribute='status') | first == 'True'
  retries: 30
  delay: 2
---
# { check: http, url: "https://a/b", insecure: true, status: 200, contains: ok, timeout: 60 }
- uri: { url: "https://a/b", validate_certs: no, return_content: true, status_code: [200, 503] }
  register: r
  until: r.status == 200 and 'ok' in r.content
  retries: 30
  delay: 2
---
# { check: tcp, address: "::1", port: 6443, timeout: 300 }
- wait_for: { host: "::1", port: 6443, sleep: 2 }
---
# { check: resource, kind: pod, name: "{{ pod_name }}", namespace: "{{ ns }}", condition: Ready, timeout: 30s }
- command: kubectl wait pod {{ pod_name }} --for=condition=Ready --namespace={{ ns }}
  environment: { KUBECONFIG: "{{ unknown }}" }
---
# { check: resource, kind: pod, name: "{{ item.which }}", condition: Ready, timeout: 30s }
- command: kubectl wait pod {{ item.which }} --for=condition=Ready
  loop: [{ which: a, note: two words }]
---
# { check: tcp, address: "{{ h | default('a') }}", port: 22, timeout: 300 }
- wait_for: { port: 22, host: "{{ h | default('a') }}" }
---
# { check: resource, kind: deploy, name: web, timeout: 1h }
- command: kubectl rollout status deploy/web --timeout=0m
---
# { check: resource, kind: deploy, name: web, timeout: "{{ t | default(9) }}s" }
- command: kubectl rollout status deploy/web --timeout={{ t | default(9) }}s
---
# { check: resource, api_version: a.example/v1alpha2, kind: A, name: a, state: present, timeout: 15 }
- k8s_info: { api_version: a.example/v1alpha2, kind: A, name: a }
  register: r
  until: r.resources | length > 0
---
# { check: resource, kind: secret, name: a, jsonpath: "{.data.on}", timeout: 15 }
- command: kubectl get secret a -o jsonpath={.data.on}
  register: r
  until: r.stdout != ''
