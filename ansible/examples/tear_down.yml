---
- name: Remove the shop
  hosts: localhost
  gather_facts: false
  vars:
    release: shop
    release_namespace: shop
    manifest: "{{ playbook_dir }}/files/database.yaml"
  tasks:
    - name: Uninstall the release
      ansible.builtin.command: helm uninstall {{ release }} --namespace {{ release_namespace }} --ignore-not-found
      changed_when: true

    - name: Wait until its objects and pods are gone
      converge.k8s.kube_converge:
        check: helm
        name: "{{ release }}"
        namespace: "{{ release_namespace }}"
        state: absent

    - name: Delete the database
      ansible.builtin.command: >-
        kubectl delete --filename {{ manifest }} --namespace {{ release_namespace }} --ignore-not-found --wait=false
      changed_when: true

    - name: Wait until the database is gone
      converge.k8s.kube_converge:
        check: manifest
        src: "{{ manifest }}"
        namespace: "{{ release_namespace }}"
        state: absent

    - name: Delete the namespace
      ansible.builtin.command: kubectl delete namespace {{ release_namespace }} --ignore-not-found --wait=false
      changed_when: true

    - name: Wait until the namespace is gone
      converge.k8s.kube_converge:
        check: namespace
        name: "{{ release_namespace }}"
        state: absent
