---
tls_gate_hostname: ""
tls_gate_address: ""
tls_gate_http_address: ""
tls_gate_settle_time: 5
tls_gate_grace: 120
tls_gate_timeout: 300
tls_gate_fail_after: ""
tls_gate_fail_on: []
tls_gate_progress: true

tls_gate_middleware: "{{ tls_gate_ingress }}-https-redirect"
tls_gate_reference: "{{ tls_gate_usual_reference }}"
tls_gate_middleware_api_version: traefik.io/v1alpha1

tls_gate_kubectl: "{{ k3s_kubectl_binary | default('k3s kubectl') }}"
tls_gate_kubeconfig: ""
tls_gate_context: ""
tls_gate_retries: 5
tls_gate_delay: 3
