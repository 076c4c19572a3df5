---
- name: Add MetalLB and cert-manager to k3s
  hosts: server[0]
  become: true
  gather_facts: false
  vars:
    manifests: /var/lib/rancher/k3s/server/manifests
    addresses: [192.168.30.80-192.168.30.90]
    issuer:
      apiVersion: cert-manager.io/v1
      kind: ClusterIssuer
      metadata: { name: self-signed }
      spec: { selfSigned: {} }
  tasks:
    - name: Wait for the API server and the nodes
      converge.k8s.kube_converge:
        checks:
          - { check: api }
          - { check: node, min_count: "{{ groups.all | length }}" }

    - name: Give k3s the manifests to apply
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: "{{ manifests }}/{{ item }}"
        mode: "0600"
      loop: [metallb.yaml, cert-manager.yaml]

    - name: Configure MetalLB once it works
      ansible.builtin.include_role:
        name: converge.k8s.metallb
      vars:
        metallb_manifest: "{{ manifests }}/metallb.yaml"
        metallb_addresses: "{{ addresses }}"

    - name: Wait until cert-manager would accept the issuer
      converge.k8s.kube_converge:
        checks:
          - { check: manifest, src: "{{ manifests }}/cert-manager.yaml" }
          - { check: webhook, namespace: cert-manager, service: cert-manager-webhook }
          - { check: admission, definition: "{{ issuer }}" }

    - name: Give k3s the issuer
      ansible.builtin.copy:
        content: "{{ issuer | to_nice_yaml }}"
        dest: "{{ manifests }}/issuer.yaml"
        mode: "0600"

    - name: Wait until the issuer is ready
      converge.k8s.kube_converge:
        check: manifest
        definition: "{{ issuer }}"
