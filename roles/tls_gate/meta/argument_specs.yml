---
argument_specs:
  main:
    short_description: Publish and redirect to HTTPS only while the certificate exists
    description:
      - Waits for cert-manager to issue the certificates of an Ingress, and sets the facts C(tls_gate_url),
        C(tls_gate_stage) and C(tls_gate_redirect).
      - Attaches a temporary Traefik redirect while they are ready, and removes it when they are not.
        A certificate that never comes does not fail the play.
      - Run it on one host that has kubectl and a kubeconfig. The host needs no Python.
    author: The kube-converge contributors
    options:
      tls_gate_ingress:
        description: The Ingress's name.
        type: str
        required: true
      tls_gate_namespace:
        description: The Ingress's namespace.
        type: str
        required: true
      tls_gate_hostname:
        description: Which host of the Ingress to publish, if it has several. The redirect waits for all of them.
        type: str
        default: ""
      tls_gate_address:
        description: The ingress controller's C(HOST[:PORT]). If set, also wait until the certificate is served there.
        type: str
        default: ""
      tls_gate_http_address:
        description: Where the ingress controller serves plain HTTP, if not on port 80 of the address for HTTPS.
        type: str
        default: ""
      tls_gate_settle_time:
        description: Seconds for which the site must keep answering once the redirect is attached.
        type: int
        default: 5
      tls_gate_grace:
        description: How long issuing may take before plain HTTP is published, in seconds or as V(2m).
        type: raw
        default: 120
      tls_gate_timeout:
        description: The limit of the wait, in seconds or as V(5m).
        type: raw
        default: 300
      tls_gate_middleware:
        description: The name of the Middleware that the role makes and deletes. Defaults to C(INGRESS-https-redirect).
        type: str
      tls_gate_reference:
        description:
          - Traefik's name for that Middleware. Defaults to C(NAMESPACE-NAME@kubernetescrd).
          - With Traefik's C(safeNaming) it is C(NAMESPACE_NAME@kubernetescrd).
        type: str
      tls_gate_middleware_api_version:
        description: Traefik before 2.10 needs V(traefik.containo.us/v1alpha1).
        type: str
        default: traefik.io/v1alpha1
      tls_gate_kubectl:
        description: The command that makes the changes. Defaults to C(k3s_kubectl_binary), else V(k3s kubectl).
        type: str
      tls_gate_kubeconfig:
        description: The path of a kubeconfig on the host, for both the checks and kubectl.
        type: str
        default: ""
      tls_gate_context:
        description: The kubeconfig's context, for both the checks and kubectl.
        type: str
        default: ""
      tls_gate_fail_after:
        description: End a wait that has shown a fault for this long, in seconds or as V(1m). By default a fault is waited out.
        type: raw
        default: ""
      tls_gate_fail_on:
        description: Only these reasons count as faults. Without O(tls_gate_fail_after), they end a wait at once.
        type: list
        elements: str
        default: []
      tls_gate_progress:
        description: Whether a wait prints what it is waiting for.
        type: bool
        default: true
      tls_gate_retries:
        description: How often a failed kubectl command is tried again.
        type: int
        default: 5
      tls_gate_delay:
        description: Seconds between those attempts.
        type: int
        default: 3
