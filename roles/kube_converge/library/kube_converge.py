"""The manual of kube_converge. Its action plugin does the work."""

DOCUMENTATION = r"""
module: kube_converge
short_description: Wait until a Kubernetes cluster really works
version_added: 0.1.0
author: The kube-converge contributors (!UNKNOWN)
description:
  - Runs checks concurrently under one deadline, and passes when all required ones are ready at the same time.
  - Give a list of O(checks), or one O(check) with its options. A task with O(kind) and neither is read as a pasted C(k8s_info) task.
  - Finding nothing is never a pass, and a failure names its cause. Transient API errors are retried inside, so a task needs no C(until).
  - Never changes the cluster, and prints what it is waiting for.
notes:
  - The host needs neither kubectl nor Python, except that C(async) needs Python.
  - The binary is uploaded once per host and user. The variable C(kube_converge_cache_dir) says where to keep
    it, and C(kube_converge_binary) names your own build on the controller.
  - A task without its own O(kubeconfig) or O(host) takes the connection options that C(module_defaults) give
    to kubernetes.core. It fails if they name two clusters.
  - Without O(kubeconfig), the module tries E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG), C(~/.kube/config), the
    files of k3s, RKE2 and kubeadm, and then the pod's service account.
attributes:
  action_group:
    description: Takes the C(module_defaults) of C(group/converge.k8s.k8s).
    support: full
    membership: [converge.k8s.k8s]
  check_mode:
    description: Looks once, warns about what is not ready, and does not fail. The keyword C(check_mode=false) gives a real gate.
    support: full
  diff_mode:
    description: Changes nothing, so has nothing to show.
    support: none
  async:
    description: Can run in the background.
    support: full
# scripts/docs writes the rest from `kube-converge schema`.
options:
  checks:
    description:
      - "Checks to run concurrently, each a mapping with C(check) and its options."
    type: list
    elements: dict
  timeout:
    description:
      - "One deadline for everything: seconds, or 240s, 5m, 1m30s. 0 looks once. The default is V(300)."
      - "An entry of C(checks) may have its own, no longer than the run's."
    type: raw
    aliases: [wait_timeout]
  stable_for:
    description:
      - "How long everything must stay ready, with probes repeated."
    type: raw
    default: 0
  fail_after:
    description:
      - "Fail a check that has shown a fault, as opposed to progress, for this long without a break. By
        default a fault is waited out."
      - "An entry of C(checks) may have its own, in place of the run's."
    type: raw
  fail_on:
    description:
      - "Only these reasons count as faults. Without C(fail_after), they fail the check at once."
      - "An entry of C(checks) may have its own, in place of the run's."
    type: list
    elements: str
  progress:
    description:
      - "Whether to print what the run is waiting for."
    type: bool
    default: true
  namespace:
    description:
      - "The namespace of checks that name none. The default is the context's."
      - "Each entry of C(checks) may name its own."
    type: str
  strict:
    description:
      - "Hold a check that would pass with a warning, or with something unverified."
    type: bool
    default: false
  logs:
    description:
      - "How many of its last log lines to return for a container at fault, up to 200. Logs may hold secrets."
    type: int
    default: 0
  health_rules:
    description:
      - "Rules by kind that replace the built-in ones, shaped as Flux's healthCheckExprs: a list, YAML text or
        a file."
    type: raw
  kubeconfig:
    description:
      - "The path of a kubeconfig, or its content as a mapping."
    type: raw
  context:
    description:
      - "The kubeconfig context to use."
    type: str
  host:
    description:
      - "The URL of the API server."
    type: str
  api_key:
    description:
      - "A bearer token for the API server."
    type: str
  ca_cert:
    description:
      - "The file of CA certificates that verify the API server."
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description:
      - "The client certificate file."
    type: path
    aliases: [cert_file]
  client_key:
    description:
      - "The client key file."
    type: path
    aliases: [key_file]
  validate_certs:
    description:
      - "Whether to verify the API server's certificate."
    type: bool
    aliases: [verify_ssl]
  proxy:
    description:
      - "The URL of a proxy to the API server."
    type: str
  no_proxy:
    description:
      - "Hosts, domains and CIDR ranges, joined by commas, at which the API server is reached without a
        proxy."
    type: str
  proxy_headers:
    description:
      - "For the proxy to the API server: a mapping with C(proxy_basic_auth), C(basic_auth) or C(user_agent)."
    type: raw
  username:
    description:
      - "The user name for basic authentication to the API server."
    type: str
  password:
    description:
      - "The password for basic authentication to the API server."
    type: str
  impersonate_user:
    description:
      - "The user or service account to act as."
    type: str
  impersonate_groups:
    description:
      - "The groups to act as, beside C(impersonate_user)."
    type: list
    elements: str
  persist_config:
    description:
      - "Accepted as in kubernetes.core, and does nothing: no kubeconfig is ever written."
    type: bool
  check:
    description:
      - "Which check to run."
      - "V(admission): Wait until a server-side dry run of every object is accepted."
      - "V(api): Wait until the API server reports itself ready."
      - "V(certificate): Wait until cert-manager has issued a certificate."
      - "V(doctor): Look at the whole cluster: what has not converged, and why."
      - "V(helm): Wait until a Helm release is deployed, and everything that it declares has converged; or
        until it is gone."
      - "V(http): Wait until a URL, an Ingress or every backend of a Service answers a GET as expected."
      - "V(manifest): Wait until everything that a manifest declares has converged, or is gone."
      - "V(namespace): Wait until a namespace exists and is Active, or is gone."
      - "V(node): Wait until nodes are ready, can be drained, or are drained."
      - "V(resource): Wait until objects of any kind are ready, present or absent."
      - "V(tcp): Wait until an address, or every backend of a Service, accepts a TCP connection."
      - "V(webhook): Wait until every backend of a webhook answers with a certificate that the API server
        trusts."
    type: str
    choices: [namespace, webhook, resource, certificate, admission, manifest, helm, http, tcp, node, api, doctor]
  id:
    description:
      - "A name for the check in the result."
    type: str
  required:
    description:
      - "If false, the check is waited for and then only warns."
    type: bool
    default: true
  definition:
    description:
      - "With V(admission) or V(manifest): An object, a list of objects, or YAML text with any number of
        documents."
    type: raw
  src:
    description:
      - "With V(admission) or V(manifest): A manifest file, a directory of them, or a list of either, on the
        host where the check runs."
    type: path
  template:
    description:
      - "With V(admission) or V(manifest): A Jinja template on the controller, or a list of them, as in
        kubernetes.core. Only in Ansible."
    type: raw
  version:
    description:
      - "With V(api): The version that the API server must have, such as 1.34 or v1.34.3+k3s1. Parts that are
        left out match anything."
      - "With V(node): The version that the kubelet must have, such as 1.34, v1.34.3 or v1.34.3+k3s1. The
        parts that are left out match anything."
    type: str
  name:
    description:
      - "With V(certificate): The name of the Certificate."
      - "With V(helm): The name of the release."
      - "With V(namespace): The namespace to wait for."
      - "With V(node): The node's name, or a list of names that must all exist. Without it, every node that
        matches is checked."
      - "With V(resource): The object's name, or a list of names that must all exist. KIND/NAME gives the kind
        too. Without a name, every match counts."
    type: raw
  ingress:
    description:
      - "With V(certificate): Check the Certificates of this Ingress's TLS hosts."
      - "With V(http): Ask for this Ingress's hosts at its addresses, with no help from DNS."
    type: str
  hostname:
    description:
      - "With V(certificate) or V(http): Check only this host of the Ingress."
    type: str
  grace:
    description:
      - "With V(certificate): How long issuing may take, counted from the cluster's own timestamps and not
        from the start of the run."
    type: raw
    default: 120
  address:
    description:
      - "With V(certificate): HOST or HOST:PORT at which the issued certificate must be served."
      - "With V(tcp): The HOST:PORT to connect to. This needs no cluster."
    type: str
  baseline:
    description:
      - "With V(doctor): The registered result of an earlier C(doctor), or a file that holds it. What was
        already unhealthy then only warns."
    type: raw
  state:
    description:
      - "With V(helm): With C(absent), wait until the release is uninstalled, and its objects and their pods
        are gone. The default is V(ready)."
      - "With V(manifest): With C(absent), wait until the objects and the pods of their workloads are gone.
        The default is V(ready)."
      - "With V(namespace): With C(absent), wait until the namespace is gone. The default is V(ready)."
      - "With V(node): The state that every node must be in. The default is V(ready)."
      - "With V(resource): The state that every match must be in. The default is V(ready)."
    type: str
    choices: [ready, absent, drainable, drained, present]
  chart_version:
    description:
      - "With V(helm): The exact version of the chart that the newest revision must have."
    type: str
  revision:
    description:
      - "With V(helm): The number that the newest revision must have. An older one is waited out, and a newer
        one, such as a rollback, fails."
    type: int
  url:
    description:
      - "With V(http): The URL to get. This needs no cluster. C(user:password@) is sent as basic
        authentication."
    type: str
  service:
    description:
      - "With V(http) or V(tcp): Check every backend of this Service: NAME or NAMESPACE/NAME."
      - "With V(webhook): Check the webhooks that call this Service: NAME or NAMESPACE/NAME."
    type: str
  port:
    description:
      - "With V(http): The Service's port, by number or name, if it has several. For an Ingress, a port other
        than 80 or 443."
      - "With V(tcp): The Service's port, by number or name, if it has several. Or the port of an C(address)
        that has none."
    type: str
  min_count:
    description:
      - "With V(http) or V(tcp) or V(webhook): Pass with this many working backends of the Service, while
        other pods are not Ready. A backend that gets connections must still work."
      - "With V(node): How many nodes must match. The default is V(1)."
      - "With V(resource): How many objects must match. The default is V(1)."
    type: int
  scheme:
    description:
      - "With V(http): The default is https for a Service's port that is 443 or named https, and for an
        Ingress's TLS hosts."
    type: str
    choices: [http, https]
  path:
    description:
      - "With V(http): The path and query to get. It is appended to C(url). The default is C(/), or a path
        that the Ingress routes."
    type: str
  status:
    description:
      - "With V(http): The status codes that pass. The default is any 2xx. A redirect that is listed is not
        followed."
    type: list
    elements: str
    aliases: [status_code]
  contains:
    description:
      - "With V(http): Text that the first MiB of the body must hold."
    type: str
  return_content:
    description:
      - "With V(http): Return the body in C(details.content), and in C(details.json) if it is JSON."
    type: bool
    default: false
  headers:
    description:
      - "With V(http): A mapping of request headers. They go to no other host, and into no output. C(Host)
        names the site and its certificate, while the connection still goes to the address."
    type: raw
  ca_bundle:
    description:
      - "With V(http): The CA certificates that verify the server, as a file, PEM text or that text in base64.
        The default is this host's trust store."
    type: path
  insecure:
    description:
      - "With V(http): Accept any certificate from the server. C(validate_certs) applies only to the API
        server."
    type: bool
    default: false
  label_selectors:
    description:
      - "With V(node) or V(resource): Label selectors, all of which must match."
    type: list
    elements: str
  kind:
    description:
      - "With V(resource): The kind, spelt as for kubectl, or a list of kinds whose matches count together.
        KIND/NAME, such as deploy/web, gives the name too."
    type: raw
  api_version:
    description:
      - "With V(resource): The API version, where the kind alone is ambiguous."
    type: str
    aliases: [api]
  field_selectors:
    description:
      - "With V(resource): Field selectors, all of which must match."
    type: list
    elements: str
  all_namespaces:
    description:
      - "With V(resource): Look in every namespace."
    type: bool
    default: false
  condition:
    description:
      - "With V(resource): A condition to wait for: Type, Type=Status, or a mapping of type, status and
        reason. Of a list, all must hold."
    type: raw
    aliases: [wait_condition]
  jsonpath:
    description:
      - "With V(resource): A JSONPath, such as {.status.phase}. Without C(value), it must find something that
        is not empty, false or 0."
    type: str
  value:
    description:
      - "With V(resource): What the JSONPath must find. Of a list, any one will do."
    type: raw
  expression:
    description:
      - "With V(resource): CEL over the object's top-level keys that must be true, such as
        status.readyReplicas >= 2."
    type: str
  fail_expression:
    description:
      - "With V(resource): CEL that ends the wait as failed when it is true."
    type: str
  min_ready:
    description:
      - "With V(resource): Pass when this many matches are in the state asked for, whatever the others are."
    type: int
  return_resources:
    description:
      - "With V(resource): Return the matching objects, without any Secret's data."
    type: bool
    default: false
  hidden_fields:
    description:
      - "With V(resource): Fields to leave out of the returned objects, such as spec.containers[0].env."
    type: list
    elements: str
  metadata_only:
    description:
      - "With V(resource): Return only the metadata of the objects."
    type: bool
    default: false
  wait:
    description:
      - "With V(resource): If false, look once, whatever the timeout."
    type: bool
    default: true
  wait_sleep:
    description:
      - "With V(resource): Accepted for a pasted k8s_info task, and not used: changes are watched."
    type: raw
  configuration:
    description:
      - "With V(webhook): Check the webhooks of this webhook configuration or CRD."
    type: str
  probe:
    description:
      - "With V(webhook): How far to go with each backend: an HTTP request, only the TLS handshake, or no
        connection at all."
    type: str
    default: http
    choices: [http, tls, none]
  end_to_end:
    description:
      - "With V(webhook): Make the API server itself call the webhook, by a dry run of an update that changes
        nothing."
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: MetalLB has converged
  converge.k8s.kube_converge:
    namespace: metallb-system
    timeout: 240
    checks:
      - { check: namespace, name: metallb-system }
      - { check: resource, kind: Deployment, name: controller }
      - { check: webhook, service: metallb-webhook-service }

- name: The API server and three nodes are ready
  converge.k8s.kube_converge:
    checks:
      - { check: api }
      - { check: node, min_count: 3 }

- name: Everything that k3s was given to apply has converged
  converge.k8s.kube_converge:
    check: manifest
    src: /var/lib/rancher/k3s/server/manifests/cert-manager.yaml
  become: true

- name: The issuer would be accepted
  converge.k8s.kube_converge:
    check: admission
    template: issuer.yml.j2

- name: The shop is deployed, and answers through its Ingress
  converge.k8s.kube_converge:
    namespace: shop
    fail_after: 1m
    logs: 20
    checks:
      - { check: helm, name: shop, chart_version: 2.4.0 }
      - { check: resource, kind: Elasticsearch, name: search, expression: "status.availableNodes >= 2" }
      - { check: http, ingress: shop, path: /healthz }

- name: Learn which address to publish, without failing
  converge.k8s.kube_converge:
    check: certificate
    namespace: shop
    name: shop-tls
    required: false
  register: tls
"""

RETURN = r"""
converged:
  description: Whether all required checks were ready at the same time.
  returned: always
  type: bool
rc:
  description: 0 converged, 1 not converged, 2 bad arguments or configuration, 3 the cluster could not be
    observed. In check mode, 0 also when not converged.
  returned: always
  type: int
msg:
  description: The outcome. On failure, the check, object, reason and evidence.
  returned: always
  type: str
  sample: "webhook tekton/proxy: ForeignBackend: the Service also selects pod operator-7d9 (Deployment operator), which refuses port 8443"
hidden_msg:
  description: The text of RV(msg), which Ansible would print.
  returned: on failure under C(no_log), from ansible-core 2.19 on
  type: str
hint:
  description: What to do about the first cause.
  returned: when the binary ran
  type: str
kubeconfig_source:
  description: Where the server and credentials came from.
  returned: when a cluster was found
  type: str
server:
  description: The URL of the API server.
  returned: when a cluster was found
  type: str
elapsed:
  description: Seconds that the run took.
  returned: when the binary ran
  type: float
api_retries:
  description: How many requests were repeated after a transient error.
  returned: when the binary ran
  type: int
warnings:
  description: What could not be verified, and optional checks that are not ready. Ansible prints them.
  returned: when there are any
  type: list
  elements: str
checks:
  description: One entry for each check, in the order given. With a single O(check), the keys of its C(details) also stand at the top level.
  returned: always
  type: list
  elements: dict
  contains:
    id:
      description: The check's O(id).
      type: str
    check:
      description: Which check it is.
      type: str
    target:
      description: What it looked at.
      type: str
    required:
      description: The check's O(required).
      type: bool
    status:
      description: V(pending) means that waiting may help, V(failed) that it will not, and V(unknown) that the cluster could not be observed.
      type: str
      choices: [ready, pending, failed, unknown]
    reason:
      description: The cause in one word.
      type: str
      sample: ConnectionRefused
    message:
      description: The evidence.
      type: str
    hint:
      description: What to do next.
      type: str
    elapsed:
      description: Seconds until the check became ready, or else until the run ended.
      type: float
    details:
      description: What was verified; the keys depend on the check. C(unverified) lists what a passing check
        could not see, and C(logs) holds the lines that O(logs) asks for.
      type: dict
    timeline:
      description: The check's changes of state, each with C(elapsed), C(status) and C(reason).
      type: list
      elements: dict
stage:
  description: How far the certificate is.
  returned: for a single certificate check
  type: str
  choices: [ready, issuing, unavailable]
url:
  description: The address to publish, or null while the certificate is being issued.
  returned: for a single certificate check
  type: str
  sample: https://shop.example.com
redirect:
  description: Whether it is safe to redirect to HTTPS.
  returned: for a single certificate check
  type: bool
host:
  description: The host name in RV(url), or null if none is known.
  returned: for a single certificate check
  type: str
  sample: shop.example.com
version:
  description: The version of the API server.
  returned: for a single api check
  type: str
content:
  description: The body of the answer.
  returned: for a single http check with O(return_content)
  type: str
json:
  description: The body of the answer, parsed.
  returned: with RV(content), if that is JSON
  type: raw
resources:
  description: The matching objects, without any Secret's data.
  returned: for a single resource check with O(return_resources), and for a pasted C(k8s_info) task
  type: list
  elements: dict
api_found:
  description: Whether the cluster serves the kind.
  returned: with RV(resources)
  type: bool
"""
