---
- name: Deploy the shop
  hosts: localhost
  gather_facts: false
  vars:
    release: shop
    release_namespace: shop
    chart: ./chart
    give_up_after: 1m
  tasks:
    - name: Install or upgrade the release
      ansible.builtin.command: >-
        helm upgrade --install {{ release }} {{ chart }}
        --namespace {{ release_namespace }} --create-namespace --output json
      register: upgrade
      changed_when: true

    - name: Keep the new revision only if it works
      vars:
        revision: "{{ (upgrade.stdout | from_json).version }}"
      block:
        - name: Wait for the new revision
          converge.k8s.kube_converge:
            check: helm
            name: "{{ release }}"
            namespace: "{{ release_namespace }}"
            revision: "{{ revision }}"
            timeout: 10m
            fail_after: "{{ give_up_after }}"
          register: deployed
          when: upgrade is not skipped
      rescue:
        - name: Go back to the revision before
          when: deployed.rc == 1 and revision | int > 1
          block:
            - name: Roll back
              ansible.builtin.command: helm rollback {{ release }} --namespace {{ release_namespace }}
              changed_when: true

            - name: Wait for the rollback
              converge.k8s.kube_converge:
                check: helm
                name: "{{ release }}"
                namespace: "{{ release_namespace }}"
                revision: "{{ revision | int + 1 }}"

        - name: Fail with the cause
          ansible.builtin.fail:
            msg: "Revision {{ revision }} did not converge: {{ deployed.msg }}"
