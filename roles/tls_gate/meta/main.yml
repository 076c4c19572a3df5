---
galaxy_info:
  author: The kube-converge contributors
  namespace: converge
  role_name: tls_gate
  description: Publish and redirect to HTTPS only while the certificate exists
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
  galaxy_tags: [kubernetes, k3s, traefik, tls]

# Only for the module: checks that the play has set for that role are not run here.
dependencies:
  - role: kube_converge
    kube_converge_checks: null
