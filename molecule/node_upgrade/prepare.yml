---
- name: Run an application with a budget, and a client that keeps calling it
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the cluster
      ansible.builtin.import_tasks: ../shared/tasks/guard.yml

    - name: Apply the application
      ansible.builtin.command: kubectl apply --filename files/shop.yaml
      changed_when: true

    - name: Wait for the application
      converge.k8s.kube_converge: { check: manifest, src: "{{ playbook_dir }}/files/shop.yaml" }

    - name: Apply the client, and a Deployment that never works
      ansible.builtin.command: kubectl apply --filename files/client.yaml --filename files/broken.yaml
      changed_when: true

    - name: Wait for the client
      converge.k8s.kube_converge: { check: manifest, src: "{{ playbook_dir }}/files/client.yaml" }
