---
- id: kube-converge-lint
  name: kube-converge lint
  description: Find Kubernetes checks in Ansible tasks that cannot fail
  entry: kube-converge lint
  language: rust
  types: [yaml]
  require_serial: true

- id: kube-converge-lint-system
  name: kube-converge lint
  description: The same, with the kube-converge that is on PATH
  entry: kube-converge lint
  language: system
  types: [yaml]
  require_serial: true
