---
- name: Verify the redirect with kubectl
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the objects
      ansible.builtin.import_tasks: tasks/read.yml

    - name: It is temporary, and comes before the site's own middlewares
      ansible.builtin.assert:
        that:
          - middlewares | map(attribute='spec.redirectScheme') | list == [dict(scheme='https', permanent=false)]
          - annotations['traefik.ingress.kubernetes.io/router.middlewares'] == chain
          - annotations['cert-manager.io/cluster-issuer'] == 'acme'
      vars:
        chain: "{{ scenario_namespace }}-shop-https-redirect@kubernetescrd,default-auth@kubernetescrd, compress@file"
