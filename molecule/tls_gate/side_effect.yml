---
- name: Lose the certificate
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Fail its issuance
      ansible.builtin.import_tasks: tasks/certificate.yml
      vars:
        certificate_status:
          failedIssuanceAttempts: 1
          conditions: [{ type: Ready, status: "False", message: rate limited, observedGeneration: 1 }]

- name: A lost certificate must not fail the play, but a missing Ingress must
  hosts: node
  gather_facts: false
  roles:
    - role: tls_gate
      tls_gate_ingress: shop
  tasks:
    - name: Plain HTTP is published
      ansible.builtin.assert:
        that:
          - tls_gate_url == 'http://shop.example.com'
          - tls_gate_result.checks[0].reason == 'CertificateFailed'

    - name: Expect a failure
      block:
        - name: Publish a misspelt Ingress
          ansible.builtin.import_role:
            name: tls_gate
          vars:
            tls_gate_ingress: shoq
            tls_gate_timeout: 0

        - name: Report the false pass
          ansible.builtin.fail:
            msg: The role passed.
      rescue:
        - name: The cause is named
          ansible.builtin.assert:
            that: ansible_failed_result.msg is search('shoq.*NotFound')

- name: Verify that the redirect is gone
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the objects
      ansible.builtin.import_tasks: tasks/read.yml

    - name: The Ingress is as it was
      ansible.builtin.assert:
        that:
          - middlewares == []
          - annotations['traefik.ingress.kubernetes.io/router.middlewares'] == 'default-auth@kubernetescrd, compress@file'
