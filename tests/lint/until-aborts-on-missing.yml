# A task named "guilty" must be reported by the rule that this file is named after, and no other task.
---
- { name: "guilty, indexed", k8s_info: { kind: Pod, name: a }, register: r, until: "r.resources[0].status.phase == 'Running'" }
- { name: "guilty, first", k8s_info: { kind: Pod, name: b }, register: r, until: "(r.resources | first).status.phase in phases" }
- { name: "guilty, dotted", k8s_info: { kind: Pod, name: c }, register: r, until: r.resources.0.status.readyReplicas | int > 0 }
- name: guilty, the guard comes too late
  k8s_info: { kind: Pod, name: d }
  register: r
  until: ["r.resources[0].status.phase == 'Running'", r.resources | length > 0]
- name: guilty, the guard always holds
  k8s_info: { kind: Pod, name: e }
  register: r
  until: r.resources is defined and r['resources'][0]['status']['phase'] == 'Running'
- name: guilty, the first line
  command: kubectl get pods -l app=web -o name
  register: r
  until: r.stdout_lines[0] is search('web')
- name: guilty, a column
  shell: kubectl get pods --no-headers | grep web
  register: r
  until: r.stdout.split()[2] == 'Running'
- name: guilty, the first item
  command: kubectl get pods -o json
  register: r
  until: (r.stdout | from_json)['items'][0].status.phase == 'Running'
- name: guilty, no JSON while the object is missing
  command: kubectl get deployment web -o json
  register: r
  until: (r.stdout | from_json).status.readyReplicas == 1
- name: innocent, rc first
  command: kubectl get deployment db -o json
  register: r
  until: r.rc == 0 and (r.stdout | from_json).status.phase == 'Running'
- name: innocent, split always has a first part
  command: kubectl get pods -o name
  register: r
  until: r.stdout.split('/')[0] == 'pod'
- name: innocent, length
  k8s_info: { kind: Pod, name: f }
  register: r
  until: [r is succeeded, r.resources | length > 0, "r.resources[0].status.phase == 'Running'"]
- { name: "innocent, truthy", k8s_info: { kind: Pod, name: g }, register: r, until: "r is succeeded and r.resources and r.resources[0].ok" }
- { name: "innocent, defined", k8s_info: { kind: Pod, name: h }, register: r, until: "r.resources[0].status.phase is defined" }
- { name: "innocent, default", k8s_info: { kind: Pod, name: i }, register: r, until: "r.resources[0].status.phase | d('') == 'Running'" }
- { name: "innocent, or", k8s_info: { kind: Pod, name: j }, register: r, until: "r is succeeded and (r.resources == [] or r.resources[0].done)" }
- { name: "innocent, a count", k8s_info: { kind: Pod, name: k }, register: r, until: "r is succeeded and r.resources | length == n and r.resources[0].ok" }
- { name: "innocent, a query", k8s_info: { kind: Pod, name: l }, register: r, until: "r | json_query('resources[0].ok')" }
- { name: "innocent, not a cluster", command: uname, register: r, until: "r.stdout_lines[0] == 'Linux'" }
---
- k8s: { definition: { kind: Pod, metadata: { name: job } } }
- { name: "innocent, just created", k8s_info: { kind: Pod, name: job }, register: r, until: "r is succeeded and r.resources[0].status.phase == 'Running'" }
- k8s: { definition: { kind: Deployment, metadata: { name: web } } }
- { name: "guilty, the field comes late", k8s_info: { kind: Deployment, name: web }, register: r, until: "r.resources[0].status.readyReplicas == 1" }
---
- k8s: { src: route.yml }
- { name: "innocent, the spec of what was applied", k8s_info: { kind: Route, name: a }, register: r, until: "r is succeeded and r.resources[0].spec.host != ''" }
- { k8s_info: { kind: Job, name: b }, register: r, until: "r.resources | default([]) | length > 0" }
- { name: "innocent, known to exist", k8s_info: { kind: Job, name: b }, register: r, until: "r is succeeded and r.resources[0].status.active == 0" }
---
- name: guilty, and could be an expression
  k8s_info: { kind: StatefulSet, name: db }
  register: r
  until: r.resources[0].status.readyReplicas >= 2 and r.resources[0].spec.serviceName == 'db'
---
- { name: "guilty, a failed call has no resources", k8s_info: { kind: Pod }, register: r, until: r.resources | length > 0 }
- { name: "guilty, also in a wait for a deletion", k8s_info: { kind: Pod }, register: r, until: "r.resources == []" }
- { name: "innocent, defined first", k8s_info: { kind: Pod }, register: r, until: [r.resources is defined, r.resources | length > 0] }
