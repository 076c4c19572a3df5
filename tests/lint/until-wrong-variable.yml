# A task named "guilty" must be reported by the rule that this file is named after, and no other task.
---
- { name: "innocent, its own", command: kubectl get ns a, register: first, until: first.rc == 0 }
- { name: "guilty, copied", command: kubectl get ns b, register: second, until: first.rc == 0 }
- { name: "guilty, registers nothing", command: kubectl get ns b, until: first is succeeded }
- { name: "guilty, a list", command: kubectl get ns b, register: first_b, until: [first.rc == 0, wanted in first.stdout] }
- { name: "guilty, a misspelling", k8s_info: { kind: Pod }, register: pods, until: pod.resources | length > 0 }
- { name: "guilty, own name only in a string", command: kubectl get ns b, register: b, until: "'b' in first.stdout" }
- { name: "innocent, both", command: kubectl get ns b, register: b, until: b.stdout != first.stdout }
- { name: "innocent, the same name again", command: kubectl get ns b, register: first, until: first.rc == 0 }
- { name: "innocent, a look-up", debug: {}, until: "lookup('pipe', 'date') != first.stdout" }
- { name: "innocent, own in braces", command: kubectl get ns b, register: b, until: "'{{ b.stdout }}' == first.stdout" }
- { name: "innocent, a plain variable", command: kubectl get ns b, register: b, until: is_done }
- { name: "innocent, facts", service_facts: {}, until: "first.stdout in ansible_facts.services" }
- { name: "innocent, the loop item", command: kubectl get ns b, loop: "{{ jobs }}", until: item.rc == 0 }
- name: innocent, through a variable of the task
  command: kubectl get ns b
  register: b
  vars: { phase: "{{ b.stdout }}" }
  until: phase == first.stdout
