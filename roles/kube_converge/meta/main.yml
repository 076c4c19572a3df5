---
galaxy_info:
  author: The kube-converge contributors
  namespace: converge
  role_name: kube_converge
  description: Wait until a Kubernetes cluster really works
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
  galaxy_tags: [kubernetes, k3s, webhook]
