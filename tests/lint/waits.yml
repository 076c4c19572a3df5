# One wait of each shape that `migrate` rewrites. tests/ansible/test_migrate.py runs them before and after.
- name: kubectl wait for a condition
  command: kubectl -n {{ ns }} wait pod -l app=web --for=condition=Ready --timeout={{ seconds }}s
- name: kubectl wait for Available, in mid-rollout
  shell: kubectl --kubeconfig {{ config }} -n {{ ns }} wait deploy/rolling --for=condition=Available --timeout={{ seconds }}s
- name: kubectl wait for a field
  command: kubectl -n {{ ns }} wait pod/one --for=jsonpath='{.status.phase}'=Running --timeout={{ seconds }}s
- name: kubectl wait for a deletion
  command: kubectl -n {{ ns }} wait cm/old --for=delete --timeout={{ seconds }}s
- name: kubectl wait for a creation
  command: kubectl -n {{ ns }} wait cm/new --for=create --timeout={{ seconds }}s
- name: rollout status
  command: kubectl -n {{ ns }} rollout status deployment/web --timeout={{ seconds }}s
- name: rollout status of a DaemonSet, which may have no node
  command: kubectl -n {{ ns }} rollout status ds/agent --timeout={{ seconds }}s
- name: get by name
  command: kubectl get namespace {{ wanted_namespace }}
  retries: "{{ seconds }}"
  delay: 0
- name: get a field
  command: kubectl -n {{ ns }} get pod one -o jsonpath={.status.phase}
  register: phase
  until: phase.stdout == 'Running'
  retries: "{{ seconds }}"
  delay: 0
- name: get any text
  command: kubectl -n {{ ns }} get secret new -o jsonpath={.data.token}
  register: token
  until: token.stdout != ''
  retries: "{{ seconds }}"
  delay: 0
- name: get readyz
  command: kubectl --kubeconfig {{ other_config }} get --raw /readyz
  retries: "{{ seconds }}"
  delay: 0
- name: k8s_info waits by kind
  kubernetes.core.k8s_info: { kind: Deployment, name: web, namespace: "{{ ns }}", wait: true, wait_sleep: 1, wait_timeout: "{{ seconds }}" }
- name: k8s_info waits for a condition
  kubernetes.core.k8s_info:
    kind: Pod
    label_selectors: [app=web]
    namespace: "{{ ns }}"
    kubeconfig: "{{ config }}"
    wait: true
    wait_condition: { type: Ready, status: "True" }
    wait_sleep: 1
    wait_timeout: "{{ seconds }}"
- name: k8s_info until it exists
  kubernetes.core.k8s_info: { kind: ConfigMap, name: new, namespace: "{{ ns }}" }
  register: new
  until: new.resources | length > 0
  retries: "{{ seconds }}"
  delay: 0
- name: k8s_info until it is gone, perhaps with its kind
  kubernetes.core.k8s_info: { api_version: "{{ old_version }}", kind: "{{ old_kind }}", name: old, namespace: "{{ ns }}" }
  register: old
  until: old.resources | length == 0
  retries: "{{ seconds }}"
  delay: 0
- name: k8s_info until fields compare
  kubernetes.core.k8s_info: { api_version: apps/v1, kind: Deployment, name: web, namespace: "{{ ns }}" }
  register: web
  until: web.resources[0].status.readyReplicas | default(0) == web.resources[0].spec.replicas
  retries: "{{ seconds }}"
  delay: 0
- name: k8s_info until a field and a condition hold
  kubernetes.core.k8s_info: { kind: Pod, name: one, namespace: "{{ ns }}" }
  register: one
  until:
    - one.resources[0].status.phase == 'Running'
    - one.resources[0].status.conditions | selectattr('type', 'eq', 'Ready') | selectattr('status', 'eq', 'True') | list | length > 0
  retries: "{{ seconds }}"
  delay: 0
- name: k8s_info until a Secret has a key
  kubernetes.core.k8s_info: { kind: Secret, name: new, namespace: "{{ ns }}" }
  register: secret
  until: secret.resources[0].data.token is defined and secret.resources[0].metadata.namespace != 'default'
  retries: "{{ seconds }}"
  delay: 0
- name: uri until a text
  uri: { url: "{{ site }}/page", return_content: true, validate_certs: "{{ seconds > 1 }}" }
  register: page
  until: page.status == 200 and 'Welcome' in page.content
  retries: "{{ seconds }}"
  delay: 0
- name: uri until a status
  uri: url={{ site }}/healthz
  register: health
  until: health.status == 200
  retries: "{{ seconds }}"
  delay: 0
- name: wait_for a port
  wait_for: { port: "{{ open_port }}", timeout: "{{ seconds }}" }
