---
tls_gate_kubectl_flags: --namespace {{ tls_gate_namespace | quote }} --request-timeout=30s {{ tls_gate_lookup.kubectl.flags }}

tls_gate_definition:
  apiVersion: "{{ tls_gate_middleware_api_version }}"
  kind: Middleware
  metadata:
    name: "{{ tls_gate_middleware }}"
    namespace: "{{ tls_gate_namespace }}"
  spec:
    # Browsers remember a permanent redirect, and it could not be taken back.
    redirectScheme: { scheme: https, permanent: false }

# Traefik's names for the Middleware: by default every run of punctuation is one dash.
tls_gate_safe_reference: "{{ tls_gate_namespace }}_{{ tls_gate_middleware }}@kubernetescrd"
tls_gate_usual_reference: "{{ (tls_gate_namespace ~ '-' ~ tls_gate_middleware) | regex_replace('[^a-z0-9]+', '-') }}@kubernetescrd"
tls_gate_annotation: traefik.ingress.kubernetes.io/router.middlewares
tls_gate_pointer: /metadata/annotations/{{ tls_gate_annotation | replace('/', '~1') }}

tls_gate_object: "{{ tls_gate_lookup.resources[0] }}"
tls_gate_annotations: "{{ tls_gate_object.metadata.annotations | default({}) }}"
tls_gate_chain: "{{ tls_gate_annotations.get(tls_gate_annotation, '').split(',') | select('search', '[^ ]') | list }}"
# The redirect is recognised under either name, so that a change of tls_gate_reference replaces it.
tls_gate_references: ["{{ tls_gate_reference }}", "{{ tls_gate_usual_reference }}", "{{ tls_gate_safe_reference }}"]
tls_gate_own: "{{ tls_gate_chain | map('trim') | select('in', tls_gate_references) | list }}"
tls_gate_others: "{{ tls_gate_chain | reject('match', ' *(' ~ tls_gate_references | map('regex_escape') | join('|') ~ ')[ \n]*$') | list }}"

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

tls_gate_hosts: >-
  {{ (tls_gate_tls_hosts + tls_gate_object.spec.rules | default([]) | map(attribute='host', default='') | list + [tls_gate_hostname | lower])
     | select | reject('match', '[*]') | unique | list }}
tls_gate_keeps_redirect: "{{ tls_gate_own | length > 0 and tls_gate_secure_hosts | length > 0 }}"

tls_gate_https_address: >-
  {%- set published = tls_gate_object.status.loadBalancer.ingress[0] | default({}) -%}
  {%- set address = tls_gate_address or published.get('ip') or published.get('hostname') or '' -%}
  {{ '[' ~ address ~ ']' if address.count(':') > 1 and '[' not in address else address }}

# A visit to the first path of the site, by HTTPS and by HTTP, as far as their addresses are known.
tls_gate_requests: >-
  {%- set usual = tls_gate_https_address | regex_replace(':443$', '') -%}
  {%- set router = 'traefik.ingress.kubernetes.io/router.' -%}
  {%- set on_port_80 = tls_gate_annotations.get(router ~ 'tls', '') | lower != 'true'
        and 'web' in tls_gate_annotations.get(router ~ 'entrypoints', 'web').split(',') | map('trim') -%}
  {%- set plain = tls_gate_http_address or (usual if on_port_80 and usual is not search(':[0-9]+$') else '') -%}
  {%- set rule = tls_gate_object.spec.rules | default([]) | selectattr('http', 'defined') | first | default({}) -%}
  {%- set host = rule.host | default(tls_gate_tls_hosts | first | default('localhost')) | replace('*', 'www') -%}
  {%- set path = rule.http.paths[0].path | default('/') | regex_replace('[^A-Za-z0-9/._~-].*', '') or '/' -%}
  {%- set requests = [] -%}
  {%- for scheme, address in [('https', tls_gate_https_address), ('http', plain)] if address -%}
  {%- set _ = requests.append({'check': 'http', 'id': scheme, 'url': scheme ~ '://' ~ address ~ path,
        'headers': {'Host': host}} | combine({'insecure': true} if scheme == 'https' else {})) -%}
  {%- endfor -%}
  {{ requests }}

# Any other answer shows that Traefik has a route, also when it asks for a password or the application is down.
tls_gate_no_route: { status: 404, contains: 404 page not found }
tls_gate_routed: "{{ range(200, 600) | reject('eq', 404) | list }}"

# The visits that got a 404 in other words, as from an API. By HTTP alone, that may be another site's.
tls_gate_own_404: >-
  {%- set ids = tls_gate_whose.checks | default([]) | selectattr('details.step', 'defined')
        | selectattr('details.step', 'eq', 'text') | map(attribute='id') | list -%}
  {{ ids if 'https' in ids else [] }}
tls_gate_answers: "{{ tls_gate_routed + ([404] if tls_gate_own_404 else []) }}"

tls_gate_expected: >-
  {%- set answered = tls_gate_before.checks | default([]) | selectattr('status', 'eq', 'ready') | map(attribute='id') | list -%}
  {%- set expected = [] -%}
  {%- for request in tls_gate_requests if request.id in answered + tls_gate_own_404 -%}
  {%- set _ = expected.append(request | combine({'status': [301, 302, 307, 308] if request.id == 'http' else tls_gate_answers})) -%}
  {%- endfor -%}
  {{ expected }}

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
