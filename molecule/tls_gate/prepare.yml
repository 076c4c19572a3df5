---
- name: Install a site whose certificate is issued
  hosts: localhost
  gather_facts: false
  roles: [kube_converge]
  tasks:
    - name: Install the CRDs
      ansible.builtin.import_tasks: ../shared/tasks/install.yml
      vars:
        scenario_manifest: "{{ lookup('ansible.builtin.file', 'crds.yaml') }}"

    - name: Wait until they are served
      kube_converge: { check: admission, namespace: "{{ scenario_namespace }}", src: "{{ playbook_dir }}/files/shop.yaml" }

    - name: Install the site
      ansible.builtin.import_tasks: ../shared/tasks/install.yml
      vars:
        scenario_manifest: "{{ lookup('ansible.builtin.file', 'shop.yaml') }}"

    - name: Issue the certificate
      ansible.builtin.import_tasks: tasks/certificate.yml
      vars:
        certificate_status:
          notAfter: "2999-01-01T00:00:00Z"
          conditions: [{ type: Ready, status: "True", observedGeneration: 1 }]
