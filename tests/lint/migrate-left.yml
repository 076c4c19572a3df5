# The comment above each case gives words of the reason for which `migrate` must leave it.
---
# with a filter
- shell: kubectl get pods | grep web | grep -v Running | wc -l
  register: r
  until: r.stdout == '0'
---
# A pipeline decides
- shell: kubectl get pod a | grep Running
  retries: 30
  delay: 2
---
# more than run kubectl once
- shell: kubectl apply -f a && kubectl wait pod/a --for=condition=Ready
---
# more than run kubectl once
- shell: kubectl wait pod/a --for=condition=Ready || true
---
# more than run kubectl once
- shell: until kubectl get ns a; do sleep 1; done
---
# may hide `--kubeconfig`
- command: "{{ kubectl }} wait pod/a --for=condition=Ready"
---
# kubeconfig: /etc/rancher/k3s/k3s.yaml
- command: k3s kubectl wait pod/a --for=condition=Ready
---
# a kubeconfig of its own
- command: microk8s kubectl wait pod/a --for=condition=Ready
---
# as another user
- command: sudo kubectl wait pod/a --for=condition=Ready
---
# variable of the shell
- shell: kubectl wait pod/a --for=condition=Ready -n $NS
---
# quotes a value
- shell: kubectl wait pod/a --for=condition=Ready -n {{ ns | quote }}
---
# further arguments
- command: kubectl wait pod/a --for=condition=Ready {{ extra_args }}
---
# further arguments
- command: kubectl wait pod {{ item }} --for=condition=Ready
  loop: [-l app=a]
---
# A Jinja statement
- command: "{% if a %} kubectl wait pod/a --for=condition=Ready {% endif %}"
---
# `creates`
- command: kubectl wait pod/a --for=condition=Ready creates=/a
---
# the flag `--as`
- command: kubectl wait pod/a --for=condition=Ready --as bob
---
# K8S_AUTH_
- command: kubectl wait pod/a --for=condition=Ready
  environment: { K8S_AUTH_CONTEXT: b }
---
# several kinds
- command: kubectl wait deploy/a sts/b --for=condition=Ready
---
# their replacements
- command: kubectl wait pod -l app=a --for=delete
---
# Its `--for`
- command: kubectl wait pod/a --for=jsonpath={.status.containerStatuses[0].ready}
---
# one `timeout`
- command: kubectl wait pod/a --for=condition=Ready --timeout=-1s
---
# `failed_when`
- command: kubectl wait pod/a --for=condition=Ready
  failed_when: false
---
# `ignore_errors`
- ignore_errors: true
  block:
    - command: kubectl wait pod/a --for=condition=Ready
---
# reports a change
- command: kubectl wait pod/a --for=condition=Ready
  notify: restart
---
# may be used later
- command: kubectl wait pod/a --for=condition=Ready
  register: r
- debug: { var: r.stdout }
---
# no ready address
- command: kubectl get endpoints web
  retries: 30
  delay: 2
---
# any answer of the API server
- command: kubectl get nodes
  retries: 30
  delay: 2
---
# Its `until`
- command: kubectl get node a
  register: r
  until: "'Ready' in r.stdout"
---
# Its `until`
- k8s_info: { kind: Pod, name: a, namespace: shop }
  register: r
  until: r.resources[0].status.phase == 'Running' or r.attempts > 3
---
# Its `until`
- k8s_info: { kind: Pod, name: a, namespace: shop }
  register: r
  until: r.resources[0].status.failed | default(0) == 0
---
# Its `until`
- k8s_info: { kind: Pod, name: a, namespace: shop }
  register: r
  until: other.resources | length > 0
---
# only the first match
- k8s_info: { kind: Pod }
  register: r
  until: r.resources[0].status.phase == 'Running'
---
# an exact count
- k8s_info: { kind: Node }
  register: r
  until: r.resources | length == 3
---
# before there is any object
- k8s_info: { kind: Pod, field_selectors: [status.phase!=Running] }
  register: r
  until: r.resources | length == 0
---
# only until the call succeeds
- k8s_info: { kind: Pod, name: a, namespace: shop }
  register: r
  until: r is succeeded
---
# without `wait: true`
- k8s_info: { kind: Pod, name: a, namespace: shop, wait_condition: { type: Ready } }
---
# `api_version`
- k8s_info: { kind: Deployment, name: web, namespace: shop, api_version: extensions/v1beta1, wait: true }
---
# `api_version`
- k8s_info: { kind: Certificate, name: a, wait: true }
---
# no `namespace`
- k8s_info: { kind: Pod, name: a, wait: true }
---
# return_resources: true
- k8s_info: { kind: Pod, name: a, namespace: shop }
  register: r
  until: r.resources | length > 0
- set_fact: { a: "{{ r.resources[0] }}" }
---
# would refuse it
- k8s_info: { kind: Pod, label_selectors: ["a b c"], wait: true }
---
# return_content: true
- uri: { url: "http://a" }
  register: r
  until: r.status == 200
- set_fact: { a: "{{ r.json }}" }
---
# a redirect
- uri: { url: "http://a", follow_redirects: none }
  register: r
  until: r.status == 200
---
# `search_regex`
- wait_for: { port: 22, search_regex: SSH }
---
# Its `delay`
- wait_for: { port: 22, delay: 10 }
---
# a port to open
- wait_for: { port: 22, state: stopped }
---
# { check: manifest, src: shop.yml }
- command: kubectl apply -f shop.yml
- pause: { seconds: 30 }
---
# in braces
- { command: kubectl wait pod/a --for=condition=Ready }
---
# shares YAML
- &wait
  command: kubectl wait pod/a --for=condition=Ready
- <<: *wait
  name: again
---
# further arguments
- command: kubectl rollout status deploy/web {{ extra }}
---
# further arguments
- command: kubectl wait pod {{ pods }} --for=condition=Ready
---
# further arguments
- command: kubectl wait pod {{ item.name }} --for=condition=Ready
  loop: [{ name: a b }]
---
# further arguments
- command: kubectl wait pod/a {{ item }} --for=condition=Ready
  loop: [node/b]
---
# `namespace` may be empty
- command: kubectl wait pod/a --for=condition=Ready --namespace={{ ns | default('') }}
---
# `address` may be empty or unset
- wait_for: { port: 22, host: "{{ h | default(omit) }}" }
---
# `name` may be empty or unset
- k8s_info: { kind: Pod, name: "{{ a | ternary(b, omit) }}", namespace: shop, wait: true }
---
# may be 0
- command: kubectl rollout status deploy/web --timeout={{ t | default(0) }}s
---
# K8S_AUTH_
- command: kubectl wait pod/a --for=condition=Ready
  environment: "{{ unknown }}"
---
# alpha or beta
- k8s_info: { api_version: a.example/v1alpha2, kind: A, name: a, wait: true }
---
# alpha or beta
- k8s_info: { api_version: a.example/v1beta1, kind: A, name: a }
  register: r
  until: r.resources == []
---
# Its `until`
- command: kubectl get cm a -o jsonpath={.data.on}
  register: r
  until: r.stdout != ''
---
# being deleted
- command: kubectl wait ns/a --for=jsonpath={.status.phase}=Terminating
