---
galaxy_info:
  author: The kube-converge contributors
  namespace: converge
  role_name: metallb
  description: Configure MetalLB once it really works
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
  galaxy_tags: [kubernetes, k3s, metallb]

# Only for the module: checks that the play has set for that role are not run here.
dependencies:
  - role: kube_converge
    kube_converge_checks: null
