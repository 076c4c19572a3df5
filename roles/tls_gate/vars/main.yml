---
tls_gate_kubectl_flags: >-
  --namespace {{ tls_gate_namespace | quote }} --request-timeout=30s
  {{ '--kubeconfig ' ~ tls_gate_kubeconfig | quote | regex_replace("^'~/", "~/'") if tls_gate_kubeconfig else '' }}
  {{ '--context ' ~ tls_gate_context | quote if tls_gate_context else '' }}

tls_gate_definition:
  apiVersion: "{{ tls_gate_middleware_api_version }}"
  kind: Middleware
  metadata:
    name: "{{ tls_gate_middleware }}"
    namespace: "{{ tls_gate_namespace }}"
  spec:
    # Browsers remember a permanent redirect, and it could not be taken back.
    redirectScheme: { scheme: https, permanent: false }

# Traefik's name for the Middleware, in which every run of punctuation is one dash.
tls_gate_reference: "{{ (tls_gate_namespace ~ '-' ~ tls_gate_middleware) | regex_replace('[^a-z0-9]+', '-') }}@kubernetescrd"
tls_gate_annotation: traefik.ingress.kubernetes.io/router.middlewares
tls_gate_pointer: /metadata/annotations/{{ tls_gate_annotation | replace('/', '~1') }}

tls_gate_object: "{{ tls_gate_lookup.resources[0] }}"
tls_gate_annotations: "{{ tls_gate_object.metadata.annotations | default({}) }}"
tls_gate_chain: "{{ tls_gate_annotations.get(tls_gate_annotation, '').split(',') | select('search', '[^ ]') | list }}"
tls_gate_others: "{{ tls_gate_chain | reject('match', ' *' ~ tls_gate_reference ~ '[ \n]*$') | list }}"

# The annotation redirects every host of the Ingress, also one that no certificate is meant for.
tls_gate_tls_hosts: "{{ tls_gate_object.spec.tls | default([]) | map(attribute='hosts', default=[]) | flatten }}"
tls_gate_plain_hosts: >-
  {%- set plain = [] -%}
  {%- for host in tls_gate_object.spec.rules | default([]) | map(attribute='host', default='') | select -%}
  {%- if [host, '*.' ~ host.partition('.')[2]] | intersect(tls_gate_tls_hosts) | length == 0 -%}
  {%- set _ = plain.append(host) -%}
  {%- endif -%}
  {%- endfor -%}
  {{ plain }}

# Each patch is refused if someone else has changed the annotation since it was read.
# The redirect goes first, so that no other middleware asks for a password over plain HTTP.
tls_gate_attach_patch: >-
  {{ ([] if tls_gate_annotations else [{'op': 'add', 'path': '/metadata/annotations', 'value': {}}])
     + [{'op': 'test', 'path': tls_gate_pointer, 'value': tls_gate_annotations.get(tls_gate_annotation)},
        {'op': 'add', 'path': tls_gate_pointer, 'value': ([tls_gate_reference] + tls_gate_others) | join(',')}] }}

tls_gate_detach_patch: >-
  {{ [{'op': 'test', 'path': tls_gate_pointer, 'value': tls_gate_annotations.get(tls_gate_annotation)},
      {'op': 'add', 'path': tls_gate_pointer, 'value': tls_gate_others | join(',')} if tls_gate_others
      else {'op': 'remove', 'path': tls_gate_pointer}] }}
