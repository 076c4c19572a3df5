# A task named "guilty" must be reported by the rule that this file is named after, and no other task.
---
- name: guilty, plain
  command: kubectl get namespace shop
- name: guilty, type and name in one
  shell: k3s kubectl -n shop get deployment/{{ name }} -o name >/dev/null
- name: guilty, registered and never read
  command: oc get crd widgets.example.com
  register: unread_crd
- name: guilty, failed_when only restates the default
  command: kubectl get secret admin
  register: restated
  failed_when: restated.rc != 0
- name: guilty, after setup
  shell: |
    set -e
    export KUBECONFIG=/etc/k
    kubectl get node {{ inventory_hostname }}
- name: guilty, no retries at all
  command: kubectl get ns shop
  retries: 0
- name: guilty, replaced before it is read
  command: kubectl get ns shop
  register: result
- name: innocent, retried
  command: kubectl get ns shop
  register: result
  until: result.rc == 0
- name: innocent, retries alone
  command: kubectl get ns shop
  retries: "{{ tries }}"
- name: innocent, a look-up
  command: kubectl get secret admin -o json
  register: admin
- copy: { content: "{{ admin.stdout }}", dest: /tmp/admin }
- name: innocent, read by a block's condition
  command: kubectl get ns shop
  register: shop
- when: shop.stdout is search('Active')
  block:
    - debug: { msg: active }
- name: innocent, read by debug
  command: kubectl get ns shop
  register: shown
- debug: var=shown
- name: innocent, read through hostvars
  command: kubectl get ns shop
  register: shared
- debug: { msg: "{{ hostvars['a']['shared'] }}" }
- name: innocent, tests its own output
  command: kubectl get ns shop
  register: own
  failed_when: "'Active' not in own.stdout"
- name: innocent, expects absence
  command: kubectl get ns shop
  register: absent
  failed_when: absent.rc == 0
- name: innocent, may fail
  command: kubectl get ns shop
  failed_when: no
- name: innocent, a list
  command: kubectl get pods -n shop -o wide
- name: innocent, unknown operands
  command: kubectl get {{ item }}
- name: innocent, a variable holds flags
  command: kubectl get pods {{ extra_args }}
- name: innocent, saved to a file
  shell: kubectl get cm settings -o yaml > backup.yml
- name: innocent, feeds another command
  shell: kubectl get cm settings -o yaml | kubectl replace -f -
- name: innocent, creates what is missing
  shell: kubectl get ns shop || kubectl create ns shop
- name: innocent, tolerates absence
  command: kubectl get ns shop --ignore-not-found
- name: innocent, the module
  kube_converge: { check: namespace, name: shop }
- ignore_errors: yes
  block:
    - name: innocent, its block ignores errors
      command: kubectl get ns shop
    - name: guilty, opts out of that
      command: kubectl get ns shop
      ignore_errors: false
- block:
    - name: innocent, its failure is handled
      command: kubectl get ns shop
  rescue:
    - name: innocent, diagnostics
      command: kubectl get ns default -o yaml
---
- hosts: all
  vars: { phase: "{{ lazy.stdout }}" }
  tasks:
    - name: innocent, read by a variable of the play
      command: kubectl get ns shop
      register: lazy
